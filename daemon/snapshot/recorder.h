/* Remembers what collectors see in a host's trees. It keeps all in memory, so a slow disk cannot stall a poll. */
#pragma once

#include <pthread.h>

#include "lib/sysfs/host.h"

struct record {
    const struct tree *tree;
    struct sighting sighting;
};

struct recorder {
    pthread_mutex_t lock;
    struct buffer records;
    bool stopped;
};

/* Starts to observe the host's trees. It must outlive every thread that reads them. */
void recorder_start(struct recorder *recorder, struct host *host);
/* After this the records stay as they are, even if a stuck read returns. -ENOMEM if some were lost. */
int recorder_stop(struct recorder *recorder);
