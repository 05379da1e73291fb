#include "daemon/web/tls_settings.h"

#include <errno.h>

#include "lib/util/text.h"

/* One of Go's names. Tables end with an empty row. */
struct choice {
    const char *name;
    unsigned value;
    const char *priority;
};

static const struct choice client_auth_types[] = {
    {"NoClientCert", 0},
    {"RequestClientCert", CERT_REQUESTED},
    {"RequireAnyClientCert", CERT_REQUESTED | CERT_REQUIRED},
    {"RequireClientCert", CERT_REQUESTED | CERT_REQUIRED},
    {"VerifyClientCertIfGiven", CERT_REQUESTED | CERT_VERIFIED},
    {"RequireAndVerifyClientCert", CERT_REQUESTED | CERT_REQUIRED | CERT_VERIFIED},
    {0},
};

enum { TLS12, TLS13 };
static const struct choice versions[] = {{"TLS12", TLS12}, {"TLS13", TLS13}, {0}};

static const struct choice curves[] = {
    {"X25519", .priority = "GROUP-X25519"},
    {"CurveP256", .priority = "GROUP-SECP256R1"},
    {"CurveP384", .priority = "GROUP-SECP384R1"},
    {"CurveP521", .priority = "GROUP-SECP521R1"},
    {0},
};

enum { NO_KEY, RSA_KEY, CURVE_KEY };
static const struct choice suites[] = {
    {"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", CURVE_KEY, "AES-128-GCM"},
    {"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", CURVE_KEY, "AES-256-GCM"},
    {"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", CURVE_KEY, "CHACHA20-POLY1305"},
    {"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", RSA_KEY, "AES-128-GCM"},
    {"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", RSA_KEY, "AES-256-GCM"},
    {"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", RSA_KEY, "CHACHA20-POLY1305"},
    /* Go accepts these names, and does nothing with them. */
    {"TLS_AES_128_GCM_SHA256"},
    {"TLS_AES_256_GCM_SHA384"},
    {"TLS_CHACHA20_POLY1305_SHA256"},
    /* A list may allow these, but we offer nothing without forward secrecy and authenticated encryption. */
    {"TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA"},
    {"TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA"},
    {"TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"},
    {"TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA"},
    {"TLS_RSA_WITH_AES_128_CBC_SHA"},
    {"TLS_RSA_WITH_AES_256_CBC_SHA"},
    {"TLS_RSA_WITH_AES_128_GCM_SHA256"},
    {"TLS_RSA_WITH_AES_256_GCM_SHA384"},
    {0},
};

static const struct choice *find_choice(const struct choice *choices, const char *name)
{
    while (choices->name && !equal(choices->name, name))
        choices++;
    return choices->name ? choices : NULL;
}

/* Leaves `ret` alone if there is no item. */
static int choose(struct document *document, const struct item *item, const struct choice *choices, unsigned *ret)
{
    CLEANUP(buffer_done) struct buffer known = {0};
    const struct choice *chosen = item ? find_choice(choices, item->text) : NULL;

    if (chosen)
        *ret = chosen->value;
    if (chosen || !item)
        return 0;
    for (const struct choice *choice = choices; choice->name; choice++)
        if (choice->priority || !choices->priority)
            buffer_printf(&known, "%s%s", choice == choices ? "" : ", ", choice->name);
    return document_fail(document, item, "'%.60s' is not supported; use one of %s", item->text, buffer_text(&known));
}

static int check_list(struct document *document, const struct item *list, const struct choice *choices)
{
    int r = 0;

    for (size_t i = 0; r == 0 && list && i < list->count; i++)
        r = choose(document, &list->items[i], choices, &(unsigned){0});
    return r;
}

static int check_pems(const struct tls_settings *settings, struct document *document, const struct item *section)
{
    static const char *const needed[PEMS] = {[PEM_CERT] = "cert", [PEM_KEY] = "key"};

    for (size_t i = 0; i < PEMS; i++) {
        const struct pem *pem = &settings->pems[i];

        if (pem->text && pem->file)
            return document_fail(document, pem->text, "give this or %s, not both", pem->file->key);
        if (needed[i] && !pem->text && !pem->file)
            return document_fail(document, section, "needs %s_file or %s", needed[i], needed[i]);
    }
    return 0;
}

static int check_client_policy(const struct tls_settings *settings, struct document *document)
{
    const struct pem *pem = &settings->pems[PEM_CLIENT_CA];
    const struct item *authority = pem->file ? pem->file : pem->text, *sans = settings->allowed_sans;

    if (authority && !settings->client_policy)
        return document_fail(document, authority, "needs client_auth_type: RequireAndVerifyClientCert");
    /* Go would trust the system's authorities, and so anyone who can get a public certificate. */
    if (!authority && settings->client_policy & CERT_VERIFIED)
        return document_fail(document, settings->client_auth_type, "needs client_ca_file or client_ca");
    if (sans && !(settings->client_policy & CERT_REQUIRED))
        return document_fail(document, sans, "needs client_auth_type: RequireAndVerifyClientCert");
    if (sans && sans->count == 0)
        return document_fail(document, sans, "an empty list would refuse every client");
    return 0;
}

int tls_settings_check(struct tls_settings *settings, struct document *document, const struct item *section)
{
    unsigned oldest = TLS12, newest = TLS13;

    if (check_pems(settings, document, section) < 0 ||
        choose(document, settings->client_auth_type, client_auth_types, &settings->client_policy) < 0 ||
        choose(document, settings->min_version, versions, &oldest) < 0 ||
        choose(document, settings->max_version, versions, &newest) < 0 ||
        check_list(document, settings->cipher_suites, suites) < 0 || check_list(document, settings->curves, curves) < 0)
        return -EINVAL;
    if (oldest > newest)
        return document_fail(document, settings->max_version, "is below min_version");
    settings->tls12 = oldest == TLS12;
    settings->tls13 = newest == TLS13;
    return check_client_policy(settings, document);
}

static void add_priority(struct buffer *priorities, const struct choice *choice, unsigned value)
{
    if (choice->priority && choice->value == value && !strstr(buffer_text(priorities), choice->priority))
        buffer_printf(priorities, ":+%s", choice->priority);
}

/* Adds the choices with that value that the list names, or all of them. False if there are none. */
static bool add_priorities(struct buffer *priorities, const struct item *list, const struct choice *choices,
                           unsigned value)
{
    size_t size_before = priorities->size;

    if (list && list->count > 0)
        FOREACH_N (item, list->items, list->count)
            add_priority(priorities, find_choice(choices, item->text), value);
    else
        for (const struct choice *choice = choices; choice->name; choice++)
            add_priority(priorities, choice, value);
    return priorities->size > size_before;
}

int tls_settings_priorities(const struct tls_settings *settings, struct document *document, bool rsa_key,
                            struct buffer *priorities)
{
    /*
     * GnuTLS pairs every key exchange with every cipher. Taking only the suites that fit our key keeps it from making
     * up one that the list does not allow.
     */
    unsigned key = rsa_key ? RSA_KEY : CURVE_KEY;

    buffer_printf(priorities, "-KX-ALL:+ECDHE-%s:-CIPHER-ALL", rsa_key ? "RSA" : "ECDSA");
    bool tls12 = settings->tls12 && add_priorities(priorities, settings->cipher_suites, suites, key);
    if (!tls12 && !settings->tls13)
        return document_fail(document, settings->cipher_suites, "needs a TLS_ECDHE_%s suite with GCM or CHACHA20",
                             rsa_key ? "RSA" : "ECDSA");
    if (!tls12)
        add_priorities(priorities, NULL, suites, key);

    buffer_add_text(priorities, ":-GROUP-ALL");
    add_priorities(priorities, settings->curves, curves, 0);
    /* Without tickets or a session cache nothing is resumed, so every connection shows its certificate. */
    buffer_printf(priorities, ":-VERS-ALL%s%s:%%NO_TICKETS%s", settings->tls13 ? ":+VERS-TLS1.3" : "",
                  tls12 ? ":+VERS-TLS1.2" : "", settings->server_chooses ? ":%SERVER_PRECEDENCE" : "");
    return priorities->failed ? document_fail(document, &document->root, "out of memory") : 0;
}
