/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A simulated InfiniBand HCA, each port cabled to a simulated switch.
 *
 * Everything above the driver is the real kernel: sysfs, RDMA netlink, the MAD
 * layer and umad. Each call that costs mlx5 a firmware command is counted and
 * delayed here. docs/lab.md lists the controls.
 */
#ifndef SIMHCA_H
#define SIMHCA_H

#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#define SIM_MAX_DEVICES 256
#define SIM_MAX_PORTS 12
#define SIM_RING_SIZE 2048
#define SIM_SWITCH_PORTS 32
#define SIM_TEXT_SIZE 64

#define SIM_HW_COUNTERS 32
#define SIM_QUEUE_COUNTERS 26 /* the first ones, which are 32 bits wide */

/* The rows of sim_pma_fields that code refers to; the traffic counters come first. */
enum {
	SIM_XMIT_DATA,
	SIM_RCV_DATA,
	SIM_XMIT_PACKETS,
	SIM_RCV_PACKETS,
	SIM_UNICAST_XMIT,
	SIM_UNICAST_RCV,
	SIM_MULTICAST_XMIT,
	SIM_MULTICAST_RCV,
	SIM_TRAFFIC_COUNTERS,
	SIM_LINK_DOWNED = SIM_TRAFFIC_COUNTERS,
	SIM_PMA_COUNTERS = 49,
};

/* In the order of the pairs above, so that a direction can be added to a transmit row. */
enum { SIM_XMIT, SIM_RCV, SIM_DIRECTIONS };

enum sim_layout {
	SIM_BASIC,
	SIM_RCV_DETAILS,
	SIM_XMIT_DETAILS,
	SIM_FEC_COMMON,
	SIM_FEC_PLAIN,
	SIM_FEC_RS,
	SIM_EXTENDED_ONLY,
};

struct sim_pma_field {
	const char *name;
	enum sim_layout layout;
	u16 offset, width; /* in bits */
	u8 extended; /* byte offset in PortCountersExtended, or 0 */
};

/* What the device's user has cost or caused; kept for each port and for the device. */
struct sim_tally {
	atomic_t commands, wire_mads, set_mads, traps;
};

#define sim_count(port, what, n)                         \
	do {                                             \
		atomic_add(n, &(port)->tally.what);      \
		atomic_add(n, &(port)->hca->tally.what); \
	} while (0)

/* One end of a cable. Speeds are IB_SPEED_* bits, widths IB_WIDTH_* bits. */
struct sim_end {
	u32 speeds_supported, speeds_enabled, widths_supported, widths_enabled;
	u32 mkey_level;
	u64 mkey;
};

/* A value that must be read and written with the traffic generator up to date. */
struct sim_value {
	struct sim_port *port;
	u64 value;
};

struct sim_port {
	struct sim_hca *hca;
	u32 number, lid, state, speed, width;
	u32 kernel_speed; /* if not 0, what a port query gives in place of the speed */
	struct sim_end local, peer;
	char peer_description[SIM_TEXT_SIZE];
	u32 extended_errors, details, fec_counters, fec_mode, kernel_responder, no_smi;
	u64 other[SIM_TRAFFIC_COUNTERS]; /* traffic of the port's other functions */
	u64 hw[SIM_HW_COUNTERS];
	struct sim_tally tally;

	spinlock_t lock; /* guards changes of state, and all below */
	struct sim_value pma[SIM_PMA_COUNTERS], rate[SIM_DIRECTIONS];
	u64 cleared[2][SIM_PMA_COUNTERS]; /* the values when the narrow [0] or wide [1] form was
					     cleared */
	u64 generated[SIM_DIRECTIONS], generated_at;
};

struct sim_hca {
	struct ib_device ib;
	spinlock_t lock; /* guards every ring */
	struct dentry *controls;
	struct device *hwmon;
	bool extended, planarized, device_counters;
	u32 stall, fail, drop_mads;
	u32 fw_pages, reg_pages, temperature, temperature_highest, temperature_crit;
	char firmware[SIM_TEXT_SIZE];
	u64 hw[SIM_QUEUE_COUNTERS];
	struct sim_tally tally;
	struct sim_port *ports;
};

/* What cannot change while a device is registered. */
struct sim_model {
	unsigned int ports;
	bool extended, planarized, device_counters;
};

static inline struct sim_hca *to_hca(struct ib_device *dev)
{
	return container_of(dev, struct sim_hca, ib);
}

static inline struct sim_port *to_port(struct ib_device *dev, u32 number)
{
	return &to_hca(dev)->ports[number - 1];
}

/* main.c */
extern unsigned int sim_command_us;
int sim_plug(unsigned int index);
int sim_unplug(unsigned int index);
int sim_set_parent(unsigned int index, struct device *parent);

/* device.c */
extern const struct rdma_stat_desc sim_hw_descs[SIM_HW_COUNTERS];
struct sim_hca *sim_create(unsigned int index, const struct sim_model *model,
			   struct device *parent);
void sim_destroy(struct sim_hca *hca);
int sim_firmware(struct sim_hca *hca, int commands);
int sim_port_firmware(struct sim_port *port, int commands);

/* link.c */
void sim_port_init(struct sim_hca *hca, unsigned int index, u32 number);
void sim_set_state(struct sim_port *port, u32 state);
u8 sim_phys_state(const struct sim_port *port);
u64 sim_port_guid(const struct sim_port *port);
u32 sim_cap_mask(const struct sim_port *port, const struct sim_end *end);
u16 sim_cap_mask2(const struct sim_port *port, const struct sim_end *end);
void sim_generate_traffic(struct sim_port *port);

/* mad.c */
int sim_process_mad(struct ib_device *dev, int flags, u32 number, const struct ib_wc *wc,
		    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		    size_t *size, u16 *pkey_index);
bool sim_route(struct sim_port *port, struct ib_mad *mad, u16 dlid);

/* pma.c and sma.c: each fills in an attribute and returns the MAD status. */
extern const struct sim_pma_field sim_pma_fields[];
u16 sim_answer_pma(struct sim_port *port, bool from_sysfs, struct ib_mad *mad);
u16 sim_answer_sma(struct sim_port *port, bool peer, struct ib_mad *mad);

/* queues.c */
extern const struct ib_device_ops sim_queue_ops;

/* controls.c */
void sim_controls_init(void);
void sim_controls_exit(void);
void sim_add_controls(struct sim_hca *hca, const char *name);

/* hwmon.c */
int sim_add_hwmon(struct sim_hca *hca, struct device *parent);

/* pci.c */
extern struct pci_driver sim_pci_driver;

#endif
