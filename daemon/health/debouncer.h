/* Turns a check's answers into findings. Hold times, grace periods, and what keeps a finding are all decided here. */
#pragma once

#include "daemon/health/subject.h"

/* Why a finding stands. */
enum keeping {
    KEPT_BY_READINGS,
    KEPT_UNREAD,  /* nothing has confirmed or cleared it since */
    KEPT_BY_WEAR, /* see stay_critical() */
    KEPT_BY_LATCH,
};

/* Turns an answer into unknown where the check's evidence has gone missing. Call it after the check has been made. */
void weigh_evidence(const struct subject *s, struct streak *streak);

/* Takes the subject's answer into the streak. `elapsed` is the time since the last evaluation. */
enum keeping debounce(const struct subject *s, struct streak *streak, bool may_latch, usec_t elapsed);

/* Drops a fault that is being waited out. A finding stands. */
void end_pending(struct streak *streak);

/* Starts the wait of a pending fault again, as when the device that a count lacked has just come. */
void restart_wait(struct streak *streak);

/* For a check that has to decide on an event itself. */
bool has_outlasted_hold(const struct subject *s, instant event);

/* Starts or extends a grace period. One that is extended without a break still ends. */
void grace_renew(struct grace *grace, const struct config *config, instant now);
bool grace_is_over(const struct grace *grace, const struct config *config, instant now);
