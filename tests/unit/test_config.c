#include <math.h>
#include <stdio.h>

#include "daemon/health/config.h"
#include "lib/util/units.h"
#include "tests/unit/suite.h"

static void parse(struct config *config, const char *text)
{
    ck_assert_msg(config_parse(config, "f", text, strlen(text)) == 0, "%s", config->document.error);
}

START_TEST(rates_are_read_as_people_type_them)
{
    static const char *const good[] = {"200G",   "200g",       "200 Gb/s", "200Gbps",     "200 Gbit/s",
                                       "200GbE", "200 Gb/sec", "0.2T",     "200000 Mb/s", "200 gbps"};
    static const char *const bad[] = {"200",   "200 GB/s", "200GB",   "G",      "-200G", "0G", "200 Gib/s",
                                      "0x10G", "infG",     "200G x4", "1e999G", "2,5G",  ""};
    double rate;

    FOREACH (text, good) {
        ck_assert_msg(parse_bit_rate(*text, &rate) == 0, "%s", *text);
        ck_assert_double_eq_tol(rate, 25e9, 1);
    }
    FOREACH (text, bad)
        ck_assert_msg(parse_bit_rate(*text, &rate) < 0, "%s", *text);
}

START_TEST(what_a_message_prints_can_be_typed_back)
{
    for (int i = 0; i < 1000; i++) {
        double rate = (double)(1 + random_below(16000)) * 12.5e6, rate_again;
        usec_t duration = (2 + random_below(UINT64_C(1) << random_below(34))) * MILLISECOND, duration_again;

        ck_assert_int_eq(parse_bit_rate(BIT_RATE_TEXT(rate), &rate_again), 0);
        ck_assert_double_eq_tol(rate_again, rate, 1);
        ck_assert_int_eq(parse_duration(DURATION_TEXT(duration), &duration_again), 0);
        ck_assert_double_le(fabs((double)duration_again / (double)duration - 1), 0.25);
    }
}

static void *find_setting(const struct config *config, const char *check, const char *name)
{
    const struct check_key *key = checks[check_index(check)]->keys;

    while (!equal(key->name, name))
        key++;
    return (char *)config->settings[check_index(check)] + key->offset;
}

#define SETTING(check, key, type) (*(type *)find_setting(&config, check, key))

START_TEST(every_key_reaches_its_member)
{
    CLEANUP(config_done) struct config config;

    parse(&config, "hold: 1s\ngrace: 2 min\n"
                   "expect: {devices: 3, active_ports: 4, ports: {device: '3b:00.1:2', link_layer: roce, rate: 8G}}\n"
                   "deny: {drivers: 5.10}\n"
                   "thresholds:\n"
                   "  link_flap: {window: 5h, burst: 6s, warning: 7, critical: 8}\n"
                   "  link_errors: {window: 9m, minimum: 10, warning: 1E-11, critical: 1.0e-10}\n"
                   "  pause_storm: {window: 13s, warning: 25 %}\n"
                   "  pcie_errors: {window: 1d}\n"
                   "  temperature: {margin: 16 °C}\n"
                   "  loopback_bandwidth: {warning: .5, runs: 18}\n"
                   "severities: {link_speed: Critical}\nlatch: MEMLOCK\nsilences: {until: 2027-01-01T01:00:00+01:00}\n"
                   "intervals: {hw_counters: 19s}\n");
    ck_assert(config.hold == SECOND && config.grace == 2 * MINUTE);
    ck_assert(config.expected_devices == 3 && config.expected_active_ports == 4 && config.ports.count == 1);
    ck_assert_str_eq(config.ports.items[0].selector.device, "3b:00.1");
    ck_assert(config.ports.items[0].selector.port == 2 && config.ports.items[0].rate == 1e9);
    ck_assert_int_eq(config.ports.items[0].link_layer, LAYER_ETHERNET);
    ck_assert_str_eq(config.denied_drivers.items[0], "5.10");
    ck_assert(SETTING("link_flap", "window", usec_t) == 5 * HOUR &&
              SETTING("link_flap", "burst", usec_t) == 6 * SECOND);
    ck_assert(SETTING("link_flap", "warning", uint64_t) == 7 && SETTING("link_flap", "critical", uint64_t) == 8);
    ck_assert(SETTING("link_errors", "window", usec_t) == 9 * MINUTE &&
              SETTING("link_errors", "minimum", uint64_t) == 10);
    ck_assert(SETTING("link_errors", "warning", double) == 1e-11 &&
              SETTING("link_errors", "critical", double) == 1e-10);
    ck_assert(SETTING("pause_storm", "window", usec_t) == 13 * SECOND &&
              SETTING("pause_storm", "warning", double) == 0.25);
    ck_assert(SETTING("pcie_errors", "window", usec_t) == 24 * HOUR && SETTING("temperature", "margin", double) == 16);
    ck_assert(SETTING("loopback_bandwidth", "warning", double) == 0.5 &&
              SETTING("loopback_bandwidth", "runs", uint64_t) == 18);
    ck_assert_int_eq(config.severities[check_index("link_speed")], STATUS_CRITICAL);
    ck_assert(config.latched == CHECK_BIT(check_index("memlock")));
    ck_assert(config.silences.items[0].until == 1798761600 * SECOND);
    ck_assert_uint_eq(config.intervals[collector_index("hw_counters")], 19 * SECOND);
}

START_TEST(the_example_gives_the_defaults)
{
    CLEANUP(config_done) struct config config;
    char path[PATH_MAX];
    CLEANUP(config_done) struct config defaults;

    snprintf(path, sizeof(path), "%.*s../../packaging/config.example.yml",
             (int)(strlen(__FILE__) - strlen(basename(__FILE__))), __FILE__);
    ck_assert_msg(config_load(&config, path) == 0, "%s", config.document.error);
    ck_assert_int_eq(config_load(&defaults, NULL), 0);
    ck_assert(config.hold == defaults.hold && config.grace == defaults.grace && config.latched == 0);
    ck_assert_uint_eq(config.ports.count + config.baselines.count + config.silences.count, 0);
    for (size_t i = 0; i < check_count; i++)
        if (checks[i]->keys)
            ck_assert_mem_eq(config.settings[i], defaults.settings[i], checks[i]->settings_size);
}

START_TEST(mistakes_name_their_line_and_key)
{
    static const char *const cases[][2] = {
        {"hold: 30", "f:1: hold: expected a duration"},
        {"\nexpect:\n  ports:\n    - rate: 200", "f:4: rate: expected a rate in bits with its unit"},
        {"expect: {ports: [{rate: NDR}]}", "a name goes under 'speed'"},
        {"expect:\n  ports:\n    - device: a", "f:3: ports: this entry expects nothing"},
        {"expect: {ports: [mlx5_0]}", "expected 'key: value' lines, not 'mlx5_0'"},
        {"expect: {ports: [{device: 'a:1', port: 2, state: up}]}", "the port is given twice"},
        {"expect: {ports: [{device: 'a, b', state: up}]}", "no spaces or commas"},
        {"expect: {ports: [{device: '^mlx5_.*$', state: up}]}", "shell pattern"},
        {"expect: {ports: [{device: 'mlx5_[0-11]', state: up}]}", "ranges of single digits"},
        {"silences: [{device: '0000:3b:00'}]", "a PCI address ends in its function"},
        {"expect: {ports: [{lanes: 3}]}", "lanes: expected 1, 2, 4, 8 or 12"},
        {"expect:\n  firmware:\n    MT_1:", "f:3: MT_1: expected a version"},
        {"expect: {firmware: {MT_*: 1.0}}", "expected one board id"},
        {"silences:\n- reason: x", "f:2: silences: a silence needs a check, a device"},
        {"silences: [{until: 2027-02-30}]", "until: expected a date and time"},
        {"silences: [{until: 2h}]", "until: expected a date and time"},
        {"severities: {link_speed: ok}", "link_speed: expected warning or critical"},
        {"latch: [flap]", "no check is called 'flap'"},
        {"silences:\n- check: link_sped", "f:2: check: no check is called 'link_sped'; expected one of device_present"},
        {"silences:\n- {check: [], device: a}", "expected the name of a check"},
        {"thresholds:\n  link_flap: {warning: 4}", "f:2: link_flap: warning must not be above critical"},
        {"thresholds: {pause_storm: {warning: 50}}", "a share from 0 to 1"},
        {"thresholds: {link_errors: {window: 0}}", "at least 100ms"},
        {"intervals: {nothing: 5s}", "nothing: unknown key; expected one of device, "},
        {"- hold", "f:1: expected 'key: value' lines, not a list"},
    };

    FOREACH (row, cases) {
        CLEANUP(config_done) struct config config;

        ck_assert_msg(config_parse(&config, "f", (*row)[0], strlen((*row)[0])) < 0, "%s", (*row)[0]);
        ck_assert_msg(strstr(config.document.error, (*row)[1]), "%s", config.document.error);
    }
}

START_TEST(a_port_is_named_as_the_tools_print_it)
{
    CLEANUP(config_done) struct config config;

    parse(&config, "silences: [{device: 'mlx5_[0-35-7]:2'}, {device: 'mlx5_[0-35-7]/2'}]");
    ck_assert_uint_eq(config.silences.count, 2);
    FOREACH_N (silence, config.silences.items, config.silences.count) {
        ck_assert(selector_matches(&silence->selector, "mlx5_6", NULL, 2));
        ck_assert(!selector_matches(&silence->selector, "mlx5_6", NULL, 1));
    }
}

START_TEST(a_pattern_is_about_addresses_only_if_it_looks_like_one)
{
    ck_assert(pattern_matches_device("0000:3B:00.1", "mlx5_1", "0000:3b:00.1"));
    ck_assert(pattern_matches_device("3b:00.*", "mlx5_1", "0000:3b:00.1"));
    ck_assert(!pattern_matches_device("3b:00.1", "mlx5_1", "0001:3b:00.1"));
    ck_assert(!pattern_matches_device("*0", "mlx5_1", "0000:3b:00.0"));
    ck_assert(!pattern_matches_device("mlx5_1", "mlx5_10", NULL));
}

SUITE("config", rates_are_read_as_people_type_them, what_a_message_prints_can_be_typed_back,
      every_key_reaches_its_member, the_example_gives_the_defaults, mistakes_name_their_line_and_key,
      a_port_is_named_as_the_tools_print_it, a_pattern_is_about_addresses_only_if_it_looks_like_one)
