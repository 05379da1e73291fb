/* What the checks remember about the node, its adapters and their ports. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/health/facts.h"

/* Microseconds since this boot, so that no step of the wall clock moves it. Negative before the boot. */
typedef int64_t instant;
#define LONG_AGO (INT64_MIN / 2)

#define BOOT_ID_SIZE 40
#define ERROR_SLICES 12

/* How one check has fared on one subject. */
struct streak {
    usec_t faulty_for;
    uint64_t round; /* when it was last found faulty */
    bool raised, was_healthy;
};

/* The last reading of a counter. Zeroed, there has been none. */
struct trail {
    double total;
    usec_t stamp;
};

/* One burst of drops. */
struct flap {
    instant at;
    uint64_t drops;
    unsigned members_down; /* of its bond, before it */
};

/* The adapter's own count of drops, which is read seldom. Unlike carrier, it ignores a driver's reconfigurations. */
struct physical_drops {
    struct trail trail;
    instant read_at, rose_at;
};

struct error_trend {
    struct trail trail;
    bool disturbed;             /* the link has retrained since that reading, which makes errors by itself */
    double unproven;            /* the latest rise, until the link is seen to have stayed up */
    float slices[ERROR_SLICES]; /* of the window, as a ring */
};

struct pause_trend {
    struct tally before[PAUSE_DIRECTIONS][PAUSE_CLASSES];
    instant started_at;
    usec_t stamp; /* of the last reading; 0 if none */
    /* The most paused class in the last whole window. */
    bool measured;
    double share;
    int direction, priority;
};

struct port_record {
    int number;
    bool was_active;      /* saved */
    bool active_in_grace; /* which counts, or not, when that ends */
    /* Oldest first. The confirmed ones are saved: the rest may yet turn out to be a driver being unloaded. */
    struct flap flaps[MAX_FLAPS + 1];
    size_t flap_count, confirmed_flaps;
    usec_t newest_flap_stamp; /* of the reading that began it */

    enum { LINK_UNSEEN, LINK_DOWN, LINK_UP } link; /* when its state was last read */
    struct trail drops;
    instant dropped_at;
    struct physical_drops physical_drops;
    unsigned members_down; /* of its bond, at the last look */
    struct error_trend errors[LINK_ERROR_KINDS];
    int64_t error_slice; /* the number of the newest, since boot */
    struct pause_trend pauses;
    double probe_time;
    uint64_t slow_probes;
    char peer[160]; /* as last seen, since a dead link has none */
    struct streak streaks[CHECK_COUNT];
};

struct device_record {
    /* Saved. The address and the GUID may be NULL. */
    char *name, *pci_address, *node_guid;
    bool remembered; /* it has been there outside a grace period, so its absence is a fault */
    bool has_answered;
    instant pcie_error_at;
    struct buffer ports;

    struct device_facts *facts; /* NULL while it is absent */
    const void *instance;
    const char *label;   /* what findings call it: its name, unless another device has that now */
    bool is_expected;    /* it stands for a pattern in the configuration that no device matches */
    instant loaded_at;   /* when its grace period began */
    usec_t absent_stamp; /* that of the list of bare functions when it was first missed */
    bool absence_confirmed;
    struct trail pcie_errors[PCIE_SEVERITIES];
    struct streak streaks[CHECK_COUNT];
};

/* Zeroed, it is empty. */
struct history {
    struct buffer records;      /* pointers: first the devices that are there, in their order, then the absent */
    char boot_id[BOOT_ID_SIZE]; /* of the boot in which it was saved */
    instant booted_at;          /* saved: when the grace period of that boot began */
    bool changed;               /* in a way that should be saved */

    uint64_t round;
    instant loaded_at; /* when the node's latest grace period began */
    struct streak streaks[CHECK_COUNT];
};

#define RECORDS(history) BUFFER_ITEMS(&(history)->records, struct device_record *)
#define RECORD_COUNT(history) BUFFER_COUNT(&(history)->records, struct device_record *)
#define PORTS(record) BUFFER_ITEMS(&(record)->ports, struct port_record)
#define PORT_COUNT(record) BUFFER_COUNT(&(record)->ports, struct port_record)

void history_done(struct history *history);

/* Both return NULL without memory. Adding a port moves its device's others. */
struct device_record *history_add(struct history *history, const char *name, const char *pci_address,
                                  const char *node_guid);
struct port_record *record_port(struct device_record *record, int number);

/*
 * Gives each device its record, through renames, replaced cards and renumbered buses. One that is new since the last
 * call starts a grace period at `loaded_at`.
 */
int history_match(struct history *history, struct facts *facts, instant loaded_at);

/* Drops the records of absent devices that are neither remembered nor expected. */
void history_sweep(struct history *history);

/* What `clear` does. `target` is DEVICE[:PORT], or NULL for all. -ENOENT if nothing matches. */
int history_forget(struct history *history, const char *target);
