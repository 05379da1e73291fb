/* Whether the right driver stack is loaded. */
#include "daemon/health/functions.h"
#include "daemon/health/presence.h"
#include "lib/node/ofed.h"

USES_FAMILIES(hca_driver_info, hca_driver_installed_info, hca_driver_ofed_modules_available, hca_service_state,
              fact_driver_has_uverbs);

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
    bool is_comparable = same_text(fact_label(loaded, "stack"), "ofed") && version && installed;
    bool is_from_bundle = is_comparable && ofed_bundle_has_module(installed, version);

    wait_as(s, devices_may_return(s) ? WAIT_RELOAD : WAIT_GRACE);
    if (is_denied(&s->config->denied_drivers, version))
        fault(s, "The loaded driver is version %s, which the configuration denies. Install another.", version);
    else if (is_from_bundle && is_denied(&s->config->denied_drivers, installed))
        fault(s, "The loaded driver is from OFED %s, which the configuration denies. Install another.", installed);
    else if (is_comparable && !is_from_bundle)
        fault(s, "The loaded driver is OFED %s; the installed one is %s. Restart openibd, or reboot.", version,
              installed);
}

/* Whether an adapter lacks its device, or the devices lack the module through which jobs open them. */
static bool devices_are_unusable(const struct subject *s)
{
    FOREACH_N (place, RECORDS(s->history), RECORD_COUNT(s->history))
        if (!(*place)->facts && (*place)->label && !(*place)->is_away)
            return true;
    if (s->facts->device_count > 0)
        return fact_of(s, fact_driver_has_uverbs).value == 0;
    /* The driver collector says nothing on a node that has no adapter. */
    return fact_of(s, hca_driver_info).sample && count_lent_adapters(s).devices == 0;
}

/* It also fails over optional steps, and over a stop that it refuses while the drivers are in use. */
static void blame_openibd(const struct subject *s)
{
    if (devices_are_unusable(s))
        fault_as(s, STATUS_CRITICAL,
                 "openibd.service has failed; it should have loaded the drivers. See 'journalctl -u openibd'.");
    else
        fault(s, "openibd.service has failed, though no adapter lacks its driver. See 'journalctl -u openibd'.");
}

static void judge_node(const struct subject *s)
{
    const char *openibd = fact_label(find_service(s->facts, "openibd.service"), "state");

    if (fact_of(s, hca_driver_info).sample || openibd)
        pass(s);
    if (same_text(openibd, "failed")) {
        blame_openibd(s);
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
    .severities = "warning; critical if `openibd` failed and devices are missing or unusable",
    .judge_node = judge_node,
    .evidence = {&hca_driver_info, &hca_service_state},
};
