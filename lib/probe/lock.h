/*
 * One probe at a time on a node, whichever thread, process or user runs it. A turn is a lease, which its holder must
 * renew: a plain lock would stay with a thread that hangs in an adapter's firmware.
 */
#pragma once

#include "lib/sysfs/tree.h"
#include "lib/util/clock.h"

struct turn {
    int fd;
    usec_t until;
};

#define TURN_LEASE (3 * SECOND)

int turn_open(struct turn *turn, const struct tree *sys);
/* Takes or renews it. `now` is monotonic. -EAGAIN while it is another's. */
int turn_take(struct turn *turn, usec_t now);
void turn_close(struct turn *turn);
