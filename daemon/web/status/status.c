#include "daemon/web/status/status.h"

#include <gnutls/crypto.h>

#include "daemon/web/http.h"
#include "daemon/web/status/document.h"
#include "daemon/web/status/html.h"

#define FOLLOW_SECONDS "5"

/* Allows the one stylesheet, by its hash, and the empty icon that keeps a browser from asking for one. */
static bool add_policy(struct MHD_Response *response)
{
    CLEANUP(buffer_done) struct buffer policy = {0};
    unsigned char digest[32];
    gnutls_datum_t encoded;

    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, stylesheet, strlen(stylesheet), digest) < 0 ||
        gnutls_base64_encode2(&(gnutls_datum_t){digest, sizeof(digest)}, &encoded) < 0)
        return false;
    buffer_printf(&policy,
                  "default-src 'none'; style-src 'sha256-%.*s'; img-src data:; base-uri 'none'; "
                  "form-action 'none'; frame-ancestors 'none'",
                  (int)encoded.size, encoded.data);
    gnutls_free(encoded.data);
    return !policy.failed &&
           MHD_add_response_header(response, "Content-Security-Policy", buffer_text(&policy)) == MHD_YES;
}

static struct MHD_Response *make_response(const struct buffer *text, bool follow)
{
    struct MHD_Response *response = http_response_new("text/html; charset=utf-8", text->data, text->size);

    if (response && (!add_policy(response) ||
                     MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store") == MHD_NO ||
                     (follow && MHD_add_response_header(response, "Refresh", FOLLOW_SECONDS) == MHD_NO)))
        MHD_destroy_response(TAKE(response));
    return response;
}

static void drop(struct status_page *page)
{
    FOREACH (response, page->responses)
        if (*response)
            MHD_destroy_response(TAKE(*response));
    buffer_done(&page->text);
}

void status_page_publish(struct status_page *page, const struct health *health, usec_t interval, usec_t now)
{
    drop(page);
    page->health = health;
    traces_update(&page->traces, &health->facts, interval, now);
}

struct MHD_Response *status_page_get(struct status_page *page, bool follow)
{
    if (page->text.size == 0 &&
        document_render(page->health, &page->traces, clock_read(CLOCK_REALTIME), &page->text) < 0)
        buffer_done(&page->text);
    else if (!page->responses[follow])
        page->responses[follow] = make_response(&page->text, follow);
    return page->responses[follow];
}

void status_page_done(struct status_page *page)
{
    drop(page);
    traces_done(&page->traces);
}
