/* Metric names for driver counters, whose own names can be anything. docs/counters.md states the rules. */
#pragma once

#include "lib/rdma/counter_set.h"

#define METRIC_STEM_SIZE 160
#define MAX_DRIVER_FAMILIES 16384

/* Files that lie among the counters but are settings or triggers. */
bool counter_name_is_control(const char *name);

/* The part between "hca_port_hw_" and "_total": snake case that promtool accepts. */
void counter_name_stem(const char *name, bool is_gauge, char stem[static METRIC_STEM_SIZE]);

/* Gives each counter of a set its family, index, kind and width. The result does not depend on their order. */
int name_driver_counters(struct driver_counter *counters, size_t count, enum metric_subject subject, bool mellanox);
