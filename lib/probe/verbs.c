#include "lib/probe/verbs.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "lib/util/log.h"

#define LIBRARY "libibverbs.so.1"
#define VERBS_CLASS "class/infiniband_verbs"

struct verbs verbs;
static char load_error[160];

static _Thread_local bool hushed;
static _Thread_local char held_back[400];

/*
 * Without this, the library keeps the memory of every object whose device was removed under it. The environment can
 * safely be changed only before there are threads.
 */
__attribute__((constructor)) static void allow_cleanup_after_removal(void)
{
    setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", false);
}

static ssize_t filter_write(void *real_stderr, const char *text, size_t size)
{
    if (!hushed)
        return (ssize_t)fwrite(text, 1, size, real_stderr);

    size_t used = strlen(held_back);
    snprintf(held_back + used, sizeof(held_back) - used, "%.*s", (int)MIN(size, sizeof(held_back)), text);
    return (ssize_t)size;
}

/* The library and its providers print to stderr, and have no setting against it. */
static void filter_stderr(void)
{
    FILE *filter = fopencookie(stderr, "w", (cookie_io_functions_t){.write = filter_write});

    if (!filter)
        return;
    setvbuf(filter, NULL, _IONBF, 0);
    __atomic_store_n(&stderr, filter, __ATOMIC_RELEASE);
}

void verbs_hush(void)
{
    hushed = true;
    held_back[0] = '\0';
}

void verbs_unhush(void)
{
    hushed = false;
    if (text_trim(held_back, strlen(held_back)) > 0)
        log_debug("the verbs library said: %s", held_back);
}

static void load(void)
{
    static const struct symbol {
        const char *name, *version;
        void *target;
    } symbols[] = {
#define ROW(name, version) {"ibv_" #name, "IBVERBS_" version, &verbs.name},
        VERBS_FUNCTIONS(ROW)
#undef ROW
    };
    void *library = dlopen(LIBRARY, RTLD_NOW), *found = library;

    for (size_t i = 0; found && i < LENGTH(symbols); i++) {
        found = dlvsym(library, symbols[i].name, symbols[i].version);
        memcpy(symbols[i].target, &found, sizeof(found));
    }
    if (found)
        filter_stderr();
    else
        text_copy(load_error, sizeof(load_error), dlerror());
}

static bool find_node(const struct device *device, struct verbs_node *node, struct probe_report *report)
{
    const struct tree *sys = &device->host->sys;
    CLEANUP(names_done) struct names names = {0};
    char owner[VALUE_SIZE];

    /* Asking the library would load the module. */
    if (tree_list(sys, &names, VERBS_CLASS) < 0)
        return probe_end(report, PROBE_NO_VERBS, "the ib_uverbs module is not loaded");
    FOREACH_N (name, names.items, names.count)
        if (tree_read(sys, owner, VERBS_CLASS "/%s/ibdev", *name) == 0 && equal(owner, device->name)) {
            text_copy(node->name, sizeof(node->name), *name);
            return true;
        }
    return probe_end(report, PROBE_UNSUPPORTED, "the driver offers no verbs to programs");
}

bool verbs_prepare(const struct device *device, struct verbs_node *ret, struct probe_report *report)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char path[PATH_MAX];

    if (!find_node(device, ret, report))
        return false;
    /* The library would hide the device, or wait for seconds and then give another error. */
    snprintf(path, sizeof(path), "/dev/infiniband/%s", ret->name);
    if (access(path, R_OK | W_OK) < 0)
        return probe_end(report, PROBE_PERMISSION,
                         "cannot use %s: %s; a service or container must be given that device", path,
                         error_text(-errno));
    pthread_once(&once, load);
    return !*load_error || probe_end(report, PROBE_NO_VERBS, "%s; install libibverbs", load_error);
}

bool verbs_node_exists(const struct host *host, const struct verbs_node *node)
{
    return tree_has(&host->sys, VERBS_CLASS "/%s", node->name);
}

struct ibv_context *verbs_open(const struct verbs_node *node)
{
    struct ibv_device **list = verbs.get_device_list(NULL);
    struct ibv_context *context = NULL;
    int error = ENODEV;

    if (!list)
        return NULL;
    /* By node, because the library remembers a renamed device under its old name. */
    for (struct ibv_device **device = list; *device && !context; device++)
        if (equal((*device)->dev_name, node->name)) {
            context = verbs.open_device(*device);
            error = errno;
        }
    verbs.free_device_list(list);
    errno = error;
    return context;
}
