// SPDX-License-Identifier: GPL-2.0
/* The performance management agent. */
#include <linux/unaligned.h>
#include <rdma/ib_pma.h>

#include "simhca.h"

#define PORT_RCV_ERROR_DETAILS cpu_to_be16(0x15)
#define PORT_XMIT_DISCARD_DETAILS cpu_to_be16(0x16)
#define PORT_EXTENDED_SPEEDS_COUNTERS cpu_to_be16(0x1f)

#define CAP_EXTENDED_WIDTH BIT(9)
#define CAP_XMIT_WAIT BIT(12)
#define CAP_RS_FEC BIT(14)
#define CAP2_EXTENDED_ERRORS BIT(1)
#define CAP2_SHIFT 5
#define PORT_SELECT 1

#define LANE(name, layout, first, width, n)                             \
	{                                                               \
		name "_lane" #n, layout, (first) + (n) * (width), width \
	}

const struct sim_pma_field sim_pma_fields[] = {
	[SIM_XMIT_DATA] = { "port_xmit_data", SIM_BASIC, 192, 32, 8 },
	[SIM_RCV_DATA] = { "port_rcv_data", SIM_BASIC, 224, 32, 16 },
	[SIM_XMIT_PACKETS] = { "port_xmit_packets", SIM_BASIC, 256, 32, 24 },
	[SIM_RCV_PACKETS] = { "port_rcv_packets", SIM_BASIC, 288, 32, 32 },
	[SIM_UNICAST_XMIT] = { "unicast_xmit_packets", SIM_EXTENDED_ONLY, .extended = 40 },
	[SIM_UNICAST_RCV] = { "unicast_rcv_packets", SIM_EXTENDED_ONLY, .extended = 48 },
	[SIM_MULTICAST_XMIT] = { "multicast_xmit_packets", SIM_EXTENDED_ONLY, .extended = 56 },
	[SIM_MULTICAST_RCV] = { "multicast_rcv_packets", SIM_EXTENDED_ONLY, .extended = 64 },

	[SIM_LINK_DOWNED] = { "link_downed", SIM_BASIC, 56, 8, 88 },
	{ "symbol_error", SIM_BASIC, 32, 16, 72 },
	{ "link_error_recovery", SIM_BASIC, 48, 8, 80 },
	{ "port_rcv_errors", SIM_BASIC, 64, 16, 96 },
	{ "port_rcv_remote_physical_errors", SIM_BASIC, 80, 16, 104 },
	{ "port_rcv_switch_relay_errors", SIM_BASIC, 96, 16, 112 },
	{ "port_xmit_discards", SIM_BASIC, 112, 16, 120 },
	{ "port_xmit_constraint_errors", SIM_BASIC, 128, 8, 128 },
	{ "port_rcv_constraint_errors", SIM_BASIC, 136, 8, 136 },
	{ "local_link_integrity_errors", SIM_BASIC, 152, 4, 144 },
	{ "excessive_buffer_overrun_errors", SIM_BASIC, 156, 4, 152 },
	{ "VL15_dropped", SIM_BASIC, 176, 16, 160 },
	{ "port_xmit_wait", SIM_BASIC, 320, 32, 168 },
	{ "qp1_dropped", SIM_EXTENDED_ONLY, .extended = 176 },

	{ "local_physical_errors", SIM_RCV_DETAILS, 32, 16 },
	{ "malformed_packet_errors", SIM_RCV_DETAILS, 48, 16 },
	{ "buffer_overrun_errors", SIM_RCV_DETAILS, 64, 16 },
	{ "dlid_mapping_errors", SIM_RCV_DETAILS, 80, 16 },
	{ "vl_mapping_errors", SIM_RCV_DETAILS, 96, 16 },
	{ "looping_errors", SIM_RCV_DETAILS, 112, 16 },

	{ "inactive_discards", SIM_XMIT_DETAILS, 32, 16 },
	{ "neighbor_mtu_discards", SIM_XMIT_DETAILS, 48, 16 },
	{ "switch_lifetime_discards", SIM_XMIT_DETAILS, 64, 16 },
	{ "hoq_lifetime_discards", SIM_XMIT_DETAILS, 80, 16 },

	{ "sync_header_errors", SIM_FEC_COMMON, 128, 16 },
	{ "unknown_blocks", SIM_FEC_COMMON, 144, 16 },
	/* Blocks without RS-FEC and symbols with it, in the same place. */
	LANE("fec_corrected", SIM_FEC_COMMON, 352, 32, 0),
	LANE("fec_corrected", SIM_FEC_COMMON, 352, 32, 1),
	LANE("fec_corrected", SIM_FEC_COMMON, 352, 32, 2),
	LANE("fec_corrected", SIM_FEC_COMMON, 352, 32, 3),
	LANE("error_detection", SIM_FEC_PLAIN, 160, 16, 0),
	LANE("error_detection", SIM_FEC_PLAIN, 160, 16, 1),
	LANE("error_detection", SIM_FEC_PLAIN, 160, 16, 2),
	LANE("error_detection", SIM_FEC_PLAIN, 160, 16, 3),
	LANE("fec_uncorrectable", SIM_FEC_PLAIN, 736, 32, 0),
	LANE("fec_uncorrectable", SIM_FEC_PLAIN, 736, 32, 1),
	LANE("fec_uncorrectable", SIM_FEC_PLAIN, 736, 32, 2),
	LANE("fec_uncorrectable", SIM_FEC_PLAIN, 736, 32, 3),
	{ "fec_corrected_blocks", SIM_FEC_RS, 1120, 32 },
	{ "fec_uncorrectable_blocks", SIM_FEC_RS, 1152, 32 },
	{ "fec_corrected_symbols", SIM_FEC_RS, 1184, 32 },
};

static_assert(ARRAY_SIZE(sim_pma_fields) == SIM_PMA_COUNTERS);

static void put_saturated(u8 *data, unsigned int offset, unsigned int width, u64 value)
{
	value = min(value, GENMASK_ULL(width - 1, 0));
	for (unsigned int bit = 0; bit < width; bit++)
		if (value >> (width - 1 - bit) & 1)
			data[(offset + bit) / 8] |= 0x80 >> (offset + bit) % 8;
}

static void put_layout(u8 *data, const u64 *values, enum sim_layout layout)
{
	for (int i = 0; i < SIM_PMA_COUNTERS; i++) {
		const struct sim_pma_field *field = &sim_pma_fields[i];

		if (field->layout == layout)
			put_saturated(data, field->offset, field->width, values[i]);
	}
}

static void put_extended(u8 *data, const u64 *values, bool errors)
{
	for (int i = 0; i < (errors ? SIM_PMA_COUNTERS : SIM_TRAFFIC_COUNTERS); i++)
		if (sim_pma_fields[i].extended)
			put_unaligned_be64(values[i], data + sim_pma_fields[i].extended);
}

/* The kernel counts this function's traffic; firmware counts all that crosses the port. */
static void read_counters(struct sim_port *port, bool whole_port, __be16 attr, u64 *values)
{
	const u64 *cleared = port->cleared[attr == IB_PMA_PORT_COUNTERS_EXT];

	guard(spinlock)(&port->lock);
	sim_generate_traffic(port);
	for (int i = 0; i < SIM_PMA_COUNTERS; i++)
		values[i] = port->pma[i].value - min(port->pma[i].value, cleared[i]);
	for (int i = 0; whole_port && i < SIM_TRAFFIC_COUNTERS; i++)
		values[i] += port->other[i];
}

/* mlx5's own responder refuses nothing: what it does not know gets PortCounters. */
static void answer_as_kernel(struct sim_port *port, __be16 attr, u8 *data)
{
	u64 values[SIM_PMA_COUNTERS];

	read_counters(port, false, attr, values);
	if (attr == IB_PMA_CLASS_PORT_INFO) {
		put_unaligned_be16(CAP_EXTENDED_WIDTH, data + 2);
	} else if (attr == IB_PMA_PORT_COUNTERS_EXT) {
		put_extended(data, values, false);
	} else {
		/* It leaves the 32-bit traffic counters at 0. */
		memset(values, 0, SIM_TRAFFIC_COUNTERS * sizeof(*values));
		put_layout(data, values, SIM_BASIC);
	}
}

static void put_class_port_info(const struct sim_port *port, u8 *data)
{
	u16 mask = CAP_XMIT_WAIT;

	if (port->hca->extended)
		mask |= CAP_EXTENDED_WIDTH;
	if (port->fec_mode)
		mask |= CAP_RS_FEC;
	data[0] = IB_MGMT_BASE_VERSION;
	data[1] = 1; /* class version */
	put_unaligned_be16(mask, data + 2);
	if (port->hca->extended && port->extended_errors)
		put_unaligned_be32(CAP2_EXTENDED_ERRORS << CAP2_SHIFT, data + 4);
}

static u16 put_counters(struct sim_port *port, bool whole_port, __be16 attr, u8 *data)
{
	bool reed_solomon = port->fec_mode == 2 || port->fec_mode == 4;
	u64 values[SIM_PMA_COUNTERS];

	read_counters(port, whole_port, attr, values);
	if (attr == IB_PMA_PORT_COUNTERS) {
		put_layout(data, values, SIM_BASIC);
	} else if (attr == IB_PMA_PORT_COUNTERS_EXT && port->hca->extended) {
		put_extended(data, values, port->extended_errors);
	} else if (attr == PORT_RCV_ERROR_DETAILS && port->details) {
		put_layout(data, values, SIM_RCV_DETAILS);
	} else if (attr == PORT_XMIT_DISCARD_DETAILS && port->details) {
		put_layout(data, values, SIM_XMIT_DETAILS);
	} else if (attr == PORT_EXTENDED_SPEEDS_COUNTERS && port->fec_counters) {
		put_layout(data, values, SIM_FEC_COMMON);
		put_layout(data, values, reed_solomon ? SIM_FEC_RS : SIM_FEC_PLAIN);
	} else {
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
	data[PORT_SELECT] = port->number;
	return 0;
}

u16 sim_answer_pma(struct sim_port *port, bool from_sysfs, struct ib_mad *mad)
{
	struct ib_pma_mad *pma = (struct ib_pma_mad *)mad;
	struct ib_device *dev = &port->hca->ib;
	u32 selected = pma->data[PORT_SELECT] ?: port->number;
	__be16 attr = mad->mad_hdr.attr_id;

	memset(pma->data, 0, sizeof(pma->data));
	if (port->kernel_responder)
		answer_as_kernel(port, attr, pma->data);
	else if (attr == IB_PMA_CLASS_PORT_INFO)
		put_class_port_info(port, pma->data);
	else if (selected > dev->phys_port_cnt)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	else
		return put_counters(to_port(dev, selected), !from_sysfs, attr, pma->data);
	return 0;
}
