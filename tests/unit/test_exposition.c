#include <math.h>

#include "lib/metrics/exposition.h"
#include "tests/unit/suite.h"

static const struct family per_port = {PER_PORT, COUNTER, "b_total", "Bees.", {"kind", "note"}};
static const struct family per_node = {PER_NODE, GAUGE, "a", "Ants."};

static struct block *block_for(const char *device, uint64_t count, const char *const *labels)
{
    CLEANUP(builder_done) struct builder builder = {.port = 2};

    builder_set_device(&builder, device);
    builder_add(&builder, &per_port, COUNT(count), labels);
    return builder_seal(&builder, "");
}

static struct block *block_of(double number)
{
    CLEANUP(builder_done) struct builder builder = {0};

    builder_add(&builder, &per_node, REAL(number), NULL);
    return builder_seal(&builder, "");
}

START_TEST(families_are_whole_sorted_and_escaped)
{
    AUTO_FREE struct block *first = block_for("x\"\\", UINT64_MAX, LABELS("", "two\nlines"));
    AUTO_FREE struct block *second = block_of(-1.25), *third = block_for("y", 0, LABELS(NULL, "n"));
    CLEANUP(buffer_done) struct buffer out = {0};

    ck_assert_int_eq(exposition_render(&out, (const struct block *[]){first, second, third}, 3), 0);
    ck_assert_str_eq(
        buffer_text(&out),
        "# HELP a Ants.\n# TYPE a gauge\na -1.25\n"
        "# HELP b_total Bees.\n# TYPE b_total counter\n"
        "b_total{device=\"x\\\"\\\\\",port=\"2\",kind=\"\",note=\"two\\\\x0alines\"} 18446744073709551615\n"
        "b_total{device=\"y\",port=\"2\",note=\"n\"} 0\n");
}

START_TEST(what_is_not_a_number_is_absent)
{
    AUTO_FREE struct block *undefined = block_of(NAN), *endless = block_of(INFINITY);

    ck_assert_uint_eq(undefined->count + endless->count, 0);
}

static double random_real(int kind)
{
    uint64_t bits = random_u64();
    double any;

    memcpy(&any, &bits, sizeof(any));
    if (kind == 0)
        return isfinite(any) ? any : 0;
    return (double)(bits >> random_below(64)) / (kind == 1 ? 1e6 : -1e3);
}

START_TEST(every_real_reads_back_exactly)
{
    for (int trial = 0; trial < 60000; trial++) {
        double number = random_real(trial % 3);
        AUTO_FREE struct block *block = block_of(number);
        CLEANUP(buffer_done) struct buffer out = {0};
        char *end;

        (void)exposition_render(&out, (const struct block *[]){block}, 1);
        if (strtod(strrchr(buffer_text(&out), ' '), &end) != number || *end != '\n')
            ck_abort_msg("%a became %s", number, buffer_text(&out));
    }
}

SUITE("exposition", families_are_whole_sorted_and_escaped, what_is_not_a_number_is_absent,
      every_real_reads_back_exactly)
