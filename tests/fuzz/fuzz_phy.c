/* Firmware's registers and the kernel's FEC histogram, whatever they hold: what is believed must make sense. */
#include <linux/ethtool_netlink.h>
#include <math.h>

#include "lib/net/ethtool_netlink.h"
#include "lib/phy/diagnosis.h"
#include "lib/phy/drop.h"
#include "lib/phy/module_page.h"
#include "lib/phy/registers.h"
#include "tests/fuzz/fuzz.h"

#define HEADER_SIZE 32

/* The input is the reply from after its key. */
static bool reply(enum mad_query query, const uint8_t *input, size_t size, struct mad_data *ret)
{
    const struct mad_request request = {"mlx5_0", 1, (uint8_t)query, 1};
    uint8_t mad[MAD_SIZE];

    mad_encode(&request, 1, mad);
    mad[3] = 0x81;
    for (size_t i = 0; i < MIN(size, MAD_SIZE - HEADER_SIZE); i++)
        mad[HEADER_SIZE + i] ^= input[i];
    return mad_decode(&request, 1, mad, sizeof(mad), ret) == 0;
}

static void check_histogram(const struct fec_histogram *histogram)
{
    REQUIRE(histogram->count <= MAX_FEC_BINS);
    for (unsigned i = 0; i < histogram->count; i++)
        REQUIRE(histogram->bins[i].low <= histogram->bins[i].high &&
                (i == 0 || histogram->bins[i - 1].high < histogram->bins[i].low));
}

static void check_module(const struct mad_data *page, const struct lane_map *map)
{
    struct transceiver module;

    if (module_page_parse(page, map, &module) < 0)
        return;
    REQUIRE(module.type && strlen(module.serial) <= MODULE_TEXT_LENGTH && module.meters <= 6300);
    FOREACH (readings, module.monitors) {
        REQUIRE(readings->lanes >> map->count == 0);
        FOREACH (value, readings->values)
            REQUIRE(isfinite(*value));
        REQUIRE(!readings->has_thresholds || readings->thresholds[LOW_ALARM] < readings->thresholds[HIGH_ALARM]);
    }
}

static void check_pair(enum mad_query query, const uint8_t *input, size_t size, const uint8_t *more, size_t more_size)
{
    struct mad_data first, second;
    struct bit_errors before, now;
    struct fec_histogram histogram;
    struct lane_map map;

    if (!reply(query, input, size, &first))
        return;
    if (query == REGISTER_BIT_ERRORS && reply(query, more, more_size, &second) &&
        bit_errors_parse(&first, &before) == 0 && bit_errors_parse(&second, &now) == 0) {
        double ratio = bit_errors_ratio(&before, &now);

        REQUIRE(isnan(ratio) || (ratio >= 0 && ratio <= 1 && bit_errors_can_follow(&before, &now)));
    }
    if (query == REGISTER_HISTOGRAM_BINS && reply(REGISTER_HISTOGRAM, more, more_size, &second) &&
        histogram_parse_bins(&first, &histogram) == 0 && histogram_parse_counts(&second, &histogram) == 0)
        check_histogram(&histogram);
    if (query == REGISTER_LANE_MAP && reply(REGISTER_MODULE, more, more_size, &second) &&
        lane_map_parse(&first, &map) == 0)
        check_module(&second, &map);
}

static void check_single_pages(const uint8_t *input, size_t size)
{
    uint64_t counts[RETRANSMISSION_COUNTS];
    struct fec_counts fec;
    struct mad_data data;
    struct drop drop;

    if (reply(REGISTER_FEC_COUNTS, input, size, &data) && fec_counts_parse(&data, &fec) == 0)
        REQUIRE(fec.uncorrectable_blocks <= INT64_MAX);
    if (reply(REGISTER_RETRANSMISSIONS, input, size, &data) && retransmissions_parse(&data, counts) == 0)
        REQUIRE(counts[CODEWORDS_REJECTED] <= counts[CODEWORDS_RECEIVED]);
    if (reply(REGISTER_STATUS, input, size, &data) && status_parse(&data) >= 0)
        REQUIRE(diagnose_status((unsigned)status_parse(&data)).words);
    if (reply(REGISTER_LAST_DROP, input, size, &data) && drop_parse(&data, &drop) == 0)
        REQUIRE(drop.end < LINK_ENDS && (drop.cause == DROP_UNKNOWN) == !*drop.words);
}

static void check_netlink(const uint8_t *input, size_t size)
{
    AUTO_FREE struct nlattr *nest = malloc(sizeof(*nest) + size);
    struct statistics statistics = {0};
    struct nldev_fields fields;
    struct link_state link;

    *nest = (struct nlattr){.nla_len = (uint16_t)(sizeof(*nest) + size)};
    memcpy(nest + 1, input, size);
    nldev_parse(nest + 1, size, &fields);
    if (ethtool_take_link_state(&fields, &link) == 0)
        REQUIRE(diagnose_link_state(link.state, link.substate).problem != PROBLEM_NONE);
    fields.by_type[ETHTOOL_A_FEC_STATS] = nest;
    (void)ethtool_take_fec(&fields, &statistics);
    check_histogram(&statistics.histogram);
}

/* The first byte says where the second of two replies begins. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || size > 1024)
        return 0;

    size_t cut = MIN(1U + data[0], size);
    for (enum mad_query query = REGISTER_BIT_ERRORS; query <= REGISTER_LANE_MAP; query++)
        check_pair(query, data + 1, cut - 1, data + cut, size - cut);
    check_single_pages(data + 1, size - 1);
    check_netlink(data + 1, size - 1);
    return 0;
}
