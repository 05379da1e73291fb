/* Whatever attributes devlink's replies hold, a version that is accepted is a whole, plausible string. */
#include "lib/node/devlink.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct firmware_versions versions;
    struct reporter_reading reading;
    struct nldev_fields fields;

    nldev_parse(data, size, &fields);
    REQUIRE(devlink_take_reporter(&fields, &reading) <= 0);
    if (devlink_take_versions(&fields, &versions) == 0) {
        REQUIRE(*versions.running && strnlen(versions.running, FIRMWARE_VERSION_SIZE) < FIRMWARE_VERSION_SIZE);
        REQUIRE(*versions.stored && strnlen(versions.stored, FIRMWARE_VERSION_SIZE) < FIRMWARE_VERSION_SIZE);
        REQUIRE(strcmp(versions.stored, "255.255.65535") != 0);
    }
    return 0;
}
