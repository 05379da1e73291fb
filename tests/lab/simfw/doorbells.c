// SPDX-License-Identifier: GPL-2.0
/*
 * A BAR in RAM tells nobody that it was written, and one write would replace another. So probes on
 * the driver's calls take the place of doorbells, and an idle card costs nothing.
 */
#include <linux/kprobes.h>
#include <linux/module.h>

#include "simfw.h"

static int on_write(struct kprobe *probe, struct pt_regs *registers)
{
	unsigned long address = regs_get_kernel_argument(registers, 1);
	struct sim_function *fn;

	if (offset_in_page(address) != offsetof(struct mlx5_init_seg, cmd_dbell) ||
	    !is_vmalloc_addr((void *)address))
		return 0;
	fn = sim_function_at(slow_virt_to_phys((void *)address));
	if (fn) {
		atomic_or(regs_get_kernel_argument(registers, 0), &fn->rung);
		sim_wake(fn);
	}
	return 0;
}

static int before_send(struct kretprobe_instance *call, struct pt_regs *registers)
{
	const struct ib_qp *qp = (void *)regs_get_kernel_argument(registers, 0);
	struct sim_function **fn = (void *)call->data;

	*fn = sim_function_at(pci_resource_start(to_pci_dev(qp->device->dma_device), 0));
	return !*fn;
}

static int after_send(struct kretprobe_instance *call, struct pt_regs *registers)
{
	sim_wake(*(struct sim_function **)call->data);
	return 0;
}

static struct kprobe command_probe = { .symbol_name = "iowrite32be", .pre_handler = on_write };
static struct kretprobe send_probe;
static bool watching_sends;

/* This fails while mlx5_ib is not loaded. */
static void watch_sends(void)
{
	send_probe = (struct kretprobe){
		.kp.symbol_name = "mlx5_ib:mlx5_ib_post_send",
		.entry_handler = before_send,
		.handler = after_send,
		.data_size = sizeof(struct sim_function *),
	};
	watching_sends = !register_kretprobe(&send_probe);
}

static void stop_watching_sends(void)
{
	if (watching_sends)
		unregister_kretprobe(&send_probe);
	watching_sends = false;
}

static int on_module(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (strcmp(module->name, "mlx5_ib"))
		return NOTIFY_DONE;
	if (state == MODULE_STATE_COMING)
		watch_sends();
	else if (state == MODULE_STATE_GOING)
		stop_watching_sends();
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

int sim_doorbells_init(void)
{
	int err = register_kprobe(&command_probe);

	if (err)
		return err;
	watch_sends();
	return register_module_notifier(&module_notifier);
}

void sim_doorbells_exit(void)
{
	unregister_module_notifier(&module_notifier);
	stop_watching_sends();
	unregister_kprobe(&command_probe);
}
