/* What a check is given, and how it answers. */
#pragma once

#include "daemon/health/config.h"
#include "daemon/health/history/history.h"
#include "lib/util/units.h"

/* Of several answers in one call, the latest in this list wins, and among faults the first of the worst. */
enum result {
    NO_ANSWER, /* there is nothing to go by just now: a finding stands */
    NOT_APPLICABLE,
    CANNOT_MAKE,
    PASSED,
    UNKNOWN,
    SUSPECTED,
    FAULTY,
};

/* For the debouncer. Checks fill it through the functions below. */
struct answer {
    enum result result;
    enum status severity;
    enum cause cause;
    enum wait wait;
    char *message, *note; /* NULL without memory */
    const char *obstacle;
    instant last_event;
    usec_t window;
    enum urgency unsaved;
    const struct family *read_again[MOST_EVIDENCE];
};

/* The node, a device or a port. */
struct subject {
    const struct config *config;
    const struct facts *facts;
    const struct history *history;
    const struct host *host;
    const struct moment *moment;
    instant now;
    bool single_poll;
    bool settled; /* its grace period is over */

    /* NULL for the node. */
    const char *name;
    const struct device_record *record;
    const struct device_facts *device; /* also NULL while it is absent */

    int number; /* NO_PORT unless it is a port */
    const struct port_record *past;
    const struct port_facts *port;
    struct expectation expected; /* all the rules about it, as one */

    /* Of the check in hand. */
    const struct check *check;
    const void *settings;
    void *state;
    enum status raised;    /* the severity of its finding here, or healthy */
    instant excused_until; /* see is_excused() */
    struct answer *answer;
};

/* The evidence in which the subject finds that family: its own, its device's or the node's. May be NULL. */
const struct evidence *evidence_for(const struct subject *s, const struct family *family);

static inline struct fact fact_of(const struct subject *s, const struct family *family)
{
    return find_fact(evidence_for(s, family), family);
}

#define EACH_FACT_OF(item, s, family) EACH_FACT (item, evidence_for(s, family), family)

/*
 * The answers. A message follows the name of a device or port, so it starts with a verb; the node's stands alone. It
 * says what was seen, what was expected and what to try, and no age: it may be shown again days later.
 */
void pass(const struct subject *s);
void fault(const struct subject *s, const char *format, ...) PRINTF_LIKE(2);
void fault_as(const struct subject *s, enum status severity, const char *format, ...) PRINTF_LIKE(3);
/* A fault that the check's next readings may yet explain. It is pending, and never raised. */
void suspect(const struct subject *s, const char *format, ...) PRINTF_LIKE(2);
/* Evidence is due and missing. A finding stands, and the verdict is not healthy. */
void unknown(const struct subject *s, enum cause cause, const char *format, ...) PRINTF_LIKE(3);
/* There is no such evidence here, by design. A finding stands; otherwise it is only listed. */
void cannot_make(const struct subject *s, const char *obstacle);
/* There is nothing here for the check to be about. A finding ends. */
void not_applicable(const struct subject *s);

/* Worth saying beside any answer, and no fault. */
void add_note(const struct subject *s, const char *format, ...) PRINTF_LIKE(2);
/* Replaces the check's usual wait, for this answer. */
void wait_as(const struct subject *s, enum wait wait);
/* For wear: a critical finding stays until `window` has passed since the last event, whatever the answer. */
void stay_critical(const struct subject *s, instant last_event, usec_t window);
/* Asks for a new reading of something that is read rarely. */
void read_again(const struct subject *s, const struct family *family);
/* The check's state has changed in a way that a restart should not lose. */
void save_state(const struct subject *s, enum urgency urgency);

/* Whether what happened after that time may have happened under a silence, and so does not count. */
bool is_excused(const struct subject *s, instant after);

/* A counter's rise since its last reading, be that before a restart. None at the first, at a fall, or if excused. */
double follow(const struct subject *s, struct trail *trail, struct fact counter);

/* Whether a port that is down has lost a link that it should have. */
bool port_is_in_use(const struct subject *s);

/* Parts of messages. Each is a temporary, good until the end of the full expression. */
struct words {
    char text[2 * NAME_MAX + 64];
};

/* "run 'hca_exporter clear mlx5_0:1'". With no target it would forget the node's other faults too. */
struct words command_words(const struct subject *s, const char *command);
#define RUN_CLEAR(s) (command_words(s, "clear").text)
#define RUN_RETIRE(s) (command_words(s, "retire").text)

/* The text as one word of a shell command. */
struct words shell_word(const char *text);

/* " Cabled to leaf-01 port 6.", or nothing. */
struct words cabling_words(const struct subject *s);
#define CABLING(s) (cabling_words(s).text)

/* For a check's forget(): adds "3 flaps", unless the count is 0. */
void add_forgotten(struct names *forgotten, double count, const char *one, const char *many);
