// SPDX-License-Identifier: GPL-2.0
/* Just enough verbs for the MAD layer's QP0 and QP1. */
#include "simhca.h"

struct sim_cq {
	struct ib_cq ib;
	struct ib_wc *ring;
	unsigned int head, tail;
	bool armed;
};

struct sim_receive {
	struct ib_cqe *cqe;
	u64 addr;
};

struct sim_qp {
	struct ib_qp ib;
	struct sim_receive *ring;
	unsigned int head, tail;
};

struct sim_ah {
	struct ib_ah ib;
	u32 port;
	u16 dlid;
};

struct sim_pd {
	struct ib_pd ib;
};

static void complete_wc(struct ib_cq *ibcq, struct ib_wc wc)
{
	struct sim_cq *cq = container_of(ibcq, struct sim_cq, ib);

	cq->ring[cq->tail++ % SIM_RING_SIZE] = wc;
	if (cq->armed) {
		cq->armed = false;
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	}
}

static void gather(const struct ib_send_wr *wr, struct ib_mad *mad)
{
	size_t used = 0;

	for (int i = 0; i < wr->num_sge; i++) {
		size_t n = min_t(size_t, wr->sg_list[i].length, sizeof(*mad) - used);

		memcpy((u8 *)mad + used, ib_virt_dma_to_ptr(wr->sg_list[i].addr), n);
		used += n;
	}
}

static void deliver(struct sim_qp *qp, const struct ib_mad *mad, u16 slid)
{
	struct sim_receive *receive;

	if (qp->head == qp->tail)
		return;
	receive = &qp->ring[qp->head++ % SIM_RING_SIZE];
	memcpy(ib_virt_dma_to_ptr(receive->addr) + sizeof(struct ib_grh), mad, sizeof(*mad));
	complete_wc(qp->ib.recv_cq, (struct ib_wc){
					    .wr_cqe = receive->cqe,
					    .opcode = IB_WC_RECV,
					    .qp = &qp->ib,
					    .byte_len = sizeof(struct ib_grh) + sizeof(*mad),
					    .src_qp = qp->ib.qp_num,
					    .slid = slid,
					    .port_num = qp->ib.port,
				    });
}

static int sim_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad)
{
	guard(spinlock_irqsave)(&to_hca(ibqp->device)->lock);
	for (; wr; wr = wr->next) {
		u16 dlid = container_of(ud_wr(wr)->ah, struct sim_ah, ib)->dlid;
		struct ib_mad mad = {};

		gather(wr, &mad);
		complete_wc(ibqp->send_cq, (struct ib_wc){
						   .wr_cqe = wr->wr_cqe,
						   .opcode = IB_WC_SEND,
						   .qp = ibqp,
					   });
		if (sim_route(to_port(ibqp->device, ibqp->port), &mad, dlid))
			deliver(container_of(ibqp, struct sim_qp, ib), &mad, dlid);
	}
	return 0;
}

static int sim_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	struct sim_qp *qp = container_of(ibqp, struct sim_qp, ib);

	guard(spinlock_irqsave)(&to_hca(ibqp->device)->lock);
	for (; wr; wr = wr->next, qp->tail++) {
		qp->ring[qp->tail % SIM_RING_SIZE].cqe = wr->wr_cqe;
		qp->ring[qp->tail % SIM_RING_SIZE].addr = wr->sg_list[0].addr;
	}
	return 0;
}

static int sim_poll_cq(struct ib_cq *ibcq, int max, struct ib_wc *wc)
{
	struct sim_cq *cq = container_of(ibcq, struct sim_cq, ib);
	int n = 0;

	guard(spinlock_irqsave)(&to_hca(ibcq->device)->lock);
	while (n < max && cq->head != cq->tail)
		wc[n++] = cq->ring[cq->head++ % SIM_RING_SIZE];
	return n;
}

static int sim_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct sim_cq *cq = container_of(ibcq, struct sim_cq, ib);

	guard(spinlock_irqsave)(&to_hca(ibcq->device)->lock);
	cq->armed = true;
	return (flags & IB_CQ_REPORT_MISSED_EVENTS) && cq->head != cq->tail;
}

static int sim_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			 struct uverbs_attr_bundle *attrs)
{
	struct sim_cq *cq = container_of(ibcq, struct sim_cq, ib);

	cq->ring = kvcalloc(SIM_RING_SIZE, sizeof(*cq->ring), GFP_KERNEL);
	return cq->ring ? 0 : -ENOMEM;
}

static int sim_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	kvfree(container_of(ibcq, struct sim_cq, ib)->ring);
	return 0;
}

static int sim_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct sim_qp *qp = container_of(ibqp, struct sim_qp, ib);

	if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	ibqp->qp_num = attr->qp_type == IB_QPT_GSI;
	qp->ring = kvcalloc(SIM_RING_SIZE, sizeof(*qp->ring), GFP_KERNEL);
	return qp->ring ? 0 : -ENOMEM;
}

static int sim_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	kvfree(container_of(ibqp, struct sim_qp, ib)->ring);
	return 0;
}

static int sim_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	struct sim_ah *sim = container_of(ah, struct sim_ah, ib);

	sim->port = rdma_ah_get_port_num(attr->ah_attr);
	sim->dlid = rdma_ah_get_dlid(attr->ah_attr);
	return 0;
}

static int sim_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	struct sim_ah *sim = container_of(ah, struct sim_ah, ib);

	*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_IB, .port_num = sim->port };
	rdma_ah_set_dlid(attr, sim->dlid);
	return 0;
}

static int sim_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int sim_pd_nothing(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static int sim_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *sim_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int sim_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	return 0;
}

static int sim_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			struct ib_qp_init_attr *init)
{
	*attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RTS, .port_num = qp->port };
	return sim_port_firmware(to_port(qp->device, qp->port), 1);
}

static struct ib_mr *sim_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				     struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops sim_queue_ops = {
	.alloc_pd = sim_pd_nothing,
	.create_ah = sim_create_ah,
	.create_cq = sim_create_cq,
	.create_qp = sim_create_qp,
	.create_user_ah = sim_create_ah,
	.dealloc_pd = sim_pd_nothing,
	.dereg_mr = sim_dereg_mr,
	.destroy_ah = sim_destroy_ah,
	.destroy_cq = sim_destroy_cq,
	.destroy_qp = sim_destroy_qp,
	.get_dma_mr = sim_get_dma_mr,
	.modify_qp = sim_modify_qp,
	.poll_cq = sim_poll_cq,
	.post_recv = sim_post_recv,
	.post_send = sim_post_send,
	.query_ah = sim_query_ah,
	.query_qp = sim_query_qp,
	.reg_user_mr = sim_reg_user_mr,
	.req_notify_cq = sim_req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_ah, sim_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, sim_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, sim_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, sim_qp, ib),
};
