/* The lines of the kernel log that tell of an adapter. Nothing here does I/O. */
#pragma once

#include "lib/util/base.h"
#include "lib/util/clock.h"

/* These numbers travel between two programs, which an upgrade restarts at different times: only append. */
enum kernel_message_kind {
    KERNEL_FIRMWARE_CRASH,
    KERNEL_RECOVERY_FAILED,
    KERNEL_SYNDROME,
    KERNEL_HEARTBEAT_LOST,
    KERNEL_COMMAND_TIMEOUT,
    KERNEL_START_FAILED,
    KERNEL_SLOT_POWER_LOW,
    KERNEL_SLOT_POWER_ENOUGH,
    KERNEL_OVERHEATING,
    KERNEL_MODULE_ERROR,
    KERNEL_MODULE_UNPLUGGED,
    KERNEL_MODULE_PLUGGED,
    KERNEL_PCIE_ERROR,
    KERNEL_TRANSMIT_TIMEOUT,
    KERNEL_MESSAGE_KINDS,
};

extern const char *const kernel_message_kind_names[KERNEL_MESSAGE_KINDS];

/* Its layout travels too. */
struct kernel_message {
    uint64_t sequence; /* the kernel's number for the line, which rises until the next boot */
    usec_t logged_at;  /* since boot */
    uint64_t count;    /* of such lines about this function that one reader has seen, with this one */
    uint8_t kind;
    char address[23]; /* of the PCI function */
    char text[176];   /* printable ASCII: the driver's own words, without the names and numbers before them */
};

/*
 * Takes a record of /dev/kmsg, and cuts it up in place. Returns 1 for a line in the table, 0 for any other, of which
 * only the sequence number is filled in, and -EBADMSG for what is no record.
 */
int kernel_message_parse(char *record, struct kernel_message *ret);

/* Whether the table has such a line of that driver's. */
bool kernel_driver_logs(const char *driver, enum kernel_message_kind kind);
