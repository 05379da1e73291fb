// SPDX-License-Identifier: GPL-2.0
/* The subnet management agents of the adapter and of the switch at the other end of the cable. */
#include <rdma/ib_smi.h>

#include "simfw.h"

#define PORT_INFO_EXTENDED cpu_to_be16(0x33)
#define MLNX_EXT_PORT_INFO cpu_to_be16(0xff90)
#define NO_EXTENDED_SPEED_ENABLED 30
#define FEC_MODE_SUPPORTED BIT(0)
#define PKEY_TABLE_SIZE 128

static const struct sim_end *end_of(const struct sim_function *fn, bool peer)
{
	return peer ? &fn->peer : &fn->local;
}

static u8 count_ports(const struct sim_function *fn, bool peer)
{
	return peer ? max_t(u8, fn->peer_port, SIM_SWITCH_PORTS) : 1;
}

static u8 cabled_port(const struct sim_function *fn, bool peer)
{
	return peer ? fn->peer_port : 1;
}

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
	return !!(speeds & SIM_SPEED_XDR);
}

/* The tools ask for FDR10 only from device ids that they know to have it. */
static u16 device_id(const struct sim_function *fn, bool peer)
{
	if (fn->local.speeds_supported < IB_SPEED_EDR)
		return peer ? 0xc738 : 0x1003; /* SwitchX, ConnectX-3 */
	return peer ? 0xd2f2 : fn->card->device_id; /* Quantum-2 */
}

static void put_node_info(const struct sim_function *fn, bool peer, u8 *data)
{
	__be64 guid = cpu_to_be64(end_of(fn, peer)->guid);

	*(struct ib_node_info *)data = (struct ib_node_info){
		.base_version = 1,
		.class_version = 1,
		.node_type = peer ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_CA,
		.num_ports = count_ports(fn, peer),
		.sys_guid = peer ? guid : cpu_to_be64(fn->card->functions[0]->local.guid),
		.node_guid = guid,
		.port_guid = guid,
		.partition_cap = cpu_to_be16(PKEY_TABLE_SIZE),
		.device_id = cpu_to_be16(device_id(fn, peer)),
		.local_port_num = cabled_port(fn, peer),
		.vendor_id = { 0x00, 0x02, 0xc9 },
	};
}

/* An older field shows its best speed while a newer one holds the true speed. */
static void put_speeds(const struct sim_function *fn, const struct sim_end *end, u8 *data)
{
	u32 supported = end->speeds_supported, enabled = supported & end->speeds_enabled;

	data[32] |= basic_speeds(supported) << 4;
	data[35] = min_t(u32, fn->speed, IB_SPEED_QDR) << 4 | basic_speeds(enabled);
	data[56] = extended_speeds2(fn->speed) << 5 | extended_speeds2(supported) << 3 |
		   extended_speeds2(enabled);
	data[62] = extended_speeds(min_t(u32, fn->speed, IB_SPEED_NDR)) << 4 |
		   extended_speeds(supported);
	if (extended_speeds(supported))
		data[63] = extended_speeds(enabled) ?: NO_EXTENDED_SPEED_ENABLED;
}

static __be16 saturated(u64 count)
{
	return cpu_to_be16(min_t(u64, count, U16_MAX));
}

static void put_port_info(const struct sim_function *fn, bool peer, u32 number, struct ib_smp *smp)
{
	const struct sim_end *end = end_of(fn, peer);
	struct ib_port_info *info = (struct ib_port_info *)smp->data;
	bool cabled = !peer || number == fn->peer_port;
	u8 physical_state = cabled ? sim_physical_state(fn) : IB_PORT_PHYS_STATE_POLLING;

	info->local_port_num = cabled_port(fn, peer);
	info->link_width_supported = end->widths_supported;
	info->link_width_enabled = end->widths_supported & end->widths_enabled;
	info->link_width_active = fn->width;
	info->linkspeed_portstate = cabled ? fn->state : IB_PORT_DOWN;
	info->portphysstate_linkdown = physical_state << 4 | IB_PORT_PHYS_STATE_POLLING;
	info->neighbormtu_mastersmsl = ib_mtu_int_to_enum(fn->mtu) << 4;
	put_speeds(fn, end, smp->data);

	/* A switch gives its LID, key, response time and capabilities on port 0 alone. */
	if (peer && number)
		return;
	info->lid = cpu_to_be16(end->lid);
	info->sm_lid = cpu_to_be16(fn->sm_lid);
	info->cap_mask = cpu_to_be32(sim_cap_mask(end, fn->fec_mode));
	put_unaligned_be16(sim_cap_mask2(end, fn->fec_mode), smp->data + 60);
	info->resv_resptimevalue = end->response_time & 0x1f;
	info->mkeyprot_resv_lmc = end->mkey_level << 6;
	if (!end->mkey_level || be64_to_cpu(smp->mkey) == end->mkey)
		info->mkey = cpu_to_be64(end->mkey);
	if (peer)
		return;
	info->mkey_violations = saturated(fn->mkey_violations);
	info->pkey_violations = saturated(fn->pkey_violations);
	info->qkey_violations = saturated(fn->qkey_violations);
}

static void put_fdr10(const struct sim_function *fn, const struct sim_end *end, u8 *data)
{
	data[7] = !!(end->speeds_supported & IB_SPEED_FDR10);
	data[11] = !!(end->speeds_supported & end->speeds_enabled & IB_SPEED_FDR10);
	data[15] = fn->speed == IB_SPEED_FDR10;
}

/* The attributes whose modifier is a port number; on an adapter, 0 is the port that was asked. */
static u16 put_port_attribute(const struct sim_function *fn, bool peer, struct ib_smp *smp)
{
	u32 number = be32_to_cpu(smp->attr_mod) & 0xff;

	if (number > count_ports(fn, peer))
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO) {
		put_port_info(fn, peer, number, smp);
	} else if (smp->attr_id == MLNX_EXT_PORT_INFO) {
		put_fdr10(fn, end_of(fn, peer), smp->data);
	} else if (smp->attr_id == PORT_INFO_EXTENDED && fn->fec_mode) {
		put_unaligned_be32(FEC_MODE_SUPPORTED, smp->data);
		put_unaligned_be16(fn->fec_mode, smp->data + 4);
	} else {
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
	return 0;
}

/* The modifier chooses a block of 32 keys. */
static void put_pkeys(const struct sim_function *fn, struct ib_smp *smp)
{
	for (int i = 0; i < SIM_PKEYS && !(u16)be32_to_cpu(smp->attr_mod); i++)
		put_unaligned_be16(fn->pkeys[i], smp->data + 2 * i);
}

u16 sim_answer_sma(struct sim_function *fn, bool peer, struct ib_mad *mad)
{
	struct ib_smp *smp = (struct ib_smp *)mad;

	memset(smp->data, 0, sizeof(smp->data));
	if (smp->attr_id == IB_SMP_ATTR_NODE_DESC)
		memcpy(smp->data, end_of(fn, peer)->description, sizeof(smp->data));
	else if (smp->attr_id == IB_SMP_ATTR_NODE_INFO)
		put_node_info(fn, peer, smp->data);
	else if (smp->attr_id == IB_SMP_ATTR_PKEY_TABLE && !peer)
		put_pkeys(fn, smp);
	else if (smp->attr_id == IB_SMP_ATTR_SWITCH_INFO && peer)
		return 0; /* empty, but iblinkinfo complains of a refusal */
	else
		return put_port_attribute(fn, peer, smp);
	return 0;
}
