/* A sysfs value, through every parser that may meet it and on into the exposition. */
#include <math.h>
#include <unistr.h>

#include "lib/metrics/exposition.h"
#include "lib/rdma/counter_names.h"
#include "lib/rdma/port_status.h"
#include "tests/fuzz/fuzz.h"

static void check_as_label(const char *text)
{
    static const struct family family = {PER_DEVICE, GAUGE, "a", "A.", {"b"}};
    CLEANUP(builder_done) struct builder builder = {0};
    CLEANUP(buffer_done) struct buffer out = {0};
    size_t lines = 0, quotes = 0;

    builder_set_device(&builder, text);
    builder_add(&builder, &family, COUNT(1), LABELS(text));
    AUTO_FREE struct block *block = builder_seal(&builder, text);
    REQUIRE(exposition_render(&out, (const struct block *[]){block}, 1) == 0);
    REQUIRE(!u8_check((const uint8_t *)out.data, out.size));
    for (const char *at = buffer_text(&out); *at; at += *at == '\\' ? 2 : 1) {
        lines += *at == '\n';
        quotes += *at == '"';
    }
    REQUIRE(lines == 3 && quotes == 4);
}

static void check_as_counter_name(const char *text, bool is_gauge)
{
    char stem[METRIC_STEM_SIZE];

    counter_name_stem(text, is_gauge, stem);
    REQUIRE(*stem && !stem[strspn(stem, "abcdefghijklmnopqrstuvwxyz0123456789_")]);
    REQUIRE(!strstr(stem, "__") && !strstr(stem, "_ms_") && !ends_with(stem, "_bits") && !ends_with(stem, "_"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = as_text(data, size);
    struct nominal_rate rate;
    uint64_t number;

    check_as_label(text);
    text_trim(text, strlen(text));
    check_as_counter_name(text, size % 2);
    if (text_to_u64(text, &number) == 0)
        REQUIRE(!text[strspn(text, "0123456789abcdefABCDEFxX")]);
    if (link_parse_rate(text, &rate) == 0)
        REQUIRE(isfinite(rate.bytes_per_second) && rate.bytes_per_second >= 0 &&
                (rate.speed == SPEED_UNKNOWN || link_data_rate(rate.speed, rate.lanes) > 0));
    REQUIRE(parse_port_state(text) < 1000);
    return 0;
}
