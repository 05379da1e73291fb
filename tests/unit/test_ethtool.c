/* The ethtool and optics collectors on a made-up mlx5 adapter whose two ports are bonded. */
#include "tests/unit/made_up_nic.h"
#include "tests/unit/polling.h"

#include <ftw.h>

#include "collectors/collector.h"
#include "lib/util/log.h"

#define FUNCTION(number) "devices/0000:01:00." #number
#define DEVICE FUNCTION(0) "/infiniband/mlx5_bond_0"

static char root[] = "/tmp/hca_exporter_test_XXXXXX";
static struct host host;
static struct device *device;
static struct polling polling;
static const struct block *block;

/* Makes a file, or a link for contents such as "->path". */
static void put(const char *name, const char *contents)
{
    char path[PATH_MAX], target[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    if (starts_with(contents, "->")) {
        snprintf(target, sizeof(target), "%s/%s", root, contents + strlen("->"));
        ck_assert_int_eq(symlink(target, path), 0);
        return;
    }
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(contents, file) >= 0 && fclose(file) == 0);
}

static void set_up(const char *collector)
{
#define MEMBER(number)                                                                                                 \
    {FUNCTION(number) "/driver", "->drivers/mlx5_core"}, {"class/net/eth" #number "/device", "->" FUNCTION(number)},   \
        {"class/net/eth" #number "/ifindex", "1" #number}, {"class/net/eth" #number "/operstate", "up"},               \
        {"class/net/eth" #number "/flags", "0x1803"}, {"class/net/eth" #number "/carrier_changes", "2"},               \
        {"class/net/eth" #number "/bonding_slave/state", "active"},                                                    \
        {"class/net/eth" #number "/master", "->class/net/bond0"},                                                      \
    {                                                                                                                  \
        "class/net/bond0/lower_eth" #number, "->class/net/eth" #number                                                 \
    }
    static const char *const files[][2] = {
        {DEVICE "/ports/1/link_layer", "Ethernet"},
        {DEVICE "/ports/1/gid_attrs/ndevs/0", "bond0"},
        {DEVICE "/device", "->" FUNCTION(0)},
        {DEVICE_CLASS "/mlx5_bond_0", "->" DEVICE},
        MEMBER(0),
        MEMBER(1),
    };

    text_copy(root + strlen(root) - 6, sizeof("XXXXXX"), "XXXXXX");
    ck_assert(mkdtemp(root));
    FOREACH (file, files)
        put((*file)[0], (*file)[1]);
    memset(nics, 0, sizeof(nics));
    host = (struct host){.sys.root = root, .live = true};
    device = device_new(&host, "mlx5_bond_0");
    polling_init(&polling, collectors[collector_index(collector)], &host, device);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type, UNUSED struct FTW *walk)
{
    return remove(path);
}

static void tear_down(void)
{
    polling_done(&polling);
    device_free(device);
    totals_decode(NULL, 0); /* The next device must not pass for this one. */
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void poll_device(void)
{
    block = poll_collector(&polling);
}

/* Of a series such as "pause_received_frames_total 3": the name after hca_port_, and the label values. -1 if absent. */
static double value(const char *series)
{
    double found = -1;

    FOREACH_N (sample, block->samples, block->count) {
        CLEANUP(buffer_done) struct buffer text = {0};
        const char *labels[MAX_LABELS + 1] = {0};

        sample_labels(block, sample, labels);
        buffer_add_text(&text, sample->family->name + strlen("hca_port_"));
        for (const char **label = labels; *label; label++)
            buffer_printf(&text, " %s", *label);
        if (equal(buffer_text(&text), series)) {
            ck_assert_msg(found == -1, "%s comes twice", series);
            found = value_as_real(sample->value);
        }
    }
    return found;
}

static void set(struct nic *nic, const char *name, uint64_t reading)
{
    struct named_value *item = nic->statistics;

    while (item->name && !equal(item->name, name))
        item++;
    *item = (struct named_value){name, reading};
}

static void set_both(const char *name, uint64_t first, uint64_t second)
{
    set(&nics[0], name, first);
    set(&nics[1], name, second);
}

START_TEST(a_bond_sums_frames_but_not_time_or_what_its_members_share)
{
    set_up("ethtool");
    set_both("rx_prio3_pause", 100, 20);
    set_both("rx_prio3_pause_duration", 1500000, 250000);
    set_both("tx_global_pause", 0, 0);
    set_both("rx_crc_errors_phy", 0, 6);
    set_both("rx_pci_signal_integrity", 4, 4);
    set_both("outbound_pci_stalled_wr", 35, 35);
    nics[1].fec[0] = 900;
    nics[1].fec[1] = 2;
    poll_device();
    ck_assert_double_eq(value("pause_received_frames_total 3"), 120);
    ck_assert_double_eq(value("pause_received_seconds_total 3"), 1.5);
    ck_assert_double_eq(value("pause_transmitted_frames_total global"), 0);
    ck_assert_double_eq(value("ethernet_crc_errors_total"), 6);
    ck_assert_double_eq(value("bond_member_errors_total bond0 eth1 crc"), 6);
    ck_assert_double_eq(value("ethernet_fec_corrected_blocks_total"), 900);
    ck_assert_double_eq(value("ethernet_fec_uncorrectable_blocks_total"), 2);
    ck_assert_double_eq(value("ethernet_symbol_errors_total"), -1);
    ck_assert_double_eq(value("pcie_receive_signal_errors_total"), 4);
    ck_assert_double_eq(value("pcie_write_stalled_ratio"), 0.35);
    ck_assert_double_eq(value("interface_speed_bytes_per_second eth1"), 25e9);

    set_both("rx_prio3_pause_duration", 31500000, 60250000);
    set_both("outbound_pci_stalled_wr", 0, 0);
    poll_device();
    ck_assert_double_eq(value("pause_received_seconds_total 3"), 61.5);
    ck_assert_double_eq(value("pcie_write_stalled_ratio"), 0);
    ck_assert_str_eq(block->problem, "");
    tear_down();
}

START_TEST(only_priorities_in_use_get_traffic_series)
{
    set_up("ethtool");
    set_both("rx_prio3_bytes", 0, 5000);
    set_both("rx_prio3_discards", 0, 0);
    set_both("rx_prio4_bytes", 0, 0);
    set_both("rx_prio4_discards", 0, 0);
    poll_device();
    ck_assert_double_eq(value("priority_receive_discards_total 3"), 0);
    ck_assert_double_eq(value("priority_receive_discards_total 4"), -1);
    tear_down();
}

static void grow_once(struct nic *nic)
{
    nic->queue_statistics = 50000;
}

static void trade_places_once(struct nic *nic)
{
    struct named_value first = nic->statistics[0];

    nic->statistics[0] = nic->statistics[1];
    nic->statistics[1] = first;
    nic->before_values = NULL;
}

static void grow_always(struct nic *nic)
{
    nic->queue_statistics++;
}

static void grow_past_the_limit(struct nic *nic)
{
    nic->queue_statistics = 2 * MAX_ETHTOOL_STATISTICS;
}

START_TEST(a_list_that_changes_between_calls_never_mislabels_a_value)
{
    static const struct {
        void (*change)(struct nic *nic);
        double crc_errors;
        int error;
    } cases[] = {{grow_once, 8}, {trade_places_once, 8}, {grow_always, 1, EAGAIN}, {grow_past_the_limit, 1, E2BIG}};

    FOREACH (row, cases) {
        set_up("ethtool");
        set_both("rx_crc_errors_phy", 7, 1);
        set_both("rx_bytes_phy", 123456, 0);
        nics[0].before_values = row->change;
        poll_device();
        ck_assert_double_eq(value("ethernet_crc_errors_total"), row->crc_errors);
        ck_assert_msg(row->error ? ends_with(block->problem, error_text(-row->error)) : !*block->problem, "%s",
                      block->problem);
        tear_down();
    }
}

START_TEST(a_function_is_not_asked_for_another_device_a_virtual_function_or_a_recording)
{
    static const char *const changes[][2] = {
        {FUNCTION(1) "/infiniband/mlx5_1/ports/1/state", "4: ACTIVE"},
        {FUNCTION(1) "/physfn", "->" FUNCTION(0)},
    };

    FOREACH (change, changes) {
        set_up("ethtool");
        put((*change)[0], (*change)[1]);
        poll_device();
        ck_assert(nics[0].calls > 0 && nics[1].calls == 0);
        host.live = false;
        nics[0].calls = 0;
        poll_device();
        ck_assert_uint_eq(nics[0].calls, 0);
        tear_down();
    }
}

START_TEST(each_member_has_its_own_module)
{
    set_up("optics");
    make_qsfp28(&nics[0].module);
    make_osfp(&nics[1].module);
    poll_device();
    ck_assert_double_eq(value("module_info eth0 QSFP28 Made Up Optics MU-SIXTEEN-CHARS S0123"), 1);
    ck_assert_double_eq(value("module_temperature_celsius eth1"), 41.5);
    ck_assert_double_eq(value("module_receive_power_watts eth0 3"), 0);
    ck_assert_double_eq(value("module_receive_power_watts eth0 4"), -1);
    ck_assert_double_eq(value("module_transmit_power_watts eth1 7"), 1.07e-3);
    ck_assert_double_eq(value("module_bias_threshold_amperes eth1 low_warning"), 3e-3);
    tear_down();
}

START_TEST(an_empty_cage_is_no_error_and_is_left_alone_until_a_link_comes_up)
{
    set_up("optics");
    make_qsfp28(&nics[0].module);
    make_qsfp28(&nics[1].module);
    nics[1].module_error = -EIO;
    put("class/net/eth1/operstate", "down");
    for (int i = 0; i < 20; i++)
        poll_device();
    ck_assert_uint_eq(block->outcome.errors, 0);
    ck_assert_uint_le(nics[1].module_reads, 5);

    put("class/net/eth1/operstate", "up");
    poll_device();
    ck_assert_uint_eq(block->outcome.errors, 1);
    nics[1].module_error = 0;
    poll_device();
    ck_assert_double_eq(value("module_supply_volts eth1"), 3.3);
    tear_down();
}

static void lose_carrier(void)
{
    put("class/net/eth1/carrier_changes", "3");
}

static void take_port_down(void)
{
    put(DEVICE "/ports/1/state", "1: DOWN");
    put(DEVICE "/ports/1/phys_state", "3: Disabled");
}

START_TEST(a_cable_that_is_pulled_during_a_read_is_no_error)
{
    void (*const pulls[])(void) = {lose_carrier, take_port_down};

    FOREACH (pull, pulls) {
        set_up("optics");
        put(DEVICE "/ports/1/state", "4: ACTIVE");
        put(DEVICE "/ports/1/phys_state", "5: LinkUp");
        make_qsfp28(&nics[0].module);
        make_qsfp28(&nics[1].module);
        nics[1].module_error = -EIO;
        nics[1].during_module_read = *pull;
        poll_device();
        ck_assert_uint_gt(nics[1].module_reads, 0);
        ck_assert_uint_eq(block->outcome.errors, 0);
        tear_down();
    }
}

START_TEST(no_rdma_netlink_socket_is_held_while_waiting_for_the_network_lock)
{
    struct interfaces interfaces;

    set_up("ethtool");
    device_begin_poll(device);
    port_status(device->ports[0]);
    device->netlink.socket = (void *)nic_reply; /* as a real kernel's answer leaves it */
    ck_assert_int_eq(port_find_ethtool_interfaces(device->ports[0], &interfaces), 0);
    ck_assert(interfaces.count == 2 && !device->netlink.socket);
    tear_down();
}

START_TEST(each_member_has_its_own_raw_ratio_and_histogram)
{
    set_up("ethtool");
    set_both("rx_err_lane_0_phy", 5000, 5000);
    set_both("rx_err_lane_1_phy", 0, 0);
    nics[1].histogram = (struct fec_histogram){.count = 2, .bins = {{0, 0, 1000}, {1, 7, 30}}};
    poll_device();
    ck_assert_double_eq(value("raw_error_ratio eth0"), -1);
    ck_assert_double_eq(value("fec_histogram_blocks_total eth1 1-7"), 30);
    ck_assert_double_eq(value("fec_repairable_symbols eth1"), 7);
    ck_assert_double_eq(value("fec_repairable_symbols eth0"), -1);

    /* A minute at 200 Gb/s has 1.2e13 bits. The second member's counters are cleared. */
    set_both("rx_err_lane_0_phy", 205000, 9);
    set_both("rx_err_lane_1_phy", 1000000, 9);
    nics[1].histogram.bins[1].low = 0;
    poll_device();
    ck_assert_double_eq_tol(value("raw_error_ratio eth0"), 1e-7, 1e-15);
    ck_assert_double_eq(value("raw_error_ratio eth1"), -1);
    ck_assert_double_eq(value("raw_lane_errors_total eth1 0"), 5009);
    ck_assert_double_eq(value("fec_histogram_blocks_total eth1 0"), -1);
    tear_down();
}

SUITE("ethtool", each_member_has_its_own_raw_ratio_and_histogram,
      a_bond_sums_frames_but_not_time_or_what_its_members_share,
      no_rdma_netlink_socket_is_held_while_waiting_for_the_network_lock, only_priorities_in_use_get_traffic_series,
      a_list_that_changes_between_calls_never_mislabels_a_value,
      a_function_is_not_asked_for_another_device_a_virtual_function_or_a_recording, each_member_has_its_own_module,
      a_cable_that_is_pulled_during_a_read_is_no_error,
      an_empty_cage_is_no_error_and_is_left_alone_until_a_link_comes_up)
