/* The memory of a made-up pluggable module. */
#pragma once

#include <errno.h>
#include <string.h>

#include "lib/net/transceiver.h"

/* An SFP's second address stands in for a page that no module of ours uses. */
#define SFP_DIAGNOSTICS_PAGE 0x12

struct made_up_module {
    uint8_t pages[SFP_DIAGNOSTICS_PAGE + 1][256];
    int later_pages_error;
    bool flags_were_cleared;
};

static inline bool overlaps(const struct eeprom_range *range, unsigned page, unsigned first, unsigned last)
{
    return range->address == 0x50 && range->page == page && range->offset <= last &&
           range->offset + range->length > first;
}

/* An eeprom_reader that refuses what the kernel does. */
static inline int made_up_module_read(void *data, const struct eeprom_range *range, uint8_t *bytes)
{
    struct made_up_module *module = data;
    unsigned end = range->offset + range->length, identifier = module->pages[0][0];

    if (range->length == 0 || end > (range->offset < 128 ? 128 : 256) || (range->page > 0 && range->offset < 128))
        abort();
    if (range->page > 0 && module->later_pages_error)
        return module->later_pages_error;
    if (identifier >= 0x18)
        module->flags_were_cleared |= overlaps(range, 0, 8, 13) || overlaps(range, 0x11, 134, 153);
    else if (identifier >= 0x0c)
        module->flags_were_cleared |= overlaps(range, 0, 3, 21);
    memcpy(bytes, &module->pages[range->address == 0x51 ? SFP_DIAGNOSTICS_PAGE : range->page][range->offset],
           range->length);
    return 0;
}

static inline void put_words(uint8_t *place, const int *words, size_t count)
{
    FOREACH_N (word, words, count) {
        *place++ = (uint8_t)(*word >> 8);
        *place++ = (uint8_t)*word;
    }
}

#define PUT_WORDS(place, ...) put_words(place, (const int[]){__VA_ARGS__}, LENGTH(((const int[]){__VA_ARGS__})))

static inline void put_names(uint8_t *page, size_t vendor, size_t part, size_t serial)
{
    static const char fields[3][MODULE_TEXT_LENGTH + 1] = {"Made Up Optics  ", "MU-SIXTEEN-CHARS", "S0123"};

    memcpy(page + vendor, fields[0], MODULE_TEXT_LENGTH);
    memcpy(page + part, fields[1], MODULE_TEXT_LENGTH);
    memcpy(page + serial, fields[2], MODULE_TEXT_LENGTH);
}

static inline void put_thresholds(uint8_t *page, size_t temperature, size_t voltage, size_t bias, size_t transmit,
                                  size_t receive)
{
    PUT_WORDS(page + temperature, 80 * 256, -10 * 256, 70 * 256, 0);
    PUT_WORDS(page + voltage, 36000, 30000, 35000, 31000);
    PUT_WORDS(page + bias, 5000, 1000, 4500, 1500);
    PUT_WORDS(page + transmit, 30000, 700, 20000, 1400);
    PUT_WORDS(page + receive, 34000, 400, 22000, 900);
}

/* Each is at 41.5 °C and 3.3 V. Lane 0 has 7 mA of bias, sends 1 mW and receives 0.8 mW; lane 3 is dark. */
static inline void make_qsfp28(struct made_up_module *module)
{
    uint8_t *page = module->pages[0];

    *module = (struct made_up_module){.pages[0] = {0x11, [220] = 0x3c}};
    put_names(page, 148, 168, 196);
    PUT_WORDS(page + 22, 41 * 256 + 128, 0, 33000);
    PUT_WORDS(page + 34, 8000, 8100, 8200, 0, 3500, 3510, 3520, 3530, 10000, 10100, 10200, 10300);
    put_thresholds(module->pages[3], 128, 144, 184, 192, 176);
}

static inline void make_osfp(struct made_up_module *module)
{
    uint8_t *lanes = module->pages[0x11];

    *module = (struct made_up_module){.pages = {{0x19, 0x50}, {[159] = 0x03, [160] = 0x07}}};
    put_names(module->pages[0], 129, 148, 166);
    PUT_WORDS(module->pages[0] + 14, 41 * 256 + 128, 33000);
    PUT_WORDS(lanes + 154, 10000, 10100, 10200, 10300, 10400, 10500, 10600, 10700);
    PUT_WORDS(lanes + 170, 3500, 3510, 3520, 3530, 3540, 3550, 3560, 3570);
    PUT_WORDS(lanes + 186, 8000, 8100, 8200, 0, 8400, 8500, 8600, 8700);
    put_thresholds(module->pages[2], 128, 136, 184, 176, 192);
}

static inline void make_sfp(struct made_up_module *module)
{
    *module = (struct made_up_module){.pages[0] = {0x03, [92] = 0x68, [94] = 0x08}};
    put_names(module->pages[0], 20, 40, 68);
    PUT_WORDS(module->pages[SFP_DIAGNOSTICS_PAGE] + 96, 41 * 256 + 128, 33000, 3500, 10000, 8000);
    put_thresholds(module->pages[SFP_DIAGNOSTICS_PAGE], 0, 8, 16, 24, 32);
}
