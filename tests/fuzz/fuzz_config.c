#include "daemon/config/config.h"
#include "tests/fuzz/fuzz.h"

static void require_selector(const struct selector *selector)
{
    REQUIRE(selector->port >= NO_PORT && selector->port <= MAX_PORT);
    REQUIRE(!selector->device || *selector->device);
    (void)selector_matches(selector, "mlx5_0", "0000:3b:00.0", 1);
}

/* A file is refused with a line number, or gives values that the checks can divide by and index with. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(config_done) struct config config;

    if (config_parse(&config, "f", data, size) < 0) {
        REQUIRE(starts_with(config.document.error, "f:") && strtol(config.document.error + 2, NULL, 10) >= 1);
        return 0;
    }
    REQUIRE(config.flaps.warning >= 1 && config.flaps.warning <= config.flaps.critical);
    REQUIRE(config.flaps.critical <= MAX_FLAPS && config.flaps.window > 0 && config.pauses.window > 0);
    REQUIRE(config.errors.window >= MILLISECOND && config.errors.minimum >= 1 && config.loopback.runs >= 1);
    REQUIRE(config.errors.warning >= 0 && config.errors.warning <= config.errors.critical &&
            config.errors.critical <= 1);
    FOREACH (interval, config.intervals)
        REQUIRE(*interval == 0 || (*interval >= 100 * MILLISECOND && *interval <= 24 * HOUR));
    FOREACH_N (rule, config.ports.items, config.ports.count) {
        require_selector(&rule->selector);
        REQUIRE(rule->rate >= 0 && rule->lanes <= 12 && rule->speed <= SPEED_UNKNOWN);
    }
    FOREACH_N (silence, config.silences.items, config.silences.count) {
        require_selector(&silence->selector);
        REQUIRE(silence->checks != 0);
    }
    FOREACH_N (baseline, config.baselines.items, config.baselines.count)
        REQUIRE(baseline->board_id && (baseline->minimum || baseline->versions.count > 0));
    return 0;
}
