/* The verdict and its findings, in words that every report shares. */
#pragma once

#include "daemon/health/health.h"

/* Appends one line: the worst finding, the doubt, or how many ports are active. */
void health_summarize(const struct health *health, const struct scope *scope, struct buffer *out);

/* Appends DEVICE[:PORT], or nothing for the node. */
void finding_add_subject(const struct finding *finding, struct buffer *out);

/* A check that could not be made, for one reason, and where. */
struct obstacle {
    const struct check *check;
    const char *reason;
    struct names subjects; /* none: anywhere */
};

struct obstacles {
    struct buffer list; /* in the order of the checks */
};

void obstacles_list(struct obstacles *obstacles, const struct health *health, const struct scope *scope);
void obstacles_done(struct obstacles *obstacles);

#define OBSTACLES(obstacles) BUFFER_ITEMS(&(obstacles)->list, struct obstacle)
#define OBSTACLE_COUNT(obstacles) BUFFER_COUNT(&(obstacles)->list, struct obstacle)
