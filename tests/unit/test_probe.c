/* What surrounds a probe's transfers: its ceiling, address, turn, card and place. */
#include <errno.h>
#include <ftw.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "daemon/cli/commands/probe_output.h"
#include "lib/node/pcie.h"
#include "lib/probe/address.h"
#include "lib/probe/card.h"
#include "lib/probe/lock.h"
#include "lib/probe/placement.h"
#include "tests/unit/suite.h"

#define GIGABIT (1e9 / 8)
#define PORT DEVICE_CLASS "/mlx5_0/ports/1/"
#define NO_GID "0000:0000:0000:0000:0000:0000:0000:0000"
#define LINK_LOCAL "fe80:0000:0000:0000:0202:c9ff:fe00:0001"

static char root[PATH_MAX];
static struct host host;

static void make_tree(void)
{
    text_copy(root, sizeof(root), P_tmpdir "/test_probe.XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(root));
    host = (struct host){.sys.root = root};
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type, UNUSED struct FTW *place)
{
    return remove(path);
}

static void remove_tree(struct device *device)
{
    device_free(device);
    ck_assert_int_eq(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

/* Makes the folders that lead to a file, and returns its whole path. */
static const char *prepare(const char *file)
{
    static char path[2 * PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", root, file);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    return path;
}

static void put(const char *file, const char *text)
{
    FILE *stream = fopen(prepare(file), "w");

    ck_assert_ptr_nonnull(stream);
    fputs(text, stream);
    fclose(stream);
}

static struct probe_report measured(double gigabits, const char *link, const char *pcie_speed, unsigned pcie_lanes)
{
    struct nominal_rate rate;

    ck_assert_int_eq(link_parse_rate(link, &rate), 0);
    return (struct probe_report){.link_rate = link_data_rate(rate.speed, rate.lanes),
                                 .pcie_rate = pcie_usable_rate(pcie_parse_speed(pcie_speed) * pcie_lanes),
                                 .point_count = 1,
                                 .points = {{1, gigabits * GIGABIT}}};
}

START_TEST(the_ceiling_is_the_lesser_of_link_and_pcie)
{
    static const struct {
        double gigabits;
        const char *link, *pcie_speed;
        unsigned pcie_lanes;
        double percent, tolerance;
        bool slow;
    } cases[] = {
        {31.54, "40 Gb/sec (4X QDR)", "8.0 GT/s PCIe", 8, 98.6, 0.05, false},
        {31.54, "40 Gb/sec (4X QDR)", "Unknown", 0, 98.6, 0.05, false},
        {31.54, "40 Gb/sec (4X FDR10)", "8.0 GT/s PCIe", 8, 78.85, 0.05, true},
        {390, "400 Gb/sec (4X NDR)", "32.0 GT/s PCIe", 16, 97.5, 0.05, false},
        {339, "400 Gb/sec (4X NDR)", "32.0 GT/s PCIe", 16, 84.75, 0.05, true},
        {341, "400 Gb/sec (4X NDR)", "32.0 GT/s PCIe", 16, 85.25, 0.05, false},
        /* Gen 3 x16 leaves about 113 Gb/s for data. */
        {107, "200 Gb/sec (4X HDR)", "8.0 GT/s PCIe", 16, 94.7, 1, false},
    };

    FOREACH (row, cases) {
        struct probe_report report = measured(row->gigabits, row->link, row->pcie_speed, row->pcie_lanes);

        ck_assert_double_eq_tol(100 * probe_bandwidth(&report) / probe_ceiling(&report), row->percent, row->tolerance);
        ck_assert_int_eq(probe_is_slow(&report), row->slow);
    }
}
END_TEST

START_TEST(nothing_is_slow_without_a_ceiling)
{
    struct probe_report software = measured(1, "100 Gb/sec (4X EDR)", "8.0 GT/s PCIe", 16), no_rate = software;

    software.is_software = true;
    no_rate.link_rate = 0;
    ck_assert(probe_ceiling(&software) == 0 && !probe_is_slow(&software));
    ck_assert(probe_ceiling(&no_rate) == 0 && !probe_is_slow(&no_rate));
}
END_TEST

static void assert_prints(struct probe_report report, const char *expected)
{
    const struct port port = {&(struct device){.name = "mlx\033"}, 1};
    AUTO_FREE char *text = NULL;
    FILE *real = stdout;
    size_t size;

    report.latency = 1.234e-6;
    stdout = open_memstream(&text, &size);
    probe_print_text(&port, &(struct probe_request){0}, &report);
    fclose(stdout);
    stdout = real;
    ck_assert_str_eq(text, expected);
}

START_TEST(people_are_told_which_limit_it_is_held_against)
{
    assert_prints(measured(31.54, "40 Gb/sec (4X QDR)", "8.0 GT/s PCIe", 8),
                  "mlx\\x1b:1: write 31.54 Gb/s, 98.6% of the link's 32 Gb/s, latency 1.23 us\n");

    struct probe_report narrow = measured(50, "400 Gb/sec (4X NDR)", "Unknown", 0);
    narrow.pcie_rate = 112.5 * GIGABIT;
    assert_prints(narrow, "mlx\\x1b:1: write 50.00 Gb/s, 44.4% of PCIe's 112.5 Gb/s (SLOW), latency 1.23 us\n");
}
END_TEST

static enum probe_status choose(struct ibv_port_attr attributes, struct address *ret)
{
    struct device *device = device_new(&host, "mlx5_0");
    struct probe_report report = {0};

    device_begin_poll(device);
    bool chosen = address_choose(device->ports[0], &attributes, ret, &report);
    ck_assert_int_eq(chosen, report.status == PROBE_OK);
    device_free(device);
    return report.status;
}

START_TEST(roce_takes_the_best_gid_wherever_it_is)
{
    static const struct {
        int index;
        const char *gid, *type;
    } ever_better[] = {
        {2, "0000:0000:0000:0000:0000:ffff:c000:0201", "IB/RoCE v1"},
        {7, "0000:0000:0000:0000:0000:ffff:a9fe:0101", "RoCE v2"},
        {1, "2001:0db8:0000:0000:0000:0000:0000:0001", "RoCE v2"},
        {200, "0000:0000:0000:0000:0000:ffff:c000:0201", "RoCE v2"},
    };
    const struct ibv_port_attr ethernet = {.link_layer = IBV_LINK_LAYER_ETHERNET, .gid_tbl_len = 1024};
    struct address address;
    char file[100];

    make_tree();
    put(PORT "gids/0", NO_GID);
    put(PORT "gids/3", "fe80:0000:0000:0000:0000:0000:0000:0000");
    put(PORT "gids/4", "nonsense");
    ck_assert_int_eq(choose(ethernet, &address), PROBE_NO_ADDRESS);
    FOREACH (row, ever_better) {
        snprintf(file, sizeof(file), PORT "gids/%d", row->index);
        put(file, row->gid);
        snprintf(file, sizeof(file), PORT "gid_attrs/types/%d", row->index);
        put(file, row->type);
        ck_assert_int_eq(choose(ethernet, &address), PROBE_OK);
        ck_assert(address.path.is_global);
        ck_assert_int_eq(address.path.grh.sgid_index, row->index);
    }
    ck_assert_mem_eq(address.path.grh.dgid.raw, "\0\0\0\0\0\0\0\0\0\0\xff\xff\xc0\0\2\1", 16);
    remove_tree(NULL);
}
END_TEST

START_TEST(infiniband_goes_by_lid_as_a_full_member)
{
    struct ibv_port_attr port = {.link_layer = IBV_LINK_LAYER_INFINIBAND,
                                 .lid = 31,
                                 .gid_tbl_len = 8,
                                 .pkey_tbl_len = 3,
                                 .active_mtu = IBV_MTU_4096};
    struct address address;

    make_tree();
    put(PORT "gids/0", LINK_LOCAL);
    ck_assert_int_eq(choose(port, &address), PROBE_OK);
    ck_assert(address.path.dlid == 31 && address.path.port_num == 1 && !address.path.is_global);
    ck_assert(address.pkey_index == 0 && address.mtu == IBV_MTU_4096);

    port.flags = IBV_QPF_GRH_REQUIRED;
    ck_assert_int_eq(choose(port, &address), PROBE_OK);
    ck_assert(address.path.dlid == 31 && address.path.is_global && address.path.grh.dgid.raw[15] == 1);

    put(PORT "pkeys/0", "0x7fff");
    put(PORT "pkeys/1", "0x8000");
    put(PORT "pkeys/2", "0x0000");
    ck_assert_int_eq(choose(port, &address), PROBE_NO_ADDRESS);
    put(PORT "pkeys/2", "0x8012");
    ck_assert_int_eq(choose(port, &address), PROBE_OK);
    ck_assert_int_eq(address.pkey_index, 2);

    port.lid = 0xffff;
    ck_assert_int_eq(choose(port, &address), PROBE_NO_ADDRESS);
    remove_tree(NULL);
}
END_TEST

/* Contenders take, renew, hang and leave at random; a turn is given exactly when no other lease is running. */
START_TEST(one_turn_at_a_time_and_none_for_ever)
{
    struct turn turns[3];
    usec_t now = HOUR, until = 0;
    const struct turn *holder = NULL;

    make_tree();
    put(PORT "state", "4: ACTIVE");
    FOREACH (turn, turns)
        ck_assert_int_eq(turn_open(turn, &host.sys), 0);
    for (int i = 0; i < 2000; i++) {
        struct turn *turn = &turns[random_below(LENGTH(turns))];
        bool is_free = turn == holder || now >= until;

        ck_assert_int_eq(turn_take(turn, now), is_free ? 0 : -EAGAIN);
        if (is_free) {
            holder = turn;
            until = now + TURN_LEASE;
        }
        if (random_below(5) == 0) {
            turn_close(turn);
            ck_assert_int_eq(turn_open(turn, &host.sys), 0);
            until = turn == holder ? 0 : until;
        }
        now += random_below(4) * SECOND;
    }
    FOREACH (turn, turns)
        turn_close(turn);
    remove_tree(NULL);
}
END_TEST

static void add_function(const char *name, const char *parent)
{
    char file[PATH_MAX], target[PATH_MAX];

    snprintf(file, sizeof(file), "devices/%s/infiniband/%s/node_type", parent, name);
    put(file, "1: CA");
    snprintf(file, sizeof(file), "devices/%s/infiniband/%s/device", parent, name);
    ck_assert_int_eq(symlink("../..", prepare(file)), 0);
    snprintf(file, sizeof(file), DEVICE_CLASS "/%s", name);
    snprintf(target, sizeof(target), "../../devices/%s/infiniband/%s", parent, name);
    ck_assert_int_eq(symlink(target, prepare(file)), 0);
}

START_TEST(a_card_is_all_that_shares_a_pcie_link)
{
    static const struct {
        const char *name, *parent, *card;
    } functions[] = {
        {"a", "pci0000:00/0000:00:01.0/0000:03:00.0", "abc"},
        {"b", "pci0000:00/0000:00:01.0/0000:03:01.2", "abc"},
        {"c", "pci0000:00/0000:00:01.0/0000:03:00.0/mlx5_core.sf.2", "abc"},
        {"d", "pci0000:00/0000:00:01.1/0000:04:00.0", "d"},
        {"e", "pci0000:00/0000:00:05.0", "ef"},
        {"f", "pci0000:00/0000:00:05.1", "ef"},
        {"g", "pci0000:00/0000:00:06.0", "g"},
        {"h", "virtual", "h"},
        {"i", "virtual", "i"},
    };

    make_tree();
    FOREACH (row, functions)
        add_function(row->name, row->parent);
    FOREACH (row, functions) {
        struct device *device = device_new(&host, row->name);
        CLEANUP(buffer_done) struct buffer names = {0};
        CLEANUP(card_done) struct card card = {0};

        device_begin_poll(device);
        ck_assert_int_eq(card_find(&card, device), 0);
        FOREACH_N (function, card.functions, card.count)
            buffer_add_text(&names, (*function)->name);
        ck_assert_str_eq(buffer_text(&names), row->card);
        device_free(device);
    }
    remove_tree(NULL);
}
END_TEST

static int memory_policy(void)
{
    int policy;

    return syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL) == 0 ? policy : -1;
}

START_TEST(the_thread_moves_to_the_adapter_and_back)
{
    struct placement placement = {0};
    cpu_set_t before, now;
    size_t cpu = (size_t)sched_getcpu();
    int policy = memory_policy();
    char file[100];

    make_tree();
    add_function("mlx5_0", "pci0000:00/0000:00:05.0");
    snprintf(file, sizeof(file), "devices/system/node/node0/cpu%zu", cpu);
    put(file, "");
    struct device *device = device_new(&host, "mlx5_0");
    device_begin_poll(device);
    sched_getaffinity(0, sizeof(before), &before);

    put("bus/pci/devices/0000:00:05.0/numa_node", "-1");
    placement_enter(&placement, device);
    ck_assert(!placement.moved_cpus && !placement.moved_memory);

    put("bus/pci/devices/0000:00:05.0/numa_node", "0");
    placement_enter(&placement, device);
    sched_getaffinity(0, sizeof(now), &now);
    ck_assert(CPU_COUNT(&now) == 1 && CPU_ISSET(cpu, &now));
    /* Containers may forbid memory policies. */
    ck_assert_int_eq(memory_policy(), policy < 0 ? policy : MPOL_PREFERRED);

    placement_leave(&placement);
    sched_getaffinity(0, sizeof(now), &now);
    ck_assert(CPU_EQUAL(&now, &before));
    ck_assert_int_eq(memory_policy(), policy);
    remove_tree(device);
}
END_TEST

SUITE("probe", the_ceiling_is_the_lesser_of_link_and_pcie, nothing_is_slow_without_a_ceiling,
      people_are_told_which_limit_it_is_held_against, roce_takes_the_best_gid_wherever_it_is,
      infiniband_goes_by_lid_as_a_full_member, one_turn_at_a_time_and_none_for_ever,
      a_card_is_all_that_shares_a_pcie_link, the_thread_moves_to_the_adapter_and_back)
