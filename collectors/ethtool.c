/* Flow control, discards and signal quality of Ethernet ports, under one set of names for every driver. */
#include "lib/net/ethtool.h"
#include "collectors/physical.h"
#include "collectors/totals.h"
#include "lib/net/combined.h"
#include "lib/net/ethtool_netlink.h"
#include "lib/util/log.h"

/* In runs. ice logs each FEC query that its firmware refuses. */
#define LONGEST_FEC_WAIT 16

enum { SPEED = STATISTICS, MEMBER_ERRORS };

#define TOTAL(name, help, ...)                                                                                         \
    {                                                                                                                  \
        PER_PORT, COUNTER, "hca_port_" name "_total", help,                                                            \
        {                                                                                                              \
            __VA_ARGS__                                                                                                \
        }                                                                                                              \
    }
#define PLAIN(name, help) TOTAL(name, help, NULL)
#define BY_PRIORITY(name, help) TOTAL(name, help, "priority")

static const struct family families[] = {
    [PAUSE_FRAMES_IN] = BY_PRIORITY("pause_received_frames", "Pause frames from the switch."),
    [PAUSE_FRAMES_OUT] = BY_PRIORITY("pause_transmitted_frames", "Pause frames sent to the switch."),
    [PAUSE_TIME_IN] = BY_PRIORITY("pause_received_seconds",
                                  "Time for which the switch paused the port; of a bond, its most paused member."),
    [PAUSE_TIME_OUT] = BY_PRIORITY("pause_transmitted_seconds",
                                   "Time for which the port paused the switch; of a bond, its most pausing member."),
    [PRIORITY_BYTES_IN] = BY_PRIORITY("priority_receive_bytes", "Bytes received with this priority."),
    [PRIORITY_BYTES_OUT] = BY_PRIORITY("priority_transmit_bytes", "Bytes sent with this priority."),
    [PRIORITY_DISCARDS] =
        BY_PRIORITY("priority_receive_discards", "Received packets of this priority dropped for lack of port buffers."),
    [PRIORITY_BUFFER_DISCARDS] = BY_PRIORITY("priority_buffer_discards",
                                             "Received packets of this priority dropped for lack of per-host buffers."),
    [PRIORITY_CONGESTION_DISCARDS] = BY_PRIORITY("priority_congestion_discards",
                                                 "Received packets of this priority dropped for per-host congestion."),
    [ECN_MARKS] =
        BY_PRIORITY("priority_ecn_marked_packets", "Received packets that the adapter itself marked with ECN."),
    [LANE_CORRECTED_BITS] = TOTAL("ethernet_fec_lane_bit_corrections", "Bits that FEC corrected on the lane.", "lane"),
    [WIRE_BYTES_IN] = PLAIN("ethernet_receive_bytes", "Bytes received on the wire, RDMA or not."),
    [WIRE_BYTES_OUT] = PLAIN("ethernet_transmit_bytes", "Bytes sent on the wire, RDMA or not."),
    [DISCARDS_IN] = PLAIN("ethernet_receive_discards", "Good packets that the port received and dropped."),
    [DISCARDS_OUT] = PLAIN("ethernet_transmit_discards", "Packets that the port dropped instead of sending."),
    [PAUSE_STORM_WARNINGS] = PLAIN("pause_storm_warnings", "Times that the port kept sending pauses for long."),
    [PAUSE_STORM_ERRORS] = PLAIN("pause_storm_errors", "Times that the port sent pauses for so long that it gave up."),
    [LINK_DOWNS] = PLAIN("ethernet_link_downs", "Times that the physical link went down."),
    [CRC_ERRORS] = PLAIN("ethernet_crc_errors", "Frames received with a bad checksum."),
    [PCS_SYMBOL_ERRORS] = PLAIN("ethernet_symbol_errors", "Symbol errors that FEC did not correct."),
    [CORRECTED_BITS] = PLAIN("ethernet_fec_bit_corrections", "Bits that FEC corrected."),
    [CORRECTED_BLOCKS] = PLAIN("ethernet_fec_corrected_blocks", "Blocks that FEC corrected."),
    [UNCORRECTABLE_BLOCKS] = PLAIN("ethernet_fec_uncorrectable_blocks", "Blocks that FEC could not correct."),
    [PCIE_SIGNAL_ERRORS_IN] = PLAIN("pcie_receive_signal_errors", "PCIe signal errors that the adapter saw."),
    [PCIE_SIGNAL_ERRORS_OUT] = PLAIN("pcie_transmit_signal_errors", "PCIe signal errors that the other end saw."),
    [PCIE_OVERFLOWS] = PLAIN("pcie_overflow_discards", "Received packets dropped because PCIe could not take them."),
    [PCIE_READ_STALL_SECONDS] = PLAIN("pcie_read_stalled_seconds",
                                      "Seconds in which the adapter's PCIe reads were stalled over 30% of the time."),
    [PCIE_WRITE_STALL_SECONDS] = PLAIN("pcie_write_stalled_seconds",
                                       "Seconds in which the adapter's PCIe writes were stalled over 30% of the time."),
    [PCIE_READ_STALL_PERCENT] = {PER_PORT, GAUGE, "hca_port_pcie_read_stalled_ratio",
                                 "Share of the second before the reading in which PCIe reads were stalled."},
    [PCIE_WRITE_STALL_PERCENT] = {PER_PORT, GAUGE, "hca_port_pcie_write_stalled_ratio",
                                  "Share of the second before the reading in which PCIe writes were stalled."},
    [SPEED] = {PER_PORT,
               GAUGE,
               "hca_port_interface_speed_bytes_per_second",
               "Speed of a physical interface while it has a link.",
               {"interface"}},
    [MEMBER_ERRORS] = TOTAL("bond_member_errors", "This member's crc, symbol and fec_uncorrectable errors.", "bond",
                            "member", "error"),
};

SHARE_FAMILY(hca_port_pause_received_seconds_total, PAUSE_TIME_IN);
SHARE_FAMILY(hca_port_pause_transmitted_seconds_total, PAUSE_TIME_OUT);
SHARE_FAMILY(hca_port_pause_storm_errors_total, PAUSE_STORM_ERRORS);
SHARE_FAMILY(hca_port_ethernet_link_downs_total, LINK_DOWNS);
SHARE_FAMILY(hca_port_ethernet_crc_errors_total, CRC_ERRORS);
SHARE_FAMILY(hca_port_ethernet_symbol_errors_total, PCS_SYMBOL_ERRORS);
SHARE_FAMILY(hca_port_ethernet_fec_uncorrectable_blocks_total, UNCORRECTABLE_BLOCKS);

/* A statistic that is not listed is a sum over a bond's members, in the driver's unit. */
static const struct treatment {
    enum combination combination;
    double steps_per_unit;
    const char *member_error; /* it blames a cable, so a bond shows it for each member too */
} treatments[STATISTICS] = {
    [PAUSE_TIME_IN] = {LARGEST, SECOND},
    [PAUSE_TIME_OUT] = {LARGEST, SECOND},
    [CRC_ERRORS] = {.member_error = "crc"},
    [PCS_SYMBOL_ERRORS] = {.member_error = "symbol"},
    [UNCORRECTABLE_BLOCKS] = {.member_error = "fec_uncorrectable"},
    /* The members of a bond are functions of one adapter, with one PCIe link. */
    [PCIE_SIGNAL_ERRORS_IN] = {LARGEST},
    [PCIE_SIGNAL_ERRORS_OUT] = {LARGEST},
    [PCIE_OVERFLOWS] = {LARGEST},
    [PCIE_READ_STALL_SECONDS] = {LARGEST},
    [PCIE_WRITE_STALL_SECONDS] = {LARGEST},
    [PCIE_READ_STALL_PERCENT] = {LARGEST, 100},
    [PCIE_WRITE_STALL_PERCENT] = {LARGEST, 100},
};

static const char *const slot_names[SLOTS] = {"0", "1", "2", "3", "4", "5", "6", "7", [WHOLE_LINK] = "global"};

struct port_state {
    struct backoff fec[MAX_PHYSICAL_INTERFACES];
    struct error_window windows[MAX_PHYSICAL_INTERFACES];
    unsigned used_priorities; /* a bit for each that has ever counted something */
};

/* One run's readings of a port. */
struct sweep {
    struct interfaces interfaces;
    struct statistics statistics[MAX_PHYSICAL_INTERFACES];
    double speeds[MAX_PHYSICAL_INTERFACES]; /* 0 if unknown */
};

static void read_interface(struct collection *c, const struct interface *interface, struct backoff *fec,
                           struct statistics *statistics, double *speed)
{
    const struct rounds *rounds = &c->device->rounds;
    const struct pci_model *model = pci_model_find(c->device->pci_id);
    const struct ethernet_driver *driver = NULL;
    int r = ethtool_identify(&c->host->sys, interface->name, &driver);

    if (r == -ENODEV || !got_optional(c, r, interface->name))
        return;
    r = ethtool_read_speed(interface->name, speed);
    bool has_link = r != -ENOLINK;
    if (has_link && got_optional(c, r, "the speed"))
        emit(c, &families[SPEED], REAL(*speed), LABELS(interface->name));
    if (!driver) {
        log_once(LOG_INFO, "%s: its driver has no ethtool statistics that are known here", interface->name);
        return;
    }
    if (!got(c, ethtool_read_statistics(interface->name, driver, statistics), "the statistics"))
        return;
    statistics_drop_untrue(statistics, driver, model && model->kind == MODEL_VIRTUAL_FUNCTION);
    if (!driver->has_fec_query || !has_link)
        return;

    r = backoff_check(fec, rounds);
    if (r == 0)
        r = backoff_record(fec, rounds, ethtool_read_fec(interface->index, statistics), LONGEST_FEC_WAIT);
    got_optional(c, r, "the FEC counts");
}

static void collect_series(struct collection *c, const struct sweep *sweep, enum statistic statistic, size_t slot)
{
    const struct treatment *treatment = &treatments[statistic];
    const struct family *family = &families[statistic];
    struct part parts[MAX_PHYSICAL_INTERFACES];
    unsigned wrap_bits = NEVER_WRAPS;
    uint64_t total;

    for (size_t i = 0; i < sweep->interfaces.count; i++) {
        const struct statistic_reading *reading = &sweep->statistics[i].of[statistic][slot];

        parts[i] = (struct part){sweep->interfaces.items[i].index, reading->known, reading->value};
        wrap_bits = MAX(wrap_bits, reading->wrap_bits);
    }

    /* A gauge is a counter without a past. */
    const struct totals *totals = family->type == GAUGE ? &(struct totals){0} : &c->device->totals;
    const char *const *labels = LABELS(slot_names[slot]);
    const total_key key = total_key_with(total_key_of(c->port->number, family->name), slot_names[slot]);
    if (!combined_update_kept(totals, key, parts, sweep->interfaces.count, treatment->combination, wrap_bits, &total))
        return;
    emit_keyed(c, family, (int)slot,
               treatment->steps_per_unit > 0 ? REAL((double)total / treatment->steps_per_unit) : COUNT(total), labels);

    for (size_t i = 0; treatment->member_error && i < sweep->interfaces.count; i++) {
        const struct interface *member = &sweep->interfaces.items[i];

        if (*member->bond && parts[i].known)
            emit_total(c, &families[MEMBER_ERRORS], parts[i].reading, wrap_bits,
                       LABELS(member->bond, member->name, treatment->member_error));
    }
}

/* Drivers list these for all eight priorities, of which a site uses two or three. */
static bool is_for_used_priorities(enum statistic statistic)
{
    return statistic >= PRIORITY_BYTES_IN && statistic <= ECN_MARKS;
}

static unsigned find_used_priorities(const struct statistics *statistics)
{
    unsigned used = 0;

    for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
        for (size_t slot = 0; is_for_used_priorities(statistic) && slot < SLOTS; slot++)
            used |= (unsigned)(statistics->of[statistic][slot].value > 0) << slot;
    return used;
}

static void collect_port(struct collection *c, struct port *port)
{
    struct port_state *state = c->port_state;
    AUTO_FREE struct sweep *sweep = NULL;
    struct interfaces interfaces;
    int r = port_find_ethtool_interfaces(port, &interfaces);

    if (r == 0 && interfaces.count == 0)
        return;
    if (r < 0 || !(sweep = calloc(1, sizeof(*sweep)))) {
        got(c, r < 0 ? r : -ENOMEM, "the interfaces");
        return;
    }

    sweep->interfaces = interfaces;
    for (size_t i = 0; i < interfaces.count; i++) {
        read_interface(c, &interfaces.items[i], &state->fec[i], &sweep->statistics[i], &sweep->speeds[i]);
        emit_interface_signal(c, &interfaces.items[i], &sweep->statistics[i], sweep->speeds[i], &state->windows[i]);
        state->used_priorities |= find_used_priorities(&sweep->statistics[i]);
    }
    for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
        for (size_t slot = 0; slot < SLOTS; slot++)
            if (!is_for_used_priorities(statistic) || state->used_priorities >> slot & 1)
                collect_series(c, sweep, statistic, slot);
}

static void explain_missing_links(struct collection *c, struct port *port)
{
    struct interfaces interfaces;

    if (port_find_ethtool_interfaces(port, &interfaces) < 0)
        return;
    FOREACH_N (interface, interfaces.items, interfaces.count) {
        const struct ethernet_driver *driver;
        struct interface_signs signs;
        struct link_state link;

        if (interface_read_signs(&c->host->sys, interface->name, &signs) < 0 || signs.is_up)
            continue;
        if (!(signs.flags & IFF_UP))
            emit_diagnosis(c, interface->name, (struct diagnosis){PROBLEM_DISABLED, "the interface is set down"}, NULL);
        else if (ethtool_identify(&c->host->sys, interface->name, &driver) == 0 &&
                 ethtool_read_link_state(interface->index, &link) == 0)
            emit_diagnosis(c, interface->name, diagnose_link_state(link.state, link.substate), NULL);
    }
}

static const struct collector_part parts[] = {
    {FAMILIES(families), .every = EVERY_POLL, .collect_port = collect_port},
    {PHY_ROWS(PHY_DIAGNOSIS, PHY_DIAGNOSIS), .every = EVERY_POLL, .when = ON_LINK_CHANGE,
     .collect_port = explain_missing_links},
};

const struct collector ethtool_collector = {
    .name = "ethtool",
    .help = "Pause frames, discards, CRC and FEC errors of Ethernet ports, and what the kernel has of phy's metrics",
    .scope = SCOPE_DEVICE_BACKGROUND,
    .interval = MINUTE,
    FAMILIES(families),
    .port_state_size = sizeof(struct port_state),
    PARTS(parts),
};
