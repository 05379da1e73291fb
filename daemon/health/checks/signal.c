/* Links that still lose no data, but are about to. */
#include <stdio.h>

#include "daemon/health/checks/cable.h"
#include "daemon/health/debouncer.h"
#include "lib/phy/diagnosis.h"

#define ADVICE "Clean, reseat or replace the cable before it loses data."

USES_FAMILIES(hca_port_diagnosis_info, hca_port_fec_histogram_blocks_total, hca_port_fec_repairable_symbols,
              hca_port_raw_error_ratio, fact_port_worst_lane, hca_port_module_info);

struct settings {
    usec_t window;
    uint64_t blocks;
    double tail, raw_ratio;
};

/* The blocks on one cable that correction could only just repair. */
struct tail {
    char interface[IF_NAMESIZE];
    double first_bin; /* the trail is the sum of this bin and those above; 0 if it is not in use */
    struct trail trail;
    /* A link makes errors as it goes down, so a rise waits here until the link is seen to stay up. */
    double unproven;
    instant unproven_at;
    double blocks; /* in the present window */
    instant window_began;
    /* When they were last too many, and how many they were. */
    instant faulty_at;
    double faulty_blocks;
};

struct state {
    struct tail tails[MAX_PHYSICAL_INTERFACES];
    bool is_poor, is_over_ratio; /* at the last reading of each, so that its loss does not pass for a repair */
    /* The histogram is read rarely, so the reading at hand may lack blocks from before a `clear`. */
    bool is_just_cleared;
    instant cleared_at;
};

static const struct saved saved_tail[] = {
    SAVE_TEXT(struct tail, interface),       SAVE_NUMBER(struct tail, first_bin),
    SAVE_TRAIL(struct tail, trail),          SAVE_NUMBER(struct tail, unproven),
    SAVE_TIME(struct tail, unproven_at),     SAVE_NUMBER(struct tail, blocks),
    SAVE_TIME(struct tail, window_began),    SAVE_TIME(struct tail, faulty_at),
    SAVE_NUMBER(struct tail, faulty_blocks), {0},
};

static const struct saved saved[] = {
    SAVE_MEMBERS(struct state, tails, struct tail, saved_tail),
    SAVE_FLAG(struct state, is_poor),
    SAVE_FLAG(struct state, is_over_ratio),
    {0},
};

static const struct check_key keys[] = {
    {"tail", offsetof(struct settings, tail), value_ratio, "75%",
     "A block is nearly lost if it needs this share of the repairs that the code can make"},
    {"blocks", offsetof(struct settings, blocks), value_count, "10",
     "Nearly lost blocks in the window that are a fault"},
    {"window", offsetof(struct settings, window), value_window, "1h", "The time over which they are counted"},
    {"raw_ratio", offsetof(struct settings, raw_ratio), value_ratio, NULL,
     "Raw errors per bit above which it is a fault, such as 1e-6; no limit by default"},
    {0},
};

static const char *validate(const void *settings)
{
    return ((const struct settings *)settings)->tail > 0 ? NULL : "tail must be above 0";
}

/* " Lane 2 has 97% of the raw errors. The cable with serial…" */
static struct words whereabouts(const struct subject *s, const char *interface)
{
    struct fact worst = cable_fact(s, fact_port_worst_lane, interface);
    char lane[100] = "";
    struct words words;

    if (worst.sample)
        snprintf(lane, sizeof(lane), " Lane %d has the most raw errors, %.0f%% of them.", worst.key, worst.value * 100);
    snprintf(words.text, sizeof(words.text), "%s%s", lane, cable_words(s, interface, cable_serial(s, interface)).text);
    return words;
}

/* Its own, a free one, or else the one that has been unread for longest. */
static struct tail *find_tail(struct state *state, const char *interface)
{
    struct tail *oldest = state->tails;

    FOREACH (tail, state->tails) {
        if (tail->first_bin > 0 && equal(tail->interface, interface))
            return tail;
        if (oldest->first_bin > 0 && (tail->first_bin == 0 || tail->trail.read_at < oldest->trail.read_at))
            oldest = tail;
    }
    *oldest = (struct tail){0};
    text_copy(oldest->interface, sizeof(oldest->interface), interface);
    return oldest;
}

static void follow_histogram(const struct subject *s, struct fact repairable)
{
    const char *interface = interface_of(repairable);
    struct tail *tail = find_tail(s->state, interface ? interface : "");
    double least = MAX(((const struct settings *)s->settings)->tail * repairable.value, 1), first_bin = (int)least;
    struct fact sum = {.read_at = repairable.read_at};

    first_bin += first_bin < least;
    EACH_FACT_OF (bin, s, hca_port_fec_histogram_blocks_total)
        if (is_about_cable(s, bin, interface) && bin.key >= first_bin)
            sum.value += bin.value;
    if (tail->first_bin != first_bin || tail->trail.read_at <= s->past->unsteady_at)
        tail->trail = (struct trail){0};
    tail->first_bin = first_bin;
    if (sum.read_at <= MAX(s->past->unsteady_at, ((const struct state *)s->state)->cleared_at))
        return;

    double rise = follow(s, &tail->trail, sum);
    if (rise > 0 && tail->unproven == 0)
        tail->unproven_at = s->now;
    tail->unproven += rise;
}

static void count_proven(const struct subject *s, struct tail *tail)
{
    const struct settings *settings = s->settings;

    if (!is_within(tail->window_began, s->now, settings->window))
        tail->blocks = 0;
    if (s->past->unsteady_at >= tail->unproven_at)
        tail->unproven = 0;
    if (tail->unproven == 0 || !has_outlasted_hold(s, tail->unproven_at))
        return;
    if (tail->blocks == 0)
        tail->window_began = s->now;
    tail->blocks += tail->unproven;
    tail->unproven = 0;
    if (tail->blocks >= (double)settings->blocks) {
        tail->faulty_at = s->now;
        tail->faulty_blocks = tail->blocks;
    }
    save_state(s, SAVE_SOON);
}

static void judge_tail(const struct subject *s, const struct tail *tail)
{
    const struct settings *settings = s->settings;
    const char *interface = *tail->interface ? tail->interface : NULL;

    if (is_within(tail->faulty_at, s->now, settings->window)) {
        wait_as(s, WAIT_NONE);
        fault(s,
              "is close to losing data: %s block%s in %s needed %g or more symbols repaired; "
              "the limit is %ju.%s " ADVICE,
              count_phrase(tail->faulty_blocks).text, plural(tail->faulty_blocks), DURATION_TEXT(settings->window),
              tail->first_bin, (uintmax_t)settings->blocks, whereabouts(s, interface).text);
    } else if (tail->unproven > 0 && tail->blocks + tail->unproven >= (double)settings->blocks) {
        suspect(s, "has just had blocks that error correction could barely repair.%s", whereabouts(s, interface).text);
    }
}

static void judge_diagnosis(const struct subject *s, struct state *state)
{
    struct fact diagnosis = fact_of(s, hca_port_diagnosis_info);

    /* An interface has one only while its link is missing, which is for other checks. */
    if (!diagnosis.sample || interface_of(diagnosis))
        return;
    state->is_poor = diagnosis.key == PROBLEM_POOR_SIGNAL;
    if (state->is_poor)
        fault(s, "has a poor signal, its firmware says (status %s).%s " ADVICE, fact_label(diagnosis, "code"),
              whereabouts(s, NULL).text);
}

static void judge_ratios(const struct subject *s, struct state *state)
{
    double limit = ((const struct settings *)s->settings)->raw_ratio;

    if (limit == 0 || fact_of(s, hca_port_raw_error_ratio).sample)
        state->is_over_ratio = false;
    EACH_FACT_OF (ratio, s, hca_port_raw_error_ratio)
        if (limit > 0 && ratio.value > limit) {
            state->is_over_ratio = true;
            fault(s, "has %.2g raw errors per bit; the limit is %g.%s " ADVICE, ratio.value, limit,
                  whereabouts(s, interface_of(ratio)).text);
        }
}

static void judge_port(const struct subject *s)
{
    struct state *state = s->state;
    bool has_histogram = fact_of(s, hca_port_fec_repairable_symbols).sample, has_had_tail = false;
    bool has_diagnosis = s->port->layer == LAYER_INFINIBAND && fact_of(s, hca_port_diagnosis_info).sample;
    bool has_ratio =
        ((const struct settings *)s->settings)->raw_ratio > 0 && fact_of(s, hca_port_raw_error_ratio).sample;

    if (state->is_just_cleared)
        state->cleared_at = s->now;
    state->is_just_cleared = false;
    EACH_FACT_OF (repairable, s, hca_port_fec_repairable_symbols)
        follow_histogram(s, repairable);
    FOREACH (tail, state->tails) {
        count_proven(s, tail);
        judge_tail(s, tail);
        if (has_histogram && !is_within(tail->faulty_at, s->now, ((const struct settings *)s->settings)->window))
            tail->faulty_at = 0;
        has_had_tail |= tail->faulty_at != 0;
    }
    judge_diagnosis(s, state);
    judge_ratios(s, state);

    if (state->is_poor || state->is_over_ratio || has_had_tail)
        return;
    if (has_histogram || has_diagnosis || has_ratio)
        pass(s);
    else if (s->device->is_virtual || s->raised != STATUS_HEALTHY)
        not_applicable(s);
    else
        cannot_make(s, "a port gives neither a FEC histogram nor its firmware's diagnosis");
}

static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;
    double blocks = 0;

    FOREACH (tail, state->tails) {
        blocks += MAX(tail->blocks, tail->faulty_at ? tail->faulty_blocks : 0);
        *tail = (struct tail){0};
    }
    add_forgotten(forgotten, blocks, "nearly lost block", "nearly lost blocks");
    state->is_poor = state->is_over_ratio = false;
    state->is_just_cleared = true;
}

const struct check signal_check = {
    .name = "signal",
    .finds = "A link that is about to lose data: blocks that error correction could barely repair, or firmware's word "
             "that the signal is poor",
    .advice = "Clean, reseat or replace the [cable](cables.md)",
    .severity = STATUS_WARNING,
    .judge_port = judge_port,
    .occasion = WITH_LINK,
    .evidence = {&hca_port_diagnosis_info, &hca_port_fec_repairable_symbols, &hca_port_raw_error_ratio},
    .also_reads = {&hca_port_module_info},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .validate = validate,
    .state_size = sizeof(struct state),
    .saved = saved,
    .forget = forget,
};
