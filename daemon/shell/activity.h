/* What one `top` knows: the latest frame from daemon/shell/watch.c, and the counters that moved since it began. */
#pragma once

#include "lib/util/clock.h"
#include "lib/util/json.h"

#define PORT_NAME_SIZE 96
#define COUNTER_NAME_SIZE 160

/* Rates are bytes per second. An unknown number is NAN. */
struct port_activity {
    char name[PORT_NAME_SIZE], state[16];
    bool is_active;
    double rate, received, transmitted;
    double wait_ticks, paused_share, notifications; /* per second */
    usec_t moved_at;                                /* when a counter of its last moved; 0 if none has */
    size_t place;                                   /* in the frame, which is in order of name */
};

struct mover {
    char port[PORT_NAME_SIZE], counter[COUNTER_NAME_SIZE];
    double rise, latest_rise; /* since we began to watch, and in the latest frame */
    usec_t moved_at;

    double reported; /* the reader's own sum, which began earlier */
    uint64_t frame;  /* the last that had it */
};

/* Zeroed, it is ready. */
struct activity {
    struct buffer ports, movers;
    usec_t time;          /* of the frame, by the wall clock */
    usec_t poll_interval; /* the counters other than traffic come from the polls */
    bool is_current, is_recording;
    const char *problem; /* why there is nothing to show, if that is known */

    double reader, sequence;
    uint64_t frames;
    json_object *mover_places;
};

#define EACH_PORT_ACTIVITY(port, activity)                                                                             \
    FOREACH_N (port, BUFFER_ITEMS(&(activity)->ports, struct port_activity),                                           \
               BUFFER_COUNT(&(activity)->ports, struct port_activity))
#define EACH_MOVER(mover, activity)                                                                                    \
    FOREACH_N (mover, BUFFER_ITEMS(&(activity)->movers, struct mover), BUFFER_COUNT(&(activity)->movers, struct mover))

/* False for a frame that it has had, or that has no rates yet. */
bool activity_take(struct activity *activity, json_object *frame);
/* Drops the ports' figures, which would otherwise pass for current. `problem` must last, or be NULL. */
void activity_lose(struct activity *activity, const char *problem);
void activity_done(struct activity *activity);
