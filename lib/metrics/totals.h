/*
 * The one home of every exported counter, for the whole process. A total outlives the collector that feeds it and the
 * device's name, and daemon/totals/ carries it over a restart. Any thread may call these.
 */
#pragma once

#include "lib/metrics/counter.h"
#include "lib/util/buffer.h"
#include "lib/util/clock.h"

/* Of what totals_encode() makes, and of the keys. */
#define TOTALS_VERSION 1

/* Devices that have gone are kept in case they return: all for a while, and the latest few for good. */
#define ALL_ABSENT_KEPT_FOR MINUTE
#define ABSENT_DEVICES_KEPT 256
/* Twice as many as can be polled. Past this, the while is cut short. */
#define MOST_DEVICES_KEPT 8192

/* Names a counter of a device. It is stored, so make it from names that an upgrade keeps. */
typedef uint64_t total_key;
total_key total_key_of(int port, const char *name);
total_key total_key_with(total_key key, const char *detail);

struct device_identity {
    const char *name;
    uint64_t instance; /* outlives a rename, and changes when the device is created again */
    uint64_t place;    /* these two outlive that too; `serial` is 0 if unknown */
    uint64_t serial;
};

/* A hold on one device's counters. Zeroed, it has none: totals_get() and totals_put() then do nothing. */
struct totals {
    struct kept_device *device;
    uint64_t epoch;
};

/* Whether a device still has the name under which it was last seen. It must not block. */
typedef bool presence_test(const struct device_identity *device, const void *data);

/*
 * Finds the device's counters, or makes a place for them. Those who hold them under an earlier name or instance lose
 * the right to write, since a late reading from them would pass for a reset.
 */
void totals_attach(struct totals *totals, const struct device_identity *identity, presence_test *is_present,
                   const void *data);
void totals_detach(struct totals *totals);
bool totals_are_writable(const struct totals *totals);

/*
 * Get a group of counters, update them, and put them back before their values are shown. A group is saved whole or not
 * at all, and must have only one writer. Counters that were never put are zeroed.
 */
void totals_get(const struct totals *totals, total_key key, struct counter *counters, size_t count);
void totals_put(const struct totals *totals, total_key key, const struct counter *counters, size_t count);

/* Forgets the devices that have been absent for longest. `now` is monotonic. */
void totals_prune(usec_t now);

/* Rises whenever totals_encode() would give something new. */
uint64_t totals_changes(void);
/* Appends all counters, and returns the totals_changes() that they stand for. */
uint64_t totals_encode(struct buffer *out);
/* Replaces all counters, of which none may be held. On -EBADMSG or -ENOMEM there are then none. */
int totals_decode(const void *data, size_t size);
