#include <errno.h>
#include <math.h>

#include "lib/mad/gate.h"
#include "lib/phy/diagnosis.h"
#include "lib/phy/drop.h"
#include "lib/phy/module_page.h"
#include "lib/phy/registers.h"
#include "tests/unit/made_up_registers.h"
#include "tests/unit/suite.h"

START_TEST(a_request_holds_its_two_words_and_nothing_else)
{
    static const struct {
        enum mad_query query;
        unsigned attribute, modifier;
        uint64_t words;
    } requests[] = {
        {VENDOR_GENERAL_INFO, 0x17, 0, 0},
        {REGISTER_BIT_ERRORS, 0x51, 0x5008, 0x0001001600000000},
        {REGISTER_FEC_COUNTS, 0x51, 0x5008, 0x0001001200000000},
        {REGISTER_RETRANSMISSIONS, 0x51, 0x5008, 0x0001002200000000},
        {REGISTER_HISTOGRAM, 0x51, 0x5008, 0x0001002300000000},
        {REGISTER_HISTOGRAM_BINS, 0x51, 0x503e, 0x0001000000000000},
        {REGISTER_STATUS, 0x51, 0x5031, 0x0001000000000001},
        {REGISTER_MODULE, 0x51, 0x5031, 0x0001000020000003},
        {REGISTER_LAST_DROP, 0x51, 0x5031, 0x0001000000000006},
        {REGISTER_LANE_MAP, 0x51, 0x5002, 0x0001000000000000},
    };

    ck_assert_uint_eq(LENGTH(requests), MAD_QUERIES - VENDOR_GENERAL_INFO);
    FOREACH (row, requests) {
        struct mad_request request = {"mlx5_0", (uint8_t)(1 + random_below(254)), (uint8_t)row->query,
                                      (uint16_t)(1 + random_below(0xbfff))};
        struct mad_data head = {{1, 0x0a, 1, 0x01, [15] = 9}};
        uint8_t mad[MAD_SIZE], expected[MAD_SIZE] = {0};

        put_number(&head, 16, 2, row->attribute);
        put_number(&head, 20, 4, row->modifier);
        put_number(&head, 36, 8, row->words);
        memcpy(expected, head.bytes, sizeof(head.bytes));
        ck_assert(mad_request_is_valid(&request));
        mad_encode(&request, 9, mad);
        ck_assert_mem_eq(mad, expected, MAD_SIZE);

        ck_assert_int_eq(gate_admit(&(struct gate){0}, &request, HOUR), GATE_CHECK_LID);
        request.argument = 0;
        ck_assert(!mad_request_is_valid(&request));
    }
}

START_TEST(a_reply_must_hold_the_page_that_was_asked_for_and_gives_no_key)
{
    static const struct {
        enum mad_query query;
        unsigned chooser, first_data;
    } cases[] = {{REGISTER_HISTOGRAM, 39, 44}, {REGISTER_MODULE, 43, 44}, {REGISTER_LANE_MAP, 33, 36}};

    FOREACH (row, cases) {
        const struct mad_request request = {"mlx5_0", 1, (uint8_t)row->query, 5};
        uint8_t mad[MAD_SIZE];
        struct mad_data data;

        mad_encode(&request, 9, mad);
        mad[3] = 0x81;
        memset(mad + 24, 0xee, 8);
        mad[row->first_data] = 42;
        ck_assert_int_eq(mad_decode(&request, 9, mad, MAD_SIZE, &data), 0);
        ck_assert(data.bytes[0] == 42 && !memchr(data.bytes, 0xee, sizeof(data.bytes)));
        mad[row->chooser] ^= 1;
        ck_assert_int_eq(mad_decode(&request, 9, mad, MAD_SIZE, &data), -EBADMSG);
    }
}

static struct bit_errors errors_after(uint64_t seconds)
{
    struct mad_data group = make_bit_errors(seconds);
    struct bit_errors errors;

    ck_assert_int_eq(bit_errors_parse(&group, &errors), 0);
    return errors;
}

START_TEST(the_ratio_is_that_of_the_window_and_unknown_across_a_clear)
{
    for (int trial = 0; trial < 1000; trial++) {
        uint64_t start = 1 + random_below(30000000);
        struct bit_errors before = errors_after(start), now = errors_after(start + 1 + random_below(1000));

        ck_assert_double_eq_tol(bit_errors_ratio(&before, &now), 2.5e-8, 1e-20);
        ck_assert(isnan(bit_errors_ratio(&now, &before)) && bit_errors_can_follow(&now, &before));
        ck_assert(isnan(bit_errors_ratio(&(struct bit_errors){0}, &now)));

        now.lanes[random_below(4)] = 0;
        ck_assert(isnan(bit_errors_ratio(&before, &now)) && !bit_errors_can_follow(&before, &now));
    }
}

START_TEST(older_chips_have_effective_errors_only)
{
    struct mad_data group = make_bit_errors(5);
    struct bit_errors errors = errors_after(5);

    ck_assert(errors.has_symbol && errors.symbol == 5 && errors.effective == 10 && errors.lanes[3] == 20000);
    put_number(&group, 0x68, 4, 0);
    ck_assert_int_eq(bit_errors_parse(&group, &errors), 0);
    ck_assert(!errors.has_symbol && errors.effective == 5);
}

START_TEST(blank_and_full_pages_are_not_believed)
{
    for (int fill = 0; fill <= 0xff; fill += 0xff) {
        struct mad_data data, bins = make_bins(1);
        struct fec_histogram histogram;

        memset(&data, fill, sizeof(data));
        ck_assert_int_lt(bit_errors_parse(&data, &(struct bit_errors){0}), 0);
        ck_assert_int_lt(fec_counts_parse(&data, &(struct fec_counts){0}), 0);
        ck_assert_int_lt(retransmissions_parse(&data, (uint64_t[RETRANSMISSION_COUNTS]){0}), 0);
        ck_assert_int_lt(histogram_parse_bins(&data, &histogram), 0);
        ck_assert_int_eq(histogram_parse_bins(&bins, &histogram), 0);
        ck_assert_int_lt(histogram_parse_counts(&data, &histogram), 0);
        ck_assert_int_lt(lane_map_parse(&data, &(struct lane_map){0}), 0);
        ck_assert_int_lt(module_page_parse(&data, &(struct lane_map){0}, &(struct transceiver){0}), 0);
        ck_assert_int_lt(drop_parse(&data, &(struct drop){0}), 0);
        ck_assert_int_eq(status_parse(&data), fill ? -EBADMSG : 0);
    }
}

START_TEST(bins_are_as_firmware_has_configured_them)
{
    struct mad_data bins = make_bins(2);
    struct fec_histogram histogram;

    ck_assert_int_eq(histogram_parse_bins(&bins, &histogram), 0);
    ck_assert(histogram.repairable == 7 && histogram.count == 8 && histogram.bins[7].low == 7);

    bins = make_bins(1);
    bins.bytes[5] = 3;
    put_pair(&bins, 0x18, 15, 2);
    ck_assert_int_eq(histogram_parse_bins(&bins, &histogram), 0);
    ck_assert(histogram.repairable == 15 && histogram.count == 3);
    ck_assert(histogram.bins[2].low == 2 && histogram.bins[2].high == 15);

    put_pair(&bins, 0x18, 15, 1);
    ck_assert_int_eq(histogram_parse_bins(&bins, &histogram), -EBADMSG);
}

static struct transceiver module_of(const struct mad_data *page, const struct mad_data *lanes)
{
    struct transceiver module;
    struct lane_map map;

    ck_assert_int_eq(lane_map_parse(lanes, &map), 0);
    ck_assert_int_eq(module_page_parse(page, &map, &module), 0);
    return module;
}

START_TEST(a_module_gives_the_ports_lanes_in_base_units)
{
    static const double expected[MONITORS][3] = {
        [MONITOR_TEMPERATURE] = {41.5, 80, -10},
        [MONITOR_VOLTAGE] = {3.3, 3.6, 3.0},
        [MONITOR_BIAS] = {11e-3, 20e-3, 2e-3},
        [MONITOR_TRANSMIT_POWER] = {1004e-6, 3e-3, 70e-6},
        [MONITOR_RECEIVE_POWER] = {804e-6, 3.4e-3, 40e-6},
    };
    struct mad_data page = make_module_page(), lanes = make_lane_map(4);
    struct transceiver module = module_of(&page, &lanes);

    ck_assert_str_eq(module.type, "OSFP");
    ck_assert_str_eq(module.part, "MU-SIXTEEN-CHARS");
    ck_assert_str_eq(module.serial, "S0123");
    ck_assert_double_eq(module.meters, 30);
    for (enum monitor monitor = 0; monitor < MONITORS; monitor++) {
        const struct monitor_readings *readings = &module.monitors[monitor];

        ck_assert_uint_eq(readings->lanes, monitor < FIRST_LANE_MONITOR ? 0x1 : 0xf);
        ck_assert_double_eq(readings->values[0], expected[monitor][0]);
        ck_assert_double_eq(readings->thresholds[HIGH_ALARM], expected[monitor][1]);
        ck_assert_double_eq(readings->thresholds[LOW_ALARM], expected[monitor][2]);
        ck_assert(readings->has_thresholds && isnan(readings->thresholds[LOW_WARNING]));
    }

    lanes.bytes[0] = 0x80;
    for (uint8_t lane = 0; lane < 4; lane++)
        lanes.bytes[4 + 4 * lane] = 3 - lane;
    page.bytes[0x9a] = 2 << 2;
    module = module_of(&page, &lanes);
    ck_assert_double_eq(module.monitors[MONITOR_RECEIVE_POWER].values[0], 803e-6);
    ck_assert_double_eq(module.monitors[MONITOR_BIAS].values[0], 44e-3);
}

START_TEST(decibels_from_older_firmware_are_not_taken_for_microwatts)
{
    struct mad_data page = make_module_page(), lanes = make_lane_map(0);

    put_pair(&page, 0x88, 5, -14);
    for (int dbm = -40; dbm <= 10; dbm++) {
        put_pair(&page, 0x50, dbm, 0);
        struct monitor_readings power = module_of(&page, &lanes).monitors[MONITOR_RECEIVE_POWER];

        ck_assert_double_eq_tol(10 * log10(power.values[0] * 1000), dbm, 1e-9);
        ck_assert_double_eq(power.values[1], 1e-3);
        ck_assert((power.values[0] < power.thresholds[LOW_ALARM]) == (dbm < -14));
    }

    /* Without limits, a small number could be either. */
    put_pair(&page, 0x88, 0, 0);
    ck_assert_uint_eq(module_of(&page, &lanes).monitors[MONITOR_RECEIVE_POWER].lanes, 0xc);
}

START_TEST(what_a_module_does_not_measure_is_absent)
{
    struct mad_data page = make_module_page(), lanes = make_lane_map(0);

    page.bytes[0x9e] = 0x0b;
    put_pair(&page, 0x4c, 0, 33000);
    struct transceiver module = module_of(&page, &lanes);
    ck_assert(!module.monitors[MONITOR_TEMPERATURE].lanes && !module.monitors[MONITOR_TRANSMIT_POWER].lanes);
    ck_assert(module.monitors[MONITOR_VOLTAGE].lanes && module.monitors[MONITOR_RECEIVE_POWER].lanes);

    page.bytes[0x9e] = 0;
    page.bytes[4] = 0x30; /* passive copper */
    module = module_of(&page, &lanes);
    FOREACH (readings, module.monitors)
        ck_assert(!readings->lanes && !readings->has_thresholds);
}

START_TEST(a_drop_is_put_down_to_the_end_that_caused_it)
{
    static const struct {
        uint8_t blamed, intent, local, remote;
        bool is_intended;
        const char *words;
    } cases[] = {
        {2, 1, 37, 0, true, "the other end was reset"},
        {0, 0, 33, 22, true, "the other end was disabled"},
        {1, 0, 4, 17, true, "the other end was taken down by a command"},
        {1, 1, 22, 3, true, "this end was taken down by a command"},
        {0, 0, 1, 33, true, "this end was disabled"},
        {1, 2, 2, 20, false, "this end received too many errors"},
        {2, 2, 21, 29, false, "the other end received too many errors"},
        {2, 1, 37, 2, false, "the other end received too many errors"},
        {1, 2, 4, 22, false, "this end lost the signal"},
        {1, 1, 23, 3, false, "this end had its cable pulled"},
        {2, 0, 35, 0, false, "the other end overheated"},
        {1, 1, 200, 1, false, ""},
    };

    FOREACH (row, cases) {
        struct mad_data page = make_last_drop(row->blamed, row->intent, row->local, row->remote);
        struct drop drop;

        ck_assert_int_eq(drop_parse(&page, &drop), 0);
        ck_assert_str_eq(drop.words, row->words);
        ck_assert(drop_is_intended(drop.cause) == row->is_intended);
    }
}

START_TEST(errors_at_either_end_are_never_excused)
{
    static const uint8_t errors[] = {2, 9, 10, 13, 28, 29, 30, 39, 45, 47};

    FOREACH (error, errors)
        for (unsigned other = 0; other < 2 * 256; other++) {
            uint8_t pair[] = {*error, (uint8_t)other, *error};
            struct mad_data page = make_last_drop((unsigned)random_below(3), (unsigned)random_below(3),
                                                  pair[other / 256], pair[other / 256 + 1]);
            struct drop drop;

            ck_assert(drop_parse(&page, &drop) == 0 && drop.cause == DROP_ERRORS);
        }
}

START_TEST(every_code_has_words)
{
    for (unsigned code = 0; code <= UINT16_MAX; code++)
        if (!diagnose_status(code).words || !diagnose_link_state(code >> 8, code & 0xff).words ||
            (diagnose_status(code).problem == PROBLEM_NONE) != (code == 0))
            ck_abort_msg("code %u", code);
    ck_assert_int_eq(diagnose_status(15).problem, PROBLEM_POOR_SIGNAL);
    ck_assert_str_eq(diagnose_status(1031).words, "the cable is shorted");
    ck_assert_str_eq(diagnose_link_state(0, 6).words, "the two ends have no speed in common");
    ck_assert_str_eq(diagnose_link_state(0, 2).words, "the two ends failed to negotiate");
}

SUITE("phy_registers", a_request_holds_its_two_words_and_nothing_else,
      a_reply_must_hold_the_page_that_was_asked_for_and_gives_no_key,
      the_ratio_is_that_of_the_window_and_unknown_across_a_clear, older_chips_have_effective_errors_only,
      blank_and_full_pages_are_not_believed, bins_are_as_firmware_has_configured_them,
      a_module_gives_the_ports_lanes_in_base_units, decibels_from_older_firmware_are_not_taken_for_microwatts,
      what_a_module_does_not_measure_is_absent, a_drop_is_put_down_to_the_end_that_caused_it,
      errors_at_either_end_are_never_excused, every_code_has_words)
