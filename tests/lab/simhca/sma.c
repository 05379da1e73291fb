// SPDX-License-Identifier: GPL-2.0
/* The subnet management agents of the adapter and of the switch at the other end of the cable. */
#include <linux/unaligned.h>
#include <rdma/ib_smi.h>

#include "simhca.h"

#define SWITCH_GUID 0x0002c90300aa0000ULL
#define PORT_INFO_EXTENDED cpu_to_be16(0x33)
#define MLNX_EXT_PORT_INFO cpu_to_be16(0xff90)
#define NO_EXTENDED_SPEED_ENABLED 30
#define FEC_MODE_SUPPORTED BIT(0)

/* IB_SPEED_* bits are spread over three fields of PortInfo; FDR10 is in a vendor attribute. */
static u8 basic_speeds(u32 speeds)
{
	return speeds & 7;
}

static u8 extended_speeds(u32 speeds)
{
	return speeds >> 4 & 0xf;
}

static u8 extended_speeds2(u32 speeds)
{
	return !!(speeds & IB_SPEED_XDR);
}

static u8 switch_port(const struct sim_port *port)
{
	return port->lid % SIM_SWITCH_PORTS + 1;
}

/* The tools ask for FDR10 only from device ids that they know to have it. */
static u16 device_id(const struct sim_port *port, bool peer)
{
	if (port->local.speeds_supported < IB_SPEED_EDR)
		return peer ? 0xc738 : 0x1003; /* SwitchX, ConnectX-3 */
	return peer ? 0xd2f2 : 0x1021; /* Quantum-2, ConnectX-7 */
}

static void put_node_info(const struct sim_port *port, bool peer, u8 *data)
{
	const struct ib_device *dev = &port->hca->ib;
	__be64 guid = peer ? cpu_to_be64(SWITCH_GUID) : dev->node_guid;

	*(struct ib_node_info *)data = (struct ib_node_info){
		.base_version = 1,
		.class_version = 1,
		.node_type = peer ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_CA,
		.num_ports = peer ? SIM_SWITCH_PORTS : dev->phys_port_cnt,
		.sys_guid = guid,
		.node_guid = guid,
		.port_guid = peer ? guid : cpu_to_be64(sim_port_guid(port)),
		.device_id = cpu_to_be16(device_id(port, peer)),
		.local_port_num = peer ? switch_port(port) : port->number,
		.vendor_id = { 0x00, 0x02, 0xc9 },
	};
}

/* An older field shows its best speed while a newer one holds the true speed. */
static void put_speeds(const struct sim_port *port, const struct sim_end *end, u8 *data)
{
	u32 supported = end->speeds_supported, enabled = supported & end->speeds_enabled;

	data[32] |= basic_speeds(supported) << 4;
	data[35] = min_t(u32, port->speed, IB_SPEED_QDR) << 4 | basic_speeds(enabled);
	data[56] = extended_speeds2(port->speed) << 5 | extended_speeds2(supported) << 3 |
		   extended_speeds2(enabled);
	data[62] = extended_speeds(min_t(u32, port->speed, IB_SPEED_NDR)) << 4 |
		   extended_speeds(supported);
	if (extended_speeds(supported))
		data[63] = extended_speeds(enabled) ?: NO_EXTENDED_SPEED_ENABLED;
}

static void put_port_info(const struct sim_port *port, bool peer, u32 number, struct ib_smp *smp)
{
	const struct sim_end *end = peer ? &port->peer : &port->local;
	struct ib_port_info *info = (struct ib_port_info *)smp->data;
	bool cabled = !peer || number == switch_port(port);
	u8 phys_state = cabled ? sim_phys_state(port) : IB_PORT_PHYS_STATE_POLLING;

	info->link_width_supported = end->widths_supported;
	info->link_width_enabled = end->widths_supported & end->widths_enabled;
	info->link_width_active = port->width;
	info->linkspeed_portstate = cabled ? port->state : IB_PORT_DOWN;
	info->portphysstate_linkdown = phys_state << 4 | IB_PORT_PHYS_STATE_POLLING;
	info->neighbormtu_mastersmsl = IB_MTU_4096 << 4;
	put_speeds(port, end, smp->data);

	/* A switch gives its LID, key and capabilities on port 0 alone. */
	if (peer && number)
		return;
	info->lid = cpu_to_be16(peer ? 1 : port->lid);
	info->sm_lid = cpu_to_be16(1);
	info->cap_mask = cpu_to_be32(sim_cap_mask(port, end));
	put_unaligned_be16(sim_cap_mask2(port, end), smp->data + 60);
	info->mkeyprot_resv_lmc = end->mkey_level << 6;
	if (!end->mkey_level || be64_to_cpu(smp->mkey) == end->mkey)
		info->mkey = cpu_to_be64(end->mkey);
}

static void put_fdr10(const struct sim_port *port, const struct sim_end *end, u8 *data)
{
	data[7] = !!(end->speeds_supported & IB_SPEED_FDR10);
	data[11] = !!(end->speeds_supported & end->speeds_enabled & IB_SPEED_FDR10);
	data[15] = port->speed == IB_SPEED_FDR10;
}

/* The attributes whose modifier is a port number; on an adapter, 0 is the port that was asked. */
static u16 put_port_attribute(struct sim_port *port, bool peer, struct ib_smp *smp)
{
	struct ib_device *dev = &port->hca->ib;
	u32 number = be32_to_cpu(smp->attr_mod) & 0xff;
	u8 arrival = peer ? switch_port(port) : port->number;

	if (number > (peer ? SIM_SWITCH_PORTS : dev->phys_port_cnt))
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (!peer && number)
		port = to_port(dev, number);

	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO) {
		put_port_info(port, peer, number, smp);
		((struct ib_port_info *)smp->data)->local_port_num = arrival;
	} else if (smp->attr_id == MLNX_EXT_PORT_INFO) {
		put_fdr10(port, peer ? &port->peer : &port->local, smp->data);
	} else if (smp->attr_id == PORT_INFO_EXTENDED && port->fec_mode) {
		put_unaligned_be32(FEC_MODE_SUPPORTED, smp->data);
		put_unaligned_be16(port->fec_mode, smp->data + 4);
	} else {
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
	return 0;
}

u16 sim_answer_sma(struct sim_port *port, bool peer, struct ib_mad *mad)
{
	struct ib_smp *smp = (struct ib_smp *)mad;

	memset(smp->data, 0, sizeof(smp->data));
	if (smp->attr_id == IB_SMP_ATTR_NODE_DESC)
		memcpy(smp->data, peer ? port->peer_description : port->hca->ib.node_desc,
		       sizeof(smp->data));
	else if (smp->attr_id == IB_SMP_ATTR_NODE_INFO)
		put_node_info(port, peer, smp->data);
	else if (smp->attr_id == IB_SMP_ATTR_SWITCH_INFO && peer)
		return 0; /* empty, but iblinkinfo complains of a refusal */
	else
		return put_port_attribute(port, peer, smp);
	return 0;
}
