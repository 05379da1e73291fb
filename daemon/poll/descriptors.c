#include "daemon/poll/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "lib/sysfs/folder.h"

/* Each kept sysfs file holds a page of kernel memory. */
#define MOST_KEPT_FILES 32768
/* For clients, and for the workers' passing needs. */
#define RESERVED_DESCRIPTORS 640
#define USUAL_FILES_PER_DEVICE 100

static rlim_t raise_limit(void)
{
    struct rlimit files = {0};

    (void)getrlimit(RLIMIT_NOFILE, &files);
    rlim_t wanted = MIN(files.rlim_max, 2 * (rlim_t)MOST_KEPT_FILES);
    if (files.rlim_cur < wanted && setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, files.rlim_max}) == 0)
        return wanted;
    return files.rlim_cur;
}

void make_room_for_kept_files(const struct host *host)
{
    CLEANUP(names_done) struct names devices = {0};
    rlim_t limit = raise_limit();

    if (limit <= RESERVED_DESCRIPTORS)
        return;
    size_t budget = MIN(limit - RESERVED_DESCRIPTORS, MOST_KEPT_FILES);
    folder_set_descriptor_budget(budget);

    /* Once there are threads, each doubling of the kernel's table of descriptors waits tens of milliseconds. */
    (void)host_list_devices(host, &devices);
    int far = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(budget, (devices.count + 1) * USUAL_FILES_PER_DEVICE));
    close_descriptor(&far);
}
