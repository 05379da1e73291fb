/*
 * Cards that are sold for half a port's rate, such as HDR100. They list their fastest speed and their greatest width as
 * supported, but cannot have both at once, and nothing that the port reports says so.
 */
#pragma once

#include "lib/mad/survey.h"

/* Lowers the best and the enabled mode to what that board can do, if it is known to be such a card. */
void survey_limit_to_board(struct survey *survey, const char *board_id);
