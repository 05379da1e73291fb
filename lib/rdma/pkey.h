/* A port's table of partition keys. */
#pragma once

#include "lib/sysfs/tree.h"

#define PKEY_FULL_MEMBER 0x8000
#define PKEY_PARTITION 0x7fff
#define MOST_PKEYS 128

struct pkeys {
    uint16_t keys[MOST_PKEYS]; /* by index; the partition of an empty entry is 0 */
    unsigned count;
};

/* On mlx5 each entry costs a firmware command. */
int pkey_read(const struct tree *sys, const char *device, unsigned port, unsigned index, uint16_t *ret);
/* Stops after eight empty entries in a row. */
int pkey_read_table(const struct tree *sys, const char *device, unsigned port, struct pkeys *ret);

/* The index for a port's Gets to itself. Zeroed, it is to be looked up; do that after a Get goes unanswered. */
struct pkey_choice {
    bool is_known;
    uint16_t index;
};

/*
 * Where the port is a full member of a partition; 0 if it is of none. Two limited members cannot talk, and so a limited
 * member cannot ask itself. Each entry that is read costs a firmware command, and the first mostly does.
 */
uint16_t pkey_find_full_member(const struct tree *sys, const char *device, unsigned port);
