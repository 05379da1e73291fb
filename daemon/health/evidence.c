#include "daemon/health/evidence.h"

bool report_covers(const struct report *report, const struct family *family)
{
    return family_is_among(family, report->families, report->family_count);
}

static bool gives(const struct collector *collector, const struct family *family)
{
    FOREACH_N (part, collector->parts, collector->part_count)
        if (family_is_among(family, part->families, part->family_count))
            return true;
    return family_is_among(family, collector->families, collector->family_count);
}

collector_set collector_of(const struct family *family)
{
    collector_set found = 0;

    for (size_t i = 0; i < collector_count; i++)
        if (gives(collectors[i], family))
            found |= COLLECTOR_BIT(i);
    return found;
}

/* A collector may emit another's family, so every span is searched. */
static struct fact search(const struct span *span, const struct sample *from, const struct family *family)
{
    for (; span; span = span->next, from = NULL)
        for (const struct sample *sample = from ? from : span->first; sample < span->end; sample++)
            if (!family || sample->family == family)
                return (struct fact){value_as_real(sample->value), (instant)sample->read_at + span->boot_offset,
                                     sample->key, sample, span};
    return NO_FACT;
}

struct fact find_fact(const struct evidence *evidence, const struct family *family)
{
    return search(evidence ? evidence->first : NULL, NULL, family);
}

struct fact next_fact(struct fact fact, const struct family *family)
{
    return search(fact.span, fact.sample + 1, family);
}

const char *fact_label(struct fact fact, const char *name)
{
    return fact.sample ? sample_label(fact.span->report->block, fact.sample, name) : NULL;
}

struct fact find_labelled_fact(const struct evidence *evidence, const struct family *family, const char *label,
                               const char *value)
{
    EACH_FACT (fact, evidence, family)
        if (same_text(fact_label(fact, label), value))
            return fact;
    return NO_FACT;
}

enum freshness evidence_freshness(const struct evidence *evidence, const struct family *family)
{
    enum freshness worst = EVIDENCE_CURRENT;

    if (!evidence)
        return worst;
    FOREACH_N (report, evidence->reports, evidence->report_count) {
        if (!report_covers(report, family))
            continue;
        if (!report->block)
            return EVIDENCE_WITHDRAWN;
        if (report->outcome.lost)
            worst = EVIDENCE_PARTIAL;
    }
    return worst;
}
