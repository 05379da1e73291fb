/* The module in an InfiniBand port, as NVIDIA's firmware describes it. */
#pragma once

#include "lib/mad/query.h"
#include "lib/net/transceiver.h"

/* Which of the module's lanes carries each of the port's. A split cable's other lanes are dark, and not ours. */
struct lane_map {
    unsigned count;
    uint8_t transmit[MAX_MODULE_LANES], receive[MAX_MODULE_LANES];
};

/* From REGISTER_LANE_MAP. -EBADMSG if it makes no sense. */
int lane_map_parse(const struct mad_data *data, struct lane_map *ret);

/*
 * From REGISTER_MODULE. The lanes of the result are the port's, and it has no warning limits. -ENOMEDIUM without a
 * module, and -EBADMSG if the page makes no sense.
 */
int module_page_parse(const struct mad_data *page, const struct lane_map *map, struct transceiver *ret);

/* Whether it is of a passive cable that measures nothing. */
bool module_page_is_constant(const struct mad_data *page);
