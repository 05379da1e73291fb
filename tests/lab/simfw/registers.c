// SPDX-License-Identifier: GPL-2.0
/* Access registers. One that is not named here reads as it was asked for, and ignores writes. */
#include <linux/mlx5/port.h>

#include "simfw.h"

#define IB_MTU 4096
#define MAX_ETHERNET_MTU 10000
#define FIRST_MODULE_SENSOR 64
#define BOOT_IMAGE 1
#define AWAITS_RESET 4
#define DSCP_VALUES 64
#define DSCP_CHANGED 0x80

/* An Ethernet link mode is as fast as an InfiniBand link with lanes like its own. */
static u32 ethernet_modes(u64 speeds, u64 widths)
{
	static const struct {
		u16 speed, width, bit;
	} modes[] = {
		{ IB_SPEED_QDR, IB_WIDTH_1X, 4 }, /* 10 Gb/s */
		{ IB_SPEED_QDR, IB_WIDTH_4X, 5 }, /* 40 */
		{ IB_SPEED_EDR, IB_WIDTH_1X, 6 }, /* 25 */
		{ IB_SPEED_EDR, IB_WIDTH_2X, 7 }, /* 50 */
		{ IB_SPEED_HDR, IB_WIDTH_1X, 8 }, /* 50 */
		{ IB_SPEED_EDR, IB_WIDTH_4X, 9 }, /* 100 */
		{ IB_SPEED_HDR, IB_WIDTH_2X, 10 }, /* 100 */
		{ IB_SPEED_NDR, IB_WIDTH_1X, 11 }, /* 100 */
		{ IB_SPEED_HDR, IB_WIDTH_4X, 12 }, /* 200 */
		{ IB_SPEED_NDR, IB_WIDTH_2X, 13 }, /* 200 */
		{ IB_SPEED_HDR, IB_WIDTH_8X, 15 }, /* 400 */
		{ IB_SPEED_NDR, IB_WIDTH_4X, 16 }, /* 400 */
		{ IB_SPEED_NDR, IB_WIDTH_8X, 19 }, /* 800 */
	};
	u32 mask = 0;

	for (int i = 0; i < ARRAY_SIZE(modes); i++)
		if (speeds & modes[i].speed && widths & modes[i].width)
			mask |= BIT(modes[i].bit);
	return mask;
}

static void read_speeds(struct sim_function *fn, void *reg)
{
#define PTYS(field, value) MLX5_SET(ptys_reg, reg, field, value)
	const struct sim_end *end = &fn->local;
	u64 speeds = end->speeds_supported & end->speeds_enabled;
	u64 widths = end->widths_supported & end->widths_enabled;

	if (fn->ethernet) {
		PTYS(ext_eth_proto_capability,
		     ethernet_modes(end->speeds_supported, end->widths_supported));
		PTYS(ext_eth_proto_admin, ethernet_modes(speeds, widths));
		if (fn->state != IB_PORT_DOWN)
			PTYS(ext_eth_proto_oper, ethernet_modes(fn->speed, fn->width));
		return;
	}
	PTYS(ib_proto_capability, end->speeds_supported);
	PTYS(ib_proto_admin, speeds);
	PTYS(ib_proto_oper, fn->kernel_speed ?: fn->speed);
	PTYS(ib_link_width_capability, sim_width_bits(end->widths_supported));
	PTYS(ib_link_width_admin, sim_width_bits(widths));
	PTYS(ib_link_width_oper, sim_width_bits(fn->width));
}

static void read_mtu(struct sim_function *fn, void *reg)
{
	MLX5_SET(pmtu_reg, reg, max_mtu, fn->ethernet ? MAX_ETHERNET_MTU : IB_MTU);
	MLX5_SET(pmtu_reg, reg, admin_mtu, fn->ethernet ? fn->port_mtu : IB_MTU);
	MLX5_SET(pmtu_reg, reg, oper_mtu, fn->ethernet ? fn->port_mtu : fn->mtu);
}

static void write_mtu(struct sim_function *fn, const void *reg)
{
	fn->port_mtu = MLX5_GET(pmtu_reg, reg, admin_mtu);
}

static void read_port_status(struct sim_function *fn, void *reg)
{
	MLX5_SET(paos_reg, reg, admin_status, MLX5_PORT_UP);
	MLX5_SET(paos_reg, reg, oper_status,
		 fn->state == IB_PORT_DOWN ? MLX5_PORT_DOWN : MLX5_PORT_UP);
}

static void read_virtual_lanes(struct sim_function *fn, void *reg)
{
	MLX5_SET(pvlc_reg, reg, vl_hw_cap, 4);
}

static void read_flow_control(struct sim_function *fn, void *reg)
{
	MLX5_SET(pfcc_reg, reg, pfctx, fn->pfc);
	MLX5_SET(pfcc_reg, reg, pfcrx, fn->pfc);
	MLX5_SET(pfcc_reg, reg, pptx, !!fn->pause);
	MLX5_SET(pfcc_reg, reg, pprx, !!fn->pause);
}

/* Masks say which parts of the request count. */
static void write_flow_control(struct sim_function *fn, const void *reg)
{
	if (MLX5_GET(pfcc_reg, reg, prio_mask_rx))
		fn->pfc = MLX5_GET(pfcc_reg, reg, pfcrx);
	if (!MLX5_GET(pfcc_reg, reg, pprx_mask_n))
		fn->pause = MLX5_GET(pfcc_reg, reg, pprx);
}

static void read_trust(struct sim_function *fn, void *reg)
{
	MLX5_SET(qpts_reg, reg, trust_state, fn->trust);
}

static void write_trust(struct sim_function *fn, const void *reg)
{
	fn->trust = MLX5_GET(qpts_reg, reg, trust_state);
}

/* A DSCP value's priority is its upper three bits, until the driver changes it. */
static void read_dscp_map(struct sim_function *fn, void *reg)
{
	for (int dscp = 0; dscp < DSCP_VALUES; dscp++)
		MLX5_SET16(qpdpm_dscp_reg, MLX5_ADDR_OF(qpdpm_reg, reg, dscp) + 2 * dscp, prio,
			   fn->dscp_priorities[dscp] ?: dscp >> 3);
}

static void write_dscp_map(struct sim_function *fn, const void *reg)
{
	for (int dscp = 0; dscp < DSCP_VALUES; dscp++) {
		const void *entry = MLX5_ADDR_OF(qpdpm_reg, reg, dscp) + 2 * dscp;

		if (MLX5_GET16(qpdpm_dscp_reg, entry, e))
			fn->dscp_priorities[dscp] =
				DSCP_CHANGED | MLX5_GET16(qpdpm_dscp_reg, entry, prio);
	}
}

static void read_fec(struct sim_function *fn, void *reg)
{
	u32 mode = BIT(fn->active_fec % 24);

	MLX5_SET(pplm_reg, reg, fec_mode_active, fn->state == IB_PORT_DOWN ? 0 : mode);
	MLX5_SET(pplm_reg, reg, fec_override_cap_100g, mode);
	MLX5_SET(pplm_reg, reg, fec_override_cap_200g_4x, mode);
}

/* Each port has a module of its own, and may begin at any of its lanes. */
static void read_lane_map(struct sim_function *fn, void *reg)
{
	unsigned int lanes = fn->local.widths_supported & IB_WIDTH_8X ? 8 : 4;

	MLX5_SET(pmlp_reg, reg, width, lanes);
	for (unsigned int lane = 0; lane < lanes; lane++) {
		u8 in_module = (fn->module.first_lane + lane) % SIM_LANES;

		put_unaligned_be32(in_module << 24 | in_module << 16 |
					   (fn->index - fn->card->index),
				   reg + 4 + 4 * lane);
	}
}

static void read_module_status(struct sim_function *fn, void *reg)
{
	MLX5_SET(pmaos_reg, reg, admin_status, 1);
	MLX5_SET(pmaos_reg, reg, oper_status, fn->module.kind == SIM_NO_MODULE ? 2 : 1);
}

static void read_serdes(struct sim_function *fn, void *reg)
{
	*(u8 *)reg = 4; /* a 7 nm chip, by which mstlink chooses what to show */
}

static void read_description(struct sim_function *fn, void *reg)
{
	memcpy(reg, fn->local.description, SIM_TEXT_SIZE);
}

static void write_description(struct sim_function *fn, const void *reg)
{
	memcpy(fn->local.description, reg, SIM_TEXT_SIZE);
}

/* MTCAP: one sensor on the chip, number 0. */
static void read_sensors(struct sim_function *fn, void *reg)
{
	put_unaligned_be32(1, reg);
	put_unaligned_be64(1, reg + 8);
}

static void put_eighths(void *word, u64 millidegrees)
{
	put_unaligned_be16((s64)millidegrees / 125, word + 2);
}

/* MTMP. A module without a sensor reads 0, and the limit of one that has is its warning. */
static void read_temperature(struct sim_function *fn, void *reg)
{
	bool module = (get_unaligned_be32(reg) & 0xfff) >= FIRST_MODULE_SENSOR;
	u64 now = module ? fn->module.temperature : fn->temperature;
	u64 *highest = &fn->temperature_highest[module];

	if (module && fn->module.kind != SIM_SFF_8636 && fn->module.kind != SIM_CMIS)
		return;
	if (get_unaligned_be32(reg + 8) & BIT(30)) {
		fn->clears++;
		*highest = 0;
	}
	*highest = max_t(s64, *highest, now);
	put_eighths(reg + 4, now);
	put_eighths(reg + 8, *highest);
	put_eighths(reg + 12,
		    module ? fn->module.temperature_limits.high_warning : fn->temperature_crit);
	strscpy(reg + 0x18, module ? "Module0" : "asic", 8);
}

static void read_slot(struct sim_function *fn, void *reg)
{
	MLX5_SET(mpein_reg, reg, pwr_status, fn->slot_power);
	MLX5_SET(mpein_reg, reg, pci_power, fn->slot_watts);
	MLX5_SET(mpein_reg, reg, link_width_active, fn->card->pcie.width);
}

static void read_general_info(struct sim_function *fn, void *reg)
{
	u32 version = sim_firmware_version(fn);

	put_unaligned_be32(version >> 24, reg + 0x44);
	put_unaligned_be32(version >> 16 & 0xff, reg + 0x48);
	put_unaligned_be32(version & 0xffff, reg + 0x4c);
}

static void read_component_status(struct sim_function *fn, void *reg)
{
	MLX5_SET(mcqs_reg, reg, last_index_flag, 1);
	MLX5_SET(mcqs_reg, reg, identifier, BOOT_IMAGE);
	MLX5_SET(mcqs_reg, reg, component_update_state, fn->stored_firmware ? AWAITS_RESET : 0);
}

static void read_component_version(struct sim_function *fn, void *reg)
{
	u32 version = sim_firmware_version(fn);

	if (MLX5_GET(mcqi_reg, reg, read_pending_component))
		version = (version & 0xffff0000) | (u16)fn->stored_firmware;
	MLX5_SET(mcqi_version, MLX5_ADDR_OF(mcqi_reg, reg, data), version, version);
}

static const struct access_register {
	u16 id;
	void (*read)(struct sim_function *fn, void *reg);
	void (*write)(struct sim_function *fn, const void *reg);
} registers[] = {
	{ MLX5_REG_QPTS, read_trust, write_trust },
	{ MLX5_REG_QPDPM, read_dscp_map, write_dscp_map },
	{ MLX5_REG_QCAM, sim_put_qos_features },
	{ MLX5_REG_PMLP, read_lane_map },
	{ MLX5_REG_PMTU, read_mtu, write_mtu },
	{ MLX5_REG_PTYS, read_speeds },
	{ MLX5_REG_PAOS, read_port_status },
	{ MLX5_REG_PFCC, read_flow_control, write_flow_control },
	{ MLX5_REG_PPCNT, sim_read_port_counters },
	{ MLX5_REG_PVLC, read_virtual_lanes },
	{ MLX5_REG_PMAOS, read_module_status },
	{ MLX5_REG_PPLM, read_fec },
	{ SIM_REG_SLTP, read_serdes },
	{ MLX5_REG_PDDR, sim_read_diagnostics },
	{ SIM_REG_PPHCR, sim_read_histogram_bins },
	{ MLX5_REG_PCAM, sim_put_port_features },
	{ MLX5_REG_NODE_DESC, read_description, write_description },
	{ SIM_REG_MTCAP, read_sensors },
	{ SIM_REG_MTMP, read_temperature },
	{ MLX5_REG_MCIA, sim_read_eeprom },
	{ SIM_REG_MGIR, read_general_info },
	{ MLX5_REG_MPEIN, read_slot },
	{ MLX5_REG_MPCNT, sim_read_pcie_counters },
	{ MLX5_REG_MCQS, read_component_status },
	{ MLX5_REG_MCQI, read_component_version },
	{ MLX5_REG_MCAM, sim_put_management_features },
};

void sim_read_register(struct sim_function *fn, unsigned int id, void *reg)
{
	for (int i = 0; i < ARRAY_SIZE(registers); i++)
		if (registers[i].id == id)
			registers[i].read(fn, reg);
}

void sim_write_register(struct sim_function *fn, unsigned int id, const void *reg)
{
	for (int i = 0; i < ARRAY_SIZE(registers); i++)
		if (registers[i].id == id && registers[i].write)
			registers[i].write(fn, reg);
}
