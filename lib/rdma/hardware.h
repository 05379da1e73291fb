/* What is special about a vendor's driver, a board or a PCI model. Code asks these tables, and tests no name itself. */
#pragma once

#include "lib/rdma/link.h"

/* What a device is for. */
enum role {
    ROLE_FABRIC,     /* jobs' traffic */
    ROLE_FRONTEND,   /* speeds up a virtual machine's ordinary network, and the host may take it away */
    ROLE_MANAGEMENT, /* leads to the node's own NVSwitches */
    ROLES,
};

extern const char *const role_names[ROLES];

/* A driver's habits. Zeroed, they are those of most drivers. */
struct vendor_traits {
    const char *prefix;      /* of the driver's name, and of the names that it gives its devices */
    const char *type_prefix; /* of hca_type */

    /* Sets of enum port_counter: files that the driver has and never fills, and those on Ethernet or a VF. */
    uint32_t unfilled_counters, unfilled_off_fabric;
    bool counts_flits;            /* of eight octets, where others count words of four */
    bool narrow_counters_wrap;    /* others stick at their ceiling */
    bool sysfs_counts_whole_port; /* as its performance agent does, and not only this function's traffic */
    bool counts_replays;          /* routine ones, as link integrity errors and recoveries */
    bool errors_are_infinibands;  /* even on Ethernet, where they say nothing of the link */
    bool narrow_driver_counters;  /* most have 32 bits, and none is a traffic total */
    const char *lost_commands;    /* the device's driver counter of commands that were never answered */

    bool knows_ethernet_link; /* its true width and rate, without the kernel's network lock */
    bool dcb_shows_trust;     /* it trusts DSCP exactly when DCB maps some */
    bool has_switchdev;
    bool has_vendor_registers; /* NVIDIA's access registers, and the vendor's MADs that carry them */
    bool has_other_datagrams;  /* it calls itself InfiniBand, but does not take its MADs */
    bool loops_back_in_software;
    bool limits_registered_memory;
    const char *module_sensors[2]; /* globs for hwmon labels whose `crit` is a module's warning limit */
    bool may_manage_switches;      /* if the card has MANAGEMENT_MARK */
};

/* Never NULL. Any argument may be NULL or empty; the name counts only without a driver, as in many recordings. */
const struct vendor_traits *vendor_find(const char *driver, const char *device_name, const char *hca_type);

struct hardware_board {
    const char *id;
    enum role role;
    /* A half-rate card, such as HDR100, has `speed` on two lanes or the one below it on four, and claims both. */
    enum { RATE_UNKNOWN, HALF_RATE, FULL_RATE } rate;
    enum link_speed speed;
};

/* Never NULL: an unknown board has no id. */
const struct hardware_board *board_find(const char *id);

/* From this speed on, an InfiniBand link sends again the blocks that FEC could not repair. */
#define FIRST_RESENDING_SPEED SPEED_HDR
/* Cards are sold for half the rate of this speed and of all faster ones. */
#define FIRST_HALVED_SPEED SPEED_HDR

/* What a PCI function's ids say. */
struct pci_model {
    uint16_t vendor, first, last;
    enum { MODEL_ADAPTER, MODEL_VIRTUAL_FUNCTION, MODEL_SWITCH } kind;
};

/* NULL unless it is listed. Those of the InfiniBand class need not be. */
const struct pci_model *pci_model_find(uint32_t pci_id);

/* In the vital product data of a card that manages NVSwitches. */
#define MANAGEMENT_MARK "SMDL=SW_MNG"

/* The driver of the synthetic interface to which Hyper-V and Azure enslave a front-end function. */
#define FRONTEND_MASTER_DRIVER "hv_netvsc"

/* Whether a PCI driver only holds a function for a virtual machine or a user-space driver. */
bool driver_passes_through(const char *driver);
