/* One device's traffic, read on a worker apart from the polls: at most three counters of each active port. */
#pragma once

#include "daemon/poll/workers.h"
#include "lib/rdma/device.h"
#include "lib/rdma/port_counters.h"

enum flow { FLOW_RECEIVED, FLOW_TRANSMITTED, FLOW_WAIT, FLOWS };

extern const enum port_counter flow_counters[FLOWS];

struct traffic;

/* NULL without memory. */
struct traffic *traffic_new(const struct host *host, const char *device);
/* A read may be stuck in the kernel. Until it ends, it must not be freed, and takes no more work. */
bool traffic_is_busy(const struct traffic *traffic);
void traffic_free(struct traffic *traffic);

/* Names a port for the next reading. Only InfiniBand counts the ticks that it waits. */
void traffic_want(struct traffic *traffic, int number, bool with_wait);
/* Follow a batch with workers_start(). */
void traffic_submit(struct traffic *traffic, struct workers *workers);

/* Bytes or ticks per second between the last two readings. NAN if they are old, or the counter is stuck or fell. */
double traffic_rate(struct traffic *traffic, int number, enum flow flow, usec_t now);
/* Whether the last reading found the counter missing or stuck. */
bool traffic_is_blind(const struct traffic *traffic, int number, enum flow flow);
