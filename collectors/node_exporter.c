/* node_exporter's InfiniBand families with its values, quirks included, so that existing dashboards keep working. */
#include "collectors/collector.h"

/* Metric, folder, file, factor. */
#define COUNTERS(X)                                                                                                    \
    X("excessive_buffer_overrun_errors", counters, "excessive_buffer_overrun_errors", 1)                               \
    X("link_downed", counters, "link_downed", 1)                                                                       \
    X("link_error_recovery", counters, "link_error_recovery", 1)                                                       \
    X("local_link_integrity_errors", counters, "local_link_integrity_errors", 1)                                       \
    X("multicast_packets_received", counters, "multicast_rcv_packets", 1)                                              \
    X("multicast_packets_transmitted", counters, "multicast_xmit_packets", 1)                                          \
    X("port_constraint_errors_received", counters, "port_rcv_constraint_errors", 1)                                    \
    X("port_constraint_errors_transmitted", counters, "port_xmit_constraint_errors", 1)                                \
    X("port_data_received_bytes", counters, "port_rcv_data", 4)                                                        \
    X("port_data_transmitted_bytes", counters, "port_xmit_data", 4)                                                    \
    X("port_discards_received", counters, "port_rcv_discards", 1)                                                      \
    X("port_discards_transmitted", counters, "port_xmit_discards", 1)                                                  \
    X("port_errors_received", counters, "port_rcv_errors", 1)                                                          \
    X("port_packets_received", counters, "port_rcv_packets", 1)                                                        \
    X("port_packets_transmitted", counters, "port_xmit_packets", 1)                                                    \
    X("port_receive_remote_physical_errors", counters, "port_rcv_remote_physical_errors", 1)                           \
    X("port_receive_switch_relay_errors", counters, "port_rcv_switch_relay_errors", 1)                                 \
    X("port_transmit_wait", counters, "port_xmit_wait", 1)                                                             \
    X("symbol_error", counters, "symbol_error", 1)                                                                     \
    X("unicast_packets_received", counters, "unicast_rcv_packets", 1)                                                  \
    X("unicast_packets_transmitted", counters, "unicast_xmit_packets", 1)                                              \
    X("vl15_dropped", counters, "VL15_dropped", 1)                                                                     \
    X("legacy_data_received_bytes", counters_ext, "port_rcv_data_64", 4)                                               \
    X("legacy_data_transmitted_bytes", counters_ext, "port_xmit_data_64", 4)                                           \
    X("legacy_multicast_packets_received", counters_ext, "port_multicast_rcv_packets", 1)                              \
    X("legacy_multicast_packets_transmitted", counters_ext, "port_multicast_xmit_packets", 1)                          \
    X("legacy_packets_received", counters_ext, "port_rcv_packets_64", 1)                                               \
    X("legacy_packets_transmitted", counters_ext, "port_xmit_packets_64", 1)                                           \
    X("legacy_unicast_packets_received", counters_ext, "port_unicast_rcv_packets", 1)                                  \
    X("legacy_unicast_packets_transmitted", counters_ext, "port_unicast_xmit_packets", 1)                              \
    X("duplicate_requests_packets", hw_counters, "duplicate_request", 1)                                               \
    X("implied_nak_seq_errors", hw_counters, "implied_nak_seq_err", 1)                                                 \
    X("local_ack_timeout_errors", hw_counters, "local_ack_timeout_err", 1)                                             \
    X("np_cnp_packets_sent", hw_counters, "np_cnp_sent", 1)                                                            \
    X("np_ecn_marked_roce_packets_received", hw_counters, "np_ecn_marked_roce_packets", 1)                             \
    X("out_of_buffer_drops", hw_counters, "out_of_buffer", 1)                                                          \
    X("out_of_sequence_packets_received", hw_counters, "out_of_sequence", 1)                                           \
    X("packet_sequence_errors", hw_counters, "packet_seq_err", 1)                                                      \
    X("req_cqes_errors", hw_counters, "req_cqe_error", 1)                                                              \
    X("req_cqes_flush_errors", hw_counters, "req_cqe_flush_error", 1)                                                  \
    X("req_remote_access_errors", hw_counters, "req_remote_access_errors", 1)                                          \
    X("req_remote_invalid_request_errors", hw_counters, "req_remote_invalid_request", 1)                               \
    X("resp_cqes_errors", hw_counters, "resp_cqe_error", 1)                                                            \
    X("resp_cqes_flush_errors", hw_counters, "resp_cqe_flush_error", 1)                                                \
    X("resp_local_length_errors", hw_counters, "resp_local_length_error", 1)                                           \
    X("resp_remote_access_errors", hw_counters, "resp_remote_access_errors", 1)                                        \
    X("rnr_nak_retry_packets_received", hw_counters, "rnr_nak_retry_err", 1)                                           \
    X("roce_adp_retransmits_timeout", hw_counters, "roce_adp_retrans_to", 1)                                           \
    X("roce_adp_retransmits", hw_counters, "roce_adp_retrans", 1)                                                      \
    X("roce_slow_restart_cnps", hw_counters, "roce_slow_restart_cnps", 1)                                              \
    X("roce_slow_restart", hw_counters, "roce_slow_restart_trans", 1)                                                  \
    X("roce_slow_restart_used", hw_counters, "roce_slow_restart", 1)                                                   \
    X("rp_cnp_ignored_packets_received", hw_counters, "rp_cnp_ignored", 1)                                             \
    X("rp_cnp_packets_handled", hw_counters, "rp_cnp_handled", 1)                                                      \
    X("rx_atomic_requests", hw_counters, "rx_atomic_requests", 1)                                                      \
    X("rx_dct_connect_requests", hw_counters, "rx_dct_connect", 1)                                                     \
    X("rx_icrc_encapsulated_errors", hw_counters, "rx_icrc_encapsulated", 1)                                           \
    X("rx_read_requests", hw_counters, "rx_read_requests", 1)                                                          \
    X("rx_write_requests", hw_counters, "rx_write_requests", 1)

enum { INFO, STATE, PHYSICAL_STATE, RATE, LIFESPAN, FIRST_COUNTER };
enum source { IN_counters, IN_counters_ext, IN_hw_counters };

#define AS_FAMILY(name, folder, file, factor)                                                                          \
    {PER_PORT, COUNTER, "node_infiniband_" name "_total", "As node_exporter shows " #folder "/" file "."},
#define AS_SOURCE(name, folder, file, factor) {file, IN_##folder, factor},

static const struct family families[] = {
    [INFO] = {PER_NODE,
              GAUGE,
              "node_infiniband_info",
              "As node_exporter shows the adapter's identity.",
              {"board_id", "device", "firmware_version", "hca_type"}},
    [STATE] = {PER_PORT, GAUGE, "node_infiniband_state_id", "As node_exporter shows the logical state."},
    [PHYSICAL_STATE] = {PER_PORT, GAUGE, "node_infiniband_physical_state_id",
                        "As node_exporter shows the physical state."},
    [RATE] = {PER_PORT, GAUGE, "node_infiniband_rate_bytes_per_second",
              "As node_exporter shows the nominal rate, even of a link that is down."},
    [LIFESPAN] = {PER_PORT, GAUGE, "node_infiniband_lifespan_seconds",
                  "As node_exporter shows hw_counters/lifespan, in whole seconds."},
    COUNTERS(AS_FAMILY)};

static const struct {
    const char *file;
    enum source source;
    uint64_t factor;
} sources[] = {COUNTERS(AS_SOURCE)};

static void collect(struct collection *c)
{
    struct folder *home = &c->device->home;
    char board_id[VALUE_SIZE], firmware[VALUE_SIZE], type[VALUE_SIZE];

    (void)folder_read(home, "board_id", board_id);
    (void)folder_read(home, "fw_ver", firmware);
    (void)folder_read(home, "hca_type", type);
    emit(c, &families[INFO], COUNT(1), LABELS(board_id, c->device->name, firmware, type));
}

static void collect_port(struct collection *c, struct port *port)
{
    struct folder *const folders[] = {
        [IN_counters] = &port->counters,
        [IN_counters_ext] = &port->counters_ext,
        [IN_hw_counters] = &port->driver_counters.files,
    };
    const struct port_status *status = port_status(port);
    struct nominal_rate rate;
    char text[VALUE_SIZE];
    usec_t walk_started = 0;
    uint64_t number;

    if (got(c, status->state, "state"))
        emit(c, &families[STATE], COUNT((uint64_t)status->state), NULL);
    if (got(c, status->physical_state, "phys_state"))
        emit(c, &families[PHYSICAL_STATE], COUNT((uint64_t)status->physical_state), NULL);
    if (got_optional(c, folder_read(&port->home, "rate", text), "rate") && got(c, link_parse_rate(text, &rate), "rate"))
        emit(c, &families[RATE], COUNT((uint64_t)rate.bytes_per_second), NULL);
    if (folder_read_u64(folders[IN_hw_counters], "lifespan", &number) == 0)
        emit(c, &families[LIFESPAN], COUNT(number / 1000), NULL);

    for (size_t i = 0; i < LENGTH(sources); i++) {
        struct folder *folder = folders[sources[i].source];

        if (sources[i].source == IN_hw_counters && c->host->mounted)
            keep_counter_cache_warm(folder, &walk_started);
        if (got_optional(c, folder_read_u64(folder, sources[i].file, &number), sources[i].file))
            emit(c, &families[FIRST_COUNTER + i], COUNT(number * sources[i].factor), NULL);
    }
}

const struct collector node_exporter_collector = {
    .name = "node_exporter",
    .help = "node_exporter's node_infiniband_* families; the same as --metrics.compat=node_exporter",
    .scope = SCOPE_DEVICE,
    .off_by_default = true,
    .on_virtual_functions = true,
    FAMILIES(families),
    .collect = collect,
    .collect_port = collect_port,
};
