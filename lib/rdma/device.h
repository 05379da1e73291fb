/* An RDMA device and its ports, as one worker sees them from poll to poll. */
#pragma once

#include "lib/rdma/device_index.h"
#include "lib/rdma/driver_counters.h"
#include "lib/rdma/nldev.h"
#include "lib/rdma/port_status.h"
#include "lib/sysfs/host.h"

/* In switchdev mode a device has a port for each of its virtual functions. */
#define MAX_PORTS 2048
#define PCI_ADDRESS_SIZE sizeof("00000000:00:00.0")

/* Drivers whose counters need care of their own. */
enum vendor { VENDOR_OTHER, VENDOR_MELLANOX, VENDOR_HFI1, VENDOR_BNXT };

struct port {
    struct device *device;
    int number;
    struct folder home, counters, counters_ext;
    struct driver_counters driver_counters;
    struct port_memory memory;
};

struct device {
    const struct host *host;
    const char *name;
    struct rounds rounds;
    struct folder home, port_list;

    /* Empty where the device has no parent, or none on PCI. */
    char driver[NAME_MAX + 1], pci_address[PCI_ADDRESS_SIZE];
    char physical_address[PCI_ADDRESS_SIZE]; /* of the function that a virtual one belongs to, if known */
    enum vendor vendor;
    bool is_virtual; /* a virtual function or sub-function */
    uint64_t identified_generation;

    struct port **ports; /* only ever appended to; see port_is_present() */
    size_t port_count;
    uint64_t ports_generation;
    int ports_error;
    struct driver_counters driver_counters;

    struct nldev netlink;
    struct backoff lookup;
    bool has_index;
    struct device_listing listing;

    /* Kept by lib/net/interfaces.c for one poll, so that its ports share one look. */
    struct buffer interfaces;
    uint64_t interfaces_round;
    int interfaces_error;
};

/* Touches no file. */
struct device *device_new(const struct host *host, const char *name);
void device_free(struct device *device);

/* Starts a poll: follows changes in the device's folder and list of ports. */
void device_begin_poll(struct device *device);
/* Lets go of all that would block a driver restart. */
void device_end_poll(struct device *device);

/* Whether the last query of every port's state failed. */
bool device_is_failing(const struct device *device);

/* False for a dangling link, and for a device that is being removed. */
bool device_is_present(struct device *device);
/* Also false for a port that only stands for a virtual function. */
bool port_is_present(struct port *port);

/* A sub-device, such as the SMI device of a planarized adapter, shows its parent's counters a second time. */
bool device_is_subdevice(struct device *device);

/* Asks RDMA netlink about this device; `port` may be NLDEV_ANY. -ENOSYS where netlink cannot be used for it. */
int device_query(struct device *device, unsigned command, bool dump, uint32_t port, nldev_handler *handle, void *data);
