/* One loopback measurement of each port, or of those named. */
#include <stdio.h>
#include <sys/resource.h>

#include "daemon/cli/commands/command.h"
#include "daemon/cli/commands/probe_output.h"
#include "lib/util/child.h"
#include "lib/util/log.h"
#include "lib/util/units.h"

/* As those of `check`. */
enum { EXIT_HEALTHY, EXIT_SLOW, EXIT_FAILED, EXIT_NOT_MEASURED };

static bool reads, sweep, as_json;
static usec_t timeout;

static const char *parse_timeout(const char *text, void *target)
{
    usec_t *value = target;

    return parse_duration(text, value) < 0 || *value < SECOND || *value > HOUR ? "a duration from 1s to 1h" : NULL;
}

static const struct flag flags[] = {
    {"read", NULL, NULL, flag_switch, &reads, "Use RDMA READ instead of WRITE"},
    {"sweep", NULL, NULL, flag_switch, &sweep, "Measure each message size from 2 B to 8 MiB"},
    {"json", NULL, NULL, flag_switch, &as_json, "Print JSON"},
    {"timeout", "DURATION", "15s", parse_timeout, &timeout, "Give up on a port whose adapter hangs for this long"},
    {0},
};

/* From the child that probes a port to its parent. */
struct update {
    bool is_final;
    enum probe_stage stage;
    struct probe_report report;
};
_Static_assert(sizeof(struct update) <= PIPE_BUF, "an update must pass through a pipe in one piece");

struct session {
    const char *device; /* NULL for all */
    int port;           /* NO_PORT for all */
    struct json_object *results;
    unsigned ports, measured, slow, failed, missed;
};

static void send_progress(enum probe_stage stage, const struct probe_report *so_far, void *self)
{
    (void)child_send(self, &(struct update){false, stage, *so_far}, sizeof(struct update));
}

static _Noreturn void be_child(struct port *port, struct probe_request request, struct child *self)
{
    struct update update = {.is_final = true};

    child_release_streams(log_level >= LOG_DEBUG || isatty(STDERR_FILENO));
    request.on_progress = send_progress;
    request.data = self;
    probe_port(port, &request, &update.report);
    _exit(child_send(self, &update, sizeof(update)) < 0);
}

static int probe_in_child(struct port *port, const struct probe_request *request, struct probe_report *report)
{
    struct update update = {.stage = STAGE_MEASURING};
    struct child child;
    int r = child_start(&child);

    if (r < 0)
        return r;
    if (child.pid == 0)
        be_child(port, *request, &child);
    while (r == 0 && !update.is_final) {
        probe_show_progress(port, request, update.stage, &update.report);
        r = child_receive(&child, &update, sizeof(update), timeout);
    }
    if (r == -ETIMEDOUT) {
        child_abandon(&child);
        probe_end(report, PROBE_TIMEOUT, "the adapter has not answered for %g s", to_seconds(timeout));
    } else {
        (void)child_wait(&child);
        if (r == 0)
            *report = update.report;
        else
            probe_end(report, PROBE_TRANSFER_FAILED, "the process that ran the probe died");
    }
    probe_clear_progress();
    return 0;
}

static int probe_one(struct session *session, struct port *port)
{
    const struct probe_request request = {reads, sweep, monotonic_now() + LONGEST_WAIT_FOR_TURN};
    struct probe_report report = {0};
    int r = probe_in_child(port, &request, &report);

    if (r < 0)
        return log_failure(r, "cannot start the probe: %s", error_text(r));
    if (as_json)
        json_object_array_add(session->results, probe_to_json(port, &request, &report));
    else
        probe_print_text(port, &request, &report);

    /* Many nodes have an unused port, which must not spoil the verdict on the others. */
    bool is_unused = report.status == PROBE_PORT_DOWN || report.status == PROBE_UNSUPPORTED;
    session->ports++;
    session->measured += report.status == PROBE_OK;
    session->slow += probe_is_slow(&report);
    session->failed += probe_failed(report.status);
    session->missed += report.status != PROBE_OK && !is_unused;
    return 0;
}

static int probe_device(struct session *session, const struct host *host, const char *name)
{
    struct device *device = device_new(host, name);
    int r = 0;

    if (!device)
        return log_failure(-ENOMEM, "out of memory");
    device_begin_poll(device);
    bool wanted = session->device ||
                  (collector_suits(collectors[collector_index("probe")], device) && !device_is_subdevice(device));
    device_end_poll(device);
    FOREACH_N (port, device->ports, device->port_count)
        if (r == 0 && wanted && (session->port == NO_PORT || session->port == (*port)->number))
            r = probe_one(session, *port);
    device_free(device);
    return r;
}

/* Cuts the port off DEVICE[:PORT]. */
static int parse_operand(char *operand, const struct host *host, const struct names *devices, struct session *session)
{
    if (!names_contain(devices, operand) && (session->port = split_port(operand)) == NO_PORT && strpbrk(operand, ":/"))
        return log_failure(-EINVAL, "expected DEVICE or DEVICE:PORT, such as mlx5_0:1, not '%s'", operand);
    session->device = operand;
    if (names_contain(devices, operand))
        return 0;
    if (!host_wants_device(host, operand))
        return log_failure(-ENODEV, "--device.include or --device.exclude leaves out '%s'", operand);
    return log_failure(-ENODEV, "there is no RDMA device '%s'", operand);
}

static int probe_all(struct session *session, const struct host *host, char *operand)
{
    CLEANUP(names_done) struct names devices = {0};

    if (!host->live)
        return log_failure(-EINVAL, "%s is a recording, which cannot be probed", host->sys.root);

    int r = host_list_devices(host, &devices);
    if (r < 0)
        return log_failure(r, "cannot list the devices: %s", error_text(r));
    if (operand)
        r = parse_operand(operand, host, &devices, session);
    FOREACH_N (name, devices.items, devices.count)
        if (r == 0 && (!session->device || equal(*name, session->device)))
            r = probe_device(session, host, *name);
    if (r < 0 || session->ports > 0)
        return r;
    if (session->port != NO_PORT)
        return log_failure(-ENODEV, "%s has no port %d", session->device, session->port);
    return log_failure(-ENODEV, "there is no RDMA port to probe");
}

static void use_all_allowed_memlock(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        (void)setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int run(struct plan *plan, const char *operand)
{
    AUTO_FREE char *target = operand ? strdup(operand) : NULL;
    struct session session = {.port = NO_PORT, .results = json_object_new_array()};

    use_all_allowed_memlock();
    int r = session.results && (target || !operand) ? probe_all(&session, plan->host, target)
                                                    : log_failure(-ENOMEM, "out of memory");
    if (r == 0 && as_json)
        puts(json_object_to_json_string_ext(session.results, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                                 JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(session.results);
    if (fflush(stdout) != 0 || ferror(stdout))
        r = log_failure(-EIO, "cannot write the results");

    if (session.failed > 0)
        return EXIT_FAILED;
    if (session.slow > 0)
        return EXIT_SLOW;
    return r < 0 || session.missed > 0 || session.measured == 0 ? EXIT_NOT_MEASURED : EXIT_HEALTHY;
}

const struct command probe_command = {
    .name = "probe",
    .help = "Measure bandwidth in loopback, which tests the adapter and PCIe but not the cable",
    .operand = "[DEVICE[:PORT]]",
    .flags = {flags},
    .usage_status = EXIT_NOT_MEASURED,
    .run = run,
};
