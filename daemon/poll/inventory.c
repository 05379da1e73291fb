#include "daemon/poll/inventory.h"

#include <dirent.h>
#include <stdio.h>

#include "lib/util/log.h"

static collector_set enabled_in(const struct plan *plan, enum collector_scope scope)
{
    collector_set set = 0;

    for (size_t i = 0; i < collector_count; i++)
        if (collectors[i]->scope == scope)
            set |= COLLECTOR_BIT(i);
    return set & plan->enabled;
}

static int add_job(struct target *target, const struct plan *plan, collector_set members)
{
    struct job *job = job_new(plan, target->name, members);

    if (!job)
        return -ENOMEM;
    target->jobs[target->job_count++] = job;
    target->collectors |= members;
    return 0;
}

static int add_jobs(struct target *target, const struct plan *plan)
{
    collector_set singles = enabled_in(plan, target->name ? SCOPE_DEVICE_BACKGROUND : SCOPE_NODE);
    int r = 0;

    target->jobs = calloc((size_t)__builtin_popcountll(singles) + 1, sizeof(*target->jobs));
    if (!target->jobs)
        return -ENOMEM;
    if (target->name)
        return add_job(target, plan, enabled_in(plan, SCOPE_DEVICE));
    for (size_t i = 0; r == 0 && i < collector_count; i++)
        if (singles & COLLECTOR_BIT(i))
            r = add_job(target, plan, COLLECTOR_BIT(i));
    return r;
}

void inventory_add_background_jobs(struct inventory *inventory, struct target *target)
{
    collector_set missing = inventory->background & ~target->collectors;

    for (size_t i = 0; missing >> i; i++)
        if (missing & COLLECTOR_BIT(i) && collector_suits(collectors[i], target->jobs[0]->device) &&
            add_job(target, inventory->plan, COLLECTOR_BIT(i)) < 0)
            inventory->error = log_failure(-ENOMEM, "%s: out of memory", target->name);
}

static void target_done(struct target *target)
{
    FOREACH_N (job, target->jobs, target->job_count)
        job_free(*job);
    free(target->jobs);
    free(target->name);
}

/* Takes the first target off a list, and frees it. */
static void drop_first(struct target **list)
{
    struct target *target = *list;

    *list = target->next;
    target_done(target);
    free(target);
}

int inventory_init(struct inventory *inventory, const struct plan *plan)
{
    *inventory = (struct inventory){.plan = plan, .background = enabled_in(plan, SCOPE_DEVICE_BACKGROUND)};
    return add_jobs(&inventory->node, plan);
}

void inventory_done(struct inventory *inventory)
{
    while (inventory->devices)
        drop_first(&inventory->devices);
    while (inventory->retired)
        drop_first(&inventory->retired);
    target_done(&inventory->node);
}

static int insert(struct inventory *inventory, struct target **place, const struct dirent *entry)
{
    struct target *target = calloc(1, sizeof(*target));

    if (!target)
        return -ENOMEM;
    *target = (struct target){.name = strdup(entry->d_name), .inode = entry->d_ino, .next = *place};
    *place = target;
    if (!target->name || add_jobs(target, inventory->plan) < 0) {
        drop_first(place);
        return -ENOMEM;
    }
    inventory->changes++;
    log_at(inventory->scanned ? LOG_INFO : LOG_DEBUG, "%s: appeared", target->name);
    return 0;
}

static void retire(struct inventory *inventory, struct target **place)
{
    struct target *target = *place;

    inventory->changes++;
    log_info("%s: went away", target->name);
    *place = target->next;
    target->next = inventory->retired;
    inventory->retired = target;
}

/* Walks the sorted entries and the sorted list together. */
static int reconcile(struct inventory *inventory, struct dirent *const *entries, size_t count)
{
    struct target **place = &inventory->devices;
    size_t wanted = 0;
    int r = 0;

    for (size_t i = 0; i < count; i++) {
        const struct dirent *entry = entries[i];

        if (equal(entry->d_name, ".") || equal(entry->d_name, "..") ||
            !host_wants_device(inventory->plan->host, entry->d_name))
            continue;
        if (++wanted > MAX_DEVICES) {
            r = -E2BIG;
            break;
        }
        while (*place && (strverscmp((*place)->name, entry->d_name) < 0 ||
                          (equal((*place)->name, entry->d_name) && (*place)->inode != entry->d_ino)))
            retire(inventory, place);
        if ((*place && equal((*place)->name, entry->d_name)) || insert(inventory, place, entry) == 0)
            place = &(*place)->next;
        else
            r = -ENOMEM;
    }
    while (*place)
        retire(inventory, place);
    return r;
}

void inventory_scan(struct inventory *inventory)
{
    struct dirent **entries = NULL;
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/" DEVICE_CLASS, inventory->plan->host->sys.root);
    int count = scandir(path, &entries, NULL, versionsort);
    /* Without ib_core there is no such folder. Any other failure says nothing about the devices, so they stay. */
    int r = count >= 0 || errno == ENOENT ? reconcile(inventory, entries, (size_t)MAX(count, 0)) : -errno;

    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);

    if (r == -E2BIG && r != inventory->error)
        log_error("more than %d devices; ignoring the rest (choose with --device.include)", MAX_DEVICES);
    else if (r < 0 && r != inventory->error)
        log_error("cannot list %s: %s", path, error_text(r));
    else if (r != inventory->error)
        log_info("listing %s recovered", path);
    inventory->error = r;
    inventory->scanned = true;
}

size_t inventory_sweep(struct inventory *inventory)
{
    size_t freed = 0;

    for (struct target **place = &inventory->retired; *place;) {
        bool busy = false;

        FOREACH_N (job, (*place)->jobs, (*place)->job_count)
            busy |= (*job)->work.busy;
        if (busy)
            place = &(*place)->next;
        else
            drop_first(place);
        freed += !busy;
    }
    return freed;
}
