/* The standard port counters, by number. */
#pragma once

#include "lib/util/base.h"

enum port_counter {
    /* The totals of traffic. */
    RECEIVE_DATA,
    TRANSMIT_DATA,
    RECEIVE_PACKETS,
    TRANSMIT_PACKETS,
    /* Their parts. */
    RECEIVE_UNICAST,
    TRANSMIT_UNICAST,
    RECEIVE_MULTICAST,
    TRANSMIT_MULTICAST,
    /* Errors and congestion. */
    SYMBOL_ERRORS,
    LINK_RECOVERIES,
    LINK_DOWNED,
    RECEIVE_ERRORS,
    REMOTE_PHYSICAL_ERRORS,
    SWITCH_RELAY_ERRORS,
    TRANSMIT_DISCARDS,
    TRANSMIT_CONSTRAINT_ERRORS,
    RECEIVE_CONSTRAINT_ERRORS,
    LINK_INTEGRITY_ERRORS,
    BUFFER_OVERRUNS,
    VL15_DROPPED,
    TRANSMIT_WAIT,
    RECEIVE_DISCARDS,
    PORT_COUNTERS,

    TRAFFIC_TOTALS = RECEIVE_UNICAST,
    FIRST_ERROR_COUNTER = SYMBOL_ERRORS,
};

#define COUNTER_BIT(counter) (UINT32_C(1) << (counter))
