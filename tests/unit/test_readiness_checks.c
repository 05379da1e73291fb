#include "tests/unit/simulation.h"

#define LEAF(number) "MF0;leaf-0" #number ":MQM9700/U1"
#define UNNAMED "Quantum Mellanox Technologies"

static void connect_to(struct part *part, const char *guid, const char *port, const char *name)
{
    LABELLED(part, "hca_port_peer_info", "peer_guid", guid, "peer_port", port, "peer_description", name) = 1;
}

/* The switch is asked a little after the link is back. */
static void move_to(struct part *part, const char *guid, const char *port, const char *name)
{
    VALUE(part, "hca_port_link_downed_total")++;
    VALUE(part, "hca_port_peer_info") = NAN;
    VALUE(part, "port_survey_awaited") = 1;
    run(15 * SECOND);
    VALUE(part, "port_survey_awaited") = NAN;
    connect_to(part, guid, port, name);
}

static struct part *begin_rails(const char *configuration, const char *first, const char *second)
{
    struct part *rails = prepare(configuration);

    connect_to(rails, "0xa", "6", first);
    connect_to(rails + 1, "0xb", "6", second);
    restart();
    run(MINUTE);
    return rails;
}

START_TEST(swapped_rails_are_called_swapped_until_they_are_swapped_back)
{
    struct part *rails = begin_rails("hold: 5s", LEAF(1), LEAF(2));

    move_to(rails, "0xb", "6", LEAF(2));
    move_to(rails + 1, "0xa", "6", LEAF(1));
    run(5 * MINUTE);
    reboot(HOUR);
    run(24 * HOUR);
    ASSERT_STATUS("cabling", "mlx5_0:1", STATUS_WARNING);
    ASSERT_STATUS("cabling", "mlx5_1:1", STATUS_WARNING);
    ASSERT_SAYS("mlx5_0:1 and mlx5_1:1 are swapped: it is cabled to " LEAF(2) " port 6, and was to " LEAF(1));

    move_to(rails, "0xa", "6", LEAF(1));
    move_to(rails + 1, "0xb", "6", LEAF(2));
    run(MINUTE);
    ASSERT_QUIET(HOUR);
}

START_TEST(switches_of_one_name_are_told_apart_in_a_swap)
{
    struct part *rails = begin_rails("", UNNAMED, UNNAMED);

    connect_to(rails, "0xb", "6", UNNAMED);
    connect_to(rails + 1, "0xa", "6", UNNAMED);
    run(MINUTE);
    ASSERT_SAYS("are swapped: it is cabled to 0xb port 6, and was to 0xa port 6");
}

START_TEST(a_switch_that_is_replaced_or_renamed_is_no_finding)
{
    struct part *rails = begin_rails("", LEAF(1), LEAF(2));

    move_to(rails, "0xc", "6", LEAF(1));
    connect_to(rails + 1, "0xb", "6", "another name");
    ASSERT_QUIET(HOUR);
}

START_TEST(a_drop_without_a_move_is_still_a_flap)
{
    struct part *rails = begin_rails("", LEAF(1), LEAF(2));

    move_to(rails, "0xc", "6", LEAF(1));
    run(5 * MINUTE);
    move_to(rails, "0xc", "6", LEAF(1));
    run(MINUTE);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
}

START_TEST(clear_accepts_a_move_and_forgets_no_other_place)
{
    struct part *rails = begin_rails("", LEAF(1), LEAF(2));

    move_to(rails, "0xa", "7", LEAF(1));
    run(MINUTE);
    ASSERT_ONLY("cabling", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("has moved from " LEAF(1) " port 6 to " LEAF(1) " port 7");

    /* Not knowing the other end is no cure. */
    VALUE(rails, "hca_port_peer_info") = NAN;
    run(HOUR);
    ASSERT_STATUS("cabling", "mlx5_0:1", STATUS_WARNING);
    connect_to(rails, "0xa", "7", LEAF(1));

    connect_to(rails + 1, "0xb", "9", LEAF(2));
    clear(NULL);
    ck_assert_ptr_nonnull(strstr(buffer_text(&sim.report), "mlx5_0:1: forgot its place at " LEAF(1) " port 6."));
    run(MINUTE);
    ASSERT_ONLY("cabling", "mlx5_1:1", STATUS_WARNING);
}

START_TEST(the_configuration_names_a_peer_as_people_do)
{
    static const struct {
        const char *pattern;
        enum status status;
    } cases[] = {
        {"leaf-01", STATUS_HEALTHY},        {"LEAF-0[13]", STATUS_HEALTHY},      {"*leaf-01:*", STATUS_HEALTHY},
        {"leaf-01 port 6", STATUS_HEALTHY}, {"0xa port ?", STATUS_HEALTHY},      {"leaf-0", STATUS_WARNING},
        {"leaf-02", STATUS_WARNING},        {"leaf-01 port 16", STATUS_WARNING},
    };
    char text[100];

    begin_rails("", LEAF(1), LEAF(2));
    FOREACH (example, cases) {
        snprintf(text, sizeof(text), "expect: {ports: [{device: mlx5_0, peer: '%s'}]}", example->pattern);
        configure(text);
        run(MINUTE);
        ck_assert_msg(VERDICT == example->status, "%s: %s", example->pattern, first_message());
    }
}

START_TEST(a_node_that_was_miscabled_from_the_start_needs_no_clear)
{
    struct part *rails = begin_rails(
        "expect: {ports: [{device: mlx5_0, peer: leaf-02}, {device: mlx5_1, peer: leaf-01}]}", LEAF(1), LEAF(2));

    ASSERT_SAYS("the configuration expects leaf-02, where mlx5_1:1 ends. Look for swapped cables.");
    move_to(rails, "0xb", "6", LEAF(2));
    move_to(rails + 1, "0xa", "6", LEAF(1));
    run(MINUTE);
    ASSERT_QUIET(HOUR);
}

static void set_keyed(struct part *part, const char *family, const char *label, const char *value, int key)
{
    double *sample = &LABELLED(part, family, label, value);

    *sample = 1;
    ((struct series *)(void *)((char *)sample - offsetof(struct series, value)))->key = key;
}

static void set_address(struct part *part, const char *interface)
{
    VALUE(part, "port_has_routable_gid") = interface != NULL;
    LABELLED(part, "hca_port_gid_info", "interface", interface) = interface ? 1 : NAN;
}

static struct part *begin_likes(const char *configuration, enum link_layer layer)
{
    prepare(configuration);
    add_adapter("mlx5_2", "0000:5c:00.0", "c");
    add_adapter("mlx5_3", "0000:7d:00.0", "d");
    FOREACH_N (part, sim.parts, sim.count) {
        VALUE(part, "hca_port_mtu_bytes") = 4096;
        if (layer == LAYER_INFINIBAND) {
            set_keyed(part, "hca_port_partition_info", "pkey", "0x0012", 0x8012);
            continue;
        }
        make_ethernet(part);
        LABELLED(part, "hca_port_interface_info", "interface", "eth") = 1;
        set_address(part, "eth");
        set_keyed(part, "hca_port_qos_info", "pfc", "3", 8);
        VALUE(part, "port_trusts_dscp") = 1;
        make_slow(part, "qos", 15 * MINUTE);
    }
    restart();
    run(MINUTE);
    return sim.parts;
}

static void assert_warns(const char *text)
{
    run(20 * MINUTE);
    ASSERT_ONLY("port_settings", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS(text);
}

START_TEST(a_port_that_differs_from_its_likes_is_a_warning)
{
    struct part *odd = begin_likes("", LAYER_ETHERNET);

    ASSERT_STATUS("port_settings", "mlx5_0:1", STATUS_HEALTHY);
    VALUE(odd, "port_trusts_dscp") = 0;
    assert_warns("has priorities set by PCP, while 3 of 4 like ports have priorities set by DSCP.");
    set_keyed(odd, "hca_port_qos_info", "pfc", "none", 0);
    assert_warns("has no PFC, while 3 of 4 like ports have PFC on priority 3.");
    VALUE(odd, "hca_port_mtu_bytes") = 1024;
    assert_warns("has an MTU of 1024, while 3 of 4 like ports have an MTU of 4096.");

    clear("mlx5_0");
    restart();
    ASSERT_QUIET(HOUR);
    VALUE(odd, "hca_port_mtu_bytes") = 2048;
    assert_warns("has an MTU of 2048");

    /* Losing the ports that it was compared with is no cure. */
    VALUE(odd + 1, "hca_port_mtu_bytes") = VALUE(odd + 2, "hca_port_mtu_bytes") = NAN;
    assert_warns("has an MTU of 2048");
}

START_TEST(two_kinds_of_port_are_no_finding)
{
    struct part *parts = begin_likes("", LAYER_ETHERNET);

    VALUE(parts, "hca_port_mtu_bytes") = VALUE(parts + 1, "hca_port_mtu_bytes") = 1024;
    ASSERT_QUIET(HOUR);
}

START_TEST(a_change_to_all_ports_is_no_finding_though_one_shows_it_first)
{
    begin_likes("", LAYER_ETHERNET);
    FOREACH_N (part, sim.parts, sim.count)
        VALUE(part, "port_trusts_dscp") = 0;
    sim.parts[2].asked = COLLECTOR_NAMED("qos");
    ASSERT_QUIET(HOUR);
}

START_TEST(a_lost_address_is_a_warning_but_not_while_the_node_boots)
{
    begin_likes("", LAYER_ETHERNET);
    FOREACH_N (part, sim.parts, sim.count)
        set_address(part, NULL);
    reboot(MINUTE);
    ck_assert_int_eq(run(3 * MINUTE), STATUS_HEALTHY);
    FOREACH_N (part, sim.parts + 1, sim.count - 1)
        set_address(part, "eth");
    assert_warns("has lost its IP address");
    set_address(sim.parts, "eth");
    run(STEP);
    ASSERT_QUIET(HOUR);
}

START_TEST(addresses_that_pods_bring_and_take_are_no_finding)
{
    begin_likes("", LAYER_ETHERNET);
    FOREACH_N (part, sim.parts, sim.count)
        set_address(part, NULL);
    run(MINUTE);
    clear(NULL);
    FOREACH_N (part, sim.parts + 1, sim.count - 1)
        set_address(part, "net1");
    ASSERT_QUIET(HOUR);
    FOREACH_N (part, sim.parts, sim.count)
        set_address(part, NULL);
    ASSERT_QUIET(HOUR);
}

START_TEST(partitions_are_compared_with_likes_and_with_the_configuration)
{
    struct part *odd = begin_likes("", LAYER_INFINIBAND);

    set_keyed(odd, "hca_port_partition_info", "pkey", "0x0012", 0x0012);
    assert_warns("has the P_Keys 0x0012, while 3 of 4 like ports have the P_Keys 0x8012.");
    configure("expect: {ports: [{pkey: 0x8012}]}");
    assert_warns("has the P_Keys 0x0012; the configuration expects 0x8012.");
    clear(NULL);
    assert_warns("the configuration expects 0x8012.");
    configure("expect: {ports: [{pkey: 0x12}, {device: mlx5_0, mtu: 2k}]}");
    assert_warns("has an MTU of 4096; the configuration expects 2048.");
    VALUE(odd, "hca_port_mtu_bytes") = 2048;
    run(STEP);
    ASSERT_QUIET(HOUR);
}

START_TEST(values_that_cannot_be_meant_are_refused)
{
    static const char *const cases[][2] = {
        {"mtu: 9000", "not the interface's"}, {"mtu: 0", "4096"}, {"pkey: 8012", "0x"}, {"pkey: 0x8000", "P_Key"},
        {"pkey: 0x18012", "P_Key"},
    };
    char text[100];

    FOREACH (example, cases) {
        CLEANUP(config_done) struct config config;

        snprintf(text, sizeof(text), "expect: {ports: [{%s}]}", (*example)[0]);
        ck_assert_int_lt(config_parse(&config, "test", text, strlen(text)), 0);
        ck_assert_msg(strstr(config.document.error, (*example)[1]), "%s", config.document.error);
    }
}

SUITE("readiness_checks", swapped_rails_are_called_swapped_until_they_are_swapped_back,
      switches_of_one_name_are_told_apart_in_a_swap, a_switch_that_is_replaced_or_renamed_is_no_finding,
      a_drop_without_a_move_is_still_a_flap, clear_accepts_a_move_and_forgets_no_other_place,
      the_configuration_names_a_peer_as_people_do, a_node_that_was_miscabled_from_the_start_needs_no_clear,
      a_port_that_differs_from_its_likes_is_a_warning, two_kinds_of_port_are_no_finding,
      a_change_to_all_ports_is_no_finding_though_one_shows_it_first,
      a_lost_address_is_a_warning_but_not_while_the_node_boots, addresses_that_pods_bring_and_take_are_no_finding,
      partitions_are_compared_with_likes_and_with_the_configuration, values_that_cannot_be_meant_are_refused)
