// SPDX-License-Identifier: GPL-2.0
/* A port and its cable: state, capabilities, and what time adds to its counters. */
#include <linux/math64.h>

#include "simfw.h"

#define PACKET_BYTES 4096
#define PORT_INFO_EXTENDED_SUP BIT(1)
#define EXTENDED_SPEEDS2_SUP BIT(11)
#define LINK_SPEED_XDR_SUP BIT(12)

unsigned int sim_lanes(u64 width)
{
	return max(ib_width_enum_to_int(width), 1);
}

/* Registers order the widths by size, and PortInfo does not. */
u16 sim_width_bits(u64 widths)
{
	return (widths & IB_WIDTH_1X) | (widths & IB_WIDTH_2X ? 2 : 0) |
	       (widths & (IB_WIDTH_4X | IB_WIDTH_8X | IB_WIDTH_12X)) << 1;
}

/* What one lane signals in a millisecond. */
static u64 lane_bits(u64 speed)
{
	static const u32 kilobits[] = { 2500,  5000,  10000,  10313, 14063,
					25781, 53125, 106250, 212500 };

	return speed && speed <= SIM_SPEED_XDR ? kilobits[__fls(speed)] * 1000ULL : 0;
}

static void generate_traffic(struct sim_function *fn, int direction, u64 nanoseconds)
{
	u64 before = fn->generated[direction];
	u64 after = before + mul_u64_u64_div_u64(fn->rate[direction], nanoseconds, NSEC_PER_SEC);
	u64 packets = after / PACKET_BYTES - before / PACKET_BYTES;
	u64 *counters = fn->counters + direction;

	fn->generated[direction] = after;
	counters[SIM_DATA] += after / 4 - before / 4;
	counters[SIM_PACKETS] += packets;
	counters[SIM_UNICAST] += packets;
	counters[SIM_WIRE_BYTES] += after - before;
	counters[SIM_WIRE_PACKETS] += packets;
}

/* Credits the time since the last call. Call it before using a counter, a rate or the state. */
void sim_advance(struct sim_function *fn)
{
	u64 now = ktime_get_ns(), before = fn->advanced_at;
	u64 milliseconds = fn->phy_clock ? now / NSEC_PER_MSEC - before / NSEC_PER_MSEC : 0;

	fn->advanced_at = now;
	fn->counters[SIM_PHY_MILLISECONDS] += milliseconds;
	if (fn->state != IB_PORT_DOWN)
		fn->counters[SIM_RECEIVED_BITS] +=
			milliseconds * lane_bits(fn->speed) * sim_lanes(fn->width);
	if (fn->state != IB_PORT_ACTIVE)
		return;
	generate_traffic(fn, SIM_XMIT, now - before);
	generate_traffic(fn, SIM_RCV, now - before);
}

void sim_announce_port(struct sim_function *fn, u8 change)
{
	sim_announce(fn, (struct mlx5_eqe){ .type = MLX5_EVENT_TYPE_PORT_CHANGE,
					    .sub_type = change,
					    .data.port.port = 1 << 4 });
}

static void enter_state(struct sim_function *fn, u64 state)
{
	static const u8 changes[] = {
		[IB_PORT_DOWN] = MLX5_PORT_CHANGE_SUBTYPE_DOWN,
		[IB_PORT_INIT] = MLX5_PORT_CHANGE_SUBTYPE_INITIALIZED,
		[IB_PORT_ARMED] = MLX5_PORT_CHANGE_SUBTYPE_INITIALIZED,
		[IB_PORT_ACTIVE] = MLX5_PORT_CHANGE_SUBTYPE_ACTIVE,
	};

	sim_advance(fn);
	if (state == IB_PORT_DOWN && fn->state != IB_PORT_DOWN)
		fn->counters[SIM_LINK_DOWNED]++;
	fn->state = state;
	sim_announce_port(fn, changes[state]);
}

/* Virtual functions follow their port. */
int sim_set_state(struct sim_function *fn, u64 state)
{
	struct sim_function *each;

	if (state < IB_PORT_DOWN || state > IB_PORT_ACTIVE)
		return -EINVAL;
	sim_for_each_function(each, fn->card) {
		if (each != fn && each->physical != fn)
			continue;
		each->speed = fn->speed;
		each->width = fn->width;
		enter_state(each, state);
	}
	return 0;
}

u8 sim_physical_state(const struct sim_function *fn)
{
	if (fn->physical_state)
		return fn->physical_state;
	return fn->state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING : IB_PORT_PHYS_STATE_LINK_UP;
}

u16 sim_cap_mask2(const struct sim_end *end, bool fec)
{
	u16 mask = fec ? PORT_INFO_EXTENDED_SUP : 0;

	if (end->speeds_supported >= IB_SPEED_FDR)
		mask |= IB_PORT_LINK_WIDTH_2X_SUP | IB_PORT_LINK_SPEED_HDR_SUP |
			IB_PORT_LINK_SPEED_NDR_SUP;
	if (end->speeds_supported & SIM_SPEED_XDR)
		mask |= EXTENDED_SPEEDS2_SUP | LINK_SPEED_XDR_SUP;
	return mask;
}

u32 sim_cap_mask(const struct sim_end *end, bool fec)
{
	u32 mask = 0;

	if (end->speeds_supported >= IB_SPEED_FDR)
		mask |= IB_PORT_EXTENDED_SPEEDS_SUP;
	if (sim_cap_mask2(end, fec))
		mask |= IB_PORT_CAP_MASK2_SUP;
	return mask;
}
