/*
 * libibverbs, loaded by the first probe. Linked in, it and libnl would take memory on every node, though most never run
 * one.
 */
#pragma once

#include <infiniband/verbs.h>

#include "lib/probe/report.h"
#include "lib/rdma/device.h"

/* Each with the version of its symbol. Posting and polling are inline in the header, and need none. */
#define VERBS_FUNCTIONS(X)                                                                                             \
    X(get_device_list, "1.1")                                                                                          \
    X(free_device_list, "1.1")                                                                                         \
    X(open_device, "1.1")                                                                                              \
    X(close_device, "1.1")                                                                                             \
    X(query_device, "1.1")                                                                                             \
    X(query_port, "1.1")                                                                                               \
    X(alloc_pd, "1.1")                                                                                                 \
    X(dealloc_pd, "1.1")                                                                                               \
    X(reg_mr_iova2, "1.8")                                                                                             \
    X(dereg_mr, "1.1")                                                                                                 \
    X(create_cq, "1.1")                                                                                                \
    X(destroy_cq, "1.1")                                                                                               \
    X(create_qp, "1.1")                                                                                                \
    X(modify_qp, "1.1")                                                                                                \
    X(destroy_qp, "1.1")                                                                                               \
    X(wc_status_str, "1.1")

struct verbs {
#define MEMBER(name, version) __typeof__(ibv_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    VERBS_FUNCTIONS(MEMBER)
#undef MEMBER
};

/* Valid once verbs_prepare() has succeeded. */
extern struct verbs verbs;

/* The name of a device's node under /dev/infiniband. */
struct verbs_node {
    char name[IBV_SYSFS_NAME_MAX];
};

/* Finds the device's node, checks that we may use it, and loads the library. */
bool verbs_prepare(const struct device *device, struct verbs_node *ret, struct probe_report *report);

/* False from the start of a removal, which with some drivers then waits for us to close the device. */
bool verbs_node_exists(const struct host *host, const struct verbs_node *node);

/* NULL with errno set; ENODEV if no provider claims the device. */
struct ibv_context *verbs_open(const struct verbs_node *node);

/* Between the two, what this thread's libraries print is kept back. It is then logged for debugging. */
void verbs_hush(void);
void verbs_unhush(void);
