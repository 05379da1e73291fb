// SPDX-License-Identifier: GPL-2.0
/* A card's life. It is added with its controls, and only then plugged in for the driver to find. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <uapi/linux/sched/types.h>

#include "simfw.h"

#define FIRST_GUID 0x0002c90300010000ULL
#define FIRST_LID 10
#define HEALTH_POLL_MS 3500 /* the driver looks every 2 to 3 seconds */

/* The driver spins while it waits for its first commands, even in an interrupt's thread. */
static const struct sched_attr urgent = { .sched_policy = SCHED_FIFO,
					  .sched_priority = MAX_RT_PRIO - 1 };

static DEFINE_MUTEX(cards_lock);
static struct sim_function *by_bar[SIM_BARS];

/* A function outlives its driver, so this needs no lock on behalf of that driver. */
struct sim_function *sim_function_at(phys_addr_t address)
{
	phys_addr_t number = (address - SIM_WINDOW) / SIM_BAR_SIZE;

	return number < SIM_BARS ? READ_ONCE(by_bar[number]) : NULL;
}

static struct sim_card *find_card(unsigned int index)
{
	struct sim_function *fn =
		index < SIM_MAX_PHYSICAL ? by_bar[index * SIM_BARS_PER_PORT] : NULL;

	return fn ? fn->card : NULL;
}

static void give_identity(struct sim_function *fn)
{
	unsigned int serial = fn->index + fn->vf * SIM_MAX_PHYSICAL;

	fn->local.guid = FIRST_GUID + serial;
	fn->local.lid = FIRST_LID + serial;
	fn->peer_port = (FIRST_LID + fn->index) % SIM_SWITCH_PORTS + 1;
	snprintf(fn->local.description, SIM_TEXT_SIZE, "lab HCA-%u", serial + 1);
	snprintf(fn->module.serial, SIM_TEXT_SIZE, "LAB%04u", fn->index);
	fn->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	if (fn->vf) {
		fn->no_smi = fn->kernel_responder = 1;
		fn->vendor_registers = 0;
	}
}

static int add_function(struct sim_card *card, unsigned int index, unsigned int vf)
{
	struct sim_function *fn = kvzalloc(sizeof(*fn), GFP_KERNEL);
	struct task_struct *thread;

	if (!fn)
		return -ENOMEM;
	card->functions[card->function_count++] = fn;
	fn->card = card;
	fn->index = index;
	fn->vf = vf;
	WRITE_ONCE(by_bar[sim_bar_number(fn)], fn);
	fn->physical = by_bar[index * SIM_BARS_PER_PORT];
	fn->advanced_at = ktime_get_ns();
	init_waitqueue_head(&fn->wakeup);
	INIT_LIST_HEAD(&fn->late_mads);
	xa_init_flags(&fn->eqs, XA_FLAGS_ALLOC1);
	xa_init(&fn->cqs);
	xa_init(&fn->sqs);
	xa_init(&fn->qps);
	xa_init(&fn->seen);
	sim_set_defaults(fn);
	give_identity(fn);

	fn->segment = ioremap(sim_bar(fn), sizeof(*fn->segment));
	if (!fn->segment)
		return -ENOMEM;
	sim_power_on(fn);
	thread = kthread_run(sim_run_firmware, fn, "simfw/%u.%u", index, vf);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	fn->thread = thread;
	return sched_setattr_nocheck(thread, &urgent) ?: sim_add_files(fn);
}

static void free_card(struct sim_card *card)
{
	struct sim_function *fn;

	sim_for_each_function(fn, card) {
		sim_remove_files(fn);
		if (fn->thread)
			kthread_stop(fn->thread);
	}
	sim_for_each_function(fn, card) {
		WRITE_ONCE(by_bar[sim_bar_number(fn)], NULL);
		sim_halt(fn);
		xa_destroy(&fn->seen);
		if (fn->segment)
			iounmap(fn->segment);
		kvfree(fn);
	}
	kvfree(card);
}

int sim_add_card(unsigned int index, unsigned int ports, unsigned int vfs)
{
	struct sim_card *card;
	int err = 0;

	if (!ports || ports > SIM_MAX_PORTS || index > SIM_MAX_PHYSICAL - ports ||
	    vfs > SIM_MAX_VFS)
		return -EINVAL;
	guard(mutex)(&cards_lock);
	if (find_card(index) || find_card(index + ports - 1))
		return -EEXIST;
	card = kvzalloc(sizeof(*card), GFP_KERNEL);
	if (!card)
		return -ENOMEM;
	mutex_init(&card->lock);
	card->index = index;
	card->ports = ports;
	card->vfs = vfs;
	for (unsigned int i = 0; i < ports * (1 + vfs) && !err; i++)
		err = add_function(card, index + i % ports, i / ports);
	if (err)
		free_card(card);
	return err;
}

/* A driver that leaves would wait a minute for each command that is not answered. */
static void end_faults(struct sim_card *card)
{
	struct sim_function *fn;
	bool silent = false;

	scoped_guard(mutex, &card->lock) {
		sim_for_each_function(fn, card) {
			fn->stall = fn->fail = fn->command_us = 0;
			fn->refused_command = fn->refused_register = 0;
			silent |= fn->crashed;
			sim_wake(fn);
		}
	}
	if (silent)
		msleep(HEALTH_POLL_MS);
}

static void unplug(struct sim_card *card)
{
	struct sim_function *fn;

	if (!card->plugged)
		return;
	end_faults(card);
	sim_bus_remove_adapter(card);
	guard(mutex)(&card->lock);
	card->plugged = false;
	sim_for_each_function(fn, card) {
		fn->config.exists = false;
		sim_halt(fn);
	}
}

/* A virtual function is of the same make as its physical one. */
static void inherit(struct sim_function *fn)
{
	fn->ethernet = fn->physical->ethernet;
	fn->state = fn->physical->state;
	fn->speed = fn->physical->speed;
	fn->width = fn->physical->width;
	memcpy(fn->firmware, fn->physical->firmware, SIM_TEXT_SIZE);
	memcpy(fn->board_id, fn->physical->board_id, SIM_TEXT_SIZE);
}

int sim_plug_card(unsigned int index)
{
	struct sim_function *fn;
	struct sim_card *card;
	int err;

	guard(mutex)(&cards_lock);
	card = find_card(index);
	if (!card)
		return -ENODEV;
	if (card->plugged)
		return -EEXIST;
	sim_bus_detach(card);
	scoped_guard(mutex, &card->lock) {
		card->unreachable = 0;
		sim_for_each_function(fn, card) {
			if (fn->vf)
				inherit(fn);
			sim_power_on(fn);
		}
		sim_describe_card(card);
	}
	err = sim_bus_attach(card);
	card->plugged = !err;
	return err;
}

int sim_unplug_card(unsigned int index)
{
	struct sim_card *card;

	guard(mutex)(&cards_lock);
	card = find_card(index);
	if (!card || !card->plugged)
		return -ENODEV;
	unplug(card);
	return 0;
}

int sim_remove_card(unsigned int index)
{
	struct sim_card *card;

	guard(mutex)(&cards_lock);
	card = find_card(index);
	if (!card)
		return -ENODEV;
	unplug(card);
	sim_bus_detach(card);
	free_card(card);
	return 0;
}
