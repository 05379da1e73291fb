// SPDX-License-Identifier: GPL-2.0
/* The firmware's performance management agent. */
#include <rdma/ib_pma.h>

#include "simfw.h"

#define PORT_RCV_ERROR_DETAILS cpu_to_be16(0x15)
#define PORT_XMIT_DISCARD_DETAILS cpu_to_be16(0x16)
#define PORT_EXTENDED_SPEEDS_COUNTERS cpu_to_be16(0x1f)

#define CAP_EXTENDED_WIDTH BIT(9)
#define CAP_XMIT_WAIT BIT(12)
#define CAP_RS_FEC BIT(14)
#define CAP2_EXTENDED_ERRORS BIT(1)
#define CAP2_SHIFT 5
#define PORT_SELECT 1
#define TICK 2

static void put_class_port_info(const struct sim_function *fn, u8 *data)
{
	u16 mask = CAP_XMIT_WAIT;

	if (fn->extended)
		mask |= CAP_EXTENDED_WIDTH;
	if (fn->fec_mode)
		mask |= CAP_RS_FEC;
	data[0] = IB_MGMT_BASE_VERSION;
	data[1] = 1; /* class version */
	put_unaligned_be16(mask, data + 2);
	if (fn->extended && fn->extended_errors)
		put_unaligned_be32(CAP2_EXTENDED_ERRORS << CAP2_SHIFT, data + 4);
}

static u16 put_port_attribute(struct sim_function *fn, __be16 attribute, u8 *data)
{
	bool reed_solomon = fn->fec_mode == 2 || fn->fec_mode == 4;

	if (attribute == IB_PMA_PORT_COUNTERS) {
		sim_put_counters(fn, SIM_PMA_BASIC, data);
		sim_put_counters(fn, SIM_PMA_TRAFFIC, data);
	} else if (attribute == IB_PMA_PORT_COUNTERS_EXT && fn->extended) {
		sim_put_counters(fn, SIM_PMA_WIDE_TRAFFIC, data);
		if (fn->extended_errors)
			sim_put_counters(fn, SIM_PMA_WIDE_ERRORS, data);
	} else if (attribute == PORT_RCV_ERROR_DETAILS && fn->details) {
		sim_put_counters(fn, SIM_PMA_RCV_DETAILS, data);
	} else if (attribute == PORT_XMIT_DISCARD_DETAILS && fn->details) {
		sim_put_counters(fn, SIM_PMA_XMIT_DETAILS, data);
	} else if (attribute == PORT_EXTENDED_SPEEDS_COUNTERS && fn->fec_counters) {
		sim_put_counters(fn, SIM_PMA_FEC_COMMON, data);
		sim_put_counters(fn, reed_solomon ? SIM_PMA_FEC_RS : SIM_PMA_FEC_PLAIN, data);
	} else if (attribute == IB_PMA_PORT_SAMPLES_CONTROL) {
		data[TICK] = fn->tick;
	} else {
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
	data[PORT_SELECT] = 1;
	return 0;
}

u16 sim_answer_pma(struct sim_function *fn, struct ib_mad *mad)
{
	struct ib_pma_mad *pma = (struct ib_pma_mad *)mad;
	u8 selected = pma->data[PORT_SELECT];

	memset(pma->data, 0, sizeof(pma->data));
	if (mad->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		put_class_port_info(fn, pma->data);
		return 0;
	}
	if (selected > 1)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	return put_port_attribute(fn, mad->mad_hdr.attr_id, pma->data);
}
