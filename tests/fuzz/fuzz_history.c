#include "daemon/health/history/json.h"
#include "daemon/health/report/json.h"
#include "tests/fuzz/fuzz.h"

USES_FAMILIES(hca_device_info, hca_port_state, hca_port_rate_bytes_per_second, hca_port_symbol_errors_total,
              hca_port_link_downed_total);

static void evaluate(struct health *health, const struct view *view, instant now)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    health_evaluate(health, view, &(struct moment){now, 500000 * HOUR + (usec_t)now, "0"});
    REQUIRE(health_render_json(health, NULL, &text) == 0);

    CLEANUP(json_release) json_object *verdict = json_parse(text.data, text.size);
    REQUIRE(json_count(verdict, "findings") == health->verdict.raised_count);
}

/* Whatever state was loaded, the checks can work on it. */
static void judge_an_adapter(struct health *health, struct view view, instant now)
{
    CLEANUP(builder_done) struct builder builder = {.port = 1, .read_at = (usec_t)now};
    const struct collector *states = collectors[collector_index("port")];

    builder_set_device(&builder, "mlx5_0");
    builder_add(&builder, hca_device_info, COUNT(1), NULL);
    builder_add(&builder, hca_port_state, COUNT(PORT_ACTIVE), NULL);
    builder_add(&builder, hca_port_rate_bytes_per_second, REAL(5e10), NULL);
    builder_add(&builder, hca_port_symbol_errors_total, COUNT(5000), NULL);
    builder_add(&builder, hca_port_link_downed_total, COUNT(9), NULL);

    AUTO_FREE struct block *block = builder_seal(&builder, "");
    view.reports = &(struct report){
        .families = states->families, .family_count = states->family_count, .device = "mlx5_0", .block = block};
    view.count = 1;
    evaluate(health, &view, now);
}

static bool remembers_a_device(const struct history *history)
{
    FOREACH_N (record, RECORDS(history), RECORD_COUNT(history))
        if ((*record)->remembered && !(*record)->retired)
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct moment moment = {HOUR, 500001 * HOUR, "0"};
    const struct host host = {0};
    const struct view empty = {&host, .enabled = COLLECTOR_BIT(collector_count) - 1, .ready = true};
    CLEANUP(config_done) struct config config;
    CLEANUP(health_done) struct health health = {.config = &config, .single_poll = true};
    CLEANUP(history_done) struct history again = {0};
    CLEANUP(buffer_done) struct buffer saved = {0};

    REQUIRE(config_load(&config, NULL) == 0);
    if (history_decode(&health.history, &moment, (const char *)data, size) < 0) {
        REQUIRE(RECORD_COUNT(&health.history) == 0);
        return 0;
    }
    health_begin(&health, &moment, true);
    REQUIRE(history_encode(&health.history, &moment, &saved) == 0);
    REQUIRE(history_decode(&again, &moment, saved.data, saved.size) == 0);
    REQUIRE(remembers_a_device(&again) == remembers_a_device(&health.history));

    /* No stored time gives a lost adapter more than one grace period. */
    evaluate(&health, &empty, moment.now + (instant)config.grace);
    if (remembers_a_device(&health.history) && SILENCE_COUNT(&health.history) == 0)
        REQUIRE(health.verdict.status == STATUS_CRITICAL);
    judge_an_adapter(&health, empty, moment.now + (instant)HOUR);
    return 0;
}
