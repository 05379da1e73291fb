/* Register pages as NVIDIA's firmware would fill them. */
#pragma once

#include <string.h>

#include "lib/mad/query.h"

static inline void put_number(struct mad_data *data, unsigned byte, unsigned size, uint64_t value)
{
    for (unsigned i = size; i-- > 0; value >>= 8)
        data->bytes[byte + i] = (uint8_t)value;
}

static inline void put_pair(struct mad_data *data, unsigned byte, int first, int second)
{
    put_number(data, byte, 2, (uint16_t)first);
    put_number(data, byte + 2, 2, (uint16_t)second);
}

/* After `seconds` at 400 Gb/s, with 1000, 2000, 3000 and 4000 raw errors a second on the lanes. */
static inline struct mad_data make_bit_errors(uint64_t seconds)
{
    struct mad_data group = {0};

    put_number(&group, 0x00, 8, seconds * 1000);
    put_number(&group, 0x08, 8, seconds * 400000000000);
    put_number(&group, 0x10, 8, seconds);
    for (unsigned lane = 0; lane < 4; lane++)
        put_number(&group, 0x20 + 8 * lane, 8, seconds * 1000 * (lane + 1));
    put_number(&group, 0x68, 4, 0xff0f);
    put_number(&group, 0x7c, 8, seconds * 2);
    return group;
}

/* One bin for each number of errors that the code repairs: 1 stands for 15, and 2 for 7. */
static inline struct mad_data make_bins(unsigned code)
{
    struct mad_data bins = {{(uint8_t)(code << 4), [5] = 16}};

    for (int bin = 0; bin < (code == 1 ? 16 : 8); bin++)
        put_pair(&bins, 0x10 + 4 * (unsigned)bin, bin, bin);
    return bins;
}

/* Four lanes, from the module's lane `first`. */
static inline struct mad_data make_lane_map(unsigned first)
{
    struct mad_data map = {{[3] = 4}};

    for (unsigned lane = 0; lane < 4; lane++)
        map.bytes[5 + 4 * lane] = (uint8_t)(first + lane);
    return map;
}

/* A 30 m OSFP cable at 41.5 °C and 3.3 V. Its lane n has 7 + n mA of bias, sends 1000 + n µW and receives 800 + n. */
static inline struct mad_data make_module_page(void)
{
    static const char names[3][16] = {"Made Up Optics  ", "MU-SIXTEEN-CHARS", "S0123           "};
    struct mad_data page = {{[4] = 0x10, 0x40 | 30, 8, [0x9e] = 0x1f}};

    memcpy(page.bytes + 0x14, names[0], 16);
    memcpy(page.bytes + 0x24, names[1], 16);
    memcpy(page.bytes + 0x3c, names[2], 16);
    put_pair(&page, 0x4c, 41 * 256 + 128, 33000);
    for (unsigned lane = 0; lane < 8; lane++) {
        put_number(&page, 0x50 + 2 * lane, 2, 800 + lane);
        put_number(&page, 0x60 + 2 * lane, 2, 1000 + lane);
        put_number(&page, 0x70 + 2 * lane, 2, 3500 + 500 * lane);
    }
    put_pair(&page, 0x80, 80 * 256, -10 * 256);
    put_pair(&page, 0x84, 36000, 30000);
    put_pair(&page, 0x88, 3400, 40);
    put_pair(&page, 0x8c, 3000, 70);
    put_pair(&page, 0x90, 10000, 1000);
    return page;
}

static inline struct mad_data make_last_drop(unsigned blamed, unsigned intent, uint8_t local, uint8_t remote)
{
    return (struct mad_data){{[3] = (uint8_t)(intent << 4 | blamed), [7] = local, [11] = remote}};
}
