/* The machine being watched, or a recording of one. Constant once threads run. */
#pragma once

#include <regex.h>

#include "lib/sysfs/tree.h"

#define DEVICE_CLASS "class/infiniband"

struct host {
    struct tree sys, proc, root;
    /* False for a recording, into which netlink, umad, D-Bus, ioctls and uname() must not be mixed. */
    bool live;
    bool mounted;                     /* `sys` is a real sysfs, whose reads reach the drivers */
    const regex_t *include, *exclude; /* either may be NULL */
    char *recorded_root, *recorded_proc;
};

/* `procfs` and `rootfs` may be NULL: this machine's own, or for a recording at DIR/sys, DIR/proc and DIR. */
int host_init(struct host *host, const char *sysfs, const char *procfs, const char *rootfs);
void host_done(struct host *host);

bool host_wants_device(const struct host *host, const char *name);
/* The devices that the filters let through. None is not an error. */
int host_list_devices(const struct host *host, struct names *names);

/* In bytes. A recording that does not say has pages of 4 KiB. */
uint64_t host_page_size(const struct host *host);
/* The RAM that the kernel manages, in bytes. */
int host_read_memory(const struct host *host, uint64_t *ret);
