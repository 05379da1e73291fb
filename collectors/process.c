/* The exporter's own use of the machine. */
#include <stdio.h>
#include <sys/resource.h>

#include "collectors/collector.h"
#include "lib/util/pace.h"

/* Polls between readings of the gauges, which cost as much as an adapter's counters. */
#define GAUGE_POLLS 3

enum { CPU, RESIDENT, VIRTUAL, THREADS, START, OPEN_FDS, MAX_FDS };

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

struct state {
    uint64_t started; /* worked out once, so that a clock step does not look like a restart */
    struct pace pace;
    uint64_t fields[FIELDS];
    int stat_result, descriptors;
    struct rlimit limit;
};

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

static void collect(struct collection *c)
{
    struct state *state = c->state;
    const uint64_t *fields = state->fields;

    if (pace_is_due(&state->pace, c->now, GAUGE_POLLS) || state->stat_result < 0 || state->descriptors < 0) {
        state->stat_result = read_stat(state->fields);
        state->descriptors = count_descriptors();
        (void)getrlimit(RLIMIT_NOFILE, &state->limit);
    }

    emit(c, &families[CPU], REAL(to_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID))), NULL);
    if (got(c, state->stat_result, "/proc/self/stat")) {
        if (state->started == 0)
            state->started = (clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) +
                              fields[FIELD_START] * SECOND / (uint64_t)sysconf(_SC_CLK_TCK)) /
                             SECOND;
        emit(c, &families[START], COUNT(state->started), NULL);
        emit(c, &families[RESIDENT], COUNT(fields[FIELD_RESIDENT] * (uint64_t)sysconf(_SC_PAGESIZE)), NULL);
        emit(c, &families[VIRTUAL], COUNT(fields[FIELD_VIRTUAL]), NULL);
        emit(c, &families[THREADS], COUNT(fields[FIELD_THREADS]), NULL);
    }
    if (got(c, state->descriptors, "/proc/self/fd"))
        emit(c, &families[OPEN_FDS], COUNT((uint64_t)state->descriptors), NULL);
    if (state->limit.rlim_cur > 0)
        emit(c, &families[MAX_FDS], COUNT(state->limit.rlim_cur), NULL);
}

const struct collector process_collector = {
    .name = "process",
    .help = "The daemon's own processor time, memory and descriptors",
    .scope = SCOPE_NODE,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    .collect = collect,
};
