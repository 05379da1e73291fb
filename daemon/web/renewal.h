/* Reads the web configuration, and again off the event loop whenever it or a file that it names changes. */
#pragma once

#include "daemon/web/web_config.h"

/* Offers a configuration that has loaded. Returns NULL, having taken a reference, or why it will not do. */
typedef const char *renewal_handler(struct web_config *config, void *data);

struct renewal;

/* Makes the first offer, which must be taken, before it returns. Logs its own errors. */
int renewal_new(sd_event *event, const char *path, renewal_handler *adopt, void *data, struct renewal **ret);
void renewal_free(struct renewal *renewal);

/* Looks now rather than at the next regular time, unless it has only just looked. */
void renewal_hurry(struct renewal *renewal);
