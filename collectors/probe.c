/* What each port can really move, measured now and then in loopback while nobody else is using it. */
#include "lib/probe/probe.h"
#include "collectors/collector.h"
#include "lib/util/log.h"
#include "lib/util/units.h"

/* A node can be busy for weeks, and what was measured before then says little about it now. */
#define SKIPS_TO_FORGET 4

enum { STATUS, SUCCESS, BANDWIDTH, CEILING, LATENCY, TIMESTAMP, BYTES };

static const struct family families[] = {
    [STATUS] = {PER_PORT,
                GAUGE,
                "hca_probe_status",
                "1 for the result of the last attempt, or the reason why it was skipped or failed.",
                {"status"}},
    [SUCCESS] = {PER_PORT, GAUGE, "hca_probe_success", "Whether the last loopback run that was not skipped worked."},
    [BANDWIDTH] = {PER_PORT, GAUGE, "hca_probe_bandwidth_bytes_per_second",
                   "RDMA WRITE payload that the port moved to itself. Tests the adapter and PCIe, not the cable."},
    [CEILING] = {PER_PORT, GAUGE, "hca_probe_ceiling_bytes_per_second",
                 "The lesser of the link's data rate and PCIe's usable rate, when the bandwidth was measured."},
    [LATENCY] = {PER_PORT, GAUGE, "hca_probe_latency_seconds",
                 "Median time from posting a 2-byte RDMA WRITE in loopback to its completion."},
    [TIMESTAMP] = {PER_PORT, GAUGE, "hca_probe_timestamp_seconds", "When the loopback run that is shown was made."},
    [BYTES] = {PER_PORT, COUNTER, "hca_probe_bytes_total",
               "Payload that the probe moved, which the port's traffic counters may include in each direction."},
};

SHARE_FAMILY(hca_probe_success, SUCCESS);
SHARE_FAMILY(hca_probe_bandwidth_bytes_per_second, BANDWIDTH);
SHARE_FAMILY(hca_probe_ceiling_bytes_per_second, CEILING);
SHARE_FAMILY(hca_probe_timestamp_seconds, TIMESTAMP);

static void collect_port(struct collection *c, struct port *port);
static void emit_nothing_yet(struct collection *c, struct port *port);

/* The flags below set its times. */
static struct collector_part parts[] = {
    {FAMILIES(families), .when = AT_OWN_PACE, .collect_port = collect_port, .while_waiting = emit_nothing_yet},
};

static const char *parse_interval(const char *text, void *target)
{
    usec_t *value = target;

    return parse_duration(text, value) < 0 || *value == 0 ? "a duration above 0, such as 15m" : NULL;
}

static const char *parse_run_time(const char *text, void *target)
{
    usec_t *value = target;
    bool fits = parse_duration(text, value) == 0 && *value >= 10 * MILLISECOND && *value <= 250 * MILLISECOND;

    return fits ? NULL : "a duration from 10ms to 250ms";
}

static const struct flag flags[] = {
    {"probe.interval", "DURATION", "15m", parse_interval, &parts[0].every.time,
     "How often to probe each port, give or take a tenth"},
    {"probe.initial-delay", "DURATION", "1m", flag_duration, &parts[0].delay,
     "How long to leave a port alone after the start, or after it appears"},
    {"probe.duration", "DURATION", "200ms", parse_run_time, &probe_duration, "How long to measure bandwidth"},
    {0},
};

struct history {
    bool attempted;
    enum probe_status status;
    uint64_t bytes;

    /* The last run that was not skipped. */
    usec_t ran_at;                      /* wall clock; 0 if there is none to show */
    double bandwidth, ceiling, latency; /* 0 if unknown; the bandwidth is known if the run worked */
    unsigned skips_since;
};

static void log_change(const struct port *port, const struct history *history, const struct probe_report *report)
{
    enum probe_status status = report->status;
    bool is_news = !history->attempted || status != history->status;
    bool needs_setting_up = status == PROBE_NO_VERBS || status == PROBE_PERMISSION || status == PROBE_MEMLOCK;
    int level = probe_failed(status) || needs_setting_up                    ? LOG_WARNING
                : status == PROBE_UNSUPPORTED || status == PROBE_NO_ADDRESS ? LOG_INFO
                                                                            : LOG_DEBUG;

    if (status != PROBE_OK)
        log_at(is_news ? level : LOG_DEBUG, "%s: the probe of port %d %s: %s", port->device->name, port->number,
               probe_failed(status) ? "failed" : "was skipped", report->detail);
    else
        log_at(probe_failed(history->status) ? LOG_INFO : LOG_DEBUG, "%s: the probe of port %d measured %s",
               port->device->name, port->number, BIT_RATE_TEXT(probe_bandwidth(report)));
}

static void remember(struct history *history, const struct probe_report *report)
{
    history->attempted = true;
    history->status = report->status;
    history->bytes += report->bytes;
    if (report->status == PROBE_OK || probe_failed(report->status)) {
        history->ran_at = clock_read(CLOCK_REALTIME);
        history->bandwidth = probe_bandwidth(report);
        history->ceiling = probe_ceiling(report);
        history->latency = report->latency;
        history->skips_since = 0;
    } else if (++history->skips_since >= SKIPS_TO_FORGET) {
        history->ran_at = 0;
    }
}

static void emit_known(struct collection *c, const struct family *family, double value)
{
    if (value > 0)
        emit(c, family, REAL(value), NULL);
}

static void emit_history(struct collection *c, const struct history *history)
{
    emit(c, &families[BYTES], COUNT(history->bytes), NULL);
    if (history->attempted)
        emit(c, &families[STATUS], COUNT(1), LABELS(probe_status_name(history->status)));
    if (history->ran_at == 0)
        return;
    emit(c, &families[SUCCESS], COUNT(history->bandwidth > 0), NULL);
    emit(c, &families[TIMESTAMP], REAL(to_seconds(history->ran_at)), NULL);
    emit_known(c, &families[BANDWIDTH], history->bandwidth);
    emit_known(c, &families[CEILING], history->ceiling);
    emit_known(c, &families[LATENCY], history->latency);
}

static bool can_probe(struct collection *c)
{
    if (!c->host->live)
        log_once(LOG_INFO, "a recording cannot be probed");
    return c->host->live && !device_is_subdevice(c->device);
}

static void emit_nothing_yet(struct collection *c, UNUSED struct port *port)
{
    if (can_probe(c))
        emit_history(c, c->port_state);
}

static void collect_port(struct collection *c, struct port *port)
{
    struct history *history = c->port_state;
    struct probe_report report;

    if (!can_probe(c))
        return;
    probe_port(port, &(struct probe_request){.wait_until = c->now + LONGEST_WAIT_FOR_TURN}, &report);
    log_change(port, history, &report);
    remember(history, &report);
    emit_history(c, history);
}

const struct collector probe_collector = {
    .name = "probe",
    .help = "Bandwidth and latency in loopback, measured while the adapter is idle",
    .scope = SCOPE_DEVICE_BACKGROUND,
    .off_by_default = true,
    /* Waiting behind the node's other ports is not being stuck. */
    .patience = LONGEST_WAIT_FOR_TURN + 10 * SECOND,
    .flags = flags,
    FAMILIES(families),
    .port_state_size = sizeof(struct history),
    PARTS(parts),
};
