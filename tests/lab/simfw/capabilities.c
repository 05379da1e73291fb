// SPDX-License-Identifier: GPL-2.0
/* What a function says that it can do. Tables are small, so that the driver binds quickly. */
#include <linux/mlx5/port.h>
#include <linux/mlx5/vport.h>

#include "simfw.h"

#define GENERAL(field, value) MLX5_SET(cmd_hca_cap, caps, field, value)

static void put_limits(void *caps)
{
	GENERAL(log_max_qp, 18);
	GENERAL(log_max_qp_sz, 15);
	GENERAL(log_max_srq, 23);
	GENERAL(log_max_srq_sz, 15);
	GENERAL(log_max_cq, 24);
	GENERAL(log_max_cq_sz, 22);
	GENERAL(log_max_eq, 6);
	GENERAL(log_max_eq_sz, 22);
	GENERAL(log_max_mkey, 24);
	GENERAL(log_max_mrw_sz, 64);
	GENERAL(log_max_klm_list_size, 16);
	GENERAL(log_max_pd, 23);
	GENERAL(log_max_msg, 30);
	GENERAL(log_max_transport_domain, 16);
	GENERAL(log_max_ra_req_qp, 4);
	GENERAL(log_max_ra_res_qp, 4);
	GENERAL(log_max_rqt_size, 11);
	GENERAL(log_max_tir, 10);
	GENERAL(log_max_current_uc_list, 7);
	GENERAL(log_max_current_mc_list, 7);
	GENERAL(log_max_vlan_list, 12);
	GENERAL(log_max_l2_table, 10);
	GENERAL(log_max_wq_sz, 15);
	GENERAL(max_wqe_sz_sq, 1024);
	GENERAL(max_wqe_sz_rq, 512);
	GENERAL(max_qp_cnt, 255);
	GENERAL(max_tc, 8);
	GENERAL(log_pg_sz, 12);
	GENERAL(log_bf_reg_size, 9);
	GENERAL(uar_sz, 5);
	GENERAL(device_frequency_khz, 1000000);
	GENERAL(device_frequency_mhz, 1000);
}

static void put_features(void *caps)
{
	GENERAL(rc, 1);
	GENERAL(ud, 1);
	GENERAL(xrc, 1);
	GENERAL(cq_moderation, 1);
	GENERAL(out_of_seq_cnt, 1);
	GENERAL(retransmission_q_counters, 1);
	GENERAL(enhanced_error_q_counters, 1);
	GENERAL(cc_query_allowed, 1);
	GENERAL(roce_accl, 1);
	GENERAL(nic_receive_steering_discard, 1);
	GENERAL(pcam_reg, 1);
	GENERAL(mcam_reg, 1);
	/* Or the driver would fill a cache with thousands of memory keys. */
	GENERAL(umr_modify_entity_size_disabled, 1);
}

static void put_general(const struct sim_function *fn, void *caps)
{
	bool physical = !fn->vf, ethernet = fn->ethernet;

	put_limits(caps);
	put_features(caps);
	GENERAL(port_type, ethernet);
	GENERAL(num_ports, 1);
	GENERAL(vhca_id, sim_bar_number(fn));
	GENERAL(vport_counters, !!fn->extended);
	GENERAL(hca_cap_2, !!fn->planarized);
	GENERAL(port_module_event, physical);
	GENERAL(temp_warn_event, physical);
	GENERAL(general_notification_event, physical);
	GENERAL(vport_group_manager, physical);

	GENERAL(ib_virt, !ethernet);
	GENERAL(ipoib_enhanced_offloads, !ethernet);
	GENERAL(set_deth_sqpn, !ethernet);

	GENERAL(roce, ethernet);
	GENERAL(eth_net_offloads, ethernet);
	GENERAL(nic_flow_table, ethernet);
	if (!ethernet || !physical)
		return;
	GENERAL(ets, 1);
	GENERAL(qos, 1);
	GENERAL(qcam_reg, 1);
	GENERAL(eswitch_manager, 1);
	GENERAL(lag_master, fn->card->ports > 1);
	GENERAL(num_lag_ports, fn->card->ports);
}

static void put_offloads(void *caps)
{
#define OFFLOAD(field, value) MLX5_SET(per_protocol_networking_offload_caps, caps, field, value)
	OFFLOAD(csum_cap, 1);
	OFFLOAD(vlan_cap, 1);
	OFFLOAD(max_lso_cap, 18);
	OFFLOAD(rss_ind_tbl_cap, 11);
	OFFLOAD(self_lb_en_modifiable, 1);
	OFFLOAD(wqe_inline_mode, MLX5_CAP_INLINE_MODE_NOT_REQUIRED);
}

static void put_flow_table(void *table)
{
#define TABLE(field, value) MLX5_SET(flow_table_prop_layout, table, field, value)
	TABLE(ft_support, 1);
	TABLE(flow_modify_en, 1);
	TABLE(modify_root, 1);
	TABLE(identified_miss_table_mode, 1);
	TABLE(flow_table_modify, 1);
	TABLE(table_miss_action_domain, 1);
	TABLE(max_ft_level, 255);
	TABLE(log_max_ft_size, 24);
	TABLE(log_max_ft_num, 24);
	TABLE(log_max_destination, 6);
	TABLE(log_max_flow, 24);
}

void sim_put_capabilities(const struct sim_function *fn, unsigned int kind, void *caps)
{
#define NIC_TABLE(name) MLX5_ADDR_OF(flow_table_nic_cap, caps, flow_table_properties_##name)
#define SWITCH_TABLE(name) MLX5_ADDR_OF(flow_table_eswitch_cap, caps, flow_table_properties_##name)
	switch (kind) {
	case MLX5_CAP_GENERAL:
		put_general(fn, caps);
		break;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
	case MLX5_CAP_GENERAL_2:
		MLX5_SET(cmd_hca_cap_2, caps, multiplane, !!fn->planarized);
		break;
#endif
	case MLX5_CAP_ETHERNET_OFFLOADS:
	case MLX5_CAP_IPOIB_ENHANCED_OFFLOADS:
		put_offloads(caps);
		break;
	case MLX5_CAP_FLOW_TABLE:
		put_flow_table(NIC_TABLE(nic_receive));
		put_flow_table(NIC_TABLE(nic_receive_rdma));
		break;
	case MLX5_CAP_ESWITCH_FLOW_TABLE:
		put_flow_table(SWITCH_TABLE(nic_esw_fdb));
		put_flow_table(SWITCH_TABLE(esw_acl_ingress));
		put_flow_table(SWITCH_TABLE(esw_acl_egress));
		break;
	case MLX5_CAP_ROCE:
		MLX5_SET(roce_cap, caps, roce_version,
			 MLX5_ROCE_VERSION_1_CAP | MLX5_ROCE_VERSION_2_CAP);
		MLX5_SET(roce_cap, caps, l3_type,
			 MLX5_ROCE_L3_TYPE_IPV4_CAP | MLX5_ROCE_L3_TYPE_IPV6_CAP);
		MLX5_SET(roce_cap, caps, roce_address_table_size, 16);
		break;
	}
}

/* A mask of 128 bits, big-endian, has one for each register of a group. */
static void offer(u8 *mask, unsigned int id)
{
	mask[15 - id % 128 / 8] |= BIT(id % 8);
}

void sim_put_port_features(struct sim_function *fn, void *reg)
{
#define PORT_FEATURE(name) MLX5_SET(pcam_reg, reg, feature_cap_mask.enhanced_features.name, 1)
	u8 *registers = MLX5_ADDR_OF(pcam_reg, reg, port_access_reg_cap_mask);

	PORT_FEATURE(ptys_extended_ethernet);
	PORT_FEATURE(ppcnt_statistical_group);
	PORT_FEATURE(ppcnt_discard_group);
	PORT_FEATURE(per_lane_error_counters);
	PORT_FEATURE(rx_buffer_fullness_counters);
	PORT_FEATURE(rx_icrc_encapsulated_counter);
	PORT_FEATURE(pfcc_mask);
	PORT_FEATURE(fec_50G_per_lane_in_pplm);
	offer(registers, MLX5_REG_PPCNT);
	offer(registers, MLX5_REG_PPLM);
	offer(registers, SIM_REG_PPHCR);
}

void sim_put_management_features(struct sim_function *fn, void *reg)
{
#define FEATURE(name) MLX5_SET(mcam_reg, reg, mng_feature_cap_mask.enhanced_features.name, 1)
	u8 *registers = MLX5_ADDR_OF(mcam_reg, reg, mng_access_reg_cap_mask);

	if (fn->vf || MLX5_GET(mcam_reg, reg, access_reg_group) != MLX5_MCAM_REGS_FIRST_128)
		return;
	FEATURE(pcie_performance_group);
	FEATURE(pcie_outbound_stalled);
	FEATURE(pci_status_and_power);
	offer(registers, SIM_REG_MTMP);
	offer(registers, MLX5_REG_MCQI);
	offer(registers, MLX5_REG_MCQS);
}

void sim_put_qos_features(struct sim_function *fn, void *reg)
{
	MLX5_SET(qcam_reg, reg, qos_access_reg_cap_mask.reg_cap.qpts, 1);
	MLX5_SET(qcam_reg, reg, qos_access_reg_cap_mask.reg_cap.qpdpm, 1);
}
