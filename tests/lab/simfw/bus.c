// SPDX-License-Identifier: GPL-2.0
/* Gives each card a PCI host bridge of its own, for the kernel to scan. */
#include "simfw.h"

static struct sim_card *card_of(const struct pci_bus *bus)
{
	return container_of(bus->sysdata, struct sim_card, system);
}

static bool is_at(const struct sim_config *config, const struct pci_bus *bus, unsigned int devfn)
{
	return config->exists && config->bus == bus->number && config->devfn == devfn;
}

static struct sim_config *find_config(const struct pci_bus *bus, unsigned int devfn)
{
	struct sim_card *card = card_of(bus);
	struct sim_function *fn;

	for (int i = 0; i < SIM_NEIGHBOURS; i++)
		if (is_at(&card->neighbours[i], bus, devfn))
			return &card->neighbours[i];
	sim_for_each_function(fn, card)
		if (!card->unreachable && is_at(&fn->config, bus, devfn))
			return &fn->config;
	return NULL;
}

/* As on a real bus, a function that is not there reads as all ones and takes any write. */
static int read_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 *value)
{
	struct sim_config *config = find_config(bus, devfn);

	*value = config ? sim_config_read(config, where, size) : GENMASK(8 * size - 1, 0);
	return PCIBIOS_SUCCESSFUL;
}

static int write_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 value)
{
	struct sim_config *config = find_config(bus, devfn);

	if (config)
		sim_config_write(card_of(bus), config, where, size, value);
	return PCIBIOS_SUCCESSFUL;
}

struct pci_dev *sim_pci_get(const struct sim_card *card, const struct sim_config *config)
{
	if (!config->exists)
		return NULL;
	return pci_get_domain_bus_and_slot(card->system.domain, config->bus, config->devfn);
}

int sim_bus_attach(struct sim_card *card)
{
	static struct pci_ops ops = { .read = read_config, .write = write_config };
	int err = insert_resource(&iomem_resource, &card->window);
	LIST_HEAD(resources);

	if (err)
		return err;
	pci_add_resource(&resources, &card->window);
	pci_add_resource(&resources, &card->buses);
	pci_lock_rescan_remove();
	card->bus = pci_scan_root_bus(NULL, card->buses.start, &ops, &card->system, &resources);
	if (card->bus) {
		pci_bus_claim_resources(card->bus);
		pci_bus_add_devices(card->bus);
	}
	pci_unlock_rescan_remove();
	if (card->bus)
		return 0;
	pci_free_resource_list(&resources);
	remove_resource(&card->window);
	return -ENODEV;
}

/* The bridges above the adapter stay, as when a card is pulled. Its VFs go with their driver. */
void sim_bus_remove_adapter(struct sim_card *card)
{
	for (int port = card->ports - 1; port >= 0; port--) {
		struct pci_dev *device = sim_pci_get(card, &card->functions[port]->config);

		if (device)
			pci_stop_and_remove_bus_device_locked(device);
		pci_dev_put(device);
	}
}

void sim_bus_detach(struct sim_card *card)
{
	if (!card->bus)
		return;
	pci_lock_rescan_remove();
	pci_stop_root_bus(card->bus);
	pci_remove_root_bus(card->bus);
	pci_unlock_rescan_remove();
	remove_resource(&card->window);
	card->bus = NULL;
}
