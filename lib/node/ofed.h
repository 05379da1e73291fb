/* The RDMA software that is installed on the node, learnt from its files without running any of it. */
#pragma once

#include "lib/sysfs/host.h"

#define VERSION_SIZE 64

/* The number in what `ofed_info -s` would print, such as 5.8-3.0.7.0, from the text of that script. */
int ofed_parse_info(const char *script, char version[static VERSION_SIZE]);
/* -ENOENT where OFED is not installed. */
int ofed_read_installed_version(const struct host *host, char version[static VERSION_SIZE]);

/* Whether two versions name one release. A module's stops short of its package's: 5.8-3.0.7 for 5.8-3.0.7.0. */
bool ofed_versions_agree(const char *loaded, const char *installed);

/* The same, or a module from a few builds before its bundle was closed: 25.10-1.2.2 in 25.10-1.2.8. */
bool ofed_bundle_has_module(const char *installed, const char *loaded);

/* Whether OFED's start script is there. DOCA need not ship ofed_info. */
bool ofed_has_start_script(const struct host *host);

/* Zeroed at first. It spares reading a large file again while that stays the same. */
struct ofed_modules {
    struct stat index;
    bool available;
};

/* Finds whether modprobe has OFED's modules for that kernel. -ENOENT or -EACCES if we cannot see. */
int ofed_find_modules(const struct host *host, const char *kernel_release, struct ofed_modules *modules);

/* The release of rdma-core, such as 44.0, from the name of its libibverbs. -ENOENT if there is none. */
int rdma_core_read_version(const struct host *host, char version[static VERSION_SIZE]);
