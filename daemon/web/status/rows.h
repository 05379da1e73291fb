/* The ports or the adapters to list, those that are missing among them, worst first. */
#pragma once

#include "daemon/health/health.h"

struct row {
    const char *name;
    int number;                         /* NO_PORT for an adapter */
    const struct device_record *record; /* of one that is missing */
    const struct device_facts *device;  /* NULL if that is missing */
    const struct port_facts *port;      /* likewise */
    size_t place;                       /* for a port that is there, among all those of the facts */
    enum status status;
    bool is_pending;
    bool has_error_finding; /* on the link's errors or drops, be it pending or silenced */
};

#define LISTED(list) BUFFER_ITEMS(list, struct row)
#define LISTED_COUNT(list) BUFFER_COUNT(list, struct row)

void list_ports(const struct health *health, struct buffer *ret);
void list_adapters(const struct health *health, struct buffer *ret);

/* Opens the row, and adds the cells of its name and status. */
void begin_row(struct buffer *out, const struct row *row);
