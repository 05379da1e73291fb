/* Any module's memory. The input is a kind of module, an error for its later pages, and (page, offset, byte) edits. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/made_up_module.h"

/* The most that 16 bits can say, in base units. */
static const double highest[MONITORS] = {128, 6.5535, 4 * 0.13107, 6.5535e-3, 6.5535e-3};

static void require_in_range(enum monitor monitor, double value)
{
    REQUIRE(value <= highest[monitor] && value >= (monitor == MONITOR_TEMPERATURE ? -128 : 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const makers[])(struct made_up_module *) = {make_sfp, make_qsfp28, make_osfp};
    static const uint8_t pages[] = {0, 1, 2, 3, 0x11, SFP_DIAGNOSTICS_PAGE};
    static const int errors[] = {0, -EINVAL, -EIO};
    struct made_up_module module;
    struct transceiver decoded;

    if (size < 2)
        return 0;
    makers[data[0] % LENGTH(makers)](&module);
    module.later_pages_error = errors[data[1] % LENGTH(errors)];
    for (size_t i = 2; i + 3 <= size; i += 3)
        module.pages[pages[data[i] % LENGTH(pages)]][data[i + 1]] = data[i + 2];

    int r = transceiver_read(made_up_module_read, &module, &(struct module_constants){0}, &decoded);
    REQUIRE(r == 0 || r == -EMEDIUMTYPE || r == module.later_pages_error);
    REQUIRE(!decoded.type == (r == -EMEDIUMTYPE));
    REQUIRE(!module.flags_were_cleared);
    REQUIRE(strlen(decoded.vendor) <= MODULE_TEXT_LENGTH && strlen(decoded.part) <= MODULE_TEXT_LENGTH &&
            strlen(decoded.serial) <= MODULE_TEXT_LENGTH);
    for (enum monitor monitor = 0; monitor < MONITORS; monitor++) {
        const struct monitor_readings *readings = &decoded.monitors[monitor];

        REQUIRE(readings->lanes <= (monitor < FIRST_LANE_MONITOR ? 0x1 : 0xff));
        FOREACH (value, readings->values)
            require_in_range(monitor, *value);
        FOREACH (threshold, readings->thresholds)
            require_in_range(monitor, *threshold);
    }
    return 0;
}
