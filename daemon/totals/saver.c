#include "daemon/totals/saver.h"

#include <errno.h>
#include <signal.h>

#include "daemon/poll/background.h"
#include "daemon/totals/files.h"
#include "lib/metrics/totals.h"
#include "lib/util/log.h"

#define LONGEST_LOAD (2 * SECOND)
/* A write only reaches the page cache, so this is for a thread that a busy node is slow to run. */
#define LONGEST_SAVE (250 * MILLISECOND)
/* A write that has not ended by then is worth a warning. */
#define STUCK_AFTER (2 * SECOND)
/* So that a disk which is nearly full is one message, not a stream. */
#define CLEAN_SAVES_TO_RECOVER 12

struct saver {
    struct background background;
    usec_t started_at;
    bool has_warned;
    unsigned clean_saves;

    /* The thread's while it runs. */
    struct totals_files files;
    struct buffer loaded;
    int result;
    bool is_slow;
};

static void read_files(void *data)
{
    struct saver *saver = data;

    saver->result = totals_files_read(&saver->files, &saver->loaded);
}

static void write_files(void *data)
{
    struct saver *saver = data;

    if (saver->files.lock < 0)
        (void)mkdir(saver->files.directory, 0755);
    saver->result = totals_files_save(&saver->files);
    saver->is_slow = monotonic_now() - saver->started_at > LONGEST_SAVE;
}

static void note_result(struct saver *saver, int result)
{
    saver->clean_saves = result < 0 ? 0 : saver->clean_saves + 1;
    if (result < 0 && !saver->has_warned) {
        totals_files_warn_of_save(&saver->files, result);
        saver->has_warned = true;
    } else if (saver->has_warned && saver->clean_saves >= CLEAN_SAVES_TO_RECOVER) {
        log_info("keeping the counters' totals recovered");
        saver->has_warned = false;
    }
}

static void on_finish(void *data)
{
    struct saver *saver = data;

    if (saver->background.run == write_files)
        note_result(saver, saver->result);
}

/* Returns whether it ended in that time. */
static bool run_for(struct saver *saver, void (*run)(void *), usec_t patience)
{
    saver->background.run = run;
    saver->started_at = monotonic_now();
    background_start(&saver->background);
    return background_await(&saver->background, saver->started_at + patience);
}

static void load(struct saver *saver)
{
    bool in_time = run_for(saver, read_files, LONGEST_LOAD);
    int r = in_time ? saver->result : -ETIMEDOUT;

    if (r == 0)
        r = totals_decode(saver->loaded.data, saver->loaded.size);
    if (in_time)
        buffer_done(&saver->loaded);
    if (r < 0)
        totals_files_warn_of_load(&saver->files, r);
}

int saver_new(sd_event *event, const char *directory, const struct host *host, struct saver **ret)
{
    struct saver *saver = calloc(1, sizeof(*saver));

    if (!saver)
        return -ENOMEM;
    /* A limit on file sizes is one more way for a write to fail. */
    signal(SIGXFSZ, SIG_IGN);
    saver->background = (struct background){.finish = on_finish, .data = saver};
    totals_files_init(&saver->files, directory, host);

    int r = saver->files.directory ? background_attach(&saver->background, event) : 0;
    if (r < 0) {
        saver_free(saver);
        return r;
    }
    if (saver->files.directory)
        load(saver);
    *ret = saver;
    return 0;
}

bool saver_free(struct saver *saver)
{
    if (!saver)
        return true;
    if (!background_done(&saver->background))
        return false;
    totals_files_done(&saver->files);
    buffer_done(&saver->loaded);
    free(saver);
    return true;
}

void saver_save(struct saver *saver)
{
    usec_t now = monotonic_now();

    totals_prune(now);
    if (!saver->files.directory)
        return;
    if (background_await(&saver->background, now)) {
        if (totals_changes() != saver->files.saved_changes)
            run_for(saver, write_files, saver->is_slow ? 0 : LONGEST_SAVE);
    } else if (now - saver->started_at > STUCK_AFTER) {
        note_result(saver, -ETIMEDOUT);
    }
}
