/* Links that drop and return, and ports that wait for a subnet manager. No grace period or silence hides any. */
#include "daemon/events/observation.h"

USES_FAMILIES(hca_port_state, fact_port_drop_reason);

/* The kernel counts a loss of carrier when it makes an interface. */
#define LOSSES_OF_A_NEW_INTERFACE 1

struct drops {
    double count;
    bool are_old, are_of_boot;
};

/* Some adapters keep their count through a reboot, and most start again. This gives the least that fits both. */
static double drops_across_boot(const struct port_facts *facts, double before)
{
    double total = facts->drops.value;

    if (facts->layer == LAYER_ETHERNET)
        return MAX(total - LOSSES_OF_A_NEW_INTERFACE, 0);
    return total >= before ? total - before : total;
}

/* Those that the counter shows, and that have not been reported. */
static struct drops count_drops(const struct observation *o)
{
    struct seen_port *port = o->port;
    struct fact counter = o->facts->drops;
    struct drops drops = {0, port->drops_are_old, port->drops_are_of_last_boot};

    if (!is_known(counter.value))
        return drops;
    if (port->drops.read_at != 0)
        drops.count = drops.are_of_boot ? drops_across_boot(o->facts, port->drops.total)
                                        : MAX(counter.value - port->drops.total, 0);
    o->observer->has_learnt |= port->drops.read_at == 0 || counter.value != port->drops.total || drops.are_of_boot;

    double reported = MIN(drops.count, port->uncounted_drops);
    drops.count -= reported;
    port->uncounted_drops -= reported;
    /* Once the link has been back for a reading, the counter has missed the rest for good. */
    if (!port->is_down && counter.read_at > port->since)
        port->uncounted_drops = 0;
    port->drops = (struct trail){counter.value, counter.read_at};
    port->drops_are_old = port->drops_are_of_last_boot = false;
    return drops;
}

static void enter(const struct observation *o, bool *state)
{
    struct seen_port *port = o->port;

    port->is_down = port->is_waiting = port->is_active = false;
    *state = true;
    port->has_had_link |= !port->is_down;
    port->since = o->moment->now;
    o->observer->has_learnt = true;
}

static void enter_link_state(const struct observation *o)
{
    enter(o, port_is_active(o->facts) ? &o->port->is_active : &o->port->is_waiting);
}

static usec_t time_in_state(const struct observation *o)
{
    return (usec_t)MAX(o->moment->now - o->port->since, 0);
}

static void describe_drop(const struct observation *o, struct drops drops, bool is_seen, struct buffer *out)
{
    bool is_boot = drops.count > 0 ? drops.are_of_boot : o->port->state_is_old && o->observer->seen.has_rebooted;
    bool is_old = drops.count > 0 ? drops.are_old : o->port->state_is_old;

    if (is_boot && drops.count == 0) {
        buffer_printf(out, "has no link yet after the reboot, and is %s.", port_state_name(o->facts));
        return;
    }
    buffer_add_text(out, "lost its link");
    if (drops.count > 1)
        buffer_printf(out, " %s%s times", is_boot ? "at least " : "", count_phrase(drops.count).text);
    if (is_boot)
        buffer_add_text(out, " during the reboot");
    else if (is_old)
        buffer_add_text(out, " while the daemon was stopped");
    else if (!is_seen)
        buffer_add_text(out, " between two polls");
    if (!port_has_link(o->facts))
        buffer_printf(out, ", and is %s", port_state_name(o->facts));
    buffer_add_text(out, is_boot ? ". The reboot itself may account for one drop." : ".");
}

static void report_drop(const struct observation *o, struct drops drops)
{
    struct seen_port *port = o->port;
    CLEANUP(buffer_done) struct buffer message = {0};
    CLEANUP(names_done) struct names jobs = {0};
    bool is_seen = !port->is_down && !port_has_link(o->facts);
    bool is_booting = drops.count == 0 && port->state_is_old && o->observer->seen.has_rebooted;
    const struct seen_value *peer = seen_find_value(&port->values, "peer");
    const struct rise rise = {o->facts->layer == LAYER_ETHERNET ? "carrier_down_count" : "link_downed", drops.count};
    struct event event = {EVENT_LINK_DOWN, is_booting ? STATUS_HEALTHY : STATUS_WARNING,
                          .after = unwatched_since(o, drops.count > 0 ? drops.are_old : port->state_is_old),
                          .counters = &rise, .counter_count = drops.count > 0};

    describe_drop(o, drops, is_seen, &message);
    if (peer)
        buffer_printf(&message, " It was cabled to %s.", peer->text);
    add_jobs(o, &jobs);
    name_jobs(&jobs, &event, &message);
    report_event(o, event, "%s", buffer_text(&message));

    free(TAKE(port->returned));
    port->uncounted_drops += drops.count == 0 && !is_booting;
    port->drop_read_at = find_fact(&o->facts->evidence, hca_port_state).read_at;
    if (!port->is_down) {
        port->dropped_unseen = port_has_link(o->facts) || event.after != 0;
        enter(o, &port->is_down);
    }
}

/* NULL until firmware has been asked about the last drop. */
static const char *find_reason(const struct observation *o)
{
    struct fact reason = find_fact(&o->facts->evidence, fact_port_drop_reason);

    return reason.read_at >= o->port->drop_read_at ? fact_label(reason, "reason") : NULL;
}

#define REASON_SENTENCE " Firmware says that it dropped because %s."

static void report_return(const struct observation *o, const char *reason)
{
    struct seen_port *port = o->port;
    CLEANUP(buffer_done) struct buffer message = {0};
    struct event event = {EVENT_LINK_UP, .after = unwatched_since(o, port->state_is_old), .reason = reason};
    bool is_timed = port->has_had_link && !port->dropped_unseen;

    buffer_add_text(&message, port->has_had_link ? "has its link back" : "has a link");
    if (is_timed) {
        event.lasted = time_in_state(o);
        buffer_printf(&message, " after %s%s", port->state_is_old ? "at most " : "", DURATION_TEXT(event.lasted));
    } else if (port->dropped_unseen && port->was_seen_down) {
        event.lasted = time_in_state(o);
        buffer_printf(&message, " after at least %s", DURATION_TEXT(event.lasted));
    } else if (port->dropped_unseen && !port->state_is_old) {
        /* The poll that counted the drop had already found it back. */
        event.time = wall_clock_at(o->moment, port->since) + MILLISECOND;
    }
    if (is_known(o->facts->rate))
        buffer_printf(&message, ", at %s", BIT_RATE_TEXT(o->facts->rate));
    buffer_add_text(&message, port_is_active(o->facts) || o->facts->layer != LAYER_INFINIBAND
                                  ? "."
                                  : ", and waits for a subnet manager.");
    if (reason)
        buffer_printf(&message, REASON_SENTENCE, reason);
    free(TAKE(port->returned));
    report_with(o, (struct report_options){.ret = reason || !port->has_had_link ? NULL : &port->returned}, event, "%s",
                buffer_text(&message));
    port->was_seen_down = false;
    enter_link_state(o);
}

/* Firmware may not answer until the port is active, so the event can gain its reason later. */
static void add_reason(const struct observation *o)
{
    const char *reason = o->port->returned ? find_reason(o) : NULL;

    if (!reason)
        return;

    AUTO_FREE struct event *event = TAKE(o->port->returned);
    event->reason = reason;
    report_event(o, *event, "%s" REASON_SENTENCE, event->message, reason);
}

static void report_activity(const struct observation *o)
{
    const char *state = port_state_name(o->facts);
    bool is_managed = o->facts->layer == LAYER_INFINIBAND;
    struct event event = {EVENT_LINK_CHANGED, .after = unwatched_since(o, o->port->state_is_old), .what = "state",
                          .to = state};

    if (port_is_active(o->facts)) {
        event.lasted = time_in_state(o);
        report_event(o, event, "is active, after %s%s%s.", o->port->state_is_old ? "at most " : "",
                     DURATION_TEXT(event.lasted), is_managed ? " of waiting for a subnet manager" : "");
    } else {
        event.severity = STATUS_WARNING;
        event.from = "Active";
        report_event(o, event, "has a link, but has gone from Active to %s%s.", state,
                     is_managed ? ", and waits for a subnet manager" : "");
    }
    enter_link_state(o);
}

/*
 * A poll reads the state before the counter. So a link that only the counter shows to have dropped may still be down,
 * and its return is left to the next poll.
 */
static void follow_link(const struct observation *o, struct drops drops)
{
    struct seen_port *port = o->port;
    bool has_link = port_has_link(o->facts);
    bool is_new_reading =
        port->state_is_old || find_fact(&o->facts->evidence, hca_port_state).read_at > port->drop_read_at;

    /* Firmware's reason is by now that of the next drop. */
    if (drops.count > 0 && port->is_down && port->dropped_unseen && !port->was_seen_down && is_new_reading && has_link)
        report_return(o, NULL);

    bool was_down = port->is_down;
    if (drops.count > 0 || (!has_link && !was_down))
        report_drop(o, drops);
    if (!has_link)
        port->was_seen_down = true;
    else if (was_down && is_new_reading)
        report_return(o, port->has_had_link ? find_reason(o) : NULL);
    else if (!port->is_down && port->is_active != port_is_active(o->facts))
        report_activity(o);
    add_reason(o);
}

void observe_link(const struct observation *o)
{
    struct seen_port *port = o->port;

    if (!is_known(o->facts->state))
        return;

    struct drops drops = count_drops(o);
    if (port->is_down || port->is_waiting || port->is_active)
        follow_link(o, drops);
    else if (port_has_link(o->facts))
        enter_link_state(o);
    else
        enter(o, &port->is_down);
    port->state_is_old = false;
}
