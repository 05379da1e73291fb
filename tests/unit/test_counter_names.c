#include <stdio.h>

#include "lib/rdma/counter_names.h"
#include "tests/unit/suite.h"

#define MOST 40
#define SERIES_SIZE 256

START_TEST(names_become_snake_case_that_promtool_accepts)
{
    static const char *const cases[][2] = {
        {"out_of_buffer", "out_of_buffer"},
        {"ip4InOctets", "ip4_in_octets"},
        {"RxECNMrkd", "rx_ecn_mrkd"},
        {"RNR sent", "rnr_sent"},
        {"SwLinkUp,32", "sw_link_up"},
        {"MISC_CSR_PARITY_ERR", "misc_csr_parity_err"},
        {"RxTidFLGMs,32", "rx_tid_flgms"},
        {"SDmaHeaderAddressErr", "sdma_header_address_err"},
        {"rx_bits_phy", "rxbits_phy"},
        {"wait_milliseconds", "waitmilliseconds"},
        {"m_s", "msraw"},
        {"ord limit count", "ord_limit_count"},
        {"!?", "unnamed"},
    };
    char stem[METRIC_STEM_SIZE];

    FOREACH (pair, cases) {
        counter_name_stem((*pair)[0], false, stem);
        ck_assert_str_eq(stem, (*pair)[1]);
    }
    counter_name_stem("active_count", true, stem);
    ck_assert_str_eq(stem, "activecount");
}

static void name_all(char names[][16], size_t count, char series[][SERIES_SIZE])
{
    struct driver_counter counters[MOST] = {0};

    for (size_t i = 0; i < count; i++)
        counters[i].name = names[i];
    if (name_driver_counters(counters, count, PER_PORT, false) < 0)
        ck_abort_msg("out of memory");
    for (size_t i = 0; i < count; i++)
        snprintf(series[i], SERIES_SIZE, "%s{%s}", counters[i].family->name, counters[i].index);
}

START_TEST(numbered_runs_share_a_family_and_other_numbers_stay)
{
    char names[MOST][16] = {"RcvHdrOvr0", "RcvHdrOvr106", "ip4InPkts", "ip6InPkts", "lane1"};
    char series[MOST][SERIES_SIZE];

    for (int i = 0; i < 8; i++)
        snprintf(names[5 + i], sizeof(names[0]), "q%d_drops", i);
    name_all(names, 13, series);
    ck_assert_str_eq(series[1], "hca_port_hw_rcv_hdr_ovr_total{106}");
    ck_assert_str_eq(series[2], "hca_port_hw_ip4_in_pkts_total{}");
    ck_assert_str_eq(series[4], "hca_port_hw_lane1_total{}");
    ck_assert_str_eq(series[12], "hca_port_hw_q_drops_total{7}");
}

START_TEST(in_a_collision_the_unchanged_name_stays)
{
    char names[MOST][16] = {"RxPkt", "rx_pkt"}, series[MOST][SERIES_SIZE];

    name_all(names, 2, series);
    ck_assert_uint_eq(strlen(series[0]), strlen("hca_port_hw_rx_pkt_x01234567_total{}"));
    ck_assert_str_eq(series[1], "hca_port_hw_rx_pkt_total{}");
}

static bool is_repeated(char names[][16], size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (equal(names[i], names[index]))
            return true;
    return false;
}

START_TEST(different_names_give_different_series_in_any_order)
{
    static const char alphabet[] = "aAsS01_ ";

    for (int trial = 0; trial < 150; trial++) {
        char names[MOST][16] = {0}, reversed[MOST][16], series[MOST][SERIES_SIZE], again[MOST][SERIES_SIZE];

        for (size_t i = 0; i < MOST; i += !is_repeated(names, i)) {
            for (size_t place = 0; place < 3; place++)
                names[i][place] = alphabet[random_below(strlen(alphabet))];
            memcpy(reversed[MOST - 1 - i], names[i], sizeof(names[i]));
        }
        name_all(names, MOST, series);
        name_all(reversed, MOST, again);
        for (size_t i = 0; i < MOST; i++)
            for (size_t other = 0; other < MOST; other++)
                if (equal(series[i], again[MOST - 1 - other]) != (i == other))
                    ck_abort_msg("'%s' is %s and '%s' is %s", names[i], series[i], names[other],
                                 again[MOST - 1 - other]);
    }
}

SUITE("counter names", names_become_snake_case_that_promtool_accepts,
      numbered_runs_share_a_family_and_other_numbers_stay, in_a_collision_the_unchanged_name_stays,
      different_names_give_different_series_in_any_order)
