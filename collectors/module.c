#include "collectors/module.h"

#define ROW(name, help, ...)                                                                                           \
    {                                                                                                                  \
        PER_PORT, GAUGE, "hca_port_module_" name, help,                                                                \
        {                                                                                                              \
            __VA_ARGS__                                                                                                \
        }                                                                                                              \
    }
#define LIMITS(name, what) ROW(name, "The module's own limits for " what ".", "interface", "threshold")

const struct family module_families[MODULE_FAMILIES] = {
    [MONITOR_TEMPERATURE] = ROW("temperature_celsius", "Temperature of the module.", "interface"),
    [MONITOR_VOLTAGE] = ROW("supply_volts", "Supply voltage of the module.", "interface"),
    [MONITOR_BIAS] = ROW("bias_amperes", "Bias current of the lane's laser.", "interface", "lane"),
    [MONITOR_TRANSMIT_POWER] = ROW("transmit_power_watts", "Optical power that the lane sends.", "interface", "lane"),
    [MONITOR_RECEIVE_POWER] = ROW("receive_power_watts", "Optical power that the lane receives.", "interface", "lane"),
    [MODULE_LIMITS + MONITOR_TEMPERATURE] = LIMITS("temperature_threshold_celsius", "its temperature"),
    [MODULE_LIMITS + MONITOR_VOLTAGE] = LIMITS("supply_threshold_volts", "its supply voltage"),
    [MODULE_LIMITS + MONITOR_BIAS] = LIMITS("bias_threshold_amperes", "a laser's bias current"),
    [MODULE_LIMITS + MONITOR_TRANSMIT_POWER] = LIMITS("transmit_power_threshold_watts", "the power that a lane sends"),
    [MODULE_LIMITS + MONITOR_RECEIVE_POWER] = LIMITS("receive_power_threshold_watts", "the power that a lane receives"),
    [MODULE_INFO] =
        ROW("info", "The module or cable that is plugged in.", "interface", "type", "vendor", "part", "serial"),
    [MODULE_LENGTH] = ROW("length_meters", "Length of a cable that does not come apart from its modules.", "interface"),
};

const family_pointer hca_port_module_info = &module_families[MODULE_INFO];
const family_pointer hca_port_module_length_meters = &module_families[MODULE_LENGTH];
const family_pointer hca_port_module_temperature_celsius = &module_families[MONITOR_TEMPERATURE];
const family_pointer hca_port_module_receive_power_watts = &module_families[MONITOR_RECEIVE_POWER];

void emit_module(struct collection *c, const char *interface, const struct transceiver *module)
{
    static const char *const threshold_names[THRESHOLDS] = {"high_alarm", "low_alarm", "high_warning", "low_warning"};
    static const char *const lane_names[MAX_MODULE_LANES] = {"0", "1", "2", "3", "4", "5", "6", "7"};

    emit(c, &module_families[MODULE_INFO], COUNT(1),
         LABELS(interface, module->type, if_known(module->vendor), if_known(module->part), if_known(module->serial)));
    if (module->meters > 0)
        emit(c, &module_families[MODULE_LENGTH], REAL(module->meters), LABELS(interface));
    for (enum monitor monitor = 0; monitor < MONITORS; monitor++) {
        const struct monitor_readings *readings = &module->monitors[monitor];

        for (int lane = 0; lane < MAX_MODULE_LANES; lane++)
            if (readings->lanes >> lane & 1)
                emit_keyed(c, &module_families[monitor], lane, REAL(readings->values[lane]),
                           LABELS(interface, lane_names[lane]));
        for (int i = 0; readings->has_thresholds && i < THRESHOLDS; i++)
            emit_keyed(c, &module_families[MODULE_LIMITS + monitor], i, REAL(readings->thresholds[i]),
                       LABELS(interface, threshold_names[i]));
    }
}
