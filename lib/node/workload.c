#include "lib/node/workload.h"

#include <errno.h>
#include <fnmatch.h>

/* Version 1 has a line for each of about 13 hierarchies, and a path has at most 4096 bytes. */
#define MAX_CGROUPS_SIZE 65536

/* The lengths of a UUID, and of the hash that stands for one in a static pod. */
#define POD_UID_LENGTH 36
#define POD_HASH_LENGTH 32

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}

static void consider(struct workload *best, enum workload_kind kind, const char *id)
{
    if (kind <= best->kind)
        return;
    best->kind = kind;
    text_copy(best->id, sizeof(best->id), id);
}

/* "podUID" from the cgroupfs driver, or "kubepods-CLASS-podUID.slice" from systemd's, where "_" stands for "-". */
static void consider_pod(struct workload *best, const char *part)
{
    const char *marker = matches("*kubepods*-pod*.slice*", part) ? strstr(part, "-pod") + 1 : part;
    char uid[POD_UID_LENGTH + 1];

    if (!starts_with(marker, "pod"))
        return;
    marker += strlen("pod");
    size_t length = strspn(marker, "0123456789abcdef-_");
    if ((length != POD_UID_LENGTH && length != POD_HASH_LENGTH) ||
        (marker[length] && !starts_with(marker + length, ".slice")))
        return;
    text_copy(uid, length + 1, marker);
    for (char *underscore; (underscore = strchr(uid, '_'));)
        *underscore = '-';
    consider(best, WORKLOAD_KUBERNETES, uid);
}

static void consider_slurm_job(struct workload *best, const char *parent, const char *part)
{
    const char *number = starts_with(part, "job_") ? part + strlen("job_") : "";
    bool is_numbered = *number && number[strspn(number, "0123456789")] == '\0';
    bool is_in_scope = ends_with(parent, "slurmstepd.scope");

    if (is_numbered && (is_in_scope || matches("uid_[0-9]*", parent)))
        consider(best, WORKLOAD_SLURM, number);
    else if (is_in_scope && matches("s[0-9A-Z][0-9A-Z]*", part)) /* named by its SLUID */
        consider(best, WORKLOAD_SLURM, part);
}

static void consider_path(struct workload *best, char *path)
{
    const char *parent = "";

    for (const char *part; (part = strsep(&path, "/")); parent = part) {
        consider_slurm_job(best, parent, part);
        consider_pod(best, part);
        if (ends_with(part, ".service") || ends_with(part, ".scope"))
            consider(best, WORKLOAD_SYSTEMD, part);
        /* Below this, users name cgroups as they like, and could pass for someone's job. */
        if (matches("user@*.service", part))
            return;
    }
}

struct workload workload_from_cgroups(char *cgroups)
{
    struct workload best = {WORKLOAD_UNKNOWN};

    for (char *line; (line = strsep(&cgroups, "\n"));) {
        char *path = strchr(line, '/');

        if (path)
            consider_path(&best, path);
    }
    return best;
}

static int compare_pids(const void *a, const void *b)
{
    uint32_t first = ((const struct holder *)a)->pid, second = ((const struct holder *)b)->pid;

    return (first > second) - (first < second);
}

static int compare_names(const void *a, const void *b)
{
    const struct workload *first = a, *second = b;

    return first->kind != second->kind ? (int)second->kind - (int)first->kind : strcmp(first->id, second->id);
}

static int compare_sizes(const void *a, const void *b)
{
    uint64_t first = ((const struct workload *)a)->holdings.bytes;
    uint64_t second = ((const struct workload *)b)->holdings.bytes;

    return first != second ? (first < second) - (first > second) : compare_names(a, b);
}

/* A process that has just ended, or that /proc hides from us, is unknown. */
static struct workload look_up(const struct tree *proc, uint32_t pid, struct buffer *scratch)
{
    if (pid == 0 || tree_read_file(proc, scratch, MAX_CGROUPS_SIZE, "%u/cgroup", pid) < 0 ||
        !buffer_add(scratch, "", 1))
        return (struct workload){WORKLOAD_UNKNOWN};
    return workload_from_cgroups(scratch->data);
}

static int add_one_for_each_pid(const struct tree *proc, struct census *census, struct buffer *workloads)
{
    struct holder *holders = BUFFER_ITEMS(&census->holders, struct holder);
    size_t count = BUFFER_COUNT(&census->holders, struct holder);
    CLEANUP(buffer_done) struct buffer scratch = {0};

    qsort(holders, count, sizeof(*holders), compare_pids);
    for (size_t i = 0; i < count;) {
        uint32_t pid = holders[i].pid;
        struct workload workload = look_up(proc, pid, &scratch);

        for (; i < count && holders[i].pid == pid; i++)
            holdings_add(&workload.holdings, &holders[i].holdings);
        if (!buffer_add(workloads, &workload, sizeof(workload)))
            return -ENOMEM;
    }
    return 0;
}

static size_t merge_namesakes(struct workload *items, size_t count)
{
    size_t last = 0;

    qsort(items, count, sizeof(*items), compare_names);
    for (size_t i = 1; i < count; i++)
        if (compare_names(&items[last], &items[i]) == 0)
            holdings_add(&items[last].holdings, &items[i].holdings);
        else
            items[++last] = items[i];
    return last + 1;
}

int workloads_from_census(const struct tree *proc, struct census *census, size_t limit, struct buffer *workloads)
{
    if (census->holders.size == 0)
        return 0;
    int r = add_one_for_each_pid(proc, census, workloads);
    if (r < 0)
        return r;

    struct workload *items = BUFFER_ITEMS(workloads, struct workload);
    size_t count = merge_namesakes(items, BUFFER_COUNT(workloads, struct workload));
    qsort(items, count, sizeof(*items), compare_sizes);
    if (count > limit) {
        struct workload others = {WORKLOAD_OTHERS};

        FOREACH_N (item, items + limit, count - limit)
            holdings_add(&others.holdings, &item->holdings);
        items[limit] = others;
        count = limit + 1;
    }
    workloads->size = count * sizeof(*items);
    return 0;
}
