#include "daemon/shell/traffic.h"

#include <errno.h>
#include <math.h>

/* Readings come each second, and one may be missed. */
#define OLDEST_READING (2500 * MILLISECOND)

const enum port_counter flow_counters[FLOWS] = {RECEIVE_DATA, TRANSMIT_DATA, TRANSMIT_WAIT};

struct port_traffic {
    int number;
    bool is_wanted, with_wait;
    struct reading {
        uint64_t count;
        usec_t at; /* 0 if there is none */
        double rate;
    } flows[FLOWS];
};

struct traffic {
    struct work work;
    struct device *device;
    struct buffer ports;    /* the worker's while it is busy */
    struct buffer finished; /* the loop's copy of them */
    bool is_copied;
};

#define EACH_PORT(port, list)                                                                                          \
    FOREACH_N (port, BUFFER_ITEMS(list, struct port_traffic), BUFFER_COUNT(list, struct port_traffic))

static struct port_traffic *find_port(const struct buffer *list, int number)
{
    EACH_PORT(port, list)
    if (port->number == number)
        return port;
    return NULL;
}

static void read_flow(struct port *port, enum flow flow, struct reading *reading)
{
    enum port_counter counter = flow_counters[flow];
    bool by_driver = driver_counts_traffic(port, counter);
    unsigned bits = 64, unit = by_driver || flow == FLOW_WAIT ? 1 : port_data_unit(port);
    struct reading last = *reading;
    uint64_t count = 0;
    int r =
        by_driver ? port_read_driver_traffic(port, counter, &count) : port_read_counter(port, counter, &count, &bits);
    bool is_stuck = bits < 64 && count == (UINT64_C(1) << bits) - 1;

    *reading = (struct reading){count, r == 0 && !is_stuck ? monotonic_now() : 0, NAN};
    if (last.at > 0 && reading->at > last.at && reading->at - last.at < OLDEST_READING && count >= last.count)
        reading->rate = (double)(count - last.count) * unit / to_seconds(reading->at - last.at);
}

static void read_device(struct work *work)
{
    struct traffic *traffic = (struct traffic *)(void *)work;
    struct device *device = traffic->device;

    device_begin_poll(device);
    FOREACH_N (port, device->ports, device->port_count) {
        struct port_traffic *state = find_port(&traffic->ports, (*port)->number);

        if (!state || !state->is_wanted)
            continue;
        for (enum flow flow = 0; flow < (state->with_wait ? FLOWS : FLOW_WAIT); flow++)
            read_flow(*port, flow, &state->flows[flow]);
        state->is_wanted = false;
    }
    device_end_poll(device);
}

struct traffic *traffic_new(const struct host *host, const char *device)
{
    struct traffic *traffic = calloc(1, sizeof(*traffic));

    if (traffic && (traffic->device = device_new(host, device))) {
        traffic->work.run = read_device;
        return traffic;
    }
    free(traffic);
    return NULL;
}

bool traffic_is_busy(const struct traffic *traffic)
{
    return traffic && traffic->work.busy;
}

void traffic_free(struct traffic *traffic)
{
    if (!traffic)
        return;
    device_free(traffic->device);
    buffer_done(&traffic->ports);
    buffer_done(&traffic->finished);
    free(traffic);
}

static void copy_if_finished(struct traffic *traffic)
{
    if (traffic->work.busy || traffic->is_copied || traffic->ports.size == 0)
        return;
    traffic->finished.size = 0;
    traffic->is_copied = buffer_add(&traffic->finished, traffic->ports.data, traffic->ports.size);
}

void traffic_want(struct traffic *traffic, int number, bool with_wait)
{
    if (traffic->work.busy)
        return;
    if (!find_port(&traffic->ports, number))
        buffer_add(&traffic->ports, &(struct port_traffic){number}, sizeof(struct port_traffic));

    struct port_traffic *port = find_port(&traffic->ports, number);
    if (port) {
        port->is_wanted = true;
        port->with_wait = with_wait;
    }
}

void traffic_submit(struct traffic *traffic, struct workers *workers)
{
    if (traffic->work.busy)
        return;
    copy_if_finished(traffic);
    EACH_PORT(port, &traffic->ports)
    if (port->is_wanted) {
        traffic->is_copied = false;
        workers_submit(workers, &traffic->work);
        return;
    }
}

double traffic_rate(struct traffic *traffic, int number, enum flow flow, usec_t now)
{
    copy_if_finished(traffic);

    const struct port_traffic *port = find_port(&traffic->finished, number);
    return port && port->flows[flow].at > 0 && port->flows[flow].at + OLDEST_READING > now ? port->flows[flow].rate
                                                                                           : NAN;
}

bool traffic_is_blind(const struct traffic *traffic, int number, enum flow flow)
{
    const struct port_traffic *port = find_port(&traffic->finished, number);

    return port && port->flows[flow].at == 0;
}
