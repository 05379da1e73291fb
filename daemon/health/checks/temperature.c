/* Sensors that are near their own limits. */
#include "daemon/health/subject.h"

/* How far a hot sensor must cool before its finding ends, so that one at the limit does not flicker. */
#define HYSTERESIS 2

USES_FAMILIES(hca_device_temperature_celsius, hca_device_temperature_critical_celsius);

struct settings {
    double margin;
};

static const struct check_key keys[] = {
    {"margin", offsetof(struct settings, margin), value_degrees, "5", "°C below the sensor's critical value"},
    {0},
};

static void judge_device(const struct subject *s)
{
    double margin = ((const struct settings *)s->settings)->margin + (s->raised ? HYSTERESIS : 0);
    struct fact nearest = NO_FACT;
    double room = INFINITY;

    EACH_FACT_OF (sensor, s, hca_device_temperature_celsius) {
        double limit = find_labelled_fact(&s->device->evidence, hca_device_temperature_critical_celsius, "sensor",
                                          fact_label(sensor, "sensor"))
                           .value;

        if (limit > 0 && limit - sensor.value < room) {
            nearest = sensor;
            room = limit - sensor.value;
        }
    }
    if (room <= margin)
        fault(s, "is at %.0f C on its sensor %s, whose critical value is %.0f C. Check the fans and the airflow.",
              nearest.value, fact_label(nearest, "sensor"), nearest.value + room);
    /* The sensor that was lost may be the hot one. */
    else if (nearest.sample && (!s->raised || evidence_freshness(&s->device->evidence,
                                                                 hca_device_temperature_celsius) == EVIDENCE_CURRENT))
        pass(s);
}

const struct check temperature_check = {
    .name = "temperature",
    .finds = "A sensor within 5 °C of its own critical value, until it is 2 °C cooler than that",
    .advice = "Check fans and airflow",
    .severity = STATUS_WARNING,
    .judge_device = judge_device,
    .evidence = {&hca_device_temperature_celsius},
    .settings_size = sizeof(struct settings),
    .keys = keys,
};
