#include "daemon/health/catalog.h"

#include <strings.h>

const struct check checks[CHECK_COUNT] = {
    [CHECK_DEVICE_PRESENT] = {"device_present", WAIT_GRACE, "hca_device_info"},
    [CHECK_DEVICE_RESPONSIVE] = {"device_responsive", WAIT_HOLD, "hca_port_state"},
    [CHECK_PORT_STATE] = {"port_state", WAIT_GRACE, "hca_port_state"},
    [CHECK_LINK_SPEED] = {"link_speed", WAIT_HOLD, "hca_port_rate_bytes_per_second"},
    [CHECK_LINK_WIDTH] = {"link_width", WAIT_HOLD, "hca_port_lanes"},
    [CHECK_LINK_FLAP] = {"link_flap", WAIT_NONE, "hca_port_state", true},
    [CHECK_LINK_ERRORS] = {"link_errors", WAIT_HOLD, "hca_port_symbol_errors_total", true},
    [CHECK_COUNTER_SATURATED] = {"counter_saturated", WAIT_HOLD, "hca_port_saturated"},
    [CHECK_BOND_MEMBERS] = {"bond_members", WAIT_GRACE, "hca_port_bond_member_up"},
    [CHECK_PAUSE_STORM] = {"pause_storm", WAIT_HOLD, "hca_port_pause_received_seconds_total", true},
    [CHECK_PCIE_LINK] = {"pcie_link", WAIT_HOLD, "hca_pcie_path_rate_bytes_per_second"},
    [CHECK_PCIE_ERRORS] = {"pcie_errors", WAIT_NONE, "hca_pcie_errors_total", true},
    [CHECK_TEMPERATURE] = {"temperature", WAIT_HOLD, "hca_device_temperature_celsius"},
    [CHECK_FIRMWARE] = {"firmware", WAIT_HOLD, "hca_device_info"},
    [CHECK_DRIVER] = {"driver", WAIT_GRACE, "hca_driver_info"},
    [CHECK_REGISTERABLE_MEMORY] = {"registerable_memory", WAIT_HOLD, "hca_device_registerable_memory_bytes"},
    [CHECK_MEMLOCK] = {"memlock", WAIT_HOLD, "hca_service_memlock_limit_bytes"},
    [CHECK_LOOPBACK_BANDWIDTH] = {"loopback_bandwidth", WAIT_NONE, "hca_probe_bandwidth_bytes_per_second", true},
};

enum check_id check_from_name(const char *name)
{
    enum check_id check = 0;

    while (check < CHECK_COUNT && strcasecmp(name, checks[check].name) != 0)
        check++;
    return check;
}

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

enum status worse_status(enum status own, enum status other)
{
    return other != STATUS_UNKNOWN && other > (own == STATUS_UNKNOWN ? STATUS_HEALTHY : own) ? other : own;
}
