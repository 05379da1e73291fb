#include "lib/rdma/resources.h"

#include <errno.h>

#include "lib/util/text.h"

/* No address space is this large. It is how a region that pages in all memory on demand gives its length. */
#define BOUNDLESS (UINT64_C(1) << 56)

struct domain {
    uint64_t number;
    uint32_t pid;
};

const struct resource_count *resource_summary_find(const struct resource_summary *summary, const char *name)
{
    FOREACH_N (item, summary->items, summary->count)
        if (equal(item->name, name))
            return item;
    return NULL;
}

static int take_count(const struct nldev_fields *fields, void *data)
{
    struct resource_summary *summary = data;
    const char *name = nldev_string(fields, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME);
    struct resource_count item;

    if (!name || !*name || strlen(name) >= sizeof(item.name) || resource_summary_find(summary, name) ||
        !nldev_number(fields, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, &item.count))
        return 0;
    if (summary->count == MAX_RESOURCE_KINDS)
        return -E2BIG;
    text_copy(item.name, sizeof(item.name), name);
    summary->items[summary->count++] = item;
    return 0;
}

int take_resource_summary(const struct nldev_fields *fields, void *summary)
{
    return nldev_each_entry(fields, RDMA_NLDEV_ATTR_RES_SUMMARY, take_count, summary);
}

void holdings_add(struct holdings *sum, const struct holdings *more)
{
    sum->contexts += more->contexts;
    sum->regions += more->regions;
    sum->bytes += MIN(more->bytes, UINT64_MAX - sum->bytes);
}

/*
 * Whether an entry is user space's, and new. A dump goes by rising numbers but resumes by position, so an object made
 * meanwhile can bring an entry round again. Early kernels give no number.
 */
static bool is_news(const struct nldev_fields *fields, unsigned number_type, uint64_t *next)
{
    uint64_t number;

    if (nldev_string(fields, RDMA_NLDEV_ATTR_RES_KERN_NAME))
        return false;
    if (!nldev_number(fields, number_type, &number))
        return true;
    if (number < *next || number > UINT32_MAX)
        return false;
    *next = number + 1;
    return true;
}

static uint32_t pid_of(const struct nldev_fields *fields)
{
    uint64_t pid;

    return nldev_number(fields, RDMA_NLDEV_ATTR_RES_PID, &pid) && pid <= INT32_MAX ? (uint32_t)pid : 0;
}

static int credit(struct census *census, struct holder holder)
{
    size_t count = BUFFER_COUNT(&census->holders, struct holder);
    struct holder *last = count ? &BUFFER_ITEMS(&census->holders, struct holder)[count - 1] : NULL;

    if (last && last->pid == holder.pid)
        holdings_add(&last->holdings, &holder.holdings);
    else if (!buffer_add(&census->holders, &holder, sizeof(holder)))
        return -ENOMEM;
    return 0;
}

static int take_context(const struct nldev_fields *fields, void *data)
{
    struct census *census = data;

    /* The kernel's own contexts come as empty entries. */
    if (!fields->by_type[RDMA_NLDEV_ATTR_RES_CTXN] || !is_news(fields, RDMA_NLDEV_ATTR_RES_CTXN, &census->next_context))
        return 0;
    return credit(census, (struct holder){pid_of(fields), {.contexts = 1}});
}

static int take_domain(const struct nldev_fields *fields, void *data)
{
    struct census *census = data;
    struct domain domain = {.pid = pid_of(fields)};

    if (!is_news(fields, RDMA_NLDEV_ATTR_RES_PDN, &census->next_domain))
        return 0;
    if (nldev_number(fields, RDMA_NLDEV_ATTR_RES_PDN, &domain.number) &&
        !buffer_add(&census->domains, &domain, sizeof(domain)))
        return -ENOMEM;
    /* On kernels that list no contexts, this is the only sign of a process that has registered nothing. */
    return credit(census, (struct holder){domain.pid});
}

static int compare_domains(const void *a, const void *b)
{
    uint64_t first = ((const struct domain *)a)->number, second = ((const struct domain *)b)->number;

    return (first > second) - (first < second);
}

static uint32_t pid_of_domain(const struct census *census, const struct nldev_fields *region)
{
    struct domain key;

    if (census->domains.size == 0 || !nldev_number(region, RDMA_NLDEV_ATTR_RES_PDN, &key.number))
        return 0;
    const struct domain *domain = bsearch(&key, census->domains.data, BUFFER_COUNT(&census->domains, struct domain),
                                          sizeof(key), compare_domains);
    return domain ? domain->pid : 0;
}

static int take_region(const struct nldev_fields *fields, void *data)
{
    struct census *census = data;
    struct holder holder = {pid_of(fields), {.regions = 1}};
    uint64_t length;

    if (!is_news(fields, RDMA_NLDEV_ATTR_RES_MRN, &census->next_region))
        return 0;
    if (nldev_number(fields, RDMA_NLDEV_ATTR_RES_MRLEN, &length) && length < BOUNDLESS)
        holder.holdings.bytes = length;
    /* A region outlives the thread that registered it. */
    if (holder.pid == 0)
        holder.pid = pid_of_domain(census, fields);
    return credit(census, holder);
}

int census_take_contexts(const struct nldev_fields *fields, void *census)
{
    return nldev_each_entry(fields, RDMA_NLDEV_ATTR_RES_CTX, take_context, census);
}

int census_take_domains(const struct nldev_fields *fields, void *census)
{
    return nldev_each_entry(fields, RDMA_NLDEV_ATTR_RES_PD, take_domain, census);
}

int census_take_regions(const struct nldev_fields *fields, void *census)
{
    return nldev_each_entry(fields, RDMA_NLDEV_ATTR_RES_MR, take_region, census);
}

void census_done(struct census *census)
{
    buffer_done(&census->holders);
    buffer_done(&census->domains);
}
