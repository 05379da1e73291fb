// SPDX-License-Identifier: GPL-2.0
/* A port and its cable: state, capabilities and the traffic that flows. */
#include <linux/math64.h>
#include <linux/timekeeping.h>

#include "simhca.h"

#define PACKET_BYTES 4096
#define PORT_INFO_EXTENDED_SUP BIT(1)

void sim_port_init(struct sim_hca *hca, unsigned int index, u32 number)
{
	struct sim_port *port = to_port(&hca->ib, number);

	port->hca = hca;
	port->number = number;
	/* The odd stride also puts a device's ports on different switch ports. */
	port->lid = 10 + index + (number - 1) * (SIM_MAX_DEVICES + 1);
	port->state = IB_PORT_ACTIVE;
	port->speed = IB_SPEED_NDR;
	port->width = IB_WIDTH_4X;
	port->local = (struct sim_end){
		.speeds_supported = IB_SPEED_NDR * 2 - 1,
		.speeds_enabled = IB_SPEED_XDR * 2 - 1,
		.widths_supported = IB_WIDTH_1X | IB_WIDTH_2X | IB_WIDTH_4X,
		.widths_enabled = IB_WIDTH_2X * 2 - 1,
	};
	port->peer = port->local;
	strscpy(port->peer_description, "MF0;leaf-01:MQM9700/U1");
	spin_lock_init(&port->lock);
	for (int i = 0; i < SIM_PMA_COUNTERS; i++)
		port->pma[i].port = port;
	for (int i = 0; i < SIM_DIRECTIONS; i++)
		port->rate[i].port = port;
}

/* Credits the time since the last call. Call it before using a counter, a rate or the state. */
void sim_generate_traffic(struct sim_port *port)
{
	u64 now = ktime_get_ns(), elapsed = now - port->generated_at;

	lockdep_assert_held(&port->lock);
	port->generated_at = now;
	if (port->state != IB_PORT_ACTIVE)
		return;
	for (int i = 0; i < SIM_DIRECTIONS; i++) {
		u64 bytes = mul_u64_u64_div_u64(port->rate[i].value, elapsed, NSEC_PER_SEC);
		u64 before = port->generated[i], after = before + bytes;
		u64 packets = after / PACKET_BYTES - before / PACKET_BYTES;

		port->generated[i] = after;
		port->pma[SIM_XMIT_DATA + i].value += after / 4 - before / 4;
		port->pma[SIM_XMIT_PACKETS + i].value += packets;
		port->pma[SIM_UNICAST_XMIT + i].value += packets;
	}
}

void sim_set_state(struct sim_port *port, u32 state)
{
	struct ib_event event = {
		.device = &port->hca->ib,
		.element.port_num = port->number,
		.event = state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	scoped_guard(spinlock, &port->lock) {
		sim_generate_traffic(port);
		if (state == IB_PORT_DOWN && port->state != IB_PORT_DOWN)
			port->pma[SIM_LINK_DOWNED].value++;
		port->state = state;
	}
	ib_dispatch_event(&event);
}

u8 sim_phys_state(const struct sim_port *port)
{
	if (port->state == IB_PORT_DOWN)
		return IB_PORT_PHYS_STATE_POLLING;
	return IB_PORT_PHYS_STATE_LINK_UP;
}

u64 sim_port_guid(const struct sim_port *port)
{
	return be64_to_cpu(port->hca->ib.node_guid) + (port->number - 1) * SIM_MAX_DEVICES;
}

u32 sim_cap_mask(const struct sim_port *port, const struct sim_end *end)
{
	u32 mask = 0;

	if (end->speeds_supported >= IB_SPEED_FDR)
		mask |= IB_PORT_EXTENDED_SPEEDS_SUP;
	if (sim_cap_mask2(port, end))
		mask |= IB_PORT_CAP_MASK2_SUP;
	if (end == &port->local && port->hca->planarized)
		mask |= IB_PORT_SM_DISABLED;
	return mask;
}

u16 sim_cap_mask2(const struct sim_port *port, const struct sim_end *end)
{
	u16 mask = port->fec_mode ? PORT_INFO_EXTENDED_SUP : 0;

	if (end->speeds_supported >= IB_SPEED_FDR)
		mask |= IB_PORT_LINK_WIDTH_2X_SUP | IB_PORT_LINK_SPEED_HDR_SUP |
			IB_PORT_LINK_SPEED_NDR_SUP;
	if (end->speeds_supported & IB_SPEED_XDR)
		mask |= IB_PORT_EXTENDED_SPEEDS2_SUP | IB_PORT_LINK_SPEED_XDR_SUP;
	return mask;
}
