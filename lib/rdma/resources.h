/* The verbs objects that are open on a device, and whose they are. RDMA netlink tells, without asking firmware. */
#pragma once

#include "lib/rdma/nldev.h"
#include "lib/util/buffer.h"

#define MAX_RESOURCE_KINDS 16

struct resource_count {
    char name[16]; /* the kernel's: qp, cq, mr, pd, ctx, cm_id, srq */
    uint64_t count;
};

/* Zeroed, it is empty. */
struct resource_summary {
    struct resource_count items[MAX_RESOURCE_KINDS];
    size_t count;
};

/* For RDMA_NLDEV_CMD_RES_GET. */
int take_resource_summary(const struct nldev_fields *fields, void *summary);
/* NULL if the kernel does not count that kind. */
const struct resource_count *resource_summary_find(const struct resource_summary *summary, const char *name);

struct holdings {
    uint64_t contexts, regions, bytes;
};

void holdings_add(struct holdings *sum, const struct holdings *more);

struct holder {
    uint32_t pid; /* of the thread that made the objects; 0 if it has ended or is in another PID namespace */
    struct holdings holdings;
};

/* What user space holds. Zeroed, it is empty. */
struct census {
    struct buffer holders; /* of struct holder; a PID may come more than once */
    struct buffer domains;
    uint64_t next_context, next_domain, next_region;
};

/* For the dumps RDMA_NLDEV_CMD_RES_CTX_GET, RES_PD_GET and RES_MR_GET. Domains go before regions. */
int census_take_contexts(const struct nldev_fields *fields, void *census);
int census_take_domains(const struct nldev_fields *fields, void *census);
int census_take_regions(const struct nldev_fields *fields, void *census);
void census_done(struct census *census);
