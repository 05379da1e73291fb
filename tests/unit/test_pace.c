/* The scheduler's pacing, through a made-up collector on a device with two ports. */
#include "tests/unit/made_up_tree.h"
#include "tests/unit/polling.h"

static const struct family families[] = {
    {PER_PORT, GAUGE, "reading", "", {"name"}},
    {PER_PORT, FACT, "awaited"},
};

static struct host host;
static struct device *device;
static struct polling polling;
static struct collector_part parts[3];
static struct collector collector = {.name = "made_up", FAMILIES(families), .parts = parts};

/* By port. */
static struct {
    unsigned reads, failures;
    int result;
    enum retry retry;
    uint64_t sign;
    size_t items;
} ports[3];

static void read_port(struct collection *c, struct port *port)
{
    __auto_type own = &ports[port->number];

    own->reads++;
    own->failures = c->failures;
    retry(c, own->retry);
    if (got(c, own->result, "it"))
        emit_keyed(c, &families[0], (int)c->item, COUNT(own->reads), LABELS("a\\b"));
}

static void emit_awaited(struct collection *c, UNUSED struct port *port)
{
    emit(c, &families[1], COUNT(1), NULL);
}

static uint64_t sign(UNUSED struct collection *c, struct port *port)
{
    return ports[port->number].sign;
}

static size_t count_items(UNUSED struct collection *c, struct port *port)
{
    return ports[port->number].items;
}

static void set_state(int port, const char *state)
{
    tree_put(port == 1 ? "class/infiniband/hca/ports/1/state" : "class/infiniband/hca/ports/2/state", state);
}

static void tear_down(void)
{
    polling_done(&polling);
    device_free(TAKE(device));
    tree_remove();
}

static void set_up(struct collector_part part, size_t copies)
{
    host = (struct host){.sys.root = tree_make()};
    set_state(1, "4: ACTIVE");
    set_state(2, "4: ACTIVE");
    memset(ports, 0, sizeof(ports));
    device = device_new(&host, "hca");
    part.collect_port = read_port;
    FOREACH (copy, parts)
        *copy = part;
    collector.part_count = copies;
    polling_init(&polling, &collector, &host, device);
}

#define SET_UP(...) set_up((struct collector_part){__VA_ARGS__}, 1)

static void run_polls(unsigned count)
{
    while (count-- > 0)
        poll_collector(&polling);
}

static const struct sample *find(size_t family, int port, int item)
{
    FOREACH_N (sample, polling.block->samples, polling.block->count)
        if (sample->family == &families[family] && sample->port == port && sample->key == item)
            return sample;
    return NULL;
}

START_TEST(a_period_follows_fast_polls_and_does_not_wait_for_slow_ones)
{
    static const struct {
        usec_t interval;
        struct period every;
        unsigned reads;
    } cases[] = {
        {100 * MILLISECOND, {MINUTE, 12}, 10},
        {5 * SECOND, {MINUTE, 12}, 10},
        {30 * SECOND, {MINUTE, 12}, 60},
        {HOUR, {MINUTE, 12}, 120},
        {SECOND, {MINUTE}, 2},
        {5 * SECOND - 100, {MINUTE}, 10},
        {SECOND, EVERY_POLL, 120},
        {HOUR, {0}, 1},
    };

    FOREACH (one, cases) {
        SET_UP(.every = one->every);
        polling.interval = one->interval;
        run_polls(120);
        ck_assert_uint_eq(ports[1].reads, one->reads);
        tear_down();
    }
}

START_TEST(samples_keep_their_time_and_go_with_their_link)
{
    SET_UP(.when = WHILE_LINK_UP);
    run_polls(1);
    usec_t first = polling.now;

    set_state(1, "1: DOWN");
    run_polls(1);
    ck_assert_ptr_null(find(0, 1, 0));
    set_state(1, "2: INIT");
    run_polls(1);
    ck_assert(find(0, 1, 0)->read_at == polling.now && ports[1].reads == 2);
    ck_assert(find(0, 2, 0)->read_at == first && ports[2].reads == 1);
    ck_assert_str_eq(sample_label(polling.block, find(0, 2, 0), "name"), "a\\b");
    ck_assert_uint_eq(polling.parts[0]->outcome.read_at, first);
    tear_down();
}

START_TEST(a_check_hurries_a_reading_but_no_back_off)
{
    SET_UP(.every = {HOUR}, .longest_backoff = 8);
    ports[1].result = -EIO;
    for (unsigned poll = 0; poll < 32; poll++) {
        polling.asked = ALL_PARTS;
        run_polls(1);
        ck_assert(polling.block->outcome.lost && !polling.block->outcome.failed);
        ck_assert_ptr_nonnull(strstr(polling.block->problem, "it of port 1"));
    }
    /* In polls 0, 1, 3, 7, 15, 23 and 31. */
    ck_assert(ports[1].reads == 7 && ports[1].failures == 6 && polling.block->outcome.errors == 7);
    ck_assert_uint_eq(ports[2].reads, 32);

    ports[1].result = 0;
    run_polls(8);
    ck_assert(find(0, 1, 0) && !polling.block->outcome.lost && !*polling.block->problem);
    tear_down();
}

START_TEST(a_change_ends_a_stop_but_not_a_quiet)
{
    SET_UP(.sign = sign, .quiet = HOUR);
    ports[1].retry = RETRY_ON_CHANGE;
    ports[2].retry = RETRY_AFTER_QUIET;
    run_polls(100);
    polling.asked = ALL_PARTS;
    run_polls(1);
    ck_assert(ports[1].reads == 1 && ports[2].reads == 1);
    ports[1].sign = ports[2].sign = 1;
    run_polls(619);
    ck_assert(ports[1].reads == 2 && ports[2].reads == 1);
    run_polls(1);
    ck_assert(ports[1].reads == 2 && ports[2].reads == 2);
    tear_down();
}

START_TEST(something_stands_in_during_jitter_which_a_single_poll_skips)
{
    unsigned waits[4] = {0};

    SET_UP(.sign = sign, .jitter = {15 * SECOND, 3}, .while_waiting = emit_awaited);
    for (unsigned change = 1; change <= 200; change++) {
        unsigned polls = 0;

        ports[1].sign = change;
        for (run_polls(1); find(1, 1, 0); run_polls(1))
            ck_assert(!find(0, 1, 0) && ++polls < LENGTH(waits));
        ck_assert_uint_eq(find(0, 1, 0)->value.count, change);
        waits[polls]++;
    }
    ck_assert(waits[0] && waits[1] && waits[2] && waits[3]);
    polling.poll.is_only = true;
    for (unsigned change = 0; change < 20; change++) {
        ports[1].sign++;
        run_polls(1);
        ck_assert_ptr_nonnull(find(0, 1, 0));
    }
    tear_down();
}

START_TEST(a_change_is_followed_by_a_few_more_readings)
{
    SET_UP(.when = AND_SETTLING);
    run_polls(100);
    ck_assert_uint_eq(ports[1].reads, 5);
    tear_down();
}

START_TEST(work_at_its_own_pace_waits_at_first_and_cannot_be_hurried)
{
    SET_UP(.every = {100 * SECOND}, .delay = 50 * SECOND, .when = AT_OWN_PACE);
    polling.interval = SECOND;
    for (unsigned poll = 0, last = 0; poll < 1000; poll++) {
        unsigned before = ports[1].reads;

        polling.asked = ALL_PARTS;
        run_polls(1);
        if (ports[1].reads == before)
            continue;
        ck_assert(before ? poll - last >= 90 && poll - last <= 110 : poll >= 50 && poll <= 55);
        last = poll;
    }
    ck_assert_uint_ge(ports[1].reads, 9);
    tear_down();
}

START_TEST(occasional_readings_spread_over_spare_polls)
{
    set_up((struct collector_part){.every = {MINUTE, 12}, .when = IN_SPARE_POLL}, 3);
    run_polls(1);
    ck_assert_uint_eq(ports[1].reads, 3);
    for (unsigned poll = 1; poll < 120; poll++) {
        unsigned before = ports[1].reads;

        polling.poll.is_busy = poll % 3 == 0;
        run_polls(1);
        ck_assert_uint_le(ports[1].reads - before, !polling.poll.is_busy);
    }
    ck_assert(ports[1].reads == 30 && ports[2].reads == 30);

    /* Where no poll is spare, they are late by half their period. */
    polling.poll.is_busy = true;
    run_polls(180);
    ck_assert_uint_eq(ports[1].reads, 60);
    tear_down();
}

START_TEST(each_item_shows_its_own_last_reading_however_items_come_and_go)
{
    usec_t read_at[3][5] = {0};

    SET_UP(.sign = sign, .count_items = count_items);
    for (unsigned poll = 0; poll < 2000; poll++) {
        bool changed[3];

        for (int port = 1; port <= 2; port++) {
            ports[port].sign += changed[port] = random_below(4) == 0;
            if (random_below(3) == 0)
                ports[port].items = random_below(6);
        }
        run_polls(1);
        ck_assert_uint_eq(polling.block->count, ports[1].items + ports[2].items);
        for (int port = 1; port <= 2; port++)
            for (size_t item = 0; item < 5; item++) {
                usec_t *expected = &read_at[port][item];

                *expected = item >= ports[port].items ? 0 : changed[port] || !*expected ? polling.now : *expected;
                if (*expected)
                    ck_assert_uint_eq(find(0, port, (int)item)->read_at, *expected);
            }
    }
    tear_down();
}

static bool is_read_by_a_part(const struct family *family)
{
    FOREACH_N (one, collectors, collector_count)
        for (size_t i = 0; i < collector_part_count(*one); i++) {
            struct collector_part part = collector_part(*one, i);

            if (family_is_among(family, part.families, part.family_count))
                return true;
        }
    return false;
}

START_TEST(every_family_belongs_to_a_part)
{
    FOREACH_N (one, collectors, collector_count) {
        ck_assert_uint_le((*one)->part_count, MOST_PARTS);
        FOREACH_N (family, (*one)->families, (*one)->family_count)
            ck_assert_msg(!family->name || is_read_by_a_part(family), "no part reads %s", family->name);
    }
}

SUITE("pace", a_period_follows_fast_polls_and_does_not_wait_for_slow_ones,
      samples_keep_their_time_and_go_with_their_link, a_check_hurries_a_reading_but_no_back_off,
      a_change_ends_a_stop_but_not_a_quiet, something_stands_in_during_jitter_which_a_single_poll_skips,
      a_change_is_followed_by_a_few_more_readings, work_at_its_own_pace_waits_at_first_and_cannot_be_hurried,
      occasional_readings_spread_over_spare_polls, each_item_shows_its_own_last_reading_however_items_come_and_go,
      every_family_belongs_to_a_part)
