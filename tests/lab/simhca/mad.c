// SPDX-License-Identifier: GPL-2.0
/* Decides who answers a MAD, if anyone: this adapter's agents or the switch's. */
#include <rdma/ib_sa.h>
#include <rdma/ib_smi.h>

#include "simhca.h"

static bool is_smp(const struct ib_mad *mad)
{
	return mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

/* From protection level 2, an agent ignores a Get without its key and tells the subnet manager. */
static bool key_refused(struct sim_port *port, const struct sim_end *end, const struct ib_mad *mad)
{
	const struct ib_smp *smp = (const struct ib_smp *)mad;

	if (!end->mkey || end->mkey_level < 2 || be64_to_cpu(smp->mkey) == end->mkey)
		return false;
	sim_count(port, traps, 1);
	return true;
}

/* A Set changes nothing, but is counted even where it is not answered. */
static void count_set(struct sim_port *port, const struct ib_mad *mad)
{
	if (mad->mad_hdr.method == IB_MGMT_METHOD_SET)
		sim_count(port, set_mads, 1);
}

static void make_response(struct ib_mad *mad, u16 status)
{
	mad->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	mad->mad_hdr.status = cpu_to_be16(status);
	if (mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		mad->mad_hdr.status |= IB_SMP_DIRECTION;
}

int sim_process_mad(struct ib_device *dev, int flags, u32 number, const struct ib_wc *wc,
		    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		    size_t *size, u16 *pkey_index)
{
	struct sim_port *port = to_port(dev, number);
	bool smp = is_smp(in);

	if (in->mad_hdr.method & IB_MGMT_METHOD_RESP ||
	    (!smp && in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT))
		return IB_MAD_RESULT_SUCCESS;
	count_set(port, in);
	if ((smp && port->no_smi) || sim_port_firmware(port, 1))
		return IB_MAD_RESULT_FAILURE;
	if (smp && key_refused(port, &port->local, in))
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	/* Only sysfs calls without a work completion. */
	*out = *in;
	make_response(out, smp ? sim_answer_sma(port, false, out) : sim_answer_pma(port, !wc, out));
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

/* Whether a sent MAD comes back: looped to this port, or turned into the switch's response. */
bool sim_route(struct sim_port *port, struct ib_mad *mad, u16 dlid)
{
	bool directed = mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;

	if (port->hca->drop_mads || (is_smp(mad) && port->no_smi)) {
		count_set(port, mad);
		return false;
	}
	if (!directed && dlid == port->lid)
		return port->state == IB_PORT_ACTIVE;
	/* The kernel asks this when a port becomes active. Unanswered, it delays removal. */
	if (mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_ADM &&
	    mad->mad_hdr.attr_id == cpu_to_be16(IB_SA_ATTR_CLASS_PORTINFO)) {
		make_response(mad, 0);
		return true;
	}

	count_set(port, mad);
	sim_count(port, wire_mads, 1);
	if (!directed || ((struct ib_smp *)mad)->hop_cnt != 1 || port->state == IB_PORT_DOWN ||
	    key_refused(port, &port->peer, mad))
		return false;
	make_response(mad, sim_answer_sma(port, true, mad));
	return true;
}
