#include "lib/metrics/totals.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "lib/metrics/counter_table.h"
#include "lib/util/text.h"

struct kept_device {
    struct device_identity identity;
    char *name; /* of the identity */
    struct counter_table counters;
    uint64_t epoch; /* rises with each new name or instance */
    size_t holders;
    usec_t absent_since; /* while there are none */
    TAILQ_ENTRY(kept_device) all;
};

/* Followed by the name and the counters. A change here needs a new TOTALS_VERSION. */
struct stored_device {
    uint64_t instance, place, serial, name_length;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The absent ones are in the order in which they went. */
static TAILQ_HEAD(, kept_device) devices = TAILQ_HEAD_INITIALIZER(devices);
static size_t device_count, held_count;
static _Atomic uint64_t changes;

/* FNV-1a, with the terminator, so that "ab", "c" differs from "a", "bc". */
total_key total_key_with(total_key key, const char *detail)
{
    do
        key = (key ^ (unsigned char)*detail) * UINT64_C(0x100000001b3);
    while (*detail++);
    return key;
}

total_key total_key_of(int port, const char *name)
{
    return total_key_with(UINT64_C(0xcbf29ce484222325) ^ (uint64_t)(uint32_t)port << 32, name);
}

static struct kept_device *add_device(const struct device_identity *identity)
{
    struct kept_device *device = calloc(1, sizeof(*device));
    char *name = strdup(identity->name);

    if (!device || !name) {
        free(device);
        free(name);
        return NULL;
    }
    device->identity = *identity;
    device->identity.name = device->name = name;
    device->absent_since = monotonic_now();
    TAILQ_INSERT_TAIL(&devices, device, all);
    device_count++;
    return device;
}

/* Returns the next. */
static struct kept_device *remove_device(struct kept_device *device)
{
    struct kept_device *next = TAILQ_NEXT(device, all);

    TAILQ_REMOVE(&devices, device, all);
    device_count--;
    counter_table_done(&device->counters);
    free(device->name);
    free(device);
    return next;
}

enum likeness { OTHER_HARDWARE, SAME_HARDWARE, SAME_INSTANCE, SAME_NAME };

static enum likeness compare(const struct device_identity *a, const struct device_identity *b)
{
    bool serials_known = a->serial && b->serial;

    if (a->place != b->place || (serials_known && a->serial != b->serial))
        return OTHER_HARDWARE;
    if (equal(a->name, b->name))
        return SAME_NAME;
    if (a->instance == b->instance)
        return SAME_INSTANCE;
    return serials_known ? SAME_HARDWARE : OTHER_HARDWARE;
}

static struct kept_device *find_device(const struct device_identity *identity, presence_test *is_present,
                                       const void *data)
{
    enum likeness best = OTHER_HARDWARE;
    struct kept_device *found = NULL;

    for (struct kept_device *device = TAILQ_FIRST(&devices); device; device = TAILQ_NEXT(device, all)) {
        enum likeness likeness = compare(&device->identity, identity);

        if (likeness > best) {
            best = likeness;
            found = device;
        }
    }
    /* One function can have several devices, and they must not feed one counter. */
    return found && (best == SAME_NAME || !is_present(&found->identity, data)) ? found : NULL;
}

static bool take_over(struct kept_device *device, const struct device_identity *identity)
{
    struct device_identity *known = &device->identity;

    if (identity->serial)
        known->serial = identity->serial;
    if (known->instance == identity->instance && equal(known->name, identity->name))
        return true;

    char *name = strdup(identity->name);
    if (!name)
        return false;
    FOREACH_N (row, device->counters.rows, device->counters.capacity)
        row->counter.reloaded |= row->counter.started && known->instance != identity->instance;
    free(device->name);
    known->name = device->name = name;
    known->instance = identity->instance;
    device->epoch++;
    changes++;
    return true;
}

static void let_go(struct totals *totals)
{
    struct kept_device *device = TAKE(totals->device);

    if (!device || --device->holders > 0)
        return;
    held_count--;
    device->absent_since = monotonic_now();
    TAILQ_REMOVE(&devices, device, all);
    TAILQ_INSERT_TAIL(&devices, device, all);
}

void totals_attach(struct totals *totals, const struct device_identity *identity, presence_test *is_present,
                   const void *data)
{
    pthread_mutex_lock(&lock);
    let_go(totals);

    struct kept_device *device = find_device(identity, is_present, data);
    if (device ? take_over(device, identity) : (device = add_device(identity)) != NULL) {
        held_count += device->holders++ == 0;
        *totals = (struct totals){device, device->epoch};
    }
    pthread_mutex_unlock(&lock);
}

void totals_detach(struct totals *totals)
{
    pthread_mutex_lock(&lock);
    let_go(totals);
    pthread_mutex_unlock(&lock);
}

static bool may_write(const struct totals *totals)
{
    return totals->device && totals->epoch == totals->device->epoch;
}

bool totals_are_writable(const struct totals *totals)
{
    pthread_mutex_lock(&lock);
    bool writable = may_write(totals);
    pthread_mutex_unlock(&lock);
    return writable;
}

void totals_get(const struct totals *totals, total_key key, struct counter *counters, size_t count)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; totals->device && i < count; i++) {
        const struct counter *kept = counter_table_find(&totals->device->counters, key + i);

        counters[i] = kept ? *kept : (struct counter){0};
    }
    pthread_mutex_unlock(&lock);
}

/* The step is left out, so that a counter which comes to rest needs no further save. */
static bool is_news(const struct counter *kept, const struct counter *counter)
{
    return kept->total != counter->total || kept->reading != counter->reading || kept->tag != counter->tag ||
           kept->started != counter->started || kept->reloaded != counter->reloaded;
}

void totals_put(const struct totals *totals, total_key key, const struct counter *counters, size_t count)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; may_write(totals) && i < count; i++) {
        struct counter_table *table = &totals->device->counters;
        struct counter *kept =
            counters[i].started ? counter_table_add(table, key + i) : counter_table_find(table, key + i);

        if (!kept)
            continue;
        if (is_news(kept, &counters[i]))
            changes++;
        *kept = counters[i];
    }
    pthread_mutex_unlock(&lock);
}

void totals_prune(usec_t now)
{
    pthread_mutex_lock(&lock);
    for (struct kept_device *device = TAILQ_FIRST(&devices);
         device && device_count - held_count > ABSENT_DEVICES_KEPT;) {
        bool is_overdue = now >= device->absent_since + ALL_ABSENT_KEPT_FOR || device_count > MOST_DEVICES_KEPT;

        if (device->holders == 0 && is_overdue) {
            device = remove_device(device);
            changes++;
        } else {
            device = TAILQ_NEXT(device, all);
        }
    }
    pthread_mutex_unlock(&lock);
}

uint64_t totals_changes(void)
{
    return changes;
}

uint64_t totals_encode(struct buffer *out)
{
    pthread_mutex_lock(&lock);
    for (struct kept_device *device = TAILQ_FIRST(&devices); device; device = TAILQ_NEXT(device, all)) {
        const struct device_identity *identity = &device->identity;
        const struct stored_device stored = {identity->instance, identity->place, identity->serial,
                                             strlen(identity->name)};

        buffer_add(out, &stored, sizeof(stored));
        buffer_add_text(out, identity->name);
        counter_table_encode(&device->counters, out);
    }

    uint64_t encoded = changes;
    pthread_mutex_unlock(&lock);
    return encoded;
}

static int decode_device(struct undecoded *input)
{
    struct stored_device stored;
    char name[NAME_MAX + 1] = "";

    if (!decode_bytes(input, &stored, sizeof(stored)) || stored.name_length > NAME_MAX ||
        !decode_bytes(input, name, stored.name_length))
        return -EBADMSG;

    struct kept_device *device =
        add_device(&(struct device_identity){name, stored.instance, stored.place, stored.serial});
    return device ? counter_table_decode(&device->counters, input) : -ENOMEM;
}

static void remove_all(void)
{
    for (struct kept_device *device = TAILQ_FIRST(&devices); device;)
        device = remove_device(device);
}

int totals_decode(const void *data, size_t size)
{
    struct undecoded input = {data, size};
    int r = 0;

    pthread_mutex_lock(&lock);
    remove_all();
    while (r == 0 && input.size > 0)
        r = decode_device(&input);
    if (r < 0)
        remove_all();
    pthread_mutex_unlock(&lock);
    return r;
}
