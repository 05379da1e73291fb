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

/*
 * Never reads a module's latched alarm flags, because that clears them for everyone else. -EMEDIUMTYPE for an unknown
 * kind of module. After any failure, `ret` still has what was read before it.
 */
int transceiver_read(eeprom_reader *read_eeprom, void *data, struct transceiver *ret);
