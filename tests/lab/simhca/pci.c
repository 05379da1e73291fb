// SPDX-License-Identifier: GPL-2.0
/*
 * Borrows QEMU's e1000e functions as parents, so that the link, NUMA and AER
 * files under device/ are the PCI core's own. Their registers are never touched.
 */
#include <linux/pci.h>

#include "simhca.h"

#define QEMU_E1000E 0x10d3
#define CONNECTX_7 0x1021
#define CLASS_INFINIBAND 0x020700

/* Each function is alone behind a root port, and those buses are numbered from 1. */
static unsigned int index_of(const struct pci_dev *pdev)
{
	return pdev->bus->number - 1;
}

static int sim_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	/* sysfs shows these copies. They outlast the driver, as a real card's identity does. */
	pdev->vendor = PCI_VENDOR_ID_MELLANOX;
	pdev->device = CONNECTX_7;
	pdev->class = CLASS_INFINIBAND;
	return sim_set_parent(index_of(pdev), &pdev->dev);
}

static void sim_remove(struct pci_dev *pdev)
{
	sim_set_parent(index_of(pdev), NULL);
}

static const struct pci_device_id sim_pci_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_INTEL, QEMU_E1000E) },
	{ PCI_DEVICE(PCI_VENDOR_ID_MELLANOX, CONNECTX_7) },
	{}
};

struct pci_driver sim_pci_driver = {
	.name = "mlx5_core",
	.id_table = sim_pci_ids,
	.probe = sim_probe,
	.remove = sim_remove,
};
