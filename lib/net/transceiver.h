/* Decodes the memory of a pluggable module: SFF-8472 (SFP), SFF-8636 (QSFP) and CMIS (QSFP-DD, OSFP and later). */
#pragma once

#include "lib/util/base.h"

#define MAX_MODULE_LANES 8
#define MODULE_TEXT_LENGTH 16

/* It lies within one half of a page. */
struct eeprom_range {
    uint8_t address; /* on the I2C bus */
    uint8_t page, offset, length;
};

#define EEPROM_PAGE_SIZE 256
#define LONGEST_EEPROM_RANGE (EEPROM_PAGE_SIZE / 2)

static inline bool eeprom_ranges_equal(const struct eeprom_range *a, const struct eeprom_range *b)
{
    return a->address == b->address && a->page == b->page && a->offset == b->offset && a->length == b->length;
}

/* What is read first of any module. Its first byte is the identifier, which tells the standard. */
extern const struct eeprom_range module_identifier_range;

#define ANY_MODULE (-1)
/* Whether transceiver_read() may ask a module with this identifier for just that range. */
bool transceiver_reads(int identifier, const struct eeprom_range *range);

typedef int eeprom_reader(void *data, const struct eeprom_range *range, uint8_t *bytes);

enum monitor {
    MONITOR_TEMPERATURE,
    MONITOR_VOLTAGE,
    MONITOR_BIAS,
    MONITOR_TRANSMIT_POWER,
    MONITOR_RECEIVE_POWER,
    MONITORS
};
#define FIRST_LANE_MONITOR MONITOR_BIAS

/* In the order in which modules hold them. */
enum threshold { HIGH_ALARM, LOW_ALARM, HIGH_WARNING, LOW_WARNING, THRESHOLDS };

/* Degrees Celsius, volts, amperes or watts. */
struct monitor_readings {
    unsigned lanes; /* a bit for each value that is known; only bit 0 for the module's temperature and voltage */
    double values[MAX_MODULE_LANES];
    bool has_thresholds;
    double thresholds[THRESHOLDS]; /* NAN for one that is not known */
};

struct transceiver {
    const char *type; /* such as QSFP28; NULL if it was not identified */
    char vendor[MODULE_TEXT_LENGTH + 1], part[MODULE_TEXT_LENGTH + 1], serial[MODULE_TEXT_LENGTH + 1];
    double meters; /* of a cable that does not come apart from the module; otherwise 0 */
    struct monitor_readings monitors[MONITORS];
};

/* From a field that is padded with spaces. */
void transceiver_take_text(char text[static MODULE_TEXT_LENGTH + 1], const uint8_t *field);
/* From the byte in which CMIS gives a cable's length. */
double cmis_meters(uint8_t length);

/* What a module says that it can measure. */
struct module_abilities {
    unsigned monitors, lanes; /* a bit for each */
    unsigned bias_factor;
    bool has_thresholds;
};

/* What cannot change while a module stays plugged in. Zero it whenever the module may have been changed. */
struct module_constants {
    bool known;
    /* The lower half of the main address, and the upper half of its page 0. */
    uint8_t identity[EEPROM_PAGE_SIZE];
    uint8_t thresholds[EEPROM_PAGE_SIZE];
    struct module_abilities abilities;
};

/*
 * Reads only the monitors if `constants` are known. Never reads a module's latched alarm flags, because that clears
 * them for everyone else. -EMEDIUMTYPE for an unknown kind of module. After any failure, `ret` still has what was read
 * before it.
 */
int transceiver_read(eeprom_reader *read_eeprom, void *data, struct module_constants *constants,
                     struct transceiver *ret);
