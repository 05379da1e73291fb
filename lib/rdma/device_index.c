#include "lib/rdma/device_index.h"

#include <errno.h>
#include <pthread.h>

#include "lib/util/text.h"

/* The kernel's IB_DEVICE_NAME_MAX. */
#define NAME_SIZE 64

/* Its name comes first, so that strcmp orders it. */
struct hint {
    char name[NAME_SIZE];
    uint32_t index;
};

/*
 * The last list of all devices, so that a thousand new ones need one list and not one each. It may be out of date, and
 * so only says where to ask.
 */
static struct {
    pthread_mutex_t lock; /* never held while the kernel is asked */
    struct buffer hints;
} last = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int by_name(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool find_hint(const char *name, uint32_t *ret)
{
    pthread_mutex_lock(&last.lock);
    size_t count = BUFFER_COUNT(&last.hints, struct hint);
    const struct hint *hint = count ? bsearch(name, last.hints.data, count, sizeof(*hint), by_name) : NULL;
    if (hint)
        *ret = hint->index;
    pthread_mutex_unlock(&last.lock);
    return hint;
}

static void replace_hints(struct buffer hints)
{
    if (hints.size > 0)
        qsort(hints.data, BUFFER_COUNT(&hints, struct hint), sizeof(struct hint), by_name);
    pthread_mutex_lock(&last.lock);
    buffer_done(&last.hints);
    last.hints = hints;
    pthread_mutex_unlock(&last.lock);
}

struct search {
    const char *name;
    struct device_listing *listing;
    bool found;
    struct buffer *hints; /* NULL if none are wanted */
};

static int take_device(const struct nldev_fields *fields, void *data)
{
    struct search *search = data;
    const char *name = nldev_string(fields, RDMA_NLDEV_ATTR_DEV_NAME);
    uint64_t index;

    if (!name || !nldev_number(fields, RDMA_NLDEV_ATTR_DEV_INDEX, &index))
        return 0;
    if (equal(name, search->name)) {
        *search->listing = (struct device_listing){(uint32_t)index, nldev_string(fields, NLDEV_ATTR_PARENT_NAME)};
        search->found = true;
    }
    if (search->hints) {
        struct hint hint = {.index = (uint32_t)index};

        text_copy(hint.name, sizeof(hint.name), name);
        buffer_add(search->hints, &hint, sizeof(hint));
    }
    return 0;
}

int device_index_find(struct nldev *netlink, const char *name, struct device_listing *ret)
{
    struct nldev_request request = {RDMA_NLDEV_CMD_GET, false, NLDEV_ANY, NLDEV_ANY};
    struct search search = {name, ret};
    struct buffer hints = {0};

    if (find_hint(name, &request.device))
        (void)nldev_query(netlink, &request, take_device, &search);
    if (search.found)
        return 0;

    request = (struct nldev_request){RDMA_NLDEV_CMD_GET, true, NLDEV_ANY, NLDEV_ANY};
    search.hints = &hints;
    int r = nldev_query(netlink, &request, take_device, &search);
    replace_hints(hints);
    return search.found ? 0 : r < 0 ? r : -ENODEV;
}
