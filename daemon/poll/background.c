#include "daemon/poll/background.h"

#include <errno.h>
#include <sys/eventfd.h>

static void run(struct work *work)
{
    struct errand *errand = (struct errand *)work;

    errand->run(errand->data);
}

static int on_progress(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events, void *data)
{
    struct errand *errand = data;
    eventfd_t count;

    eventfd_read(fd, &count);
    if (errand->under_way && !errand->work.busy) {
        errand->under_way = false;
        errand->finish(errand->data);
    }
    return 0;
}

int errand_attach(struct errand *errand, sd_event *event)
{
    errand->work.run = run;
    errand->workers = workers_new(event);
    if (!errand->workers)
        return -ENOMEM;
    workers_want_progress(errand->workers, true);
    return sd_event_add_io(event, &errand->progress, workers_progress_fd(errand->workers), EPOLLIN, on_progress,
                           errand);
}

void errand_start(struct errand *errand)
{
    if (errand->under_way)
        return;
    errand->under_way = true;
    workers_submit(errand->workers, &errand->work);
    workers_start(errand->workers);
}

bool errand_done(struct errand *errand)
{
    sd_event_source_unref(TAKE(errand->progress));
    return workers_free(TAKE(errand->workers));
}
