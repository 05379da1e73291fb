#include "tests/unit/simulation.h"

START_TEST(a_dead_port_is_held_raised_and_cleared)
{
    struct part *first = begin("");

    ASSERT_STATUS("port_state", "mlx5_0:1", STATUS_HEALTHY);
    set_down(first);
    LABELLED(first, "hca_port_peer_info", NULL) = NAN;
    ASSERT_HELD_THEN_RAISED("port_state", "mlx5_0:1", STATUS_CRITICAL);
    ASSERT_SAYS("mlx5_0:1 is down, in state Polling; it was active before. Last cabled to leaf-01 port 6.");
    ASSERT_STATUS("link_speed", "mlx5_0:1", ABSENT);
    set_link(first, "NDR", 4);
    ASSERT_QUIET(STEP);
}

START_TEST(a_retired_port_that_comes_up_is_held_anew)
{
    struct part *first = begin("");

    set_down(first);
    run(MINUTE);
    ASSERT_SAYS("or run 'hca_exporter retire mlx5_0:1' if it is down on purpose.");
    retire("mlx5_0:1");
    ASSERT_QUIET(MINUTE);
    set_link(first, "NDR", 4);
    VALUE(first, "hca_port_state") = PORT_INIT;
    ASSERT_QUIET(MINUTE);
    VALUE(first, "hca_port_state") = PORT_ACTIVE;
    ASSERT_QUIET(STEP);
    VALUE(first, "hca_port_state") = PORT_INIT;
    ASSERT_HELD_THEN_RAISED("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(short_outages_do_not_add_up)
{
    struct part *first = begin("");

    for (int i = 0; i < 10; i++) {
        VALUE(first, "hca_port_state") = PORT_INIT;
        ASSERT_PENDING(25 * SECOND);
        ASSERT_STATUS("port_state", "mlx5_0:1", ABSENT);
        VALUE(first, "hca_port_state") = PORT_ACTIVE;
        ASSERT_QUIET(STEP);
    }
}

START_TEST(an_unused_port_is_no_fault)
{
    set_down(prepare(""));
    restart();
    ASSERT_QUIET(HOUR);
    ASSERT_STATUS("port_state", "mlx5_0:1", ABSENT);
    ASSERT_STATUS("link_flap", "mlx5_0:1", ABSENT);
    reboot(MINUTE);
    ASSERT_QUIET(HOUR);
}

START_TEST(init_means_no_subnet_manager_on_infiniband_alone)
{
    struct part *first = prepare("");

    make_ethernet(first + 1);
    VALUE(first, "hca_port_state") = PORT_INIT;
    VALUE(first + 1, "hca_port_state") = PORT_INIT;
    restart();
    ASSERT_VERDICT(STATUS_UNKNOWN);
    run(MINUTE);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
    ASSERT_SAYS("subnet manager");
    configure("expect: {ports: [{device: mlx5_0, state: unused}]}");
    ASSERT_QUIET(MINUTE);
}

START_TEST(the_configuration_says_which_ports_must_be_up)
{
    set_down(prepare("expect: {ports: [{device: 'mlx5_*', state: active}, {device: 'mlx5_1:2', state: active},"
                     "{device: mlx5_1, port: 2, state: up}, {port: 3, state: active}]}"));
    restart();
    run(MINUTE);
    ASSERT_STATUS("port_state", "mlx5_0:1", STATUS_CRITICAL);
    ASSERT_STATUS("port_state", "mlx5_1:2", STATUS_CRITICAL);
    ck_assert_uint_eq(RAISED_COUNT, 2);

    configure("expect: {ports: [{state: active}, {device: '1a:00.0', state: unused}]}");
    ASSERT_QUIET(MINUTE);
    configure("expect: {ports: [{link_layer: Ethernet, state: active}]}");
    ASSERT_QUIET(MINUTE);
}

START_TEST(the_configuration_says_how_many_must_be_up)
{
    struct part *first = prepare("expect: {active_ports: 2}");

    set_down(first);
    restart();
    run(MINUTE);
    ASSERT_ONLY("port_state", "", STATUS_CRITICAL);
    ASSERT_SAYS("has 1 active port; the configuration expects 2");
    set_link(first, "NDR", 4);
    ASSERT_QUIET(STEP);
    first->stale = true;
    ck_assert_int_eq(run(HOUR), STATUS_HEALTHY);
    ASSERT_STATUS("port_state", "", ABSENT);
}

START_TEST(ports_of_virtual_functions_come_and_go)
{
    struct part *first = prepare("expect: {ports: [{device: 'mlx5_*', state: active}]}");

    make_virtual(first, "0000:3b:00.2");
    restart();
    ASSERT_QUIET(MINUTE);
    set_down(first);
    clear("mlx5_0:1");
    ASSERT_QUIET(HOUR);
    first->absent = true;
    ASSERT_QUIET(HOUR);

    first->absent = false;
    configure("expect: {ports: [{device: mlx5_0, state: active}]}");
    run(10 * MINUTE);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(a_slow_link_names_its_cable)
{
    struct part *first = begin("");

    set_capability(first, "FDR10", "FDR10", 4);
    set_link(first, "QDR", 4);
    ASSERT_HELD_THEN_RAISED("link_speed", "mlx5_0:1", STATUS_WARNING);
    ck_assert_str_eq(first_message(), "mlx5_0:1 runs at 4X QDR (32 Gb/s); both ends support FDR10 (40 Gb/s). "
                                      "Cabled to leaf-01 port 6. Reseat or replace the cable.");
    set_link(first, "FDR10", 4);
    ASSERT_QUIET(STEP);
}

START_TEST(a_narrow_link_is_not_also_slow)
{
    struct part *first = begin("");

    set_link(first, "NDR", 1);
    ASSERT_HELD_THEN_RAISED("link_width", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("runs on 1 lane; both ends support 4");
    set_link(first, "HDR", 2);
    run(MINUTE);
    ck_assert_uint_eq(RAISED_COUNT, 2);
    set_link(first, "NDR", 4);
    ASSERT_QUIET(STEP);
}

START_TEST(a_link_limited_on_purpose_is_no_fault)
{
    struct part *first = begin("");

    set_capability(first, "NDR", "HDR", 2);
    set_link(first, "HDR", 2);
    ASSERT_QUIET(HOUR);
    set_capability(first, "NDR", "NDR", 4);
    configure("expect: {ports: [{device: mlx5_0, rate: 100G}]}");
    ASSERT_QUIET(HOUR);
}

START_TEST(without_management_access_only_the_configuration_can_tell)
{
    static const struct {
        const char *rule, *speed;
        unsigned lanes;
        int speed_status, width_status;
    } cases[] = {
        {"state: active", "SDR", 1, ABSENT, ABSENT}, {"rate: 400G", "HDR", 4, 1, ABSENT},
        {"rate: 200 Gb/s", "HDR", 4, 0, ABSENT},     {"rate: 56G", "FDR", 4, 0, ABSENT},
        {"rate: 56G", "FDR10", 4, 1, ABSENT},        {"rate: 40G", "QDR", 4, 0, ABSENT},
        {"speed: FDR10", "QDR", 4, 1, ABSENT},       {"speed: edr", "HDR", 4, 0, ABSENT},
        {"lanes: 4X", "NDR", 2, ABSENT, 1},          {"lanes: 2", "NDR", 2, ABSENT, 0},
    };
    struct part *first = begin("");
    char text[100];

    VALUE(first, "hca_port_enabled_lanes") = NAN;
    VALUE(first, "hca_port_enabled_rate_bytes_per_second") = NAN;
    FOREACH (row, cases) {
        snprintf(text, sizeof(text), "expect: {ports: [{device: mlx5_0, %s}]}", row->rule);
        configure(text);
        set_link(first, row->speed, row->lanes);
        run(MINUTE);
        ASSERT_STATUS("link_speed", "mlx5_0:1", row->speed_status);
        ASSERT_STATUS("link_width", "mlx5_0:1", row->width_status);
        ck_assert(!obstacle("link_speed") == (row->speed_status != ABSENT));
    }
}

START_TEST(a_bond_with_a_member_down_warns)
{
    struct part *first = begin("");

    make_ethernet(first);
    ASSERT_STATUS("bond_members", "mlx5_0:1", ABSENT);
    LABELLED(first, "hca_port_bond_member_up", "bond", "bond0", "member", "eth0") = 1;
    LABELLED(first, "hca_port_bond_member_up", "bond", "bond0", "member", "eth1") = 1;
    ASSERT_QUIET(MINUTE);
    LABELLED(first, "hca_port_bond_member_up", "bond", "bond0", "member", "eth1") = 0;
    VALUE(first, "hca_port_carrier_losses_total")++;
    ASSERT_HELD_THEN_RAISED("bond_members", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("1 of the 2 members of bond0 is down (eth1)");
    LABELLED(first, "hca_port_bond_member_up", "bond", "bond0", "member", "eth1") = 1;
    run(STEP);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
}

static void probe(struct part *part, double gigabits)
{
    VALUE(part, "hca_probe_bandwidth_bytes_per_second") = gigabits * GIGABITS;
    VALUE(part, "hca_probe_timestamp_seconds")++;
}

START_TEST(loopback_must_be_slow_twice_running)
{
    struct part *first = begin("");

    for (int i = 0; i < 3; i++) {
        probe(first, 1);
        ASSERT_QUIET(MINUTE);
        ASSERT_STATUS("loopback_bandwidth", "mlx5_0:1", ABSENT);
    }
    VALUE(first, "hca_probe_ceiling_bytes_per_second") = 400 * GIGABITS;
    for (int i = 0; i < 4; i++) {
        probe(first, i % 2 ? 339 : 341);
        ASSERT_QUIET(15 * MINUTE);
    }
    probe(first, 200);
    run(STEP);
    ASSERT_ONLY("loopback_bandwidth", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("moved 200 Gb/s in loopback");
    probe(first, 390);
    ASSERT_QUIET(STEP);
}

START_TEST(a_silence_covers_what_it_names_and_no_more)
{
    struct part *first = begin("silences: [{check: link_speed, device: 'mlx5_0:1', reason: short of cables},"
                               "{check: link_width, port: 2}]");

    set_link(first, "HDR", 4);
    ASSERT_QUIET(HOUR);
    ASSERT_STATUS("link_speed", "mlx5_0:1", ABSENT);
    ck_assert_int_eq(FINDINGS[0].standing, STANDING_SILENCED);
    ck_assert_str_eq(FINDINGS[0].reason, "short of cables");
    set_link(first + 1, "HDR", 2);
    run(MINUTE);
    ck_assert_uint_eq(RAISED_COUNT, 2);

    configure("silences: [{device: mlx5_1}]");
    first[1].hangs = true;
    run(STEP);
    ASSERT_ONLY("link_speed", "mlx5_0:1", STATUS_WARNING);
    ck_assert_ptr_null(sim.health.verdict.doubt);
}

START_TEST(the_worst_finding_comes_first)
{
    struct part *first = begin("");
    CLEANUP(buffer_done) struct buffer line = {0};

    set_link(first, "HDR", 4);
    set_down(first + 1);
    run(MINUTE);
    health_summarize(&sim.health, WHOLE_NODE, &line);
    ck_assert(starts_with(buffer_text(&line), "mlx5_1:1 is down") && ends_with(line.data, "(1 more finding)"));
}

SUITE("port checks", a_dead_port_is_held_raised_and_cleared, a_retired_port_that_comes_up_is_held_anew,
      short_outages_do_not_add_up, an_unused_port_is_no_fault, init_means_no_subnet_manager_on_infiniband_alone,
      the_configuration_says_which_ports_must_be_up, the_configuration_says_how_many_must_be_up,
      ports_of_virtual_functions_come_and_go, a_slow_link_names_its_cable, a_narrow_link_is_not_also_slow,
      a_link_limited_on_purpose_is_no_fault, without_management_access_only_the_configuration_can_tell,
      a_bond_with_a_member_down_warns, loopback_must_be_slow_twice_running, a_silence_covers_what_it_names_and_no_more,
      the_worst_finding_comes_first)
