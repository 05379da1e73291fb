/* The server's certificate, and the verification of clients', which libmicrohttpd leaves to us. */
#pragma once

#include <gnutls/gnutls.h>

#include "daemon/web/tls_settings.h"

struct tls {
    struct tls_settings settings;
    gnutls_certificate_credentials_t credentials;
    gnutls_priority_t priorities;
    time_t expires_at; /* our own certificate */
};

/* Loads the PEM texts that were read into the settings, if TLS is enabled. */
int tls_prepare(struct tls *tls, struct document *document);
void tls_done(struct tls *tls);

/* Before the handshake. `tls` must outlive the session. */
int tls_set_up_session(const struct tls *tls, gnutls_session_t session);

struct tls_refusal {
    const char *reason;
    gnutls_alert_description_t alert;
};

/* NULL if the client's certificate, or its lack of one, will do; then ask again from `ret_until`. */
const struct tls_refusal *tls_judge_client(const struct tls *tls, gnutls_session_t session, time_t *ret_until);
