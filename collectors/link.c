/* The best that a link could do, and what it is plugged into. */
#include <inttypes.h>
#include <stdio.h>

#include "collectors/collector.h"
#include "lib/mad/half_rate.h"
#include "lib/mad/session.h"
#include "lib/util/log.h"

/* With the back-off between them, these take 7 polls. Later tries go on, but nobody waits for them. */
#define AWAITED_TRIES 4
/* Where an M_Key protects the fabric, each Get that is ignored also sends a trap to the subnet manager. */
#define QUIET_HOURS 6
/* As long again, at the default interval. */
#define LONGEST_WAIT_IN_POLLS 4320

enum { BEST_RATE, BEST_LANES, ENABLED_RATE, ENABLED_LANES, CAPABILITY, PEER, AWAITED };

static const struct family families[] = {
    [BEST_RATE] = {PER_PORT, GAUGE, "hca_port_best_rate_bytes_per_second",
                   "The best data rate that both ends of the cable support."},
    [BEST_LANES] = {PER_PORT, GAUGE, "hca_port_best_lanes", "The greatest width that both ends of the cable support."},
    [ENABLED_RATE] = {PER_PORT, GAUGE, "hca_port_enabled_rate_bytes_per_second",
                      "The best data rate that both ends of the cable have enabled."},
    [ENABLED_LANES] = {PER_PORT, GAUGE, "hca_port_enabled_lanes",
                       "The greatest width that both ends of the cable have enabled."},
    [CAPABILITY] = {PER_PORT,
                    GAUGE,
                    "hca_port_capability_info",
                    "The best speed that both ends support, and have enabled.",
                    {"best_speed", "enabled_speed"}},
    [PEER] = {PER_PORT,
              GAUGE,
              "hca_port_peer_info",
              "What the cable is plugged into.",
              {"peer_guid", "peer_port", "peer_description"}},
    /* The link can be surveyed, as far as is known, and has not been yet. */
    [AWAITED] = {PER_PORT, FACT, "port_survey_awaited"},
};

SHARE_FAMILY(hca_port_best_rate_bytes_per_second, BEST_RATE);
SHARE_FAMILY(hca_port_best_lanes, BEST_LANES);
SHARE_FAMILY(hca_port_enabled_rate_bytes_per_second, ENABLED_RATE);
SHARE_FAMILY(hca_port_enabled_lanes, ENABLED_LANES);
SHARE_FAMILY(hca_port_capability_info, CAPABILITY);
SHARE_FAMILY(hca_port_peer_info, PEER);
SHARE_FAMILY(fact_port_survey_awaited, AWAITED);

struct asker {
    struct collection *c;
    struct mad_session *session;
};

/* A slow switch must not make the adapter look stuck. */
static int get(void *data, enum mad_query query, uint16_t argument, struct mad_data *ret)
{
    const struct asker *asker = data;
    usec_t longest = mad_timeout_of(query), started = monotonic_now();

    begin_wait(asker->c, longest);
    int r = mad_get(asker->session, query, argument, ret);
    end_wait(asker->c, longest, monotonic_now() - started);
    return r;
}

static void emit_mode(struct collection *c, struct link_mode mode, const struct family *rate,
                      const struct family *lanes)
{
    if (mode.lanes == 0)
        return;
    emit(c, lanes, COUNT(mode.lanes), NULL);
    if (rate && mode.speed != SPEED_UNKNOWN)
        emit(c, rate, REAL(link_data_rate(mode.speed, mode.lanes)), NULL);
}

static void emit_survey(struct collection *c, const struct survey *survey, const struct port_rate *rate)
{
    /* Beside an active rate that the adapter does not confirm, a best rate could cry wolf. */
    bool comparable = rate->speed == survey->active.speed;
    char guid[sizeof("0x0123456789abcdef")], number[sizeof("255")];

    emit_mode(c, survey->best, comparable ? &families[BEST_RATE] : NULL, &families[BEST_LANES]);
    emit_mode(c, survey->enabled, comparable ? &families[ENABLED_RATE] : NULL, &families[ENABLED_LANES]);
    emit(c, &families[CAPABILITY], COUNT(1),
         LABELS(link_speed_name(survey->best.speed), link_speed_name(survey->enabled.speed)));
    snprintf(guid, sizeof(guid), "0x%016" PRIx64, survey->peer_guid);
    snprintf(number, sizeof(number), "%u", survey->peer_port);
    emit(c, &families[PEER], COUNT(1), LABELS(guid, number, if_known(survey->peer_description)));
}

static void emit_awaited(struct collection *c, struct port *port)
{
    if (mad_suits(port))
        emit(c, &families[AWAITED], COUNT(1), NULL);
}

/* Whether asking again would only raise traps. Nothing is lost on the way to our own port, but firmware can err. */
static bool shows_protection(const struct collection *c, int error)
{
    unsigned tries = c->only_run ? AWAITED_TRIES : c->failures + 1;

    return error == -EKEYREJECTED || (error == -ENOKEY && tries >= AWAITED_TRIES) || (error == -EPERM && tries >= 2);
}

static void give_up(struct collection *c, const struct port *port, int error)
{
    if (error == -EOPNOTSUPP || error == -EPERM)
        log_once(LOG_INFO, "%s: port %d gives no access to subnet management; link capability is unknown on such ports",
                 c->device->name, port->number);
    else
        log_once(LOG_INFO, "%s: an M_Key seems to protect port %d; such ports are left alone for %d hours",
                 c->device->name, port->number, QUIET_HOURS);
    retry(c, error == -EOPNOTSUPP ? RETRY_ON_CHANGE : RETRY_AFTER_QUIET);
}

static void try_later(struct collection *c, struct port *port, int error)
{
    bool may_succeed = error != -EACCES || (!c->only_run && mad_relay_may_come());
    unsigned tries = c->failures + (error != -ECANCELED);

    if (is_shortage(error))
        got(c, error, "link capability");
    if (may_succeed && tries < AWAITED_TRIES)
        emit_awaited(c, port);
    else if (error != -EACCES)
        log_once(LOG_INFO, "%s: no answer about the link of port %d (%s); asking ever more rarely", c->device->name,
                 port->number, error_text(error));
    retry(c, error == -ECANCELED ? RETRY_NEXT_POLL : error == -EACCES ? RETRY_WHEN_ALLOWED : RETRY_BACKING_OFF);
}

static void collect_port(struct collection *c, struct port *port)
{
    struct port_rate rate = {.speed = SPEED_UNKNOWN};
    char board_id[VALUE_SIZE];
    struct survey survey;

    if (!mad_suits(port))
        return;

    MAD_SESSION(session, port);
    int r = folder_read(&c->device->home, "board_id", board_id);
    if (!is_shortage(r))
        r = survey_link(get, &(struct asker){c, &session}, &survey);
    /* A single poll has no later try by which to tell a key from an accident. */
    if ((r == -ENOKEY || r == -EPERM) && c->only_run)
        r = survey_link(get, &(struct asker){c, &session}, &survey);
    if (r == -EOPNOTSUPP || shows_protection(c, r))
        give_up(c, port, r);
    else if (r < 0)
        try_later(c, port, r);
    if (r < 0)
        return;
    got(c, r, "link capability");
    survey_limit_to_board(&survey, board_id);
    port_note_true_speed(port, survey.active.speed);
    /* An old driver may fail to give the rate of a link that the adapter can still describe. */
    (void)port_rate(port, &rate);
    emit_survey(c, &survey, &rate);
}

/* A new rate betrays a flap that no counter showed. This is the kernel's, which the survey does not correct. */
static uint64_t kernel_rate(UNUSED struct collection *c, struct port *port)
{
    struct port_rate corrected;

    if (!mad_suits(port) || port_rate(port, &corrected) < 0)
        return 0;
    return (uint64_t)port->memory.rate.lanes << 32 | port->memory.rate.speed;
}

static const struct collector_part parts[] = {
    {FAMILIES(families), .when = WHILE_LINK_UP, .sign = kernel_rate,
     /* All the nodes on a switch see it come back in the same poll, and should not all ask it in that one. */
     .jitter = {15 * SECOND, 3}, .longest_backoff = LONGEST_WAIT_IN_POLLS, .quiet = QUIET_HOURS * HOUR,
     .collect_port = collect_port, .while_waiting = emit_awaited},
};

const struct collector link_collector = {
    .name = "link",
    .help = "The best rate of each InfiniBand link and its switch port; asks the switch after a link comes up",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    PARTS(parts),
};
