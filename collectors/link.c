/* The best that a link could do, and what it is plugged into. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "collectors/collector.h"
#include "lib/mad/half_rate.h"
#include "lib/mad/session.h"
#include "lib/util/log.h"

/* All the nodes on a switch see it come back in the same poll, and should not all ask it in that one. */
#define JITTER_POLLS 4
#define LONGEST_JITTER (15 * SECOND)
/* Where an M_Key protects the fabric, each Get that is ignored also sends a trap to the subnet manager. */
#define QUIET_HOURS 6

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

struct port_state {
    /* About the link as it has been since its last change. */
    struct training {
        enum { UNSEEN, WANTED, KNOWN, REFUSED } progress;
        uint64_t changes;
        struct port_rate rate;
        uint64_t ask_in_round;
        usec_t ask_by;
        struct backoff backoff;
        struct survey survey;
    } link;
    usec_t quiet_until;
};

static int get(void *session, enum mad_query query, uint16_t argument, struct mad_data *ret)
{
    return mad_get(session, query, argument, ret);
}

static void follow_changes(struct collection *c, struct port *port, const struct port_rate *rate)
{
    struct training *link = &((struct port_state *)c->port_state)->link;
    uint8_t chance = 0;

    /* A new rate betrays a flap that no counter showed. */
    if (link->progress != UNSEEN && link->changes == port->memory.changes && link->rate.speed == rate->speed &&
        link->rate.lanes == rate->lanes)
        return;
    if (c->only_run || getrandom(&chance, sizeof(chance), GRND_NONBLOCK) < 0)
        chance = 0;
    *link = (struct training){
        .progress = WANTED,
        .changes = port->memory.changes,
        .rate = *rate,
        .ask_in_round = c->device->rounds.current + chance % JITTER_POLLS,
        .ask_by = c->now + LONGEST_JITTER,
    };
}

static void ask_if_due(struct collection *c, struct port *port)
{
    struct port_state *state = c->port_state;
    struct training *link = &state->link;
    const struct rounds *rounds = &c->device->rounds;

    if (link->progress != WANTED || c->now < state->quiet_until || backoff_check(&link->backoff, rounds) < 0 ||
        (rounds->current < link->ask_in_round && c->now < link->ask_by))
        return;

    MAD_SESSION(session, port);
    int r = survey_link(get, &session, &link->survey);
    if (r == 0) {
        char board_id[VALUE_SIZE];

        got(c, r, "link capability");
        (void)folder_read(&c->device->home, "board_id", board_id);
        survey_limit_to_board(&link->survey, board_id);
        link->progress = KNOWN;
        port_note_true_speed(port, link->survey.active.speed);
        (void)port_rate(port, &link->rate);
    } else if (r == -ETIMEDOUT) {
        log_once(LOG_INFO,
                 "%s: no answer about the link of port %d, perhaps for want of an M_Key; such ports are left "
                 "alone for %d hours",
                 c->device->name, port->number, QUIET_HOURS);
        state->quiet_until = c->now + QUIET_HOURS * HOUR;
    } else if (r == -EOPNOTSUPP || r == -EBADMSG) {
        log_once(LOG_INFO, "%s: port %d gives no access to subnet management; link capability is unknown on such ports",
                 c->device->name, port->number);
        link->progress = REFUSED;
    } else if (r != -ECANCELED) {
        /* Without access nothing was sent. Any other try may have reached the wire, and should become rare. */
        backoff_record(&link->backoff, rounds, r, r == -EACCES ? LONGEST_BACKOFF : UINT16_MAX);
    }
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

static void collect_port(struct collection *c, struct port *port)
{
    struct training *link = &((struct port_state *)c->port_state)->link;
    struct port_rate rate = {.speed = SPEED_UNKNOWN};

    if (!mad_suits(port) || !port_is_up(port_status(port)))
        return;
    /* An old driver may fail to give the rate of a link that the adapter can still describe. */
    (void)port_rate(port, &rate);
    follow_changes(c, port, &rate);
    ask_if_due(c, port);
    if (link->progress == KNOWN)
        emit_survey(c, &link->survey, &link->rate);
    else if (link->progress == WANTED && c->now >= ((struct port_state *)c->port_state)->quiet_until &&
             link->backoff.error != -EACCES)
        emit(c, &families[AWAITED], COUNT(1), NULL);
}

const struct collector link_collector = {
    .name = "link",
    .help = "The best rate of each InfiniBand link and its switch port; asks the switch after a link comes up",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    .port_state_size = sizeof(struct port_state),
    .collect_port = collect_port,
};
