/* The web configuration's text. No file that it names is opened. */
#include <gnutls/crypto.h>

#include "daemon/web/web_config.h"
#include "lib/util/text.h"
#include "tests/fuzz/fuzz.h"

/* Whatever was accepted, GnuTLS takes it and offers nothing old or weak. */
static void check_priorities(struct web_config *config, bool rsa_key)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    gnutls_priority_t priorities;
    const unsigned *list;

    if (tls_settings_priorities(&config->tls.settings, &config->document, rsa_key, &text) < 0) {
        REQUIRE(!config->tls.settings.tls13);
        return;
    }
    REQUIRE(gnutls_priority_init2(&priorities, buffer_text(&text), NULL, GNUTLS_PRIORITY_INIT_DEF_APPEND) == 0);

    int count = gnutls_priority_protocol_list(priorities, &list);
    REQUIRE(count > 0);
    FOREACH_N (version, list, count)
        REQUIRE(*version == GNUTLS_TLS1_2 || *version == GNUTLS_TLS1_3);
    count = gnutls_priority_cipher_list(priorities, &list);
    REQUIRE(count > 0);
    FOREACH_N (cipher, list, count)
        REQUIRE(gnutls_cipher_get_tag_size(*cipher) > 0);
    gnutls_priority_deinit(priorities);
}

static void check_accepted(struct web_config *config)
{
    const struct tls_settings *tls = &config->tls.settings;
    const struct pem *authority = &tls->pems[PEM_CLIENT_CA];

    FOREACH_N (user, config->users.list, config->users.count)
        REQUIRE(starts_with(user->hash, "$2") && strlen(user->hash) == 60 && !strchr(user->name, ':'));
    if (config->headers)
        FOREACH_N (header, config->headers->items, config->headers->count)
            REQUIRE(!strpbrk(header->text, "\r\n"));
    /* Nothing about clients is accepted and then left without effect. */
    REQUIRE(!tls->allowed_sans || tls->client_policy & CERT_REQUIRED);
    REQUIRE(!(authority->file || authority->text) || tls->client_policy);
    REQUIRE(tls->enabled || !tls->client_policy);
    if (tls->enabled) {
        check_priorities(config, false);
        check_priorities(config, true);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct web_config *config = web_config_new();

    REQUIRE(config);
    if (web_config_parse(config, "web.yml", data, size) == 0)
        check_accepted(config);
    else
        REQUIRE(starts_with(config->document.error, "web.yml:"));
    web_config_unref(config);
    return 0;
}
