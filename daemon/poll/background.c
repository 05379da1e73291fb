#include "daemon/poll/background.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

static void run(struct work *work)
{
    struct background *background = (struct background *)work;

    background->run(background->data);
}

static void finish_if_ended(struct background *background)
{
    eventfd_t count;

    eventfd_read(workers_progress_fd(background->workers), &count);
    if (background->under_way && !background->work.busy) {
        background->under_way = false;
        background->finish(background->data);
    }
}

static int on_progress(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, void *data)
{
    finish_if_ended(data);
    return 0;
}

int background_attach(struct background *background, sd_event *event)
{
    background->work.run = run;
    background->workers = workers_new(event);
    if (!background->workers)
        return -ENOMEM;
    workers_want_progress(background->workers, true);
    return sd_event_add_io(event, &background->progress, workers_progress_fd(background->workers), EPOLLIN, on_progress,
                           background);
}

void background_start(struct background *background)
{
    if (background->under_way)
        return;
    background->under_way = true;
    workers_submit(background->workers, &background->work);
    workers_start(background->workers);
}

bool background_await(struct background *background, usec_t deadline)
{
    while (background->under_way) {
        usec_t now = monotonic_now(), left = deadline > now ? MIN(deadline - now, HOUR) : 0;

        (void)poll(&(struct pollfd){workers_progress_fd(background->workers), POLLIN}, 1,
                   (int)howmany(left, MILLISECOND));
        finish_if_ended(background);
        if (left == 0)
            break;
    }
    return !background->under_way;
}

bool background_done(struct background *background)
{
    sd_event_source_unref(TAKE(background->progress));
    return workers_free(TAKE(background->workers));
}
