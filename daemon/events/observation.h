/* What the parts of the observer are given, and how they report an event. */
#pragma once

#include "daemon/events/seen.h"
#include "daemon/health/health.h"

/* Zeroed but for the first two members, it has seen nothing. */
struct observer {
    /* Hears of each event, and of each later version. `is_news` unless only a burst's counts have grown. */
    void (*listen)(const struct event *event, bool is_news, void *data);
    void *listener_data;

    struct seen seen;
    bool has_learnt; /* something that is no event, and that a restart should not lose; for the listener to reset */
    uint64_t last_id;
};

/* One look at the node, a device or a port. */
struct observation {
    struct observer *observer;
    const struct moment *moment;
    const struct health *health;
    struct seen_device *device; /* NULL for the node */
    struct seen_port *port;     /* NULL unless it is a port */
    const struct port_facts *facts;
};

struct report_options {
    bool is_quiet;      /* see `is_news` */
    struct event **ret; /* unless NULL, gets a copy to be freed */
};

/*
 * Reports an event. Unless it names a device, it is about the observation's subject, whose name then begins the
 * message. Its id and time are filled in where they are 0.
 */
void report_event(const struct observation *o, struct event event, const char *format, ...) PRINTF_LIKE(3);
void report_with(const struct observation *o, struct report_options options, struct event event, const char *format,
                 ...) PRINTF_LIKE(4);

uint64_t new_event_id(const struct observation *o);

/* For `after`: when the daemon before this one last saved what it had seen, if `is_old`; otherwise 0. */
usec_t unwatched_since(const struct observation *o, bool is_old);

/* Adds the jobs that hold the device, or did a moment ago. */
void add_jobs(const struct observation *o, struct names *jobs);
/* Gives them to the event, and appends " Jobs on the adapter: slurm:12." if there are any. */
void name_jobs(const struct names *jobs, struct event *event, struct buffer *message);

/* Each compares one side of its subject with what was last seen. */
void observe_changes(const struct observation *o);
void observe_link(const struct observation *o);
void observe_errors(const struct observation *o);
void observe_findings(const struct observation *o);

/* Ends the port's burst if it has been quiet for long, or `at_once`. The port need not be there. */
void end_burst(const struct observation *o, bool at_once);
