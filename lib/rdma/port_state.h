/* The states of a port, as the kernel and the InfiniBand specification number them. */
#pragma once

#include <stdbool.h>

enum { PORT_DOWN = 1, PORT_INIT = 2, PORT_ARMED = 3, PORT_ACTIVE = 4 };
enum { PHYSICAL_POLLING = 2, PHYSICAL_DISABLED, PHYSICAL_TRAINING, PHYSICAL_LINK_UP, PHYSICAL_RECOVERING };

enum link_layer { LAYER_UNKNOWN, LAYER_INFINIBAND, LAYER_ETHERNET };

/*
 * The link has trained, whether or not a subnet manager has set it up. Either state is negative where it is unknown;
 * the physical one counts only then.
 */
static inline bool link_is_up(int state, int physical_state)
{
    return state >= 0 ? state >= PORT_INIT : physical_state == PHYSICAL_LINK_UP;
}

/* The port can carry a job's traffic. */
static inline bool state_is_active(int state)
{
    return state >= PORT_ACTIVE;
}
