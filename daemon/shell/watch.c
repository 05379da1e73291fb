#include "daemon/shell/watch.h"

#include "daemon/poll/timer.h"
#include "daemon/shell/movement.h"
#include "daemon/shell/traffic.h"
#include "lib/rdma/port_counters.h"

/* What the workers have not read by then shows in the next frame. */
#define READING_TIME (100 * MILLISECOND)

USES_FAMILIES(hca_port_receive_bytes_total, hca_port_transmit_bytes_total, hca_port_transmit_wait_total,
              hca_port_saturated, hca_port_pause_received_seconds_total);

/* The names of driver counters that count congestion notifications at the sender: mlx5's, irdma's and bnxt_re's. */
static const char *const notification_counters[] = {
    "hca_port_hw_rp_cnp_handled_total",
    "hca_port_hw_cnp_handled_total",
    "hca_port_hw_rx_cnp_pkts_total",
};

struct watched_port {
    int number;
    struct movement movement;
};

struct watched {
    struct watched *next;
    const void *instance;
    const struct device_facts *facts; /* NULL once the device is gone */
    struct traffic *traffic;
    struct buffer ports;
};

struct watch {
    sd_event *event;
    const struct plan *plan;
    const struct facts *facts;
    struct workers *workers; /* made for the first watcher */
    sd_event_source *read_timer, *frame_timer;

    struct watched *devices, *retired; /* the first in the order of the facts */
    bool is_running;
    usec_t asked_at, began_at, next_reading;
    uint64_t readings;
    struct buffer frame;
};

collector_set collectors_of_watch(void)
{
    return collectors_of_facts() | collector_of(hca_port_pause_received_seconds_total) |
           COLLECTOR_BIT(collector_index("hw_counters")) | COLLECTOR_BIT(collector_index("link_errors"));
}

#define EACH_WATCHED_PORT(port, device)                                                                                \
    FOREACH_N (port, BUFFER_ITEMS(&(device)->ports, struct watched_port),                                              \
               BUFFER_COUNT(&(device)->ports, struct watched_port))

/* NULL without memory. */
static struct movement *movement_of(struct watched *device, int number)
{
    size_t count = BUFFER_COUNT(&device->ports, struct watched_port);

    EACH_WATCHED_PORT(port, device)
    if (port->number == number)
        return &port->movement;
    if (!buffer_add(&device->ports, &(struct watched_port){number}, sizeof(struct watched_port)))
        return NULL;
    return &BUFFER_ITEMS(&device->ports, struct watched_port)[count].movement;
}

/* Moves the devices to those that are to be freed, and frees all of them that no worker holds. */
static void retire(struct watch *watch, struct watched *devices)
{
    struct watched **link = &watch->retired;

    while (*link)
        link = &(*link)->next;
    *link = devices;
    for (link = &watch->retired; *link;) {
        struct watched *device = *link;

        if (traffic_is_busy(device->traffic)) {
            link = &device->next;
            continue;
        }
        *link = device->next;
        traffic_free(device->traffic);
        EACH_WATCHED_PORT(port, device)
        movement_done(&port->movement);
        buffer_done(&device->ports);
        free(device);
    }
}

static struct watched *take_or_make(struct watch *watch, struct watched **known, const struct device_facts *facts)
{
    struct watched *device;

    for (; (device = *known); known = &device->next)
        if (device->instance == facts->instance) {
            *known = TAKE(device->next);
            return device;
        }
    device = calloc(1, sizeof(*device));
    if (device && (device->traffic = traffic_new(watch->plan->host, facts->evidence.reports->device))) {
        device->instance = facts->instance;
        return device;
    }
    free(device);
    return NULL;
}

static void take_facts(struct watch *watch)
{
    struct watched *known = TAKE(watch->devices), **last = &watch->devices;

    FOREACH_N (facts, watch->facts->devices, watch->facts->device_count) {
        struct watched *device = take_or_make(watch, &known, facts);

        if (!device)
            continue;
        device->facts = facts;
        FOREACH_N (port, facts->ports, facts->port_count) {
            struct movement *movement = movement_of(device, port->number);

            if (!movement)
                continue;
            movement_begin(movement);
            EACH_FACT (fact, &port->evidence, NULL)
                movement_take(movement, fact.span->report->block, fact.sample);
        }
        *last = device;
        last = &device->next;
    }
    retire(watch, known);
}

/* Where sysfs has no figure, as when its narrow counter is stuck, the polls may have one from a wider counter. */
static double flow_rate(struct watched *device, const struct port_facts *port, const struct movement *movement,
                        enum flow flow)
{
    static const family_pointer *const families[FLOWS] = {&hca_port_receive_bytes_total, &hca_port_transmit_bytes_total,
                                                          &hca_port_transmit_wait_total};
    double rate = traffic_rate(device->traffic, port->number, flow, monotonic_now());

    if (is_known(rate) || !traffic_is_blind(device->traffic, port->number, flow))
        return rate;
    EACH_FACT (stuck, &port->evidence, hca_port_saturated)
        if (stuck.key == (int)flow_counters[flow] && stuck.value > 0)
            return NAN;
    return movement_rate(movement, (*families[flow])->name);
}

static void add_rates(struct json_writer *writer, json_object *row, struct watched *device,
                      const struct port_facts *port, const struct movement *movement)
{
    json_add_number(writer, row, "received", flow_rate(device, port, movement, FLOW_RECEIVED));
    json_add_number(writer, row, "transmitted", flow_rate(device, port, movement, FLOW_TRANSMITTED));
    if (port->layer == LAYER_INFINIBAND) {
        json_add_number(writer, row, "wait_ticks", flow_rate(device, port, movement, FLOW_WAIT));
        return;
    }
    json_add_number(writer, row, "paused_share", movement_rate(movement, hca_port_pause_received_seconds_total->name));
    FOREACH (counter, notification_counters)
        json_add_number(writer, row, "notifications", movement_rate(movement, *counter));
}

/* `port` is NULL for a device that shows none, as when it hangs. */
static void add_row(struct json_writer *writer, json_object *rows, struct watched *device,
                    const struct port_facts *port)
{
    json_object *row = json_add(writer, rows, NULL, json_object_new_object());
    const struct movement *movement = port ? movement_of(device, port->number) : NULL;

    json_add_text(writer, row, "device", device->facts->name);
    json_add_text(writer, row, "pci_address", device->facts->pci_address);
    json_add_text(writer, row, "state", port ? port_state_name(port) : "Unknown");
    if (!movement)
        return;
    json_add_number(writer, row, "port", port->number);
    json_add_number(writer, row, "rate", port->rate);
    json_add_flag(writer, row, "active", port_is_active(port));
    if (port_is_active(port))
        add_rates(writer, row, device, port, movement);
    movement_add_json(movement, writer, row);
}

static void make_frame(struct watch *watch)
{
    CLEANUP(json_release) json_object *frame = json_object_new_object();
    uint64_t sequence = watch->readings > 0 ? watch->readings - 1 : 0;
    struct json_writer writer = {0};

    json_add_number(&writer, frame, "reader", (double)watch->began_at);
    json_add_number(&writer, frame, "sequence", (double)sequence);
    json_add_number(&writer, frame, "time", to_seconds(clock_read(CLOCK_REALTIME)));
    json_add_number(&writer, frame, "next_at", to_seconds(watch->next_reading + READING_TIME));
    json_add_number(&writer, frame, "poll_interval", to_seconds(watch->plan->interval));
    json_add_flag(&writer, frame, "recording", !watch->plan->host->live);

    json_object *rows = json_add(&writer, frame, "ports", json_object_new_array());
    for (struct watched *device = watch->devices; device && sequence > 0; device = device->next) {
        if (device->facts->port_count == 0)
            add_row(&writer, rows, device, NULL);
        FOREACH_N (port, device->facts->ports, device->facts->port_count)
            add_row(&writer, rows, device, port);
    }
    buffer_done(&watch->frame);
    if (json_write(&writer, frame, &watch->frame) < 0)
        buffer_done(&watch->frame);
}

static int on_frame(UNUSED sd_event_source *timer, UNUSED uint64_t due, void *watch)
{
    make_frame(watch);
    return 0;
}

static void stop(struct watch *watch)
{
    watch->is_running = false;
    watch->readings = 0;
    retire(watch, TAKE(watch->devices));
    buffer_done(&watch->frame);
}

static int on_reading(sd_event_source *timer, uint64_t due, void *data)
{
    struct watch *watch = data;
    usec_t now = monotonic_now();

    if (now > watch->asked_at + WATCH_LINGER) {
        (void)sd_event_source_set_enabled(watch->frame_timer, SD_EVENT_OFF);
        stop(watch);
        return 0;
    }
    for (struct watched *device = watch->devices; device; device = device->next) {
        FOREACH_N (port, device->facts->ports, device->facts->port_count)
            if (port_is_active(port))
                traffic_want(device->traffic, port->number, port->layer == LAYER_INFINIBAND);
        traffic_submit(device->traffic, watch->workers);
    }
    workers_start(watch->workers);
    watch->readings++;
    /* Seconds that were slept through are not made up for. */
    watch->next_reading = (now - due < SECOND / 2 ? due : now) + SECOND;
    timer_arm(watch->frame_timer, now + READING_TIME);
    timer_arm(timer, watch->next_reading);
    return 0;
}

static bool has_active_port(const struct device_facts *device)
{
    FOREACH_N (port, device->ports, device->port_count)
        if (port_is_active(port))
            return true;
    return false;
}

void watch_publish(struct watch *watch, const struct facts *facts, struct scheduler *scheduler)
{
    const struct family *driver_counters = collectors[collector_index("hw_counters")]->families;

    watch->facts = facts;
    if (!watch->is_running) {
        retire(watch, NULL);
        return;
    }
    take_facts(watch);
    /* Transport errors are what a watcher waits for, and they all come in one request. */
    FOREACH_N (device, facts->devices, facts->device_count)
        if (has_active_port(device))
            scheduler_read_again(scheduler, device->evidence.reports->device, driver_counters);
}

const struct buffer *watch_frame(struct watch *watch)
{
    watch->asked_at = monotonic_now();
    if (!watch->is_running && (watch->workers || (watch->workers = workers_new(watch->event)))) {
        watch->is_running = true;
        watch->began_at = watch->next_reading = watch->asked_at;
        take_facts(watch);
        make_frame(watch);
        timer_arm(watch->read_timer, watch->next_reading);
    }
    return &watch->frame;
}

struct watch *watch_new(sd_event *event, const struct plan *plan)
{
    struct watch *watch = calloc(1, sizeof(*watch));

    if (!watch)
        return NULL;
    *watch = (struct watch){event, plan};
    if (timer_new(event, &watch->read_timer, on_reading, watch) >= 0 &&
        timer_new(event, &watch->frame_timer, on_frame, watch) >= 0)
        return watch;
    (void)watch_free(watch);
    return NULL;
}

bool watch_free(struct watch *watch)
{
    if (!watch)
        return true;
    sd_event_source_unref(watch->read_timer);
    sd_event_source_unref(watch->frame_timer);
    if (!workers_free(watch->workers))
        return false;
    stop(watch);
    free(watch);
    return true;
}
