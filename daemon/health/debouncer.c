#include "daemon/health/debouncer.h"

/* In grace periods: how long one may last by being renewed. */
#define LONGEST_GRACE 3
/* Readings come a little early or late, and one that just misses the end of a wait should not cost another poll. */
#define NEARLY 0.98

void grace_renew(struct grace *grace, const struct config *config, instant now)
{
    if (!is_within(grace->renewed, now, config->grace))
        grace->began = now;
    grace->renewed = now;
}

bool grace_is_over(const struct grace *grace, const struct config *config, instant now)
{
    return !is_within(grace->renewed, now, config->grace) ||
           !is_within(grace->began, now, LONGEST_GRACE * config->grace);
}

bool has_outlasted_hold(const struct subject *s, instant event)
{
    return s->single_poll || (double)(s->now - event) >= NEARLY * (double)s->config->hold;
}

void weigh_evidence(const struct subject *s, struct streak *streak)
{
    unsigned seen_before = (unsigned)MIN(streak->evidence_seen, UINT16_MAX), seen = 0;
    bool is_lost = false;

    for (unsigned i = 0; i < MOST_EVIDENCE && s->check->evidence[i]; i++) {
        const struct family *family = *s->check->evidence[i];
        bool is_there = fact_of(s, family).sample, was_there = seen_before >> i & 1;
        enum freshness freshness = is_there ? EVIDENCE_CURRENT : evidence_freshness(evidence_for(s, family), family);

        /* A file that has never been readable is no loss, and nothing is lost to a check that does not apply. */
        is_lost |= was_there ? freshness != EVIDENCE_CURRENT
                             : freshness == EVIDENCE_WITHDRAWN && s->answer->result != NOT_APPLICABLE;
        seen |= (unsigned)(is_there || (was_there && freshness != EVIDENCE_CURRENT)) << i;
    }
    if (seen != seen_before)
        save_state(s, SAVE_SOON);
    streak->evidence_seen = seen;
    if (is_lost)
        unknown(s, CAUSE_BLIND, "%s lost the readings that the check %s needs.", s->name ? "has" : "The node has",
                s->check->name);
}

static usec_t wait_of(const struct subject *s)
{
    enum wait wait = s->answer->wait;
    usec_t hold = wait == WAIT_NONE || s->single_poll ? 0 : s->config->hold;
    bool in_grace = (wait == WAIT_RELOAD && !s->single_poll) || (wait >= WAIT_GRACE && !s->settled);

    return hold + (in_grace ? s->config->grace : 0);
}

/* When the evidence was read. What has no samples, such as an absent device, is as new as the view. */
static void date_evidence(const struct subject *s, instant *ret_oldest, instant *ret_newest)
{
    instant oldest = s->now, newest = 0;

    for (size_t i = 0; i < MOST_EVIDENCE && s->check->evidence[i]; i++)
        EACH_FACT_OF (fact, s, *s->check->evidence[i]) {
            oldest = MIN(oldest, fact.read_at);
            newest = MAX(newest, fact.read_at);
        }
    *ret_oldest = oldest;
    *ret_newest = newest ? newest : s->now;
}

void end_pending(struct streak *streak)
{
    free(TAKE(streak->pending_message));
    streak->pending = STATUS_HEALTHY;
    streak->seen_for = 0;
    streak->seen_last_time = false;
}

void restart_wait(struct streak *streak)
{
    streak->seen_for = 0;
}

static void note_pending(const struct subject *s, struct streak *streak)
{
    if (streak->pending == STATUS_HEALTHY) {
        streak->pending_since = s->now;
        save_state(s, SAVE_NOW);
    }
    /* A worse fault has its own wait. */
    if (s->answer->severity > streak->pending) {
        streak->pending = s->answer->severity;
        streak->seen_for = 0;
        streak->seen_last_time = false;
    }
    free(streak->pending_message);
    streak->pending_message = TAKE(s->answer->message);
}

/* Only the time between readings that both showed the fault counts. Returns whether that is now enough. */
static bool wait_out(const struct subject *s, struct streak *streak, usec_t elapsed)
{
    double wait = NEARLY * (double)wait_of(s);
    instant oldest, newest;

    date_evidence(s, &oldest, &newest);
    if (!streak->seen_last_time)
        streak->read_at = newest;
    if (oldest > streak->read_at) {
        streak->seen_for += (usec_t)(oldest - streak->read_at);
        streak->read_at = oldest;
    }
    streak->seen_last_time = true;
    if ((double)streak->seen_for >= wait)
        return true;

    bool ends_next_poll = (double)(streak->seen_for + elapsed) + (double)(s->now - streak->read_at) >= wait;
    for (size_t i = 0; ends_next_poll && i < MOST_EVIDENCE && s->check->evidence[i]; i++)
        if (fact_of(s, *s->check->evidence[i]).sample)
            read_again(s, *s->check->evidence[i]);
    return false;
}

static void set_finding(const struct subject *s, struct streak *streak, enum status severity, char *message)
{
    if (severity != streak->severity)
        save_state(s, SAVE_NOW);
    else if (message && !same_text(message, streak->message))
        save_state(s, SAVE_SOON);
    streak->severity = severity;
    /* Without memory, the old words are better than none. */
    if (message || severity == STATUS_HEALTHY) {
        free(streak->message);
        streak->message = message;
    }
    if (severity == STATUS_HEALTHY) {
        streak->since = 0;
        streak->latched = false;
    }
}

/* The readings show less than the finding says, or nothing wrong. */
static enum keeping lower(const struct subject *s, struct streak *streak, enum status severity)
{
    struct answer *answer = s->answer;

    if (streak->latched)
        return KEPT_BY_LATCH;
    if (streak->severity == STATUS_CRITICAL && is_within(answer->last_event, s->now, answer->window))
        return KEPT_BY_WEAR;
    set_finding(s, streak, severity, severity == STATUS_HEALTHY ? NULL : TAKE(answer->message));
    return KEPT_BY_READINGS;
}

static enum keeping take_fault(const struct subject *s, struct streak *streak, usec_t elapsed)
{
    enum status severity = s->answer->severity;

    if (severity < streak->severity) {
        end_pending(streak);
        return lower(s, streak, severity);
    }
    if (severity == streak->severity) {
        end_pending(streak);
        set_finding(s, streak, severity, TAKE(s->answer->message));
        return KEPT_BY_READINGS;
    }
    note_pending(s, streak);
    if (wait_out(s, streak, elapsed)) {
        if (streak->severity == STATUS_HEALTHY)
            streak->since = streak->pending_since;
        set_finding(s, streak, severity, TAKE(streak->pending_message));
        end_pending(streak);
    }
    return KEPT_BY_READINGS;
}

static enum keeping take_answer(const struct subject *s, struct streak *streak, usec_t elapsed)
{
    switch (s->answer->result) {
    case FAULTY:
        return take_fault(s, streak, elapsed);
    case PASSED:
    case NOT_APPLICABLE:
        end_pending(streak);
        return streak->severity == STATUS_HEALTHY ? KEPT_BY_READINGS : lower(s, streak, STATUS_HEALTHY);
    case SUSPECTED:
        note_pending(s, streak);
        break;
    case NO_ANSWER:
        /* A port that has lost its link is in doubt for that. */
        if (s->port && s->check->occasion != ANY_STATE && s->port->state < PORT_ACTIVE)
            end_pending(streak);
        break;
    case CANNOT_MAKE:
    case UNKNOWN:
        break;
    }
    streak->seen_last_time = false;
    return KEPT_UNREAD;
}

enum keeping debounce(const struct subject *s, struct streak *streak, bool may_latch, usec_t elapsed)
{
    if (streak->provisional) {
        streak->provisional = false;
        save_state(s, SAVE_NOW);
        if (s->answer->result != FAULTY) {
            set_finding(s, streak, STATUS_HEALTHY, NULL);
            end_pending(streak);
        }
    }
    streak->latched &= (s->config->latched & CHECK_BIT(check_place(s->check))) != 0;

    enum keeping keeping = take_answer(s, streak, elapsed);
    if (may_latch && streak->severity != STATUS_HEALTHY && s->answer->result == FAULTY && !streak->latched &&
        s->config->latched & CHECK_BIT(check_place(s->check))) {
        streak->latched = true;
        save_state(s, SAVE_NOW);
    }
    return keeping;
}
