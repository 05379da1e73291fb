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

struct state {
    uint64_t page_size, registerable;
    struct backoff backoff;
};

static bool is_mlx4(const struct device *device)
{
    return starts_with(*device->driver ? device->driver : device->name, "mlx4");
}

/* It is fixed for the life of the device. */
static void collect_registerable(struct collection *c, struct state *state)
{
    const struct rounds *rounds = &c->device->rounds;
    int r = backoff_check(&state->backoff, rounds);

    if (r == 0 && state->registerable == 0)
        r = backoff_record(&state->backoff, rounds, mlx4_read_registerable_memory(c->host, &state->registerable),
                           LONGEST_BACKOFF);
    if (got_optional(c, r, "mlx4_core's parameters"))
        emit(c, &families[REGISTERABLE], COUNT(state->registerable), NULL);
}

static void collect_pages(struct collection *c, size_t family, const char *file, uint64_t page_size)
{
    uint64_t pages = 0;
    int r = folder_read_u64(&c->device->home, file, &pages);

    if (got_optional(c, pages > UINT64_MAX / page_size ? -ERANGE : r, file))
        emit(c, &families[family], COUNT(pages * page_size), NULL);
}

static void collect(struct collection *c)
{
    struct state *state = c->state;

    if (state->page_size == 0)
        state->page_size = host_page_size(c->host);
    /* A virtual function has a quota that the parameters do not show. */
    if (is_mlx4(c->device) && !c->device->is_virtual)
        collect_registerable(c, state);
    collect_pages(c, REGISTERED, "reg_pages", state->page_size);
    collect_pages(c, FIRMWARE, "fw_pages", FIRMWARE_PAGE_SIZE);
}

const struct collector memory_collector = {
    .name = "memory",
    .help = "Memory that each adapter can register, and has registered",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    .collect = collect,
};
