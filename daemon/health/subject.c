#include "daemon/health/subject.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

const struct evidence *evidence_for(const struct subject *s, const struct family *family)
{
    if (family->subject == PER_NODE)
        return &s->facts->evidence;
    if (family->subject == PER_DEVICE)
        return s->device ? &s->device->evidence : NULL;
    return s->port ? &s->port->evidence : NULL;
}

/* Returns whether it is now the answer. */
static bool give(const struct subject *s, enum result result, enum status severity)
{
    struct answer *answer = s->answer;

    if (result < answer->result || (result == answer->result && severity <= answer->severity))
        return false;
    answer->result = result;
    answer->severity = severity;
    return true;
}

__attribute__((format(printf, 2, 0))) static void set_text(char **text, const char *format, va_list arguments)
{
    CLEANUP(buffer_done) struct buffer clean = {0};
    AUTO_FREE char *raw = NULL;

    free(TAKE(*text));
    if (vasprintf(&raw, format, arguments) < 0) {
        raw = NULL;
        return;
    }
    text_add_clean(&clean, raw);
    *text = clean.failed ? NULL : strdup(buffer_text(&clean));
}

#define SET_TEXT(text)                                                                                                 \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        set_text(text, format, arguments);                                                                             \
        va_end(arguments);                                                                                             \
    } while (0)

void pass(const struct subject *s)
{
    give(s, PASSED, STATUS_HEALTHY);
}

void fault(const struct subject *s, const char *format, ...)
{
    if (give(s, FAULTY, s->check->severity))
        SET_TEXT(&s->answer->message);
}

void fault_as(const struct subject *s, enum status severity, const char *format, ...)
{
    if (give(s, FAULTY, severity))
        SET_TEXT(&s->answer->message);
}

void suspect(const struct subject *s, const char *format, ...)
{
    if (give(s, SUSPECTED, s->check->severity))
        SET_TEXT(&s->answer->message);
}

void unknown(const struct subject *s, enum cause cause, const char *format, ...)
{
    if (!give(s, UNKNOWN, STATUS_HEALTHY))
        return;
    s->answer->cause = cause;
    SET_TEXT(&s->answer->message);
}

void cannot_make(const struct subject *s, const char *obstacle)
{
    if (give(s, CANNOT_MAKE, STATUS_HEALTHY))
        s->answer->obstacle = obstacle;
}

void not_applicable(const struct subject *s)
{
    give(s, NOT_APPLICABLE, STATUS_HEALTHY);
}

void add_note(const struct subject *s, const char *format, ...)
{
    SET_TEXT(&s->answer->note);
}

void wait_as(const struct subject *s, enum wait wait)
{
    s->answer->wait = wait;
}

void stay_critical(const struct subject *s, instant last_event, usec_t window)
{
    s->answer->last_event = last_event;
    s->answer->window = window;
}

void read_again(const struct subject *s, const struct family *family)
{
    FOREACH (place, s->answer->read_again)
        if (!*place || *place == family) {
            *place = family;
            return;
        }
}

void save_state(const struct subject *s, enum urgency urgency)
{
    s->answer->unsaved = MAX(s->answer->unsaved, urgency);
}

bool is_excused(const struct subject *s, instant after)
{
    return s->excused_until != 0 && after < s->excused_until;
}

double follow(const struct subject *s, struct trail *trail, struct fact counter)
{
    const struct trail before = *trail;

    if (!is_known(counter.value))
        return 0;
    *trail = (struct trail){counter.value, counter.read_at};
    /* A rise that is not saved is found again after a crash. A first reading or a fall would hide later ones. */
    if (before.read_at == 0 || counter.value < before.total) {
        save_state(s, SAVE_NOW);
        return 0;
    }
    if (counter.value > before.total)
        save_state(s, SAVE_SOON);
    return is_excused(s, before.read_at) ? 0 : counter.value - before.total;
}

bool port_is_in_use(const struct subject *s)
{
    bool was_up_at_boot = s->past->active_in_grace && s->port && s->port->layer == LAYER_INFINIBAND;

    return s->expected.use == USE_ACTIVE || s->past->was_active || was_up_at_boot;
}

/* Backslashes, unlike quotes, fit inside the quotes around a command, and NHC does not strip them. */
struct words shell_word(const char *text)
{
    struct words word;
    char *at = word.text;

    for (; *text && at < word.text + 2 * NAME_MAX; *at++ = *text++)
        if (isascii(*text) && !isalnum(*text) && !strchr("_-.:/@%+=,", *text))
            *at++ = '\\';
    /* A character that was cut in two is mended when the message is cleaned. */
    *at = '\0';
    return word;
}

struct words command_words(const struct subject *s, const char *command)
{
    /* A name that starts with a dash would be taken for a flag. */
    const char *name = s->name && *s->name == '-' && s->record->pci_address ? s->record->pci_address : s->name;
    struct words words;
    char port[16] = "";

    if (s->number != NO_PORT)
        snprintf(port, sizeof(port), ":%d", s->number);
    snprintf(words.text, sizeof(words.text), "run 'hca_exporter %s%s%s%s'", command, name ? " " : "",
             shell_word(name ? name : "").text, port);
    return words;
}

struct words cabling_words(const struct subject *s)
{
    struct words words = {""};

    if (*s->past->peer)
        snprintf(words.text, sizeof(words.text), " %s to %s.", s->port && s->port->peer_port ? "Cabled" : "Last cabled",
                 s->past->peer);
    return words;
}

void add_forgotten(struct names *forgotten, double count, const char *one, const char *many)
{
    char phrase[100];

    snprintf(phrase, sizeof(phrase), "%.0f %s", count, count == 1 ? one : many);
    if (count > 0)
        (void)names_add(forgotten, phrase);
}
