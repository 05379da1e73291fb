/*
 * What devlink tells anyone of a PCI function's firmware. Each call waits, past any signal, for that function's lock,
 * which the driver holds while it loads and while it recovers from a crash.
 */
#pragma once

#include "lib/rdma/nldev.h"
#include "lib/util/clock.h"

/* mlx5 has both. bnxt has only the first, and counts its crashes there. */
enum firmware_reporter { REPORTER_FW, REPORTER_FW_FATAL, FIRMWARE_REPORTERS };
extern const char *const firmware_reporter_names[FIRMWARE_REPORTERS];

struct reporter_reading {
    uint64_t errors, recoveries; /* since the driver was bound to the function */
    bool is_in_error;            /* for good, where the reporter cannot recover */
    bool can_recover;            /* by resetting the adapter: its errors are crashes */
    usec_t dumped_at;            /* wall clock, at one of the errors, usually the first; 0 if there is no dump */
};

/* Asks no firmware. -EOPNOTSUPP if the function has no such reporter, or no devlink at all. */
int devlink_read_reporter(const char *address, enum firmware_reporter reporter, struct reporter_reading *ret);

#define FIRMWARE_VERSION_SIZE 64

struct firmware_versions {
    char running[FIRMWARE_VERSION_SIZE], stored[FIRMWARE_VERSION_SIZE];
};

/*
 * Costs mlx5 three or four firmware commands. -EOPNOTSUPP if it will never tell both, and -EIO if it could not now, as
 * while it is being flashed. mlx5 logs a warning in either case.
 */
int devlink_read_versions(const char *address, struct firmware_versions *ret);

/* The handlers of their replies, which fill the same structures. */
int devlink_take_reporter(const struct nldev_fields *fields, void *data);
int devlink_take_versions(const struct nldev_fields *fields, void *data);
