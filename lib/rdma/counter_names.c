#include "lib/rdma/counter_names.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>

/* This many names that differ only in a number are one family with an `index` label. */
#define SHORTEST_RUN 8
#define LONGEST_STEM 128

#define MATCHES(text, patterns) matches(text, patterns, LENGTH(patterns))

static bool matches(const char *text, const char *const *patterns, size_t count)
{
    FOREACH_N (pattern, patterns, count)
        if (fnmatch(*pattern, text, 0) == 0)
            return true;
    return false;
}

bool counter_name_is_control(const char *name)
{
    return equal(name, "lifespan") || equal(name, "clear_counters") || equal(name, "clear_diag");
}

static bool is_gauge(const char *name)
{
    static const char *const gauges[] = {
        "active_*", "watermark_*", "current_rate", "num_qps_congested", "DRIVER_CtxtsOpen",
    };

    return MATCHES(name, gauges);
}

static bool is_from_bnxt(const struct driver_counter *counters, size_t count)
{
    FOREACH_N (counter, counters, count)
        if (equal(counter->name, "recoverable_errors"))
            return true;
    return false;
}

static unsigned wrap_bits(const char *name, bool mellanox, bool bnxt)
{
    static const char *const wide_on_mellanox[] = {"[nr]p_*", "cc_*", "rdma_*", "rx_icrc_encapsulated"};
    /* Of 48 bits on recent chips, which 400 Gb/s fills in 94 minutes. */
    static const char *const narrow_on_bnxt[] = {"[rt]x_bytes", "[rt]x_pkts"};

    if (bnxt && MATCHES(name, narrow_on_bnxt))
        return 48;
    return ends_with(name, ",32") || (mellanox && !MATCHES(name, wide_on_mellanox)) ? 32 : NEVER_WRAPS;
}

/* "ip4InOctets", "RxECNMrkd" and "RNR sent" become ip4_in_octets, rx_ecn_mrkd and rnr_sent. */
static void to_snake_case(const char *name, char stem[static METRIC_STEM_SIZE])
{
    const unsigned char *text = (const unsigned char *)name;
    size_t end = strlen(name) - (ends_with(name, ",32") ? strlen(",32") : 0), length = 0;

    for (size_t i = 0; i < end && length < LONGEST_STEM; i++) {
        if (!isalnum(text[i]))
            continue;
        if (length > 0 &&
            (!isalnum(text[i - 1]) || (isupper(text[i]) && (!isupper(text[i - 1]) || islower(text[i + 1])))))
            stem[length++] = '_';
        stem[length++] = (char)tolower(text[i]);
    }
    stem[length] = '\0';
}

static bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);

    for (const char *at = list; length > 0 && (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Whether promtool would take the word for a unit that is not a base unit, or for a metric type. */
static bool offends(const char *word, bool ends_name)
{
    static const char never[] = " s ms us ns sec b kb mb gb tb pb m h d counter gauge histogram summary ";
    static const char not_last[] = " total count sum bucket ";
    static const char odd_units[] = " minutes hours days weeks kelvins fahrenheit rankine inches yards miles bits"
                                    " calories pounds ounces ";
    static const char base_units[] = " amperes bytes celsius grams joules kelvin meters metres seconds volts ";
    static const char *const scales[] = {"pico",  "nano", "micro", "milli", "centi", "deci", "deca",
                                         "hecto", "kilo", "kibi",  "mega",  "mibi",  "mebi", "giga",
                                         "gibi",  "tera", "tebi",  "peta",  "pebi"};

    FOREACH (scale, scales)
        if (starts_with(word, *scale) &&
            (is_among(word + strlen(*scale), odd_units) || is_among(word + strlen(*scale), base_units)))
            return true;
    return is_among(word, never) || is_among(word, odd_units) || (ends_name && is_among(word, not_last));
}

/* Joins the first offending word to the one before it, or else after it. False if none offends. */
static bool hide_a_word(char stem[static METRIC_STEM_SIZE], bool is_gauge)
{
    for (char *start = stem; *start; start += *start == '_') {
        size_t length = strcspn(start, "_");
        char word[METRIC_STEM_SIZE];

        text_copy(word, length + 1, start);
        if (offends(word, is_gauge && !start[length])) {
            char *joint = start > stem ? start - 1 : start + length;

            if (*joint)
                memmove(joint, joint + 1, strlen(joint));
            else
                text_copy(joint, sizeof("raw"), "raw");
            return true;
        }
        start += length;
    }
    return false;
}

void counter_name_stem(const char *name, bool is_gauge, char stem[static METRIC_STEM_SIZE])
{
    to_snake_case(name, stem);
    if (!*stem)
        text_copy(stem, METRIC_STEM_SIZE, "unnamed");
    while (hide_a_word(stem, is_gauge))
        ;
}

/* Families are shared by all devices and kept for good, since samples in flight point at them. */
static struct {
    pthread_mutex_t lock;
    void *by_name;
    size_t count;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int compare_families(const void *a, const void *b)
{
    return strcmp(((const struct family *)a)->name, ((const struct family *)b)->name);
}

static const struct family *register_family(const struct family *model)
{
    size_t name_size = strlen(model->name) + 1;
    struct family *family = registry.count < MAX_DRIVER_FAMILIES ? malloc(sizeof(*family) + name_size) : NULL;

    if (!family)
        return NULL;
    *family = *model;
    family->name = memcpy(family + 1, model->name, name_size);
    if (!tsearch(family, &registry.by_name, compare_families)) {
        free(family);
        return NULL;
    }
    registry.count++;
    return family;
}

static const struct family *family_for(const char *stem, bool is_gauge, enum metric_subject subject)
{
    char name[METRIC_STEM_SIZE + sizeof("hca_device_hw__total")];
    const struct family model = {
        subject, is_gauge ? GAUGE : COUNTER, name, "From the driver's hw_counters.", {"index"}};

    snprintf(name, sizeof(name), "hca_%s_hw_%s%s", subject == PER_PORT ? "port" : "device", stem,
             is_gauge ? "" : "_total");
    pthread_mutex_lock(&registry.lock);
    const struct family *const *known = tfind(&model, &registry.by_name, compare_families);
    const struct family *family = known ? *known : register_family(&model);
    pthread_mutex_unlock(&registry.lock);
    return family;
}

struct naming {
    struct driver_counter *counter;
    char stem[METRIC_STEM_SIZE];
    bool ends_in_number;
};

/* Proposes the name without its last number as the stem, and that number as the index. */
static void propose_run(struct naming *naming)
{
    struct driver_counter *counter = naming->counter;
    const char *name = counter->name;
    size_t length = strlen(name) - (ends_with(name, ",32") ? strlen(",32") : 0), end = length;

    while (end > 0 && !isdigit((unsigned char)name[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && isdigit((unsigned char)name[start - 1]))
        start--;
    if (start == 0 || end - start >= sizeof(counter->index))
        start = end;

    char rest[NAME_MAX + 1];
    snprintf(rest, sizeof(rest), "%.*s%s", (int)start, name, name + end);
    text_copy(counter->index, end - start + 1, name + start);
    counter_name_stem(rest, counter->is_gauge, naming->stem);
    naming->ends_in_number = start < end && end == length;
}

/* Equal stems come together: runs first, and then the name that needed no change. */
static int compare_namings(const void *left, const void *right)
{
    const struct naming *a = left, *b = right;
    int order = strcmp(a->stem, b->stem);

    if (order == 0)
        order = !*a->counter->index - !*b->counter->index;
    if (order == 0)
        order = strcmp(a->counter->index, b->counter->index);
    if (order == 0)
        order = equal(b->stem, b->counter->name) - equal(a->stem, a->counter->name);
    return order != 0 ? order : strcmp(a->counter->name, b->counter->name);
}

static void confirm_runs(struct naming *namings, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && *namings[end].counter->index;)
            if (equal(namings[end].stem, namings[first].stem))
                end++;
            else
                break;
        FOREACH_N (naming, namings + first, end - first) {
            struct driver_counter *counter = naming->counter;
            bool in_hfi1_style = naming->ends_in_number && isupper((unsigned char)counter->name[0]);

            if (*counter->index && end - first < SHORTEST_RUN && !in_hfi1_style) {
                counter->index[0] = '\0';
                counter_name_stem(counter->name, counter->is_gauge, naming->stem);
            }
        }
    }
}

static uint32_t fnv1a(const char *text)
{
    uint32_t hash = 2166136261U;

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}

static bool collides(const struct naming *earlier, const struct naming *naming)
{
    return equal(earlier->stem, naming->stem) &&
           (!*naming->counter->index || equal(earlier->counter->index, naming->counter->index));
}

int name_driver_counters(struct driver_counter *counters, size_t count, enum metric_subject subject, bool mellanox)
{
    AUTO_FREE struct naming *namings = calloc(count + 1, sizeof(*namings));
    bool bnxt = is_from_bnxt(counters, count);

    if (!namings)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        counters[i].is_gauge = is_gauge(counters[i].name);
        counters[i].wrap_bits = wrap_bits(counters[i].name, mellanox, bnxt);
        namings[i].counter = &counters[i];
        propose_run(&namings[i]);
    }
    qsort(namings, count, sizeof(*namings), compare_namings);
    confirm_runs(namings, count);
    qsort(namings, count, sizeof(*namings), compare_namings);

    /* Backwards, so that each is compared with a stem that has not been changed yet. */
    for (size_t i = count; i-- > 0;) {
        struct naming *naming = &namings[i];
        size_t length = strlen(naming->stem);

        if (i > 0 && collides(naming - 1, naming))
            snprintf(naming->stem + length, sizeof(naming->stem) - length, "_x%08x", fnv1a(naming->counter->name));
        naming->counter->family = family_for(naming->stem, naming->counter->is_gauge, subject);
    }
    return 0;
}
