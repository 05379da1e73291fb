/* The checks on the node: its count of adapters and ports, its driver stack, and what jobs inherit. */
#include "daemon/health/judge.h"
#include "lib/node/ofed.h"
#include "lib/util/units.h"

static void check_counts(const struct subject *s)
{
    uint64_t devices = 0, active = 0, unread = 0;
    uint64_t expected_devices = s->config->expected_devices, expected_ports = s->config->expected_active_ports;

    FOREACH_N (device, s->facts->devices, s->facts->device_count) {
        if (device->is_virtual)
            continue;
        devices++;
        unread += !device->answers;
        FOREACH_N (port, device->ports, device->port_count) {
            active += port_is_active(port);
            unread += !is_known(port->state);
        }
    }
    /* A device of which no enabled collector has anything to say is not in the view. */
    if (devices < expected_devices && s->facts->has_identities)
        fault(s, CHECK_DEVICE_PRESENT, STATUS_CRITICAL,
              "The node has %ju RDMA device%s; the configuration expects %ju. Check lspci and the kernel log.",
              (uintmax_t)devices, plural((double)devices), (uintmax_t)expected_devices);
    else if (expected_devices > 0 && devices >= expected_devices)
        pass(s, CHECK_DEVICE_PRESENT);

    if (expected_ports == 0)
        return;
    if (active >= expected_ports)
        pass(s, CHECK_PORT_STATE);
    else if (unread > 0 || !s->facts->has_states)
        cannot_make(s, CHECK_PORT_STATE, "a port's state cannot be read");
    else
        fault(s, CHECK_PORT_STATE, STATUS_CRITICAL,
              "The node has %ju active port%s; the configuration expects %ju. "
              "Check the cables and switch ports of those that are down.",
              (uintmax_t)active, plural((double)active), (uintmax_t)expected_ports);
}

/* OFED's libraries alone, over the kernel's own drivers, are a sound set-up. It has no openibd. */
static bool lacks_ofed_modules(const struct facts *facts)
{
    return facts->ofed_modules_available == 0 && (facts->openibd_state || facts->device_count == 0);
}

/* ofed_info prints 23.10-0.5.5.0 for the modules that call themselves 23.10-0.5.5. */
static bool is_denied(const struct patterns *denied, const char *version)
{
    FOREACH_N (pattern, denied->items, denied->count)
        if (version && (pattern_matches(*pattern, version) ||
                        (pattern_is_literal(*pattern) && ofed_versions_agree(version, *pattern))))
            return true;
    return false;
}

static void check_driver(const struct subject *s)
{
    const struct facts *facts = s->facts;
    /* A boot may start with other modules than it ends with, but waiting mends neither of the first two. */
    struct subject settled = *s;

    settled.settled = true;
    if (same_text(facts->openibd_state, "failed"))
        fault(&settled, CHECK_DRIVER, STATUS_CRITICAL,
              "openibd.service has failed; it should have loaded the drivers. See 'journalctl -u openibd'.");
    else if (lacks_ofed_modules(facts))
        fault(&settled, CHECK_DRIVER, STATUS_WARNING,
              "OFED is installed, but has no modules for the running kernel. "
              "Rebuild them, or boot the kernel that they were built for.");
    else if (is_denied(&s->config->denied_drivers, facts->driver_version))
        fault(s, CHECK_DRIVER, STATUS_WARNING,
              "The loaded driver is version %s, which the configuration denies. Install another.",
              facts->driver_version);
    else if (same_text(facts->driver_stack, "ofed") && facts->driver_version && facts->installed_ofed_version &&
             !ofed_versions_agree(facts->driver_version, facts->installed_ofed_version))
        fault(s, CHECK_DRIVER, STATUS_WARNING,
              "The loaded driver is OFED %s; the installed one is %s. Restart openibd, or reboot.",
              facts->driver_version, facts->installed_ofed_version);
    else if (facts->driver_stack || facts->openibd_state)
        pass(s, CHECK_DRIVER);
}

static void check_memlock(const struct subject *s)
{
    double limit = s->facts->slurmd_memlock;

    if (!same_text(s->facts->slurmd_state, "active"))
        return;
    if (is_known(limit) && !(limit >= s->facts->memory))
        fault(s, CHECK_MEMLOCK, STATUS_WARNING,
              "slurmd.service may lock only %s, and its jobs can register no more; it should be unlimited. "
              "Set LimitMEMLOCK=infinity in its unit.",
              SIZE_TEXT(limit));
    else
        pass(s, CHECK_MEMLOCK);
}

void check_node(const struct subject *s)
{
    check_counts(s);
    check_driver(s);
    check_memlock(s);
}
