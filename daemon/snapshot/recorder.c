#include "daemon/snapshot/recorder.h"

#include <errno.h>

static void keep(struct recorder *recorder, struct record record)
{
    struct sighting *sighting = &record.sighting;
    size_t path_size = strlen(sighting->path) + 1;
    char *copy = malloc(path_size + sighting->size);

    if (copy) {
        sighting->path = memcpy(copy, sighting->path, path_size);
        if (sighting->contents)
            sighting->contents = memcpy(copy + path_size, sighting->contents, sighting->size);
    }
    if (!copy || !buffer_add(&recorder->records, &record, sizeof(record))) {
        recorder->records.failed = true;
        free(copy);
    }
}

static void observe(const struct tree *tree, const struct sighting *sighting)
{
    struct recorder *recorder = tree->observer_data;

    pthread_mutex_lock(&recorder->lock);
    if (!recorder->stopped)
        keep(recorder, (struct record){tree, *sighting});
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_start(struct recorder *recorder, struct host *host)
{
    struct tree *const trees[] = {&host->sys, &host->proc, &host->root};

    *recorder = (struct recorder){.lock = PTHREAD_MUTEX_INITIALIZER};
    FOREACH (tree, trees) {
        (*tree)->observe = observe;
        (*tree)->observer_data = recorder;
    }
}

int recorder_stop(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->stopped = true;
    pthread_mutex_unlock(&recorder->lock);
    return recorder->records.failed ? -ENOMEM : 0;
}
