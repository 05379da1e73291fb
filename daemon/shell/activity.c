#include "daemon/shell/activity.h"

#include <math.h>
#include <stdio.h>

#include "lib/util/text.h"

/* The frame comes from another process, so its text is cleaned again. */
static void copy_clean(char *target, size_t size, const char *text)
{
    CLEANUP(buffer_done) struct buffer clean = {0};

    text_add_clean(&clean, text ? text : "");
    size_t length = MIN(clean.size, size - 1);
    while (length > 0 && length < clean.size && (clean.data[length] & 0xc0) == 0x80)
        length--;
    text_copy(target, length + 1, buffer_text(&clean));
}

static usec_t read_time(json_object *frame, const char *key)
{
    double seconds = json_number(frame, key);

    return seconds > 0 && seconds < 1e12 ? (usec_t)(seconds * SECOND + 0.5) : 0;
}

static struct mover *find_mover(struct activity *activity, const char *port, const char *counter)
{
    char key[PORT_NAME_SIZE + COUNTER_NAME_SIZE];
    size_t count = BUFFER_COUNT(&activity->movers, struct mover);
    struct json_writer writer = {0};
    struct mover mover = {0};

    snprintf(key, sizeof(key), "%s/%s", port, counter);
    double place = json_number(activity->mover_places, key);
    if (place >= 0)
        return BUFFER_ITEMS(&activity->movers, struct mover) + (size_t)place;

    text_copy(mover.port, sizeof(mover.port), port);
    copy_clean(mover.counter, sizeof(mover.counter), counter);
    if (!activity->mover_places)
        activity->mover_places = json_object_new_object();
    if (!buffer_add(&activity->movers, &mover, sizeof(mover)))
        return NULL;
    json_add_number(&writer, activity->mover_places, key, (double)count);
    return BUFFER_ITEMS(&activity->movers, struct mover) + count;
}

/* A reader that is new to us may have been counting for someone else, so its first frame is only a baseline. */
static void take_movers(struct activity *activity, json_object *moved, bool is_baseline, struct port_activity *port)
{
    json_object_object_foreach(moved, counter, sum)
    {
        struct mover *mover = find_mover(activity, port->name, counter);
        double reported = json_object_get_double(sum);

        if (!mover)
            return;
        /* The sum begins again with a device that was created anew. */
        if (reported < mover->reported)
            mover->reported = 0;
        mover->latest_rise = is_baseline ? 0 : reported - mover->reported;
        mover->rise += mover->latest_rise;
        mover->reported = reported;
        mover->frame = activity->frames;
        if (mover->latest_rise > 0)
            mover->moved_at = activity->time;
        port->moved_at = MAX(port->moved_at, mover->moved_at);
    }
}

static void take_port(struct activity *activity, json_object *source, bool is_baseline)
{
    json_object *moved = json_member(source, "moved", json_type_object);
    struct port_activity port = {
        .is_active = json_flag(source, "active"),
        .rate = json_number(source, "rate"),
        .received = json_number(source, "received"),
        .transmitted = json_number(source, "transmitted"),
        .wait_ticks = json_number(source, "wait_ticks"),
        .paused_share = json_number(source, "paused_share"),
        .notifications = json_number(source, "notifications"),
        .place = BUFFER_COUNT(&activity->ports, struct port_activity),
    };
    char device[PORT_NAME_SIZE - sizeof(":65535")];

    copy_clean(device, sizeof(device), json_text(source, "device"));
    copy_clean(port.state, sizeof(port.state), json_text(source, "state"));
    if (isnan(json_number(source, "port")))
        text_copy(port.name, sizeof(port.name), device);
    else
        snprintf(port.name, sizeof(port.name), "%s:%.0f", device, json_number(source, "port"));
    if (moved)
        take_movers(activity, moved, is_baseline, &port);
    buffer_add(&activity->ports, &port, sizeof(port));
}

bool activity_take(struct activity *activity, json_object *frame)
{
    double reader = json_number(frame, "reader"), sequence = json_number(frame, "sequence");
    bool is_baseline = reader != activity->reader;

    if (isnan(sequence) || (!is_baseline && sequence == activity->sequence))
        return false;
    /* Until its first frame, a reader has counted for nobody else. */
    if (sequence == 0) {
        activity_lose(activity, NULL);
        activity->reader = reader;
        activity->sequence = 0;
        EACH_MOVER(mover, activity)
        mover->reported = 0;
        return false;
    }
    activity->reader = reader;
    activity->sequence = sequence;
    activity->frames++;
    activity->time = read_time(frame, "time");
    activity->poll_interval = read_time(frame, "poll_interval");
    activity->is_recording = json_flag(frame, "recording");
    activity->is_current = true;
    activity->problem = NULL;
    activity->ports.size = 0;
    for (size_t i = 0; i < json_count(frame, "ports"); i++)
        take_port(activity, json_item(frame, "ports", i), is_baseline);
    EACH_MOVER(mover, activity)
    if (mover->frame != activity->frames)
        mover->reported = mover->latest_rise = 0;
    return true;
}

void activity_lose(struct activity *activity, const char *problem)
{
    activity->ports.size = 0;
    activity->is_current = false;
    activity->problem = problem;
    activity->time = clock_read(CLOCK_REALTIME);
}

void activity_done(struct activity *activity)
{
    buffer_done(&activity->ports);
    buffer_done(&activity->movers);
    json_object_put(TAKE(activity->mover_places));
}
