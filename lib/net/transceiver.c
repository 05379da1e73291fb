#include "lib/net/transceiver.h"

#include <errno.h>

#include "lib/util/text.h"

#define MAIN_ADDRESS 0x50
#define SFP_DIAGNOSTICS_ADDRESS 0x51

#define BIT(number) (1U << (number))
#define ALL_MONITORS (BIT(MONITORS) - 1)
#define LANE_MONITORS (ALL_MONITORS & ~(BIT(FIRST_LANE_MONITOR) - 1))

struct module {
    eeprom_reader *read;
    void *data;
    struct module_constants *constants;
};

const struct eeprom_range module_identifier_range = {MAIN_ADDRESS, 0, 0, 3};
static const struct eeprom_range cmis_abilities_range = {MAIN_ADDRESS, 0x01, 159, 2};

/* Where a standard keeps things. Offsets are within their page. */
struct layout {
    struct eeprom_range identity, values, thresholds;
    struct eeprom_range lane_values; /* empty if they are among `values` */
    uint8_t vendor, part, serial;
    uint8_t value_offsets[MONITORS], threshold_offsets[MONITORS];
    int (*find_abilities)(const struct module *module, struct module_abilities *ret);
    double (*find_meters)(const uint8_t *identity);
};

/* How many of each monitor's steps make a degree, volt, ampere or watt. */
static const double steps_per_unit[MONITORS] = {256, 1e4, 5e5, 1e7, 1e7};

static int fetch(const struct module *module, const struct eeprom_range *range, uint8_t page[static EEPROM_PAGE_SIZE])
{
    return module->read(module->data, range, page + range->offset);
}

static int find_sff8472_abilities(const struct module *module, struct module_abilities *ret)
{
    enum { DIAGNOSTICS = 92, NEEDS_ADDRESS_CHANGE = BIT(2), CALIBRATED = BIT(5), IMPLEMENTED = BIT(6) };
    unsigned type = module->constants->identity[DIAGNOSTICS] & (NEEDS_ADDRESS_CHANGE | CALIBRATED | IMPLEMENTED);

    *ret = (struct module_abilities){type == (CALIBRATED | IMPLEMENTED) ? ALL_MONITORS : 0, 0x1, 1, true};
    return 0;
}

static int find_sff8636_abilities(const struct module *module, struct module_abilities *ret)
{
    enum { STATUS = 2, NOT_READY = BIT(0), FLAT_MEMORY = BIT(2) };
    enum { TECHNOLOGY = 147, PASSIVE_COPPER = 0xa, ACTIVE_COPPER = 0xc };
    enum { DIAGNOSTICS = 220, MEASURES_TRANSMIT_POWER = BIT(2) };
    const uint8_t *identity = module->constants->identity;
    unsigned technology = identity[TECHNOLOGY] >> 4;

    *ret = (struct module_abilities){ALL_MONITORS, 0xf, 1, !(identity[STATUS] & FLAT_MEMORY)};
    if (!(identity[DIAGNOSTICS] & MEASURES_TRANSMIT_POWER))
        ret->monitors &= ~BIT(MONITOR_TRANSMIT_POWER);
    if (technology >= ACTIVE_COPPER)
        ret->monitors &= ~LANE_MONITORS;
    if (identity[STATUS] & NOT_READY || (technology >= PASSIVE_COPPER && technology < ACTIVE_COPPER))
        ret->monitors = 0;
    return 0;
}

static int find_cmis_abilities(const struct module *module, struct module_abilities *ret)
{
    enum { STATUS = 2, FLAT_MEMORY = BIT(7), ABSENT_LANES = 210 };
    enum { MODULE_MONITORS = 159, LANE_MONITORS_AND_FACTOR = 160, RESERVED_FACTOR = 3 };
    uint8_t page[EEPROM_PAGE_SIZE];

    *ret = (struct module_abilities){0};
    if (module->constants->identity[STATUS] & FLAT_MEMORY)
        return 0;
    int r = fetch(module, &cmis_abilities_range, page);
    if (r < 0)
        return r;

    /* Its two and three bits for the monitors are in the order of enum monitor. */
    unsigned of_lanes = page[LANE_MONITORS_AND_FACTOR], factor = of_lanes >> 3 & 0x3;
    *ret = (struct module_abilities){
        .monitors = (page[MODULE_MONITORS] & 0x3U) | (of_lanes & 0x7) << FIRST_LANE_MONITOR,
        .lanes = module->constants->identity[ABSENT_LANES] ^ 0xffU,
        .bias_factor = BIT(factor),
        .has_thresholds = true,
    };
    if (factor == RESERVED_FACTOR)
        ret->monitors &= ~BIT(MONITOR_BIAS);
    return 0;
}

static double find_sff8472_meters(const uint8_t *identity)
{
    enum { TECHNOLOGY = 8, IS_CABLE = BIT(2) | BIT(3), METERS = 18 };

    return identity[TECHNOLOGY] & IS_CABLE ? identity[METERS] : 0;
}

/* In a module with a connector, the same byte tells how far its light can reach. */
static double find_sff8636_meters(const uint8_t *identity)
{
    enum { CONNECTOR = 130, COPPER_PIGTAIL = 0x21, INSEPARABLE = 0x23, METERS = 146 };

    return identity[CONNECTOR] == COPPER_PIGTAIL || identity[CONNECTOR] == INSEPARABLE ? identity[METERS] : 0;
}

double cmis_meters(uint8_t length)
{
    static const double tenths[] = {1, 10, 100, 1000};

    return (length & 0x3f) * tenths[length >> 6] / 10;
}

static double find_cmis_meters(const uint8_t *identity)
{
    enum { CABLE_LENGTH = 202 };

    return cmis_meters(identity[CABLE_LENGTH]);
}

static const struct layout sff8472 = {
    .identity = {MAIN_ADDRESS, 0, 8, 85},
    .values = {SFP_DIAGNOSTICS_ADDRESS, 0, 96, 10},
    .thresholds = {SFP_DIAGNOSTICS_ADDRESS, 0, 0, 40},
    .vendor = 20,
    .part = 40,
    .serial = 68,
    .value_offsets = {96, 98, 100, 102, 104},
    .threshold_offsets = {0, 8, 16, 24, 32},
    .find_abilities = find_sff8472_abilities,
    .find_meters = find_sff8472_meters,
};

static const struct layout sff8636 = {
    .identity = {MAIN_ADDRESS, 0, 130, 91},
    .values = {MAIN_ADDRESS, 0, 22, 36},
    .thresholds = {MAIN_ADDRESS, 0x03, 128, 72},
    .vendor = 148,
    .part = 168,
    .serial = 196,
    .value_offsets = {22, 26, 42, 50, 34},
    .threshold_offsets = {128, 144, 184, 192, 176},
    .find_abilities = find_sff8636_abilities,
    .find_meters = find_sff8636_meters,
};

static const struct layout cmis = {
    .identity = {MAIN_ADDRESS, 0, 129, 82},
    .values = {MAIN_ADDRESS, 0, 14, 4},
    .lane_values = {MAIN_ADDRESS, 0x11, 154, 48},
    .thresholds = {MAIN_ADDRESS, 0x02, 128, 72},
    .vendor = 129,
    .part = 148,
    .serial = 166,
    .value_offsets = {14, 16, 170, 154, 186},
    .threshold_offsets = {128, 136, 184, 176, 192},
    .find_abilities = find_cmis_abilities,
    .find_meters = find_cmis_meters,
};

/* By SFF-8024's identifier, the first byte of every module. */
static const struct module_type {
    const char *name;
    const struct layout *layout;
} types[UINT8_MAX + 1] = {
    [0x03] = {"SFP", &sff8472},    [0x0c] = {"QSFP", &sff8636},   [0x0d] = {"QSFP+", &sff8636},
    [0x11] = {"QSFP28", &sff8636}, [0x18] = {"QSFP-DD", &cmis},   [0x19] = {"OSFP", &cmis},
    [0x1b] = {"DSFP", &cmis},      [0x1e] = {"QSFP-CMIS", &cmis}, [0x1f] = {"SFP-DD", &cmis},
    [0x20] = {"SFP-CMIS", &cmis},
};

void transceiver_take_text(char text[static MODULE_TEXT_LENGTH + 1], const uint8_t *field)
{
    memcpy(text, field, MODULE_TEXT_LENGTH);
    text[MODULE_TEXT_LENGTH] = '\0';
    text_trim(text, strnlen(text, MODULE_TEXT_LENGTH));
}

/* The one at `place` in a run of big-endian 16-bit numbers. */
static double decode(enum monitor monitor, const struct module_abilities *abilities, const uint8_t *run, size_t place)
{
    int steps = run[2 * place] << 8 | run[2 * place + 1];

    if (monitor == MONITOR_TEMPERATURE && steps > INT16_MAX)
        steps -= UINT16_MAX + 1;
    return steps * (monitor == MONITOR_BIAS ? (double)abilities->bias_factor : 1) / steps_per_unit[monitor];
}

static void take_monitor(enum monitor monitor, const struct module_abilities *abilities, const uint8_t *values,
                         const uint8_t *thresholds, struct monitor_readings *ret)
{
    struct monitor_readings readings = {.lanes = monitor < FIRST_LANE_MONITOR ? 0x1 : abilities->lanes};
    bool is_blank = true;

    for (size_t lane = 0; lane < MAX_MODULE_LANES; lane++) {
        if (readings.lanes & BIT(lane))
            readings.values[lane] = decode(monitor, abilities, values, lane);
        is_blank &= readings.values[lane] == 0;
    }
    for (enum threshold threshold = 0; threshold < THRESHOLDS; threshold++)
        readings.thresholds[threshold] = decode(monitor, abilities, thresholds, threshold);
    readings.has_thresholds = readings.thresholds[HIGH_ALARM] > readings.thresholds[LOW_ALARM];

    /* Many cables leave a monitor out without saying so. One that is there has limits, even when all is dark. */
    if (!is_blank || readings.has_thresholds)
        *ret = readings;
}

static int read_monitors(const struct module *module, const struct layout *layout, struct transceiver *ret)
{
    const struct module_constants *constants = module->constants;
    const struct module_abilities *abilities = &constants->abilities;
    uint8_t values[EEPROM_PAGE_SIZE], lane_page[EEPROM_PAGE_SIZE];
    bool lanes_apart = layout->lane_values.length > 0;

    if (abilities->monitors == 0)
        return 0;
    int r = fetch(module, &layout->values, values);
    if (r == 0 && lanes_apart && abilities->monitors & LANE_MONITORS)
        r = fetch(module, &layout->lane_values, lane_page);
    if (r < 0)
        return r;

    for (enum monitor monitor = 0; monitor < MONITORS; monitor++) {
        const uint8_t *page = lanes_apart && monitor >= FIRST_LANE_MONITOR ? lane_page : values;

        if (abilities->monitors & BIT(monitor))
            take_monitor(monitor, abilities, page + layout->value_offsets[monitor],
                         constants->thresholds + layout->threshold_offsets[monitor], &ret->monitors[monitor]);
    }
    return 0;
}

static int read_identity(const struct module *module)
{
    uint8_t *identity = module->constants->identity;

    *module->constants = (struct module_constants){0};
    int r = fetch(module, &module_identifier_range, identity);
    if (r < 0)
        return r;

    const struct layout *layout = types[identity[0]].layout;
    return layout ? fetch(module, &layout->identity, identity) : -EMEDIUMTYPE;
}

/* If only the thresholds fail, the abilities are there, and the values can be read without them. */
static int read_limits(const struct module *module, const struct layout *layout)
{
    struct module_constants *constants = module->constants;
    int r = layout->find_abilities(module, &constants->abilities);

    if (r < 0 || constants->abilities.monitors == 0 || !constants->abilities.has_thresholds)
        return r;
    r = fetch(module, &layout->thresholds, constants->thresholds);
    if (r < 0)
        memset(constants->thresholds, 0, sizeof(constants->thresholds));
    /* A driver that cannot turn pages refuses this one as out of range. */
    return r == -EINVAL ? 0 : r;
}

int transceiver_read(eeprom_reader *read_eeprom, void *data, struct module_constants *constants,
                     struct transceiver *ret)
{
    const struct module module = {read_eeprom, data, constants};
    int r = constants->known ? 0 : read_identity(&module);

    *ret = (struct transceiver){0};
    if (r < 0)
        return r;

    const struct module_type *type = &types[constants->identity[0]];
    ret->type = type->name;
    transceiver_take_text(ret->vendor, constants->identity + type->layout->vendor);
    transceiver_take_text(ret->part, constants->identity + type->layout->part);
    transceiver_take_text(ret->serial, constants->identity + type->layout->serial);
    ret->meters = type->layout->find_meters(constants->identity);

    int limits_error = constants->known ? 0 : read_limits(&module, type->layout);
    r = read_monitors(&module, type->layout, ret);
    if (r == 0)
        r = limits_error;
    constants->known = r == 0;
    return r;
}

static bool layout_has(const struct layout *layout, const struct eeprom_range *range)
{
    const struct eeprom_range *ranges[] = {&layout->identity, &layout->values, &layout->lane_values,
                                           &layout->thresholds};

    FOREACH (listed, ranges)
        if (range->length > 0 && eeprom_ranges_equal(*listed, range))
            return true;
    return layout == &cmis && eeprom_ranges_equal(&cmis_abilities_range, range);
}

bool transceiver_reads(int identifier, const struct eeprom_range *range)
{
    FOREACH (type, types)
        if (type->layout && (identifier == ANY_MODULE || identifier == type - types) && layout_has(type->layout, range))
            return true;
    return eeprom_ranges_equal(&module_identifier_range, range);
}
