/* Reliable connections from a port to itself, and the memory between which they copy. */
#pragma once

#include "lib/probe/address.h"

/* 4 x 128 messages of 256 KiB keep an 800 Gb/s adapter busy for over a millisecond. */
#define LOOPBACK_PAIRS 4
#define LOOPBACK_DEPTH 128
#define PROBE_MESSAGE_SIZE ((size_t)256 * 1024)

/* Zeroed but for its settings, it is closed. */
struct loopback {
    struct probe_report *report;
    bool reads;             /* RDMA READ rather than WRITE */
    size_t largest_message; /* for advice on memlock */

    struct ibv_context *context;
    struct ibv_pd *domain;
    struct ibv_cq *completions;
    struct ibv_qp *requesters[LOOPBACK_PAIRS], *responders[LOOPBACK_PAIRS];

    char *memory; /* the source, and then the targets */
    size_t message_size;
    struct ibv_mr *region;
};

/* Creates and connects the queue pairs, on a context that is already open. */
bool loopback_connect(struct loopback *loopback, const struct address *address);
/* Lets go of everything, the context included, in whatever state it is. */
void loopback_close(struct loopback *loopback);

/* Registers memory for messages of one size. */
bool loopback_load(struct loopback *loopback, size_t message_size);
/* Posts `count` messages on one pair. The last gives a completion, whose wr_id is the pair. */
#define LONGEST_CHAIN 16
bool loopback_post(struct loopback *loopback, unsigned pair, unsigned count, size_t size);
/* Checks what arrived, once every pair has carried a whole message and none is under way; frees the memory. */
bool loopback_unload(struct loopback *loopback);

/* Ends the run for a verb that gave this (positive) errno, telling our own limits from the adapter's faults. */
bool loopback_refused(struct loopback *loopback, int error, const char *action);
