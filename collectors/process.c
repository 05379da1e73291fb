/* The exporter's own use of the machine. */
#include <stdio.h>
#include <sys/resource.h>

#include "collectors/collector.h"

enum { CPU, START, RESIDENT, VIRTUAL, THREADS, OPEN_FDS, MAX_FDS };

static const struct family families[] = {
    [CPU] = {PER_NODE, COUNTER, "process_cpu_seconds_total", "Processor time used, in user and kernel mode."},
    [RESIDENT] = {PER_NODE, GAUGE, "process_resident_memory_bytes", "Memory in RAM."},
    [VIRTUAL] = {PER_NODE, GAUGE, "process_virtual_memory_bytes", "Address space in use."},
    [THREADS] = {PER_NODE, GAUGE, "process_threads", "Threads, stuck ones included."},
    [START] = {PER_NODE, GAUGE, "process_start_time_seconds", "When the process started, in Unix time."},
    [OPEN_FDS] = {PER_NODE, GAUGE, "process_open_fds", "Open descriptors."},
    [MAX_FDS] = {PER_NODE, GAUGE, "process_max_fds", "The limit on open descriptors."},
};

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { FIELD_STATE = 3, FIELD_THREADS = 20, FIELD_START = 22, FIELD_VIRTUAL = 23, FIELD_RESIDENT = 24, FIELDS };

/* Not --path.procfs, which may belong to another PID namespace or to a recording. */
static const struct tree self = {.root = "/proc/self"};

static int read_stat(uint64_t fields[static FIELDS])
{
    CLEANUP(buffer_done) struct buffer line = {0};
    int r = tree_read_file(&self, &line, 4096, "stat");

    if (r < 0)
        return r;
    /* The program's name comes before, and may hold spaces and brackets. */
    const char *at = strrchr(buffer_text(&line), ')');
    for (int field = FIELD_STATE; field < FIELDS; field++) {
        if (!at || !(at = strchr(at, ' ')))
            return -EBADMSG;
        fields[field] = strtoull(++at, NULL, 10);
    }
    return 0;
}

static int count_descriptors(void)
{
    CLEANUP(names_done) struct names names = {0};
    struct stat status;

    /* From Linux 6.2 the folder's size is the count, which spares listing hundreds of them. */
    if (tree_stat(&self, &status, "fd") == 0 && status.st_size > 0)
        return (int)status.st_size;
    int r = tree_list(&self, &names, "fd");
    return r < 0 ? r : (int)names.count - 1;
}

static void collect_time(struct collection *c)
{
    emit(c, &families[CPU], REAL(to_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID))), NULL);
}

static void collect_start(struct collection *c)
{
    uint64_t fields[FIELDS];

    if (!got(c, read_stat(fields), "/proc/self/stat"))
        return;

    usec_t booted_at = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    usec_t since_boot = fields[FIELD_START] * SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    emit(c, &families[START], COUNT((booted_at + since_boot) / SECOND), NULL);
}

static void collect_gauges(struct collection *c)
{
    uint64_t fields[FIELDS] = {0};
    struct rlimit limit;
    int descriptors = count_descriptors();

    if (got(c, read_stat(fields), "/proc/self/stat")) {
        emit(c, &families[RESIDENT], COUNT(fields[FIELD_RESIDENT] * (uint64_t)sysconf(_SC_PAGESIZE)), NULL);
        emit(c, &families[VIRTUAL], COUNT(fields[FIELD_VIRTUAL]), NULL);
        emit(c, &families[THREADS], COUNT(fields[FIELD_THREADS]), NULL);
    }
    if (got(c, descriptors, "/proc/self/fd"))
        emit(c, &families[OPEN_FDS], COUNT((uint64_t)descriptors), NULL);
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        emit(c, &families[MAX_FDS], COUNT(limit.rlim_cur), NULL);
}

static const struct collector_part parts[] = {
    {ROWS(CPU, CPU), .every = EVERY_POLL, .collect = collect_time},
    /* Once, so that a clock step does not look like a restart. */
    {ROWS(START, START), .collect = collect_start},
    /* These cost as much as an adapter's counters. */
    {ROWS(RESIDENT, MAX_FDS), .every = {15 * SECOND, 3}, .longest_backoff = 1, .collect = collect_gauges},
};

const struct collector process_collector = {
    .name = "process",
    .help = "The daemon's own processor time, memory and descriptors",
    .scope = SCOPE_NODE,
    FAMILIES(families),
    PARTS(parts),
};
