#include "lib/net/statistics.h"

#include "lib/util/text.h"

static const struct statistic_name mlx5[] = {
    {"rx_prio#_pause", PAUSE_FRAMES_IN},
    {"tx_prio#_pause", PAUSE_FRAMES_OUT},
    {"rx_prio#_pause_duration", PAUSE_TIME_IN},
    {"tx_prio#_pause_duration", PAUSE_TIME_OUT},
    {"rx_global_pause", PAUSE_FRAMES_IN},
    {"tx_global_pause", PAUSE_FRAMES_OUT},
    {"rx_global_pause_duration", PAUSE_TIME_IN},
    {"tx_global_pause_duration", PAUSE_TIME_OUT},
    {"rx_prio#_bytes", PRIORITY_BYTES_IN},
    {"tx_prio#_bytes", PRIORITY_BYTES_OUT},
    {"rx_prio#_discards", PRIORITY_DISCARDS},
    {"rx_prio#_buf_discard", PRIORITY_BUFFER_DISCARDS},
    {"rx_prio#_cong_discard", PRIORITY_CONGESTION_DISCARDS},
    {"rx_prio#_marked", ECN_MARKS},
    {"rx_err_lane_#_phy", LANE_CORRECTED_BITS},
    {"rx_bytes_phy", WIRE_BYTES_IN},
    {"tx_bytes_phy", WIRE_BYTES_OUT},
    {"rx_discards_phy", DISCARDS_IN},
    {"tx_discards_phy", DISCARDS_OUT},
    {"tx_pause_storm_warning_events", PAUSE_STORM_WARNINGS},
    {"tx_pause_storm_error_events", PAUSE_STORM_ERRORS},
    {"link_down_events_phy", LINK_DOWNS, 32},
    {"rx_crc_errors_phy", CRC_ERRORS},
    {"rx_pcs_symbol_err_phy", PCS_SYMBOL_ERRORS},
    {"rx_corrected_bits_phy", CORRECTED_BITS},
    {"rx_pci_signal_integrity", PCIE_SIGNAL_ERRORS_IN, 32},
    {"tx_pci_signal_integrity", PCIE_SIGNAL_ERRORS_OUT, 32},
    {"outbound_pci_buffer_overflow", PCIE_OVERFLOWS},
    {"outbound_pci_stalled_rd_events", PCIE_READ_STALL_SECONDS, 32},
    {"outbound_pci_stalled_wr_events", PCIE_WRITE_STALL_SECONDS, 32},
    {"outbound_pci_stalled_rd", PCIE_READ_STALL_PERCENT},
    {"outbound_pci_stalled_wr", PCIE_WRITE_STALL_PERCENT},
    {"module_unplug", MODULE_UNPLUGS},
    {"module_bus_stuck", MODULE_BUS_FAULTS},
    {"module_high_temp", MODULE_OVERHEATINGS},
    {"module_bad_shorted", MODULE_SHORTS},
};

static const struct statistic_name mlx4[] = {
    {"rx_pause_prio_#", PAUSE_FRAMES_IN},
    {"tx_pause_prio_#", PAUSE_FRAMES_OUT},
    {"rx_pause_duration_prio_#", PAUSE_TIME_IN},
    {"tx_pause_duration_prio_#", PAUSE_TIME_OUT},
    {"rx_pause", PAUSE_FRAMES_IN},
    {"tx_pause", PAUSE_FRAMES_OUT},
    {"rx_pause_duration", PAUSE_TIME_IN},
    {"tx_pause_duration", PAUSE_TIME_OUT},
    {"rx_prio_#_bytes", PRIORITY_BYTES_IN},
    {"tx_prio_#_bytes", PRIORITY_BYTES_OUT},
    {"rx_bytes_phy", WIRE_BYTES_IN},
    {"tx_bytes_phy", WIRE_BYTES_OUT},
    {"rx_fifo_errors", DISCARDS_IN, 32},
    {"tx_dropped", DISCARDS_OUT},
    {"rx_crc_errors", CRC_ERRORS, 32},
};

static const struct statistic_name bnxt[] = {
    {"rx_pfc_ena_frames_pri#", PAUSE_FRAMES_IN},
    {"tx_pfc_ena_frames_pri#", PAUSE_FRAMES_OUT},
    {"pfc_pri#_rx_duration_us", PAUSE_TIME_IN},
    {"pfc_pri#_tx_duration_us", PAUSE_TIME_OUT},
    {"rx_pause_frames", PAUSE_FRAMES_IN},
    {"tx_pause_frames", PAUSE_FRAMES_OUT},
    {"rx_bytes_pri#", PRIORITY_BYTES_IN},
    {"tx_bytes_pri#", PRIORITY_BYTES_OUT},
    {"rx_bytes", WIRE_BYTES_IN},
    {"tx_bytes", WIRE_BYTES_OUT},
    {"rx_stat_discard", DISCARDS_IN},
    {"tx_stat_discard", DISCARDS_OUT},
    {"rx_fcs_err_frames", CRC_ERRORS},
    {"rx_pcs_symbol_err", PCS_SYMBOL_ERRORS},
    {"rx_corrected_bits", CORRECTED_BITS},
    {"rx_fec_corrected_blocks", CORRECTED_BLOCKS},
    {"rx_fec_uncorrectable_blocks", UNCORRECTABLE_BLOCKS},
};

static const struct statistic_name ionic[] = {
    {"rx_pripause_#_1us_count", PAUSE_TIME_IN}, {"tx_pripause_#_1us_count", PAUSE_TIME_OUT},
    {"frames_rx_pause", PAUSE_FRAMES_IN},       {"frames_tx_pause", PAUSE_FRAMES_OUT},
    {"rx_pause_1us_count", PAUSE_TIME_IN},      {"octets_rx_all", WIRE_BYTES_IN},
    {"octets_tx_total", WIRE_BYTES_OUT},        {"frames_rx_dropped", DISCARDS_IN},
    {"frames_rx_bad_fcs", CRC_ERRORS},
};

/* Intel counts the frames that stop traffic apart from those that let it go on; the others count both. */
static const struct statistic_name ice[] = {
    {"rx_priority_#_xoff.nic", PAUSE_FRAMES_IN},
    {"rx_priority_#_xon.nic", PAUSE_FRAMES_IN},
    {"tx_priority_#_xoff.nic", PAUSE_FRAMES_OUT},
    {"tx_priority_#_xon.nic", PAUSE_FRAMES_OUT},
    {"link_xoff_rx.nic", PAUSE_FRAMES_IN},
    {"link_xon_rx.nic", PAUSE_FRAMES_IN},
    {"link_xoff_tx.nic", PAUSE_FRAMES_OUT},
    {"link_xon_tx.nic", PAUSE_FRAMES_OUT},
    {"rx_bytes.nic", WIRE_BYTES_IN},
    {"tx_bytes.nic", WIRE_BYTES_OUT},
    {"rx_dropped.nic", DISCARDS_IN},
    {"tx_dropped_link_down.nic", DISCARDS_OUT},
    {"rx_crc_errors.nic", CRC_ERRORS},
    {"illegal_bytes.nic", PCS_SYMBOL_ERRORS},
};

/* What virtual machines have under Soft-RoCE. */
static const struct statistic_name e1000[] = {
    {"rx_flow_control_xoff", PAUSE_FRAMES_IN},
    {"rx_flow_control_xon", PAUSE_FRAMES_IN},
    {"tx_flow_control_xoff", PAUSE_FRAMES_OUT},
    {"tx_flow_control_xon", PAUSE_FRAMES_OUT},
    {"rx_bytes", WIRE_BYTES_IN},
    {"tx_bytes", WIRE_BYTES_OUT},
    {"rx_missed_errors", DISCARDS_IN},
    {"rx_crc_errors", CRC_ERRORS},
};

static const struct ethernet_driver drivers[] = {
    {"mlx5_core", mlx5, LENGTH(mlx5), .has_fec_query = true, .shows_refusals_as_zeros = true},
    {"mlx5_core[ib_ipoib]", mlx5, LENGTH(mlx5), .shows_refusals_as_zeros = true},
    {"mlx4_en", mlx4, LENGTH(mlx4)},
    {"bnxt_en", bnxt, LENGTH(bnxt), .counts_bytes_by_queue = true},
    {"ionic", ionic, LENGTH(ionic)},
    {"ice", ice, LENGTH(ice), .has_fec_query = true},
    {"e1000", e1000, LENGTH(e1000)},
};

const struct ethernet_driver *ethernet_driver_find(const char *name)
{
    FOREACH (driver, drivers)
        if (equal(driver->name, name))
            return driver;
    return NULL;
}

/* The slot, or -1 if the name does not match. */
static int match(const char *pattern, const char *name)
{
    int slot = WHOLE_LINK;

    for (; *pattern; pattern++, name++)
        if (*pattern == '#' && *name >= '0' && *name < '0' + WHOLE_LINK)
            slot = *name - '0';
        else if (*pattern == '#' || *pattern != *name)
            return -1;
    return *name ? -1 : slot;
}

void statistics_take(struct statistics *statistics, const struct ethernet_driver *driver, const char *name,
                     uint64_t value)
{
    /* It is how mlx4 shows what its firmware does not count. */
    if (value == UINT64_MAX)
        return;
    FOREACH_N (row, driver->names, driver->name_count) {
        int slot = match(row->pattern, name);

        if (slot < 0)
            continue;
        struct statistic_reading *reading = &statistics->of[row->statistic][slot];
        *reading = (struct statistic_reading){reading->value + value, row->wrap_bits, true};
        return;
    }
}

static bool is_all_zero(const struct statistics *statistics)
{
    FOREACH (slots, statistics->of)
        FOREACH (reading, *slots)
            if (reading->value != 0)
                return false;
    return true;
}

/* Priorities that share a queue each show all of its bytes. The lowest keeps them, so that their sum is true. */
static void drop_repeats(struct statistics *statistics)
{
    struct statistic_reading *in = statistics->of[PRIORITY_BYTES_IN], *out = statistics->of[PRIORITY_BYTES_OUT];

    for (size_t slot = WHOLE_LINK; slot-- > 1;)
        for (size_t lower = 0; lower < slot; lower++)
            if (in[slot].value == in[lower].value && out[slot].value == out[lower].value)
                in[slot].known = out[slot].known = false;
}

void statistics_drop_untrue(struct statistics *statistics, const struct ethernet_driver *driver, bool is_in_guest)
{
    struct statistic_reading *link_downs = &statistics->of[LINK_DOWNS][WHOLE_LINK];

    if (driver->counts_bytes_by_queue)
        drop_repeats(statistics);
    if (!driver->shows_refusals_as_zeros)
        return;
    /* A port that ever had a link has counted something, unless we may not know. */
    if (is_all_zero(statistics))
        *statistics = (struct statistics){0};
    else if (is_in_guest && link_downs->value == 0)
        link_downs->known = false;
}
