#include "lib/net/ethtool.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "lib/util/log.h"

#define TRIES 3

/*
 * The kernel writes as many names or values as the driver has at that moment, whatever room we claim to have. So they
 * go into address space for the most that we accept, which costs only what is written, before a page on which the
 * kernel's copy fails.
 */
struct guarded {
    void *start;
    size_t size;
};

static int guarded_init(struct guarded *guarded, size_t room)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = roundup(room, page);
    void *start = mmap(NULL, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (start == MAP_FAILED)
        return -ENOMEM;
    *guarded = (struct guarded){start, usable + page};
    (void)madvise(start, usable, MADV_NOHUGEPAGE);
    return mprotect(start, usable, PROT_READ | PROT_WRITE) < 0 ? -ENOMEM : 0;
}

static void guarded_done(struct guarded *guarded)
{
    if (guarded->start)
        munmap(guarded->start, guarded->size);
}

static int ask(const char *interface, void *command)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_data = command};

    text_copy(request.ifr_name, sizeof(request.ifr_name), interface);
    if (fd < 0 || ioctl(fd, SIOCETHTOOL, &request) < 0)
        return errno == EFAULT ? -E2BIG : -errno;
    return 0;
}

int ethtool_identify(const struct tree *sys, const char *interface, const struct ethernet_driver **ret_driver)
{
    struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
    char parent[PATH_MAX];
    int r = ask(interface, &info);

    info.driver[sizeof(info.driver) - 1] = info.bus_info[sizeof(info.bus_info) - 1] = '\0';
    if (r < 0 && r != -ENODEV)
        return r;
    /* A virtio interface's parent lies below the function that its driver names. */
    if (tree_resolve(sys, parent, NET_CLASS "/%s/device", interface) < 0)
        return -ENODEV;
    if (r < 0 || !*info.bus_info || !strstr(parent, info.bus_info)) {
        log_once(LOG_INFO, "%s is not in this network namespace, so ethtool cannot reach it", interface);
        return -ENODEV;
    }
    *ret_driver = info.n_stats > 0 ? ethernet_driver_find(info.driver) : NULL;
    return 0;
}

int ethtool_read_speed(const char *interface, double *ret)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    int r = ask(interface, &settings);
    uint32_t megabits = (uint32_t)settings.speed_hi << 16 | settings.speed;

    if (r < 0)
        return r;
    if (megabits == 0 || megabits == UINT32_MAX)
        return -ENOLINK;
    *ret = (double)megabits * BYTES_PER_MEGABIT;
    return 0;
}

static int read_names(const char *interface, struct ethtool_gstrings *names)
{
    *names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS};
    int r = ask(interface, names);

    return r == 0 && names->len > MAX_ETHTOOL_STATISTICS ? -E2BIG : r;
}

/* Settings such as PFC change the list, and can move a value while the count stays, so names go before and after. */
static int read_consistently(const char *interface, struct ethtool_gstrings *names, struct ethtool_stats *values,
                             struct ethtool_gstrings *names_after)
{
    int r = read_names(interface, names);

    *values = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS};
    if (r == 0)
        r = ask(interface, values);
    if (r == 0)
        r = read_names(interface, names_after);
    if (r == 0 && (values->n_stats != names->len || names_after->len != names->len ||
                   memcmp(names->data, names_after->data, (size_t)names->len * ETH_GSTRING_LEN) != 0))
        return -EAGAIN;
    return r;
}

int ethtool_read_statistics(const char *interface, const struct ethernet_driver *driver, struct statistics *statistics)
{
    const size_t names_size = sizeof(struct ethtool_gstrings) + (size_t)MAX_ETHTOOL_STATISTICS * ETH_GSTRING_LEN;
    const size_t values_size = sizeof(struct ethtool_stats) + MAX_ETHTOOL_STATISTICS * sizeof(uint64_t);
    CLEANUP(guarded_done) struct guarded before = {0};
    CLEANUP(guarded_done) struct guarded during = {0};
    CLEANUP(guarded_done) struct guarded after = {0};

    if (guarded_init(&before, names_size) < 0 || guarded_init(&during, values_size) < 0 ||
        guarded_init(&after, names_size) < 0)
        return -ENOMEM;

    struct ethtool_gstrings *names = before.start;
    struct ethtool_stats *values = during.start;
    int r = -EAGAIN;
    for (int i = 0; r == -EAGAIN && i < TRIES; i++)
        r = read_consistently(interface, names, values, after.start);
    for (size_t i = 0; r == 0 && i < names->len; i++) {
        char name[ETH_GSTRING_LEN + 1] = "";

        memcpy(name, names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
        statistics_take(statistics, driver, name, values->data[i]);
    }
    return r;
}
