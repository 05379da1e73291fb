/* The adapter's hwmon sensors. Each number costs a firmware command, so limits are read only once. */
#include <fnmatch.h>
#include <stdio.h>

#include "collectors/collector.h"

#define MAX_SENSORS 64
/* Runs between tries at what gave no value. */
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

static const char *const suffixes[READINGS] = {[CURRENT] = "input", [WARNING] = "max", [CRITICAL] = "crit"};

struct sensor {
    char stem[64]; /* such as hwmon3/temp1 */
    char name[64];
    struct reading {
        double celsius;
        bool is_known;
        struct backoff backoff;
    } readings[READINGS];
};

struct state {
    struct buffer sensors;
    struct rounds rounds;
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
    (void)tree_read(&device->host->sys, label, "%s/device/hwmon/%s_label", device->home.path, sensor.stem);

    /* The chip's number changes from boot to boot, so it is the last resort. */
    const char *const names[] = {label, basename(sensor.stem), sensor.stem};
    FOREACH (name, names) {
        /* Names that differ may not once they are clean. */
        CLEANUP(buffer_done) struct buffer clean = {0};

        text_add_clean(&clean, *name);
        if (clean.size >= sizeof(sensor.name))
            continue;
        text_copy(sensor.name, sizeof(sensor.name), buffer_text(&clean));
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

        (void)tree_list(&device->host->sys, &files, "%s/device/hwmon/%s", device->home.path, *chip);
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

static int refresh(struct collection *c, struct sensor *sensor, size_t kind, unsigned longest_wait)
{
    const struct rounds *rounds = &((struct state *)c->state)->rounds;
    struct reading *reading = &sensor->readings[kind];
    int r = backoff_check(&reading->backoff, rounds);

    if (r == 0) {
        r = read_celsius(c->device, sensor->stem, suffixes[kind], &reading->celsius);
        backoff_record(&reading->backoff, rounds, r, longest_wait);
    }
    reading->is_known = got_optional(c, r, sensor->name);
    return r;
}

static int collect_sensor(struct collection *c, struct sensor *sensor)
{
    int r = refresh(c, sensor, CURRENT, LONGEST_SENSOR_WAIT);

    if (r < 0)
        return r;
    for (size_t kind = CURRENT; kind < READINGS; kind++) {
        if (!sensor->readings[kind].is_known)
            refresh(c, sensor, kind, LONGEST_LIMIT_WAIT);
        if (sensor->readings[kind].is_known)
            emit(c, &families[kind], REAL(sensor->readings[kind].celsius), LABELS(sensor->name));
    }
    return 0;
}

static void collect(struct collection *c)
{
    struct state *state = c->state;
    bool moved = false;

    if (device_is_subdevice(c->device))
        return;
    state->rounds.current++;
    /* Drivers add their sensors a moment after the device. */
    int r = state->sensors.size == 0 ? find_sensors(c->device, state) : 0;
    if (r < 0)
        got_optional(c, r, "the list of sensors");

    FOREACH_N (sensor, BUFFER_ITEMS(&state->sensors, struct sensor), BUFFER_COUNT(&state->sensors, struct sensor))
        moved |= collect_sensor(c, sensor) == -ENOENT;
    if (moved)
        state->sensors.size = 0;
}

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
    .collect = collect,
    .release = release,
};
