/* Which family each fact comes from. */
#pragma once

#include "daemon/health/facts.h"

struct binding {
    const char *family;
    enum metric_subject subject; /* which says whether it fills facts, device_facts or port_facts */
    /* Its target is `offset` bytes into that structure. */
    void (*take)(void *target, const struct block *block, const struct sample *sample);
    size_t offset;
    const char *labels[7]; /* those that it reads */
};

extern const struct binding bindings[];
extern const size_t binding_count;

/* Makes every number in a structure of facts unknown. */
void bindings_blank(void *structure, enum metric_subject subject);
