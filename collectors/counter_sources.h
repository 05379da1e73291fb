/* Where the counters collector gets a port's counts: from its performance agent, from sysfs or from the driver. */
#pragma once

#include "collectors/collector.h"
#include "lib/mad/pma.h"

enum source { NO_SOURCE, FROM_PMA, FROM_SYSFS, FROM_DRIVER };

/* Each file in sysfs costs a firmware command, so most are read less often than the bytes. One part reads each kind. */
enum frequency { EACH_POLL, OFTEN, RARELY, FREQUENCIES };

struct count {
    uint64_t total;
    enum source source; /* NO_SOURCE: there is nothing to show */
    bool had_file, can_stick, is_stuck;
    uint64_t activity; /* as activity_so_far() had it at the last reading */
};

struct port_counts {
    struct count counts[PORT_COUNTERS];
    struct pma pma;
    enum source traffic;
    unsigned misses;
    bool traffic_is_stale, has_agent; /* in this poll */
    uint32_t sets[FREQUENCIES];       /* of COUNTER_BIT() */
};

#define TRAFFIC (COUNTER_BIT(FIRST_ERROR_COUNTER) - 1)
#define BYTES (COUNTER_BIT(RECEIVE_DATA) | COUNTER_BIT(TRANSMIT_DATA))

static inline bool is_traffic(enum port_counter which)
{
    return which < FIRST_ERROR_COUNTER;
}

/* Its families begin with one for each enum port_counter. The functions below use its port_state. */
extern const struct collector counters_collector;

/* `set` is of COUNTER_BIT(). */
void read_counter_files(struct collection *c, struct port *port, uint32_t set);

/* Reads all that the agent has, or else decides where traffic comes from. False if the port should wait a poll. */
bool try_performance_agent(struct collection *c, struct port *port);
