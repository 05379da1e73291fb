// SPDX-License-Identifier: GPL-2.0
/* The firmware's thread, its initialization segment at the start of the BAR, and its command queue.
 */
#include <linux/delay.h>
#include <linux/kthread.h>

#include "simfw.h"

#define COMMAND_SLOTS 32
#define COMMAND_QUEUE_SHAPE 0x56 /* 2^5 entries of 2^6 bytes */
#define COMMAND_INTERFACE 5
#define INLINE_BYTES 16
#define MODE_SHIFT 8
#define MODE_DISABLED 1
#define INIT_TIMEOUT_MS 2000
#define SEVERITY_ERROR 0x0b /* with the bit that says that there is a severity */
#define TICK (HZ / 4)

/* Major, minor and last part, in 8, 8 and 16 bits. */
u32 sim_firmware_version(const struct sim_function *fn)
{
	unsigned int major = 0, minor = 0, last = 0;

	sscanf(fn->firmware, "%3u.%3u.%5u", &major, &minor, &last);
	return major << 24 | (minor & 0xff) << 16 | (last & 0xffff);
}

void sim_update_segment(struct sim_function *fn)
{
	struct mlx5_init_seg __iomem *segment = fn->segment;
	u32 version = sim_firmware_version(fn);

	if (fn->card->unreachable)
		return;
	iowrite32be((version & 0xff0000) | version >> 24, &segment->fw_rev);
	iowrite32be(COMMAND_INTERFACE << 16 | (version & 0xffff), &segment->cmdif_rev_fw_sub);
	iowrite32be(fn->command_timeout_ms ? INIT_TIMEOUT_MS : 0, &segment->cmd_q_init_to);
	iowrite32be(fn->command_timeout_ms, &segment->cmd_exec_to);
	iowrite32be(version, &segment->health.fw_ver);
	iowrite8(fn->syndrome ? SEVERITY_ERROR : 0, &segment->health.rfr_severity);
	iowrite8(fn->syndrome, &segment->health.synd);
}

/* It touches none of the driver's memory until the driver gives it a new command queue. */
void sim_halt(struct sim_function *fn)
{
	fn->command_queue = 0;
	fn->page_count = 0;
	sim_forget_queues(fn);
	sim_drop_late_mads(fn);
}

void sim_power_on(struct sim_function *fn)
{
	sim_halt(fn);
	fn->crashed = false;
	memset_io(fn->segment, 0, sizeof(*fn->segment));
	iowrite32be(COMMAND_QUEUE_SHAPE, &fn->segment->cmdq_addr_l_sz);
	sim_update_segment(fn);
}

/* It comes back from a reset, and waits for the driver to start it again. */
void sim_restart(struct sim_function *fn)
{
	bool crashed = fn->crashed;

	sim_power_on(fn);
	sim_crash(fn);
	fn->crashed = crashed;
}

void sim_crash(struct sim_function *fn)
{
	fn->crashed |= !!fn->command_queue;
	sim_halt(fn);
	if (fn->card->unreachable)
		memset_io(fn->segment, 0xff, sizeof(*fn->segment));
	else
		iowrite32be(MODE_DISABLED << MODE_SHIFT | COMMAND_QUEUE_SHAPE,
			    &fn->segment->cmdq_addr_l_sz);
}

/* The driver writes its queue's address over the read-only bits that give the queue's shape. */
static void take_command_queue(struct sim_function *fn)
{
	u32 low = ioread32be(&fn->segment->cmdq_addr_l_sz);

	if ((low & 0xff) == COMMAND_QUEUE_SHAPE)
		return;
	sim_halt(fn);
	fn->crashed = false;
	fn->command_queue = (u64)ioread32be(&fn->segment->cmdq_addr_h) << 32 | (low & PAGE_MASK);
	iowrite32be(COMMAND_QUEUE_SHAPE, &fn->segment->cmdq_addr_l_sz);
}

/* A message's first bytes lie in its queue entry, and the rest in a chain of blocks. */
static void copy_message(u8 *flat, size_t size, void *head, __be64 next, bool outward)
{
	memcpy(outward ? head : flat, outward ? flat : head, INLINE_BYTES);
	for (size_t at = INLINE_BYTES; at < size; at += MLX5_CMD_DATA_BLOCK_SIZE) {
		struct mlx5_cmd_prot_block *block = phys_to_virt(be64_to_cpu(next));

		memcpy(outward ? block->data : flat + at, outward ? flat + at : block->data,
		       MLX5_CMD_DATA_BLOCK_SIZE);
		next = block->next;
	}
}

/* With room for a whole last block, and for a reply that is longer than an older driver expects. */
static u8 *allocate_message(size_t size)
{
	return kvzalloc(size + 2 * MLX5_CMD_DATA_BLOCK_SIZE, GFP_KERNEL);
}

/* The driver polls for the command that creates the queue of such events. */
static bool is_announced(const void *in)
{
	return MLX5_GET(create_eq_in, in, opcode) != MLX5_CMD_OP_CREATE_EQ ||
	       !(get_unaligned_be64(MLX5_ADDR_OF(create_eq_in, in, event_bitmask)) &
		 BIT(MLX5_EVENT_TYPE_CMD));
}

static void run_command(struct sim_function *fn, unsigned int slot)
{
	struct mlx5_cmd_layout *entry = phys_to_virt(fn->command_queue + slot * sizeof(*entry));
	size_t in_size = be32_to_cpu(entry->inlen), out_size = be32_to_cpu(entry->outlen);
	u8 *in = allocate_message(in_size), *out = allocate_message(out_size);

	if (!WARN_ON_ONCE(!in || !out)) {
		copy_message(in, in_size, entry->in, entry->in_ptr, false);
		sim_execute(fn, in, in_size, out, out_size);
		copy_message(out, out_size, entry->out, entry->out_ptr, true);
		smp_store_release(&entry->status_own, CMD_OWNER_SW);
		if (is_announced(in))
			sim_announce(
				fn, (struct mlx5_eqe){ .type = MLX5_EVENT_TYPE_CMD,
						       .data.cmd.vector = cpu_to_be32(BIT(slot)) });
	}
	kvfree(in);
	kvfree(out);
}

/* Runs one command, taking the slots in turn so that none starves. */
static void run_next_command(struct sim_function *fn)
{
	unsigned int first = fn->commands % COMMAND_SLOTS;
	u32 waiting = atomic_read(&fn->rung);
	unsigned int slot;

	/* The driver gives its queue's address before it rings, so look in the opposite order. */
	smp_rmb();
	take_command_queue(fn);
	if (!waiting || fn->stall)
		return;
	slot = (first + __ffs(ror32(waiting, first))) % COMMAND_SLOTS;
	atomic_andnot(BIT(slot), &fn->rung);
	if (fn->command_queue)
		run_command(fn, slot);
	if (atomic_read(&fn->rung))
		sim_wake(fn);
}

/* Returns the jiffies for which the thread may sleep. */
static long serve(struct sim_function *fn, bool idle)
{
	guard(mutex)(&fn->card->lock);
	if (fn->card->unreachable) {
		atomic_set(&fn->rung, 0);
		return TICK;
	}
	if (fn->heartbeat)
		iowrite32be(jiffies & 0xffffff, &fn->segment->health_counter);
	run_next_command(fn);
	if (idle)
		sim_remind_of_completions(fn);
	sim_run_send_queues(fn);
	return min_t(long, TICK, sim_deliver_late_mads(fn));
}

void sim_wake(struct sim_function *fn)
{
	atomic_set(&fn->woken, 1);
	wake_up(&fn->wakeup);
}

int sim_run_firmware(void *function)
{
	struct sim_function *fn = function;
	long sleep = TICK;

	while (!kthread_should_stop()) {
		bool woken = wait_event_idle_timeout(
			fn->wakeup, atomic_xchg(&fn->woken, 0) || kthread_should_stop(), sleep);
		u64 delay = READ_ONCE(fn->command_us);

		if (delay && atomic_read(&fn->rung))
			usleep_range(delay, delay + 1);
		sleep = serve(fn, !woken);
	}
	return 0;
}
