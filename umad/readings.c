#include "umad/readings.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "lib/net/ethtool_netlink.h"
#include "lib/node/rdma_functions.h"
#include "lib/rdma/vpd.h"
#include "lib/sysfs/netdev.h"

#define MOST_SUBJECTS 2048

/* The lock guards the table and its rows, and is never held across I/O. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct subject {
    uint8_t kind;
    char name[PRIVILEGED_SUBJECT_SIZE];
    struct privileged_gate gate;
    atomic_uchar module_identifier; /* as last read; 0 before that */
} subjects[MOST_SUBJECTS];
static size_t subject_count;

static bool is_always_served(UNUSED const struct tree *sys, UNUSED const char *name)
{
    return true;
}

static bool is_rdma_interface(const struct tree *sys, const char *name)
{
    char parent[PATH_MAX];

    return tree_read_link(sys, parent, NET_CLASS "/%s/device", name) == 0 && is_pci_address(basename(parent)) &&
           pci_function_is_rdma(sys, basename(parent));
}

static int read_kernel_news(const struct tree *sys, UNUSED struct subject *subject,
                            const struct privileged_request *request, struct privileged_reply *reply)
{
    static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
    static struct kernel_log log;

    pthread_mutex_lock(&log_lock);
    int r = kernel_log_read(&log, sys);
    if (r == 0)
        kernel_log_news(&log, &request->cursor, &reply->news);
    pthread_mutex_unlock(&log_lock);
    /* A sandbox may hide the node as well as deny it. */
    return r == -ENOENT ? -EACCES : r;
}

static int read_mark(const struct tree *sys, struct subject *subject, UNUSED const struct privileged_request *request,
                     UNUSED struct privileged_reply *reply)
{
    return vpd_read_management_mark(sys, subject->name);
}

static int read_identifier(uint32_t index, struct subject *subject, uint8_t *bytes)
{
    int r = ethtool_read_eeprom(&index, &module_identifier_range, bytes);

    subject->module_identifier = r == 0 ? bytes[0] : 0;
    return r;
}

/* Where one standard has its monitors, another has flags that a read clears, so the list depends on the module. */
static int read_module(const struct tree *sys, struct subject *subject, const struct privileged_request *request,
                       struct privileged_reply *reply)
{
    uint8_t first_bytes[LONGEST_EEPROM_RANGE];
    uint64_t number;

    if (tree_read_u64(sys, &number, NET_CLASS "/%s/ifindex", subject->name) < 0)
        return -ENODEV;

    uint32_t index = (uint32_t)number;
    if (eeprom_ranges_equal(&request->range, &module_identifier_range))
        return read_identifier(index, subject, reply->memory);

    int r = subject->module_identifier ? 0 : read_identifier(index, subject, first_bytes);
    if (r < 0)
        return r;
    if (!transceiver_reads(subject->module_identifier, &request->range))
        return -EMEDIUMTYPE;
    return ethtool_read_eeprom(&index, &request->range, reply->memory);
}

static const struct reading {
    bool (*is_served)(const struct tree *sys, const char *subject);
    int (*make)(const struct tree *sys, struct subject *subject, const struct privileged_request *request,
                struct privileged_reply *reply);
} readings[PRIVILEGED_KINDS] = {
    [PRIVILEGED_KERNEL_NEWS] = {is_always_served, read_kernel_news},
    [PRIVILEGED_MANAGEMENT_MARK] = {pci_function_is_rdma, read_mark},
    [PRIVILEGED_MODULE_MEMORY] = {is_rdma_interface, read_module},
};

static struct subject *find_or_add(const struct privileged_request *request)
{
    FOREACH_N (subject, subjects, subject_count)
        if (subject->kind == request->kind && equal(subject->name, request->subject))
            return subject;
    if (subject_count == MOST_SUBJECTS)
        return NULL;

    struct subject *added = &subjects[subject_count++];
    added->kind = request->kind;
    text_copy(added->name, sizeof(added->name), request->subject);
    return added;
}

static int answer(const struct tree *sys, const struct privileged_request *request, struct privileged_reply *reply)
{
    const struct reading *reading = &readings[request->kind];

    /* Only real subjects get a row, so that made-up names cannot fill the table. This asks no firmware. */
    if (!reading->is_served(sys, request->subject))
        return -ENODEV;

    pthread_mutex_lock(&lock);
    struct subject *subject = find_or_add(request);
    int r = subject ? privileged_enter(&subject->gate, request->kind, monotonic_now()) : -EBUSY;
    pthread_mutex_unlock(&lock);
    if (r < 0)
        return r;

    r = reading->make(sys, subject, request, reply);
    pthread_mutex_lock(&lock);
    privileged_leave(&subject->gate);
    pthread_mutex_unlock(&lock);
    return r;
}

void make_reading(const struct tree *sys, const void *message, size_t size, struct privileged_reply *reply)
{
    struct privileged_request request;
    int r = privileged_parse(message, size, &request);

    memset(reply, 0, sizeof(*reply));
    reply->result = r < 0 ? r : answer(sys, &request, reply);
}
