/* An Ethernet interface's priority flow control, and how it picks a packet's priority. */
#pragma once

#include "lib/rdma/nldev.h"

#define PRIORITIES 8
#define PRIORITY_LIST_SIZE sizeof("0,1,2,3,4,5,6,7")

struct dcb {
    bool has_pfc;     /* the kernel leaves out what the driver failed to read */
    uint8_t pfc_mask; /* bit N is priority N */
    bool maps_dscp;   /* on mlx5 that is the same as trusting DSCP */
};

/*
 * Needs no privilege, but waits for the global network lock and costs mlx5 some 30 firmware commands. -EOPNOTSUPP if
 * the kernel or the driver has no DCB.
 */
int dcb_read(const char *interface, struct dcb *ret);

/* The handler of its reply, which fills a struct dcb. */
int dcb_take_reply(const struct nldev_fields *fields, void *data);

/* "3,4", or "none". */
void priorities_format(unsigned mask, char text[static PRIORITY_LIST_SIZE]);
