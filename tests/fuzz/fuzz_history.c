#include "daemon/health/health.h"
#include "daemon/health/history/json.h"
#include "lib/util/json.h"
#include "tests/fuzz/fuzz.h"

/* Whatever is loaded lies in the past, and can be judged: on a node with no device, as gone. */
static void require_usable(struct health *health, instant now)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    const struct host host = {0};
    const struct view view = {&host, .enabled = COLLECTOR_BIT(collector_count) - 1, .ready = true};

    FOREACH_N (record, RECORDS(&health->history), RECORD_COUNT(&health->history)) {
        REQUIRE((*record)->pcie_error_at <= now);
        FOREACH_N (port, PORTS(*record), PORT_COUNT(*record))
            FOREACH_N (flap, port->flaps, port->flap_count)
                REQUIRE(flap->at <= now && flap->drops > 0);
    }
    health_evaluate(health, &view, now);
    REQUIRE(health->status == (RECORD_COUNT(&health->history) > 0 ? STATUS_CRITICAL : STATUS_HEALTHY));
    REQUIRE(health_render_json(health, &text) == 0);

    CLEANUP(json_release) json_object *verdict = json_parse(text.data, text.size);
    REQUIRE(json_count(verdict, "findings") == health->raised_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct moment moment = {HOUR, 500001 * HOUR, "0"};
    CLEANUP(health_done) struct health health = {.config = &default_config, .single_poll = true};
    CLEANUP(history_done) struct history again = {0};
    CLEANUP(buffer_done) struct buffer saved = {0};

    if (history_decode(&health.history, &moment, (const char *)data, size) < 0) {
        REQUIRE(RECORD_COUNT(&health.history) == 0);
        return 0;
    }
    health_begin(&health, moment.now, moment.boot_id);
    REQUIRE(history_encode(&health.history, &moment, &saved) == 0);
    REQUIRE(history_decode(&again, &moment, saved.data, saved.size) == 0);
    REQUIRE(RECORD_COUNT(&again) == RECORD_COUNT(&health.history));
    require_usable(&health, moment.now);
    return 0;
}
