/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Simulated ConnectX-7 cards for the kernel's own, unmodified mlx5 driver: PCI functions whose BARs
 * are reserved RAM, each with a thread that plays its firmware. See docs/simulator.md.
 *
 * A card's lock guards all of the card and its functions, apart from configuration space. There is
 * no IOMMU, so the addresses that the driver hands over are physical.
 */
#ifndef SIMFW_H
#define SIMFW_H

#include <linux/mlx5/driver.h>
#include <linux/pci.h>
#include <linux/version.h>
#include <rdma/ib_mad.h>
#if __has_include(<linux/unaligned.h>)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* The RAM that memmap= reserves has a BAR for each physical function, followed by its VFs'. */
#define SIM_WINDOW 0x40000000
#define SIM_BAR_SIZE SZ_256K
#define SIM_MAX_PHYSICAL 64
#define SIM_MAX_VFS 7
#define SIM_BARS_PER_PORT (1 + SIM_MAX_VFS)
#define SIM_BARS (SIM_MAX_PHYSICAL * SIM_BARS_PER_PORT)
#define SIM_MAX_PORTS 2

/* Pages of a BAR: the initialization segment, MSI-X, then user access regions. */
#define SIM_MSIX_TABLE 0x4000
#define SIM_MSIX_PENDING 0x5000
#define SIM_FIRST_UAR 8
#define SIM_UARS (SIM_BAR_SIZE / PAGE_SIZE)

#define SIM_CONFIG_SIZE 0x200
#define SIM_TEXT_SIZE 64
#define SIM_VPD_SIZE 128
#define SIM_REGISTER_SIZE 512
#define SIM_MAX_COUNTERS 256
#define SIM_MAX_PAGES 256
#define SIM_PLACES 4
#define SIM_LANES 8
#define SIM_PKEYS 8
#define SIM_PRIORITIES 8
#define SIM_FEC_BINS 16
#define SIM_SWITCH_PORTS 32
#define SIM_SPEED_XDR 256 /* IB_SPEED_XDR, which Linux 6.1 lacks */

/* Registers that not every kernel has a name for. */
#define SIM_REG_SLTP 0x5027
#define SIM_REG_PPHCR 0x503e
#define SIM_REG_MTCAP 0x9009
#define SIM_REG_MTMP 0x900a
#define SIM_REG_MGIR 0x9020

/* The blocks of counters that firmware hands out. */
enum sim_layout {
	SIM_NOWHERE,
	/* Performance management attributes, whose fields saturate. */
	SIM_PMA_BASIC,
	SIM_PMA_TRAFFIC,
	SIM_PMA_WIDE_TRAFFIC,
	SIM_PMA_WIDE_ERRORS,
	SIM_PMA_RCV_DETAILS,
	SIM_PMA_XMIT_DETAILS,
	SIM_PMA_FEC_COMMON,
	SIM_PMA_FEC_PLAIN,
	SIM_PMA_FEC_RS,
	/* Commands and registers, whose fields wrap. */
	SIM_QUEUE,
	SIM_CONGESTION,
	SIM_VNIC,
	SIM_PCIE,
	SIM_IEEE_802_3,
	SIM_RFC_2863,
	SIM_ETHERNET_EXTENDED,
	SIM_PHYSICAL,
	SIM_STATISTICS,
	SIM_RETRANSMISSION,
	SIM_HISTOGRAM,
	SIM_PRIORITY, /* the first of SIM_PRIORITIES */
};

enum { SIM_XMIT, SIM_RCV, SIM_DIRECTIONS };

/* The counters that code refers to. Adding a direction to a transmit counter gives its twin. */
enum {
	SIM_DATA,
	SIM_PACKETS = SIM_DATA + SIM_DIRECTIONS,
	SIM_UNICAST = SIM_PACKETS + SIM_DIRECTIONS,
	SIM_MULTICAST = SIM_UNICAST + SIM_DIRECTIONS,
	SIM_TRAFFIC_COUNTERS = SIM_MULTICAST + SIM_DIRECTIONS,
	SIM_WIRE_BYTES = SIM_TRAFFIC_COUNTERS,
	SIM_WIRE_PACKETS = SIM_WIRE_BYTES + SIM_DIRECTIONS,
	SIM_LINK_DOWNED = SIM_WIRE_PACKETS + SIM_DIRECTIONS,
	SIM_PHY_MILLISECONDS,
	SIM_RECEIVED_BITS,
};

enum sim_module_kind { SIM_NO_MODULE, SIM_SFF_8636, SIM_CMIS, SIM_COPPER };

struct sim_counter {
	const char *name;
	struct sim_place {
		u16 layout, offset, width; /* in bits */
	} places[SIM_PLACES];
};

struct sim_config {
	u8 bytes[SIM_CONFIG_SIZE];
	u8 writable[SIM_CONFIG_SIZE], clearable[SIM_CONFIG_SIZE]; /* masks; a 1 clears the latter */
	u8 bus, devfn;
	bool exists;
};

/* The active values of a PCIe link, and the best of its lower and upper end. */
struct sim_pcie_link {
	u64 speed, width, max_speed, max_width, port_max_speed, port_max_width;
};

/* One end of a cable. Speeds are IB_SPEED_* bits, widths IB_WIDTH_* bits. */
struct sim_end {
	u64 speeds_supported, speeds_enabled, widths_supported, widths_enabled;
	u64 mkey, mkey_level, response_time, guid, lid;
	char description[SIM_TEXT_SIZE];
};

struct sim_limits {
	u64 high_alarm, low_alarm, high_warning, low_warning;
};

/* In millidegrees, millivolts, microwatts, microamperes and metres. */
struct sim_module {
	u64 kind, length, first_lane, temperature, voltage;
	u64 rx_power[SIM_LANES], tx_power[SIM_LANES], bias[SIM_LANES];
	struct sim_limits temperature_limits, voltage_limits;
	struct sim_limits rx_power_limits, tx_power_limits, bias_limits;
	char vendor[SIM_TEXT_SIZE], part[SIM_TEXT_SIZE], serial[SIM_TEXT_SIZE];
};

struct sim_function {
	struct sim_card *card;
	struct sim_function *physical; /* itself, unless it is virtual */
	unsigned int index; /* of the physical function, among all cards' */
	unsigned int vf; /* from 1; 0 if it is physical */
	struct sim_config config;
	struct dentry *folder;
	struct sim_file *files;

	/* The firmware's own state. */
	struct task_struct *thread;
	wait_queue_head_t wakeup;
	atomic_t woken, rung; /* the latter has a bit for each command that waits */
	struct mlx5_init_seg __iomem *segment;
	u64 command_queue; /* 0 while firmware is halted */
	bool crashed;
	struct xarray eqs, cqs, sqs, qps;
	struct xarray seen; /* counts of commands, by opcode and register */
	struct list_head late_mads;
	DECLARE_BITMAP(uars, SIM_UARS);
	u32 objects, page_count;
	u64 pages[SIM_MAX_PAGES];
	u16 port_mtu, vport_mtu;
	u8 dscp_priorities[64];
	u64 temperature_highest[2]; /* of the chip and the module */
	u64 cleared[SIM_MAX_COUNTERS][SIM_PLACES];
	u64 generated[SIM_DIRECTIONS], advanced_at;

	/* The rest are controls. */
	char firmware[SIM_TEXT_SIZE], board_id[SIM_TEXT_SIZE];
	u64 ethernet, extended, planarized, fw_pages, stored_firmware, command_timeout_ms;
	u64 stall, fail, heartbeat, syndrome, command_us, refused_command, refused_register;
	u64 temperature, temperature_crit, slot_power, slot_watts;
	u64 commands, wire_mads, set_mads, vendor_mads, clears, chip_accesses, traps;

	u64 state, physical_state, speed, kernel_speed, width, mtu, sm_lid, pkeys[SIM_PKEYS];
	u64 mkey_violations, pkey_violations, qkey_violations;
	struct sim_end local, peer;
	u64 peer_port, peer_delay_ms, drop_mads, drop_smps, no_smi;
	u64 extended_errors, details, fec_counters, fec_mode, kernel_responder, tick;
	u64 pfc, pause, trust;

	u64 vendor_registers, vendor_key, vendor_status, vendor_fill, microwatts;
	u64 active_fec, fec_bins, fec_bin_span, phy_clock, status_opcode;
	u64 down_blame, down_intent, down_reason, peer_down_reason;
	char status_message[SIM_TEXT_SIZE];
	struct sim_module module;

	u64 counters[SIM_MAX_COUNTERS], other[SIM_TRAFFIC_COUNTERS], rate[SIM_DIRECTIONS];
};

/* What lies between the host and the adapter. All but the root port come with pcie_switch. */
enum { SIM_ROOT_PORT, SIM_UPSTREAM, SIM_TO_ADAPTER, SIM_TO_GPU, SIM_GPU, SIM_NEIGHBOURS };

struct sim_card {
	struct mutex lock;
	unsigned int index; /* of its first physical function */
	unsigned int ports, vfs; /* the latter for each port */
	unsigned int function_count;
	struct sim_function *functions[SIM_MAX_PORTS * SIM_BARS_PER_PORT];

	struct pci_sysdata system;
	struct resource window, buses;
	struct pci_bus *bus;
	bool plugged;
	struct sim_config neighbours[SIM_NEIGHBOURS];
	u8 vpd_image[SIM_VPD_SIZE];

	/* Controls. */
	u64 device_id, pcie_switch, acs, unreachable;
	struct sim_pcie_link pcie, uplink;
	char vpd[SIM_TEXT_SIZE];
};

#define sim_for_each_function(fn, card) \
	for (unsigned int _i = 0; _i < (card)->function_count && (fn = (card)->functions[_i]); _i++)

static inline unsigned int sim_bar_number(const struct sim_function *fn)
{
	return fn->index * SIM_BARS_PER_PORT + fn->vf;
}

static inline u32 sim_bar(const struct sim_function *fn)
{
	return SIM_WINDOW + sim_bar_number(fn) * SIM_BAR_SIZE;
}

static inline bool sim_is_smp(const struct ib_mad *mad)
{
	return mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

/* A control: a number, a row of numbers, a text, or something to do. */
struct sim_control {
	const char *name;
	size_t offset;
	bool of_card, is_action;
	unsigned int count; /* not 0: the files are NAME0, NAME1 and so on */
	u64 initial;
	const char *text; /* the first value of a text */
	int (*set)(struct sim_function *fn, u64 value); /* in place of writing the field */
	void (*changed)(struct sim_function *fn); /* after writing it */
};

/* bus.c */
int sim_bus_attach(struct sim_card *card);
void sim_bus_remove_adapter(struct sim_card *card);
void sim_bus_detach(struct sim_card *card);
struct pci_dev *sim_pci_get(const struct sim_card *card, const struct sim_config *config);

/* capabilities.c */
void sim_put_capabilities(const struct sim_function *fn, unsigned int kind, void *caps);
void sim_put_port_features(struct sim_function *fn, void *reg);
void sim_put_management_features(struct sim_function *fn, void *reg);
void sim_put_qos_features(struct sim_function *fn, void *reg);

/* card.c */
int sim_add_card(unsigned int index, unsigned int ports, unsigned int vfs);
int sim_plug_card(unsigned int index);
int sim_unplug_card(unsigned int index);
int sim_remove_card(unsigned int index);
struct sim_function *sim_function_at(phys_addr_t address);

/* commands.c */
void sim_execute(struct sim_function *fn, const void *in, size_t in_size, void *out,
		 size_t out_size);

/* config.c */
void sim_describe_card(struct sim_card *card);
void sim_describe_acs(struct sim_function *fn);
void sim_describe_links(struct sim_function *fn);
u32 sim_config_read(const struct sim_config *config, int where, int size);
void sim_config_write(struct sim_card *card, struct sim_config *config, int where, int size,
		      u32 value);
int sim_raise_correctable(struct sim_function *fn, u64 bits);
int sim_raise_port_correctable(struct sim_function *fn, u64 bits);
int sim_raise_uncorrectable(struct sim_function *fn, u64 bits);

/* controls.c */
extern const struct sim_control sim_controls[]; /* ends with one that has no name */

/* counters.c */
extern const struct sim_counter
	sim_counters[SIM_MAX_COUNTERS]; /* those after the last have no name */
void sim_put_counters(struct sim_function *fn, unsigned int layout, void *data);
void sim_clear_counters(struct sim_function *fn, unsigned int layout);

/* diagnostics.c */
void sim_read_port_counters(struct sim_function *fn, void *reg);
void sim_read_pcie_counters(struct sim_function *fn, void *reg);
void sim_read_histogram_bins(struct sim_function *fn, void *reg);
void sim_read_diagnostics(struct sim_function *fn, void *reg);

/* doorbells.c */
int sim_doorbells_init(void);
void sim_doorbells_exit(void);

/* eeprom.c */
void sim_read_eeprom(struct sim_function *fn, void *reg);
void sim_put_module_page(const struct sim_function *fn, bool microwatts, u8 *page);

/* files.c */
void sim_files_init(void);
void sim_files_exit(void);
void sim_set_defaults(struct sim_function *fn);
int sim_add_files(struct sim_function *fn);
void sim_remove_files(struct sim_function *fn);

/* firmware.c */
int sim_run_firmware(void *function);
void sim_wake(struct sim_function *fn);
void sim_power_on(struct sim_function *fn);
void sim_restart(struct sim_function *fn);
void sim_halt(struct sim_function *fn);
void sim_crash(struct sim_function *fn);
void sim_update_segment(struct sim_function *fn);
u32 sim_firmware_version(const struct sim_function *fn);

/* link.c */
void sim_advance(struct sim_function *fn);
int sim_set_state(struct sim_function *fn, u64 state);
void sim_announce_port(struct sim_function *fn, u8 change);
u8 sim_physical_state(const struct sim_function *fn);
unsigned int sim_lanes(u64 width);
u16 sim_width_bits(u64 widths);
u32 sim_cap_mask(const struct sim_end *end, bool fec);
u16 sim_cap_mask2(const struct sim_end *end, bool fec);

/* mad.c */
u8 sim_answer_mad(struct sim_function *fn, struct ib_mad *mad, bool check_key);
void sim_route(struct sim_function *fn, struct ib_mad *mad, u16 to, unsigned int pkey_index);
long sim_deliver_late_mads(struct sim_function *fn);
void sim_drop_late_mads(struct sim_function *fn);

/* pma.c, sma.c and vendor.c: each fills in an attribute and returns the MAD's status. */
u16 sim_answer_pma(struct sim_function *fn, struct ib_mad *mad);
u16 sim_answer_sma(struct sim_function *fn, bool peer, struct ib_mad *mad);
u16 sim_answer_vendor(struct sim_function *fn, struct ib_mad *mad);

/* queues.c */
u32 sim_create_eq(struct sim_function *fn, const void *in, const void *end);
u32 sim_create_cq(struct sim_function *fn, const void *in, const void *end);
u32 sim_create_sq(struct sim_function *fn, const void *in, const void *end);
u32 sim_create_qp(struct sim_function *fn, const void *in, const void *end);
void sim_start_qp(struct sim_function *fn, u32 number, const void *in);
void sim_set_qp_state(struct sim_function *fn, u32 number, u8 state);
u8 sim_qp_state(struct sim_function *fn, u32 number);
void sim_destroy_queue(struct xarray *queues, u32 number);
void sim_forget_queues(struct sim_function *fn);
void sim_announce(struct sim_function *fn, struct mlx5_eqe event);
void sim_receive(struct sim_function *fn, const struct ib_mad *mad, u16 from, u16 pkey);
void sim_run_send_queues(struct sim_function *fn);
void sim_remind_of_completions(struct sim_function *fn);

/* registers.c: `reg` holds the request, and becomes the reply. */
void sim_read_register(struct sim_function *fn, unsigned int id, void *reg);
void sim_write_register(struct sim_function *fn, unsigned int id, const void *reg);

#endif
