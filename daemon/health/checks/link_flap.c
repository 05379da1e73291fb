/* Links that drop and come back. */
#include <stdio.h>

#include "daemon/health/checks/cabling.h"
#include "daemon/health/debouncer.h"
#include "lib/phy/drop.h"

#define MAX_FLAPS 32
/* A link may bounce while firmware and the driver set it up, but not for long. */
#define DROPS_OF_A_START 3
/* Firmware remembers only the last drop. A switch that restarts may drop a link again before it can be asked. */
#define DROPS_OF_ONE_REASON 3

USES_FAMILIES(fact_port_survey_awaited, hca_port_state, hca_port_link_downed_total, hca_port_carrier_losses_total,
              hca_port_ethernet_link_downs_total, fact_port_drop_reason, fact_port_drop_reason_awaited);

struct settings {
    usec_t window, burst;
    uint64_t warning, critical;
};

/* One burst of drops. It is in use if it has any. */
struct flap {
    instant at;
    double drops;
    double unexplained;  /* of those, the ones since a reason was last read */
    double members_down; /* of its bond, before it */
    bool confirmed;      /* the rest may yet turn out to be a driver being unloaded */
};

struct state {
    struct flap flaps[MAX_FLAPS + 1]; /* oldest first */
    instant dropped_at;
    instant counted_at;           /* when the counter that showed it was read; only a later reason is its own */
    char reason[DROP_WORDS_SIZE]; /* for the last drop that counts */
    double drops_in_grace;
    double members_down; /* at the last look */

    /* The adapter's own count of drops, which is read seldom. Unlike carrier, it ignores a driver's reconfigurations.
     */
    struct trail physical;
    instant physical_rose_at;
};

static const struct saved saved_flap[] = {
    SAVE_TIME(struct flap, at),
    SAVE_NUMBER(struct flap, drops),
    SAVE_NUMBER(struct flap, unexplained),
    SAVE_NUMBER(struct flap, members_down),
    SAVE_FLAG(struct flap, confirmed),
    {0},
};

static const struct saved saved[] = {
    SAVE_MEMBERS(struct state, flaps, struct flap, saved_flap),
    SAVE_TIME(struct state, dropped_at),
    SAVE_TEXT(struct state, reason),
    SAVE_NUMBER(struct state, drops_in_grace),
    SAVE_NUMBER(struct state, members_down),
    SAVE_TRAIL(struct state, physical),
    SAVE_TIME(struct state, physical_rose_at),
    {0},
};

static const char *parse_flaps(const char *text, void *target)
{
    _Static_assert(MAX_FLAPS == 32, "the message below says so");
    return value_count(text, target) || *(uint64_t *)target > MAX_FLAPS ? "a number from 1 to 32" : NULL;
}

static const struct check_key keys[] = {
    {"window", offsetof(struct settings, window), value_window, "12h", "How long a flap counts"},
    {"burst", offsetof(struct settings, burst), flag_duration, "1m",
     "Drops within this time of the first are one flap"},
    {"warning", offsetof(struct settings, warning), parse_flaps, "1", "Flaps in the window that are a warning"},
    {"critical", offsetof(struct settings, critical), parse_flaps, "3",
     "Flaps in the window that are critical, up to 32"},
    {0},
};

static const char *validate(const void *data)
{
    const struct settings *settings = data;

    return settings->warning > settings->critical ? "warning must not be above critical" : NULL;
}

static size_t count_flaps(const struct state *state)
{
    size_t count = 0;

    while (count < LENGTH(state->flaps) && state->flaps[count].drops > 0)
        count++;
    return count;
}

static void remove_flap(struct state *state, size_t place)
{
    memmove(state->flaps + place, state->flaps + place + 1, (MAX_FLAPS - place) * sizeof(*state->flaps));
    state->flaps[MAX_FLAPS] = (struct flap){0};
}

/* The drops that count. A grace period excuses a few; once there are more, all of them do. */
static double new_drops(const struct subject *s, struct state *state)
{
    double drops = s->past->new_drops, before = s->settled || s->record->is_new ? 0 : state->drops_in_grace;

    if (is_excused(s, s->past->drops_after) || !(s->past->was_active || s->past->active_in_grace))
        drops = 0;
    state->drops_in_grace = s->settled ? 0 : before + drops;
    if (s->settled || before > DROPS_OF_A_START)
        return drops;
    return state->drops_in_grace > DROPS_OF_A_START ? state->drops_in_grace : 0;
}

static void add_drops(const struct subject *s, struct state *state, double drops)
{
    size_t count = count_flaps(state);

    if (count == 0 || !is_within(state->flaps[count - 1].at, s->now, ((const struct settings *)s->settings)->burst)) {
        if (count == LENGTH(state->flaps)) {
            remove_flap(state, 0);
            count--;
        }
        state->flaps[count++] = (struct flap){s->now, .members_down = state->members_down};
    }
    state->flaps[count - 1].drops += drops;
    state->flaps[count - 1].unexplained += drops;
    state->dropped_at = s->now;
    state->counted_at = s->port->drops.read_at;
}

static double count_unexplained(const struct state *state)
{
    double drops = 0;

    FOREACH (flap, state->flaps)
        drops += flap->unexplained;
    return drops;
}

/* What was done on purpose, at either end, says nothing against the cable. */
static void follow_reason(const struct subject *s, struct state *state)
{
    struct fact reason = fact_of(s, fact_port_drop_reason);
    const char *words = fact_label(reason, "reason");
    double unexplained = count_unexplained(state);
    bool is_excuse = drop_is_intended((enum drop_cause)reason.key) && unexplained <= DROPS_OF_ONE_REASON;

    if (unexplained == 0 || !reason.sample || reason.read_at < state->counted_at)
        return;
    if (!is_excuse)
        text_copy(state->reason, sizeof(state->reason), words ? words : "");
    for (size_t place = count_flaps(state); place-- > 0;) {
        struct flap *flap = &state->flaps[place];

        flap->drops -= is_excuse ? flap->unexplained : 0;
        flap->unexplained = 0;
        if (flap->drops <= 0)
            remove_flap(state, place);
    }
    save_state(s, SAVE_NOW);
}

static bool awaits_reason(const struct subject *s, const struct state *state, const struct flap *flap)
{
    return flap->unexplained > 0 && count_unexplained(state) <= DROPS_OF_ONE_REASON &&
           (fact_of(s, fact_port_drop_reason_awaited).sample || fact_of(s, fact_port_drop_reason).sample);
}

static void follow_physical_drops(const struct subject *s, struct state *state)
{
    struct fact count = fact_of(s, hca_port_ethernet_link_downs_total);

    /* What came before the first reading is unknown, and may have been a drop. */
    if (is_known(count.value) && (state->physical.read_at == 0 || count.value != state->physical.total))
        state->physical_rose_at = s->now;
    follow(s, &state->physical, count);
}

enum fate { UNDECIDED, GENUINE, SPURIOUS };

static bool is_back(const struct subject *s, const struct flap *flap)
{
    return port_has_link(s->port) && s->port->bond_members_down <= flap->members_down;
}

/* A drop is a flap once the link is back. Shutting down and unloading the driver drop it too, for good. */
static enum fate decide(const struct subject *s, const struct state *state, size_t place)
{
    const struct flap *flap = &state->flaps[place];
    instant last_drop = place + 1 < count_flaps(state) ? flap[1].at : state->dropped_at;
    /* A poll reads the state before the counter, so the one that showed a drop cannot show that the link is back. */
    bool is_seen_back = is_back(s, flap) && (s->single_poll || fact_of(s, hca_port_state).read_at > flap->at);

    /* What a device did while it was being unloaded, or moved to a pod, is no flap. */
    if ((s->record->is_new && flap->at < s->now) || s->past->is_lent)
        return SPURIOUS;
    /* Nor is a cable that someone moved, or a switch that was replaced. The switch is asked soon after the last drop.
     */
    if (peer_has_changed_since(s, flap->at))
        return SPURIOUS;
    if (!is_seen_back || !has_outlasted_hold(s, flap->at) ||
        (place + 1 == count_flaps(state) && fact_of(s, fact_port_survey_awaited).sample))
        return UNDECIDED;
    if (awaits_reason(s, state, flap))
        return UNDECIDED;
    if (!is_known(fact_of(s, hca_port_ethernet_link_downs_total).value) || state->physical_rose_at >= flap->at)
        return GENUINE;
    if (state->physical.read_at > last_drop || s->single_poll)
        return SPURIOUS;
    read_again(s, hca_port_ethernet_link_downs_total);
    return UNDECIDED;
}

static void decide_flaps(const struct subject *s, struct state *state)
{
    for (size_t place = 0; place < count_flaps(state);) {
        struct flap *flap = &state->flaps[place];
        enum fate fate = flap->confirmed ? UNDECIDED : decide(s, state, place);

        if (fate != UNDECIDED)
            save_state(s, SAVE_NOW);
        if (fate == SPURIOUS || !is_within(flap->at, s->now, ((const struct settings *)s->settings)->window)) {
            remove_flap(state, place);
            continue;
        }
        flap->confirmed |= fate == GENUINE;
        if (fate == GENUINE && flap->unexplained > 0) {
            /* No reason will come, and the next must not be taken for theirs. */
            flap->unexplained = 0;
            *state->reason = '\0';
        }
        /* An earlier one that is still undecided was a bond's member that stayed down. */
        while (fate == GENUINE && place > 0 && !state->flaps[place - 1].confirmed)
            remove_flap(state, --place);
        place++;
    }
}

static void blame(const struct subject *s, size_t flaps, double drops, const char *reason)
{
    const struct settings *settings = s->settings;
    enum status severity = flaps >= settings->critical ? STATUS_CRITICAL : STATUS_WARNING;
    char why[2 * DROP_WORDS_SIZE] = "";

    if (*reason)
        snprintf(why, sizeof(why), " It last dropped because %s.", reason);
    if (drops == 1 && *reason)
        fault_as(s, severity, "dropped its link once in %s, because %s, and it came back.%s Check the cable, then %s.",
                 DURATION_TEXT(settings->window), reason, CABLING(s), RUN_CLEAR(s));
    else if (drops == 1)
        fault_as(s, severity,
                 "dropped its link once in %s, and it came back.%s One drop may be a switch that restarted or a cable "
                 "that was moved. If you know the cause, %s.",
                 DURATION_TEXT(settings->window), CABLING(s), RUN_CLEAR(s));
    else
        fault_as(s, severity,
                 "flapped %zu time%s in %s (%.0f link drops); a sound link never does.%s%s "
                 "Reseat or replace the cable, then %s.",
                 flaps, plural((double)flaps), DURATION_TEXT(settings->window), drops, why, CABLING(s), RUN_CLEAR(s));
}

static void answer(const struct subject *s, const struct state *state)
{
    const struct settings *settings = s->settings;
    size_t flaps = 0, undecided = 0;
    double drops = 0;

    FOREACH_N (flap, state->flaps, count_flaps(state)) {
        if (flap->confirmed) {
            flaps++;
            drops += flap->drops;
            stay_critical(s,
                          flap + 1 == state->flaps + count_flaps(state) ? MAX(flap->at, state->dropped_at) : flap->at,
                          settings->window);
        } else {
            undecided += is_back(s, flap);
        }
    }

    /* A warning must not hide the drop that may make it critical, since sites resume nodes that only warn. */
    uint64_t next_limit =
        s->raised == STATUS_WARNING && flaps >= settings->warning ? settings->critical : settings->warning;

    if (flaps < next_limit && flaps + undecided >= next_limit)
        suspect(s, "has just dropped its link, and it came back.%s", CABLING(s));
    else if (flaps >= settings->warning)
        blame(s, flaps, drops, state->reason);
    else if (s->past->was_active || port_is_active(s->port))
        pass(s);
    else
        not_applicable(s);
}

static void judge_port(const struct subject *s)
{
    struct state *state = s->state;
    double drops = new_drops(s, state);

    if (drops > 0)
        add_drops(s, state, drops);
    state->members_down = s->port->bond_members_down;
    follow_reason(s, state);
    follow_physical_drops(s, state);
    decide_flaps(s, state);
    answer(s, state);
}

static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;
    double count = 0;

    FOREACH (flap, state->flaps)
        count += flap->confirmed;
    add_forgotten(forgotten, count, "flap", "flaps");
    *state = (struct state){.members_down = state->members_down, .physical = state->physical};
}

const struct check link_flap_check = {
    .name = "link_flap",
    .finds = "A link that dropped and came back, even between two polls or while the daemon was stopped. Not one that "
             "firmware puts down to a command or a reset",
    .advice = "After one drop, look for its cause. After more, reseat or replace the cable. Then `clear`",
    .severity = STATUS_WARNING,
    .severities = "warning at 1 flap, critical at 3 in 12 h",
    .wait = WAIT_NONE,
    .judge_port = judge_port,
    .needs_watching = true,
    .evidence = {&hca_port_state, &hca_port_link_downed_total, &hca_port_carrier_losses_total},
    .also_reads = {&hca_port_ethernet_link_downs_total, &fact_port_drop_reason},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .validate = validate,
    .state_size = sizeof(struct state),
    .saved = saved,
    .forget = forget,
};
