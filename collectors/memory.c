/* Memory registration: the most that mlx4 can register, and what mlx5 holds. All come from the driver's memory. */
#include "collectors/collector.h"
#include "lib/node/mlx4.h"

/* Firmware is lent pages of its own size, whatever the node's is. */
#define FIRMWARE_PAGE_SIZE 4096

enum { REGISTERABLE, REGISTERED, FIRMWARE };

static const struct family families[] = {
    [REGISTERABLE] = {PER_DEVICE, GAUGE, "hca_device_registerable_memory_bytes",
                      "The most memory that an mlx4 adapter can register, for all processes together."},
    [REGISTERED] = {PER_DEVICE, GAUGE, "hca_device_registered_memory_bytes",
                    "Memory that processes have pinned by registering it with an mlx5 adapter."},
    [FIRMWARE] = {PER_DEVICE, GAUGE, "hca_device_firmware_memory_bytes",
                  "The node's memory that is lent to an mlx5 adapter's firmware."},
};

SHARE_FAMILY(hca_device_registerable_memory_bytes, REGISTERABLE);

static void collect_registerable(struct collection *c)
{
    uint64_t bytes = 0;

    /* A virtual function has a quota that the parameters do not show. */
    if (!c->device->traits->limits_registered_memory || c->device->is_virtual)
        return;
    if (got_optional(c, mlx4_read_registerable_memory(c->host, &bytes), "mlx4_core's parameters"))
        emit(c, &families[REGISTERABLE], COUNT(bytes), NULL);
    else
        retry(c, RETRY_BACKING_OFF);
}

static void collect_pages(struct collection *c, size_t family, const char *file, uint64_t page_size)
{
    uint64_t pages = 0;
    int r = folder_read_u64(&c->device->home, file, &pages);

    if (got_optional(c, pages > UINT64_MAX / page_size ? -ERANGE : r, file))
        emit(c, &families[family], COUNT(pages * page_size), NULL);
}

static void collect_held(struct collection *c)
{
    uint64_t *page_size = c->state;

    if (*page_size == 0)
        *page_size = host_page_size(c->host);
    collect_pages(c, REGISTERED, "reg_pages", *page_size);
    collect_pages(c, FIRMWARE, "fw_pages", FIRMWARE_PAGE_SIZE);
}

static const struct collector_part parts[] = {
    /* It is fixed for the life of the device. */
    {ROWS(REGISTERABLE, REGISTERABLE), .when = ON_DEVICE_CHANGE, .longest_backoff = LONGEST_BACKOFF,
     .collect = collect_registerable},
    {ROWS(REGISTERED, FIRMWARE), .every = EVERY_POLL, .collect = collect_held},
};

const struct collector memory_collector = {
    .name = "memory",
    .help = "Memory that each adapter can register, and has registered",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    .state_size = sizeof(uint64_t),
    PARTS(parts),
};
