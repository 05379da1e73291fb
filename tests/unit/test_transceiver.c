#include "tests/unit/made_up_module.h"
#include "tests/unit/suite.h"

static struct made_up_module module;
static struct transceiver decoded;

static int decode(void)
{
    int r = transceiver_read(made_up_module_read, &module, &(struct module_constants){0}, &decoded);

    ck_assert(!module.flags_were_cleared);
    return r;
}

static unsigned lanes_of(enum monitor monitor)
{
    return decoded.monitors[monitor].lanes;
}

START_TEST(every_standard_gives_the_same_values_in_base_units)
{
    static const struct {
        void (*make)(struct made_up_module *module);
        const char *type;
        unsigned lanes;
    } kinds[] = {{make_sfp, "SFP", 0x1}, {make_qsfp28, "QSFP28", 0xf}, {make_osfp, "OSFP", 0xff}};
    /* The value, and then the thresholds. */
    static const double expected[MONITORS][1 + THRESHOLDS] = {
        [MONITOR_TEMPERATURE] = {41.5, 80, -10, 70, 0},
        [MONITOR_VOLTAGE] = {3.3, 3.6, 3.0, 3.5, 3.1},
        [MONITOR_BIAS] = {7e-3, 10e-3, 2e-3, 9e-3, 3e-3},
        [MONITOR_TRANSMIT_POWER] = {1e-3, 3e-3, 0.07e-3, 2e-3, 0.14e-3},
        [MONITOR_RECEIVE_POWER] = {0.8e-3, 3.4e-3, 0.04e-3, 2.2e-3, 0.09e-3},
    };

    FOREACH (kind, kinds) {
        kind->make(&module);
        ck_assert_int_eq(decode(), 0);
        ck_assert_str_eq(decoded.type, kind->type);
        ck_assert_str_eq(decoded.vendor, "Made Up Optics");
        ck_assert_str_eq(decoded.part, "MU-SIXTEEN-CHARS");
        ck_assert_str_eq(decoded.serial, "S0123");
        for (enum monitor monitor = 0; monitor < MONITORS; monitor++) {
            const struct monitor_readings *readings = &decoded.monitors[monitor];

            ck_assert_uint_eq(readings->lanes, monitor < FIRST_LANE_MONITOR ? 0x1 : kind->lanes);
            ck_assert_double_eq(readings->values[0], expected[monitor][0]);
            ck_assert(readings->has_thresholds);
            for (size_t i = 0; i < THRESHOLDS; i++)
                ck_assert_double_eq(readings->thresholds[i], expected[monitor][1 + i]);
        }
    }
    ck_assert_double_eq(decoded.monitors[MONITOR_RECEIVE_POWER].values[7], 0.87e-3);
}

START_TEST(darkness_is_zero_but_a_missing_monitor_is_absent)
{
    make_qsfp28(&module);
    PUT_WORDS(module.pages[0] + 34, 0, 0, 0, 0);
    decode();
    ck_assert_uint_eq(lanes_of(MONITOR_RECEIVE_POWER), 0xf);

    PUT_WORDS(module.pages[3] + 176, 0, 0, 0, 0);
    module.pages[0][220] = 0x38;
    decode();
    ck_assert_uint_eq(lanes_of(MONITOR_RECEIVE_POWER) | lanes_of(MONITOR_TRANSMIT_POWER), 0);
    ck_assert_uint_eq(lanes_of(MONITOR_BIAS), 0xf);
}

START_TEST(copper_and_unready_modules_have_only_a_name)
{
    static const struct {
        void (*make)(struct made_up_module *module);
        uint8_t offset, value;
    } cases[] = {{make_qsfp28, 147, 0xa0},
                 {make_qsfp28, 2, 0x01},
                 {make_osfp, 2, 0x80},
                 {make_sfp, 92, 0x00},
                 {make_sfp, 92, 0x58}};

    FOREACH (row, cases) {
        row->make(&module);
        module.pages[0][row->offset] = row->value;
        module.later_pages_error = -EIO;
        ck_assert_int_eq(decode(), 0);
        ck_assert_str_eq(decoded.serial, "S0123");
        for (enum monitor monitor = 0; monitor < MONITORS; monitor++)
            ck_assert_uint_eq(lanes_of(monitor), 0);
    }
}

START_TEST(cmis_says_which_lanes_and_monitors_it_has_and_scales_its_bias)
{
    make_osfp(&module);
    module.pages[0][210] = 0xf0;
    module.pages[1][160] = 0x10 | 0x05;
    decode();
    ck_assert_uint_eq(lanes_of(MONITOR_RECEIVE_POWER), 0x0f);
    ck_assert_uint_eq(lanes_of(MONITOR_TRANSMIT_POWER), 0);
    ck_assert_double_eq(decoded.monitors[MONITOR_BIAS].values[0], 28e-3);
    ck_assert_double_eq(decoded.monitors[MONITOR_BIAS].thresholds[HIGH_ALARM], 40e-3);
}

START_TEST(values_stand_without_their_thresholds)
{
    static const int errors[][2] = {{-EINVAL, 0}, {-EIO, -EIO}};

    FOREACH (error, errors) {
        make_qsfp28(&module);
        module.later_pages_error = (*error)[0];
        ck_assert_int_eq(decode(), (*error)[1]);
        ck_assert_double_eq(decoded.monitors[MONITOR_VOLTAGE].values[0], 3.3);
        ck_assert(!decoded.monitors[MONITOR_VOLTAGE].has_thresholds);
    }
}

START_TEST(an_unknown_kind_is_not_guessed_at)
{
    make_qsfp28(&module);
    module.pages[0][0] = 0x06;
    ck_assert_int_eq(decode(), -EMEDIUMTYPE);
    ck_assert_ptr_null(decoded.type);
}

START_TEST(only_a_fixed_cable_has_a_length)
{
    make_qsfp28(&module);
    module.pages[0][146] = 50;
    module.pages[0][130] = 0x0c; /* an MPO connector */
    ck_assert(decode() == 0 && decoded.meters == 0);
    module.pages[0][130] = 0x23;
    ck_assert(decode() == 0 && decoded.meters == 50);

    make_sfp(&module);
    module.pages[0][18] = 3;
    ck_assert(decode() == 0 && decoded.meters == 0);
    module.pages[0][8] = 0x04;
    ck_assert(decode() == 0 && decoded.meters == 3);

    make_osfp(&module);
    module.pages[0][202] = 15;
    ck_assert(decode() == 0 && decoded.meters == 1.5);
    module.pages[0][202] = 0x80 | 3;
    ck_assert(decode() == 0 && decoded.meters == 30);
}

SUITE("transceiver", only_a_fixed_cable_has_a_length, every_standard_gives_the_same_values_in_base_units,
      darkness_is_zero_but_a_missing_monitor_is_absent, copper_and_unready_modules_have_only_a_name,
      cmis_says_which_lanes_and_monitors_it_has_and_scales_its_bias, values_stand_without_their_thresholds,
      an_unknown_kind_is_not_guessed_at)
