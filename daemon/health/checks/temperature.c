/* Sensors that are near their own limits. */
#include "daemon/health/subject.h"

/* How far a hot sensor must cool before its finding ends, so that one at the limit does not flicker. */
#define HYSTERESIS 2

USES_FAMILIES(hca_device_temperature_celsius, hca_device_temperature_warning_celsius,
              hca_device_temperature_critical_celsius);

struct settings {
    double margin;
};

static const struct check_key keys[] = {
    {"margin", offsetof(struct settings, margin), value_degrees, "5", "°C below the sensor's critical value"},
    {0},
};

/* A sensor against one of its limits. */
struct nearness {
    struct fact sensor;
    const char *kind;
    double limit, room; /* the second is to where the finding begins */
};

static void keep_nearer(const struct subject *s, struct nearness *nearest, struct fact sensor,
                        const struct family *limits, double margin)
{
    double limit = find_labelled_fact(&s->device->evidence, limits, "sensor", fact_label(sensor, "sensor")).value;
    const char *kind = limits == hca_device_temperature_warning_celsius ? "warning" : "critical";

    if (limit > 0 && limit - margin - sensor.value < nearest->room)
        *nearest = (struct nearness){sensor, kind, limit, limit - margin - sensor.value};
}

static void judge_device(const struct subject *s)
{
    struct nearness nearest = {NO_FACT, .room = INFINITY};

    EACH_FACT_OF (sensor, s, hca_device_temperature_celsius) {
        keep_nearer(s, &nearest, sensor, hca_device_temperature_critical_celsius,
                    ((const struct settings *)s->settings)->margin);
        keep_nearer(s, &nearest, sensor, hca_device_temperature_warning_celsius, 0);
    }
    if (nearest.room <= (s->raised ? HYSTERESIS : 0))
        fault(s, "is at %.0f C on its sensor %s, whose %s value is %.0f C. Check the fans and the airflow.",
              nearest.sensor.value, fact_label(nearest.sensor, "sensor"), nearest.kind, nearest.limit);
    /* The sensor that was lost may be the hot one. */
    else if (nearest.sensor.sample &&
             (!s->raised ||
              evidence_freshness(&s->device->evidence, hca_device_temperature_celsius) == EVIDENCE_CURRENT))
        pass(s);
}

const struct check temperature_check = {
    .name = "temperature",
    .finds = "A sensor at its own warning value or within 5 °C of its critical one, until it is 2 °C cooler than that",
    .advice = "Check fans and airflow",
    .severity = STATUS_WARNING,
    .judge_device = judge_device,
    .evidence = {&hca_device_temperature_celsius},
    .settings_size = sizeof(struct settings),
    .keys = keys,
};
