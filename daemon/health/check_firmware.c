/* Whether an adapter's firmware is that of its twins, or of the site. */
#include <ctype.h>
#include <strings.h>

#include "daemon/health/judge.h"

/* Number by number, so that 16.35.506 is the 16.35.0506 that the driver prints. */
static int compare_versions(const char *a, const char *b)
{
    while (*a || *b) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            char *a_end, *b_end;
            unsigned long long first = strtoull(a, &a_end, 10), second = strtoull(b, &b_end, 10);

            if (first != second)
                return first < second ? -1 : 1;
            a = a_end;
            b = b_end;
        } else if (*a++ != *b++) {
            return (unsigned char)a[-1] - (unsigned char)b[-1];
        }
    }
    return 0;
}

static bool is_comparable(const struct device_facts *device)
{
    return device->board_id && device->firmware && !device->is_virtual;
}

static struct board *find_board(const struct buffer *boards, const char *id)
{
    FOREACH_N (board, BUFFER_ITEMS(boards, struct board), BUFFER_COUNT(boards, struct board))
        if (equal(board->newest->board_id, id))
            return board;
    return NULL;
}

void list_boards(const struct facts *facts, struct buffer *boards)
{
    FOREACH_N (device, facts->devices, facts->device_count) {
        if (!is_comparable(device))
            continue;

        struct board *board = find_board(boards, device->board_id);
        if (!board) {
            buffer_add(boards, &(struct board){device, 1}, sizeof(struct board));
            continue;
        }
        board->count++;
        if (compare_versions(device->firmware, board->newest->firmware) > 0)
            board->newest = device;
    }
}

static bool is_allowed(const struct baseline *baseline, const char *firmware)
{
    FOREACH_N (version, baseline->versions.items, baseline->versions.count)
        if (compare_versions(*version, firmware) == 0 || pattern_matches(*version, firmware))
            return true;
    return baseline->minimum && compare_versions(firmware, baseline->minimum) >= 0;
}

static void check_baseline(const struct subject *s, const struct baseline *baseline)
{
    CLEANUP(buffer_done) struct buffer allowed = {0};

    if (is_allowed(baseline, s->device->firmware)) {
        pass(s, CHECK_FIRMWARE);
        return;
    }
    FOREACH_N (version, baseline->versions.items, baseline->versions.count)
        buffer_printf(&allowed, "%s%s", allowed.size ? " or " : "", *version);
    if (baseline->minimum)
        buffer_printf(&allowed, "%sat least %s", allowed.size ? " or " : "", baseline->minimum);
    fault(s, CHECK_FIRMWARE, STATUS_WARNING, "has firmware %s; the baseline for %s is %s. Install that.",
          s->device->firmware, s->device->board_id, buffer_text(&allowed));
}

void check_firmware(const struct subject *s, const struct buffer *boards)
{
    const struct device_facts *device = s->device;

    if (!is_comparable(device))
        return;
    FOREACH_N (baseline, s->config->baselines.items, s->config->baselines.count)
        if (strcasecmp(baseline->board_id, device->board_id) == 0) {
            check_baseline(s, baseline);
            return;
        }

    const struct board *board = find_board(boards, device->board_id);
    if (!board || board->count < 2)
        return;
    if (compare_versions(device->firmware, board->newest->firmware) < 0)
        fault(s, CHECK_FIRMWARE, STATUS_WARNING,
              "has firmware %s; %s, of the same board id %s, has %s. Install one version on both.", device->firmware,
              board->newest->name, device->board_id, board->newest->firmware);
    else
        pass(s, CHECK_FIRMWARE);
}
