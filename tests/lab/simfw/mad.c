// SPDX-License-Identifier: GPL-2.0
/* Decides who answers a MAD, if anyone: this adapter's firmware, its driver, or the switch. */
#include <rdma/ib_sa.h>
#include <rdma/ib_smi.h>

#include "simfw.h"

#define VENDOR_CLASS 0x0a
#define FULL_MEMBER 0x8000
#define PERMISSIVE_LID 0xffff

struct late_mad {
	struct list_head link;
	unsigned long due;
	struct ib_mad mad;
};

static bool is_request(const struct ib_mad *mad, u8 class)
{
	return mad->mad_hdr.mgmt_class == class && !(mad->mad_hdr.method & IB_MGMT_METHOD_RESP);
}

/* From protection level 2, an agent ignores a Get without its key and tells the subnet manager. */
static bool mkey_refused(struct sim_function *fn, const struct sim_end *end,
			 const struct ib_mad *mad)
{
	const struct ib_smp *smp = (const struct ib_smp *)mad;

	if (!end->mkey || end->mkey_level < 2 || be64_to_cpu(smp->mkey) == end->mkey)
		return false;
	fn->traps++;
	fn->mkey_violations += end == &fn->local;
	return true;
}

/* A Set changes nothing, but is counted even where it is not answered. */
static void count_set(struct sim_function *fn, const struct ib_mad *mad)
{
	fn->set_mads += mad->mad_hdr.method == IB_MGMT_METHOD_SET;
}

static void make_response(struct ib_mad *mad, u16 status)
{
	mad->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	mad->mad_hdr.status = cpu_to_be16(status);
	if (mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		mad->mad_hdr.status |= IB_SMP_DIRECTION;
}

/* Turns a request to firmware into its response, and returns a command's status. */
u8 sim_answer_mad(struct sim_function *fn, struct ib_mad *mad, bool check_key)
{
	u16 status = IB_MGMT_MAD_STATUS_BAD_VERSION;

	count_set(fn, mad);
	if (sim_is_smp(mad)) {
		if (fn->no_smi || (check_key && mkey_refused(fn, &fn->local, mad)))
			return MLX5_CMD_STAT_BAD_PKT_ERR;
		status = sim_answer_sma(fn, false, mad);
	} else if (mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_PERF_MGMT) {
		status = sim_answer_pma(fn, mad);
	} else if (mad->mad_hdr.mgmt_class == VENDOR_CLASS) {
		status = sim_answer_vendor(fn, mad);
	}
	make_response(mad, status);
	return MLX5_CMD_STAT_OK;
}

/* Whether a MAD to the port's own LID reaches the driver, as it is or as firmware's response. */
static bool loop_back(struct sim_function *fn, struct ib_mad *mad, u16 pkey)
{
	if (fn->state != IB_PORT_ACTIVE)
		return false;
	/* Two limited members cannot talk, and both ends are this port. */
	if (!sim_is_smp(mad) && !(pkey & FULL_MEMBER)) {
		fn->pkey_violations++;
		return false;
	}
	if (is_request(mad, VENDOR_CLASS)) {
		fn->vendor_mads++;
		if (fn->vendor_key && get_unaligned_be64(mad->data) != fn->vendor_key) {
			fn->traps++;
			return false;
		}
	}
	if (!is_request(mad, IB_MGMT_CLASS_PERF_MGMT) || fn->kernel_responder)
		return true;
	fn->commands++;
	return !fn->stall && !fn->fail && sim_answer_mad(fn, mad, true) == MLX5_CMD_STAT_OK;
}

static void ask_switch(struct sim_function *fn, struct ib_mad *mad)
{
	struct late_mad *late;

	if (fn->drop_smps) {
		fn->drop_smps--;
		return;
	}
	if (((struct ib_smp *)mad)->hop_cnt != 1 || fn->state == IB_PORT_DOWN ||
	    mkey_refused(fn, &fn->peer, mad))
		return;
	make_response(mad, sim_answer_sma(fn, true, mad));
	late = kmalloc(sizeof(*late), GFP_KERNEL | __GFP_NOFAIL);
	late->due = jiffies + msecs_to_jiffies(fn->peer_delay_ms);
	late->mad = *mad;
	list_add_tail(&late->link, &fn->late_mads);
}

/* Takes a MAD that the driver has sent. */
void sim_route(struct sim_function *fn, struct ib_mad *mad, u16 to, unsigned int pkey_index)
{
	bool directed = mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	u16 pkey = pkey_index < SIM_PKEYS ? fn->pkeys[pkey_index] : 0;

	if (is_request(mad, IB_MGMT_CLASS_SUBN_ADM) &&
	    mad->mad_hdr.attr_id == cpu_to_be16(IB_SA_ATTR_CLASS_PORTINFO)) {
		/* The kernel asks this when a port becomes active. Unanswered, it delays removal.
		 */
		make_response(mad, 0);
		sim_receive(fn, mad, to, pkey);
	} else if (fn->drop_mads || (sim_is_smp(mad) && fn->no_smi)) {
		count_set(fn, mad);
	} else if (!directed && to == fn->local.lid) {
		if (loop_back(fn, mad, pkey))
			sim_receive(fn, mad, to, pkey);
		else
			count_set(fn, mad);
	} else {
		count_set(fn, mad);
		fn->wire_mads++;
		if (directed)
			ask_switch(fn, mad);
	}
}

static void forget(struct late_mad *late)
{
	list_del(&late->link);
	kfree(late);
}

/* Delivers the switch's responses that are due, and returns the jiffies until the next. */
long sim_deliver_late_mads(struct sim_function *fn)
{
	struct late_mad *late, *next;

	list_for_each_entry_safe(late, next, &fn->late_mads, link) {
		long wait = late->due - jiffies;

		if (wait > 0)
			return wait;
		sim_receive(fn, &late->mad, PERMISSIVE_LID, fn->pkeys[0]);
		forget(late);
	}
	return MAX_SCHEDULE_TIMEOUT;
}

void sim_drop_late_mads(struct sim_function *fn)
{
	struct late_mad *late, *next;

	list_for_each_entry_safe(late, next, &fn->late_mads, link)
		forget(late);
}
