// SPDX-License-Identifier: GPL-2.0
/* The registers that describe the physical layer: PPCNT, MPCNT, PPHCR and PDDR. */
#include "simfw.h"

#define HEADER 8
#define GROUP_RETRANSMISSION 0x22
#define GROUP_HISTOGRAM 0x23
#define NO_ERRORS 0xff0f /* 15E-255 */

/* Offsets in the group of error statistics. */
#define RECEIVED_BITS 0x08
#define SYMBOL_ERRORS 0x10
#define CORRECTED_BITS 0x18
#define LANE_ERRORS 0x20
#define RAW_RATIO 0x62
#define EFFECTIVE_RATIO 0x66
#define SYMBOL_RATIO 0x6a
#define LANE_RATIOS 0x6c
#define EFFECTIVE_ERRORS 0x7c

enum { PAGE_STATE, PAGE_STATUS, PAGE_MODULE = 3, PAGE_LAST_DROP = 6 };

/* One digit, times ten to the minus the upper byte. */
static void put_ratio(u8 *field, u64 errors, u64 bits)
{
	unsigned int magnitude = 0;

	for (; errors && errors < bits; magnitude++) {
		if (errors <= U64_MAX / 10)
			errors *= 10;
		else
			bits /= 10;
	}
	put_unaligned_be16(
		errors && bits ? magnitude << 8 | min_t(u64, errors / bits, 9) : NO_ERRORS, field);
}

static void derive_statistics(const struct sim_function *fn, u8 *set)
{
	u64 bits = get_unaligned_be64(set + RECEIVED_BITS), raw = 0;

	for (int lane = 0; lane < SIM_LANES; lane++) {
		u64 errors = get_unaligned_be64(set + LANE_ERRORS + 8 * lane);

		put_ratio(set + LANE_RATIOS + 2 * lane, errors, bits / sim_lanes(fn->width));
		raw += errors;
	}
	put_unaligned_be64(raw, set + CORRECTED_BITS);
	put_ratio(set + RAW_RATIO, raw, bits);
	put_ratio(set + EFFECTIVE_RATIO, get_unaligned_be64(set + EFFECTIVE_ERRORS), bits);
	put_ratio(set + SYMBOL_RATIO, get_unaligned_be64(set + SYMBOL_ERRORS), bits);
}

static unsigned int layout_of(const void *reg)
{
	static const u8 layouts[64] = {
		[MLX5_IEEE_802_3_COUNTERS_GROUP] = SIM_IEEE_802_3,
		[MLX5_RFC_2863_COUNTERS_GROUP] = SIM_RFC_2863,
		[MLX5_ETHERNET_EXTENDED_COUNTERS_GROUP] = SIM_ETHERNET_EXTENDED,
		[MLX5_PER_PRIORITY_COUNTERS_GROUP] = SIM_PRIORITY,
		[MLX5_PHYSICAL_LAYER_COUNTERS_GROUP] = SIM_PHYSICAL,
		[MLX5_PHYSICAL_LAYER_STATISTICAL_GROUP] = SIM_STATISTICS,
		[MLX5_INFINIBAND_PORT_COUNTERS_GROUP] = SIM_PMA_BASIC,
		[GROUP_RETRANSMISSION] = SIM_RETRANSMISSION,
		[GROUP_HISTOGRAM] = SIM_HISTOGRAM,
	};
	unsigned int layout = layouts[MLX5_GET(ppcnt_reg, reg, grp)];

	if (layout == SIM_PRIORITY)
		layout += MLX5_GET(ppcnt_reg, reg, prio_tc) % SIM_PRIORITIES;
	return layout;
}

/* A bit in the request clears the group, even when it is only read. */
static void read_group(struct sim_function *fn, unsigned int layout, void *reg)
{
	memset(reg + HEADER, 0, SIM_REGISTER_SIZE - HEADER);
	/* The InfiniBand group is PortCounters without its first word. */
	sim_put_counters(fn, layout, reg + HEADER - (layout == SIM_PMA_BASIC ? 4 : 0));
	if (layout == SIM_STATISTICS)
		derive_statistics(fn, reg + HEADER);
	if (MLX5_GET(ppcnt_reg, reg, clr)) {
		fn->clears++;
		sim_clear_counters(fn, layout);
	}
}

void sim_read_port_counters(struct sim_function *fn, void *reg)
{
	read_group(fn, layout_of(reg), reg);
}

void sim_read_pcie_counters(struct sim_function *fn, void *reg)
{
	read_group(fn, MLX5_GET(mpcnt_reg, reg, grp) ? SIM_NOWHERE : SIM_PCIE, reg);
}

void sim_read_histogram_bins(struct sim_function *fn, void *reg)
{
	unsigned int bins = min_t(u64, fn->fec_bins, SIM_FEC_BINS), span = fn->fec_bin_span;
	u8 *bytes = reg;

	if (fn->state == IB_PORT_DOWN || !bins)
		return;
	bytes[0] = (bins * span > 8 ? 1 : 2) << 4; /* RS(544,514), or its low-latency form */
	bytes[5] = bins;
	bytes[9] = bins * span - 1;
	for (unsigned int bin = 0; bin < bins; bin++)
		put_unaligned_be32(((bin + 1) * span - 1) << 16 | bin * span,
				   bytes + 0x10 + 4 * bin);
}

static void put_state(const struct sim_function *fn, u8 *page)
{
	bool up = fn->state != IB_PORT_DOWN;

	page[1] = (fn->ethernet ? 4 : 1) << 4;
	page[4] = up ? 3 : 2; /* active, or polling */
	page[6] = up ? 7 : 2; /* the same, for InfiniBand's own state machine */
	if (!up)
		return;
	put_unaligned_be32(sim_width_bits(fn->width) << 16 | fn->speed, page + 0x14);
	put_unaligned_be16(fn->active_fec, page + 0x1c);
}

void sim_read_diagnostics(struct sim_function *fn, void *reg)
{
	bool microwatts = fn->microwatts && (((u8 *)reg)[4] >> 5 & 3) == 1;
	u8 *page = memset(reg + HEADER, 0, SIM_REGISTER_SIZE - HEADER);

	switch (MLX5_GET(pddr_reg, reg, page_select)) {
	case PAGE_STATE:
		put_state(fn, page);
		break;
	case PAGE_STATUS:
		put_unaligned_be16(fn->status_opcode, page + 6);
		memcpy(page + 0x0c, fn->status_message, SIM_TEXT_SIZE);
		break;
	case PAGE_MODULE:
		sim_put_module_page(fn, microwatts, page);
		break;
	case PAGE_LAST_DROP:
		page[3] = fn->down_intent << 4 | (fn->down_blame & 0xf);
		page[7] = fn->down_reason;
		page[11] = fn->peer_down_reason;
		break;
	}
}
