#include "daemon/web/renewal.h"

#include <errno.h>

#include "daemon/poll/background.h"
#include "daemon/poll/timer.h"
#include "lib/util/log.h"

/* Reading the files, unlike inotify, also works on NFS and through the links that Kubernetes swaps. */
#define LOOK_INTERVAL (10 * SECOND)
/* A change counts once it has stood for this long, so that files being written are not taken for new ones. */
#define SETTLING_TIME (200 * MILLISECOND)

struct renewal {
    const char *path;
    renewal_handler *adopt;
    void *adopt_data;
    sd_event_source *timer;
    usec_t looked_at;

    struct background background;
    /* The background work's, while it is under way. */
    struct digest judged, unsettled; /* fingerprints: of what we last adopted or refused, and last saw */
    bool is_settling;
    struct web_config *found;
    int result;
};

static void look(void *data)
{
    struct renewal *renewal = data;
    struct web_config *config = web_config_new();

    if (!config)
        return;

    int r = web_config_read(config, renewal->path);
    bool changed = !digests_equal(&config->fingerprint, &renewal->judged);
    bool settled = renewal->is_settling && digests_equal(&config->fingerprint, &renewal->unsettled);

    renewal->unsettled = config->fingerprint;
    renewal->is_settling = changed && !settled;
    if (changed && settled) {
        renewal->judged = config->fingerprint;
        renewal->result = r < 0 ? r : tls_prepare(&config->tls, &config->document);
        renewal->found = TAKE(config);
    }
    web_config_unref(config);
}

/* On the wall clock's multiples, like the polls, so that a node is not interrupted at yet another moment. */
static void schedule(struct renewal *renewal, bool soon)
{
    usec_t wait = soon ? SETTLING_TIME : LOOK_INTERVAL - clock_read(CLOCK_REALTIME) % LOOK_INTERVAL;

    timer_arm(renewal->timer, monotonic_now() + wait);
}

static void on_looked(void *data)
{
    struct renewal *renewal = data;
    struct web_config *config = TAKE(renewal->found);
    const char *objection;

    renewal->looked_at = monotonic_now();
    schedule(renewal, renewal->is_settling);
    if (!config)
        return;
    if (renewal->result < 0)
        log_warning("keeping the old web configuration: %s", config->document.error);
    else if ((objection = renewal->adopt(config, renewal->adopt_data)))
        log_warning("keeping the old web configuration: %s: %s", renewal->path, objection);
    web_config_unref(config);
}

static int on_due(UNUSED sd_event_source *timer, UNUSED uint64_t due, void *data)
{
    struct renewal *renewal = data;

    if (renewal->background.under_way && monotonic_now() - renewal->looked_at > 3 * LOOK_INTERVAL)
        log_once(LOG_WARNING, "reading %s or a file that it names is stuck", renewal->path);
    background_start(&renewal->background);
    schedule(renewal, false);
    return 0;
}

void renewal_hurry(struct renewal *renewal)
{
    if (monotonic_now() - renewal->looked_at >= SETTLING_TIME)
        background_start(&renewal->background);
}

static int load_first(struct renewal *renewal)
{
    struct web_config *config = web_config_new();

    if (!config)
        return log_failure(-ENOMEM, "out of memory");

    int r = web_config_read(config, renewal->path);
    if (r < 0 || (r = tls_prepare(&config->tls, &config->document)) < 0)
        log_error("%s", config->document.error);
    else
        renewal->adopt(config, renewal->adopt_data);
    renewal->judged = config->fingerprint;
    renewal->looked_at = monotonic_now();
    web_config_unref(config);
    return r;
}

int renewal_new(sd_event *event, const char *path, renewal_handler *adopt, void *data, struct renewal **ret)
{
    struct renewal *renewal = calloc(1, sizeof(*renewal));

    if (!renewal)
        return log_failure(-ENOMEM, "out of memory");
    *renewal = (struct renewal){.path = path,
                                .adopt = adopt,
                                .adopt_data = data,
                                .background = {.run = look, .finish = on_looked, .data = renewal}};

    int r = load_first(renewal);
    if (r == 0 && ((r = timer_new(event, &renewal->timer, on_due, renewal)) < 0 ||
                   (r = background_attach(&renewal->background, event)) < 0))
        log_error("cannot watch %s: %s", path, error_text(r));
    if (r < 0) {
        renewal_free(renewal);
        return r;
    }
    schedule(renewal, false);
    *ret = renewal;
    return 0;
}

void renewal_free(struct renewal *renewal)
{
    if (!renewal)
        return;
    sd_event_source_unref(renewal->timer);
    if (!background_done(&renewal->background))
        return;
    web_config_unref(renewal->found);
    free(renewal);
}
