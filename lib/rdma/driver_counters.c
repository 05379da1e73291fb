#include "lib/rdma/driver_counters.h"

#include <errno.h>
#include <search.h>

#include "lib/rdma/counter_names.h"
#include "lib/rdma/device_query.h"

/* The kernel caches a set for 10 ms, give or take a jiffy. */
#define SURELY_CACHED (5 * MILLISECOND)

int driver_counters_init(struct driver_counters *set, struct folder *parent)
{
    int r = folder_init_child(&set->files, parent, "hw_counters");

    /* Where OFED kept mlx4's device counters before the kernel had hw_counters. */
    return r < 0 ? r : folder_init_child(&set->old_files, parent, "diag_counters");
}

void driver_counters_done(struct driver_counters *set)
{
    tdestroy(set->by_name, free);
    buffer_done(&set->list);
    folder_done(&set->old_files);
    folder_done(&set->files);
}

/* One allocation, with the name behind it. A place stays true when the list moves. */
struct name_entry {
    const char *name;
    size_t place;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct name_entry *)a)->name, ((const struct name_entry *)b)->name);
}

struct driver_counter *driver_counter_find(struct driver_counters *set, const char *name)
{
    const struct name_entry *const *known = tfind(&(struct name_entry){name}, &set->by_name, compare_names);

    return known ? &BUFFER_ITEMS(&set->list, struct driver_counter)[(*known)->place] : NULL;
}

/* NULL if there is no room for it. */
static struct driver_counter *find_or_add(struct driver_counters *set, const char *name)
{
    size_t count = BUFFER_COUNT(&set->list, struct driver_counter), name_size = strlen(name) + 1;
    struct driver_counter *counter = driver_counter_find(set, name);

    if (counter || count >= MAX_DRIVER_COUNTERS || !buffer_reserve(&set->list, sizeof(*counter)))
        return counter;

    AUTO_FREE struct name_entry *entry = malloc(sizeof(*entry) + name_size);
    if (!entry)
        return NULL;
    *entry = (struct name_entry){memcpy(entry + 1, name, name_size), count};
    if (!tsearch(entry, &set->by_name, compare_names))
        return NULL;
    buffer_add(&set->list, &(struct driver_counter){.name = TAKE(entry)->name}, sizeof(*counter));
    set->has_new_names = true;
    return &BUFFER_ITEMS(&set->list, struct driver_counter)[count];
}

static void note_reading(struct driver_counter *counter, uint64_t reading, int error)
{
    counter->reading = reading;
    /* ionic shows all ones for a field that it cannot decode. */
    counter->error = error == 0 && reading == UINT64_MAX ? -EOPNOTSUPP : error;
}

static void expect_readings(struct driver_counters *set, int if_absent)
{
    set->next = 0;
    EACH_COUNTER (counter, set)
        counter->error = if_absent;
}

static int take_counter(const struct nldev_fields *fields, void *data)
{
    struct driver_counters *set = data;
    const char *name = nldev_string(fields, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
    uint64_t reading;

    if (!name || !nldev_number(fields, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, &reading) ||
        counter_name_is_control(name))
        return 0;

    /* Names arrive in the same order on every poll, so the guess is mostly right. */
    struct driver_counter *all = BUFFER_ITEMS(&set->list, struct driver_counter);
    bool as_guessed = set->next < BUFFER_COUNT(&set->list, struct driver_counter) && equal(all[set->next].name, name);
    struct driver_counter *counter = as_guessed ? &all[set->next] : find_or_add(set, name);
    if (!counter)
        return -E2BIG;
    set->next = (size_t)(counter - BUFFER_ITEMS(&set->list, struct driver_counter)) + 1;
    note_reading(counter, reading, 0);
    return 0;
}

static int take_counters(const struct nldev_fields *fields, void *set)
{
    /* An optional counter that was switched off is simply left out. */
    expect_readings(set, -EOPNOTSUPP);
    return nldev_each_entry(fields, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, take_counter, set);
}

/*
 * On mlx5 any read after the cache has expired refreshes the whole set, but only this counter renews the cache. Without
 * it first, each file would cost three firmware commands. Once the cache may have run out, it goes before every file,
 * which is free while the cache holds.
 */
void keep_counter_cache_warm(struct folder *files, usec_t *started)
{
    static const char renewer[] = "rx_write_requests";
    char text[VALUE_SIZE];
    uint64_t number;

    if (*started == 0) {
        *started = monotonic_now();
        (void)folder_read_u64(files, renewer, &number);
    } else if (monotonic_now() - *started > SURELY_CACHED) {
        (void)folder_read(files, renewer, text);
    }
}

/* Once for each listing, so that a steady poll compares no names. */
static int match_files(struct driver_counters *set, const struct folder *files)
{
    if (set->matched == files && set->matched_generation == files->generation)
        return 0;
    set->matched = NULL;
    EACH_COUNTER (counter, set)
        counter->file = NULL;
    FOREACH_N (entry, files->entries, files->count) {
        if (counter_name_is_control(entry->name))
            continue;

        struct driver_counter *counter = find_or_add(set, entry->name);
        if (!counter)
            return -E2BIG;
        counter->file = entry;
    }
    set->matched = files;
    set->matched_generation = files->generation;
    return 0;
}

static int read_files(struct driver_counters *set, struct folder *files, bool mounted)
{
    usec_t started = 0;
    int r = folder_update(files);

    if (r < 0 || (r = match_files(set, files)) < 0)
        return r;
    EACH_COUNTER (counter, set) {
        uint64_t reading = 0;

        if (counter->file && mounted)
            keep_counter_cache_warm(files, &started);
        int error = counter->file ? folder_entry_read_u64(files, counter->file, &reading) : -ENOENT;
        /* One refresh serves all files, so when the driver refuses it, the others would only repeat it. */
        if (counter->file && mounted && counter->file->backoff.error < 0)
            return error;
        note_reading(counter, reading, error);
    }
    return 0;
}

static void add_up(struct driver_counters *set, const struct totals *totals, int port)
{
    const total_key folder = total_key_of(port, "hw_counters");
    unsigned resets = 0;

    /* A set is cleared as a whole, so one plain reset shows that what else fell did not wrap. */
    EACH_COUNTER (counter, set) {
        if (counter->error < 0 || counter->is_gauge)
            continue;
        totals_get(totals, total_key_with(folder, counter->name), &counter->counter, 1);
        resets += counter_was_reset(&counter->counter, counter->reading, counter->wrap_bits);
    }
    EACH_COUNTER (counter, set) {
        if (counter->error < 0)
            continue;
        counter->value = counter->reading;
        if (counter->is_gauge)
            continue;
        counter->value =
            counter_update(&counter->counter, counter->reading, resets > 0 ? NEVER_WRAPS : counter->wrap_bits);
        totals_put(totals, total_key_with(folder, counter->name), &counter->counter, 1);
    }
}

static int finish(struct driver_counters *set, const struct device *device, int port, int r)
{
    if (r == 0 && set->has_new_names) {
        r = name_driver_counters(BUFFER_ITEMS(&set->list, struct driver_counter),
                                 BUFFER_COUNT(&set->list, struct driver_counter),
                                 port == NO_PORT ? PER_DEVICE : PER_PORT, device->traits->narrow_driver_counters);
        set->has_new_names = r < 0;
    }
    if (r == 0)
        add_up(set, &device->totals, port);
    else
        expect_readings(set, r);
    set->round = device->rounds.current;
    return set->error = r == -ENOENT && set->list.size == 0 ? 0 : r;
}

static int read_port_set(struct port *port)
{
    struct driver_counters *set = &port->driver_counters;
    struct device *device = port->device;

    /* One request and one refresh for the whole set. Old kernels lack it, and hfi1's set does not fit. */
    int r = backoff_check(&set->netlink, &device->rounds);
    if (r == 0) {
        r = device_query(device, RDMA_NLDEV_CMD_STAT_GET, false, (uint32_t)port->number, take_counters, set);
        backoff_record(&set->netlink, &device->rounds, r, LONGEST_BACKOFF);
    }
    return r < 0 ? read_files(set, &set->files, device->host->mounted) : 0;
}

int port_read_driver_counters(struct port *port)
{
    struct driver_counters *set = &port->driver_counters;
    struct device *device = port->device;

    if (set->round == device->rounds.current)
        return set->error;

    int r = refusal_check(&set->refusal, &device->rounds, port->memory.changes);
    if (r == 0)
        r = refusal_record(&set->refusal, &device->rounds, read_port_set(port));
    return finish(set, device, port->number, r);
}

bool device_is_surely_no_copy(struct device *device)
{
    FOREACH_N (port, device->ports, device->port_count)
        if (folder_has(&(*port)->home, "counters") || folder_has(&(*port)->home, "hw_counters"))
            return true;
    return false;
}

int device_read_driver_counters(struct device *device)
{
    struct driver_counters *set = &device->driver_counters;
    bool mounted = device->host->mounted;

    if (set->round == device->rounds.current)
        return set->error;

    struct folder *files = folder_has(&device->home, set->files.name) ? &set->files : &set->old_files;
    /* Reading a copy's hw_counters crashes some kernels (CVE-2025-22089). */
    int r = mounted && !device_is_surely_no_copy(device) ? -ENOENT : read_files(set, files, mounted);
    return finish(set, device, NO_PORT, r);
}
