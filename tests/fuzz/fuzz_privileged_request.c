/* Whatever a client sends, no path leaves its folder, no module's flags are read, and only so much gets through. */
#include "lib/privileged/request.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/made_up_module.h"

static void check_range(uint8_t identifier, const struct eeprom_range *range)
{
    static struct made_up_module module;
    uint8_t bytes[LONGEST_EEPROM_RANGE];

    module.pages[0][0] = identifier;
    REQUIRE(range->length <= sizeof(bytes));
    if (transceiver_reads(identifier, range))
        REQUIRE(made_up_module_read(&module, range, bytes) == 0 && !module.flags_were_cleared);
}

/* The input is a module's identifier, the pause between requests in milliseconds, and the message. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct privileged_request request;
    struct privileged_gate gate = {0};
    uint64_t served = 0;
    usec_t now = 0;

    if (size < 2 || privileged_parse(data + 2, size - 2, &request) < 0)
        return 0;
    REQUIRE(request.kind < PRIVILEGED_KINDS);
    REQUIRE(strnlen(request.subject, sizeof(request.subject)) < sizeof(request.subject));
    REQUIRE(!strchr(request.subject, '/') && request.subject[0] != '.');
    if (request.kind == PRIVILEGED_MODULE_MEMORY)
        check_range(data[0], &request.range);

    const struct privileged_rate *rate = &privileged_rates[request.kind];
    for (unsigned i = 0; i < 2 * rate->burst; i++, now += data[1] * MILLISECOND)
        if (privileged_enter(&gate, request.kind, now) == 0) {
            served++;
            privileged_leave(&gate);
        }
    REQUIRE(served <= rate->burst + now / rate->spacing);
    return 0;
}
