/* The systemd units that RDMA depends on, and the memlock limit that jobs inherit from their launcher's. */
#include <fnmatch.h>

#include "collectors/collector.h"
#include "lib/node/systemd.h"
#include "lib/util/log.h"

/* For all of a run's questions together. */
#define TIMEOUT (2 * SECOND)
#define MAX_UNITS 256
#define GLOB_CHARACTERS "*?["

enum { STATE, MEMLOCK, MEMLOCK_READ };

static const struct family families[] = {
    [STATE] = {PER_NODE,
               GAUGE,
               "hca_service_state",
               "1 for the present state of a systemd unit: active, inactive, failed, activating and so on.",
               {"unit", "state"}},
    [MEMLOCK] = {PER_NODE,
                 GAUGE,
                 "hca_service_memlock_limit_bytes",
                 "The limit on locked memory that a job launcher's unit passes on. Absent if unlimited.",
                 {"unit"}},
    /* Tells a unit without a limit from one whose limit could not be read. */
    [MEMLOCK_READ] = {PER_NODE, FACT, "service_memlock_read", NULL, {"unit"}},
};

SHARE_FAMILY(hca_service_state, STATE);
SHARE_FAMILY(hca_service_memlock_limit_bytes, MEMLOCK);
SHARE_FAMILY(fact_service_memlock_read, MEMLOCK_READ);

static struct names units, launchers;

/* As with systemctl, a name without a type is a service's. */
static const char *parse_units(const char *text, void *target)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:_.@\\-!]" GLOB_CHARACTERS;
    static const char *const types[] = {".service", ".target", ".socket", ".mount", ".automount", ".device",
                                        ".timer",   ".path",   ".slice",  ".scope", ".swap"};
    CLEANUP(names_done) struct names given = {0};
    const char *expected = flag_list(text, &given);

    if (expected)
        return expected;
    FOREACH_N (name, given.items, given.count) {
        CLEANUP(buffer_done) struct buffer unit = {0};
        bool has_type = false;

        FOREACH (type, types)
            has_type |= ends_with(*name, *type);
        buffer_printf(&unit, "%s%s", *name, has_type ? "" : ".service");
        if ((*name)[strspn(*name, allowed)] || unit.size > NAME_MAX || strstr(buffer_text(&unit), "@."))
            return "unit names or globs, such as lnet.service or 'opensm@*'";
        if (names_add(target, buffer_text(&unit)) < 0)
            return "less than all memory";
    }
    return NULL;
}

static const struct flag flags[] = {
    {"collector.services.units", "UNITS", NULL, parse_units, &units,
     "Further systemd units to report, as names or globs; repeatable"},
    {"collector.services.launchers", "UNITS", NULL, parse_units, &launchers,
     "Units besides slurmd that start jobs, whose memlock limit is reported; repeatable"},
    {0},
};

#define SLURM "slurmd.service"

/* These are only matched, so that systemd need not look for the missing ones on disk each time. */
static const char *const usual_units[] = {
    "openibd.service",  "rdma.service",   "rdma-load-modules@*.service",
    "rdma-ndd.service", "opensm.service", "opensm@*.service",
    "opensmd.service",  "ibacm.service",  SLURM,
};

struct state {
    struct systemd systemd;
    struct names seen; /* in this run */
};

static bool is_launcher(const char *unit)
{
    bool matches = equal(unit, SLURM);

    FOREACH_N (launcher, launchers.items, launchers.count)
        matches |= fnmatch(*launcher, unit, FNM_NOESCAPE) == 0;
    return matches && ends_with(unit, ".service");
}

static void collect_unit(const struct unit *unit, void *data)
{
    struct collection *c = data;
    struct state *state = c->state;
    uint64_t limit;

    if (names_contain(&state->seen, unit->name) ||
        !got(c, state->seen.count < MAX_UNITS ? names_add(&state->seen, unit->name) : -E2BIG, unit->name))
        return;
    emit(c, &families[STATE], COUNT(1), LABELS(unit->name, unit->state));
    if (!is_launcher(unit->name) || !got(c, systemd_read_memlock(&state->systemd, unit, &limit), unit->name))
        return;
    emit(c, &families[MEMLOCK_READ], COUNT(1), LABELS(unit->name));
    if (limit != UINT64_MAX)
        emit(c, &families[MEMLOCK], COUNT(limit), LABELS(unit->name));
}

static int collect_units(struct collection *c, struct systemd *systemd)
{
    CLEANUP(names_done) struct names patterns = {0};
    CLEANUP(names_done) struct names names = {0};
    const struct names *const given[] = {&units, &launchers};
    int r = 0;

    FOREACH (unit, usual_units)
        if (r == 0)
            r = names_add(&patterns, *unit);
    FOREACH (list, given)
        FOREACH_N (unit, (*list)->items, (*list)->count)
            if (r == 0)
                r = names_add(strpbrk(*unit, GLOB_CHARACTERS) ? &patterns : &names, *unit);
    if (r == 0)
        r = systemd_match_units(systemd, &patterns, collect_unit, c);
    return r < 0 ? r : systemd_find_units(systemd, &names, collect_unit, c);
}

static void collect(struct collection *c)
{
    struct state *state = c->state;

    if (!c->host->live)
        return;
    state->systemd.deadline = c->now + TIMEOUT;

    int r = systemd_connect(&state->systemd, &c->host->root);
    if (r == 0)
        r = collect_units(c, &state->systemd);
    names_done(&state->seen);
    if (r < 0)
        systemd_close(&state->systemd);
    if (systemd_is_absent(r))
        log_once(LOG_INFO, "no systemd to ask over D-Bus (%s); services are not reported", error_text(r));
    else
        got(c, r, "systemd");
}

static void release(void *state)
{
    systemd_close(&((struct state *)state)->systemd);
}

const struct collector services_collector = {
    .name = "services",
    .help = "State of the systemd units that RDMA depends on, and slurmd's memlock limit",
    .scope = SCOPE_NODE,
    .interval = 15 * SECOND,
    .patience = 2 * TIMEOUT,
    .flags = flags,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    .collect = collect,
    .release = release,
};
