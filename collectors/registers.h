/* How a collector's part reads a register of an InfiniBand port. The phy collector finds out first whether it may. */
#pragma once

#include "collectors/collector.h"
#include "lib/mad/query.h"

/* Where a vendor key protects the fabric, a Get that is ignored may also send a trap to the subnet manager. */
#define REGISTER_QUIET_HOURS 6

/* What every such part has, besides WHILE_LINK_UP. */
#define REGISTER_RETRIES .longest_backoff = 32, .quiet = REGISTER_QUIET_HOURS * HOUR
#define READS_REGISTER REGISTER_RETRIES, .sign = register_access_sign
uint64_t register_access_sign(struct collection *c, struct port *port);

/* The part that goes first, and its sign. It keeps port->memory.registers. */
void find_register_access(struct collection *c, struct port *port);
uint64_t register_doubts_sign(struct collection *c, struct port *port);

/* Whether they can be read once the port is active, as far as is known. */
bool registers_may_open(struct port *port);

/* Pass the result, or that of parsing the data, to got_register(). */
int read_register(struct port *port, enum mad_query query, struct mad_data *ret);

/*
 * Like got(), and says when to try again. -ENODATA and -ENOMEDIUM mean that there is nothing to tell now. What is
 * refused, or keeps failing, is rarely tried again and counts as something that the port does not have.
 */
bool got_register(struct collection *c, int result, const char *what);
