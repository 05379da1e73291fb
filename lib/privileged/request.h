/*
 * What hca_exporter_umad does besides sending MADs: a fixed list of readings that need a privilege. A connection
 * carries one request and its reply. Nothing here does I/O.
 */
#pragma once

#include "lib/net/transceiver.h"
#include "lib/node/kernel_log.h"

/* These numbers and layouts travel between two programs, which an upgrade restarts at different times: only append. */
enum privileged_kind {
    PRIVILEGED_KERNEL_NEWS,     /* has no subject */
    PRIVILEGED_MANAGEMENT_MARK, /* of a PCI function, by address */
    PRIVILEGED_MODULE_MEMORY,   /* of an interface, by name */
    PRIVILEGED_KINDS,
};

#define PRIVILEGED_SUBJECT_SIZE 19

/* Its size tells it from a struct mad_request. What a kind does not use is 0. */
struct privileged_request {
    uint8_t kind;
    char subject[PRIVILEGED_SUBJECT_SIZE];
    struct eeprom_range range;
    struct kernel_log_cursor cursor;
};

struct privileged_reply {
    int32_t result; /* a negative errno; else 0, or 1 for a function that has the mark */
    uint32_t unused;
    union {
        struct kernel_news news;
        uint8_t memory[LONGEST_EEPROM_RANGE];
    };
};

/* -EBADMSG unless `message` is a valid request, and -ENOSYS for a kind that only a newer program knows. */
int privileged_parse(const void *message, size_t size, struct privileged_request *ret);

/* The limits of one kind of request about one subject. Zeroed, it is ready. The caller does the locking. */
struct privileged_gate {
    unsigned users;
    usec_t drained_at;
};

/* Requests that may be under way at once. It is also how many threads a hung adapter can hold with them. */
#define PRIVILEGED_MOST_USERS 2

extern const struct privileged_rate {
    unsigned burst;
    usec_t spacing;
} privileged_rates[PRIVILEGED_KINDS];

/* -EBUSY over either limit. */
int privileged_enter(struct privileged_gate *gate, enum privileged_kind kind, usec_t now);
void privileged_leave(struct privileged_gate *gate);
