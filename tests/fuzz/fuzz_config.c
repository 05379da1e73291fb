#include "daemon/health/config.h"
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
    for (size_t i = 0; i < check_count; i++) {
        REQUIRE(config.severities[i] <= STATUS_CRITICAL);
        REQUIRE(!checks[i]->validate || !checks[i]->validate(config.settings[i]));
        for (const struct check_key *key = checks[i]->keys; key && key->name; key++) {
            const void *value = (const char *)config.settings[i] + key->offset;

            REQUIRE(key->parse != value_window || *(const usec_t *)value >= MILLISECOND);
            REQUIRE(key->parse != value_count || *(const uint64_t *)value >= 1);
            REQUIRE(key->parse != value_ratio || (*(const double *)value >= 0 && *(const double *)value <= 1));
        }
    }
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
