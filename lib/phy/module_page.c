#include "lib/phy/module_page.h"

#include <errno.h>
#include <math.h>

enum { CABLE_UNIDENTIFIED = 0, CABLE_PASSIVE = 3, CABLE_UNPLUGGED = 4, LAST_CABLE_KIND = 8 };
/* No power in decibels is outside these, and no limit in microwatts is inside. */
enum { LOWEST_DBM = -60, HIGHEST_DBM = 30 };

static const struct form {
    const char *name;
    bool is_cmis;
} forms[] = {
    {"QSFP28"},        {"QSFP+"},           {"SFP"},        {"QSA"}, {"backplane"},  {"SFP-DD", true},
    {"QSFP-DD", true}, {"QSFP-CMIS", true}, {"OSFP", true}, {"C2C"}, {"DSFP", true}, {"QSFP"},
};

static const struct place {
    uint8_t values, limits;
    uint8_t ability; /* its bit among those that say what the module measures */
    double steps_per_unit;
    double least, most; /* that a module which carries a link could measure */
} places[MONITORS] = {
    [MONITOR_TEMPERATURE] = {0x4c, 0x80, 0, 256, -60, 127},  [MONITOR_VOLTAGE] = {0x4e, 0x84, 1, 1e4, 1, 6},
    [MONITOR_BIAS] = {0x70, 0x90, 4, 5e5, 0, 0.5},           [MONITOR_TRANSMIT_POWER] = {0x60, 0x8c, 2, 1e6, 0, 0.05},
    [MONITOR_RECEIVE_POWER] = {0x50, 0x88, 3, 1e6, 0, 0.05},
};

int lane_map_parse(const struct mad_data *data, struct lane_map *ret)
{
    struct lane_map map = {.count = (unsigned)mad_word_bits(data, 0x0, 7, 0)};
    bool receives_apart = mad_word_bits(data, 0x0, 31, 31);
    unsigned transmitting = 0, receiving = 0;

    if (map.count == 0 || map.count > MAX_MODULE_LANES)
        return -EBADMSG;
    for (unsigned lane = 0; lane < map.count; lane++) {
        uint8_t transmit = (uint8_t)mad_word_bits(data, 4 + 4 * lane, 19, 16);
        uint8_t receive = receives_apart ? (uint8_t)mad_word_bits(data, 4 + 4 * lane, 27, 24) : transmit;

        if (MAX(transmit, receive) >= MAX_MODULE_LANES || transmitting >> transmit & 1 || receiving >> receive & 1)
            return -EBADMSG;
        transmitting |= 1U << transmit;
        receiving |= 1U << receive;
        map.transmit[lane] = transmit;
        map.receive[lane] = receive;
    }
    *ret = map;
    return 0;
}

static int signed_at(const struct mad_data *page, unsigned byte)
{
    int steps = (int)mad_field(page, byte, 16);

    return steps > INT16_MAX ? steps - UINT16_MAX - 1 : steps;
}

static double dbm_to_watts(int dbm)
{
    const double one_decibel = 1.2589254117941673;
    double watts = 1e-3;

    if (dbm < LOWEST_DBM || dbm > HIGHEST_DBM)
        return NAN;
    for (int i = 0; i < abs(dbm); i++)
        watts = dbm < 0 ? watts / one_decibel : watts * one_decibel;
    return watts;
}

/* We ask for microwatts, but older firmware ignores that and gives whole dBm. Only the high limit tells which. */
static double read_power(const struct mad_data *page, const struct place *place, unsigned byte)
{
    int high_limit = signed_at(page, place->limits);

    if (mad_field(page, place->limits, 32) == 0)
        return signed_at(page, byte) > HIGHEST_DBM ? signed_at(page, byte) / place->steps_per_unit : NAN;
    if (high_limit >= LOWEST_DBM && high_limit <= HIGHEST_DBM)
        return dbm_to_watts(signed_at(page, byte));
    return (double)mad_field(page, byte, 16) / place->steps_per_unit;
}

/* NAN if it is unknown. */
static double read_value(const struct mad_data *page, enum monitor monitor, unsigned byte)
{
    const struct place *place = &places[monitor];
    uint64_t scale = monitor == MONITOR_BIAS ? mad_word_bits(page, 0x98, 11, 10) : 0;

    if (monitor == MONITOR_TRANSMIT_POWER || monitor == MONITOR_RECEIVE_POWER)
        return read_power(page, place, byte);
    if (monitor == MONITOR_TEMPERATURE)
        return signed_at(page, byte) / place->steps_per_unit;
    return scale == 3 ? NAN : (double)(mad_field(page, byte, 16) << scale) / place->steps_per_unit;
}

static struct monitor_readings read_monitor(const struct mad_data *page, enum monitor monitor,
                                            const struct lane_map *map)
{
    const struct place *place = &places[monitor];
    const uint8_t *module_lanes = monitor == MONITOR_RECEIVE_POWER ? map->receive : map->transmit;
    bool by_lane = monitor >= FIRST_LANE_MONITOR, is_blank = true;
    struct monitor_readings readings = {
        .thresholds = {[HIGH_ALARM] = read_value(page, monitor, place->limits),
                       [LOW_ALARM] = read_value(page, monitor, place->limits + 2U),
                       [HIGH_WARNING] = NAN,
                       [LOW_WARNING] = NAN},
    };

    readings.has_thresholds = readings.thresholds[HIGH_ALARM] > readings.thresholds[LOW_ALARM];
    for (unsigned lane = 0; lane < (by_lane ? map->count : 1); lane++) {
        double value = read_value(page, monitor, place->values + (by_lane ? 2U * module_lanes[lane] : 0));

        if (value >= place->least && value <= place->most) {
            readings.lanes |= 1U << lane;
            readings.values[lane] = value;
            is_blank &= value == 0;
        }
    }
    /* The link is up, so not all of its lanes are dark. Zeros are how firmware leaves a reading out. */
    return is_blank ? (struct monitor_readings){0} : readings;
}

static uint64_t abilities_of(const struct mad_data *page)
{
    return mad_word_bits(page, 0x9c, 15, 8);
}

bool module_page_is_constant(const struct mad_data *page)
{
    return mad_word_bits(page, 0x04, 31, 28) == CABLE_PASSIVE && abilities_of(page) == 0;
}

int module_page_parse(const struct mad_data *page, const struct lane_map *map, struct transceiver *ret)
{
    static const struct form unlisted = {"other"};
    uint64_t kind = mad_word_bits(page, 0x04, 31, 28), identifier = mad_word_bits(page, 0x04, 15, 8);
    uint64_t abilities = abilities_of(page);
    uint8_t length = (uint8_t)mad_word_bits(page, 0x04, 23, 16);
    const struct form *form = identifier < LENGTH(forms) ? &forms[identifier] : &unlisted;

    if (kind > LAST_CABLE_KIND)
        return -EBADMSG;
    if (kind == CABLE_UNIDENTIFIED || kind == CABLE_UNPLUGGED)
        return -ENOMEDIUM;
    *ret = (struct transceiver){.type = form->name, .meters = form->is_cmis ? cmis_meters(length) : length};
    transceiver_take_text(ret->vendor, page->bytes + 0x14);
    transceiver_take_text(ret->part, page->bytes + 0x24);
    transceiver_take_text(ret->serial, page->bytes + 0x3c);
    /* Older firmware does not say what the module measures. */
    for (enum monitor monitor = 0; monitor < MONITORS; monitor++)
        if (abilities ? abilities >> places[monitor].ability & 1 : kind != CABLE_PASSIVE)
            ret->monitors[monitor] = read_monitor(page, monitor, map);
    return 0;
}
