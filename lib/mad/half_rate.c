#include "lib/mad/half_rate.h"

#include "lib/rdma/hardware.h"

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
    const struct hardware_board *board = board_find(board_id);

    if (board->rate == HALF_RATE) {
        limit(&survey->best, board->speed, survey->active);
        limit(&survey->enabled, board->speed, survey->active);
    }
}
