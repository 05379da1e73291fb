#include "daemon/health/kernel_lines.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/util/times.h"

/* A driver logs a cause some time before its effect shows: a command times out after a minute. */
#define LEAD_TIME ((instant)(2 * MINUTE))
#define MOST_QUOTED 2

const struct saved saved_incident[] = {
    SAVE_TIME(struct incident, at),
    SAVE_TIME(struct incident, known_at),
    SAVE_NUMBER(struct incident, line_number),
    {0},
};

struct fact function_fact(const struct subject *s, const struct family *family, int key)
{
    EACH_FACT_OF (fact, s, family)
        if (fact.key == key && s->record && same_text(fact_label(fact, "pci_address"), s->record->pci_address))
            return fact;
    return NO_FACT;
}

struct kernel_line last_kernel_line(const struct subject *s, enum kernel_message_kind kind)
{
    struct fact line = function_fact(s, fact_kernel_line, (int)kind);

    if (!line.sample)
        return (struct kernel_line){0};
    return (struct kernel_line){fact_label(line, "text"), MAX((instant)line.value + s->moment->boot_offset, 1),
                                function_fact(s, fact_kernel_line_number, (int)kind).value + 1};
}

void take_incident(const struct subject *s, struct incident *incident, instant after, instant at)
{
    if (incident->known_at != 0 && at <= incident->known_at)
        return;
    incident->known_at = at;
    if (!is_excused(s, after))
        incident->at = at;
    save_state(s, SAVE_SOON);
}

void follow_kernel_line(const struct subject *s, struct incident *incident, enum kernel_message_kind kind)
{
    struct kernel_line line = last_kernel_line(s, kind);

    /* Lines are numbered anew in each boot. */
    if (incident->known_at <= 0)
        incident->line_number = 0;
    if (line.number > incident->line_number) {
        incident->line_number = line.number;
        save_state(s, SAVE_SOON);
        take_incident(s, incident, line.at, line.at);
    }
}

/* Fills `lines` with the latest, newest first, and returns how many there are. */
static size_t find_lines(const struct subject *s, unsigned kinds, instant since,
                         struct kernel_line lines[static MOST_QUOTED])
{
    size_t count = 0;

    for (enum kernel_message_kind kind = 0; kind < KERNEL_MESSAGE_KINDS; kind++) {
        struct kernel_line line = kinds & LINES(kind) ? last_kernel_line(s, kind) : (struct kernel_line){0};
        size_t place = 0;

        while (place < count && lines[place].number > line.number)
            place++;
        if (!line.text || line.at < since || place == MOST_QUOTED)
            continue;
        count = MIN(count + 1, MOST_QUOTED);
        memmove(&lines[place + 1], &lines[place], (count - place - 1) * sizeof(line));
        lines[place] = line;
    }
    return count;
}

struct words kernel_advice(const struct subject *s, unsigned kinds, instant since, const char *advice)
{
    CLEANUP(buffer_done) struct buffer quotes = {0};
    struct kernel_line lines[MOST_QUOTED];
    size_t count = find_lines(s, kinds, since - LEAD_TIME, lines);
    struct words words;

    for (size_t i = count; i-- > 0;)
        buffer_printf(&quotes, "\"%s\"%s", lines[i].text, i > 0 ? ", then " : "");
    if (count == 0)
        snprintf(words.text, sizeof(words.text), "Check the kernel log, and %s.", advice);
    else
        snprintf(words.text, sizeof(words.text), "At %s the kernel logged %s. %c%s.",
                 DATE_TEXT(wall_clock_at(s->moment, lines[count - 1].at)), buffer_text(&quotes), toupper(*advice),
                 advice + 1);
    return words;
}
