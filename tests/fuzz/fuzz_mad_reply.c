/* Replies from an agent that says anything, through everything that reads them. */
#include <errno.h>

#include "lib/mad/details.h"
#include "lib/mad/pma.h"
#include "lib/mad/survey.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/new_totals.h"

#define TRANSACTION 7
#define METHOD 3
#define DATA_OFFSET 64

struct agent {
    const uint8_t *input;
    size_t size;
    unsigned on_wire;
    bool timed_out;
};

static void take(struct agent *agent, uint8_t *target, size_t size)
{
    size = MIN(size, agent->size);
    memcpy(target, agent->input, size);
    agent->input += size;
    agent->size -= size;
}

/* A proper reply with the input as its attribute, and now and then a byte of its header changed. */
static int reply(void *context, enum mad_query query, uint16_t argument, struct mad_data *ret)
{
    struct mad_request request = {"mlx5_0", 1, (uint8_t)query, argument};
    struct agent *agent = context;
    uint8_t mad[MAD_SIZE], damage[2] = {0};

    if (!mad_request_is_valid(&request))
        return -EOPNOTSUPP;
    REQUIRE(mad_agent_of(query) != AGENT_PEER || (!agent->timed_out && ++agent->on_wire <= 5));
    mad_encode(&request, TRANSACTION, mad);
    mad[METHOD] = 0x81;
    take(agent, damage, sizeof(damage));
    take(agent, mad + DATA_OFFSET, mad_agent_of(query) == AGENT_PERFORMANCE ? MAD_DATA_SIZE : 64);
    if (damage[0] == UINT8_MAX) {
        agent->timed_out = true;
        return -ETIMEDOUT;
    }
    if (damage[0] < DATA_OFFSET)
        mad[damage[0]] ^= damage[1];

    int r = mad_decode(&request, TRANSACTION, mad, sizeof(mad), ret);
    REQUIRE(r < 0 || (mad[METHOD] == 0x81 && mad[15] == TRANSACTION && mad[5] == 0));
    if (r == 0 && (query == LOCAL_PORT_INFO || query == PEER_PORT_INFO))
        REQUIRE(mad_field(ret, 0, 64) == 0);
    return r;
}

static void check_survey(struct agent agent)
{
    struct survey survey;

    if (survey_link(reply, &agent, &survey) < 0)
        return;
    REQUIRE(survey.enabled.lanes <= survey.best.lanes && survey.best.lanes <= 12);
    REQUIRE(survey.best.speed <= SPEED_UNKNOWN && survey.active.speed <= SPEED_UNKNOWN);
    REQUIRE(survey.enabled.speed == SPEED_UNKNOWN || survey.enabled.speed <= survey.best.speed);
    REQUIRE(strlen(survey.peer_description) <= NODE_DESCRIPTION_SIZE);
}

static void check_counters(struct agent agent)
{
    struct pma_reading narrow[PORT_COUNTERS], wide[PORT_COUNTERS];
    struct mad_data data;

    if (reply(&agent, PMA_CLASS_INFO, 1, &data) < 0)
        return;
    struct pma_capabilities offered = pma_parse_capabilities(&data);
    if (reply(&agent, PMA_EXTENDED_COUNTERS, 1, &data) < 0)
        return;
    pma_parse_counters(&offered, PMA_COUNTERS, &data, narrow);
    pma_parse_counters(&offered, PMA_EXTENDED_COUNTERS, &data, wide);
    for (enum port_counter which = 0; which < PORT_COUNTERS; which++) {
        REQUIRE(narrow[which].bits <= 32 && narrow[which].value >> narrow[which].bits == 0);
        REQUIRE(which >= TRAFFIC_TOTALS || (narrow[which].bits > 0) != (wide[which].bits > 0));
    }
}

static void check_details(struct agent agent)
{
    CLEANUP(totals_detach) struct totals totals = new_totals();
    struct details details = {0};

    for (unsigned turn = 0; agent.size > 0; turn++) {
        enum mad_query query = FIRST_DETAIL_QUERY + (turn + agent.input[0]) % DETAIL_ATTRIBUTES;
        struct details before = details;
        struct mad_data data;

        if (reply(&agent, query, 1, &data) < 0)
            continue;
        details_update(&details, &totals, 1, query, &data, turn % 2);

        /* The same reply again adds nothing. */
        struct details again = details;
        details_update(&again, &totals, 1, query, &data, turn % 2);
        for (size_t i = 0; i < DETAILS; i++)
            REQUIRE(before.values[i].total <= details.values[i].total &&
                    details.values[i].total == again.values[i].total);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct agent agent = {data, size};
    struct mad_data attribute;

    for (unsigned query = 0; query < MAD_QUERIES; query++) {
        struct mad_request request = {"mlx5_0", 1, (uint8_t)query, mad_is_routed_by_lid(query)};

        REQUIRE(mad_decode(&request, 0, data, size, &attribute) < 0 || size == MAD_SIZE);
    }
    check_survey(agent);
    check_counters(agent);
    check_details(agent);
    return 0;
}
