#include "daemon/health/config.h"

#include <ctype.h>

#define AT(member) offsetof(struct config, member)
/* For a map whose keys fill the same structure as its parent's, or a key that fills several members. */
#define WHOLE 0

static const struct config defaults = {.hold = 30 * SECOND, .grace = 5 * MINUTE};

typedef int item_reader(struct document *document, const struct item *item, void *target);

/* Reads each item into a new array, and returns that, or NULL on failure. */
static void *read_each(struct document *document, const struct item *list, size_t size, item_reader *read)
{
    if (list->count > MAX_RULES) {
        document_fail(document, list, "more than %d entries", MAX_RULES);
        return NULL;
    }

    char *array = document_allocate(document, list->count, size);
    for (size_t i = 0; array && i < list->count; i++)
        if (read(document, &list->items[i], array + i * size) < 0)
            return NULL;
    return array;
}

/* A single value stands for a list of one. */
static struct item as_list(const struct item *item)
{
    if (item->kind == ITEM_LIST || item->kind == ITEM_EMPTY)
        return *item;
    return (struct item){ITEM_LIST, item->line, item->key, .items = item, .count = 1};
}

/* Fills a LIST_OF or a struct patterns, and yields the result. */
#define READ_EACH(document, item, list, read)                                                                          \
    ((list).count = (item)->count,                                                                                     \
     ((list).items = read_each(document, item, sizeof(*(list).items), read)) ? 0 : -EINVAL)

static int read_pattern(struct document *document, const struct item *item, void *target)
{
    return document_read_text(document, item, value_pattern, target);
}

static int read_patterns(struct document *document, const struct item *item, void *target)
{
    const struct item list = as_list(item);

    return READ_EACH(document, &list, *(struct patterns *)target, read_pattern);
}

/* Lets `device` be written as findings name a port: mlx5_0:1. */
static int finish_selector(struct document *document, const struct item *item, struct selector *selector)
{
    if (!selector->device)
        return 0;

    size_t size = strlen(selector->device) + 1;
    char *device = document_allocate(document, 1, size);
    if (!device)
        return -ENOMEM;
    selector->device = memcpy(device, selector->device, size);

    int port = split_port(device);
    if (port == 0)
        return document_fail(document, item,
                             "ports count from 1, and a PCI address ends in its function, as in 3b:00.0");
    if (port != NO_PORT && selector->port != NO_PORT)
        return document_fail(document, item, "the port is given twice, in 'device' and in 'port'");
    selector->port = MAX(selector->port, port);
    return 0;
}

static int read_expectation(struct document *document, const struct item *item, void *target)
{
    static const struct field fields[] = {
        {"device", offsetof(struct expectation, selector.device), value_pattern},
        {"port", offsetof(struct expectation, selector.port), value_port},
        {"link_layer", offsetof(struct expectation, link_layer), value_link_layer},
        {"role", offsetof(struct expectation, role), value_role},
        {"board_id", offsetof(struct expectation, board_id), value_pattern},
        {"state", offsetof(struct expectation, use), value_use},
        {"rate", offsetof(struct expectation, rate), value_rate},
        {"speed", offsetof(struct expectation, speed), value_speed},
        {"lanes", offsetof(struct expectation, lanes), value_lanes},
        {"peer", offsetof(struct expectation, peer), value_peer},
        {"mtu", offsetof(struct expectation, mtu), value_mtu},
        {"pkey", offsetof(struct expectation, pkey), value_pkey},
        {0},
    };
    struct expectation *rule = target;

    *rule = (struct expectation){.selector.port = NO_PORT, .role = ROLES, .speed = SPEED_UNKNOWN};
    int r = document_read_map(document, item, fields, rule);
    if (r == 0 && rule->use == USE_AS_SEEN && rule->rate == 0 && rule->speed == SPEED_UNKNOWN && !rule->lanes &&
        !rule->peer && !rule->mtu && !rule->pkey)
        return document_fail(document, item,
                             "this entry expects nothing; add state, rate, speed, lanes, peer, mtu or pkey");
    return r < 0 ? r : finish_selector(document, item, &rule->selector);
}

static int read_ports(struct document *document, const struct item *item, void *target)
{
    const struct item list = as_list(item);

    return READ_EACH(document, &list, ((struct config *)target)->ports, read_expectation);
}

static int read_baseline(struct document *document, const struct item *item, void *target)
{
    static const struct field fields[] = {
        {"minimum", offsetof(struct baseline, minimum), value_version},
        {"versions", offsetof(struct baseline, versions), .read = read_patterns},
        {0},
    };
    struct baseline *baseline = target;
    int r = item->kind == ITEM_MAP ? document_read_map(document, item, fields, baseline)
                                   : read_patterns(document, item, &baseline->versions);

    baseline->board_id = item->key;
    /* It would match no adapter, and so allow any firmware. */
    for (const char *at = item->key; r == 0 && *at; at++)
        if (!isprint((unsigned char)*at) || strchr("*?", *at))
            return document_fail(document, item, "expected one board id in plain ASCII, such as MT_0000000838");
    if (r == 0 && !baseline->minimum && baseline->versions.count == 0)
        return document_fail(document, item, "expected a version, a list of them, or 'minimum'");
    return r;
}

static int read_baselines(struct document *document, const struct item *item, void *target)
{
    int r = document_expect(document, item, ITEM_MAP);

    return r < 0 ? r : READ_EACH(document, item, ((struct config *)target)->baselines, read_baseline);
}

static int read_check_names(struct document *document, const struct item *item, void *target)
{
    const struct item list = as_list(item);

    FOREACH_N (name, list.items, list.count) {
        if (document_expect(document, name, ITEM_TEXT) < 0)
            return -EINVAL;

        int check = check_index(name->text);
        if (check < 0)
            return document_fail(document, name, "no check is called '%.40s'; expected one of %s", name->text,
                                 check_names());
        *(check_set *)target |= CHECK_BIT(check);
    }
    return 0;
}

/* An empty list would silence every check. */
static int read_some_check_names(struct document *document, const struct item *item, void *target)
{
    return as_list(item).count == 0 ? document_fail(document, item, "expected the name of a check")
                                    : read_check_names(document, item, target);
}

static int read_remark(struct document *document, const struct item *item, void *target)
{
    *(const char **)target = item->text ? if_known(item->text) : NULL;
    return item->kind == ITEM_EMPTY ? 0 : document_expect(document, item, ITEM_TEXT);
}

static int read_silence(struct document *document, const struct item *item, void *target)
{
    static const struct field fields[] = {
        {"check", offsetof(struct silence, checks), .read = read_some_check_names},
        {"device", offsetof(struct silence, selector.device), value_pattern},
        {"port", offsetof(struct silence, selector.port), value_port},
        {"reason", offsetof(struct silence, reason), .read = read_remark},
        {"until", offsetof(struct silence, until), value_date},
        {0},
    };
    struct silence *silence = target;

    silence->selector.port = NO_PORT;
    int r = document_read_map(document, item, fields, silence);
    if (r == 0 && !silence->checks && !silence->selector.device && !silence->until)
        return document_fail(document, item, "a silence needs a check, a device or 'until'");
    if (!silence->checks)
        silence->checks = ALL_CHECKS;
    return r < 0 ? r : finish_selector(document, item, &silence->selector);
}

static int read_silences(struct document *document, const struct item *item, void *target)
{
    const struct item list = as_list(item);

    return READ_EACH(document, &list, ((struct config *)target)->silences, read_silence);
}

static int read_intervals(struct document *document, const struct item *item, void *target)
{
    struct field fields[MOST_COLLECTORS + 1] = {0};

    for (size_t i = 0; i < collector_count; i++)
        fields[i] = (struct field){collectors[i]->name, i * sizeof(usec_t), value_interval};
    return document_read_map(document, item, fields, target);
}

static int read_severities(struct document *document, const struct item *item, void *target)
{
    struct field fields[MOST_CHECKS + 1] = {0};

    for (size_t i = 0; i < check_count; i++)
        fields[i] = (struct field){checks[i]->name, i * sizeof(enum status), parse_severity};
    return document_read_map(document, item, fields, target);
}

/* The item's key is the name of a check, and `settings` the place of that check's. */
static int read_check_keys(struct document *document, const struct item *item, void *settings)
{
    const struct check *check = checks[check_index(item->key)];
    struct field fields[MOST_KEYS + 1] = {0};

    for (size_t i = 0; i < MOST_KEYS && check->keys[i].name; i++)
        fields[i] = (struct field){check->keys[i].name, check->keys[i].offset, check->keys[i].parse};

    int r = document_read_map(document, item, fields, *(void **)settings);
    const char *mistake = r == 0 && check->validate ? check->validate(*(void **)settings) : NULL;
    return mistake ? document_fail(document, item, "%s", mistake) : r;
}

static int read_thresholds(struct document *document, const struct item *item, void *target)
{
    struct field fields[MOST_CHECKS + 1] = {0}, *field = fields;

    for (size_t i = 0; i < check_count; i++)
        if (checks[i]->keys)
            *field++ = (struct field){checks[i]->name, i * sizeof(void *), .read = read_check_keys};
    return document_read_map(document, item, fields, target);
}

/* Defines the reader of a map whose keys are members of struct config. */
#define SECTION(reader, ...)                                                                                           \
    static int reader(struct document *document, const struct item *item, void *config)                                \
    {                                                                                                                  \
        static const struct field fields[] = {__VA_ARGS__, {0}};                                                       \
        return document_read_map(document, item, fields, config);                                                      \
    }

/* clang-format off */
SECTION(read_expect,
        {"devices", AT(expected_devices), flag_number},
        {"active_ports", AT(expected_active_ports), flag_number},
        {"ports", WHOLE, .read = read_ports},
        {"firmware", WHOLE, .read = read_baselines})
SECTION(read_deny,
        {"drivers", AT(denied_drivers), .read = read_patterns})
SECTION(read_top,
        {"hold", AT(hold), flag_duration},
        {"grace", AT(grace), flag_duration},
        {"expect", WHOLE, .read = read_expect},
        {"deny", WHOLE, .read = read_deny},
        {"thresholds", AT(settings), .read = read_thresholds},
        {"severities", AT(severities), .read = read_severities},
        {"latch", AT(latched), .read = read_check_names},
        {"silences", WHOLE, .read = read_silences},
        {"intervals", AT(intervals), .read = read_intervals})
/* clang-format on */

static int read_config(struct config *config)
{
    for (size_t i = 0; i < check_count; i++) {
        if (checks[i]->keys &&
            !(config->settings[i] = document_allocate(&config->document, 1, checks[i]->settings_size)))
            return -ENOMEM;
        for (const struct check_key *key = checks[i]->keys; key && key->name; key++)
            if (key->preset)
                (void)key->parse(key->preset, (char *)config->settings[i] + key->offset);
    }
    return read_top(&config->document, &config->document.root, config);
}

int config_load(struct config *config, const char *path)
{
    *config = defaults;
    int r = path ? document_load(&config->document, path) : 0;

    return r < 0 ? r : read_config(config);
}

int config_parse(struct config *config, const char *name, const void *data, size_t size)
{
    *config = defaults;
    int r = document_parse(&config->document, name, data, size);

    return r < 0 ? r : read_config(config);
}

void config_done(struct config *config)
{
    document_done(&config->document);
}
