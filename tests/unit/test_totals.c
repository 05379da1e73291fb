/* Totals through restarts, by way of the real files. A kill is a restart that drops what was not saved. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "daemon/totals/files.h"
#include "lib/net/combined.h"
#include "lib/util/file.h"
#include "tests/unit/suite.h"

#define WRAP_BITS 16
#define RANGE (UINT64_C(1) << WRAP_BITS)

static char root[] = "/tmp/test_totals.XXXXXX";
static struct totals_files files;
static struct device_identity present[2];
static struct totals totals;

static bool is_present(const struct device_identity *device, UNUSED const void *data)
{
    FOREACH (other, present)
        if (other->name && equal(other->name, device->name) && other->instance == device->instance)
            return true;
    return false;
}

static void attach(struct totals *hold, const struct device_identity *identity)
{
    totals_attach(hold, identity, is_present, NULL);
}

static const char *path_of(uint64_t sequence)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/totals.%ju", root, (uintmax_t)(sequence % TOTALS_FILES));
    return path;
}

static int restart_in_boot(uint64_t boot)
{
    CLEANUP(buffer_done) struct buffer encoded = {0};

    totals_detach(&totals);
    totals_files_done(&files);
    totals_files_init(&files, NULL, NULL);
    files.directory = root;
    files.boot = boot;

    int r = totals_files_read(&files, &encoded);
    ck_assert_int_eq(totals_decode(encoded.data, encoded.size), 0);
    attach(&totals, &present[0]);
    return r;
}

static void start(void)
{
    text_copy(root + strlen(root) - 6, sizeof("XXXXXX"), "XXXXXX");
    ck_assert(mkdtemp(root));
    present[0] = (struct device_identity){"mlx5_0", .instance = 1, .place = 1, .serial = 1};
    present[1] = (struct device_identity){0};
    totals_files_init(&files, NULL, NULL);
    ck_assert_int_eq(restart_in_boot(1), 0);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type, UNUSED struct FTW *walk)
{
    return remove(path);
}

static void finish(void)
{
    totals_detach(&totals);
    totals_files_done(&files);
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static uint64_t feed(const struct totals *hold, uint64_t reading)
{
    struct counter counter = {0};

    totals_get(hold, total_key_of(1, "plain"), &counter, 1);
    counter_update(&counter, reading, WRAP_BITS);
    totals_put(hold, total_key_of(1, "plain"), &counter, 1);
    return counter.total;
}

/* Leaves a total of 1000 at a reading of 10. */
static void give_offset(const struct totals *hold)
{
    feed(hold, 990);
    ck_assert_uint_eq(feed(hold, 10), 1000);
}

/* One stream of events, as each kind of counter sees it. */
enum { PLAIN, TWIN, BOND, KINDS };

struct hardware {
    uint64_t truth, wrapping, views[2], members[2];
};

static void count(struct hardware *hardware, uint64_t events)
{
    hardware->truth += events;
    hardware->wrapping = (hardware->wrapping + events) % RANGE;
    hardware->views[0] = MIN(hardware->views[0] + events, RANGE - 1);
    hardware->views[1] += events;
    hardware->members[random_below(2)] += events;
}

static void poll_hardware(const struct hardware *hardware, unsigned view, uint64_t ret[KINDS])
{
    const struct part parts[] = {{1, true, hardware->members[0]}, {2, true, hardware->members[1]}};
    struct twin_counter twin = {0};

    ret[PLAIN] = feed(&totals, hardware->wrapping);
    totals_get(&totals, total_key_of(1, "twin"), twin.views, LENGTH(twin.views));
    ret[TWIN] = twin_update(&twin, view, hardware->views[view], NEVER_WRAPS);
    totals_put(&totals, total_key_of(1, "twin"), twin.views, LENGTH(twin.views));
    combined_update_kept(&totals, total_key_of(1, "bond"), parts, LENGTH(parts), SUM, NEVER_WRAPS, &ret[BOND]);
}

/* A write that a kill cut short, after readings that nobody was shown. */
static void die_while_saving(const struct hardware *hardware)
{
    uint64_t unseen[KINDS];
    struct stat status;

    poll_hardware(hardware, (unsigned)random_below(2), unseen);
    if (random_below(2) == 0)
        return;
    ck_assert_int_eq(totals_files_save(&files), 0);
    ck_assert_int_eq(stat(path_of(files.sequence), &status), 0);
    ck_assert_int_eq(truncate(path_of(files.sequence), (off_t)random_below((uint64_t)status.st_size + 1)), 0);
}

static void rename_device(void)
{
    present[0].name = equal(present[0].name, "mlx5_0") ? "ibp1s0" : "mlx5_0";
    attach(&totals, &present[0]);
}

/* Near its top, a cleared counter cannot be told from one that wrapped. */
static void clear_something(struct hardware *hardware)
{
    uint64_t *const registers[] = {&hardware->wrapping, &hardware->views[0], &hardware->views[1], &hardware->members[0],
                                   &hardware->members[1]};
    uint64_t *chosen = registers[random_below(LENGTH(registers))];

    if (chosen != &hardware->wrapping || *chosen < RANGE / 2)
        *chosen = 0;
}

static void reload_driver(struct hardware *hardware)
{
    for (uint64_t resets = random_below(8); resets > 0; resets--)
        clear_something(hardware);
    present[0].instance++;
    attach(&totals, &present[0]);
}

enum { WITH_CLEARS = 1, WITH_RELOADS = 2 };

/* Adds up what is shown as Prometheus does, and returns the truth. */
static uint64_t live_through(unsigned troubles, uint64_t increases[KINDS])
{
    struct hardware hardware = {0};
    uint64_t shown[KINDS] = {0}, next[KINDS];
    bool may_fall = false;

    start();
    for (unsigned view = 0; view < 2; view++)
        poll_hardware(&hardware, view, shown);
    ck_assert_int_eq(totals_files_save(&files), 0);
    for (int round = 0; round < 4000; round++) {
        count(&hardware, random_below(2) * random_below(1000));
        if (troubles & WITH_CLEARS && random_below(20) == 0)
            clear_something(&hardware);
        if (troubles & WITH_RELOADS && random_below(20) == 0) {
            reload_driver(&hardware);
            may_fall = true;
        }
        if (random_below(20) == 0)
            rename_device();
        if (random_below(5) == 0) {
            die_while_saving(&hardware);
            count(&hardware, random_below(1000));
            ck_assert_int_eq(restart_in_boot(1), 0);
        }

        poll_hardware(&hardware, round == 3999 || random_below(2), next);
        ck_assert_int_eq(totals_files_save(&files), 0);
        for (size_t kind = 0; kind < KINDS; kind++) {
            increases[kind] += next[kind] < shown[kind] ? next[kind] : next[kind] - shown[kind];
            if (increases[kind] > hardware.truth || (next[kind] < shown[kind] && !may_fall))
                ck_abort_msg("round %d, kind %zu: %ju after %ju makes %ju, with %ju counted", round, kind,
                             (uintmax_t)next[kind], (uintmax_t)shown[kind], (uintmax_t)increases[kind],
                             (uintmax_t)hardware.truth);
            shown[kind] = next[kind];
        }
        may_fall = false;
    }
    finish();
    return hardware.truth;
}

START_TEST(wraps_changes_of_source_renames_and_kills_lose_and_invent_nothing)
{
    uint64_t increases[KINDS] = {0}, truth = live_through(0, increases);

    ck_assert_uint_gt(truth, 10 * RANGE);
    FOREACH (increase, increases)
        ck_assert_uint_eq(*increase, truth);
}

START_TEST(clears_and_reloads_lose_little_and_invent_nothing)
{
    static const unsigned troubles[] = {WITH_CLEARS, WITH_CLEARS | WITH_RELOADS};

    FOREACH (trouble, troubles) {
        uint64_t increases[KINDS] = {0}, truth = live_through(*trouble, increases);

        FOREACH (increase, increases)
            ck_assert_uint_gt(*increase, truth / 100 * 90);
    }
}

START_TEST(a_device_is_known_by_its_hardware)
{
    static const struct {
        struct device_identity identity;
        uint64_t reading, total;
    } cases[] = {
        {{"renamed", 1, 1, 1}, 12, 1002}, {{"mlx5_0", 1, 1, 0}, 12, 1002}, /* its GUID cannot be read */
        {{"mlx5_0", 2, 1, 1}, 12, 1002},                                   /* reloaded, and not reset */
        {{"renamed", 2, 1, 1}, 12, 1002},                                  /* the same under another name */
        {{"mlx5_0", 2, 1, 1}, 3, 3},                                       /* reloaded, and reset */
        {{"mlx5_0", 1, 1, 2}, 12, 12},                                     /* another card */
        {{"mlx5_0", 1, 2, 1}, 12, 12},                                     /* another slot */
    };

    FOREACH (row, cases) {
        start();
        give_offset(&totals);
        ck_assert_int_eq(totals_files_save(&files), 0);
        present[0] = row->identity;
        ck_assert_int_eq(restart_in_boot(1), 0);
        ck_assert_uint_eq(feed(&totals, row->reading), row->total);
        finish();
    }
}

START_TEST(a_reload_is_never_taken_for_a_wrap)
{
    start();
    feed(&totals, RANGE - 10);
    present[0].instance++;
    attach(&totals, &present[0]);
    ck_assert_uint_eq(feed(&totals, 5), 5);
    finish();
}

START_TEST(no_counter_has_two_feeders)
{
    CLEANUP(totals_detach) struct totals sibling = {0};
    CLEANUP(totals_detach) struct totals renamed = {0};

    start();
    give_offset(&totals);
    present[1] = (struct device_identity){"smi0", 2, 1, 1};
    attach(&sibling, &present[1]);
    ck_assert_uint_eq(feed(&sibling, 7), 7);

    present[0].name = "renamed";
    attach(&renamed, &present[0]);
    ck_assert_uint_eq(feed(&renamed, 20), 1010);
    feed(&totals, 15); /* from a worker that was stuck */
    ck_assert_uint_eq(feed(&renamed, 20), 1010);
    finish();
}

START_TEST(files_that_are_damaged_or_foreign_are_not_used)
{
    CLEANUP(buffer_done) struct buffer good = {0};

    start();
    give_offset(&totals);
    ck_assert_int_eq(totals_files_save(&files), 0);
    AUTO_FREE char *path = strdup(path_of(files.sequence));
    ck_assert_int_eq(read_file(path, &good, MAX_TOTALS_FILE_SIZE), 0);

    ck_assert_int_eq(restart_in_boot(2), 0);
    ck_assert_uint_eq(feed(&totals, 10), 10);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    for (size_t at = 0; at < good.size; at++) {
        bool is_version = at / 4 == 2, is_boot = at / 8 == 2;

        ck_assert_int_eq(pwrite(fd, &(char){(char)(good.data[at] ^ 1)}, 1, (off_t)at), 1);
        ck_assert_int_eq(restart_in_boot(1), is_version ? -EPROTONOSUPPORT : is_boot ? 0 : -EBADMSG);
        ck_assert_uint_eq(feed(&totals, 10), 10);
        ck_assert_int_eq(pwrite(fd, &good.data[at], 1, (off_t)at), 1);
    }
    ck_assert_int_eq(restart_in_boot(1), 0);
    ck_assert_uint_eq(feed(&totals, 10), 1000);
    finish();
}

static size_t encoded_size(void)
{
    CLEANUP(buffer_done) struct buffer encoded = {0};

    totals_encode(&encoded);
    return encoded.size;
}

static uint64_t visit(uint64_t place, bool is_first)
{
    CLEANUP(totals_detach) struct totals hold = {0};

    attach(&hold, &(struct device_identity){"mlx5_1", place, place, place});
    if (is_first)
        give_offset(&hold);
    return feed(&hold, 10);
}

START_TEST(devices_that_went_are_forgotten_oldest_first)
{
    const uint64_t first = 2, last = first + MOST_DEVICES_KEPT + 10;

    start();
    give_offset(&totals);
    size_t one = encoded_size();
    for (uint64_t place = first; place <= last; place++)
        visit(place, true);
    totals_prune(0);
    ck_assert_uint_eq(encoded_size(), one * MOST_DEVICES_KEPT);
    totals_prune(monotonic_now() + ALL_ABSENT_KEPT_FOR);
    ck_assert_uint_eq(encoded_size(), one * (1 + ABSENT_DEVICES_KEPT));
    ck_assert_uint_eq(visit(last - ABSENT_DEVICES_KEPT, false), 10);
    ck_assert_uint_eq(visit(last - ABSENT_DEVICES_KEPT + 1, false), 1000);
    ck_assert_uint_eq(feed(&totals, 10), 1000);
    finish();
}

SUITE("totals", wraps_changes_of_source_renames_and_kills_lose_and_invent_nothing,
      clears_and_reloads_lose_little_and_invent_nothing, a_device_is_known_by_its_hardware,
      a_reload_is_never_taken_for_a_wrap, no_counter_has_two_feeders, files_that_are_damaged_or_foreign_are_not_used,
      devices_that_went_are_forgotten_oldest_first)
