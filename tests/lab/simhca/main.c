// SPDX-License-Identifier: GPL-2.0
/* The module's parameters, and which devices are plugged in. */
#include <linux/module.h>
#include <linux/pci.h>

#include "simhca.h"

static unsigned int devices = 1;
module_param(devices, uint, 0444);

unsigned int sim_command_us = 100;
module_param_named(command_us, sim_command_us, uint, 0644);

/* Writable, so that a device plugged in later can be of another kind. */
static struct sim_model model = { .ports = 1, .extended = true };
module_param_named(ports, model.ports, uint, 0644);
module_param_named(extended, model.extended, bool, 0644);
module_param_named(planarized, model.planarized, bool, 0644);
module_param_named(device_counters, model.device_counters, bool, 0644);

static DEFINE_MUTEX(slots_lock);
static struct slot {
	struct sim_hca *hca;
	struct device *parent;
} slots[SIM_MAX_DEVICES];

int sim_plug(unsigned int index)
{
	struct sim_model wanted = model;
	struct sim_hca *hca;

	if (index >= SIM_MAX_DEVICES || !wanted.ports || wanted.ports > SIM_MAX_PORTS)
		return -EINVAL;

	guard(mutex)(&slots_lock);
	if (slots[index].hca)
		return -EEXIST;
	hca = sim_create(index, &wanted, slots[index].parent);
	if (IS_ERR(hca))
		return PTR_ERR(hca);
	slots[index].hca = hca;
	return 0;
}

int sim_unplug(unsigned int index)
{
	if (index >= SIM_MAX_DEVICES)
		return -EINVAL;

	guard(mutex)(&slots_lock);
	if (!slots[index].hca)
		return -ENODEV;
	sim_destroy(slots[index].hca);
	slots[index].hca = NULL;
	return 0;
}

/* A device comes and goes with its PCI function, as when the function is given to vfio. */
int sim_set_parent(unsigned int index, struct device *parent)
{
	int err;

	if (index >= SIM_MAX_DEVICES)
		return -ENODEV;
	scoped_guard(mutex, &slots_lock)
		slots[index].parent = parent;
	sim_unplug(index);
	if (!parent || index >= devices)
		return 0;
	err = sim_plug(index);
	if (err)
		sim_set_parent(index, NULL);
	return err;
}

static void unplug_all(void)
{
	for (unsigned int i = 0; i < SIM_MAX_DEVICES; i++)
		sim_unplug(i);
}

static void sim_exit(void)
{
	pci_unregister_driver(&sim_pci_driver);
	unplug_all();
	sim_controls_exit();
}

static int __init sim_init(void)
{
	int err;

	if (devices > SIM_MAX_DEVICES)
		return -EINVAL;
	sim_controls_init();
	err = pci_register_driver(&sim_pci_driver);
	if (err) {
		sim_controls_exit();
		return err;
	}
	for (unsigned int i = 0; i < devices; i++) {
		err = sim_plug(i);
		if (err && err != -EEXIST) {
			sim_exit();
			return err;
		}
	}
	return 0;
}

module_init(sim_init);
module_exit(sim_exit);
MODULE_DESCRIPTION("Simulated InfiniBand HCA");
MODULE_LICENSE("GPL");
