#include <errno.h>

#include "lib/mad/details.h"
#include "lib/mad/gate.h"
#include "lib/mad/survey.h"
#include "lib/metrics/counter.h"
#include "tests/unit/new_totals.h"
#include "tests/unit/suite.h"

START_TEST(fields_are_read_at_any_offset)
{
    struct mad_data data;

    FOREACH (byte, data.bytes)
        *byte = (uint8_t)random_u64();
    for (int trial = 0; trial < 5000; trial++) {
        unsigned bits = 1 + (unsigned)random_below(64), offset = (unsigned)random_below(MAD_DATA_SIZE * 8 - bits + 1);
        uint64_t expected = 0;

        for (unsigned bit = offset; bit < offset + bits; bit++)
            expected = expected * 2 + (data.bytes[bit / 8] >> (7 - bit % 8) & 1);
        ck_assert_uint_eq(mad_bits(&data, offset, bits), expected);
    }
}

START_TEST(a_reply_must_match_its_request)
{
    static const struct {
        unsigned byte;
        uint8_t flip;
        int result;
    } cases[] = {
        {8, 1, 0} /* the kernel's half of the transaction */,
        {15, 1, -ENOMSG},
        {0, 0x81, -EBADMSG},
        {1, 0x80, -EBADMSG},
        {3, 0x80, -EBADMSG},
        {17, 1, -EBADMSG},
        {23, 1, -EBADMSG},
        {5, 1, -EAGAIN},
        {5, 2, -EOPNOTSUPP},
        {5, 0x0c, -EOPNOTSUPP},
    };
    const struct mad_request request = {"mlx5_0", 1, PEER_PORT_INFO, 3};
    uint8_t mad[MAD_SIZE];
    struct mad_data data;

    mad_encode(&request, 9, mad);
    mad[3] = 0x81;
    mad[4] = 0x80;
    ck_assert_int_eq(mad_decode(&request, 9, mad, MAD_SIZE - 1, &data), -EBADMSG);
    FOREACH (row, cases) {
        mad[row->byte] ^= row->flip;
        ck_assert_int_eq(mad_decode(&request, 9, mad, MAD_SIZE, &data), row->result);
        mad[row->byte] ^= row->flip;
    }
}

START_TEST(the_gate_allows_a_burst_and_then_a_steady_rate)
{
    const struct mad_request peer = {"mlx5_0", 1, PEER_NODE_INFO}, counters = {"mlx5_0", 1, PMA_COUNTERS, 5};
    struct gate gate = {0};

    for (int i = 0; i < GATE_WIRE_BURST; i++)
        ck_assert_int_eq(gate_admit(&gate, &peer, HOUR), GATE_SEND);
    ck_assert_int_eq(gate_admit(&gate, &peer, HOUR + GATE_WIRE_SPACING - 1), -EBUSY);
    ck_assert_int_eq(gate_admit(&gate, &peer, HOUR + GATE_WIRE_SPACING), GATE_SEND);

    ck_assert_int_eq(gate_admit(&gate, &counters, HOUR), GATE_CHECK_LID);
    gate.lid = 5;
    for (usec_t poll = 0; poll < 1000; poll++)
        for (int i = 0; i < 4; i++)
            ck_assert_int_eq(gate_admit(&gate, &counters, HOUR + poll * 100 * MILLISECOND), GATE_SEND);
}

struct registers {
    uint64_t truth, values[2];
};

static void count(struct registers *registers, uint64_t events)
{
    registers->truth += events;
    registers->values[0] = MIN(registers->values[0] + events, 255);
    registers->values[1] += events;
}

START_TEST(twin_counters_never_pass_the_truth_whatever_is_cleared_or_missed)
{
    struct registers registers = {0};
    struct twin_counter twin = {0};

    for (int step = 0; step < 100000; step++) {
        uint64_t before = twin_total(&twin);
        unsigned view = (unsigned)random_below(2);

        count(&registers, random_below(3) * random_below(20));
        if (random_below(40) == 0)
            registers.values[random_below(2)] = 0;
        uint64_t total = twin_update(&twin, view, registers.values[view], NEVER_WRAPS);
        if (total < before || total > registers.truth)
            ck_abort_msg("%ju after %ju, with %ju counted", (uintmax_t)total, (uintmax_t)before,
                         (uintmax_t)registers.truth);
    }
    ck_assert_uint_gt(twin_total(&twin), registers.truth / 100 * 95);
}

START_TEST(a_wide_twin_that_is_never_cleared_makes_up_for_everything)
{
    struct registers registers = {70000, {255, 70000}};
    struct twin_counter twin = {0};

    for (int step = 0; step < 20000; step++) {
        unsigned view = step == 0 || random_below(4) == 0;
        uint64_t total = twin_update(&twin, view, registers.values[view], NEVER_WRAPS);

        if (view == 1 && total != registers.truth)
            ck_abort_msg("%ju, with %ju counted", (uintmax_t)total, (uintmax_t)registers.truth);
        count(&registers, random_below(100));
        if (random_below(10) == 0)
            registers.values[0] = 0;
    }
}

START_TEST(details_survive_a_clear_and_are_withdrawn_while_stuck)
{
    CLEANUP(totals_detach) struct totals totals = new_totals();
    struct details details = {0};
    struct mad_data data = {.bytes = {[47] = 5, [51] = 2}};
    __auto_type corrected = &details.values[CORRECTED_BLOCKS];

    details_update(&details, &totals, 1, PMA_FEC_COUNTERS, &data, true);
    ck_assert(corrected->is_known && corrected->total == 7 && !details.is_reed_solomon);
    data.bytes[47] = 1;
    details_update(&details, &totals, 1, PMA_FEC_COUNTERS, &data, true);
    ck_assert(corrected->is_known && corrected->total == 8);
    memset(data.bytes + 44, 0xff, 4);
    details_update(&details, &totals, 1, PMA_FEC_COUNTERS, &data, true);
    ck_assert(!corrected->is_known && details.values[UNCORRECTABLE_BLOCKS].is_known);
}

START_TEST(symbols_are_not_taken_for_blocks_once_reed_solomon_shows)
{
    CLEANUP(totals_detach) struct totals totals = new_totals();
    struct details details = {0};

    details_update(&details, &totals, 1, PMA_FEC_COUNTERS, &(struct mad_data){0}, true);
    details_update(&details, &totals, 1, PMA_FEC_COUNTERS,
                   &(struct mad_data){.bytes = {[47] = 9, [143] = 2, [151] = 9}}, true);
    details_update(&details, &totals, 1, PMA_FEC_COUNTERS, &(struct mad_data){.bytes = {[47] = 9}}, true);
    ck_assert_uint_eq(details.values[CORRECTED_BLOCKS].total, 2);
    ck_assert_uint_eq(details.values[LANE_CORRECTED_SYMBOLS].total, 9);
}

/* Two adapters of another vendor, back to back: 4X QDR, which could be FDR. */
struct cable {
    bool peer_is_silent, drops_when_asked, is_down;
    unsigned on_wire;
};

static int answer(void *context, enum mad_query query, uint16_t argument, struct mad_data *ret)
{
    struct cable *cable = context;

    if (mad_agent_of(query) == AGENT_PEER) {
        cable->on_wire++;
        cable->is_down = cable->drops_when_asked;
        if (cable->peer_is_silent || cable->is_down)
            return -ETIMEDOUT;
    }
    ck_assert(query != PEER_FDR10_INFO && argument == (query == PEER_PORT_INFO ? 2 : 0));
    if (query == LOCAL_PORT_INFO || query == PEER_PORT_INFO)
        *ret = (struct mad_data){
            .bytes = {[22] = 0x40, [29] = 3, 3, 2, cable->is_down ? 0x71 : 0x74, [35] = 0x47, [62] = 1, 30}};
    else
        *ret = (struct mad_data){.bytes = {[2] = 1, [19] = 0xab, [36] = 2}};
    return 0;
}

START_TEST(an_adapter_can_be_the_neighbour)
{
    struct cable cable = {0};
    struct survey survey;

    ck_assert_int_eq(survey_link(answer, &cable, &survey), 0);
    ck_assert(survey.best.speed == SPEED_FDR && survey.best.lanes == 4);
    ck_assert(survey.enabled.speed == SPEED_QDR && survey.active.speed == SPEED_QDR);
    ck_assert(survey.peer_guid == 0xab && survey.peer_port == 2 && cable.on_wire == 3);
}

START_TEST(a_link_that_drops_is_not_taken_for_a_silent_neighbour)
{
    struct survey survey;

    ck_assert_int_eq(survey_link(answer, &(struct cable){.peer_is_silent = true}, &survey), -ETIMEDOUT);
    ck_assert_int_eq(survey_link(answer, &(struct cable){.drops_when_asked = true}, &survey), -ENOLINK);
}

SUITE("mad", fields_are_read_at_any_offset, a_reply_must_match_its_request,
      the_gate_allows_a_burst_and_then_a_steady_rate, twin_counters_never_pass_the_truth_whatever_is_cleared_or_missed,
      a_wide_twin_that_is_never_cleared_makes_up_for_everything, details_survive_a_clear_and_are_withdrawn_while_stuck,
      symbols_are_not_taken_for_blocks_once_reed_solomon_shows, an_adapter_can_be_the_neighbour,
      a_link_that_drops_is_not_taken_for_a_silent_neighbour)
