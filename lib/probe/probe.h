/* Measures what a port can move to itself, if nobody else is using it. Holds nothing afterwards. */
#pragma once

#include "lib/probe/report.h"
#include "lib/rdma/device.h"
#include "lib/util/clock.h"

/* Enough for some thirty ports that all come at once. */
#define LONGEST_WAIT_FOR_TURN (20 * SECOND)

/* How long bandwidth is measured. Set by a flag, for the collector and the command alike. */
extern usec_t probe_duration;

enum probe_stage { STAGE_WAITING, STAGE_MEASURING };

struct probe_request {
    bool reads; /* RDMA READ rather than WRITE */
    bool sweep;
    usec_t wait_until; /* monotonic: how long to wait for another probe on this node */
    /* May be NULL. Called at each try for a turn, and before each message size. */
    void (*on_progress)(enum probe_stage stage, const struct probe_report *so_far, void *data);
    void *data;
};

/* For a port of the live machine, within a poll of its device. Blocks for as long as the firmware does. */
void probe_port(struct port *port, const struct probe_request *request, struct probe_report *report);
