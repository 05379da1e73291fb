#include "lib/mad/half_rate.h"

#include "lib/util/text.h"

/* Each has this speed on two lanes, or the one below it on four. */
static const struct {
    const char *board_id;
    enum link_speed speed;
} boards[] = {
    {"MT_0000000222", SPEED_HDR}, /* MCX653105A-ECA */
    {"MT_0000000237", SPEED_HDR}, /* MCX653105A-EFA */
    {"MT_0000000834", SPEED_NDR}, /* MCX755106AS-HEA */
    {"MT_0000000844", SPEED_NDR}, /* MCX75310AAS-HEA */
    {"MT_0000000884", SPEED_NDR}, /* BlueField-3 B3220 */
    {"MT_0000001045", SPEED_NDR}, /* MCX755106AC-HEA */
};

static bool is_full_rate(struct link_mode mode, enum link_speed speed)
{
    return mode.speed == speed && mode.lanes == 4;
}

/* Of the two ways, the one that the link has taken, so that a link at the card's best is not told to change. */
static void limit(struct link_mode *mode, enum link_speed speed, struct link_mode active)
{
    if (is_full_rate(*mode, speed) && !is_full_rate(active, speed))
        *mode = active.lanes < 4 ? (struct link_mode){speed, 2} : (struct link_mode){speed - 1, 4};
}

void survey_limit_to_board(struct survey *survey, const char *board_id)
{
    FOREACH (board, boards)
        if (equal(board->board_id, board_id)) {
            limit(&survey->best, board->speed, survey->active);
            limit(&survey->enabled, board->speed, survey->active);
        }
}
