#include "lib/privileged/client.h"

#include <errno.h>

#include "lib/mad/relay.h"
#include "lib/net/ethtool_netlink.h"
#include "lib/privileged/request.h"
#include "lib/rdma/vpd.h"
#include "lib/sysfs/netdev.h"
#include "lib/util/log.h"

/* Enough for every kind of line about a few hundred functions, and within the program's burst. */
#define MOST_NEWS_AT_ONCE 64

static const struct reading {
    const char *loss;
    usec_t patience;
} readings[PRIVILEGED_KINDS] = {
    [PRIVILEGED_KERNEL_NEWS] = {"the kernel log is not read", RELAY_PATIENCE},
    [PRIVILEGED_MANAGEMENT_MARK] = {"adapters' VPD is not read", RELAY_PATIENCE},
    [PRIVILEGED_MODULE_MEMORY] = {"Ethernet modules are not read", 10 * SECOND},
};

static bool is_denial(int error)
{
    return error == -EACCES || error == -EPERM;
}

static int give_up(enum privileged_kind kind, const char *problem, int error)
{
    static atomic_bool said[PRIVILEGED_KINDS];

    if (!atomic_exchange(&said[kind], true))
        log_info("%s: that needs a privilege, and hca_exporter_umad %s (%s)", readings[kind].loss, problem,
                 error_text(error));
    return -EACCES;
}

static int ask(struct privileged_request *request, const char *subject, struct privileged_reply *reply)
{
    AUTO_CLOSE int fd = relay_connect(relay_socket);

    if (fd == -EAGAIN)
        return -EBUSY;
    if (fd < 0)
        return give_up(request->kind, "cannot be reached", fd);
    text_copy(request->subject, sizeof(request->subject), subject);

    int r = relay_exchange(fd, request, sizeof(*request), reply, sizeof(*reply), readings[request->kind].patience);
    if (r == -EPROTO || r == -ENOSYS)
        return give_up(request->kind, "is of an older version", -EOPNOTSUPP);
    return is_denial(r) || r == -ECONNRESET ? give_up(request->kind, "does not serve it", r) : r;
}

static int read_news(const struct host *host, struct kernel_log_source *source, const struct kernel_log_cursor *cursor,
                     struct privileged_reply *reply)
{
    if (!source->is_denied && kernel_log_read(&source->direct, &host->sys) == 0) {
        kernel_log_news(&source->direct, cursor, &reply->news);
        return 0;
    }
    source->is_denied = true;
    kernel_log_done(&source->direct);
    return ask(&(struct privileged_request){PRIVILEGED_KERNEL_NEWS, .cursor = *cursor}, "", reply);
}

int privileged_follow_kernel_log(const struct host *host, struct kernel_log_source *source,
                                 struct kernel_totals *totals)
{
    for (unsigned count = 0; count < MOST_NEWS_AT_ONCE; count++) {
        struct privileged_reply reply;
        int r = read_news(host, source, &totals->cursor, &reply);

        if (r >= 0)
            r = kernel_totals_take(totals, &reply.news);
        if (r <= 0)
            return r;
    }
    return -EBUSY;
}

int privileged_read_management_mark(const struct host *host, const char *pci_address)
{
    struct privileged_reply reply;
    int r = vpd_read_management_mark(&host->sys, pci_address);

    if (!is_denial(r))
        return r;
    if (!host->live)
        return -EACCES;
    r = ask(&(struct privileged_request){PRIVILEGED_MANAGEMENT_MARK}, pci_address, &reply);
    return MIN(r, 1);
}

int privileged_read_module(void *interface, const struct eeprom_range *range, uint8_t *bytes)
{
    struct interface *ours = interface;
    struct privileged_reply reply;
    int r = ethtool_read_eeprom(&ours->index, range, bytes);

    if (r != -EPERM)
        return r;
    r = ask(&(struct privileged_request){PRIVILEGED_MODULE_MEMORY, .range = *range}, ours->name, &reply);
    if (r >= 0)
        memcpy(bytes, reply.memory, range->length);
    return MIN(r, 0);
}
