/* Netlink replies, through each handler: once as a whole datagram, and once as the contents of each table. */
#include <errno.h>

#include "lib/net/ethtool_netlink.h"
#include "lib/node/workload.h"
#include "tests/fuzz/fuzz.h"

#define LONGEST_DATAGRAM 8192

struct results {
    struct resource_summary summary;
    struct census census;
    struct statistics statistics;
};

static int take_in_every_way(const struct nldev_fields *fields, void *data)
{
    struct results *results = data;
    uint8_t bytes[4];

    for (unsigned type = 0; type < NLDEV_ATTRIBUTE_LIMIT; type++) {
        const char *text = nldev_string(fields, type);

        REQUIRE(!text || strlen(text) < mnl_attr_get_payload_len(fields->by_type[type]));
    }
    REQUIRE(take_resource_summary(fields, &results->summary) <= 0);
    REQUIRE(census_take_contexts(fields, &results->census) <= 0);
    REQUIRE(census_take_domains(fields, &results->census) <= 0);
    REQUIRE(census_take_regions(fields, &results->census) <= 0);
    REQUIRE(ethtool_take_fec(fields, &results->statistics) <= 0);
    REQUIRE(ethtool_take_eeprom(fields, &(struct eeprom_reply){bytes, sizeof(bytes)}) <= 0);
    return 0;
}

static void take_as_tables(const uint8_t *data, size_t size, struct results *results)
{
    AUTO_FREE struct nlattr *table = malloc(sizeof(*table) + size);
    struct nldev_fields fields;

    *table = (struct nlattr){.nla_len = (uint16_t)(sizeof(*table) + size)};
    memcpy(table + 1, data, size);
    FOREACH (field, fields.by_type)
        *field = table;
    take_in_every_way(&fields, results);
}

static void require_consistent(struct results *results, size_t size)
{
    CLEANUP(buffer_done) struct buffer workloads = {0};
    struct census *census = &results->census;
    struct holdings listed = {0};

    FOREACH_N (item, results->summary.items, results->summary.count)
        REQUIRE(resource_summary_find(&results->summary, item->name) == item);

    FOREACH_N (holder, BUFFER_ITEMS(&census->holders, struct holder), BUFFER_COUNT(&census->holders, struct holder))
        holdings_add(&listed, &holder->holdings);
    REQUIRE(listed.regions <= size && listed.contexts <= size);
    REQUIRE(workloads_from_census(&(struct tree){0}, census, size % 2, &workloads) == 0);
    REQUIRE(BUFFER_COUNT(&workloads, struct workload) == (census->holders.size > 0));
    if (workloads.size > 0)
        REQUIRE(memcmp(&BUFFER_ITEMS(&workloads, struct workload)->holdings, &listed, sizeof(listed)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct results results = {0};

    if (size > LONGEST_DATAGRAM)
        return 0;
    for (size_t header_size = 0; header_size <= 4; header_size += 4) {
        int r = nldev_take_replies(data, size, 1, &(struct nldev_reader){header_size, take_in_every_way, &results});

        REQUIRE(r <= 1 && r > -4096);
    }
    take_as_tables(data, size, &results);
    require_consistent(&results, size);
    census_done(&results.census);
    return 0;
}
