// SPDX-License-Identifier: GPL-2.0
/* The controls other than counters: their first values, and what writing one sets off. */
#include "simfw.h"

#define SWITCH_GUID 0x0002c90300aa0000ULL
#define CONNECTX_7 0x1021
#define RS_544_514 7

enum { MODULE_PLUGGED = 1, MODULE_UNPLUGGED, MODULE_ERROR };

static void announce_lid(struct sim_function *fn)
{
	sim_announce_port(fn, MLX5_PORT_CHANGE_SUBTYPE_LID);
}

static void announce_manager(struct sim_function *fn)
{
	sim_announce_port(fn, MLX5_PORT_CHANGE_SUBTYPE_CLIENT_REREG);
}

static void announce_pkeys(struct sim_function *fn)
{
	sim_announce_port(fn, MLX5_PORT_CHANGE_SUBTYPE_PKEY);
}

static void announce_slot_power(struct sim_function *fn)
{
	sim_announce(fn,
		     (struct mlx5_eqe){ .type = MLX5_EVENT_TYPE_GENERAL_EVENT,
					.sub_type = MLX5_GENERAL_SUBTYPE_PCI_POWER_CHANGE_EVENT });
}

static void announce_module(struct sim_function *fn, u8 status, u8 error)
{
	sim_announce(fn, (struct mlx5_eqe){
				 .type = MLX5_EVENT_TYPE_PORT_MODULE_EVENT,
				 .data.port_module = { .module = fn->index - fn->card->index,
						       .module_status = status,
						       .error_type = error },
			 });
}

static int set_module(struct sim_function *fn, u64 kind)
{
	if (kind > SIM_COPPER)
		return -EINVAL;
	fn->module.kind = kind;
	announce_module(fn, kind == SIM_NO_MODULE ? MODULE_UNPLUGGED : MODULE_PLUGGED, 0);
	return 0;
}

static int raise_module_error(struct sim_function *fn, u64 type_plus_one)
{
	if (!type_plus_one)
		return -EINVAL;
	announce_module(fn, MODULE_ERROR, type_plus_one - 1);
	return 0;
}

static int raise_event(struct sim_function *fn, u64 type)
{
	if (type >= BITS_PER_TYPE(u64))
		return -EINVAL;
	sim_announce(fn, (struct mlx5_eqe){ .type = type });
	return 0;
}

static int crash(struct sim_function *fn, u64 wanted)
{
	if (wanted)
		sim_crash(fn);
	return 0;
}

static int set_unreachable(struct sim_function *any, u64 wanted)
{
	struct sim_function *fn;

	if (!wanted == !any->card->unreachable)
		return 0;
	any->card->unreachable = wanted;
	sim_for_each_function(fn, any->card) {
		if (wanted)
			sim_crash(fn);
		else
			sim_restart(fn);
	}
	return 0;
}

static int clear_errors(struct sim_function *fn, u64 bits)
{
	if (bits != 16 && bits != 64)
		return -EINVAL;
	sim_clear_counters(fn, bits == 16 ? SIM_PMA_BASIC : SIM_PMA_WIDE_ERRORS);
	return 0;
}

static int clear_phy(struct sim_function *fn, u64 wanted)
{
	for (unsigned int layout = SIM_PHYSICAL; wanted && layout <= SIM_HISTOGRAM; layout++)
		sim_clear_counters(fn, layout);
	return 0;
}

/* A view of speeds_supported: writing a speed supports it and all slower ones. */
static int support_up_to(struct sim_end *end, u64 speed)
{
	if (!is_power_of_2(speed) || speed > SIM_SPEED_XDR)
		return -EINVAL;
	end->speeds_supported = speed * 2 - 1;
	return 0;
}

static int set_max_speed(struct sim_function *fn, u64 speed)
{
	return support_up_to(&fn->local, speed);
}

static int set_peer_max_speed(struct sim_function *fn, u64 speed)
{
	return support_up_to(&fn->peer, speed);
}

/* clang-format off */
#define AT(field) .offset = offsetof(struct sim_function, field)
#define NAMED(name, field, first, ...) { name, AT(field), .initial = first, __VA_ARGS__ }
#define NUMBER(field, first, ...) NAMED(#field, field, first, __VA_ARGS__)
#define TEXT(name, field, first, ...) { name, AT(field), .text = first, __VA_ARGS__ }
#define ACTION(name, function) { name, .is_action = true, .set = function }
#define CARD(name, field, ...) \
	{ name, .offset = offsetof(struct sim_card, field), .of_card = true, __VA_ARGS__ }

#define END(prefix, end) \
	NAMED(prefix "speeds_supported", end.speeds_supported, IB_SPEED_NDR * 2 - 1), \
	NAMED(prefix "speeds_enabled", end.speeds_enabled, SIM_SPEED_XDR * 2 - 1), \
	NAMED(prefix "widths_supported", end.widths_supported, IB_WIDTH_1X | IB_WIDTH_2X | IB_WIDTH_4X), \
	NAMED(prefix "widths_enabled", end.widths_enabled, IB_WIDTH_2X * 2 - 1), \
	NAMED(prefix "mkey", end.mkey, 0), \
	NAMED(prefix "mkey_level", end.mkey_level, 0), \
	NAMED(prefix "response_time", end.response_time, 16)
#define LIMITS(name, field, alarm_low, warning_low, warning_high, alarm_high) \
	NAMED(name "_low_alarm", module.field.low_alarm, alarm_low), \
	NAMED(name "_low_warning", module.field.low_warning, warning_low), \
	NAMED(name "_high_warning", module.field.high_warning, warning_high), \
	NAMED(name "_high_alarm", module.field.high_alarm, alarm_high)
#define LINK_PART(link, part, first) \
	CARD(#link "_" #part, link.part, .initial = first, .changed = sim_describe_links)
#define LINK(link) \
	LINK_PART(link, speed, 5), LINK_PART(link, width, 16), \
	LINK_PART(link, max_speed, 5), LINK_PART(link, max_width, 16), \
	LINK_PART(link, port_max_speed, 5), LINK_PART(link, port_max_width, 16)

const struct sim_control sim_controls[] = {
	/* What the driver or the PCI core learns once. */
	NUMBER(ethernet, 0),
	NUMBER(extended, 1),
	NUMBER(planarized, 0),
	NUMBER(fw_pages, 0),
	NUMBER(command_timeout_ms, 0, .changed = sim_update_segment),
	TEXT("board_id", board_id, "MT_0000000838"),
	NAMED("guid", local.guid, 0),
	TEXT("description", local.description, ""),
	CARD("device_id", device_id, .initial = CONNECTX_7),
	CARD("pcie_switch", pcie_switch),
	CARD("vpd", vpd, .text = "MLX:MN=MLNX:CSKU=V2:UUID=V3:PCI=V0:MODL=CX755106A"),

	/* Firmware. */
	TEXT("firmware", firmware, "28.39.1002", .changed = sim_update_segment),
	NUMBER(stored_firmware, 0),
	NUMBER(stall, 0, .changed = sim_wake),
	NUMBER(fail, 0),
	NUMBER(refused_command, 0),
	NUMBER(refused_register, 0),
	NUMBER(command_us, 0),
	NUMBER(heartbeat, 1),
	NUMBER(syndrome, 0, .changed = sim_update_segment),
	ACTION("crash", crash),
	ACTION("event", raise_event),
	NUMBER(temperature, 45000),
	NUMBER(temperature_crit, 105000),
	NUMBER(slot_watts, 75),
	NUMBER(slot_power, 1, .changed = announce_slot_power),

	/* Tallies. */
	NUMBER(commands, 0),
	NUMBER(wire_mads, 0),
	NUMBER(set_mads, 0),
	NUMBER(vendor_mads, 0),
	NUMBER(clears, 0),
	NUMBER(chip_accesses, 0),
	NUMBER(traps, 0),

	/* PCIe. */
	LINK(pcie),
	LINK(uplink),
	CARD("acs", acs, .changed = sim_describe_acs),
	CARD("unreachable", unreachable, .set = set_unreachable),
	ACTION("aer_correctable", sim_raise_correctable),
	ACTION("aer_uncorrectable", sim_raise_uncorrectable),
	ACTION("port_aer_correctable", sim_raise_port_correctable),

	/* The link. */
	NUMBER(state, IB_PORT_ACTIVE, .set = sim_set_state),
	NUMBER(physical_state, 0),
	NUMBER(speed, IB_SPEED_NDR),
	NUMBER(kernel_speed, 0),
	NUMBER(width, IB_WIDTH_4X),
	NUMBER(mtu, 4096),
	END("", local),
	END("peer_", peer),
	ACTION("max_speed", set_max_speed),
	ACTION("peer_max_speed", set_peer_max_speed),
	NAMED("xmit_rate", rate[SIM_XMIT], 0),
	NAMED("rcv_rate", rate[SIM_RCV], 0),
	NUMBER(pfc, BIT(3)),
	NUMBER(pause, 0),
	NUMBER(trust, 1),

	/* The subnet. */
	NAMED("lid", local.lid, 0, .changed = announce_lid),
	NUMBER(sm_lid, 1, .changed = announce_manager),
	NAMED("pkey", pkeys, 0, .count = SIM_PKEYS, .changed = announce_pkeys),
	NUMBER(mkey_violations, 0),
	NUMBER(pkey_violations, 0),
	NUMBER(qkey_violations, 0),
	NAMED("peer_guid", peer.guid, SWITCH_GUID),
	NAMED("peer_lid", peer.lid, 1),
	NUMBER(peer_port, 0),
	TEXT("peer_description", peer.description, "MF0;leaf-01:MQM9700/U1"),
	NUMBER(peer_delay_ms, 0),
	NUMBER(drop_mads, 0),
	NUMBER(drop_smps, 0),
	NUMBER(no_smi, 0),

	/* The performance agent. */
	NUMBER(extended_errors, 0),
	NUMBER(details, 0),
	NUMBER(fec_counters, 0),
	NUMBER(fec_mode, 0),
	NUMBER(kernel_responder, 0),
	NUMBER(tick, 7),
	ACTION("clear_errors", clear_errors),

	/* The physical layer. */
	NUMBER(vendor_registers, 1),
	NUMBER(vendor_key, 0),
	NUMBER(vendor_status, 0),
	NUMBER(vendor_fill, 0),
	NUMBER(active_fec, RS_544_514),
	NUMBER(fec_bins, SIM_FEC_BINS),
	NUMBER(fec_bin_span, 1),
	NUMBER(phy_clock, 1),
	ACTION("clear_phy", clear_phy),
	NUMBER(status_opcode, 0),
	TEXT("status_message", status_message, "No issue was observed"),
	NUMBER(down_blame, 0),
	NUMBER(down_intent, 0),
	NUMBER(down_reason, 0),
	NUMBER(peer_down_reason, 0),

	/* The module. */
	NAMED("module", module.kind, SIM_CMIS, .set = set_module),
	ACTION("module_error", raise_module_error),
	TEXT("module_vendor", module.vendor, "LAB OPTICS"),
	TEXT("module_part", module.part, "LAB-400G-SR4"),
	TEXT("module_serial", module.serial, ""),
	NAMED("module_length", module.length, 10),
	NAMED("module_first_lane", module.first_lane, 0),
	NAMED("module_temperature", module.temperature, 40000),
	NAMED("module_voltage", module.voltage, 3300),
	NAMED("rx_power_lane", module.rx_power, 1000, .count = SIM_LANES),
	NAMED("tx_power_lane", module.tx_power, 1250, .count = SIM_LANES),
	NAMED("bias_lane", module.bias, 8000, .count = SIM_LANES),
	LIMITS("module_temperature", temperature_limits, -10000, 0, 70000, 80000),
	LIMITS("module_voltage", voltage_limits, 2970, 3135, 3465, 3630),
	LIMITS("rx_power", rx_power_limits, 100, 200, 2500, 3162),
	LIMITS("tx_power", tx_power_limits, 160, 320, 2500, 3162),
	LIMITS("bias", bias_limits, 2000, 3000, 12000, 14000),
	NUMBER(microwatts, 1),
	{},
};
/* clang-format on */
