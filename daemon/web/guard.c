#include "daemon/web/guard.h"

#include <errno.h>
#include <netdb.h>

#include "daemon/web/renewal.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"

#define REFUSAL_LOG_INTERVAL MINUTE

/* What the guard knows of one connection. */
struct visit {
    struct guard *guard;
    struct client *client;
    struct MHD_Connection *connection;
    sd_event_source *suspension; /* while it is suspended, the watch on its socket */
    LIST_ENTRY(visit) all;

    gnutls_session_t session;
    struct web_config *session_config;
    bool shaking_hands;
    uint64_t trusted_in; /* the generation that last accepted its certificate */
    time_t trusted_until;

    bool deferred;
    struct digest ticket;
    enum password_verdict verdict;
};

struct guard {
    sd_event *event;
    void (*wake)(void *data);
    void *wake_data;
    struct web_config *config;
    uint64_t generation; /* of the configuration, from 1 */
    struct renewal *renewal;
    struct passwords *passwords;
    LIST_HEAD(, visit) visits;
    struct {
        const char *reason;
        usec_t at;
    } logged[16];
};

/* Each reason at most once in a while, since strangers decide how often. Never a name: people type passwords there. */
static void log_refusal(const struct visit *visit, const char *reason)
{
    const struct sockaddr *peer =
        MHD_get_connection_info(visit->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    usec_t now = monotonic_now();
    char host[NI_MAXHOST] = "a local socket";

    FOREACH (logged, visit->guard->logged) {
        if (logged->reason && logged->reason != reason)
            continue;
        if (logged->reason && now - logged->at < REFUSAL_LOG_INTERVAL)
            return;
        logged->reason = reason;
        logged->at = now;
        if (peer->sa_family == AF_INET || peer->sa_family == AF_INET6)
            getnameinfo(peer, sizeof(struct sockaddr_in6), host, sizeof(host), NULL, 0, NI_NUMERICHOST);
        log_warning("refused a client at %s: %s", host, reason);
        return;
    }
}

static void resume(struct visit *visit)
{
    if (!visit->suspension)
        return;
    (void)sd_event_source_set_enabled(visit->suspension, SD_EVENT_OFF);
    sd_event_source_unref(TAKE(visit->suspension));
    MHD_resume_connection(visit->connection);
    visit->guard->wake(visit->guard->wake_data);
}

static int on_socket(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, void *visit)
{
    resume(visit);
    return 0;
}

/* A hang-up always ends the suspension, so that an evicted client goes at once. */
static bool suspend(struct visit *visit, uint32_t events)
{
    if (sd_event_add_io(visit->guard->event, &visit->suspension, visit->client->fd, events, on_socket, visit) < 0)
        return false;
    MHD_suspend_connection(visit->connection);
    return true;
}

/*
 * With epoll, the library takes a socket to be ready for as long as its handshake is incomplete, so one client that
 * stops halfway would keep the loop spinning. We do the waiting for it.
 */
void guard_suspend_handshakes(struct guard *guard)
{
    for (struct visit *visit = LIST_FIRST(&guard->visits); visit; visit = LIST_NEXT(visit, all))
        if (visit->shaking_hands && !visit->suspension &&
            !suspend(visit, gnutls_record_get_direction(visit->session) ? EPOLLOUT : EPOLLIN))
            shutdown(visit->client->fd, SHUT_RDWR);
}

void guard_resume_all(struct guard *guard)
{
    for (struct visit *visit = LIST_FIRST(&guard->visits); visit; visit = LIST_NEXT(visit, all))
        resume(visit);
}

/* A scraper keeps its connection for months, which must outlast neither its certificate nor our trust. */
static const struct tls_refusal *judge_certificate(struct visit *visit)
{
    const struct guard *guard = visit->guard;

    if (visit->trusted_in == guard->generation && time(NULL) < visit->trusted_until)
        return NULL;

    const struct tls_refusal *refusal = tls_judge_client(&guard->config->tls, visit->session, &visit->trusted_until);
    visit->trusted_in = refusal ? 0 : guard->generation;
    if (refusal)
        log_refusal(visit, refusal->reason);
    return refusal;
}

static int on_certificate(gnutls_session_t session)
{
    const struct tls_refusal *refusal = judge_certificate(gnutls_session_get_ptr(session));

    if (!refusal)
        return 0;
    gnutls_alert_send(session, GNUTLS_AL_FATAL, refusal->alert);
    return GNUTLS_E_CERTIFICATE_ERROR;
}

static int on_finished(gnutls_session_t session, UNUSED unsigned type, UNUSED unsigned when, unsigned incoming,
                       UNUSED const gnutls_datum_t *message)
{
    struct visit *visit = gnutls_session_get_ptr(session);

    if (incoming)
        visit->shaking_hands = false;
    return 0;
}

static void begin_session(struct visit *visit)
{
    gnutls_session_t session =
        MHD_get_connection_info(visit->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;

    visit->session = session;
    visit->session_config = web_config_ref(visit->guard->config);
    visit->shaking_hands = true;
    gnutls_session_set_ptr(session, visit);
    gnutls_session_set_verify_function(session, on_certificate);
    gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_FINISHED, GNUTLS_HOOK_POST, on_finished);
    if (tls_set_up_session(&visit->session_config->tls, session) < 0)
        shutdown(visit->client->fd, SHUT_RDWR);
}

void guard_open(struct guard *guard, struct client *client, struct MHD_Connection *connection)
{
    struct visit *visit = calloc(1, sizeof(*visit));

    if (!visit)
        return;
    *visit = (struct visit){.guard = guard, .client = client, .connection = connection};
    LIST_INSERT_HEAD(&guard->visits, visit, all);
    client->visit = visit;
    if (guard->config->tls.settings.enabled)
        begin_session(visit);
    renewal_hurry(guard->renewal);
}

void guard_close(struct client *client)
{
    struct visit *visit = TAKE(client->visit);

    if (!visit)
        return;
    LIST_REMOVE(visit, all);
    web_config_unref(visit->session_config);
    free(visit);
}

static void on_verdict(const struct digest *ticket, enum password_verdict verdict, void *data)
{
    struct guard *guard = data;

    for (struct visit *visit = LIST_FIRST(&guard->visits); visit; visit = LIST_NEXT(visit, all))
        if (visit->deferred && visit->suspension && digests_equal(&visit->ticket, ticket)) {
            visit->verdict = verdict;
            resume(visit);
        }
}

static enum admission admit_by_verdict(struct visit *visit)
{
    if (visit->verdict == PASSWORD_RIGHT)
        return ADMITTED;
    if (visit->verdict == PASSWORD_PENDING) /* it hung up */
        return DISMISSED;
    if (visit->verdict == PASSWORD_QUEUE_FULL) {
        log_refusal(visit, "too many passwords are waiting to be checked");
        return TOO_MANY_PASSWORDS;
    }
    log_refusal(visit, "wrong user or password");
    renewal_hurry(visit->guard->renewal);
    return NEEDS_PASSWORD;
}

static enum admission admit_by_password(struct visit *visit)
{
    const char *header = MHD_lookup_connection_value(visit->connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    struct login login;

    if (!parse_basic_login(header, &login))
        return NEEDS_PASSWORD;
    visit->verdict = passwords_check(visit->guard->passwords, &login, visit->client->origin, &visit->ticket);
    explicit_bzero(&login, sizeof(login));
    visit->deferred = visit->verdict == PASSWORD_PENDING && suspend(visit, 0);
    return visit->deferred ? DEFERRED : admit_by_verdict(visit);
}

enum admission guard_admit(struct client *client)
{
    struct visit *visit = client->visit;

    if (!visit || (visit->session && judge_certificate(visit)))
        return DISMISSED;
    if (visit->deferred) {
        visit->deferred = false;
        return admit_by_verdict(visit);
    }
    return visit->guard->config->users.count > 0 ? admit_by_password(visit) : ADMITTED;
}

/* A file that is cut short is often still valid YAML, and must not open the door. */
static const char *objection_to(const struct web_config *config, const struct web_config *old)
{
    const struct tls_settings *tls = &config->tls.settings, *old_tls = &old->tls.settings;

    if (tls->enabled != old_tls->enabled)
        return "turning TLS on or off takes a restart";
    if (config->users.count == 0 && old->users.count > 0)
        return "removing every user takes a restart";
    if (old_tls->client_policy & ~tls->client_policy & (CERT_REQUIRED | CERT_VERIFIED))
        return "weakening client_auth_type takes a restart";
    if (!tls->allowed_sans && old_tls->allowed_sans)
        return "removing client_allowed_sans takes a restart";
    return NULL;
}

static void announce(const struct web_config *config, bool renewed)
{
    const struct tls *tls = &config->tls;
    const struct item *type = tls->settings.client_auth_type;
    char transport[64] = "no TLS";
    struct tm end;

    if (tls->settings.enabled && gmtime_r(&tls->expires_at, &end))
        strftime(transport, sizeof(transport), "TLS with a certificate valid until %F %R UTC", &end);
    log_info("%s %s: %s, %s, %zu user%s", renewed ? "reloaded" : "loaded", config->document.name, transport,
             type ? type->text : "NoClientCert", config->users.count, config->users.count == 1 ? "" : "s");
    if (tls->settings.enabled && tls->expires_at < time(NULL))
        log_warning("the server's certificate has expired");
    if (type && tls->settings.client_policy && (~tls->settings.client_policy & (CERT_REQUIRED | CERT_VERIFIED)) &&
        config->users.count == 0)
        log_once(LOG_WARNING, "client_auth_type %s keeps nobody out; RequireAndVerifyClientCert does", type->text);
}

static const char *adopt(struct web_config *config, void *data)
{
    struct guard *guard = data;
    const char *objection = guard->config ? objection_to(config, guard->config) : NULL;

    if (objection)
        return objection;
    if (guard->config)
        users_inherit(&config->users, &guard->config->users);
    passwords_set_users(guard->passwords, &config->users);
    announce(config, guard->config);
    web_config_unref(guard->config);
    guard->config = web_config_ref(config);
    guard->generation++;
    return NULL;
}

const struct web_config *guard_config(const struct guard *guard)
{
    return guard->config;
}

int guard_new(sd_event *event, const char *path, void (*wake)(void *data), void *data, struct guard **ret)
{
    struct guard *guard = calloc(1, sizeof(*guard));

    if (!guard)
        return log_failure(-ENOMEM, "out of memory");
    *guard = (struct guard){.event = event, .wake = wake, .wake_data = data};

    int r = passwords_new(event, on_verdict, guard, &guard->passwords);
    if (r < 0)
        log_error("cannot prepare for passwords: %s", error_text(r));
    if (r < 0 || (r = renewal_new(event, path, adopt, guard, &guard->renewal)) < 0) {
        guard_free(guard);
        return r;
    }
    *ret = guard;
    return 0;
}

void guard_free(struct guard *guard)
{
    if (!guard)
        return;
    renewal_free(guard->renewal);
    passwords_free(guard->passwords);
    web_config_unref(guard->config);
    free(guard);
}
