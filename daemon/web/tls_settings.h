/* What tls_server_config asks for: Go's names, checked and put into GnuTLS's terms. */
#pragma once

#include "daemon/config/yaml.h"

enum { PEM_CERT, PEM_KEY, PEM_CLIENT_CA, PEMS };

struct pem {
    const struct item *text, *file; /* at most one */
    struct buffer contents;
};

/* What a client_auth_type does about a client's certificate. */
enum { CERT_REQUESTED = 1, CERT_REQUIRED = 2, CERT_VERIFIED = 4 };

/* An item is NULL where its key is absent. */
struct tls_settings {
    bool enabled, server_chooses;
    struct pem pems[PEMS];
    const struct item *client_auth_type, *allowed_sans, *min_version, *max_version, *cipher_suites, *curves;
    unsigned client_policy; /* from tls_settings_check(), like the two below */
    bool tls12, tls13;
};

/* Refuses unknown names and settings that contradict each other. `section` is tls_server_config. */
int tls_settings_check(struct tls_settings *settings, struct document *document, const struct item *section);

/* Writes what to append to GnuTLS's default priorities, for a server with that kind of key. */
int tls_settings_priorities(const struct tls_settings *settings, struct document *document, bool rsa_key,
                            struct buffer *priorities);
