/* The samples about one subject (the node, a device or a port), looked up by family. Valid as long as their view. */
#pragma once

#include <math.h>

#include "daemon/health/moment.h"
#include "daemon/poll/view.h"

/* An unknown number is NAN, with which every comparison is false. */
static inline bool is_known(double number)
{
    return !isnan(number);
}

/* Unknown text is NULL, and the same as nothing. */
static inline bool same_text(const char *a, const char *b)
{
    return a && b && equal(a, b);
}

/* Samples of one subject that lie together in a block. */
struct span {
    const struct report *report;
    const struct sample *first, *end;
    instant boot_offset;
    struct span *next;
};

struct evidence {
    struct span *first, *last;
    const struct report *reports; /* of its device, or of the node */
    size_t report_count;
};

/* One sample, or the lack of one. */
struct fact {
    double value;    /* NAN if there is none */
    instant read_at; /* 0 if there is none */
    int key;
    const struct sample *sample;
    const struct span *span;
};

#define NO_FACT ((struct fact){.value = NAN})

/* The first sample of a family, and the one after it. `evidence` may be NULL; a NULL family stands for any. */
struct fact find_fact(const struct evidence *evidence, const struct family *family);
struct fact next_fact(struct fact fact, const struct family *family);

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator. */
#define EACH_FACT(item, evidence, family)                                                                              \
    for (struct fact item = find_fact(evidence, family); item.sample; item = next_fact(item, family))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Printable UTF-8, or NULL. */
const char *fact_label(struct fact fact, const char *name);
struct fact find_labelled_fact(const struct evidence *evidence, const struct family *family, const char *label,
                               const char *value);

enum freshness {
    EVIDENCE_CURRENT,   /* what is absent does not exist, as far as is known */
    EVIDENCE_PARTIAL,   /* its collector lost readings, of this family or another */
    EVIDENCE_WITHDRAWN, /* its collector is stuck or overdue */
};

enum freshness evidence_freshness(const struct evidence *evidence, const struct family *family);

bool report_covers(const struct report *report, const struct family *family);
/* The collector whose table has the family, and any other with a part that reads it. */
collector_set collector_of(const struct family *family);
