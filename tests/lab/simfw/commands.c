// SPDX-License-Identifier: GPL-2.0
/* What each firmware command does. One that is not named here succeeds, and answers zeros. */
#include <linux/mlx5/qp.h>
#include <linux/mlx5/vport.h>

#include "simfw.h"

#define PAYLOAD 16 /* where a register, a MAD, a key or a list of pages begins */
#define OBJECT 8 /* where an object's number lies, in a request and in a reply */
#define PLANES 4
#define FIRST_MAC 0x020000000010ULL
#define LINK_LOCAL_PREFIX 0xfe80000000000000ULL
#define REFUSAL_SYNDROME 0x51f3
#define IGNORE_MKEY 1
#define REGISTER_WRITE 0
#define BOOT_PAGES 1
#define GIVE_PAGES 1
#define TAKE_PAGES 2
#define PORT_COUNTER_SET 1
#define PROCESS_COUNTER_SET 2

static u32 object_number(const void *in)
{
	return get_unaligned_be32(in + OBJECT) & 0xffffff;
}

static u16 modifier(const void *in)
{
	return MLX5_GET(access_register_in, in, op_mod);
}

static u64 system_guid(const struct sim_function *fn)
{
	return fn->card->functions[0]->local.guid;
}

static void describe_port(const struct sim_function *fn, void *context)
{
#define PORT(field, value) MLX5_SET(hca_vport_context, context, field, value)
	PORT(has_smi, !fn->no_smi);
	PORT(vport_state, fn->state);
	PORT(port_state, fn->state);
	PORT(port_physical_state, sim_physical_state(fn));
	PORT(lid, fn->local.lid);
	PORT(sm_lid, fn->sm_lid);
	PORT(cap_mask1, sim_cap_mask(&fn->local, fn->fec_mode));
	PORT(cap_mask1_field_select, ~0);
	PORT(cap_mask2, sim_cap_mask2(&fn->local, fn->fec_mode));
	PORT(pkey_violation_counter, min_t(u64, fn->pkey_violations, U16_MAX));
	PORT(qkey_violation_counter, min_t(u64, fn->qkey_violations, U16_MAX));
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
	PORT(num_port_plane, fn->planarized ? PLANES : 0);
#endif
	MLX5_SET64(hca_vport_context, context, system_image_guid, system_guid(fn));
	MLX5_SET64(hca_vport_context, context, node_guid, fn->local.guid);
	MLX5_SET64(hca_vport_context, context, port_guid, fn->local.guid);
}

static void describe_nic(const struct sim_function *fn, const void *in, void *context)
{
	unsigned int vf = MLX5_GET(query_nic_vport_context_in, in, vport_number);

	put_unaligned_be64(FIRST_MAC + fn->index + ((fn->vf + vf) << 8),
			   MLX5_ADDR_OF(nic_vport_context, context, permanent_address));
	MLX5_SET(nic_vport_context, context, mtu, fn->vport_mtu);
	MLX5_SET64(nic_vport_context, context, system_image_guid, system_guid(fn));
	MLX5_SET64(nic_vport_context, context, node_guid, fn->local.guid);
}

static void describe_adapter(const struct sim_function *fn, void *adapter)
{
	MLX5_SET(query_adapter_param_block, adapter, ieee_vendor_id, 0x02c9);
	memcpy(MLX5_ADDR_OF(query_adapter_param_block, adapter, vsd_contd_psid), fn->board_id,
	       MLX5_FLD_SZ_BYTES(query_adapter_param_block, vsd_contd_psid));
}

/* The driver adds unicast and multicast to get all packets, so unicast is what is left. */
static void put_traffic(const struct sim_function *fn, int direction, void *unicast,
			void *multicast)
{
	const u64 *counters = fn->counters + direction;

	MLX5_SET64(traffic_counter, unicast, octets, counters[SIM_DATA] * 4);
	MLX5_SET64(traffic_counter, unicast, packets,
		   counters[SIM_PACKETS] - counters[SIM_MULTICAST]);
	MLX5_SET64(traffic_counter, multicast, packets, counters[SIM_MULTICAST]);
}

/* A physical function may ask about its virtual ones. The uplink has no counters of this kind. */
static struct sim_function *other_function(struct sim_function *fn, unsigned int vport)
{
	if (vport > fn->card->vfs - fn->vf)
		return NULL;
	return sim_function_at(sim_bar(fn) + vport * SIM_BAR_SIZE);
}

static void query_traffic(struct sim_function *fn, const void *in, void *out)
{
#define TRAFFIC(field) MLX5_ADDR_OF(query_vport_counter_out, out, field)
	fn = other_function(fn, MLX5_GET(query_vport_counter_in, in, vport_number));
	if (!fn)
		return;
	sim_advance(fn);
	put_traffic(fn, SIM_XMIT, TRAFFIC(transmitted_ib_unicast),
		    TRAFFIC(transmitted_ib_multicast));
	put_traffic(fn, SIM_RCV, TRAFFIC(received_ib_unicast), TRAFFIC(received_ib_multicast));
}

/* Sets that the kernel binds to a process's queue pairs count nothing. */
static void query_queue_counters(struct sim_function *fn, const void *in, void *out)
{
	fn = other_function(fn, object_number(in) & 0xffff);
	if (fn && MLX5_GET(query_q_counter_in, in, counter_set_id) != PROCESS_COUNTER_SET)
		sim_put_counters(fn, SIM_QUEUE, out);
}

static u8 access_register(struct sim_function *fn, const void *in, size_t in_size, void *out,
			  size_t out_size)
{
	u8 reg[SIM_REGISTER_SIZE] = {};
	unsigned int id = object_number(in);

	if (id == fn->refused_register)
		return MLX5_CMD_STAT_BAD_PARAM_ERR;
	memcpy(reg, in + PAYLOAD, min(in_size - PAYLOAD, sizeof(reg)));
	if (modifier(in) == REGISTER_WRITE)
		sim_write_register(fn, id, reg);
	else
		sim_read_register(fn, id, reg);
	memcpy(out + PAYLOAD, reg, min(out_size - PAYLOAD, sizeof(reg)));
	return MLX5_CMD_STAT_OK;
}

/* Firmware keeps the pages that it is given, and hands them back when asked. */
static void manage_pages(struct sim_function *fn, const void *in, void *out)
{
	u32 count = MLX5_GET(manage_pages_in, in, input_num_entries);

	if (modifier(in) == GIVE_PAGES) {
		for (u32 i = 0; i < count && fn->page_count < SIM_MAX_PAGES; i++)
			fn->pages[fn->page_count++] = get_unaligned_be64(in + PAYLOAD + 8 * i);
	} else if (modifier(in) == TAKE_PAGES) {
		count = min(count, fn->page_count);
		MLX5_SET(manage_pages_out, out, output_num_entries, count);
		for (u32 i = 0; i < count; i++)
			put_unaligned_be64(fn->pages[--fn->page_count], out + PAYLOAD + 8 * i);
	}
}

static u8 allocate_uar(struct sim_function *fn, void *out)
{
	unsigned long page = find_next_zero_bit(fn->uars, SIM_UARS, SIM_FIRST_UAR);

	if (page == SIM_UARS)
		return MLX5_CMD_STAT_LIM_ERR;
	__set_bit(page, fn->uars);
	MLX5_SET(alloc_uar_out, out, uar, page);
	return MLX5_CMD_STAT_OK;
}

/* Returns the new object's number, or 0 if the command creates nothing. */
static u32 create(struct sim_function *fn, u16 opcode, const void *in, const void *end)
{
	switch (opcode) {
	case MLX5_CMD_OP_CREATE_EQ:
		return sim_create_eq(fn, in, end);
	case MLX5_CMD_OP_CREATE_CQ:
		return sim_create_cq(fn, in, end);
	case MLX5_CMD_OP_CREATE_SQ:
		return sim_create_sq(fn, in, end);
	case MLX5_CMD_OP_CREATE_QP:
		return sim_create_qp(fn, in, end);
	case MLX5_CMD_OP_ALLOC_Q_COUNTER:
		return MLX5_GET(alloc_q_counter_in, in, uid) ? PROCESS_COUNTER_SET
							     : PORT_COUNTER_SET;
	case MLX5_CMD_OP_ALLOC_FLOW_COUNTER:
	case MLX5_CMD_OP_ALLOC_MODIFY_HEADER_CONTEXT:
	case MLX5_CMD_OP_ALLOC_PD:
	case MLX5_CMD_OP_ALLOC_TRANSPORT_DOMAIN:
	case MLX5_CMD_OP_ALLOC_XRCD:
	case MLX5_CMD_OP_CREATE_FLOW_GROUP:
	case MLX5_CMD_OP_CREATE_FLOW_TABLE:
	case MLX5_CMD_OP_CREATE_MKEY:
	case MLX5_CMD_OP_CREATE_RMP:
	case MLX5_CMD_OP_CREATE_RQ:
	case MLX5_CMD_OP_CREATE_RQT:
	case MLX5_CMD_OP_CREATE_TIR:
	case MLX5_CMD_OP_CREATE_TIS:
	case MLX5_CMD_OP_CREATE_XRC_SRQ:
		return ++fn->objects;
	}
	return 0;
}

static void destroy(struct sim_function *fn, u16 opcode, u32 number)
{
	switch (opcode) {
	case MLX5_CMD_OP_DESTROY_EQ:
		return sim_destroy_queue(&fn->eqs, number);
	case MLX5_CMD_OP_DESTROY_CQ:
		return sim_destroy_queue(&fn->cqs, number);
	case MLX5_CMD_OP_DESTROY_SQ:
		return sim_destroy_queue(&fn->sqs, number);
	case MLX5_CMD_OP_DESTROY_QP:
		return sim_destroy_queue(&fn->qps, number);
	case MLX5_CMD_OP_DEALLOC_UAR:
		return __clear_bit(number % SIM_UARS, fn->uars);
	}
}

static void query(struct sim_function *fn, u16 opcode, const void *in, void *out)
{
	unsigned int index;

	switch (opcode) {
	case MLX5_CMD_OP_QUERY_ISSI:
		MLX5_SET(query_issi_out, out, supported_issi_dw0, BIT(1));
		break;
	case MLX5_CMD_OP_QUERY_PAGES:
		if (modifier(in) == BOOT_PAGES)
			MLX5_SET(query_pages_out, out, num_pages,
				 min_t(u64, fn->fw_pages, SIM_MAX_PAGES));
		break;
	case MLX5_CMD_OP_QUERY_HCA_CAP:
		fn = other_function(fn, MLX5_GET(query_hca_cap_in, in, function_id)) ?: fn;
		sim_put_capabilities(fn, modifier(in) >> 1,
				     MLX5_ADDR_OF(query_hca_cap_out, out, capability));
		break;
	case MLX5_CMD_OP_QUERY_ADAPTER:
		describe_adapter(fn, MLX5_ADDR_OF(query_adapter_out, out, query_adapter_struct));
		break;
	case MLX5_CMD_OP_QUERY_HCA_VPORT_CONTEXT:
		describe_port(fn,
			      MLX5_ADDR_OF(query_hca_vport_context_out, out, hca_vport_context));
		break;
	case MLX5_CMD_OP_QUERY_NIC_VPORT_CONTEXT:
		describe_nic(fn, in,
			     MLX5_ADDR_OF(query_nic_vport_context_out, out, nic_vport_context));
		break;
	case MLX5_CMD_OP_QUERY_VPORT_STATE:
		MLX5_SET(query_vport_state_out, out, state, fn->state != IB_PORT_DOWN);
		break;
	case MLX5_CMD_OP_QUERY_HCA_VPORT_PKEY:
		index = MLX5_GET(query_hca_vport_pkey_in, in, pkey_index);
		put_unaligned_be32(index < SIM_PKEYS ? (u16)fn->pkeys[index] : 0, out + PAYLOAD);
		break;
	case MLX5_CMD_OP_QUERY_HCA_VPORT_GID:
		index = MLX5_GET(query_hca_vport_gid_in, in, gid_index);
		put_unaligned_be64(LINK_LOCAL_PREFIX, out + PAYLOAD);
		put_unaligned_be64(index ? 0 : fn->local.guid, out + PAYLOAD + 8);
		break;
	case MLX5_CMD_OP_QUERY_QP:
		MLX5_SET(query_qp_out, out, qpc.state, sim_qp_state(fn, object_number(in)));
		break;
	case MLX5_CMD_OP_QUERY_VPORT_COUNTER:
		query_traffic(fn, in, out);
		break;
	case MLX5_CMD_OP_QUERY_Q_COUNTER:
		query_queue_counters(fn, in, out);
		break;
	case MLX5_CMD_OP_QUERY_CONG_STATISTICS:
		sim_put_counters(fn, SIM_CONGESTION, out);
		break;
	case MLX5_CMD_OP_QUERY_VNIC_ENV:
		sim_put_counters(fn, SIM_VNIC, out);
		break;
	}
}

static u8 dispatch(struct sim_function *fn, u16 opcode, const void *in, size_t in_size, void *out,
		   size_t out_size)
{
	switch (opcode) {
	case MLX5_CMD_OP_ACCESS_REG:
		return access_register(fn, in, in_size, out, out_size);
	case MLX5_CMD_OP_MAD_IFC:
		return sim_answer_mad(fn,
				      memcpy(out + PAYLOAD, in + PAYLOAD, sizeof(struct ib_mad)),
				      !(modifier(in) & IGNORE_MKEY));
	case MLX5_CMD_OP_ALLOC_UAR:
		return allocate_uar(fn, out);
	case MLX5_CMD_OP_MANAGE_PAGES:
		manage_pages(fn, in, out);
		break;
	case MLX5_CMD_OP_RST2INIT_QP:
		sim_start_qp(fn, object_number(in), in);
		break;
	case MLX5_CMD_OP_INIT2RTR_QP:
		sim_set_qp_state(fn, object_number(in), MLX5_QP_STATE_RTR);
		break;
	case MLX5_CMD_OP_RTR2RTS_QP:
		sim_set_qp_state(fn, object_number(in), MLX5_QP_STATE_RTS);
		break;
	case MLX5_CMD_OP_2ERR_QP:
		sim_set_qp_state(fn, object_number(in), MLX5_QP_STATE_ERR);
		break;
	case MLX5_CMD_OP_2RST_QP:
		sim_set_qp_state(fn, object_number(in), MLX5_QP_STATE_RST);
		break;
	case MLX5_CMD_OP_MODIFY_NIC_VPORT_CONTEXT:
		if (MLX5_GET(modify_nic_vport_context_in, in, field_select.mtu))
			fn->vport_mtu =
				MLX5_GET(modify_nic_vport_context_in, in, nic_vport_context.mtu);
		break;
	default:
		put_unaligned_be32(create(fn, opcode, in, in + in_size), out + OBJECT);
		query(fn, opcode, in, out);
	}
	return MLX5_CMD_STAT_OK;
}

static void count_command(struct sim_function *fn, u16 opcode, const void *in)
{
	unsigned long key =
		opcode << 16 | (opcode == MLX5_CMD_OP_ACCESS_REG ? object_number(in) : 0);

	fn->commands++;
	xa_store(&fn->seen, key, xa_mk_value(xa_to_value(xa_load(&fn->seen, key)) + 1), GFP_KERNEL);
}

void sim_execute(struct sim_function *fn, const void *in, size_t in_size, void *out,
		 size_t out_size)
{
	u16 opcode = MLX5_GET(access_register_in, in, opcode);
	u8 status;

	count_command(fn, opcode, in);
	/* The driver frees a queue's memory whatever the answer. */
	destroy(fn, opcode, object_number(in));
	if (fn->fail)
		status = MLX5_CMD_STAT_INT_ERR;
	else if (opcode == fn->refused_command)
		status = MLX5_CMD_STAT_BAD_OP_ERR;
	else
		status = dispatch(fn, opcode, in, in_size, out, out_size);
	MLX5_SET(access_register_out, out, status, status);
	MLX5_SET(access_register_out, out, syndrome, status ? REFUSAL_SYNDROME : 0);
}
