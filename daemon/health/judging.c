#include "daemon/health/judging.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/health/debouncer.h"
#include "daemon/health/silences.h"

/* NULL without memory. */
static char *make_message(const struct subject *s, const char *text, const char *ending)
{
    CLEANUP(buffer_done) struct buffer message = {0};

    if (s->name)
        buffer_add_text(&message, s->name);
    if (s->number != NO_PORT)
        buffer_printf(&message, ":%d", s->number);
    buffer_printf(&message, "%s%s%s", s->name ? " " : "", text ? text : "has a fault.", ending);
    return message.failed ? NULL : strdup(buffer_text(&message));
}

void add_doubt(struct results *results, enum cause cause, const char *format, ...)
{
    CLEANUP(buffer_done) struct buffer clean = {0};
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_add_clean(&clean, text);
    findings_add(&results->findings, (struct finding){STANDING_DOUBT, .cause = cause, .port = NO_PORT,
                                                      .message = clean.failed ? NULL : strdup(buffer_text(&clean))});
}

static struct finding finding_on(const struct subject *s, enum standing standing)
{
    return (struct finding){standing, s->check, .record = s->record, .device = s->name, .port = s->number};
}

static void add_sample(struct results *results, const struct subject *s, enum status status)
{
    char port[16];

    if (s->number != NO_PORT)
        snprintf(port, sizeof(port), "%d", s->number);
    results->samples.labels_are_clean = true;
    builder_add(&results->samples, &exporter_families[FAMILY_CHECK_STATUS], COUNT(status),
                LABELS(s->check->name, s->name, s->number == NO_PORT ? NULL : port));
}

static struct words ending_of(const struct subject *s, enum keeping keeping)
{
    struct words ending = {""};

    if (keeping == KEPT_UNREAD)
        text_copy(ending.text, sizeof(ending.text), " That was its last reading.");
    else if (keeping == KEPT_BY_WEAR)
        snprintf(ending.text, sizeof(ending.text), " It stays critical until %s pass without another.",
                 DURATION_TEXT(s->answer->window));
    else if (keeping == KEPT_BY_LATCH)
        snprintf(ending.text, sizeof(ending.text), " It has passed, but is latched until you %s.", RUN_CLEAR(s));
    return ending;
}

static struct finding fault_on(const struct subject *s, enum standing standing, enum status severity, instant since)
{
    struct finding finding = finding_on(s, standing);
    enum status chosen = s->config->severities[check_place(s->check)];

    finding.severity = chosen == STATUS_HEALTHY ? severity : chosen;
    finding.since = wall_clock_at(s->moment, since);
    return finding;
}

static void report_silenced(struct results *results, const struct subject *s, const struct streak *streak,
                            const struct silencing *silence)
{
    bool is_raised = streak->severity != STATUS_HEALTHY;

    if (!is_raised && streak->pending == STATUS_HEALTHY)
        return;

    struct finding finding = fault_on(s, STANDING_SILENCED, is_raised ? streak->severity : streak->pending,
                                      is_raised ? streak->since : streak->pending_since);
    finding.message = make_message(s, is_raised ? streak->message : streak->pending_message, "");
    finding.reason = silence->reason;
    finding.until = silence->until == FAR_FUTURE ? 0 : wall_clock_at(s->moment, silence->until);
    findings_add(&results->findings, finding);
}

static enum status report_faults(struct results *results, const struct subject *s, const struct streak *streak,
                                 enum keeping keeping)
{
    enum status status = STATUS_HEALTHY;

    if (streak->pending != STATUS_HEALTHY) {
        struct finding finding = fault_on(s, STANDING_PENDING, streak->pending, streak->pending_since);

        finding.message = make_message(s, streak->pending_message, "");
        finding.cause = !s->settled && s->answer->wait >= WAIT_GRACE ? CAUSE_STARTING : CAUSE_PENDING;
        findings_add(&results->findings, finding);
        status = STATUS_UNKNOWN;
    }
    if (streak->severity != STATUS_HEALTHY) {
        struct finding finding = fault_on(s, STANDING_RAISED, streak->severity, streak->since);

        finding.message = make_message(s, streak->message, ending_of(s, keeping).text);
        findings_add(&results->findings, finding);
        add_sample(results, s, finding.severity);
        status = finding.severity;
    }
    return status;
}

static enum status report(struct results *results, const struct subject *s, const struct streak *streak,
                          enum keeping keeping)
{
    const struct answer *answer = s->answer;
    enum status status = report_faults(results, s, streak, keeping);
    struct finding remark = finding_on(s, STANDING_NOTE);

    if (answer->note) {
        remark.message = make_message(s, answer->note, "");
        findings_add(&results->findings, remark);
    }
    if (answer->result == UNKNOWN) {
        remark.standing = STANDING_DOUBT;
        remark.cause = answer->cause;
        remark.message = make_message(s, answer->message, "");
        findings_add(&results->findings, remark);
        return worse_status(status, STATUS_UNKNOWN);
    }

    bool is_unwatched = s->single_poll && s->check->needs_watching;
    if (answer->result == CANNOT_MAKE && !is_unwatched) {
        remark = finding_on(s, STANDING_NOT_MADE);
        remark.reason = answer->obstacle;
        findings_add(&results->findings, remark);
    }
    if (answer->result == PASSED && status == STATUS_HEALTHY && !is_unwatched)
        add_sample(results, s, STATUS_HEALTHY);
    return status;
}

/* NULL if the check is not about such a subject, or not just now. */
static judge *choose_judge(const struct subject *s)
{
    const struct check *check = s->check;

    if (!s->record)
        return check->judge_node;
    if (s->number == NO_PORT)
        return s->device ? check->judge_device : check->judge_absent_device;
    if (!s->port)
        return s->device && check->occasion == EVEN_IF_MISSING ? check->judge_port : NULL;
    if ((check->occasion == WITH_LINK && !port_has_link(s->port)) ||
        (check->occasion == WHILE_ACTIVE && !port_is_active(s->port)))
        return is_known(s->port->state) && !port_is_in_use(s) && !port_has_link(s->port) ? not_applicable : NULL;
    return check->judge_port;
}

static enum keeping make_check(struct results *results, struct subject *s, judge *chosen, struct check_memory *memory,
                               bool may_latch)
{
    struct answer *answer = s->answer;

    free(answer->message);
    free(answer->note);
    *answer = (struct answer){.wait = s->check->wait};
    s->state = memory->state;
    s->raised = memory->streak.severity;
    if (chosen) {
        chosen(s);
        if (chosen != not_applicable)
            weigh_evidence(s, &memory->streak);
    }

    enum keeping keeping = debounce(s, &memory->streak, may_latch, results->elapsed);
    history_changed(results->history, answer->unsaved);
    for (size_t i = 0; i < MOST_EVIDENCE && answer->read_again[i]; i++) {
        const struct family *family = answer->read_again[i];
        const struct reread reread = {family->subject == PER_NODE || !s->device ? NULL : s->device->instance, family};

        buffer_add(&results->rereads, &reread, sizeof(reread));
    }
    return keeping;
}

static struct check_memory *copy_memory(const struct check_memory *real, size_t state_size)
{
    struct check_memory *copy = calloc(1, sizeof(*copy));

    if (!copy || !(copy->state = malloc(state_size))) {
        free(copy);
        return NULL;
    }
    memcpy(copy->state, real->state, state_size);
    copy->streak = (struct streak){real->streak.severity, real->streak.message ? strdup(real->streak.message) : NULL,
                                   real->streak.since};
    return copy;
}

/* Events are excused up to the silence's end, which is saved in case the daemon is stopped until after that. */
static void follow_silence(struct results *results, const struct subject *s, struct check_record *record,
                           const struct silencing *silence)
{
    bool was_silenced = record->excused_until > s->now;

    if (!s->check->forget)
        return;
    if (was_silenced != (silence->until != 0))
        history_changed(results->history, SAVE_NOW);
    if (silence->until != 0) {
        record->excused_until = silence->until;
        if (!record->silenced)
            record->silenced = copy_memory(&record->real, s->check->state_size);
        return;
    }
    if (was_silenced)
        record->excused_until = s->now;
    check_record_end_silence(record);
}

static enum status judge_check(struct results *results, struct subject *s, size_t place, struct check_record **records)
{
    judge *chosen = results->without_collector & CHECK_BIT(place) ? NULL : choose_judge(s);
    const struct streak *streak = *records ? &(*records)[place].real.streak : NULL;

    if (!chosen && (!streak || (streak->severity == STATUS_HEALTHY && streak->pending == STATUS_HEALTHY)))
        return STATUS_HEALTHY;

    struct check_record *record = check_record(records, place);
    if (!record) {
        results->findings.is_incomplete = true;
        return STATUS_UNKNOWN;
    }

    const struct silencing silence = find_silence(s, place);
    follow_silence(results, s, record, &silence);
    s->settings = s->config->settings[place];
    s->excused_until = record->excused_until;

    enum keeping keeping = make_check(results, s, chosen, &record->real, silence.until == 0);
    if (silence.until == 0)
        return report(results, s, &record->real.streak, keeping);
    if (record->silenced) {
        s->excused_until = 0;
        make_check(results, s, chosen, record->silenced, false);
    }
    report_silenced(results, s, record->silenced ? &record->silenced->streak : &record->real.streak, &silence);
    return STATUS_HEALTHY;
}

enum status judge_subject(struct results *results, const struct subject *subject, struct check_record **records)
{
    enum status status = STATUS_HEALTHY;
    struct answer answer = {0};
    struct subject s = *subject;

    s.answer = &answer;
    for (size_t place = 0; place < check_count; place++) {
        s.check = checks[place];
        status = worse_status(status, judge_check(results, &s, place, records));
    }
    free(answer.message);
    free(answer.note);
    return status;
}
