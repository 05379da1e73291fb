#include "daemon/web/pages.h"

#include <libdeflate.h>

#include "daemon/web/http.h"
#include "lib/metrics/exposition.h"

#define FASTEST_GZIP 1

static int pack(struct pages *pages)
{
    if (!pages->compressor && !(pages->compressor = libdeflate_alloc_compressor(FASTEST_GZIP)))
        return -ENOMEM;

    size_t room = libdeflate_gzip_compress_bound(pages->compressor, pages->text.size);
    pages->packed.size = room; /* It needs that much again, however well the last page packed. */
    buffer_reuse(&pages->packed);
    if (!buffer_reserve(&pages->packed, room))
        return -ENOMEM;
    pages->packed.size =
        libdeflate_gzip_compress(pages->compressor, pages->text.data, pages->text.size, pages->packed.data, room);
    return 0;
}

static void prepare(struct pages *pages, struct page *page)
{
    const struct buffer *body = page->gzip ? &pages->packed : &pages->text;

    buffer_reuse(&pages->text);
    if (view_render(pages->view, page->selection, &pages->text) < 0 || (page->gzip && pack(pages) < 0))
        return;

    struct MHD_Response *response = http_response_new(EXPOSITION_CONTENT_TYPE, body->data, body->size);
    if (response &&
        (MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING) == MHD_NO ||
         (page->gzip && MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip") == MHD_NO)))
        MHD_destroy_response(TAKE(response));
    page->response = response;
}

/* A client that is still being sent the response keeps it alive. */
static void drop(struct page *page)
{
    if (page->response)
        MHD_destroy_response(TAKE(page->response));
}

void pages_publish(struct pages *pages, const struct view *view, usec_t lifetime, usec_t now)
{
    pages->view = view;
    FOREACH (page, pages->list) {
        /* Most publications are never scraped. A wrong guess only moves the rendering into the request. */
        usec_t expected_at = page->asked_at + page->period;

        drop(page);
        if (page->period > 0 && expected_at <= now + lifetime + lifetime / 10 && now <= expected_at + lifetime)
            prepare(pages, page);
    }
}

static struct page *find_or_replace(struct pages *pages, collector_set selection, bool gzip)
{
    struct page *oldest = pages->list;

    FOREACH (page, pages->list) {
        if (page->asked_at != 0 && page->selection == selection && page->gzip == gzip)
            return page;
        if (page->asked_at < oldest->asked_at)
            oldest = page;
    }
    drop(oldest);
    *oldest = (struct page){.selection = selection, .gzip = gzip};
    return oldest;
}

struct MHD_Response *pages_get(struct pages *pages, collector_set selection, bool gzip, usec_t now)
{
    struct page *page = find_or_replace(pages, selection, gzip);

    if (page->asked_at != 0)
        page->period = MAX(now - page->asked_at, 1);
    page->asked_at = now;
    if (!page->response)
        prepare(pages, page);
    return page->response;
}

void pages_done(struct pages *pages)
{
    FOREACH (page, pages->list)
        drop(page);
    buffer_done(&pages->text);
    buffer_done(&pages->packed);
    libdeflate_free_compressor(TAKE(pages->compressor));
}
