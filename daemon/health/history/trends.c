#include "daemon/health/history/trends.h"

/* Readings come a little early or late, and one that just misses the window's end should not double it. */
#define NEARLY 0.9
#define PHYSICAL_DISABLED 3
/* Within the window. A link that recovers more often is never far from a recovery, which would excuse every error. */
#define MOST_EXCUSING_RECOVERIES 10

static bool is_fresh(const struct trail *trail, const struct tally *tally)
{
    return is_known(tally->total) && tally->stamp != trail->stamp;
}

/* The rise since the last reading. There is none at the first, nor when the counter falls. */
static double follow(struct trail *trail, const struct tally *tally)
{
    if (!is_known(tally->total))
        return 0;

    double rise = trail->stamp && tally->total > trail->total ? tally->total - trail->total : 0;
    *trail = (struct trail){tally->total, tally->stamp};
    return rise;
}

static void remember(const struct observation *at, bool *flag)
{
    at->history->changed |= !*flag;
    *flag = true;
}

void observe_device(const struct observation *at, struct device_record *record)
{
    if (record->facts->answers)
        remember(at, &record->has_answered);

    /* Loading a driver can cause an unsupported request, which is nonfatal. */
    double nonfatal = follow(&record->pcie_errors[PCIE_NONFATAL], &record->facts->pcie_errors[PCIE_NONFATAL]);
    double fatal = follow(&record->pcie_errors[PCIE_FATAL], &record->facts->pcie_errors[PCIE_FATAL]);
    if (fatal > 0 || (nonfatal > 0 && at->settled)) {
        /* A stream of errors must not become a stream of writes. */
        at->history->changed |= at->now / (instant)MINUTE != record->pcie_error_at / (instant)MINUTE;
        record->pcie_error_at = at->now;
    }
}

/* How often the link has dropped since the last look: by a counter, or without one as far as polls show. */
static double count_drops(struct port_record *record, const struct port_facts *port)
{
    const struct tally *tally = port_layer(port) == LAYER_ETHERNET ? &port->carrier_losses : &port->link_downed;
    bool blind = !is_known(tally->total) || (tally == &port->link_downed && port->link_downed_saturated);
    double drops = follow(&record->drops, tally);

    if (blind && drops == 0 && record->link == LINK_UP && is_known(port->state) && !port_has_link(port)) {
        /* The counter would count this one again when it is back. */
        record->drops = (struct trail){0};
        drops = 1;
    }
    if (is_known(port->state))
        record->link = port_has_link(port) ? LINK_UP : LINK_DOWN;
    return drops;
}

static void remove_flap(struct port_record *record, size_t place)
{
    memmove(record->flaps + place, record->flaps + place + 1, (--record->flap_count - place) * sizeof(*record->flaps));
    record->confirmed_flaps -= place < record->confirmed_flaps;
}

static void add_drops(const struct observation *at, struct port_record *record, double drops)
{
    size_t count = record->flap_count;

    if (count == 0 || at->now - record->flaps[count - 1].at >= (instant)at->config->flaps.burst) {
        if (count == LENGTH(record->flaps))
            remove_flap(record, 0);
        record->flaps[record->flap_count++] = (struct flap){.at = at->now, .members_down = record->members_down};
        record->newest_flap_stamp = record->drops.stamp;
    }

    struct flap *flap = &record->flaps[record->flap_count - 1];
    flap->drops = (uint64_t)MIN((double)flap->drops + drops, UINT32_MAX);
    record->dropped_at = at->now;
}

static void follow_physical_drops(const struct observation *at, struct physical_drops *drops, const struct tally *tally)
{
    if (!is_fresh(&drops->trail, tally))
        return;
    drops->read_at = at->now;
    /* What came before the first reading is unknown, and may have been a drop. */
    if (!drops->trail.stamp || tally->total != drops->trail.total)
        drops->rose_at = at->now;
    follow(&drops->trail, tally);
}

enum flap_fate { FLAP_UNDECIDED, FLAP_REAL, FLAP_SPURIOUS };

/* A drop is a flap once the link is back. Shutting down and unloading the driver drop it too, for good. */
static enum flap_fate judge_flap(const struct observation *at, const struct port_record *record,
                                 const struct port_facts *port, size_t place)
{
    const struct flap *flap = &record->flaps[place];
    const struct physical_drops *physical = &record->physical_drops;
    bool is_newest = place + 1 == record->flap_count;

    /* A poll reads the state before the counter, so the one that showed a drop cannot show that the link is back. */
    if (!port_has_link(port) || port->bond_members_down > flap->members_down ||
        at->now - flap->at < (instant)at->config->hold ||
        (is_newest && record->drops.stamp != 0 && record->drops.stamp == record->newest_flap_stamp))
        return FLAP_UNDECIDED;
    if (!is_known(port->physical_drops.total) || physical->rose_at >= flap->at)
        return FLAP_REAL;
    return physical->read_at > (is_newest ? record->dropped_at : flap[1].at) ? FLAP_SPURIOUS : FLAP_UNDECIDED;
}

static void observe_flaps(const struct observation *at, struct port_record *record, const struct port_facts *port,
                          double drops)
{
    if (drops > 0 && at->settled && record->was_active)
        add_drops(at, record, drops);
    record->members_down = port->bond_members_down;
    follow_physical_drops(at, &record->physical_drops, &port->physical_drops);
    while (record->flap_count > 0 && at->now - record->flaps[0].at >= (instant)at->config->flaps.window)
        remove_flap(record, 0);

    for (size_t place = record->confirmed_flaps; place < record->flap_count;) {
        enum flap_fate fate = judge_flap(at, record, port, place);

        if (fate == FLAP_UNDECIDED) {
            place++;
        } else if (fate == FLAP_SPURIOUS) {
            remove_flap(record, place);
        } else {
            /* An earlier one that is still undecided was a bond's member that stayed down. */
            while (place > record->confirmed_flaps)
                remove_flap(record, --place);
            place = ++record->confirmed_flaps;
            at->history->changed = true;
        }
    }
}

/* Empties the slices that have left the window, and returns the place of the newest. */
static size_t turn_ring(const struct observation *at, struct port_record *record)
{
    int64_t slice = at->now / (instant)(at->config->errors.window / ERROR_SLICES);
    /* It goes back when a reload lengthens the window. */
    int64_t steps = slice < record->error_slice ? ERROR_SLICES : MIN(slice - record->error_slice, ERROR_SLICES);

    for (int64_t step = 0; step < steps; step++)
        FOREACH (trend, record->errors)
            trend->slices[(slice - step + ERROR_SLICES) % ERROR_SLICES] = 0;
    record->error_slice = slice;
    return (size_t)(slice % ERROR_SLICES);
}

/* A link makes errors as it goes down and as it trains, so those on either side of a drop are left out. */
static void observe_errors(const struct observation *at, struct port_record *record, const struct port_facts *port,
                           bool dropped)
{
    const struct trail *recoveries = &record->errors[ERROR_RECOVERY].trail;
    size_t newest = turn_ring(at, record);
    bool recovered = recoveries->stamp && port->errors[ERROR_RECOVERY].total > recoveries->total &&
                     trend_errors(&record->errors[ERROR_RECOVERY]) < MOST_EXCUSING_RECOVERIES;

    for (enum link_error kind = 0; kind < LINK_ERROR_KINDS; kind++) {
        struct error_trend *trend = &record->errors[kind];
        bool disturbed = dropped || (recovered && kind < ERROR_RECOVERY);
        bool fresh = is_fresh(&trend->trail, &port->errors[kind]);
        double rise = follow(&trend->trail, &port->errors[kind]);

        if (!disturbed)
            trend->slices[newest] += (float)trend->unproven;
        trend->unproven = disturbed || trend->disturbed ? 0 : rise;
        trend->disturbed = disturbed || (trend->disturbed && !fresh);
    }
}

double trend_errors(const struct error_trend *trend)
{
    double errors = 0;

    FOREACH (slice, trend->slices)
        errors += *slice;
    return errors;
}

static void measure_pauses(struct pause_trend *trend, const struct port_facts *port, double seconds)
{
    trend->measured = true;
    trend->share = 0;
    for (int direction = 0; direction < PAUSE_DIRECTIONS; direction++)
        for (int priority = 0; priority < PAUSE_CLASSES; priority++) {
            double paused = port->paused[direction][priority].total - trend->before[direction][priority].total;

            if (paused / seconds > trend->share) {
                trend->share = MIN(paused / seconds, 1);
                trend->direction = direction;
                trend->priority = priority;
            }
        }
}

static void observe_pauses(const struct observation *at, struct pause_trend *trend, const struct port_facts *port)
{
    usec_t stamp = 0, elapsed = (usec_t)(at->now - trend->started_at);

    FOREACH (direction, port->paused)
        FOREACH (tally, *direction)
            stamp = MAX(stamp, tally->stamp);
    if (!stamp) {
        trend->measured = false;
        trend->stamp = 0;
        return;
    }

    bool is_first = !trend->stamp;
    bool ends_window = stamp != trend->stamp && (double)elapsed >= NEARLY * (double)at->config->pauses.window;
    trend->stamp = stamp;
    if (!is_first && ends_window)
        measure_pauses(trend, port, to_seconds(elapsed));
    if (is_first || ends_window) {
        memcpy(trend->before, port->paused, sizeof(trend->before));
        trend->started_at = at->now;
    }
}

static void observe_probe(const struct observation *at, struct port_record *record, const struct port_facts *port)
{
    if (!is_known(port->probe_time) || !is_known(port->probe_bandwidth) || port->probe_time == record->probe_time)
        return;
    record->probe_time = port->probe_time;
    record->slow_probes =
        port->probe_bandwidth < at->config->loopback.warning * port->probe_ceiling ? record->slow_probes + 1 : 0;
}

static void observe_peer(const struct observation *at, struct port_record *record, const struct port_facts *port)
{
    const char *name = port->peer_description ? port->peer_description : port->peer_guid;
    char peer[sizeof(record->peer)];

    /* A description that is too long is mostly escapes, and cutting it might split a character. */
    if (name && strlen(name) > sizeof(peer) / 2)
        name = port->peer_guid;
    if (!name || !port->peer_port || strlen(name) + strlen(port->peer_port) + sizeof(" port ") > sizeof(peer))
        return;
    stpcpy(stpcpy(stpcpy(peer, name), " port "), port->peer_port);
    at->history->changed |= record->was_active && !equal(peer, record->peer);
    text_copy(record->peer, sizeof(record->peer), peer);
}

/* A boot may bring up ports that it then turns off, but only InfiniBand's physical state tells so. */
bool was_in_use(const struct port_record *record, const struct port_facts *port)
{
    return record->was_active || (record->active_in_grace && port_layer(port) == LAYER_INFINIBAND &&
                                  port->physical_state != PHYSICAL_DISABLED);
}

static void observe_use(const struct observation *at, struct port_record *record, const struct port_facts *port)
{
    if (!at->settled) {
        record->active_in_grace |= port_is_active(port);
        return;
    }
    if (port_is_active(port) || was_in_use(record, port))
        remember(at, &record->was_active);
    record->active_in_grace = false;
}

void observe_port(const struct observation *at, struct port_record *record, const struct port_facts *port)
{
    /* Counters and state are not read at one instant, so the poll that finds the link back is suspect too. */
    bool was_down = record->link == LINK_DOWN;
    double drops = count_drops(record, port);

    observe_flaps(at, record, port, drops);
    observe_errors(at, record, port, drops > 0 || was_down || !port_has_link(port));
    observe_pauses(at, &record->pauses, port);
    observe_probe(at, record, port);
    observe_peer(at, record, port);
    observe_use(at, record, port);
}
