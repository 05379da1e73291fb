/* The ports and what they lead to, from the running daemon or else from one poll. */
#include "daemon/shell/ports.h"
#include "daemon/cli/commands/command.h"
#include "daemon/cli/daemon.h"
#include "daemon/poll/once.h"
#include "daemon/shell/choice.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

#define DAEMON_TIMEOUT (2 * SECOND)

static bool as_json, may_ask_daemon = true;

static const struct flag flags[] = {
    {"json", NULL, NULL, flag_switch, &as_json, "Print JSON, which has more than the tables"},
    {"daemon", NULL, "true", flag_switch, &may_ask_daemon, "Ask the running daemon; --no-daemon always polls"},
    {0},
};

static int print(json_object *listing, const struct host *host, const char *target)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    keep_chosen_rows(listing, host, target);
    if (target && json_count(listing, "ports") == 0)
        return log_failure(EXIT_FAILURE, NO_SUCH_ROW, target);
    if (as_json)
        text.failed |= json_write(&(struct json_writer){0}, listing, &text) < 0;
    else
        ports_render_text(listing, &text);

    int r = text.failed ? -ENOMEM : write_fully(STDOUT_FILENO, text.data, text.size);
    return r < 0 ? log_failure(EXIT_FAILURE, "cannot write the list: %s", error_text(r)) : EXIT_SUCCESS;
}

static int print_view(const struct view *view, void *target)
{
    CLEANUP(facts_done) struct facts facts = {0};

    if (view->listing_error < 0)
        return log_failure(EXIT_FAILURE, "cannot list the devices: %s", error_text(view->listing_error));

    CLEANUP(json_release)
    json_object *listing = facts_gather(&facts, view, 0) == 0 ? ports_describe(&facts, !view->host->live) : NULL;
    if (!listing)
        return log_failure(EXIT_FAILURE, "cannot make the list: %s", error_text(-ENOMEM));
    return print(listing, view->host, *(const char **)target);
}

static int run(struct plan *plan, const char *target)
{
    CLEANUP(json_release) json_object *listing = NULL;
    int r = may_ask_daemon ? ask_daemon_for_ports(plan->host, "ports", DAEMON_TIMEOUT, &listing) : -ENOENT;

    if (r == 0)
        return print(listing, plan->host, target);
    if (r != -ENOENT)
        log_warning("the daemon does not answer (%s), so this is one poll", error_text(r));
    plan->enabled &= collectors_of_ports();
    return poll_once(plan, print_view, &target, EXIT_FAILURE);
}

const struct command ports_command = {
    .name = "ports",
    .help = "List each port's interface, PCI address, nearest GPU, address, peer and cable",
    .operand = "[DEVICE[:PORT]]",
    .flags = {flags},
    .run = run,
};
