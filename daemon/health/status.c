#include "daemon/health/status.h"

#include <strings.h>

const char *status_name(enum status status)
{
    static const char *const names[] = {"healthy", "warning", "critical", "unknown"};

    return names[status];
}

enum status status_from_name(const char *name)
{
    enum status status = name ? STATUS_HEALTHY : STATUS_UNKNOWN;

    while (status < STATUS_UNKNOWN && strcasecmp(name, status_name(status)) != 0)
        status++;
    return status;
}

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
        [CAUSE_PENDING] = "pending", [CAUSE_BLIND] = "blind", [CAUSE_STARTING] = "starting", [CAUSE_ERROR] = "error"};

    return names[cause];
}

enum status worse_status(enum status a, enum status b)
{
    static const int ranks[] = {[STATUS_UNKNOWN] = 1, [STATUS_WARNING] = 2, [STATUS_CRITICAL] = 3};

    return ranks[b] > ranks[a] ? b : a;
}

const char *parse_severity(const char *text, void *target)
{
    enum status status = *(enum status *)target = status_from_name(text);

    return status == STATUS_WARNING || status == STATUS_CRITICAL ? NULL : "warning or critical";
}
