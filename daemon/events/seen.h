/* What was last seen, with which each view is compared. It is saved, so that changes across a restart show too. */
#pragma once

#include "daemon/events/event.h"
#include "daemon/health/moment.h"
#include "daemon/health/saved.h"
#include "lib/util/text.h"

#define SEEN_FILE "events-seen.json"
#define LARGEST_SEEN_FILE ((size_t)16 * 1024 * 1024)
#define MOST_SEEN_DEVICES 1024

/* The last value of a watched fact. */
struct seen_value {
    char *key, *text;
    bool is_old; /* an earlier daemon saw it */
};

/* A port's error counters, by their places in error_counters[], and the burst that is going on. */
struct seen_errors {
    double totals[MOST_RISES]; /* saved; NAN until one has been read */
    uint64_t old;              /* a bit for each total that an earlier daemon read */

    double rises[MOST_RISES];
    uint64_t id; /* of the burst's event; 0 if there is none */
    usec_t time, after;
    instant began, rose_at;
    bool is_logged; /* with its present counts */
    struct names jobs;
};

struct seen_port {
    double number;
    struct buffer values;
    struct seen_errors *errors; /* NULL until it shows such a counter */

    /* Saved. At most one of the first three is set, and none before its state has been read. */
    bool is_down, is_waiting, is_active; /* waiting: it has a link, and is not active */
    bool has_had_link;
    bool dropped_unseen, was_seen_down; /* no poll saw it go; one has found it down */
    instant since;
    struct trail drops;
    double uncounted_drops; /* that its state showed, and the counter has yet to */
    bool drops_are_of_last_boot;

    bool state_is_old, drops_are_old;
    instant drop_read_at;   /* an earlier reason is that of another drop */
    struct event *returned; /* its last link_up, while that lacks the reason */
};

struct seen_device {
    /* Saved. */
    char name[4 * 64], pci_address[32], node_guid[32];
    double serial;
    instant gone_at; /* 0 unless it has been reported gone */
    struct buffer values, ports;

    bool is_old;
    const struct device_facts *facts;
    struct names jobs, ended_jobs;
    instant job_ended_at;
};

/* All of it is saved. */
struct seen_finding {
    char check[64], device[4 * 64], pci_address[32];
    double port;
    bool is_critical, is_silenced;
    instant since;
    bool stands; /* in the view in hand */
};

/* Zeroed, nothing has been seen. */
struct seen {
    struct buffer values, devices, findings;
    double kernel_line; /* the number of the last that was reported */
    bool has_listed;    /* the devices, so that any others are news */
    bool has_stopped;   /* the daemon did so in good order */

    /* Of the daemon before this one. */
    instant saved_at; /* 0 if there was none */
    bool has_rebooted;
};

#define SEEN(list, type) BUFFER_ITEMS(&(list), struct seen_##type), BUFFER_COUNT(&(list), struct seen_##type)
#define EACH_OF(item, ...) FOREACH_N (item, __VA_ARGS__)
#define EACH_SEEN(item, list, type) EACH_OF(item, SEEN(list, type))

/* These return NULL without memory. Adding moves the others. */
struct seen_value *seen_add_value(struct buffer *values, const char *key, const char *text);
struct seen_device *seen_add_device(struct seen *seen);
struct seen_port *seen_port(struct seen_device *device, int number);
struct seen_errors *seen_errors(struct seen_port *port);

/* NULL if there is none. */
struct seen_value *seen_find_value(const struct buffer *values, const char *key);

void seen_remove_device(struct seen *seen, struct seen_device *device);
void seen_done(struct seen *seen);

int seen_encode(const struct seen *seen, const struct moment *moment, struct buffer *out);
/* Fills a zeroed structure, and leaves it so on failure. */
int seen_decode(struct seen *seen, const struct moment *moment, const char *text, size_t size);
