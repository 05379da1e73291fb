/* What the module in each Ethernet port measures, and the limits that its maker set. */
#include "collectors/collector.h"
#include "lib/net/ethtool.h"
#include "lib/net/ethtool_netlink.h"
#include "lib/util/log.h"

/* An empty cage fails every read, and some drivers log each. A link that comes up ends the wait. */
#define LONGEST_WAIT 16

enum { THRESHOLD = MONITORS, INFO = THRESHOLD + MONITORS };

#define OF_MODULE(name, help)                                                                                          \
    {                                                                                                                  \
        PER_PORT, GAUGE, "hca_port_module_" name, help,                                                                \
        {                                                                                                              \
            "interface"                                                                                                \
        }                                                                                                              \
    }
#define OF_LANE(name, help)                                                                                            \
    {                                                                                                                  \
        PER_PORT, GAUGE, "hca_port_module_" name, help,                                                                \
        {                                                                                                              \
            "interface", "lane"                                                                                        \
        }                                                                                                              \
    }
#define LIMIT(name, what)                                                                                              \
    {                                                                                                                  \
        PER_PORT, GAUGE, "hca_port_module_" name, "The module's own limits for " what ".",                             \
        {                                                                                                              \
            "interface", "threshold"                                                                                   \
        }                                                                                                              \
    }

static const struct family families[] = {
    [MONITOR_TEMPERATURE] = OF_MODULE("temperature_celsius", "Temperature of the module."),
    [MONITOR_VOLTAGE] = OF_MODULE("supply_volts", "Supply voltage of the module."),
    [MONITOR_BIAS] = OF_LANE("bias_amperes", "Bias current of the lane's laser."),
    [MONITOR_TRANSMIT_POWER] = OF_LANE("transmit_power_watts", "Optical power that the lane sends."),
    [MONITOR_RECEIVE_POWER] = OF_LANE("receive_power_watts", "Optical power that the lane receives."),
    [THRESHOLD + MONITOR_TEMPERATURE] = LIMIT("temperature_threshold_celsius", "its temperature"),
    [THRESHOLD + MONITOR_VOLTAGE] = LIMIT("supply_threshold_volts", "its supply voltage"),
    [THRESHOLD + MONITOR_BIAS] = LIMIT("bias_threshold_amperes", "a laser's bias current"),
    [THRESHOLD + MONITOR_TRANSMIT_POWER] = LIMIT("transmit_power_threshold_watts", "the power that a lane sends"),
    [THRESHOLD + MONITOR_RECEIVE_POWER] = LIMIT("receive_power_threshold_watts", "the power that a lane receives"),
    [INFO] = {PER_PORT,
              GAUGE,
              "hca_port_module_info",
              "The module or cable that is plugged in.",
              {"interface", "type", "vendor", "part", "serial"}},
};

static const char *const threshold_names[THRESHOLDS] = {"high_alarm", "low_alarm", "high_warning", "low_warning"};
static const char *const lane_names[MAX_MODULE_LANES] = {"0", "1", "2", "3", "4", "5", "6", "7"};

struct port_state {
    struct backoff reads[MAX_PHYSICAL_INTERFACES];
};

static void emit_module(struct collection *c, const char *interface, const struct transceiver *module)
{
    emit(c, &families[INFO], COUNT(1),
         LABELS(interface, module->type, if_known(module->vendor), if_known(module->part), if_known(module->serial)));
    for (enum monitor monitor = 0; monitor < MONITORS; monitor++) {
        const struct monitor_readings *readings = &module->monitors[monitor];

        for (size_t lane = 0; lane < MAX_MODULE_LANES; lane++)
            if (readings->lanes >> lane & 1)
                emit(c, &families[monitor], REAL(readings->values[lane]), LABELS(interface, lane_names[lane]));
        for (size_t i = 0; readings->has_thresholds && i < THRESHOLDS; i++)
            emit(c, &families[THRESHOLD + monitor], REAL(readings->thresholds[i]),
                 LABELS(interface, threshold_names[i]));
    }
}

static int read_module(struct collection *c, struct interface *interface)
{
    const struct ethernet_driver *driver;
    struct transceiver module = {0};
    int r = ethtool_identify(&c->host->sys, interface->name, &driver);

    if (r == 0)
        r = transceiver_read(ethtool_read_eeprom, &interface->index, &module);
    if (module.type)
        emit_module(c, interface->name, &module);
    return r;
}

static void collect_interface(struct collection *c, struct interface *interface, struct backoff *backoff)
{
    struct interface_signs signs;
    bool has_link = interface_read_signs(&c->host->sys, interface->name, &signs) == 0 && signs.is_up;

    if (has_link && backoff->error == -ENOMEDIUM)
        *backoff = (struct backoff){0};

    int r = backoff_check(backoff, &c->device->rounds);
    if (r == 0) {
        r = read_module(c, interface);
        /* Drivers have no common error for an empty cage. */
        if (r < 0 && r != -EPERM && r != -EOPNOTSUPP && !has_link)
            r = -ENOMEDIUM;
        backoff_record(backoff, &c->device->rounds, r, LONGEST_WAIT);
    }

    if (r == -EPERM)
        log_once(LOG_WARNING, "the optics collector needs CAP_NET_ADMIN");
    else if (r == -EOPNOTSUPP)
        log_once(LOG_INFO, "%s: the kernel or the driver gives no access to the module", interface->name);
    else if (r == -EMEDIUMTYPE)
        log_once(LOG_INFO, "%s: the module is of an unknown kind", interface->name);
    else if (r != -ENOMEDIUM && r != -ENODEV)
        got(c, r, "the module");
}

static void collect_port(struct collection *c, struct port *port)
{
    struct port_state *state = c->port_state;
    struct interfaces interfaces;
    int r = port_find_ethtool_interfaces(port, &interfaces);

    if (r < 0)
        got(c, r, "the interfaces");
    for (size_t i = 0; i < interfaces.count; i++)
        collect_interface(c, &interfaces.items[i], &state->reads[i]);
}

const struct collector optics_collector = {
    .name = "optics",
    .help = "Temperature, voltage and light levels of Ethernet ports' modules; needs CAP_NET_ADMIN",
    .scope = SCOPE_DEVICE_BACKGROUND,
    .off_by_default = true,
    .interval = MINUTE,
    .patience = 15 * SECOND, /* modules answer slowly, and one at a time for the whole node */
    FAMILIES(families),
    .port_state_size = sizeof(struct port_state),
    .collect_port = collect_port,
};
