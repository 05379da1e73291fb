/* Keeps the daemon's totals in the state directory, without ever depending on the disk. */
#pragma once

#include <systemd/sd-event.h>

#include "lib/sysfs/host.h"

struct saver;

/* Loads the totals, so call it before polling starts. Fails only for lack of memory or descriptors. */
int saver_new(sd_event *event, const char *directory, const struct host *host, struct saver **ret);
/* False if its thread is stuck. */
bool saver_free(struct saver *saver);

/*
 * Call it before new samples are shown, so that no restart can undercut them. It waits a moment for the write, except
 * on a disk that has just proved slow.
 */
void saver_save(struct saver *saver);
