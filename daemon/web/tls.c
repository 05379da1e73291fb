#include "daemon/web/tls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <gnutls/x509.h>

#include "lib/util/text.h"

#define MAX_CLIENT_CHAIN 8
#define MAX_HANDSHAKE_SIZE ((size_t)64 * 1024)
#define MAX_CLIENT_SANS 128
#define MAX_SAN_SIZE 2048
/* For what the client's own chain does not show, such as the end of its authority. */
#define VERDICT_SECONDS 3600

static const struct tls_refusal missing = {"it sent no certificate", GNUTLS_A_CERTIFICATE_REQUIRED};
static const struct tls_refusal malformed = {"its certificates are malformed or too many", GNUTLS_A_BAD_CERTIFICATE};
static const struct tls_refusal unlisted = {"its certificate has none of client_allowed_sans",
                                            GNUTLS_A_BAD_CERTIFICATE};

/* The first row that matches a verification's status explains it. */
static const struct {
    unsigned status;
    struct tls_refusal refusal;
} faults[] = {
    {GNUTLS_CERT_SIGNER_NOT_FOUND, {"its certificate is from an unknown authority", GNUTLS_A_UNKNOWN_CA}},
    {GNUTLS_CERT_EXPIRED, {"its certificate has expired", GNUTLS_A_CERTIFICATE_EXPIRED}},
    {GNUTLS_CERT_NOT_ACTIVATED, {"its certificate is not valid yet", GNUTLS_A_CERTIFICATE_EXPIRED}},
    {GNUTLS_CERT_PURPOSE_MISMATCH, {"its certificate is not for clients", GNUTLS_A_UNSUPPORTED_CERTIFICATE}},
    {GNUTLS_CERT_INSECURE_ALGORITHM, {"its certificate has a weak signature", GNUTLS_A_BAD_CERTIFICATE}},
    {~0U, {"its chain of certificates is invalid", GNUTLS_A_BAD_CERTIFICATE}},
};

struct chain {
    gnutls_x509_crt_t certificates[MAX_CLIENT_CHAIN];
    unsigned count;
};

static void chain_done(struct chain *chain)
{
    FOREACH_N (certificate, chain->certificates, chain->count)
        gnutls_x509_crt_deinit(*certificate);
}

static bool chain_import(struct chain *chain, const gnutls_datum_t *encoded, unsigned count)
{
    if (count > MAX_CLIENT_CHAIN)
        return false;
    for (unsigned i = 0; i < count; i++) {
        if (gnutls_x509_crt_init(&chain->certificates[i]) < 0)
            return false;
        chain->count++;
        if (gnutls_x509_crt_import(chain->certificates[i], &encoded[i], GNUTLS_X509_FMT_DER) < 0)
            return false;
    }
    return true;
}

static gnutls_datum_t datum_of(const struct pem *pem)
{
    return (gnutls_datum_t){(unsigned char *)pem->contents.data, (unsigned)pem->contents.size};
}

static int fail_on_pem(struct document *document, const struct pem *pem, const char *reason)
{
    return document_fail(document, pem->file ? pem->file : pem->text, "%s", reason);
}

/* GnuTLS would take the whole blocks of a file that is cut short, and so lose an issuer without a word. */
static bool is_whole(struct pem *pem)
{
    const char *end = NULL;

    for (const char *at = buffer_text(&pem->contents); (at = strstr(at, "-----BEGIN")); at = end)
        if (!(end = strstr(at, "-----END ")) || !(end = strstr(end + strlen("-----END "), "-----")))
            return false;
    return end && !strstr(end, "\n-");
}

static int load_credentials(struct tls *tls, struct document *document)
{
    struct pem *pems = tls->settings.pems;
    const gnutls_datum_t certificate = datum_of(&pems[PEM_CERT]), key = datum_of(&pems[PEM_KEY]),
                         authorities = datum_of(&pems[PEM_CLIENT_CA]);

    FOREACH_N (pem, pems, PEMS)
        if ((pem->file || pem->text) && !is_whole(pem))
            return fail_on_pem(document, pem, "not in PEM format, or cut short");

    int r = gnutls_certificate_allocate_credentials(&tls->credentials);
    if (r == 0)
        r = gnutls_certificate_set_x509_key_mem(tls->credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
    if (r == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return fail_on_pem(document, &pems[PEM_KEY], "the key does not belong to the certificate");
    if (r < 0)
        return document_fail(document, pems[PEM_CERT].file ? pems[PEM_CERT].file : pems[PEM_CERT].text,
                             "cannot load the certificate and its key, which must not be encrypted: %s",
                             gnutls_strerror(r));
    if (authorities.size > 0 &&
        (r = gnutls_certificate_set_x509_trust_mem(tls->credentials, &authorities, GNUTLS_X509_FMT_PEM)) <= 0)
        return fail_on_pem(document, &pems[PEM_CLIENT_CA], r < 0 ? gnutls_strerror(r) : "no certificate");
    return 0;
}

int tls_prepare(struct tls *tls, struct document *document)
{
    CLEANUP(buffer_done) struct buffer priorities = {0};
    CLEANUP(chain_done) struct chain own = {0};
    gnutls_datum_t encoded;

    if (!tls->settings.enabled)
        return 0;
    if (load_credentials(tls, document) < 0)
        return -EINVAL;
    if (gnutls_certificate_get_crt_raw(tls->credentials, 0, 0, &encoded) < 0 || !chain_import(&own, &encoded, 1))
        return fail_on_pem(document, &tls->settings.pems[PEM_CERT], "no certificate");
    tls->expires_at = gnutls_x509_crt_get_expiration_time(own.certificates[0]);

    int algorithm = gnutls_x509_crt_get_pk_algorithm(own.certificates[0], NULL);
    bool rsa_key = algorithm == GNUTLS_PK_RSA || algorithm == GNUTLS_PK_RSA_PSS;
    if (tls_settings_priorities(&tls->settings, document, rsa_key, &priorities) < 0)
        return -EINVAL;

    int r = gnutls_priority_init2(&tls->priorities, buffer_text(&priorities), NULL, GNUTLS_PRIORITY_INIT_DEF_APPEND);
    return r < 0 ? document_fail(document, &document->root, "GnuTLS refuses %s: %s", buffer_text(&priorities),
                                 gnutls_strerror(r))
                 : 0;
}

void tls_done(struct tls *tls)
{
    if (tls->credentials)
        gnutls_certificate_free_credentials(TAKE(tls->credentials));
    if (tls->priorities)
        gnutls_priority_deinit(TAKE(tls->priorities));
    FOREACH (pem, tls->settings.pems)
        buffer_done(&pem->contents);
}

int tls_set_up_session(const struct tls *tls, gnutls_session_t session)
{
    if (gnutls_priority_set(session, tls->priorities) < 0 ||
        gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) < 0)
        return -ENOMEM;
    /* Even a required one is only requested, so that tls_judge_client() can say what is wrong. */
    gnutls_certificate_server_set_request(session, tls->settings.client_policy & CERT_REQUESTED ? GNUTLS_CERT_REQUEST
                                                                                                : GNUTLS_CERT_IGNORE);
    gnutls_handshake_set_max_packet_length(session, MAX_HANDSHAKE_SIZE);
    return 0;
}

/* The name as Go prints it, or NULL for one that the toolkit does not compare. */
static const char *san_text(int type, const char *name, size_t size, char address[static INET6_ADDRSTRLEN])
{
    if (type == GNUTLS_SAN_IPADDRESS && (size == sizeof(struct in_addr) || size == sizeof(struct in6_addr)))
        return inet_ntop(size == sizeof(struct in_addr) ? AF_INET : AF_INET6, name, address, INET6_ADDRSTRLEN);
    if (type != GNUTLS_SAN_DNSNAME && type != GNUTLS_SAN_RFC822NAME && type != GNUTLS_SAN_URI)
        return NULL;
    return strlen(name) == size ? name : NULL;
}

static bool has_allowed_san(gnutls_x509_crt_t certificate, const struct item *allowed)
{
    /* Each call decodes the whole extension again, so a stranger's certificate must not set their number. */
    for (unsigned i = 0; i < MAX_CLIENT_SANS; i++) {
        char name[MAX_SAN_SIZE + 1] = "", address[INET6_ADDRSTRLEN];
        size_t size = MAX_SAN_SIZE;
        int type = gnutls_x509_crt_get_subject_alt_name(certificate, i, name, &size, NULL);

        if (type < 0 && type != GNUTLS_E_SHORT_MEMORY_BUFFER)
            break;
        const char *text = san_text(type, name, size, address);
        FOREACH_N (entry, allowed->items, allowed->count)
            if (text && equal(text, entry->text))
                return true;
    }
    return false;
}

static const struct tls_refusal *verify_chain(const struct tls *tls, struct chain *chain)
{
    char for_clients[] = GNUTLS_KP_TLS_WWW_CLIENT;
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)for_clients, 0};
    gnutls_x509_trust_list_t authorities;
    unsigned status;

    gnutls_certificate_get_trust_list(tls->credentials, &authorities);
    if (gnutls_x509_trust_list_verify_crt2(authorities, chain->certificates, chain->count, &purpose, 1, 0, &status,
                                           NULL) < 0)
        return &malformed;
    FOREACH (fault, faults)
        if (status & fault->status)
            return &fault->refusal;
    return NULL;
}

const struct tls_refusal *tls_judge_client(const struct tls *tls, gnutls_session_t session, time_t *ret_until)
{
    CLEANUP(chain_done) struct chain chain = {0};
    const struct tls_settings *settings = &tls->settings;
    const struct tls_refusal *refusal;
    unsigned count = 0;
    const gnutls_datum_t *encoded = gnutls_certificate_get_peers(session, &count);

    *ret_until = time(NULL) + VERDICT_SECONDS;
    if (!encoded || count == 0)
        return settings->client_policy & CERT_REQUIRED ? &missing : NULL;
    if (!chain_import(&chain, encoded, count))
        return &malformed;
    if (settings->client_policy & CERT_VERIFIED) {
        if ((refusal = verify_chain(tls, &chain)))
            return refusal;
        FOREACH_N (certificate, chain.certificates, chain.count)
            *ret_until = MIN(*ret_until, gnutls_x509_crt_get_expiration_time(*certificate));
    }
    return settings->allowed_sans && !has_allowed_san(chain.certificates[0], settings->allowed_sans) ? &unlisted : NULL;
}
