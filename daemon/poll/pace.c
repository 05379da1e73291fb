#include "daemon/poll/pace.h"

#include <sys/random.h>

#define SETTLING_POLLS 8

static uint64_t random_up_to(uint64_t limit)
{
    uint64_t random = 0;

    if (limit == 0)
        return 0;
    return getrandom(&random, sizeof(random), GRND_NONBLOCK) > 0 ? random % (limit + 1) : limit / 2;
}

static void wait_for(struct pace *pace, enum wait wait, const struct occasion *occasion, struct period period)
{
    pace->wait = wait;
    pace->due_at = period.time ? occasion->now + period.time : NEVER;
    pace->due_in = period.polls ? occasion->poll + period.polls : NEVER;
}

static bool is_change(const struct pace *pace, const struct changes *now)
{
    const struct changes *seen = &pace->seen;

    return pace->wait == WAIT_UNSEEN || seen->link != now->link || seen->device != now->device ||
           seen->sign != now->sign || seen->link_is_down != now->link_is_down;
}

static struct period wait_after_change(const struct pace *pace, const struct collector_part *part)
{
    if (pace->wait == WAIT_UNSEEN && part->delay > 0)
        return (struct period){part->delay + (part->when & AT_OWN_PACE ? random_up_to(part->delay / 10) : 0)};
    if (part->jitter.polls == 0)
        return (struct period){random_up_to(part->jitter.time)};

    unsigned polls = (unsigned)random_up_to(part->jitter.polls);
    return (struct period){polls > 0 ? part->jitter.time : 0, polls};
}

static void follow_change(struct pace *pace, const struct collector_part *part, const struct occasion *occasion)
{
    struct period wait = occasion->is_only ? (struct period){0} : wait_after_change(pace, part);

    wait_for(pace, WAIT_AFTER_CHANGE, occasion, wait);
    if (wait.time == 0 && wait.polls == 0)
        pace->due_in = occasion->poll;
    pace->seen = occasion->changes;
    pace->changed_in = occasion->poll;
    pace->failures = 0;
}

/* Whether it has been due for `late` or longer. */
static bool is_due(const struct pace *pace, const struct occasion *occasion, usec_t slack, struct period late)
{
    return (occasion->poll >= pace->due_in && occasion->poll - pace->due_in >= late.polls) ||
           (occasion->now + slack >= pace->due_at && occasion->now + slack - pace->due_at >= late.time);
}

static enum step routine_step(const struct pace *pace, const struct collector_part *part,
                              const struct occasion *occasion)
{
    uint64_t since_change = occasion->poll - pace->changed_in;
    bool is_settling = part->when & AND_SETTLING && since_change <= SETTLING_POLLS && powerof2(since_change);
    struct period late = {0};

    if (part->when & AT_OWN_PACE)
        return is_due(pace, occasion, 0, late) ? STEP_REREAD : STEP_KEEP;
    if (occasion->asked || is_settling)
        return STEP_READ;
    if (part->when & IN_SPARE_POLL && occasion->is_busy)
        late = (struct period){part->every.time / 2, part->every.polls / 2};
    return is_due(pace, occasion, occasion->slack, late) ? STEP_REREAD : STEP_KEEP;
}

enum step pace_next(struct pace *pace, const struct collector_part *part, const struct occasion *occasion)
{
    bool changed = is_change(pace, &occasion->changes);

    if (changed)
        follow_change(pace, part, occasion);
    if (occasion->changes.link_is_down || occasion->now < pace->quiet_until)
        return changed ? STEP_DROP : STEP_KEEP;
    if (pace->wait == WAIT_ROUTINE)
        return routine_step(pace, part, occasion);
    if (is_due(pace, occasion, 0, (struct period){0}) || (pace->wait == WAIT_BACKING_OFF && occasion->recovered))
        return STEP_READ;
    return changed ? STEP_WAIT : STEP_KEEP;
}

static struct period routine_period(const struct collector_part *part)
{
    struct period every = part->every;

    if (part->when & AT_OWN_PACE)
        every.time = every.time - every.time / 10 + random_up_to(every.time / 5);
    return every;
}

static unsigned backoff_polls(unsigned failures, unsigned longest)
{
    return MIN(1U << MIN(failures - 1, 31), MAX(longest, 1));
}

void pace_record(struct pace *pace, const struct collector_part *part, const struct occasion *occasion,
                 enum retry retry)
{
    unsigned longest = retry == RETRY_WHEN_ALLOWED ? LONGEST_BACKOFF : part->longest_backoff;

    if (retry != RETRY_NEXT_POLL)
        pace->failures = retry == NO_RETRY ? 0 : pace->failures + 1;

    switch (retry) {
    case NO_RETRY:
        wait_for(pace, WAIT_ROUTINE, occasion, routine_period(part));
        break;
    case RETRY_NEXT_POLL:
        wait_for(pace, WAIT_BACKING_OFF, occasion, (struct period)EVERY_POLL);
        break;
    case RETRY_BACKING_OFF:
    case RETRY_WHEN_ALLOWED:
        wait_for(pace, WAIT_BACKING_OFF, occasion, (struct period){.polls = backoff_polls(pace->failures, longest)});
        break;
    case RETRY_AFTER_QUIET:
        wait_for(pace, WAIT_STOPPED, occasion, (struct period){part->quiet});
        pace->quiet_until = occasion->now + part->quiet;
        break;
    case RETRY_ON_CHANGE:
        wait_for(pace, WAIT_STOPPED, occasion, (struct period){0});
        break;
    }
}
