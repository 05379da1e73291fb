#include "daemon/web/web_config.h"

#include <errno.h>
#include <gnutls/crypto.h>
#include <stdio.h>

#include "lib/util/file.h"
#include "lib/util/flag.h"
#include "lib/util/log.h"
#include "lib/util/text.h"

#define MAX_HEADER_VALUE 1024

/* Like the toolkit, we take a key without a value as absent. */
static bool is_blank(const struct item *item)
{
    return item->kind == ITEM_EMPTY || (item->kind == ITEM_TEXT && !*item->text);
}

static int read_text_item(struct document *document, const struct item *item, void *target)
{
    if (is_blank(item))
        return 0;
    *(const struct item **)target = item;
    return document_expect(document, item, ITEM_TEXT);
}

static int read_path_item(struct document *document, const struct item *item, void *target)
{
    /* An error about the file would quote its name. */
    if (item->kind == ITEM_TEXT && (strstr(item->text, "-----") || strchr(item->text, '\n')))
        return document_fail(document, item, "expected a file's name; PEM text goes in the key without _file");
    return read_text_item(document, item, target);
}

static int read_list_item(struct document *document, const struct item *item, void *target)
{
    int r = document_expect(document, item, ITEM_LIST);

    for (size_t i = 0; r == 0 && i < item->count; i++)
        r = document_expect(document, &item->items[i], ITEM_TEXT);
    if (item->kind == ITEM_LIST)
        *(const struct item **)target = item;
    return r;
}

static int read_tls(struct document *document, const struct item *item, void *target)
{
#define AT(member) offsetof(struct tls_settings, member)
    static const struct field fields[] = {
        {"cert_file", AT(pems[PEM_CERT].file), .read = read_path_item},
        {"key_file", AT(pems[PEM_KEY].file), .read = read_path_item},
        {"client_ca_file", AT(pems[PEM_CLIENT_CA].file), .read = read_path_item},
        {"cert", AT(pems[PEM_CERT].text), .read = read_text_item},
        {"key", AT(pems[PEM_KEY].text), .read = read_text_item},
        {"client_ca", AT(pems[PEM_CLIENT_CA].text), .read = read_text_item},
        {"client_auth_type", AT(client_auth_type), .read = read_text_item},
        {"client_allowed_sans", AT(allowed_sans), .read = read_list_item},
        {"min_version", AT(min_version), .read = read_text_item},
        {"max_version", AT(max_version), .read = read_text_item},
        {"cipher_suites", AT(cipher_suites), .read = read_list_item},
        {"curve_preferences", AT(curves), .read = read_list_item},
        {"prefer_server_cipher_suites", AT(server_chooses), flag_switch},
        {0},
    };
#undef AT
    struct tls_settings *settings = target;

    *settings = (struct tls_settings){.enabled = item->count > 0, .server_chooses = true};
    int r = document_read_map(document, item, fields, settings);
    return r < 0 || !settings->enabled ? r : tls_settings_check(settings, document, item);
}

static const char *parse_header(const char *text, UNUSED void *target)
{
    size_t length = 0;

    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return text[length] || length > MAX_HEADER_VALUE ? "one line of ASCII, of at most 1024 bytes" : NULL;
}

static const char *parse_nosniff(const char *text, UNUSED void *target)
{
    return !*text || equal(text, "nosniff") ? NULL : "nosniff";
}

static const char *parse_frame_options(const char *text, UNUSED void *target)
{
    return !*text || equal(text, "deny") || equal(text, "sameorigin") ? NULL : "deny or sameorigin";
}

static int read_headers(struct document *document, const struct item *item, void *target)
{
    static const struct field fields[] = {
        {"Content-Security-Policy", 0, parse_header}, {"Strict-Transport-Security", 0, parse_header},
        {"X-Content-Type-Options", 0, parse_nosniff}, {"X-Frame-Options", 0, parse_frame_options},
        {"X-XSS-Protection", 0, parse_header},        {0},
    };

    *(const struct item **)target = item;
    return document_read_map(document, item, fields, target);
}

/* It only permits a protocol, and every client of HTTP/2 falls back to HTTP/1.1. */
static const char *parse_http2(const char *text, UNUSED void *target)
{
    return flag_switch(text, &(bool){false});
}

static int read_http(struct document *document, const struct item *item, void *headers)
{
    static const struct field fields[] = {{"http2", 0, parse_http2}, {"headers", .read = read_headers}, {0}};

    return document_read_map(document, item, fields, headers);
}

static int read_users(struct document *document, const struct item *item, void *target)
{
    struct users *users = target;
    int r = document_expect(document, item, ITEM_MAP);

    if (r < 0)
        return r;
    if (item->count > MAX_USERS)
        return document_fail(document, item, "more than %d users", MAX_USERS);
    if (!(users->list = document_allocate(document, item->count, sizeof(*users->list))))
        return -ENOMEM;
    FOREACH_N (entry, item->items, item->count) {
        /* Without its own key, which after a slip such as {name:password} holds the password. */
        const struct item place = {.line = entry->line, .key = item->key};

        if (strchr(entry->key, ':') || strlen(entry->key) > MAX_USER_NAME)
            return document_fail(document, &place, "a name has at most %d bytes and no colon", MAX_USER_NAME);
        if (entry->kind != ITEM_TEXT || !is_bcrypt_hash(entry->text))
            return document_fail(document, &place,
                                 "expected a bcrypt hash of cost %d to %d, as from htpasswd -nBC 10 NAME",
                                 MIN_BCRYPT_COST, MAX_BCRYPT_COST);
        users->list[users->count++] = (struct user){.name = entry->key, .hash = entry->text};
    }
    return 0;
}

static int refuse_rate_limit(struct document *document, const struct item *item, UNUSED void *target)
{
    return item->kind == ITEM_EMPTY ? 0 : document_fail(document, item, "not supported; remove it");
}

int web_config_parse(struct web_config *config, const char *name, const void *data, size_t size)
{
    static const struct field fields[] = {
        {"tls_server_config", offsetof(struct web_config, tls.settings), .read = read_tls},
        {"http_server_config", offsetof(struct web_config, headers), .read = read_http},
        {"basic_auth_users", offsetof(struct web_config, users), .read = read_users},
        {"rate_limit", .read = refuse_rate_limit},
        {0},
    };
    struct document *document = &config->document;

    document->holds_secrets = true;
    int r = document_parse(document, name, data, size);
    return r < 0 ? r : document_read_map(document, &document->root, fields, config);
}

static const char *read_error_text(int error)
{
    return error == -EFBIG ? "larger than 1 MiB" : error_text(error);
}

static int read_pem(struct document *document, struct pem *pem)
{
    CLEANUP(buffer_done) struct buffer path = {0};
    const char *slash = strrchr(document->name, '/');

    if (pem->text)
        buffer_add_text(&pem->contents, pem->text->text);
    if (!pem->file)
        return 0;
    if (slash && *pem->file->text != '/')
        buffer_add(&path, document->name, (size_t)(slash + 1 - document->name));
    buffer_add_text(&path, pem->file->text);

    int r = path.failed ? -ENOMEM : read_file(buffer_text(&path), &pem->contents, MAX_DOCUMENT_SIZE);
    return r < 0 ? document_fail(document, pem->file, "%s: %s", buffer_text(&path), read_error_text(r)) : 0;
}

static void add_to_fingerprint(struct digest *fingerprint, const char *data, size_t size)
{
    const struct digest before = *fingerprint;

    gnutls_hmac_fast(GNUTLS_MAC_SHA256, &before, sizeof(before), size > 0 ? data : "", size, fingerprint);
}

int web_config_read(struct web_config *config, const char *path)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    struct document *document = &config->document;
    int r = read_file(path, &text, MAX_DOCUMENT_SIZE);

    if (r < 0)
        snprintf(document->error, sizeof(document->error), "%s: %s", path, read_error_text(r));
    else
        r = web_config_parse(config, path, text.data, text.size);
    add_to_fingerprint(&config->fingerprint, text.data, text.size);
    FOREACH (pem, config->tls.settings.pems) {
        if (r == 0)
            r = read_pem(document, pem);
        add_to_fingerprint(&config->fingerprint, pem->contents.data, pem->contents.size);
    }
    add_to_fingerprint(&config->fingerprint, document->error, strlen(document->error));
    return r;
}

struct web_config *web_config_new(void)
{
    struct web_config *config = calloc(1, sizeof(*config));

    return config ? web_config_ref(config) : NULL;
}

struct web_config *web_config_ref(struct web_config *config)
{
    config->references++;
    return config;
}

void web_config_unref(struct web_config *config)
{
    if (!config || --config->references > 0)
        return;
    tls_done(&config->tls);
    document_done(&config->document);
    free(config);
}
