#include "lib/probe/probe.h"

#include <errno.h>

#include "lib/node/pcie.h"
#include "lib/privileged/role.h"
#include "lib/probe/card.h"
#include "lib/probe/lock.h"
#include "lib/probe/placement.h"
#include "lib/probe/transfer.h"
#include "lib/util/log.h"

#define SMALLEST_MESSAGE ((size_t)2)
#define TURN_RETRY (10 * MILLISECOND)
#define LOOKS_AFTER_FAILURE 3
#define PAUSE_AFTER_FAILURE (20 * MILLISECOND)

usec_t probe_duration;

struct run {
    struct port *port;
    const struct probe_request *request;
    struct probe_report *report;

    struct verbs_node node;
    struct turn turn;
    struct card card;
    struct address address;
    bool has_address;
    struct loopback loopback;
};

static void tell_progress(const struct run *run, enum probe_stage stage)
{
    if (run->request->on_progress)
        run->request->on_progress(stage, run->report, run->request->data);
}

static bool is_active(struct probe_report *report, int state)
{
    return state_is_active(state) ||
           probe_end(report, PROBE_PORT_DOWN,
                     link_is_up(state, -1) ? "the link is up, but the port is not active" : "the port is down");
}

static bool is_eligible(struct port *port, struct probe_report *report)
{
    char type[VALUE_SIZE];

    if (device_follow_role(port->device) == ROLE_MANAGEMENT)
        return probe_end(report, PROBE_UNSUPPORTED, "it manages the NVSwitches, and carries no job's traffic");
    /* iWARP cannot be connected by hand, and EFA and usNIC have no reliable connections. */
    if (folder_read(&port->device->home, "node_type", type) == 0 && !starts_with(type, "1:"))
        return probe_end(report, PROBE_UNSUPPORTED, "only InfiniBand and RoCE adapters have this loopback");

    int state = port_status(port)->state;
    if (state < 0)
        return probe_end(report, PROBE_SETUP_FAILED, "cannot read the port's state: %s", error_text(state));
    return is_active(report, state);
}

static void find_limits(struct port *port, struct probe_report *report)
{
    struct device *device = port->device;
    struct port_rate rate;
    struct pcie_links links;

    report->is_software = device->is_software || device->traits->loops_back_in_software;
    if (report->is_software)
        return;
    /* A flap since the last run, long ago, would have gone unseen. */
    port->memory.changes++;
    if (port_rate(port, &rate) == 0)
        report->link_rate = rate.bytes_per_second / rate.links; /* Loopback uses one member of a bond. */
    if (pcie_read_links(device, &links) == 0)
        report->pcie_rate = pcie_usable_rate(pcie_rate(links.path_now));
}

static bool wait_for_turn(struct run *run)
{
    int r = turn_open(&run->turn, &run->port->device->host->sys);

    while (r == 0 && (r = turn_take(&run->turn, monotonic_now())) == -EAGAIN &&
           monotonic_now() < run->request->wait_until) {
        tell_progress(run, STAGE_WAITING);
        /* Uneven, so that two which gave way to each other do not meet again. */
        usleep((useconds_t)(TURN_RETRY + monotonic_now() % 1000 * 10));
        r = 0;
    }
    if (r == -EAGAIN)
        return probe_end(run->report, PROBE_QUEUED, "other probes on this node left it no turn");
    return r == 0 || probe_end(run->report, PROBE_PERMISSION, "cannot lock " DEVICE_CLASS ": %s", error_text(r));
}

static bool is_still_there(struct run *run)
{
    return verbs_node_exists(run->port->device->host, &run->node) ||
           probe_end(run->report, PROBE_REMOVED, "the device was removed");
}

static bool may_go_on(void *data)
{
    struct run *run = data;

    if (turn_take(&run->turn, monotonic_now()) < 0)
        return probe_end(run->report, PROBE_QUEUED, "it was held up for so long that another probe began");
    return is_still_there(run) && card_is_unclaimed(&run->card, run->report);
}

static bool is_idle(struct run *run)
{
    return may_go_on(run) && card_is_quiet(&run->card, run->report);
}

static int query_port(const struct run *run, struct ibv_port_attr *ret)
{
    *ret = (struct ibv_port_attr){0};
    return verbs.query_port(run->loopback.context, (uint8_t)run->port->number, (void *)ret);
}

static bool set_up(struct run *run)
{
    struct loopback *loopback = &run->loopback;
    struct ibv_port_attr attributes;

    loopback->context = verbs_open(&run->node);
    if (!loopback->context && errno == ENODEV)
        return probe_end(run->report, PROBE_NO_VERBS,
                         "libibverbs has no provider for this device; install ibverbs-providers or the vendor's");
    if (!loopback->context)
        return loopback_refused(loopback, errno, "open the device");

    int error = query_port(run, &attributes);
    if (error)
        return loopback_refused(loopback, error, "query the port");
    run->has_address = is_active(run->report, (int)attributes.state) &&
                       address_choose(run->port, &attributes, &run->address, run->report);
    return run->has_address && loopback_connect(loopback, &run->address);
}

static bool measure(struct run *run)
{
    const struct lookout lookout = {may_go_on, run};
    struct loopback *loopback = &run->loopback;
    struct probe_report *report = run->report;
    bool sweep = run->request->sweep;

    for (size_t size = sweep ? SMALLEST_MESSAGE : PROBE_MESSAGE_SIZE; size <= loopback->largest_message; size *= 2) {
        struct probe_point point = {size};

        tell_progress(run, STAGE_MEASURING);
        if (!loopback_load(loopback, size) ||
            !transfer_bandwidth(loopback, &lookout, probe_duration, &point.bandwidth) ||
            (report->point_count == 0 &&
             !transfer_latency(loopback, &lookout, probe_duration / 10, &report->latency)) ||
            !loopback_unload(loopback))
            return false;
        report->points[report->point_count++] = point;
    }
    return true;
}

/*
 * A port that goes down or loses its address in mid-run makes some verb fail, which is no fault of the loopback. The
 * port may say so only a moment later.
 */
static void excuse_failure(struct run *run)
{
    struct probe_report *report = run->report;
    struct ibv_port_attr attributes;
    struct address address;

    for (int look = 0; look < LOOKS_AFTER_FAILURE && run->has_address && probe_failed(report->status); look++) {
        usleep(PAUSE_AFTER_FAILURE);
        if (query_port(run, &attributes) == 0 && is_active(report, (int)attributes.state) &&
            address_choose(run->port, &attributes, &address, report) && !address_equal(&address, &run->address))
            probe_end(report, PROBE_NO_ADDRESS, "the port's address changed during the run");
    }
}

static void run_in_turn(struct run *run)
{
    CLEANUP(placement_leave) struct placement placement = {0};
    struct probe_report *report = run->report;
    int r = card_find(&run->card, run->port->device);

    if (r < 0) {
        probe_end(report, PROBE_SETUP_FAILED, "cannot list the devices: %s", error_text(r));
        return;
    }
    if (!is_idle(run))
        return;

    placement_enter(&placement, run->port->device);
    verbs_hush();
    if (!set_up(run) || !measure(run))
        excuse_failure(run);
    loopback_close(&run->loopback);
    verbs_unhush();

    /* A sweep keeps the sizes that fitted. Whatever is kept, a user who came meanwhile may have spoilt it. */
    bool has_result = report->point_count > 0 && (report->status == PROBE_OK || report->status == PROBE_MEMLOCK);
    if (!has_result || !is_idle(run)) {
        report->point_count = 0;
        report->latency = 0;
    }
}

void probe_port(struct port *port, const struct probe_request *request, struct probe_report *report)
{
    size_t largest = request->sweep ? SMALLEST_MESSAGE << (SWEEP_SIZES - 1) : PROBE_MESSAGE_SIZE;
    struct run run = {port, request, report, .turn.fd = -1, .loopback = {report, request->reads, largest}};

    *report = (struct probe_report){0};
    if (is_eligible(port, report)) {
        find_limits(port, report);
        device_end_poll(port->device); /* Nothing is held during the wait. */
        if (verbs_prepare(port->device, &run.node, report) && wait_for_turn(&run))
            run_in_turn(&run);
    }
    card_done(&run.card);
    turn_close(&run.turn);

    /* Whatever else went wrong, it follows from this. */
    if (report->status != PROBE_OK && (*run.node.name ? !verbs_node_exists(port->device->host, &run.node)
                                                      : !tree_has(port->home.tree, "%s", port->home.path)))
        probe_end(report, PROBE_REMOVED, "the device was removed");
}
