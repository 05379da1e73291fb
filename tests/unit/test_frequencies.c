/* How often the counters and hw_counters collectors read the files of a real sysfs. */
#include "tests/unit/made_up_tree.h"
#include "tests/unit/polling.h"

#define PORT "class/infiniband/mlx5_0/ports/1/"

static struct host host;
static struct device *device;
static struct polling polling;

static void put_number(const char *file, uint64_t number)
{
    char text[32];

    snprintf(text, sizeof(text), "%ju\n", (uintmax_t)number);
    tree_put(file, text);
}

static void set_up(const char *collector, const char *link_layer)
{
    host = (struct host){.sys.root = tree_make(), .mounted = true};
    /* Totals outlive a device, so each must be another adapter. */
    put_number("class/infiniband/mlx5_0/node_guid", random_u64());
    tree_put(PORT "link_layer", link_layer);
    tree_put(PORT "state", "4: ACTIVE");
    put_number(PORT "counters/port_rcv_data", 0);
    put_number(PORT "counters/port_xmit_data", 0);
    put_number(PORT "counters/port_rcv_packets", 0);
    put_number(PORT "counters/symbol_error", 0);
    put_number(PORT "counters/link_downed", 0);
    put_number(PORT "hw_counters/rx_write_requests", 0);
    device = device_new(&host, "mlx5_0");
    polling_init(&polling, collectors[collector_index(collector)], &host, device);
}

static void tear_down(void)
{
    polling_done(&polling);
    device_free(device);
    tree_remove();
}

static const struct sample *only_sample(const char *name)
{
    const struct sample *found = NULL;

    FOREACH_N (sample, polling.block->samples, polling.block->count)
        if (strstr(sample->family->name, name)) {
            ck_assert_msg(!found, "%s comes twice", name);
            found = sample;
        }
    ck_assert_msg(found, "%s is missing", name);
    return found;
}

static bool was_just_read(const char *name)
{
    return only_sample(name)->read_at == polling.now;
}

START_TEST(each_counter_shows_what_it_was_at_the_time_that_it_gives)
{
    static const struct {
        const char *link_layer, *state;
        unsigned bytes, packets, errors, link_downs; /* readings in 12 polls */
    } cases[] = {
        {"InfiniBand", "4: ACTIVE", 12, 4, 4, 12},
        {"Ethernet", "4: ACTIVE", 12, 4, 1, 1},
        {"InfiniBand", "1: DOWN", 1, 1, 1, 12},
    };

    FOREACH (one, cases) {
        unsigned bytes = 0, packets = 0, errors = 0, link_downs = 0;

        set_up("counters", one->link_layer);
        poll_collector(&polling);
        tree_put(PORT "state", one->state);
        for (unsigned poll = 0; poll < 12; poll++) {
            uint64_t second = (polling.now + polling.interval) / SECOND;

            put_number(PORT "counters/port_rcv_data", second);
            put_number(PORT "counters/port_rcv_packets", second);
            poll_collector(&polling);
            bytes += was_just_read("receive_bytes");
            packets += was_just_read("receive_packets");
            errors += was_just_read("symbol_errors");
            link_downs += was_just_read("link_downed_total");

            const struct sample *sample = only_sample("receive_packets");
            ck_assert(sample->value.count == sample->read_at / SECOND || (poll < 2 && sample->value.count == 0));
        }
        ck_assert(bytes == one->bytes && packets == one->packets);
        ck_assert(errors == one->errors && link_downs == one->link_downs);
        tear_down();
    }
}

START_TEST(a_driver_counter_that_wraps_within_seconds_loses_nothing)
{
    static const struct {
        uint64_t per_second;
        unsigned readings;
    } cases[] = {{60000000, 4}, {80000000, 12}, {250000000, 12}};

    FOREACH (one, cases) {
        unsigned readings = 0;
        uint64_t truth = 0;

        set_up("hw_counters", "InfiniBand");
        for (unsigned poll = 0; poll < 24; poll++) {
            put_number(PORT "hw_counters/rx_write_requests", truth & UINT32_MAX);
            poll_collector(&polling);
            if (was_just_read("rx_write_requests")) {
                ck_assert_uint_eq(only_sample("rx_write_requests")->value.count, truth);
                readings += poll >= 12;
            }
            truth += 5 * one->per_second;
        }
        ck_assert_uint_eq(readings, one->readings);
        tear_down();
    }
}

SUITE("frequencies", each_counter_shows_what_it_was_at_the_time_that_it_gives,
      a_driver_counter_that_wraps_within_seconds_loses_nothing)
