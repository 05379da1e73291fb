#include "daemon/health/once.h"

void health_note_load(struct health *health, const struct state *state, int result)
{
    health->history_is_unread = result < 0 && !state_is_refused(result);
    health->notes[NOTE_HISTORY_LOAD][0] = '\0';
    if (result < 0)
        state_describe_failure(state, result, health->notes[NOTE_HISTORY_LOAD], SENTENCE_SIZE);
}

void health_evaluate_once(struct health *health, const struct view *view, const char *directory)
{
    struct state state;

    state_init(&state, directory, view->host);
    health_note_load(health, &state, state_load(&state, &health->history));

    const struct moment moment = state_now(&state);
    health->single_poll = true;
    /* With no history at all, there is no daemon to wait for. */
    health_begin(health, &moment, *moment.boot_id && *health->history.boot_id);
    health_evaluate(health, view, &moment);
}
