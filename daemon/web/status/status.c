#include "daemon/web/status/status.h"

#include <gnutls/crypto.h>

#include "daemon/web/http.h"
#include "daemon/web/status/html.h"

static void allow_by_hash(struct buffer *policy, const char *directive, const char *text)
{
    unsigned char digest[32];
    gnutls_datum_t encoded;

    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, text, strlen(text), digest) < 0 ||
        gnutls_base64_encode2(&(gnutls_datum_t){digest, sizeof(digest)}, &encoded) < 0) {
        policy->failed = true;
        return;
    }
    buffer_printf(policy, "%s 'sha256-%.*s'; ", directive, (int)encoded.size, encoded.data);
    gnutls_free(encoded.data);
}

/* The image is the empty icon that keeps a browser from asking for one. */
static bool add_policy(struct MHD_Response *response, bool follow)
{
    CLEANUP(buffer_done) struct buffer policy = {0};

    buffer_add_text(&policy, "default-src 'none'; ");
    allow_by_hash(&policy, "style-src", stylesheet);
    if (follow)
        allow_by_hash(&policy, "connect-src 'self'; script-src", follow_script);
    buffer_add_text(&policy, "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    return !policy.failed &&
           MHD_add_response_header(response, "Content-Security-Policy", buffer_text(&policy)) == MHD_YES;
}

static struct MHD_Response *make_response(const struct page_content *content, bool follow)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    struct MHD_Response *response = document_render(content, follow, clock_read(CLOCK_REALTIME), &text) < 0
                                        ? NULL
                                        : http_response_new("text/html; charset=utf-8", text.data, text.size);

    if (response && (!add_policy(response, follow) ||
                     MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store") == MHD_NO))
        MHD_destroy_response(TAKE(response));
    return response;
}

static void drop(struct status_page *page)
{
    FOREACH (response, page->responses)
        if (*response)
            MHD_destroy_response(TAKE(*response));
}

void status_page_publish(struct status_page *page, const struct health *health, const struct recent_events *events,
                         usec_t interval, usec_t now)
{
    drop(page);
    page->content.health = health;
    page->content.events = events;
    traces_update(&page->content.traces, &health->facts, interval, now);
}

struct MHD_Response *status_page_get(struct status_page *page, bool follow)
{
    if (!page->responses[follow])
        page->responses[follow] = make_response(&page->content, follow);
    return page->responses[follow];
}

void status_page_done(struct status_page *page)
{
    drop(page);
    traces_done(&page->content.traces);
}
