#include "daemon/totals/once.h"

#include "daemon/totals/files.h"
#include "lib/metrics/totals.h"

static struct totals_files files;
static bool may_save;

void totals_load_once(const char *directory, const struct host *host, bool to_save)
{
    CLEANUP(buffer_done) struct buffer encoded = {0};

    totals_files_init(&files, directory, host);
    may_save = to_save && files.directory && totals_files_lock(&files) == 0;

    int r = totals_files_read(&files, &encoded);
    if (r == 0)
        r = totals_decode(encoded.data, encoded.size);
    if (r < 0)
        totals_files_warn_of_load(&files, r);
}

void totals_save_once(void)
{
    totals_prune(monotonic_now());

    int r = may_save ? totals_files_save(&files) : 0;
    if (r < 0)
        totals_files_warn_of_save(&files, r);
    /* A child that is stuck in a device may live on, and must not keep the lock. */
    if (may_save)
        totals_files_done(&files);
}
