/* The adapter's hwmon sensors. Each number costs a firmware command, so limits are read only after a change. */
#include <fnmatch.h>
#include <stdio.h>

#include "collectors/collector.h"

#define MAX_SENSORS 64
/* Polls between tries at what gave no value. */
#define LONGEST_SENSOR_WAIT 4
#define LONGEST_LIMIT_WAIT 256

enum { CURRENT, WARNING, CRITICAL, READINGS };

static const struct family families[] = {
    [CURRENT] =
        {PER_DEVICE, GAUGE, "hca_device_temperature_celsius", "What one of the adapter's sensors reads.", {"sensor"}},
    [WARNING] = {PER_DEVICE,
                 GAUGE,
                 "hca_device_temperature_warning_celsius",
                 "The sensor's own warning limit, where it has one.",
                 {"sensor"}},
    [CRITICAL] =
        {PER_DEVICE, GAUGE, "hca_device_temperature_critical_celsius", "The sensor's own critical limit.", {"sensor"}},
};

SHARE_FAMILY(hca_device_temperature_celsius, CURRENT);
SHARE_FAMILY(hca_device_temperature_warning_celsius, WARNING);
SHARE_FAMILY(hca_device_temperature_critical_celsius, CRITICAL);

struct sensor {
    char stem[64]; /* such as hwmon3/temp1 */
    char name[64];
    bool is_module, has_value;
};

struct state {
    struct buffer sensors;
    uint64_t listings, moves; /* times that the sensors were listed, and that one was found gone */
};

static bool is_taken(const struct state *state, const char *name)
{
    FOREACH_N (sensor, BUFFER_ITEMS(&state->sensors, struct sensor), BUFFER_COUNT(&state->sensors, struct sensor))
        if (equal(sensor->name, name))
            return true;
    return false;
}

static int add_sensor(const struct device *device, struct state *state, const char *chip, const char *input)
{
    struct sensor sensor = {0};
    char label[VALUE_SIZE];

    if (BUFFER_COUNT(&state->sensors, struct sensor) == MAX_SENSORS)
        return -E2BIG;
    snprintf(sensor.stem, sizeof(sensor.stem), "%s/%.*s", chip, (int)strcspn(input, "_"), input);
    int r = tree_read(&device->host->sys, label, "%s/device/hwmon/%s_label", device->home.path, sensor.stem);
    if (is_shortage(r))
        return r;

    FOREACH (glob, device->traits->module_sensors)
        sensor.is_module |= *glob && fnmatch(*glob, label, 0) == 0;

    /* The chip's number changes from boot to boot, so it is the last resort. */
    const char *const names[] = {label, basename(sensor.stem), sensor.stem};
    FOREACH (name, names) {
        if (strlen(*name) >= sizeof(sensor.name))
            continue;
        text_copy(sensor.name, sizeof(sensor.name), *name);
        if (*sensor.name && !is_taken(state, sensor.name))
            return buffer_add(&state->sensors, &sensor, sizeof(sensor)) ? 0 : -ENOMEM;
    }
    return -EEXIST;
}

static int find_sensors(const struct device *device, struct state *state)
{
    CLEANUP(names_done) struct names chips = {0};
    int r = tree_list(&device->host->sys, &chips, "%s/device/hwmon", device->home.path);

    FOREACH_N (chip, chips.items, chips.count) {
        CLEANUP(names_done) struct names files = {0};

        int listed = tree_list(&device->host->sys, &files, "%s/device/hwmon/%s", device->home.path, *chip);
        if (is_shortage(listed))
            return listed;
        FOREACH_N (file, files.items, files.count)
            if (r == 0 && fnmatch("temp[0-9]*_input", *file, 0) == 0)
                r = add_sensor(device, state, *chip, *file);
    }
    return r;
}

static int read_celsius(const struct device *device, const char *stem, const char *suffix, double *ret)
{
    char text[VALUE_SIZE];
    uint64_t millidegrees = 0;
    int r = tree_read(&device->host->sys, text, "%s/device/hwmon/%s_%s", device->home.path, stem, suffix);
    bool below_zero = text[0] == '-';

    if (r == 0)
        r = text_to_u64(text + below_zero, &millidegrees);
    if (r < 0)
        return r;
    /* Firmware says 0 for an empty cage, and for a limit that it does not have. */
    if (millidegrees == 0)
        return -EOPNOTSUPP;
    *ret = (double)millidegrees / (below_zero ? -1000 : 1000);
    return 0;
}

static void list_sensors(struct collection *c)
{
    struct state *state = c->state;

    if (device_is_subdevice(c->device))
        return;
    state->sensors.size = 0;
    state->listings++;

    int r = find_sensors(c->device, state);
    if (r < 0)
        got_optional(c, r, "the list of sensors");
    /* Drivers add their sensors a moment after the device. */
    if (state->sensors.size == 0 || is_shortage(r))
        retry(c, RETRY_NEXT_POLL);
    else if (r < 0)
        retry(c, RETRY_ON_CHANGE);
}

static uint64_t count_moves(struct collection *c, UNUSED struct port *port)
{
    return ((struct state *)c->state)->moves;
}

static uint64_t count_listings(struct collection *c, UNUSED struct port *port)
{
    return ((struct state *)c->state)->listings;
}

static size_t count_sensors(struct collection *c, UNUSED struct port *port)
{
    return BUFFER_COUNT(&((struct state *)c->state)->sensors, struct sensor);
}

static struct sensor *sensor_in_hand(struct collection *c)
{
    return &BUFFER_ITEMS(&((struct state *)c->state)->sensors, struct sensor)[c->item];
}

/* A sensor that has a value again may be another module's. */
static uint64_t sensor_sign(struct collection *c, struct port *port)
{
    return count_listings(c, port) * 2 + sensor_in_hand(c)->has_value;
}

static int collect_reading(struct collection *c, size_t kind, const char *suffix)
{
    const struct sensor *sensor = sensor_in_hand(c);
    double celsius = 0;
    int r = read_celsius(c->device, sensor->stem, suffix, &celsius);

    if (got_optional(c, r, sensor->name))
        emit(c, &families[kind], REAL(celsius), LABELS(sensor->name));
    else
        retry(c, RETRY_BACKING_OFF);
    return r;
}

static void collect_current(struct collection *c)
{
    int r = collect_reading(c, CURRENT, "input");

    sensor_in_hand(c)->has_value = r == 0;
    ((struct state *)c->state)->moves += r == -ENOENT;
}

/* What firmware gives as a module's critical limit is the module's warning limit. */
static void collect_warning(struct collection *c)
{
    if (sensor_in_hand(c)->has_value)
        collect_reading(c, WARNING, sensor_in_hand(c)->is_module ? "crit" : "max");
}

static void collect_critical(struct collection *c)
{
    if (sensor_in_hand(c)->has_value && !sensor_in_hand(c)->is_module)
        collect_reading(c, CRITICAL, "crit");
}

/* A link that changed may have a new module, with limits of its own. */
#define LIMIT(row, function)                                                                                           \
    {                                                                                                                  \
        ROWS(row, row), .when = ON_LINK_CHANGE, .sign = sensor_sign, .longest_backoff = LONGEST_LIMIT_WAIT,            \
                        .count_items = count_sensors, .collect = (function)                                            \
    }

static const struct collector_part parts[] = {
    {.sign = count_moves, .collect = list_sensors},
    {ROWS(CURRENT, CURRENT), .every = EVERY_POLL, .sign = count_listings, .longest_backoff = LONGEST_SENSOR_WAIT,
     .count_items = count_sensors, .collect = collect_current},
    LIMIT(WARNING, collect_warning),
    LIMIT(CRITICAL, collect_critical),
};

static void release(void *state)
{
    buffer_done(&((struct state *)state)->sensors);
}

const struct collector temperature_collector = {
    .name = "temperature",
    .help = "Temperature sensors of each adapter, and their limits",
    .scope = SCOPE_DEVICE,
    .interval = 15 * SECOND,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    PARTS(parts),
    .release = release,
};
