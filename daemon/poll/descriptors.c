#include "daemon/poll/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "lib/sysfs/folder.h"

/* Each kept sysfs file holds a page of kernel memory, and on some ARM and POWER nodes a page is 64 KiB. */
#define MOST_KERNEL_MEMORY ((size_t)128 << 20)
#define SMALLEST_PAGE 4096
/* For clients, and for the workers' passing needs. */
#define RESERVED_DESCRIPTORS 640
#define USUAL_FILES_PER_DEVICE 100

static rlim_t raise_limit(void)
{
    struct rlimit files = {0};

    (void)getrlimit(RLIMIT_NOFILE, &files);
    rlim_t wanted = MIN(files.rlim_max, 2 * (rlim_t)MOST_KERNEL_MEMORY / SMALLEST_PAGE);
    if (files.rlim_cur < wanted && setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, files.rlim_max}) == 0)
        return wanted;
    return files.rlim_cur;
}

size_t kept_file_budget(uint64_t descriptor_limit, size_t page_size)
{
    if (descriptor_limit <= RESERVED_DESCRIPTORS)
        return 0;
    return MIN(descriptor_limit - RESERVED_DESCRIPTORS, MOST_KERNEL_MEMORY / page_size);
}

void make_room_for_kept_files(const struct host *host)
{
    CLEANUP(names_done) struct names devices = {0};
    size_t budget = kept_file_budget(raise_limit(), (size_t)sysconf(_SC_PAGESIZE));

    if (budget == 0)
        return;
    folder_set_descriptor_budget(budget);

    /* Once there are threads, each doubling of the kernel's table of descriptors waits tens of milliseconds. */
    (void)host_list_devices(host, &devices);
    int far = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(budget, (devices.count + 1) * USUAL_FILES_PER_DEVICE));
    close_descriptor(&far);
}
