#include <math.h>
#include <stdio.h>

#include "daemon/shell/layout.h"
#include "daemon/shell/movement.h"
#include "lib/util/columns.h"
#include "tests/unit/suite.h"

static bool take(struct activity *activity, int reader, int sequence, const char *ports)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    buffer_printf(&text, "{\"reader\": %d, \"sequence\": %d, \"time\": %d, \"poll_interval\": 5, \"ports\": [%s]}",
                  reader, sequence, 1000 * reader + sequence, ports);
    CLEANUP(json_release) json_object *frame = json_parse(text.data, text.size);
    ck_assert_ptr_nonnull(frame);
    return activity_take(activity, frame);
}

#define MOVED(count) "{\"device\": \"mlx5_0\", \"port\": 1, \"moved\": {\"symbol_errors\": " #count "}}"

static double rise(const struct activity *activity)
{
    return BUFFER_ITEMS(&activity->movers, struct mover)->rise;
}

START_TEST(only_what_moved_while_we_watched_is_counted)
{
    CLEANUP(activity_done) struct activity activity = {0};

    ck_assert(take(&activity, 1, 40, MOVED(100)));
    ck_assert_double_eq(rise(&activity), 0);
    ck_assert(take(&activity, 1, 41, MOVED(103)));
    ck_assert(!take(&activity, 1, 41, MOVED(103)));
    ck_assert_double_eq(rise(&activity), 3);

    /* The driver is reloaded. */
    ck_assert(take(&activity, 1, 42, ""));
    ck_assert(take(&activity, 1, 43, MOVED(200)));
    ck_assert_double_eq(rise(&activity), 203);

    /* A reader that ran for someone else takes over, and then one that starts for us. */
    ck_assert(take(&activity, 2, 9, MOVED(5000)));
    ck_assert(!take(&activity, 3, 0, ""));
    ck_assert(take(&activity, 3, 1, MOVED(7)));
    ck_assert_double_eq(rise(&activity), 210);
}

static void add_random_port(struct buffer *ports, int number, int sequence)
{
    static const char *const names[] = {"mlx5_", "a_name_that_is_longer_than_any_sensible_one_", "交换机",
                                        "\\u001b[2J"};

    buffer_printf(ports,
                  "%s{\"device\": \"%s%d\", \"port\": 1, \"active\": %s, \"state\": \"Down\", \"rate\": 5e10, "
                  "\"received\": %ju, \"wait_ticks\": %ju, \"moved\": {\"link_downed\": %d}}",
                  number > 0 ? "," : "", names[number % 4], number, random_below(8) ? "true" : "false",
                  (uintmax_t)random_below(UINT64_C(1) << 37), (uintmax_t)(random_u64() >> random_below(64)),
                  number % 3 ? 0 : sequence);
}

START_TEST(any_screen_is_filled_exactly_and_holds_only_text)
{
    for (int round = 0; round < 300; round++) {
        CLEANUP(activity_done) struct activity activity = {0};
        CLEANUP(buffer_done) struct buffer out = {0};
        struct viewport viewport = {1 + (int)random_below(300), 1 + (int)random_below(70),
                                    (enum order)random_below(ORDERS), (int)random_below(200) - 50};
        int count = (int)random_below(120), rows = 0;

        for (int sequence = 1; sequence <= 2; sequence++) {
            CLEANUP(buffer_done) struct buffer ports = {0};

            for (int i = 0; i < count; i++)
                add_random_port(&ports, i, sequence);
            take(&activity, 1, sequence, buffer_text(&ports));
        }
        layout_screen(&activity, "node17", &viewport, &out);
        ck_assert_ptr_null(strchr(buffer_text(&out), '\033'));
        for (char *rest = out.data, *line; *(line = strsep(&rest, "\n")); rows++)
            ck_assert_int_eq(text_width(line + 1), viewport.width);
        ck_assert_int_eq(rows, viewport.height);
        ck_assert(viewport.first_port >= 0 && viewport.first_port + viewport.port_rows <= count);
    }
}

START_TEST(eighty_columns_hold_a_whole_row)
{
    CLEANUP(activity_done) struct activity activity = {0};
    CLEANUP(buffer_done) struct buffer out = {0};

    take(&activity, 1, 1,
         "{\"device\": \"mlx5_0\", \"port\": 1, \"state\": \"Polling\"},"
         "{\"device\": \"mlx5_bond_0\", \"port\": 1, \"active\": true, \"rate\": 2e11, \"received\": 2e11,"
         " \"transmitted\": 5e10, \"paused_share\": 1}");
    layout_screen(&activity, "node17", &(struct viewport){80, 24, BY_TRAFFIC}, &out);
    ck_assert_ptr_nonnull(strstr(buffer_text(&out),
                                 "\n mlx5_bond_0:1  1600.0 1600.0 [########100%]  400.0 [###      25%] paused=100.0% "
                                 "\n mlx5_0:1       Polling "));
}

static const struct family errors = {PER_PORT, COUNTER, "hca_port_hw_out_of_buffer_total"};
static const struct family bytes = {PER_PORT, COUNTER, "hca_port_receive_bytes_total"};

static void poll_totals(struct movement *movement, usec_t read_at, uint64_t total)
{
    CLEANUP(builder_done) struct builder builder = {.read_at = read_at};

    builder_add(&builder, &errors, COUNT(total), NULL);
    builder_add(&builder, &bytes, COUNT(total), NULL);
    AUTO_FREE struct block *block = builder_seal(&builder, "");
    movement_begin(movement);
    FOREACH_N (sample, block->samples, block->count)
        movement_take(movement, block, sample);
}

START_TEST(rates_come_from_new_readings_and_traffic_is_no_news)
{
    CLEANUP(movement_done) struct movement movement = {0};
    CLEANUP(json_release) json_object *port = json_object_new_object();

    poll_totals(&movement, SECOND, 1000);
    ck_assert(isnan(movement_rate(&movement, bytes.name)));
    poll_totals(&movement, 6 * SECOND, 1050);
    poll_totals(&movement, 6 * SECOND, 1050);
    ck_assert_double_eq(movement_rate(&movement, bytes.name), 10);
    poll_totals(&movement, 11 * SECOND, 2);
    ck_assert(isnan(movement_rate(&movement, bytes.name)));
    poll_totals(&movement, 16 * SECOND, 5);
    movement_begin(&movement);
    ck_assert(isnan(movement_rate(&movement, bytes.name)));

    movement_add_json(&movement, &(struct json_writer){0}, port);
    ck_assert_str_eq(json_object_to_json_string(port), "{ \"moved\": { \"out_of_buffer\": 53 } }");
}

SUITE("top", only_what_moved_while_we_watched_is_counted, any_screen_is_filled_exactly_and_holds_only_text,
      eighty_columns_hold_a_whole_row, rates_come_from_new_readings_and_traffic_is_no_news)
