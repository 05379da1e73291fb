#include "daemon/poll/profile.h"

#include <strings.h>

#include "lib/util/text.h"

sample_filter *metrics_profile;

enum wanted { ANY_VALUE, IF_ZERO, UNLESS_ZERO };

/* What monitoring/alerts.yml and the fleet dashboard read. A series is kept if any row fits it. */
static const struct lean_series {
    const char *name;
    const char *label, *text; /* if set, the series must have that label */
    enum wanted wanted;
} lean_series[] = {
    {"hca_cable_info"},
    {"hca_check_status", .wanted = UNLESS_ZERO},
    {"hca_check_status", "check", "link_speed"},
    {"hca_check_verdict"},
    {"hca_collector_last_success_timestamp_seconds", "collector", "device"},
    {"hca_collector_last_success_timestamp_seconds", "collector", "process"},
    {"hca_collector_success", .wanted = IF_ZERO},
    {"hca_device_firmware_errors_total", "reporter", "fw_fatal"},
    {"hca_device_info"},
    {"hca_device_temperature_celsius"},
    {"hca_driver_info"},
    {"hca_exporter_build_info"},
    {"hca_exporter_config_last_reload_successful"},
    {"hca_exporter_recording"},
    {"hca_pcie_errors_total", "severity", "correctable"},
    {"hca_pcie_path_rate_bytes_per_second"},
    {"hca_port_carrier_losses_total"},
    {"hca_port_enabled_rate_bytes_per_second"},
    {"hca_port_ethernet_fec_uncorrectable_blocks_total"},
    {"hca_port_ethernet_symbol_errors_total"},
    {"hca_port_fec_uncorrectable_blocks_total"},
    {"hca_port_hw_req_transport_retries_exceeded_total"},
    {"hca_port_info"},
    {"hca_port_link_downed_total"},
    {"hca_port_module_info"},
    {"hca_port_module_receive_power_watts"},
    {"hca_port_rate_bytes_per_second"},
    {"hca_port_raw_error_ratio"},
    {"hca_port_receive_bytes_total"},
    {"hca_port_source_info"},
    {"hca_port_state"},
    {"hca_port_symbol_errors_total"},
    {"hca_port_transmit_bytes_total"},
    {"hca_probe_bandwidth_bytes_per_second"},
    {"hca_probe_ceiling_bytes_per_second"},
};

/* These exist only where a flag asks for them, and serve nothing but to be scraped. */
static const char *const asked_for[] = {"hca_job_", "node_infiniband_"};

static bool fits(const struct lean_series *row, const struct block *block, const struct sample *sample)
{
    if (!equal(row->name, sample->family->name))
        return false;

    const char *text = row->label ? sample_label(block, sample, row->label) : NULL;
    if (row->label && !(text && equal(text, row->text)))
        return false;
    return row->wanted == ANY_VALUE || (value_as_real(sample->value) == 0) == (row->wanted == IF_ZERO);
}

static bool is_lean(const struct block *block, const struct sample *sample)
{
    FOREACH (row, lean_series)
        if (fits(row, block, sample))
            return true;
    FOREACH (prefix, asked_for)
        if (strncmp(sample->family->name, *prefix, strlen(*prefix)) == 0)
            return true;
    return false;
}

const char *parse_metrics_profile(const char *text, UNUSED void *target)
{
    metrics_profile = strcasecmp(text, "lean") == 0 ? is_lean : NULL;
    return metrics_profile || strcasecmp(text, "full") == 0 ? NULL : "full or lean";
}
