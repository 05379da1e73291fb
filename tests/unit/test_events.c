/* What the observer makes of a node on the simulated clock. */
#include "daemon/events/observer.h"
#include "daemon/events/recent.h"
#include "daemon/health/kernel_lines.h"
#include "tests/unit/simulation.h"

static struct observer observer;
static struct recent_events told = {1000};
static struct buffer saved;
static size_t news;

static void listen_to(const struct event *event, bool is_news, UNUSED void *data)
{
    recent_put(&told, event);
    news += is_news;
}

static void forget(void)
{
    recent_done(&told);
    news = 0;
}

static void watch(usec_t duration)
{
    for (usec_t passed = 0; passed < duration; passed += STEP) {
        run(STEP);
        observer_look(&observer, &sim.health);
    }
}

static void start_watching(void)
{
    seen_done(&observer.seen);
    observer = (struct observer){listen_to};
    if (saved.size > 0)
        ck_assert_int_eq(seen_decode(&observer.seen, MOMENT, saved.data, saved.size), 0);
    observer_look(&observer, &sim.health);
}

static void stop_watching(void)
{
    saved.size = 0;
    ck_assert_int_eq(seen_encode(&observer.seen, MOMENT, &saved), 0);
    forget();
}

static void restart_after(usec_t duration)
{
    sim.now += (instant)duration;
    sim.wall_clock += duration;
    restart();
    start_watching();
}

static struct part *begin_watching(void)
{
    struct part *part = begin("");

    VALUE(part, "hca_port_lid") = 5;
    VALUE(part, "hca_port_sm_lid") = 1;
    VALUE(part, "hca_port_transmit_discards_total") = 0;
    run(STEP);
    start_watching();
    watch(10 * MINUTE);
    ck_assert_uint_eq(recent_count(&told), 0);
    return part;
}

/* The kinds, oldest first, but for findings. */
static const char *story(void)
{
    static struct buffer text;

    text.size = 0;
    for (size_t i = recent_count(&told); i-- > 0;) {
        enum event_kind kind = recent_event(&told, i)->kind;

        if (kind != EVENT_FINDING && kind != EVENT_RESOLVED)
            buffer_printf(&text, "%s%s", text.size > 0 ? " " : "", event_kind_names[kind]);
    }
    return buffer_text(&text);
}

static size_t count_of(enum event_kind kind)
{
    size_t count = 0;

    for (size_t i = 0; i < recent_count(&told); i++)
        count += recent_event(&told, i)->kind == kind;
    return count;
}

static const struct event *saying(const char *part)
{
    for (size_t i = 0; i < recent_count(&told); i++)
        if (strstr(recent_event(&told, i)->message, part))
            return recent_event(&told, i);
    ck_abort_msg("nothing says '%s'; the last of '%s' is: %s", part, story(),
                 recent_count(&told) ? recent_event(&told, 0)->message : "");
    abort();
}

#define DROPS(part) VALUE(part, "hca_port_link_downed_total")

START_TEST(an_outage_is_told_as_it_happens_with_its_length_and_reason)
{
    struct part *part = begin_watching();

    set_down(part);
    watch(STEP);
    ck_assert_uint_eq(saying("mlx5_0:1 lost its link, and is Polling. It was cabled to leaf-01 port 6.")->time,
                      sim.wall_clock);
    DROPS(part)++;
    watch(15 * SECOND);
    set_link(part, "NDR", 4);
    watch(STEP);
    ck_assert_uint_eq(saying("has its link back after 20 s, at 400 Gb/s.")->lasted, 20 * SECOND);
    LABELLED(part, "port_drop_reason", "reason", "the other end was reset") = 1;
    watch(MINUTE);
    ck_assert_str_eq(saying("400 Gb/s. Firmware says")->reason, "the other end was reset");
    ck_assert_str_eq(story(), "link_down link_up");
}

START_TEST(a_poll_that_sees_only_the_counter_rise_tells_of_one_drop)
{
    struct part *part = begin_watching();

    DROPS(part)++;
    watch(STEP);
    saying("lost its link between two polls.");
    set_down(part);
    watch(MINUTE);
    set_link(part, "NDR", 4);
    watch(STEP);
    saying("back after at least");
    ck_assert_str_eq(story(), "link_down link_up");
}

/* Whatever the mix of drops that polls see and miss, and of silences and restarts. */
START_TEST(every_drop_is_told_once)
{
    struct part *part = begin_watching();
    double drops = 0;

    silence(NULL, NULL, 10 * MINUTE);
    for (int i = 0; i < 400; i++) {
        bool was_up = VALUE(part, "hca_port_state") == PORT_ACTIVE, is_up = random_below(3) > 0;

        DROPS(part) += (was_up && !is_up) + (double)(random_below(4) == 0 ? random_below(3) : 0);
        if (is_up)
            set_link(part, "NDR", 4);
        else
            set_down(part);
        watch(STEP);
        for (size_t j = 0; j < recent_count(&told); j++) {
            const struct event *event = recent_event(&told, j);

            drops += event->kind == EVENT_LINK_DOWN ? event->counters[0].count : 0;
        }
        ck_assert_double_eq(drops, DROPS(part) - 7);
        stop_watching();
        if (random_below(10) == 0)
            restart_after(MINUTE);
    }
}

START_TEST(a_link_that_stays_without_a_counter_is_followed_by_its_state)
{
    struct part *part = begin_watching();

    DROPS(part) = NAN;
    for (int i = 0; i < 2; i++) {
        set_down(part);
        watch(STEP);
        set_link(part, "NDR", 4);
        watch(STEP);
    }
    ck_assert_str_eq(story(), "link_down link_up link_down link_up");
}

START_TEST(a_reboot_hides_neither_drops_nor_changes)
{
    struct part *part = begin_watching();
    usec_t stopped = sim.wall_clock;

    stop_watching();
    DROPS(part) = 3;
    VALUE(part, "hca_port_symbol_errors_total") = 2000;
    identify(part, "0000:1a:00.0", "a", "28.40.1000");
    sim.parts[1].absent = true;
    reboot(10 * MINUTE);
    start_watching();
    ck_assert_uint_eq(saying("mlx5_0:1 lost its link at least 3 times during the reboot.")->after, stopped);
    ck_assert_str_eq(saying("firmware from 28.39.1002 to 28.40.1000 since before the reboot.")->what, "firmware");
    watch(MINUTE);
    /* Its driver loads late, and it has kept its count. */
    sim.parts[1].absent = false;
    watch(MINUTE);
    ck_assert_str_eq(story(), "firmware link_down link_up");

    stop_watching();
    sim.parts[1].absent = true;
    reboot(MINUTE);
    start_watching();
    watch(6 * MINUTE);
    saying("mlx5_1 has not come back after the reboot.");
}

START_TEST(a_subnet_manager_outage_has_a_start_and_a_length)
{
    struct part *part = begin_watching();

    VALUE(part, "hca_port_state") = PORT_INIT;
    VALUE(part, "hca_port_sm_lid") = VALUE(part, "hca_port_lid") = NAN;
    watch(3 * MINUTE);
    saying("from Active to Init, and waits for a subnet manager.");
    VALUE(part, "hca_port_state") = PORT_ACTIVE;
    VALUE(part, "hca_port_sm_lid") = 2;
    VALUE(part, "hca_port_lid") = 5;
    watch(STEP);
    saying("is active, after 3 min of waiting for a subnet manager.");
    saying("subnet manager's LID from 1 to 2.");
    ck_assert_str_eq(story(), "link_changed link_changed link_changed");
}

START_TEST(each_watched_fact_is_told_when_it_changes_and_not_when_it_is_unread)
{
    struct part *part = begin_watching();

    LABELLED(NODE, "hca_driver_info", "stack", "inbox", "version", "6.1") = 1;
    LABELLED(part, "hca_port_gid_info", "address", "10.0.0.1") = VALUE(part, "hca_port_gid_index") = 3;
    VALUE(part, "hca_port_mtu_bytes") = 4096;
    watch(STEP);
    part->fails = true;
    watch(MINUTE);
    part->fails = false;
    watch(MINUTE);
    ck_assert_str_eq(story(), "");

    LABELLED(NODE, "hca_driver_info", "stack", "ofed", "version", "24.10") = 1;
    LABELLED(part, "hca_port_peer_info", "peer_port", "7", "peer_description", "leaf-02") = 1;
    VALUE(part, "hca_port_gid_index") = 5;
    VALUE(part, "hca_port_lid") = 6;
    VALUE(part, "hca_port_mtu_bytes") = 1024;
    set_link(part, "HDR", 2);
    name_device(part, "ibp26s0");
    watch(MINUTE);
    saying("The node has changed its driver from inbox 6.1 to ofed 24.10.");
    saying("ibp26s0 has changed its name from mlx5_0 to ibp26s0.");
    saying("rate from 400 Gb/s (4X NDR) to 100 Gb/s (2X HDR).");
    saying("LID from 5 to 6.");
    saying("MTU from 4096 to 1024.");
    saying("peer from leaf-01 port 6 to leaf-02 port 7.");
    saying("GID from 10.0.0.1 at index 3 to 10.0.0.1 at index 5.");
    ck_assert_uint_eq(count_of(EVENT_LINK_CHANGED), 5);
}

START_TEST(devices_come_and_go_and_virtual_functions_are_only_counted)
{
    struct part *part = begin_watching();

    VALUE(part, "device_serial") = 1;
    watch(STEP);
    part->absent = true;
    watch(MINUTE);
    part->absent = false;
    VALUE(part, "device_serial") = 2;
    watch(STEP);
    saying("mlx5_0 is back after 60 s.");
    VALUE(part, "device_serial") = 3;
    add_adapter("mlx5_2", "0000:5e:00.0", "c");
    make_virtual(add_adapter("mlx5_3", "0000:5e:00.2", "d"), "0000:5e:00.2");
    watch(MINUTE);
    saying("mlx5_0 was removed and added again between two polls");
    saying("mlx5_2 has appeared at 0000:5e:00.0.");
    saying("virtual functions from 0 to 1.");
    ck_assert_str_eq(story(), "device_removed device_added device_changed device_added device_added");
}

#define DISCARDS(part) VALUE(part, "hca_port_transmit_discards_total")

START_TEST(a_storm_is_one_event_that_names_its_jobs)
{
    struct part *part = begin_watching();

    LABELLED(part, "hca_job_info", "kind", "slurm", "id", "4711") = 1;
    watch(STEP);
    LABELLED(part, "hca_job_info", "kind", "slurm", "id", "4711") = NAN;
    watch(20 * SECOND);
    for (int i = 0; i < 100; i++) {
        DISCARDS(part) += 1000;
        watch(STEP);
    }
    ck_assert_uint_eq(news, 1);
    watch(3 * MINUTE);
    ck_assert_uint_eq(news, 2);

    const struct event *storm =
        saying("counted 100,000 port_xmit_discards in 8 min. Jobs on the adapter: slurm:4711. T");
    ck_assert_uint_eq(storm->until - storm->time, 99 * STEP);
    ck_assert_str_eq(story(), "errors");
    ASSERT_VERDICT(STATUS_HEALTHY);
    DISCARDS(part) += 7;
    watch(STEP);
    ck_assert_uint_eq(saying("counted 7 port_xmit_discards.")->job_count, 0);
}

START_TEST(steady_errors_do_not_hide_when_others_began)
{
    struct part *part = begin_watching();

    for (int i = 0; i < 100; i++) {
        DISCARDS(part)++;
        watch(STEP);
    }
    VALUE(part, "hca_port_symbol_errors_total")++;
    watch(STEP);
    ck_assert_uint_eq(saying("counted 1 symbol_error.")->time, sim.wall_clock);

    stop_watching();
    DISCARDS(part) += 50;
    restart_after(HOUR);
    ck_assert_uint_eq(saying("counted 50 port_xmit_discards since the daemon last ran.")->after, sim.wall_clock - HOUR);
    /* As after a driver reload. */
    DISCARDS(part) = 3;
    watch(MINUTE);
    ck_assert_str_eq(story(), "errors");
}

START_TEST(a_finding_is_told_once_and_a_silence_does_not_resolve_it)
{
    struct part *part = begin_watching();

    set_link(part, "HDR", 4);
    watch(MINUTE);
    ck_assert_str_eq(saying("is at warning: mlx5_0:1 runs at")->check, "link_speed");
    stop_watching();
    restart_after(MINUTE);
    silence(NULL, NULL, HOUR);
    watch(MINUTE);
    ck_assert_uint_eq(recent_count(&told), 0);
    set_link(part, "NDR", 4);
    set_down(&sim.parts[1]);
    watch(MINUTE);
    saying("Check link_speed on mlx5_0:1 has no finding any more, after 3 min.");
    saying("Check port_state would be critical but for a silence: mlx5_1:1");
}

static void log_line(int number, const char *text)
{
    LABELLED(NODE, "kernel_line", "device", "mlx5_0", "pci_address", "0000:1a:00.0", "text", text) = (double)sim.now;
    LABELLED(NODE, "kernel_line_number", "device", "mlx5_0", "pci_address", "0000:1a:00.0") = number;
}

START_TEST(a_kernel_line_is_told_once_in_each_boot_at_its_own_time)
{
    begin_watching();
    log_line(900, "Fatal error 1 detected");
    watch(MINUTE);
    ck_assert_uint_eq(saying("The kernel logged about mlx5_0: Fatal error 1 detected")->time, sim.wall_clock - MINUTE);
    ck_assert_str_eq(story(), "kernel");
    stop_watching();
    restart_after(MINUTE);
    ck_assert_str_eq(story(), "");
    log_line(12, "Fatal error 1 detected");
    reboot(MINUTE);
    start_watching();
    ck_assert_str_eq(story(), "kernel");
}

SUITE("events", an_outage_is_told_as_it_happens_with_its_length_and_reason,
      a_poll_that_sees_only_the_counter_rise_tells_of_one_drop, every_drop_is_told_once,
      a_link_that_stays_without_a_counter_is_followed_by_its_state, a_reboot_hides_neither_drops_nor_changes,
      a_subnet_manager_outage_has_a_start_and_a_length,
      each_watched_fact_is_told_when_it_changes_and_not_when_it_is_unread,
      devices_come_and_go_and_virtual_functions_are_only_counted, a_storm_is_one_event_that_names_its_jobs,
      steady_errors_do_not_hide_when_others_began, a_finding_is_told_once_and_a_silence_does_not_resolve_it,
      a_kernel_line_is_told_once_in_each_boot_at_its_own_time)
