/* Whether the right driver stack is loaded. */
#include "daemon/health/presence.h"
#include "lib/node/ofed.h"

USES_FAMILIES(hca_driver_info, hca_driver_installed_info, hca_driver_ofed_modules_available, hca_service_state);

/* ofed_info prints 23.10-0.5.5.0 for the modules that call themselves 23.10-0.5.5. */
static bool is_denied(const struct patterns *denied, const char *version)
{
    FOREACH_N (pattern, denied->items, denied->count)
        if (version && (pattern_matches(*pattern, version) ||
                        (pattern_is_literal(*pattern) && ofed_versions_agree(version, *pattern))))
            return true;
    return false;
}

/* A boot may start with other modules than it ends with. */
static void judge_versions(const struct subject *s)
{
    struct fact loaded = fact_of(s, hca_driver_info);
    const char *version = fact_label(loaded, "version");
    const char *installed = fact_label(fact_of(s, hca_driver_installed_info), "ofed_version");

    wait_as(s, devices_may_return(s) ? WAIT_RELOAD : WAIT_GRACE);
    if (is_denied(&s->config->denied_drivers, version))
        fault(s, "The loaded driver is version %s, which the configuration denies. Install another.", version);
    else if (same_text(fact_label(loaded, "stack"), "ofed") && version && installed &&
             !ofed_versions_agree(version, installed))
        fault(s, "The loaded driver is OFED %s; the installed one is %s. Restart openibd, or reboot.", version,
              installed);
}

static void judge_node(const struct subject *s)
{
    const char *openibd = fact_label(find_service(s->facts, "openibd.service"), "state");

    if (fact_of(s, hca_driver_info).sample || openibd)
        pass(s);
    if (same_text(openibd, "failed")) {
        fault_as(s, STATUS_CRITICAL,
                 "openibd.service has failed; it should have loaded the drivers. See 'journalctl -u openibd'.");
    } else if (is_openibd_at_work(s->facts)) {
        wait_as(s, s->settled ? WAIT_HOLD : WAIT_RELOAD);
        fault(s, "openibd.service is still %s; that should take a few minutes at most. See 'journalctl -u openibd'.",
              openibd);
    } else if (fact_of(s, hca_driver_ofed_modules_available).value == 0 && (openibd || s->facts->device_count == 0)) {
        /* OFED's libraries alone, over the kernel's own drivers, are a sound set-up. It has no openibd. */
        fault(s, "OFED is installed, but has no modules for the running kernel. "
                 "Rebuild them, or boot the kernel that they were built for.");
    } else {
        judge_versions(s);
    }
}

const struct check driver_check = {
    .name = "driver",
    .finds = "`openibd.service` failed or stuck, no OFED modules for the running kernel, a denied version, or a "
             "loaded OFED that is not the installed one",
    .advice = "As the finding says",
    .severity = STATUS_WARNING,
    .severities = "warning; critical if `openibd` failed",
    .judge_node = judge_node,
    .evidence = {&hca_driver_info, &hca_service_state},
};
