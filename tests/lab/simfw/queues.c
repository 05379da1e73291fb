// SPDX-License-Identifier: GPL-2.0
/* The queues in the driver's memory: events, completions, Ethernet sends and MAD queue pairs. */
#include <linux/interrupt.h>
#include <linux/mlx5/cq.h>
#include <linux/mlx5/qp.h>
#include <linux/msi.h>

#include "simfw.h"

#define ENTRY_SIZE 64
#define SEGMENT_SIZE 16
#define FIRST_DATA_SEGMENT 4 /* of a datagram's send request, after control and address */
#define INDEX_MASK 0xffffff
#define NO_RECEIVE_QUEUE 3

/* Each kind of queue begins with one. */
struct ring {
	u64 *pages;
	unsigned int page_shift, log_size, position;
};

struct eq {
	struct ring ring;
	unsigned int irq;
	u64 events;
};

struct cq {
	struct ring ring;
	unsigned int eq;
	__be32 *consumed;
};

/* An Ethernet or IPoIB send queue, whose packets go nowhere. */
struct sq {
	struct ring ring;
	unsigned int cq;
	__be32 *doorbells;
};

/* A queue pair, of which only those for MADs move data. Its ring is the receive queue, and the send
 * queue follows. */
struct qp {
	struct ring ring;
	unsigned int type, log_stride, send_offset, log_send_size, send_cq, receive_cq, pkey_index;
	bool sends_mads;
	u8 state;
	u16 sent;
	__be32 *doorbells;
};

/* The command that creates a queue ends with the addresses of its pages. */
static void *new_queue(size_t size, const __be64 *pages, const void *end, unsigned int log_page,
		       unsigned int log_size)
{
	struct ring *ring = kzalloc(size, GFP_KERNEL | __GFP_NOFAIL);
	size_t count = (const __be64 *)end - pages;

	ring->pages = kcalloc(count, sizeof(u64), GFP_KERNEL | __GFP_NOFAIL);
	ring->page_shift = MLX5_ADAPTER_PAGE_SHIFT + log_page;
	ring->log_size = log_size;
	for (size_t i = 0; i < count; i++)
		ring->pages[i] = be64_to_cpu(pages[i]);
	return ring;
}

static u32 add_queue(struct sim_function *fn, struct xarray *queues, void *queue)
{
	xa_store(queues, ++fn->objects, queue, GFP_KERNEL | __GFP_NOFAIL);
	return fn->objects;
}

static void *ring_at(const struct ring *ring, size_t offset)
{
	return phys_to_virt(ring->pages[offset >> ring->page_shift] +
			    (offset & (BIT(ring->page_shift) - 1)));
}

static unsigned int ring_slot(const struct ring *ring)
{
	return ring->position & (BIT(ring->log_size) - 1);
}

/* The last bit of an event or a completion says whose turn it is. */
static void ring_post(struct ring *ring, const void *entry)
{
	u8 *slot = ring_at(ring, ENTRY_SIZE * ring_slot(ring));
	u8 last = ((const u8 *)entry)[ENTRY_SIZE - 1];

	memcpy(slot, entry, ENTRY_SIZE - 1);
	smp_store_release(&slot[ENTRY_SIZE - 1], last | (ring->position++ >> ring->log_size & 1));
}

static u16 doorbell(const __be32 *doorbells, unsigned int which)
{
	return be32_to_cpu(smp_load_acquire(&doorbells[which]));
}

u32 sim_create_eq(struct sim_function *fn, const void *in, const void *end)
{
	const void *context = MLX5_ADDR_OF(create_eq_in, in, eq_context_entry);
	struct eq *eq = new_queue(sizeof(*eq), MLX5_ADDR_OF(create_eq_in, in, pas), end,
				  MLX5_GET(eqc, context, log_page_size),
				  MLX5_GET(eqc, context, log_eq_size));
	struct pci_dev *device = sim_pci_get(fn->card, &fn->config);
	u32 number = 0;

	if (device)
		eq->irq = msi_get_virq(&device->dev, MLX5_GET(eqc, context, intr));
	pci_dev_put(device);
	eq->events = get_unaligned_be64(MLX5_ADDR_OF(create_eq_in, in, event_bitmask));
	WARN_ON(xa_alloc(&fn->eqs, &number, eq, XA_LIMIT(1, 255), GFP_KERNEL));
	return number;
}

u32 sim_create_cq(struct sim_function *fn, const void *in, const void *end)
{
	const void *context = MLX5_ADDR_OF(create_cq_in, in, cq_context);
	struct cq *cq = new_queue(sizeof(*cq), MLX5_ADDR_OF(create_cq_in, in, pas), end,
				  MLX5_GET(cqc, context, log_page_size),
				  MLX5_GET(cqc, context, log_cq_size));

	cq->eq = MLX5_GET(cqc, context, c_eqn_or_apu_element);
	cq->consumed = phys_to_virt(MLX5_GET64(cqc, context, dbr_addr));
	return add_queue(fn, &fn->cqs, cq);
}

u32 sim_create_sq(struct sim_function *fn, const void *in, const void *end)
{
	const void *queue = MLX5_ADDR_OF(create_sq_in, in, ctx.wq);
	struct sq *sq =
		new_queue(sizeof(*sq), MLX5_ADDR_OF(wq, queue, pas), end,
			  MLX5_GET(wq, queue, log_wq_pg_sz), MLX5_GET(wq, queue, log_wq_sz));

	sq->cq = MLX5_GET(create_sq_in, in, ctx.cqn);
	sq->doorbells = phys_to_virt(MLX5_GET64(wq, queue, dbr_addr));
	return add_queue(fn, &fn->sqs, sq);
}

u32 sim_create_qp(struct sim_function *fn, const void *in, const void *end)
{
	const void *context = MLX5_ADDR_OF(create_qp_in, in, qpc);
	struct qp *qp = new_queue(sizeof(*qp), MLX5_ADDR_OF(create_qp_in, in, pas), end,
				  MLX5_GET(qpc, context, log_page_size),
				  MLX5_GET(qpc, context, log_rq_size));

	qp->type = MLX5_GET(qpc, context, st);
	qp->sends_mads = qp->type == MLX5_QP_ST_QP0 || qp->type == MLX5_QP_ST_QP1;
	qp->log_stride = MLX5_GET(qpc, context, log_rq_stride) + ilog2(SEGMENT_SIZE);
	if (MLX5_GET(qpc, context, rq_type) != NO_RECEIVE_QUEUE)
		qp->send_offset = BIT(qp->ring.log_size + qp->log_stride);
	qp->log_send_size = MLX5_GET(qpc, context, log_sq_size);
	qp->send_cq = MLX5_GET(qpc, context, cqn_snd);
	qp->receive_cq = MLX5_GET(qpc, context, cqn_rcv);
	qp->doorbells = phys_to_virt(MLX5_GET64(qpc, context, dbr_addr));
	return add_queue(fn, &fn->qps, qp);
}

/* The driver sends for QP1 through one more queue pair for each P_Key. */
void sim_start_qp(struct sim_function *fn, u32 number, const void *in)
{
	const void *context = MLX5_ADDR_OF(rst2init_qp_in, in, qpc);
	struct qp *qp = xa_load(&fn->qps, number);

	if (!qp)
		return;
	qp->state = MLX5_QP_STATE_INIT;
	qp->pkey_index = MLX5_GET(qpc, context, primary_address_path.pkey_index);
	qp->sends_mads |= MLX5_GET(qpc, context, deth_sqpn) == 1;
}

void sim_set_qp_state(struct sim_function *fn, u32 number, u8 state)
{
	struct qp *qp = xa_load(&fn->qps, number);

	if (qp)
		qp->state = state;
}

u8 sim_qp_state(struct sim_function *fn, u32 number)
{
	const struct qp *qp = xa_load(&fn->qps, number);

	return qp ? qp->state : MLX5_QP_STATE_RST;
}

void sim_destroy_queue(struct xarray *queues, u32 number)
{
	struct ring *ring = xa_erase(queues, number);

	if (ring)
		kfree(ring->pages);
	kfree(ring);
}

void sim_forget_queues(struct sim_function *fn)
{
	struct xarray *kinds[] = { &fn->eqs, &fn->cqs, &fn->sqs, &fn->qps };
	unsigned long number;
	void *queue;

	for (int i = 0; i < ARRAY_SIZE(kinds); i++)
		xa_for_each(kinds[i], number, queue)
			sim_destroy_queue(kinds[i], number);
	bitmap_zero(fn->uars, SIM_UARS);
}

static void post_event(struct eq *eq, struct mlx5_eqe event)
{
	ring_post(&eq->ring, &event);
	irq_inject_interrupt(eq->irq);
}

void sim_announce(struct sim_function *fn, struct mlx5_eqe event)
{
	unsigned long number;
	struct eq *eq;

	xa_for_each(&fn->eqs, number, eq)
		if (eq->events & BIT_ULL(event.type))
			post_event(eq, event);
}

static void announce_completions(struct sim_function *fn, u32 number, const struct cq *cq)
{
	struct eq *eq = xa_load(&fn->eqs, cq->eq);

	if (eq)
		post_event(eq, (struct mlx5_eqe){ .type = MLX5_EVENT_TYPE_COMP,
						  .data.comp.cqn = cpu_to_be32(number) });
}

static void complete_work(struct sim_function *fn, u32 number, struct mlx5_cqe64 entry)
{
	struct cq *cq = xa_load(&fn->cqs, number);

	if (!cq)
		return;
	ring_post(&cq->ring, &entry);
	announce_completions(fn, number, cq);
}

/* Hardware interrupts when a queue with unread entries is armed, and arming is not seen here. */
void sim_remind_of_completions(struct sim_function *fn)
{
	unsigned long number;
	struct cq *cq;

	xa_for_each(&fn->cqs, number, cq)
		if (cq->ring.position &&
		    (be32_to_cpu(READ_ONCE(*cq->consumed)) ^ cq->ring.position) & INDEX_MASK)
			announce_completions(fn, number, cq);
}

static void receive(struct sim_function *fn, u32 number, struct qp *qp, const struct ib_mad *mad,
		    u16 from, u16 pkey)
{
	const struct mlx5_wqe_data_seg *buffer;
	u16 request = qp->ring.position;

	if (request == doorbell(qp->doorbells, MLX5_RCV_DBR))
		return;
	buffer = ring_at(&qp->ring, ring_slot(&qp->ring) << qp->log_stride);
	qp->ring.position++;
	memcpy(phys_to_virt(be64_to_cpu(buffer->addr)) + sizeof(struct ib_grh), mad, sizeof(*mad));
	complete_work(fn, qp->receive_cq,
		      (struct mlx5_cqe64){
			      .slid = cpu_to_be16(from),
			      .flags_rqpn = cpu_to_be32(qp->type == MLX5_QP_ST_QP1),
			      .pkey = cpu_to_be32(pkey),
			      .byte_cnt = cpu_to_be32(sizeof(struct ib_grh) + sizeof(*mad)),
			      .sop_drop_qpn = cpu_to_be32(number),
			      .wqe_counter = cpu_to_be16(request),
			      .op_own = MLX5_CQE_RESP_SEND << 4,
		      });
}

void sim_receive(struct sim_function *fn, const struct ib_mad *mad, u16 from, u16 pkey)
{
	unsigned long number;
	struct qp *qp;

	xa_for_each(&fn->qps, number, qp)
		if (qp->type == (sim_is_smp(mad) ? MLX5_QP_ST_QP0 : MLX5_QP_ST_QP1))
			receive(fn, number, qp, mad, from, pkey);
}

/* A segment of the next send request, which may wrap around. */
static const void *send_segment(const struct qp *qp, unsigned int index)
{
	size_t offset = qp->sent * MLX5_SEND_WQE_BB + index * SEGMENT_SIZE;

	return ring_at(&qp->ring,
		       qp->send_offset + offset % (MLX5_SEND_WQE_BB << qp->log_send_size));
}

static unsigned int count_segments(const struct mlx5_wqe_ctrl_seg *control)
{
	return max(be32_to_cpu(control->qpn_ds) & 0x3f, 1U);
}

static unsigned int count_blocks(const struct mlx5_wqe_ctrl_seg *control)
{
	return DIV_ROUND_UP(count_segments(control) * SEGMENT_SIZE, MLX5_SEND_WQE_BB);
}

static void send_mad(struct sim_function *fn, u32 number, struct qp *qp)
{
	const struct mlx5_wqe_ctrl_seg *control = send_segment(qp, 0);
	const struct mlx5_base_av *address = send_segment(qp, 1);
	u16 to = be16_to_cpu(address->rlid), request = qp->sent;
	struct ib_mad mad = {};
	size_t used = 0;

	for (unsigned int i = FIRST_DATA_SEGMENT; i < count_segments(control); i++) {
		const struct mlx5_wqe_data_seg *piece = send_segment(qp, i);
		size_t size = min_t(size_t, be32_to_cpu(piece->byte_count), sizeof(mad) - used);

		memcpy((u8 *)&mad + used, phys_to_virt(be64_to_cpu(piece->addr)), size);
		used += size;
	}
	qp->sent += count_blocks(control);
	complete_work(fn, qp->send_cq,
		      (struct mlx5_cqe64){
			      .sop_drop_qpn = cpu_to_be32(MLX5_OPCODE_SEND << 24 | number),
			      .wqe_counter = cpu_to_be16(request),
			      .op_own = MLX5_CQE_REQ << 4,
		      });
	if (!fn->ethernet)
		sim_route(fn, &mad, to, qp->pkey_index);
}

static void send_packet(struct sim_function *fn, struct sq *sq)
{
	const struct mlx5_wqe_ctrl_seg *control =
		ring_at(&sq->ring, ring_slot(&sq->ring) * MLX5_SEND_WQE_BB);
	u16 request = sq->ring.position;

	sq->ring.position += count_blocks(control);
	if (control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)
		complete_work(fn, sq->cq,
			      (struct mlx5_cqe64){ .wqe_counter = cpu_to_be16(request) });
}

static bool is_behind(u16 position, const __be32 *doorbells)
{
	return (s16)(doorbell(doorbells, MLX5_SND_DBR) - position) > 0;
}

/* This is the hardware's work, and so goes on while firmware is stalled. */
void sim_run_send_queues(struct sim_function *fn)
{
	unsigned long number;
	struct qp *qp;
	struct sq *sq;

	xa_for_each(&fn->qps, number, qp)
		while (qp->sends_mads && is_behind(qp->sent, qp->doorbells))
			send_mad(fn, number, qp);
	xa_for_each(&fn->sqs, number, sq)
		while (is_behind(sq->ring.position, sq->doorbells))
			send_packet(fn, sq);
}
