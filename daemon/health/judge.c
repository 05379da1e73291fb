#include "daemon/health/judge.h"

#include <stdarg.h>
#include <stdio.h>

static const struct silence *find_silence(const struct subject *subject, enum check_id check)
{
    const struct device_record *record = subject->record;

    FOREACH_N (silence, subject->config->silences.items, subject->config->silences.count)
        if (silence->checks & UINT32_C(1) << check &&
            selector_matches(&silence->selector, subject->name, record ? record->pci_address : NULL, subject->number))
            return silence;
    return NULL;
}

static void add_sample(const struct subject *subject, enum check_id check, enum status status)
{
    char digits[12], *port = NULL;

    /* snprintf would cost as much as the check. */
    if (subject->number != NO_PORT) {
        int rest = subject->number;

        *(port = &digits[sizeof(digits) - 1]) = '\0';
        do
            *--port = (char)('0' + rest % 10);
        while ((rest /= 10) > 0);
    }
    builder_add(&subject->health->builder, &exporter_families[FAMILY_CHECK_STATUS], COUNT(status),
                LABELS(checks[check].name, subject->name, port));
}

/* The result is to be freed; NULL without memory. */
__attribute__((format(printf, 2, 0))) static char *make_message(const struct subject *subject, const char *format,
                                                                va_list arguments)
{
    CLEANUP(buffer_done) struct buffer message = {0};
    AUTO_FREE char *rest = NULL;

    if (vasprintf(&rest, format, arguments) < 0)
        return rest = NULL;
    if (subject->name)
        text_add_clean(&message, subject->name);
    if (subject->number != NO_PORT)
        buffer_printf(&message, ":%d", subject->number);
    if (subject->name)
        buffer_add_text(&message, " ");
    text_add_clean(&message, rest);
    return message.failed ? NULL : strdup(buffer_text(&message));
}

struct clearing clearing_of(const struct subject *s)
{
    struct clearing clearing;

    if (s->number == NO_PORT)
        snprintf(clearing.text, sizeof(clearing.text), "run 'hca_exporter clear %s'", s->name);
    else
        snprintf(clearing.text, sizeof(clearing.text), "run 'hca_exporter clear %s:%d'", s->name, s->number);
    return clearing;
}

/* The first is kept. Cutting it short may split a character, which cleaning it again mends. */
static void set_doubt(struct health *health, const char *prefix, const char *message)
{
    CLEANUP(buffer_done) struct buffer clean = {0};
    char cut[SENTENCE_SIZE - 16];

    if (*health->doubt)
        return;
    snprintf(cut, sizeof(cut), "%s%s", prefix, message ? message : "Out of memory.");
    text_add_clean(&clean, cut);
    text_copy(health->doubt, sizeof(health->doubt), clean.failed ? "Out of memory." : buffer_text(&clean));
}

void doubt(const struct subject *subject, enum check_id check, const char *format, ...)
{
    va_list arguments;

    if (*subject->health->doubt || (check != CHECK_COUNT && find_silence(subject, check)))
        return;
    va_start(arguments, format);
    AUTO_FREE char *message = make_message(subject, format, arguments);
    va_end(arguments);
    set_doubt(subject->health, "", message);
}

void cannot_make(const struct subject *subject, enum check_id check, const char *obstacle)
{
    if (!subject->health->obstacles[check] && !find_silence(subject, check))
        subject->health->obstacles[check] = obstacle;
}

void pass(const struct subject *subject, enum check_id check)
{
    subject->streaks[check] = (struct streak){.was_healthy = true};
    if (!find_silence(subject, check))
        add_sample(subject, check, STATUS_HEALTHY);
}

void pass_if_watching(const struct subject *subject, enum check_id check)
{
    if (!subject->health->single_poll)
        pass(subject, check);
}

/*
 * Only time in which the fault was seen counts. No fault waits longer than one grace period, or a device that is
 * created anew every few minutes would hide it for good.
 */
static void extend_streak(const struct subject *subject, enum check_id check)
{
    const struct health *health = subject->health;
    const struct config *config = subject->config;
    struct streak *streak = &subject->streaks[check];
    usec_t wait = checks[check].wait == WAIT_NONE || health->single_poll ? 0 : config->hold;

    if (checks[check].wait == WAIT_GRACE && !subject->settled)
        wait += config->grace;
    if (streak->round != 0 && streak->round + 1 == health->history.round)
        streak->faulty_for += health->elapsed;
    streak->round = health->history.round;
    /* A link that drops takes its findings with it, and the node is no better for that. */
    streak->was_healthy &= !health->had_findings;
    streak->raised |= streak->faulty_for >= wait;
}

static void worsen(enum status *status, enum status severity)
{
    *status = MAX(*status, severity);
}

void fault(const struct subject *subject, enum check_id check, enum status severity, const char *format, ...)
{
    struct health *health = subject->health;
    const struct silence *silence = find_silence(subject, check);
    const struct streak *streak = &subject->streaks[check];
    struct finding finding = {
        check,         severity,        STANDING_PENDING,
        subject->name, subject->number, .order = BUFFER_COUNT(&health->finding_storage, struct finding)};
    va_list arguments;

    va_start(arguments, format);
    finding.message = make_message(subject, format, arguments);
    va_end(arguments);

    extend_streak(subject, check);
    if (silence) {
        finding.standing = STANDING_SILENCED;
        finding.reason = silence->reason;
    } else if (streak->raised) {
        finding.standing = STANDING_RAISED;
        add_sample(subject, check, severity);
        worsen(&health->status, severity);
        if (subject->port)
            worsen(&subject->port->status, severity);
        else if (subject->device)
            worsen(&subject->device->status, severity);
    } else if (streak->was_healthy && streak->faulty_for < subject->config->hold) {
        add_sample(subject, check, STATUS_HEALTHY);
    } else {
        /* Calling it healthy would return a broken node to service after each restart. */
        set_doubt(health, "Too early to tell: ", finding.message);
        if (subject->port)
            subject->port->in_doubt = true;
    }
    if (!finding.message || !buffer_add(&health->finding_storage, &finding, sizeof(finding))) {
        free(finding.message);
        set_doubt(health, "", NULL);
    }
}
