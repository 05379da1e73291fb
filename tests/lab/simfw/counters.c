// SPDX-License-Identifier: GPL-2.0
/* Every counter, and the places where firmware shows it. Names are those of sysfs and ethtool. */
#include "simfw.h"

/* clang-format off */
#define FIELD(layout, type, field) { layout, __mlx5_bit_off(type, field), __mlx5_bit_sz(type, field) }
#define PAIR(layout, type, field) { layout, __mlx5_bit_off(type, field##_high), 64 }
#define WORD(layout, byte) { layout, 8 * (byte), 32 }
#define LONG(layout, byte) { layout, 8 * (byte), 64 }

#define TRAFFIC(name, narrow, wide) \
	{ name, { WORD(SIM_PMA_TRAFFIC, narrow), LONG(SIM_PMA_WIDE_TRAFFIC, wide) } }
#define CAST(name, wide) { name, { LONG(SIM_PMA_WIDE_TRAFFIC, wide) } }
#define ERROR(name, bit, width, wide, ...) \
	{ name, { { SIM_PMA_BASIC, bit, width }, LONG(SIM_PMA_WIDE_ERRORS, wide), __VA_ARGS__ } }
#define SHORT(name, layout, byte) { name, { { layout, 8 * (byte), 16 } } }
#define QUEUE(name) { #name, { FIELD(SIM_QUEUE, query_q_counter_out, name) } }
#define CONGESTION(name) { #name, { PAIR(SIM_CONGESTION, query_cong_statistics_out, name) } }
#define PCIE(name, field) { name, { FIELD(SIM_PCIE, pcie_perf_cntrs_grp_data_layout, field) } }
#define MAC(name, field) { name, { PAIR(SIM_IEEE_802_3, eth_802_3_cntrs_grp_data_layout, field) } }
#define INTERFACE(name, field) { name, { PAIR(SIM_RFC_2863, eth_2863_cntrs_grp_data_layout, field) } }
#define EXTENDED(name, field) \
	{ name, { PAIR(SIM_ETHERNET_EXTENDED, eth_extended_cntrs_grp_data_layout, field) } }
#define PHYSICAL(field) PAIR(SIM_PHYSICAL, phys_layer_cntrs, field)

/* The first counts blocks without RS-FEC and symbols with it, in the same place. */
#define FEC_LANE(n) \
	{ "fec_corrected_lane" #n, { WORD(SIM_PMA_FEC_COMMON, 44 + 4 * (n)), \
				     PHYSICAL(fc_fec_corrected_blocks_lane##n), \
				     PHYSICAL(rs_fec_corrected_symbols_lane##n) } }, \
	{ "fec_uncorrectable_lane" #n, { WORD(SIM_PMA_FEC_PLAIN, 92 + 4 * (n)), \
					 PHYSICAL(fc_fec_uncorrectable_blocks_lane##n) } }, \
	SHORT("error_detection_lane" #n, SIM_PMA_FEC_PLAIN, 20 + 2 * (n))
#define RAW_LANE(n) { "raw_errors_lane" #n, { LONG(SIM_STATISTICS, 0x20 + 8 * (n)) } }
#define BIN(n) { "fec_bin" #n, { LONG(SIM_HISTOGRAM, 8 * (n)) } }
#define BY_PRIORITY(n, name, field) \
	{ name, { PAIR(SIM_PRIORITY + (n), eth_per_prio_grp_data_layout, field) } }
#define PRIORITY(n) \
	BY_PRIORITY(n, "rx_prio" #n "_bytes", rx_octets), \
	BY_PRIORITY(n, "tx_prio" #n "_bytes", tx_octets), \
	BY_PRIORITY(n, "rx_prio" #n "_discards", rx_discards), \
	BY_PRIORITY(n, "rx_prio" #n "_pause", rx_pause), \
	BY_PRIORITY(n, "tx_prio" #n "_pause", tx_pause), \
	BY_PRIORITY(n, "rx_prio" #n "_pause_duration", rx_pause_duration), \
	BY_PRIORITY(n, "tx_prio" #n "_pause_duration", tx_pause_duration), \
	BY_PRIORITY(n, "rx_prio" #n "_pause_transition", rx_pause_transition)

const struct sim_counter sim_counters[SIM_MAX_COUNTERS] = {
	[SIM_DATA] = TRAFFIC("port_xmit_data", 24, 8),
	TRAFFIC("port_rcv_data", 28, 16),
	[SIM_PACKETS] = TRAFFIC("port_xmit_packets", 32, 24),
	TRAFFIC("port_rcv_packets", 36, 32),
	[SIM_UNICAST] = CAST("unicast_xmit_packets", 40),
	CAST("unicast_rcv_packets", 48),
	[SIM_MULTICAST] = CAST("multicast_xmit_packets", 56),
	CAST("multicast_rcv_packets", 64),
	[SIM_WIRE_BYTES] = MAC("tx_bytes_phy", a_octets_transmitted_ok),
	MAC("rx_bytes_phy", a_octets_received_ok),
	[SIM_WIRE_PACKETS] = MAC("tx_packets_phy", a_frames_transmitted_ok),
	MAC("rx_packets_phy", a_frames_received_ok),
	[SIM_LINK_DOWNED] = ERROR("link_downed", 56, 8, 88,
				  FIELD(SIM_PHYSICAL, phys_layer_cntrs, link_down_events)),
	[SIM_PHY_MILLISECONDS] = { "phy_milliseconds", { LONG(SIM_PHYSICAL, 0), LONG(SIM_STATISTICS, 0) } },
	[SIM_RECEIVED_BITS] = { "received_bits", { LONG(SIM_STATISTICS, 0x08) } },

	ERROR("symbol_error", 32, 16, 72, PHYSICAL(symbol_errors), LONG(SIM_STATISTICS, 0x10)),
	ERROR("link_error_recovery", 48, 8, 80,
	      FIELD(SIM_PHYSICAL, phys_layer_cntrs, successful_recovery_events)),
	ERROR("port_rcv_errors", 64, 16, 96),
	ERROR("port_rcv_remote_physical_errors", 80, 16, 104),
	ERROR("port_rcv_switch_relay_errors", 96, 16, 112),
	ERROR("port_xmit_discards", 112, 16, 120),
	ERROR("port_xmit_constraint_errors", 128, 8, 128),
	ERROR("port_rcv_constraint_errors", 136, 8, 136),
	ERROR("local_link_integrity_errors", 152, 4, 144),
	ERROR("excessive_buffer_overrun_errors", 156, 4, 152),
	ERROR("VL15_dropped", 176, 16, 160),
	ERROR("port_xmit_wait", 320, 32, 168),
	{ "qp1_dropped", { LONG(SIM_PMA_WIDE_ERRORS, 176) } },

	SHORT("local_physical_errors", SIM_PMA_RCV_DETAILS, 4),
	SHORT("malformed_packet_errors", SIM_PMA_RCV_DETAILS, 6),
	SHORT("buffer_overrun_errors", SIM_PMA_RCV_DETAILS, 8),
	SHORT("dlid_mapping_errors", SIM_PMA_RCV_DETAILS, 10),
	SHORT("vl_mapping_errors", SIM_PMA_RCV_DETAILS, 12),
	SHORT("looping_errors", SIM_PMA_RCV_DETAILS, 14),
	SHORT("inactive_discards", SIM_PMA_XMIT_DETAILS, 4),
	SHORT("neighbor_mtu_discards", SIM_PMA_XMIT_DETAILS, 6),
	SHORT("switch_lifetime_discards", SIM_PMA_XMIT_DETAILS, 8),
	SHORT("hoq_lifetime_discards", SIM_PMA_XMIT_DETAILS, 10),

	{ "sync_header_errors", { { SIM_PMA_FEC_COMMON, 128, 16 }, PHYSICAL(sync_headers_errors) } },
	SHORT("unknown_blocks", SIM_PMA_FEC_COMMON, 18),
	FEC_LANE(0), FEC_LANE(1), FEC_LANE(2), FEC_LANE(3),
	{ "fec_corrected_blocks", { WORD(SIM_PMA_FEC_RS, 140), PHYSICAL(rs_fec_corrected_blocks) } },
	{ "fec_uncorrectable_blocks", { WORD(SIM_PMA_FEC_RS, 144), PHYSICAL(rs_fec_uncorrectable_blocks) } },
	{ "fec_corrected_symbols", { WORD(SIM_PMA_FEC_RS, 148), PHYSICAL(rs_fec_corrected_symbols_total) } },
	{ "fec_clean_blocks", { PHYSICAL(rs_fec_no_errors_blocks) } },

	{ "effective_errors", { LONG(SIM_STATISTICS, 0x7c) } },
	RAW_LANE(0), RAW_LANE(1), RAW_LANE(2), RAW_LANE(3),
	RAW_LANE(4), RAW_LANE(5), RAW_LANE(6), RAW_LANE(7),
	BIN(0), BIN(1), BIN(2), BIN(3), BIN(4), BIN(5), BIN(6), BIN(7),
	BIN(8), BIN(9), BIN(10), BIN(11), BIN(12), BIN(13), BIN(14), BIN(15),
	{ "plr_received", { LONG(SIM_RETRANSMISSION, 0x00) } },
	{ "plr_rejected", { LONG(SIM_RETRANSMISSION, 0x08) } },
	{ "plr_uncorrectable", { LONG(SIM_RETRANSMISSION, 0x10) } },
	{ "plr_sent", { LONG(SIM_RETRANSMISSION, 0x18) } },
	{ "plr_resent", { LONG(SIM_RETRANSMISSION, 0x20) } },
	{ "plr_resend_events", { LONG(SIM_RETRANSMISSION, 0x28) } },

	QUEUE(rx_write_requests),
	QUEUE(rx_read_requests),
	QUEUE(rx_atomic_requests),
	QUEUE(rx_dct_connect),
	QUEUE(out_of_buffer),
	QUEUE(out_of_sequence),
	QUEUE(duplicate_request),
	QUEUE(rnr_nak_retry_err),
	QUEUE(packet_seq_err),
	QUEUE(implied_nak_seq_err),
	QUEUE(local_ack_timeout_err),
	QUEUE(resp_local_length_error),
	QUEUE(resp_cqe_error),
	QUEUE(req_cqe_error),
	QUEUE(req_remote_invalid_request),
	QUEUE(req_remote_access_errors),
	QUEUE(resp_remote_access_errors),
	QUEUE(resp_cqe_flush_error),
	QUEUE(req_cqe_flush_error),
	QUEUE(req_transport_retries_exceeded),
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
	QUEUE(req_rnr_retries_exceeded),
#else
	{ "req_rnr_retries_exceeded" },
#endif
	QUEUE(roce_adp_retrans),
	QUEUE(roce_adp_retrans_to),
	QUEUE(roce_slow_restart),
	QUEUE(roce_slow_restart_cnps),
	QUEUE(roce_slow_restart_trans),
	CONGESTION(rp_cnp_ignored),
	CONGESTION(rp_cnp_handled),
	CONGESTION(np_ecn_marked_roce_packets),
	CONGESTION(np_cnp_sent),
	EXTENDED("rx_icrc_encapsulated", rx_icrc_encapsulated),

	MAC("rx_crc_errors_phy", a_frame_check_sequence_errors),
	MAC("rx_in_range_len_errors_phy", a_in_range_length_errors),
	MAC("rx_out_of_range_len_phy", a_out_of_range_length_field),
	MAC("rx_oversize_pkts_phy", a_frame_too_long_errors),
	MAC("rx_symbol_err_phy", a_symbol_error_during_carrier),
	MAC("rx_pause_ctrl_phy", a_pause_mac_ctrl_frames_received),
	MAC("tx_pause_ctrl_phy", a_pause_mac_ctrl_frames_transmitted),
	INTERFACE("rx_discards_phy", if_in_discards),
	INTERFACE("tx_discards_phy", if_out_discards),
	INTERFACE("tx_errors_phy", if_out_errors),
	EXTENDED("rx_buffer_passed_thres_phy", rx_buffer_almost_full),
	{ "rx_steer_missed_packets",
	  { FIELD(SIM_VNIC, query_vnic_env_out, vport_env.nic_receive_steering_discard) } },
	BY_PRIORITY(0, "tx_pause_storm_warning_events", device_stall_minor_watermark_cnt),
	BY_PRIORITY(0, "tx_pause_storm_error_events", device_stall_critical_watermark_cnt),
	PRIORITY(0), PRIORITY(1), PRIORITY(2), PRIORITY(3),
	PRIORITY(4), PRIORITY(5), PRIORITY(6), PRIORITY(7),

	PCIE("rx_pci_signal_integrity", rx_errors),
	PCIE("tx_pci_signal_integrity", tx_errors),
	PCIE("outbound_pci_stalled_rd", outbound_stalled_reads),
	PCIE("outbound_pci_stalled_wr", outbound_stalled_writes),
	PCIE("outbound_pci_stalled_rd_events", outbound_stalled_reads_events),
	PCIE("outbound_pci_stalled_wr_events", outbound_stalled_writes_events),
};
/* clang-format on */

/* A field is whole bytes or half of one. */
static void put_field(u8 *data, const struct sim_place *place, u64 value)
{
	u8 *first = data + place->offset / 8;

	if (place->layout < SIM_QUEUE)
		value = min_t(u64, value, GENMASK_ULL(place->width - 1, 0));
	if (place->width < 8)
		*first |= value << (8 - place->width - place->offset % 8);
	for (int byte = place->width / 8 - 1; byte >= 0; byte--, value >>= 8)
		first[byte] = value;
}

/* The performance agent counts all that crosses the port, other functions' traffic included. */
void sim_put_counters(struct sim_function *fn, unsigned int layout, void *data)
{
	sim_advance(fn);
	for (int i = 0; i < SIM_MAX_COUNTERS; i++) {
		for (int n = 0; n < SIM_PLACES && sim_counters[i].places[n].layout; n++) {
			u64 value = fn->counters[i];

			if (sim_counters[i].places[n].layout != layout)
				continue;
			value -= min(value, fn->cleared[i][n]);
			if (i < SIM_TRAFFIC_COUNTERS)
				value += fn->other[i];
			put_field(data, &sim_counters[i].places[n], value);
		}
	}
}

/* The true values run on, and so do the other places that show them. */
void sim_clear_counters(struct sim_function *fn, unsigned int layout)
{
	sim_advance(fn);
	for (int i = 0; i < SIM_MAX_COUNTERS; i++)
		for (int n = 0; n < SIM_PLACES; n++)
			if (sim_counters[i].places[n].layout == layout)
				fn->cleared[i][n] = fn->counters[i];
}
