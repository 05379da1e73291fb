#include <math.h>

#include "daemon/poll/cadence.h"
#include "tests/unit/suite.h"

#define INTERVAL (5 * SECOND)
#define JITTER (10 * MILLISECOND)

START_TEST(polls_fall_on_the_wall_clock)
{
    struct cadence cadence;

    cadence_init(&cadence, INTERVAL, 0);
    ck_assert_uint_eq(cadence_next_poll(&cadence, 1001 * SECOND), 1005 * SECOND);
    ck_assert_uint_eq(cadence_next_poll(&cadence, 1005 * SECOND + 300), 1010 * SECOND);
    /* A timer that is a little early does not repeat its poll. */
    ck_assert_uint_eq(cadence_next_poll(&cadence, 1005 * SECOND - 300), 1010 * SECOND);
}

/* The largest change in the age of the data that any scraper sees, over half an hour of 15 s scrapes. */
static double worst_change_of_age(const usec_t *phases, size_t count, bool adapt)
{
    struct cadence cadence;
    double first_age[2] = {0}, worst = 0;

    cadence_init(&cadence, INTERVAL, 0);
    for (usec_t poll = 0; poll < 360; poll++) {
        cadence_begin_poll(&cadence, poll * INTERVAL);
        usec_t delay = cadence.delay;

        ck_assert_uint_le(delay, SECOND);
        for (size_t i = 0; poll % 3 == 0 && i < count; i++) {
            usec_t since_poll = phases[i] + random_below(JITTER);
            bool published = since_poll >= delay;
            double age = to_seconds(since_poll + (published ? 0 : INTERVAL));

            if (poll == 0)
                first_age[i] = age;
            worst = fmax(worst, fabs(age - first_age[i]));
            if (adapt)
                cadence_note_scrape(&cadence, since_poll, published);
        }
    }
    return worst;
}

START_TEST(a_scrapers_data_keeps_its_age_at_every_phase)
{
    double worst_when_fixed = 0;

    for (usec_t phase = 0; phase < 1200 * MILLISECOND; phase += 3 * MILLISECOND) {
        ck_assert_double_le(worst_change_of_age(&phase, 1, true), to_seconds(JITTER));
        worst_when_fixed = fmax(worst_when_fixed, worst_change_of_age(&phase, 1, false));
    }
    /* Without adapting, some phase is a whole interval out. */
    ck_assert_double_gt(worst_when_fixed, 4.9);
}

START_TEST(so_does_that_of_a_pair_of_scrapers)
{
    for (int trial = 0; trial < 500; trial++) {
        usec_t first = random_below(SECOND);
        usec_t phases[] = {first, first + 3 * JITTER + random_below(SECOND / 2)};

        ck_assert_double_le(worst_change_of_age(phases, 2, true), to_seconds(JITTER));
    }
}

START_TEST(a_scraper_that_has_gone_is_forgotten)
{
    struct cadence cadence;

    cadence_init(&cadence, INTERVAL, 0);
    cadence_begin_poll(&cadence, 0);
    cadence_note_scrape(&cadence, 400 * MILLISECOND, false);
    cadence_begin_poll(&cadence, 5 * MINUTE);
    ck_assert_uint_eq(cadence.delay, 700 * MILLISECOND);
    cadence_begin_poll(&cadence, 10 * MINUTE);
    ck_assert_uint_eq(cadence.delay, 500 * MILLISECOND);
}

SUITE("cadence", polls_fall_on_the_wall_clock, a_scrapers_data_keeps_its_age_at_every_phase,
      so_does_that_of_a_pair_of_scrapers, a_scraper_that_has_gone_is_forgotten)
