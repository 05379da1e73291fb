/* How one port's counters move from poll to poll, while someone watches. */
#pragma once

#include "lib/metrics/metric.h"
#include "lib/util/json.h"

/* Zeroed, it is ready. */
struct movement {
    struct buffer series;
    size_t next; /* samples come in the same order each time */
    uint64_t round;
};

/* For each view: begin, and then take all the port's samples. */
void movement_begin(struct movement *movement);
void movement_take(struct movement *movement, const struct block *block, const struct sample *sample);
void movement_done(struct movement *movement);

/* Per second between the last two readings, of the family's fastest series. NAN unless the latest view has it. */
double movement_rate(const struct movement *movement, const char *family);

/* Adds `moved`: the rise of each counter that has risen, apart from those that rise on any busy, healthy link. */
void movement_add_json(const struct movement *movement, struct json_writer *writer, json_object *port);
