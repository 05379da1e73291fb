/* Whether each cable ends where it used to, and where the configuration says. */
#include "daemon/health/checks/cabling.h"

#include <stdio.h>

USES_FAMILIES(hca_port_peer_info, fact_port_survey_awaited);

/* A switch's port. Without a GUID it is unknown. */
struct end {
    char guid[24], port[8];
    char name[80]; /* empty if it has none, or one that is mostly escapes */
};

struct state {
    struct end home, last;
    instant changed_at;
    bool is_away;
};

static const struct saved saved_end[] = {
    SAVE_TEXT(struct end, guid),
    SAVE_TEXT(struct end, port),
    SAVE_TEXT(struct end, name),
    {0},
};

static const struct saved saved[] = {
    SAVE_MEMBERS(struct state, home, struct end, saved_end),
    SAVE_MEMBERS(struct state, last, struct end, saved_end),
    SAVE_TIME(struct state, changed_at),
    SAVE_FLAG(struct state, is_away),
    {0},
};

extern const struct check cabling_check;

static const struct state *state_of(const struct port_record *port)
{
    return port && port->checks ? port->checks[check_place(&cabling_check)].real.state : NULL;
}

bool peer_has_changed_since(const struct subject *s, instant time)
{
    const struct state *state = state_of(s->past);

    return state && state->changed_at != 0 && state->changed_at >= time;
}

static struct end end_of(const struct port_facts *port)
{
    struct end end = {0};

    if (!port || !port->peer_guid || !port->peer_port)
        return end;
    text_copy(end.guid, sizeof(end.guid), port->peer_guid);
    text_copy(end.port, sizeof(end.port), port->peer_port);
    if (port->peer_description && strlen(port->peer_description) < sizeof(end.name))
        text_copy(end.name, sizeof(end.name), port->peer_description);
    return end;
}

static bool is_same(const struct end *a, const struct end *b)
{
    return *a->guid && equal(a->guid, b->guid) && equal(a->port, b->port);
}

static struct words end_words(const struct end *end, const char *name)
{
    struct words words;

    snprintf(words.text, sizeof(words.text), "%s port %s", name, end->port);
    return words;
}

/* Switches that nobody has named are all called alike, and then only the GUID tells them apart. */
static struct words describe(const struct end *end, const struct end *other)
{
    bool is_ambiguous = other && equal(end->name, other->name) && !equal(end->guid, other->guid);

    return end_words(end, *end->name && !is_ambiguous ? end->name : end->guid);
}

/* A managed NVIDIA switch calls itself "MF0;leaf-01:MQM9700/U1", and people call it leaf-01. */
static bool suits(const char *pattern, const struct end *end)
{
    const char *semicolon = strchr(end->name, ';'), *start = semicolon ? semicolon + 1 : end->name;
    char host[sizeof(end->name)];

    text_copy(host, strcspn(start, ":") + 1, start);
    const char *const names[] = {end->name, host, end->guid};
    FOREACH (name, names)
        if (**name && (pattern_matches(pattern, *name) || pattern_matches(pattern, end_words(end, *name).text)))
            return true;
    return false;
}

/* What the node's other ports have to do with this one's cable. Each name is empty if there is no such port. */
struct others {
    struct words owner;  /* whose place this cable has taken */
    bool is_swap;        /* and it has taken ours */
    struct words suitor; /* whose cable ends where the configuration wants ours */
};

static struct others look_around(const struct subject *s, const struct state *state)
{
    struct others others = {0};

    FOREACH_N (record, RECORDS(s->history), RECORD_COUNT(s->history))
        FOREACH_N (port, PORTS(*record), PORT_COUNT(*record)) {
            const struct end now = end_of(facts_port((*record)->facts, port->number));
            const struct state *theirs = state_of(port);

            if (port == s->past)
                continue;
            if (theirs && is_same(&theirs->home, &state->last)) {
                snprintf(others.owner.text, sizeof(others.owner.text), "%s:%d", (*record)->name, port->number);
                others.is_swap = is_same(&now, &state->home);
            }
            if (s->expected.peer && *now.guid && suits(s->expected.peer, &now))
                snprintf(others.suitor.text, sizeof(others.suitor.text), "%s:%d", (*record)->name, port->number);
        }
    return others;
}

static void blame_by_rule(const struct subject *s, const struct state *state)
{
    const struct others others = look_around(s, state);
    const struct words now = describe(&state->last, NULL);

    if (others.is_swap)
        fault(s, "and %s are swapped: it is cabled to %s, and the configuration expects %s. Swap the cables back.",
              others.owner.text, now.text, s->expected.peer);
    else if (*others.suitor.text)
        fault(s, "is cabled to %s; the configuration expects %s, where %s ends. Look for swapped cables.", now.text,
              s->expected.peer, others.suitor.text);
    else
        fault(s, "is cabled to %s; the configuration expects %s. Move the cable, or correct expect.ports.", now.text,
              s->expected.peer);
}

static void blame_by_history(const struct subject *s, const struct state *state, const struct others *others)
{
    const struct words now = describe(&state->last, &state->home), home = describe(&state->home, &state->last);

    if (others->is_swap)
        fault(s, "and %s are swapped: it is cabled to %s, and was to %s. Swap the cables back; if this is meant, %s.",
              others->owner.text, now.text, home.text, RUN_CLEAR(s));
    else if (*others->owner.text)
        fault(s, "has moved from %s to %s, where %s was. Move the cable back; if this is meant, %s.", home.text,
              now.text, others->owner.text, RUN_CLEAR(s));
    else
        fault(s, "has moved from %s to %s. Move the cable back; if this is meant, %s.", home.text, now.text,
              RUN_CLEAR(s));
}

static void set_end(const struct subject *s, struct end *end, const struct end *now)
{
    if (!equal(end->guid, now->guid) || !equal(end->port, now->port) || !equal(end->name, now->name))
        save_state(s, SAVE_NOW);
    *end = *now;
}

static bool has_left_home(const struct subject *s, const struct state *state)
{
    const struct end *home = &state->home, *now = &state->last;

    /* A cable that goes where the configuration says has been put right. */
    if (!*home->guid || is_same(home, now) || (s->expected.peer && !suits(s->expected.peer, home)))
        return false;

    const struct others others = look_around(s, state);
    bool is_replacement = *home->name && equal(home->name, now->name) && equal(home->port, now->port);
    if (is_replacement && !*others.owner.text)
        return false;
    blame_by_history(s, state, &others);
    return true;
}

static void judge_port(const struct subject *s)
{
    struct state *state = s->state;
    const struct end now = end_of(s->port);

    if (!*now.guid) {
        if (!s->expected.peer && !*state->home.guid)
            not_applicable(s);
        else if (!fact_of(s, fact_port_survey_awaited).sample)
            cannot_make(s, "the other end of a cable is unknown");
        return;
    }
    if (*state->last.guid && !is_same(&state->last, &now))
        state->changed_at = s->now;
    set_end(s, &state->last, &now);

    state->is_away = false;
    if (s->expected.peer && !suits(s->expected.peer, &now)) {
        blame_by_rule(s, state);
    } else if (!(state->is_away = has_left_home(s, state))) {
        set_end(s, &state->home, &now);
        pass(s);
    }
}

/* A port that is where it was keeps its place, since `clear` is run just when cables are handled. */
static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;
    struct words phrase;

    if (!state->is_away)
        return;
    snprintf(phrase.text, sizeof(phrase.text), "its place at %s", describe(&state->home, &state->last).text);
    (void)names_add(forgotten, phrase.text);
    state->home = state->last;
    state->is_away = false;
}

const struct check cabling_check = {
    .name = "cabling",
    .finds = "An InfiniBand cable that has moved to another switch port, or is not where the configuration says",
    .advice = "Move it back, or `clear` if the move is meant",
    .severity = STATUS_WARNING,
    .judge_port = judge_port,
    .occasion = WITH_LINK,
    .evidence = {&hca_port_peer_info},
    .state_size = sizeof(struct state),
    .saved = saved,
    .forget = forget,
};
