// SPDX-License-Identifier: GPL-2.0
/*
 * PCI configuration space: of the adapter's functions, the root port, and a switch with a GPU.
 *
 *   root port - adapter        or        root port - upstream port -+- port - adapter
 *                                                                   +- port - GPU
 */
#include <linux/interrupt.h>

#include "simfw.h"

/* Where the capabilities lie. */
#define EXPRESS 0x40
#define INTERRUPTS 0x80
#define VPD 0xa0
#define AER 0x100
#define ACS 0x160
#define SRIOV 0x180

#define BUSES_PER_CARD 8
#define CARDS_PER_DOMAIN (256 / BUSES_PER_CARD)
#define MSIX_VECTORS 4
#define MELLANOX_VF 0x101e
#define ROOT_PORT_ID 0x000c1b36
#define SWITCH_ID 0xc0301000 /* Broadcom PEX890xx */
#define GPU_ID 0x233010de /* NVIDIA H100 */
#define ACS_FEATURES 0x5f
#define FATAL_ERRORS 0x00062030 /* the specification's default severities */

static DEFINE_RAW_SPINLOCK(config_lock);

static void put16(struct sim_config *config, int where, u16 value, u16 writable)
{
	put_unaligned_le16(value, config->bytes + where);
	put_unaligned_le16(writable, config->writable + where);
}

static void put32(struct sim_config *config, int where, u32 value, u32 writable)
{
	put_unaligned_le32(value, config->bytes + where);
	put_unaligned_le32(writable, config->writable + where);
}

static void describe(struct sim_config *config, u8 bus, u8 devfn, u32 id, u32 class, u8 type)
{
	*config = (struct sim_config){ .bus = bus, .devfn = devfn, .exists = true };
	put32(config, PCI_VENDOR_ID, id, 0);
	put16(config, PCI_COMMAND, 0, 0x7ff);
	put16(config, PCI_STATUS, PCI_STATUS_CAP_LIST, 0);
	put32(config, PCI_CLASS_REVISION, class << 8, 0);
	config->bytes[PCI_CAPABILITY_LIST] = EXPRESS;

	put16(config, EXPRESS, PCI_CAP_ID_EXP, 0);
	put16(config, EXPRESS + PCI_EXP_FLAGS, type << 4 | 2, 0);
	put32(config, EXPRESS + PCI_EXP_DEVCAP, PCI_EXP_DEVCAP_RBER | 2, 0);
	put16(config, EXPRESS + PCI_EXP_DEVCTL, PCI_EXP_DEVCTL_READRQ_512B, 0x7fff);

	put32(config, AER, 2 << 16 | PCI_EXT_CAP_ID_ERR, 0);
	put32(config, AER + PCI_ERR_UNCOR_SEVER, FATAL_ERRORS, 0);
	put_unaligned_le32(~0, config->clearable + AER + PCI_ERR_UNCOR_STATUS);
	put_unaligned_le32(~0, config->clearable + AER + PCI_ERR_COR_STATUS);
}

/* It leads to the buses from `first` to `last`, and passes on the memory in `window`, if any. */
static void describe_bridge(struct sim_config *config, u8 bus, u8 slot, u8 type, u8 first, u8 last,
			    const struct resource *window)
{
	describe(config, bus, PCI_DEVFN(slot, 0),
		 type == PCI_EXP_TYPE_ROOT_PORT ? ROOT_PORT_ID : SWITCH_ID,
		 PCI_CLASS_BRIDGE_PCI_NORMAL, type);
	config->bytes[PCI_HEADER_TYPE] = PCI_HEADER_TYPE_BRIDGE;
	put32(config, PCI_PRIMARY_BUS, last << 16 | first << 8 | bus, 0);
	put16(config, PCI_BRIDGE_CONTROL, 0, 0xff);
	/* A window whose base lies above its limit is closed. */
	put16(config, PCI_IO_BASE, 0xf0, 0);
	put32(config, PCI_PREF_MEMORY_BASE, 0xfff0, 0);
	put32(config, PCI_MEMORY_BASE,
	      window ? (window->end & 0xfff00000) | window->start >> 16 : 0xfff0, 0);
}

static void describe_root_port(struct sim_card *card)
{
	struct sim_config *config = &card->neighbours[SIM_ROOT_PORT];
	u8 bus = card->buses.start;

	describe_bridge(config, bus, 0, PCI_EXP_TYPE_ROOT_PORT, bus + 1,
			bus + (card->pcie_switch ? 4 : 1), &card->window);
	config->bytes[EXPRESS + PCI_CAP_LIST_NEXT] = INTERRUPTS;
	put16(config, INTERRUPTS, PCI_CAP_ID_MSI, 0);
	put16(config, INTERRUPTS + PCI_MSI_FLAGS, 0, PCI_MSI_FLAGS_ENABLE);
	put32(config, INTERRUPTS + PCI_MSI_ADDRESS_LO, 0, ~0);
	put16(config, INTERRUPTS + PCI_MSI_DATA_32, 0, ~0);
	put32(config, AER + PCI_ERR_ROOT_COMMAND, 0, 7);
	config->clearable[AER + PCI_ERR_ROOT_STATUS] = 0x7f;
}

static void describe_switch(struct sim_card *card)
{
	struct sim_config *all = card->neighbours;
	u8 bus = card->buses.start;

	describe_bridge(&all[SIM_UPSTREAM], bus + 1, 0, PCI_EXP_TYPE_UPSTREAM, bus + 2, bus + 4,
			&card->window);
	describe_bridge(&all[SIM_TO_ADAPTER], bus + 2, 0, PCI_EXP_TYPE_DOWNSTREAM, bus + 3, bus + 3,
			&card->window);
	describe_bridge(&all[SIM_TO_GPU], bus + 2, 1, PCI_EXP_TYPE_DOWNSTREAM, bus + 4, bus + 4,
			NULL);
	describe(&all[SIM_GPU], bus + 4, 0, GPU_ID, PCI_CLASS_DISPLAY_3D << 8,
		 PCI_EXP_TYPE_ENDPOINT);
}

/* The physical functions are 00.0 and 00.1, and their virtual ones 01.N and 02.N. */
static u8 devfn_of(unsigned int port, unsigned int vf)
{
	return vf ? PCI_DEVFN(port + 1, vf - 1) : port;
}

static void describe_sriov(struct sim_function *fn, unsigned int port)
{
	struct sim_config *config = &fn->config;

	put32(config, AER, SRIOV << 20 | 2 << 16 | PCI_EXT_CAP_ID_ERR, 0);
	put32(config, SRIOV, 1 << 16 | PCI_EXT_CAP_ID_SRIOV, 0);
	put16(config, SRIOV + PCI_SRIOV_CTRL, 0, 0x1f);
	put16(config, SRIOV + PCI_SRIOV_INITIAL_VF, fn->card->vfs, 0);
	put16(config, SRIOV + PCI_SRIOV_TOTAL_VF, fn->card->vfs, 0);
	put16(config, SRIOV + PCI_SRIOV_NUM_VF, 0, ~0);
	put16(config, SRIOV + PCI_SRIOV_FUNC_LINK, port, 0);
	put16(config, SRIOV + PCI_SRIOV_VF_OFFSET, devfn_of(port, 1) - port, 0);
	put16(config, SRIOV + PCI_SRIOV_VF_STRIDE, 1, 0);
	put16(config, SRIOV + PCI_SRIOV_VF_DID, MELLANOX_VF, 0);
	put32(config, SRIOV + PCI_SRIOV_SUP_PGSIZE, 1, 0);
	put32(config, SRIOV + PCI_SRIOV_SYS_PGSIZE, 1, 0);
	put32(config, SRIOV + PCI_SRIOV_BAR, sim_bar(fn) + SIM_BAR_SIZE, -SIM_BAR_SIZE);
}

static void describe_function(struct sim_function *fn)
{
	const struct sim_card *card = fn->card;
	struct sim_config *config = &fn->config;
	unsigned int port = fn->index - card->index;

	/* A virtual function has no id of its own, and so a scan passes it by. */
	describe(config, card->buses.start + (card->pcie_switch ? 3 : 1), devfn_of(port, fn->vf),
		 fn->vf ? ~0 : card->device_id << 16 | PCI_VENDOR_ID_MELLANOX,
		 fn->ethernet ? 0x020000 : 0x020700, PCI_EXP_TYPE_ENDPOINT);
	put32(config, PCI_SUBSYSTEM_VENDOR_ID, 0x0041 << 16 | PCI_VENDOR_ID_MELLANOX, 0);
	config->bytes[EXPRESS + PCI_CAP_LIST_NEXT] = INTERRUPTS;
	put16(config, INTERRUPTS, PCI_CAP_ID_MSIX, 0);
	put16(config, INTERRUPTS + PCI_MSIX_FLAGS, MSIX_VECTORS - 1,
	      PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	put32(config, INTERRUPTS + PCI_MSIX_TABLE, SIM_MSIX_TABLE, 0);
	put32(config, INTERRUPTS + PCI_MSIX_PBA, SIM_MSIX_PENDING, 0);
	if (fn->vf) {
		put32(config, AER, 0, 0);
		return;
	}
	config->bytes[PCI_HEADER_TYPE] = card->ports > 1 ? 0x80 : 0;
	put32(config, PCI_BASE_ADDRESS_0, sim_bar(fn), -SIM_BAR_SIZE);
	config->bytes[INTERRUPTS + PCI_CAP_LIST_NEXT] = VPD;
	put16(config, VPD, PCI_CAP_ID_VPD, 0);
	if (card->vfs)
		describe_sriov(fn, port);
}

/* A name, then a read-only section with the control's text as keyword VA, and its checksum. */
static void describe_product(struct sim_card *card)
{
	static const char name[] = "Simulated ConnectX-7";
	size_t length = strnlen(card->vpd, SIM_TEXT_SIZE);
	u8 *image = memset(card->vpd_image, 0, SIM_VPD_SIZE), *at = image, sum = 0;

	at += sprintf(at, "%c%c%c%s", PCI_VPD_LRDT_ID_STRING, (int)strlen(name), 0, name);
	at += sprintf(at, "%c%c%cVA%c%.*sRV%c", PCI_VPD_LRDT_RO_DATA, (int)length + 7, 0,
		      (int)length, (int)length, card->vpd, 1);
	while (image < at)
		sum += *image++;
	at[0] = -sum;
	at[1] = 0x78; /* the end tag */
}

static void describe_end(struct sim_config *config, const struct sim_pcie_link *link, bool upper)
{
	u32 speed = upper ? link->port_max_speed : link->max_speed;
	u32 width = upper ? link->port_max_width : link->max_width;

	put32(config, EXPRESS + PCI_EXP_LNKCAP,
	      (upper ? PCI_EXP_LNKCAP_DLLLARC : 0) | (width & 0x3f) << 4 | (speed & 7), 0);
	put32(config, EXPRESS + PCI_EXP_LNKCAP2, (2 << (speed & 7)) - 2, 0);
	put16(config, EXPRESS + PCI_EXP_LNKSTA,
	      (upper ? PCI_EXP_LNKSTA_DLLLA : 0) | (link->width & 0x3f) << 4 | (link->speed & 7),
	      0);
}

void sim_describe_links(struct sim_function *any)
{
	static const struct sim_pcie_link to_gpu = { 5, 16, 5, 16, 5, 16 };
	struct sim_card *card = any->card;
	struct sim_config *all = card->neighbours;

	for (unsigned int port = 0; port < card->ports; port++)
		describe_end(&card->functions[port]->config, &card->pcie, false);
	describe_end(&all[SIM_ROOT_PORT], all[SIM_UPSTREAM].exists ? &card->uplink : &card->pcie,
		     true);
	describe_end(&all[SIM_UPSTREAM], &card->uplink, false);
	describe_end(&all[SIM_TO_ADAPTER], &card->pcie, true);
	describe_end(&all[SIM_TO_GPU], &to_gpu, true);
	describe_end(&all[SIM_GPU], &to_gpu, false);
}

/* The ports that lead downward control access between functions. */
void sim_describe_acs(struct sim_function *any)
{
	static const int ports[] = { SIM_ROOT_PORT, SIM_TO_ADAPTER, SIM_TO_GPU };

	for (int i = 0; i < ARRAY_SIZE(ports); i++) {
		struct sim_config *config = &any->card->neighbours[ports[i]];

		put32(config, AER, ACS << 20 | 2 << 16 | PCI_EXT_CAP_ID_ERR, 0);
		put32(config, ACS, 1 << 16 | PCI_EXT_CAP_ID_ACS, 0);
		put16(config, ACS + PCI_ACS_CAP, ACS_FEATURES, 0);
		put16(config, ACS + PCI_ACS_CTRL, any->card->acs, ACS_FEATURES);
	}
}

void sim_describe_card(struct sim_card *card)
{
	unsigned int bus = card->index % CARDS_PER_DOMAIN * BUSES_PER_CARD;
	struct sim_function *fn;

	card->system.domain = 1 + card->index / CARDS_PER_DOMAIN;
	card->buses = (struct resource){ bus, bus + BUSES_PER_CARD - 1, "simfw", IORESOURCE_BUS };
	card->window = (struct resource)DEFINE_RES_MEM_NAMED(
		sim_bar(card->functions[0]), card->ports * SIM_BARS_PER_PORT * SIM_BAR_SIZE,
		"simfw");
	memset(card->neighbours, 0, sizeof(card->neighbours));
	describe_root_port(card);
	if (card->pcie_switch)
		describe_switch(card);
	sim_for_each_function(fn, card)
		describe_function(fn);
	describe_product(card);
	sim_describe_links(card->functions[0]);
	sim_describe_acs(card->functions[0]);
}

u32 sim_config_read(const struct sim_config *config, int where, int size)
{
	__le32 value = 0;

	guard(raw_spinlock_irqsave)(&config_lock);
	if (where + size <= SIM_CONFIG_SIZE)
		memcpy(&value, config->bytes + where, size);
	return le32_to_cpu(value);
}

/* Writing an address asks for four bytes of product data, and the flag says that they are there. */
static void fetch_product_data(const struct sim_card *card, struct sim_config *config, u16 address)
{
	put32(config, VPD + PCI_VPD_DATA,
	      address <= SIM_VPD_SIZE - 4 ? get_unaligned_le32(card->vpd_image + address) : 0, 0);
	put16(config, VPD + PCI_VPD_ADDR, address ^ PCI_VPD_ADDR_F, 0);
}

void sim_config_write(struct sim_card *card, struct sim_config *config, int where, int size,
		      u32 value)
{
	guard(raw_spinlock_irqsave)(&config_lock);
	if (where == VPD + PCI_VPD_ADDR && config->bytes[VPD] == PCI_CAP_ID_VPD)
		fetch_product_data(card, config, value);
	for (int at = where; at < min(where + size, SIM_CONFIG_SIZE); at++, value >>= 8) {
		config->bytes[at] &= ~(config->writable[at] | (config->clearable[at] & value));
		config->bytes[at] |= config->writable[at] & value;
	}
}

static void set_bits(struct sim_config *config, int where, u32 bits)
{
	put_unaligned_le32(get_unaligned_le32(config->bytes + where) | bits, config->bytes + where);
}

/* The source keeps the error, and tells the root port, which interrupts. */
static int raise_error(struct sim_card *card, struct sim_config *source, bool correctable, u32 bits)
{
	struct sim_config *root = &card->neighbours[SIM_ROOT_PORT];
	struct pci_dev *port = sim_pci_get(card, root);
	u32 received = PCI_ERR_ROOT_UNCOR_RCV | PCI_ERR_ROOT_NONFATAL_RCV;
	int err;

	if (!port)
		return -ENODEV;
	if (correctable)
		received = PCI_ERR_ROOT_COR_RCV;
	else if (bits & FATAL_ERRORS)
		received =
			PCI_ERR_ROOT_UNCOR_RCV | PCI_ERR_ROOT_FIRST_FATAL | PCI_ERR_ROOT_FATAL_RCV;
	scoped_guard(raw_spinlock_irqsave, &config_lock) {
		set_bits(source, AER + (correctable ? PCI_ERR_COR_STATUS : PCI_ERR_UNCOR_STATUS),
			 bits);
		set_bits(root, AER + PCI_ERR_ROOT_STATUS, received);
		put16(root, AER + PCI_ERR_ROOT_ERR_SRC + (correctable ? 0 : 2),
		      PCI_DEVID(source->bus, source->devfn), 0);
	}
	err = irq_inject_interrupt(port->irq);
	pci_dev_put(port);
	return err;
}

int sim_raise_correctable(struct sim_function *fn, u64 bits)
{
	return raise_error(fn->card, &fn->physical->config, true, bits);
}

int sim_raise_port_correctable(struct sim_function *fn, u64 bits)
{
	struct sim_config *all = fn->card->neighbours;

	return raise_error(fn->card,
			   &all[all[SIM_UPSTREAM].exists ? SIM_TO_ADAPTER : SIM_ROOT_PORT], true,
			   bits);
}

/* After a fatal one the driver frees its queues without a word, so firmware must leave them. */
int sim_raise_uncorrectable(struct sim_function *fn, u64 bits)
{
	struct sim_function *each;

	if (!bits)
		return -EINVAL;
	sim_for_each_function(each, fn->card)
		if (bits & FATAL_ERRORS)
			sim_halt(each);
	return raise_error(fn->card, &fn->physical->config, false, bits);
}
