#include "lib/probe/report.h"

#include <stdarg.h>
#include <stdio.h>

const char *probe_status_name(enum probe_status status)
{
    static const char *const names[PROBE_STATUSES] = {
        [PROBE_OK] = "ok",
        [PROBE_BUSY] = "busy",
        [PROBE_QUEUED] = "queued",
        [PROBE_PORT_DOWN] = "port_down",
        [PROBE_NO_ADDRESS] = "no_address",
        [PROBE_REMOVED] = "removed",
        [PROBE_UNSUPPORTED] = "unsupported",
        [PROBE_NO_VERBS] = "no_verbs",
        [PROBE_PERMISSION] = "permission",
        [PROBE_MEMLOCK] = "memlock",
        [PROBE_SETUP_FAILED] = "setup_failed",
        [PROBE_TRANSFER_FAILED] = "transfer_failed",
        [PROBE_TIMEOUT] = "timeout",
        [PROBE_CORRUPT] = "corrupt",
    };

    return names[status];
}

bool probe_end(struct probe_report *report, enum probe_status status, const char *format, ...)
{
    va_list arguments;

    report->status = status;
    va_start(arguments, format);
    vsnprintf(report->detail, sizeof(report->detail), format, arguments);
    va_end(arguments);
    return false;
}

double probe_bandwidth(const struct probe_report *report)
{
    double best = 0;

    FOREACH_N (point, report->points, report->point_count)
        best = MAX(best, point->bandwidth);
    return best;
}

double probe_ceiling(const struct probe_report *report)
{
    if (report->is_software)
        return 0;
    /* PCIe alone is no ceiling: a slot is often far faster than the link. */
    return report->pcie_rate > 0 ? MIN(report->link_rate, report->pcie_rate) : report->link_rate;
}

bool probe_is_slow(const struct probe_report *report)
{
    return report->status == PROBE_OK && probe_bandwidth(report) < PROBE_HEALTHY_SHARE * probe_ceiling(report);
}
