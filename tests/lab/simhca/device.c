// SPDX-License-Identifier: GPL-2.0
/* The device as the RDMA core sees it: registration, attributes and driver counters. */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/hwmon.h>
#include <linux/module.h>

#include "simhca.h"

#define FIRST_GUID 0x0002c90300010000ULL

/* Firmware commands that mlx5 spends on each. */
#define PORT_QUERY_COST 5
#define PORT_COUNTERS_COST 3
#define DEVICE_COUNTERS_COST 1

const struct rdma_stat_desc sim_hw_descs[SIM_HW_COUNTERS] = {
	{ "rx_write_requests" },
	{ "rx_read_requests" },
	{ "rx_atomic_requests" },
	{ "rx_dct_connect" },
	{ "out_of_buffer" },
	{ "out_of_sequence" },
	{ "duplicate_request" },
	{ "rnr_nak_retry_err" },
	{ "packet_seq_err" },
	{ "implied_nak_seq_err" },
	{ "local_ack_timeout_err" },
	{ "resp_local_length_error" },
	{ "resp_cqe_error" },
	{ "req_cqe_error" },
	{ "req_remote_invalid_request" },
	{ "req_remote_access_errors" },
	{ "resp_remote_access_errors" },
	{ "resp_cqe_flush_error" },
	{ "req_cqe_flush_error" },
	{ "req_transport_retries_exceeded" },
	{ "req_rnr_retries_exceeded" },
	{ "roce_adp_retrans" },
	{ "roce_adp_retrans_to" },
	{ "roce_slow_restart" },
	{ "roce_slow_restart_cnps" },
	{ "roce_slow_restart_trans" },
	/* The 32-bit queue counters end here. */
	{ "rp_cnp_ignored" },
	{ "rp_cnp_handled" },
	{ "np_ecn_marked_roce_packets" },
	{ "np_cnp_sent" },
	{ "rx_icrc_encapsulated" },
	{ "cc_rx_ce_pkts", IB_STAT_FLAG_OPTIONAL },
};

int sim_firmware(struct sim_hca *hca, int commands)
{
	unsigned long delay = (unsigned long)commands * READ_ONCE(sim_command_us);

	atomic_add(commands, &hca->tally.commands);
	while (READ_ONCE(hca->stall))
		msleep(20);
	if (delay)
		usleep_range(delay, delay + 1);
	return hca->fail ? -EIO : 0;
}

int sim_port_firmware(struct sim_port *port, int commands)
{
	atomic_add(commands, &port->tally.commands);
	return sim_firmware(port->hca, commands);
}

static int sim_query_device(struct ib_device *dev, struct ib_device_attr *attr,
			    struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = dev->node_guid,
		.vendor_id = 0x02c9,
		.vendor_part_id = 4129,
		.max_pkeys = 1,
		.max_cqe = SIM_RING_SIZE,
		.max_qp_wr = SIM_RING_SIZE,
		.max_send_sge = 2,
		.max_recv_sge = 1,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
	};
	return 0;
}

static int sim_modify_device(struct ib_device *dev, int mask, struct ib_device_modify *change)
{
	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	memcpy(dev->node_desc, change->node_desc, sizeof(dev->node_desc));
	return 0;
}

static int sim_query_port(struct ib_device *dev, u32 number, struct ib_port_attr *attr)
{
	struct sim_port *port = to_port(dev, number);
	int err = sim_port_firmware(port, PORT_QUERY_COST);

	*attr = (struct ib_port_attr){
		.state = port->state,
		.phys_state = sim_phys_state(port),
		.lid = port->lid,
		.sm_lid = 1,
		.active_speed = port->kernel_speed ?: port->speed,
		.active_width = port->width,
		.max_mtu = IB_MTU_4096,
		.active_mtu = IB_MTU_4096,
		.gid_tbl_len = 1,
		.pkey_tbl_len = 1,
		.port_cap_flags = sim_cap_mask(port, &port->local),
		.port_cap_flags2 = sim_cap_mask2(port, &port->local),
	};
	return err;
}

static int sim_port_immutable(struct ib_device *dev, u32 number, struct ib_port_immutable *result)
{
	*result = (struct ib_port_immutable){
		.pkey_tbl_len = 1,
		.gid_tbl_len = 1,
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	/* The MAD layer then makes no QP0 and refuses SMP agents. */
	if (to_hca(dev)->planarized)
		result->core_cap_flags &= ~RDMA_CORE_CAP_IB_SMI;
	return 0;
}

static int sim_query_gid(struct ib_device *dev, u32 number, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80000000000000ULL);
	gid->global.interface_id = cpu_to_be64(sim_port_guid(to_port(dev, number)));
	return 0;
}

static int sim_query_pkey(struct ib_device *dev, u32 number, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static void sim_fw_str(struct ib_device *dev, char *str)
{
	strscpy(str, to_hca(dev)->firmware, IB_FW_VERSION_NAME_MAX);
}

static struct rdma_hw_stats *sim_alloc_port_stats(struct ib_device *dev, u32 number)
{
	struct rdma_hw_stats *stats = rdma_alloc_hw_stats_struct(sim_hw_descs, SIM_HW_COUNTERS,
								 RDMA_HW_STATS_DEFAULT_LIFESPAN);

	if (stats)
		set_bit(SIM_HW_COUNTERS - 1, stats->is_disabled);
	return stats;
}

static struct rdma_hw_stats *sim_alloc_device_stats(struct ib_device *dev)
{
	return rdma_alloc_hw_stats_struct(sim_hw_descs, SIM_QUEUE_COUNTERS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static int get_device_stats(struct sim_hca *hca, struct rdma_hw_stats *stats)
{
	int err = sim_firmware(hca, DEVICE_COUNTERS_COST);

	if (err)
		return err;
	for (int i = 0; i < SIM_QUEUE_COUNTERS; i++)
		stats->value[i] = (u32)hca->hw[i];
	return SIM_QUEUE_COUNTERS;
}

static int get_port_stats(struct sim_port *port, struct rdma_hw_stats *stats, int index)
{
	int err = sim_port_firmware(port, PORT_COUNTERS_COST);

	if (err)
		return err;
	for (int i = 0; i < SIM_HW_COUNTERS; i++)
		stats->value[i] = i < SIM_QUEUE_COUNTERS ? (u32)port->hw[i] : port->hw[i];
	/* As on mlx5, only a read of counter 0 covers the optional one and so renews the cache. */
	return index > 0 && index < SIM_HW_COUNTERS ? SIM_HW_COUNTERS - 1 : SIM_HW_COUNTERS;
}

static int sim_get_stats(struct ib_device *dev, struct rdma_hw_stats *stats, u32 number, int index)
{
	if (!number)
		return get_device_stats(to_hca(dev), stats);
	return get_port_stats(to_port(dev, number), stats, index);
}

static ssize_t fw_pages_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct sim_hca *hca = rdma_device_to_drv_device(dev, struct sim_hca, ib);

	return sysfs_emit(buf, "%u\n", hca->fw_pages);
}

static ssize_t reg_pages_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct sim_hca *hca = rdma_device_to_drv_device(dev, struct sim_hca, ib);

	return sysfs_emit(buf, "%u\n", hca->reg_pages);
}

static char board_id[32] = "MT_0000000838";
module_param_string(board_id, board_id, sizeof(board_id), 0444);

static DEVICE_ATTR_RO(fw_pages);
static DEVICE_ATTR_RO(reg_pages);
static DEVICE_STRING_ATTR_RO(board_id, 0444, board_id);
static DEVICE_STRING_ATTR_RO(hca_type, 0444, "MT4129");
static DEVICE_STRING_ATTR_RO(hw_rev, 0444, "0");

static struct attribute *sim_attrs[] = { &dev_attr_board_id.attr.attr, &dev_attr_fw_pages.attr,
					 &dev_attr_hca_type.attr.attr, &dev_attr_hw_rev.attr.attr,
					 &dev_attr_reg_pages.attr,     NULL };

static const struct attribute_group sim_attr_group = { .attrs = sim_attrs };

static const struct ib_device_ops sim_ops = {
	.owner = THIS_MODULE,
	.alloc_hw_port_stats = sim_alloc_port_stats,
	.device_group = &sim_attr_group,
	.get_dev_fw_str = sim_fw_str,
	.get_hw_stats = sim_get_stats,
	.get_port_immutable = sim_port_immutable,
	.modify_device = sim_modify_device,
	.process_mad = sim_process_mad,
	.query_device = sim_query_device,
	.query_gid = sim_query_gid,
	.query_pkey = sim_query_pkey,
	.query_port = sim_query_port,
};

static const struct ib_device_ops sim_device_counter_ops = {
	.alloc_hw_device_stats = sim_alloc_device_stats,
};

static void describe(struct sim_hca *hca, unsigned int index, const struct sim_model *model)
{
	spin_lock_init(&hca->lock);
	hca->extended = model->extended;
	hca->planarized = model->planarized;
	hca->device_counters = model->device_counters;
	strscpy(hca->firmware, "28.39.1002");
	hca->ib.node_type = RDMA_NODE_IB_CA;
	hca->ib.node_guid = cpu_to_be64(FIRST_GUID + index);
	hca->ib.phys_port_cnt = model->ports;
	hca->ib.num_comp_vectors = 1;
	snprintf(hca->ib.node_desc, IB_DEVICE_NODE_DESC_MAX, "lab HCA-%u", index + 1);
	for (u32 number = 1; number <= model->ports; number++)
		sim_port_init(hca, index, number);
	ib_set_device_ops(&hca->ib, &sim_ops);
	ib_set_device_ops(&hca->ib, &sim_queue_ops);
	if (model->device_counters)
		ib_set_device_ops(&hca->ib, &sim_device_counter_ops);
}

static void release(struct sim_hca *hca)
{
	struct sim_port *ports = hca->ports;

	if (hca->hwmon)
		hwmon_device_unregister(hca->hwmon);
	ib_dealloc_device(&hca->ib);
	kfree(ports);
}

struct sim_hca *sim_create(unsigned int index, const struct sim_model *model, struct device *parent)
{
	struct sim_hca *hca = ib_alloc_device(sim_hca, ib);
	char name[IB_DEVICE_NAME_MAX];
	int err = -ENOMEM;

	if (!hca)
		return ERR_PTR(err);
	hca->ports = kcalloc(model->ports, sizeof(*hca->ports), GFP_KERNEL);
	if (!hca->ports)
		goto fail;
	describe(hca, index, model);
	hca->ib.dev.parent = parent;
	err = parent ? sim_add_hwmon(hca, parent) : 0;
	if (err)
		goto fail;

	/* With no DMA device, the queues get kernel addresses. */
	snprintf(name, sizeof(name), "mlx5_%u", index);
	err = ib_register_device(&hca->ib, name, NULL);
	if (err)
		goto fail;
	sim_add_controls(hca, name);
	return hca;

fail:
	release(hca);
	return ERR_PTR(err);
}

void sim_destroy(struct sim_hca *hca)
{
	/* Unregistering waits for readers, so release them once nobody can stall them again. */
	debugfs_remove(hca->controls);
	WRITE_ONCE(hca->stall, 0);
	ib_unregister_device(&hca->ib);
	release(hca);
}
