// SPDX-License-Identifier: GPL-2.0
/* The module: it takes the reserved RAM, and plugs in the cards that its parameters ask for. */
#include <linux/module.h>

#include "simfw.h"

static unsigned int cards;
module_param(cards, uint, 0444);
MODULE_PARM_DESC(cards, "One-port cards to plug in at once");

static unsigned long ethernet;
module_param(ethernet, ulong, 0444);
MODULE_PARM_DESC(ethernet, "A bit for each of them that runs RoCE");

static int plug_first_cards(void)
{
	int err = 0;

	for (unsigned int i = 0; i < cards && !err; i++) {
		err = sim_add_card(i, 1, 0);
		if (err)
			break;
		sim_function_at(SIM_WINDOW + i * SIM_BARS_PER_PORT * SIM_BAR_SIZE)->ethernet =
			ethernet >> i & 1;
		err = sim_plug_card(i);
	}
	return err;
}

static void stop(void)
{
	for (unsigned int i = 0; i < SIM_MAX_PHYSICAL; i++)
		sim_remove_card(i);
	sim_files_exit();
	sim_doorbells_exit();
}

static int __init start(void)
{
	int err;

	if (region_intersects(SIM_WINDOW, SIM_BARS * SIM_BAR_SIZE, IORESOURCE_SYSTEM_RAM,
			      IORES_DESC_NONE) != REGION_DISJOINT) {
		pr_err("simfw: boot with memmap=%uM$%#x\n", SIM_BARS * SIM_BAR_SIZE / SZ_1M,
		       SIM_WINDOW);
		return -EINVAL;
	}
	err = sim_doorbells_init();
	if (err)
		return err;
	sim_files_init();
	err = plug_first_cards();
	if (err)
		stop();
	return err;
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Simulated firmware for the mlx5 driver");
MODULE_LICENSE("GPL");
