#include "daemon/events/observer.h"

#include <stdio.h>

#include "daemon/config/selector.h"
#include "daemon/health/debouncer.h"
#include "daemon/health/kernel_lines.h"
#include "lib/util/times.h"

USES_FAMILIES(fact_device_serial, hca_job_info);

/* How long a device that has gone is remembered, to tell what changed if it comes back. */
#define MEMORY_OF_THE_GONE (30 * 24 * HOUR)
#define MOST_GONE 64
/* A job may die of an error before the counter is next read. */
#define MEMORY_OF_JOBS MINUTE

/* What a device may have in common with one that was seen, surest first. Cables stay with their slots. */
enum { NAME = 1, ADDRESS = 2, GUID = 4, NO_RIVAL_ADDRESS = 8 };
static const unsigned signs[] = {ADDRESS | NAME, ADDRESS | GUID, ADDRESS, GUID, NAME | NO_RIVAL_ADDRESS};

static bool is_alike(const struct seen_device *seen, const struct device_facts *device, unsigned sign)
{
    return (!(sign & NAME) || equal(seen->name, device->name)) &&
           (!(sign & ADDRESS) || same_text(seen->pci_address, device->pci_address)) &&
           (!(sign & GUID) ||
            (same_text(seen->node_guid, device->node_guid) && strpbrk(seen->node_guid, "123456789"))) &&
           (!(sign & NO_RIVAL_ADDRESS) || !*seen->pci_address || !device->pci_address) &&
           /* A sub-function has its parent's address. */
           (sign != ADDRESS || !device->is_virtual);
}

static void match_devices(struct seen *seen, const struct facts *facts, bool *is_matched)
{
    EACH_SEEN(device, seen->devices, device)
    device->facts = NULL;
    FOREACH (sign, signs)
        EACH_SEEN(device, seen->devices, device)
    for (size_t i = 0; !device->facts && i < facts->device_count; i++)
        if (!is_matched[i] && is_alike(device, &facts->devices[i], *sign)) {
            device->facts = &facts->devices[i];
            is_matched[i] = true;
        }
}

/* Virtual functions follow their adapter, by the hundred. They are only counted, unless they are read in full. */
static bool is_watched(const struct device_facts *device, bool has_adapters)
{
    return strlen(device->name) < sizeof((struct seen_device){0}.name) &&
           (!device->is_virtual || !has_adapters ||
            (device->port_count > 0 && is_known(device->ports[0].received_bytes.value)));
}

static void identify(struct seen_device *device)
{
    const struct device_facts *facts = device->facts;

    if (strlen(facts->name) < sizeof(device->name))
        text_copy(device->name, sizeof(device->name), facts->name);
    if (facts->pci_address)
        text_copy(device->pci_address, sizeof(device->pci_address), facts->pci_address);
    if (facts->node_guid && strlen(facts->node_guid) < sizeof(device->node_guid))
        text_copy(device->node_guid, sizeof(device->node_guid), facts->node_guid);
}

static void add_new_devices(const struct observation *node, const bool *is_matched)
{
    const struct facts *facts = &node->health->facts;
    struct seen *seen = &node->observer->seen;
    struct observation o = *node;
    bool has_adapters = false;

    FOREACH_N (device, facts->devices, facts->device_count)
        has_adapters |= !device->is_virtual;
    for (size_t i = 0; i < facts->device_count; i++) {
        const struct device_facts *device = &facts->devices[i];
        /* Until its identity is read, it may turn out to be an old one, or a virtual function. */
        bool is_identified = device->driver || device->node_guid || device->answers || !facts->has_identities;

        if (is_matched[i] || !is_identified || !is_watched(device, has_adapters) || !(o.device = seen_add_device(seen)))
            continue;
        o.device->facts = device;
        identify(o.device);
        if (seen->has_listed)
            report_event(&o, (struct event){EVENT_DEVICE_ADDED}, "has appeared%s%s.", device->pci_address ? " at " : "",
                         o.device->pci_address);
    }
    node->observer->has_learnt |= facts->is_complete && !seen->has_listed;
    seen->has_listed |= facts->is_complete;
}

static void follow_jobs(struct seen_device *device, instant now)
{
    CLEANUP(names_done) struct names before = device->jobs;

    device->jobs = (struct names){0};
    EACH_FACT (job, &device->facts->evidence, hca_job_info) {
        const char *id = fact_label(job, "id");
        char name[256];

        if (id && snprintf(name, sizeof(name), "%s:%s", fact_label(job, "kind"), id) < (int)sizeof(name))
            (void)names_add(&device->jobs, name);
    }
    if (!is_within(device->job_ended_at, now, MEMORY_OF_JOBS))
        names_done(&device->ended_jobs);
    FOREACH_N (job, before.items, before.count) {
        if (names_contain(&device->jobs, *job))
            continue;
        /* Where jobs end all the time, the list never expires. */
        if (device->ended_jobs.count == MOST_JOBS)
            names_done(&device->ended_jobs);
        (void)names_add(&device->ended_jobs, *job);
        device->job_ended_at = now;
    }
}

static void observe_presence(const struct observation *o)
{
    struct seen_device *device = o->device;
    double serial = find_fact(&device->facts->evidence, fact_device_serial).value;
    struct event event = {EVENT_DEVICE_ADDED, .after = unwatched_since(o, device->is_old)};

    if (device->gone_at != 0) {
        event.lasted = (usec_t)MAX(o->moment->now - device->gone_at, 0);
        report_event(o, event, "is back after %s%s.", device->is_old ? "at most " : "", DURATION_TEXT(event.lasted));
    } else if (serial > 0 && device->serial > 0 && serial != device->serial) {
        event.severity = STATUS_WARNING;
        report_event(o, event, "was removed and added again %s, as by a driver reload or a reset.",
                     device->is_old ? "while the daemon was stopped" : "between two polls");
    }
    if (serial > 0 || device->gone_at != 0)
        device->serial = serial > 0 ? serial : 0;
    device->gone_at = 0;
    device->is_old = false;
}

/* A port whose interface a pod has looks down from here. */
static bool is_lent(const struct observation *o)
{
    FOREACH_N (place, RECORDS(&o->health->history), RECORD_COUNT(&o->health->history)) {
        const struct port_record *port =
            (*place)->facts == o->device->facts ? record_find_port(*place, o->facts->number) : NULL;

        if (port)
            return port->is_lent;
    }
    return false;
}

static void observe_device(struct observation *o)
{
    const struct device_facts *facts = o->device->facts;

    identify(o->device);
    follow_jobs(o->device, o->moment->now);
    observe_presence(o);
    observe_changes(o);
    FOREACH_N (port, facts->ports, facts->port_count) {
        o->facts = port;
        if (!(o->port = seen_port(o->device, port->number)))
            return;
        if (is_lent(o)) {
            o->port->drops = (struct trail){0};
        } else {
            observe_link(o);
            observe_changes(o);
        }
        observe_errors(o);
    }
}

/* After a boot the driver may load later than the daemon starts. */
static void observe_absence(const struct observation *o)
{
    const struct health *health = o->health;
    struct seen_device *device = o->device;
    CLEANUP(buffer_done) struct buffer message = {0};
    CLEANUP(names_done) struct names jobs = {0};
    struct event event = {EVENT_DEVICE_REMOVED, STATUS_WARNING, .after = unwatched_since(o, device->is_old)};
    bool is_of_boot = device->is_old && o->observer->seen.has_rebooted;

    if (device->gone_at != 0 || !health->facts.is_complete ||
        (is_of_boot && !grace_is_over(&health->history.grace, health->config, o->moment->now)))
        return;
    buffer_add_text(&message, is_of_boot ? "has not come back after the reboot." : "is gone.");
    add_jobs(o, &jobs);
    name_jobs(&jobs, &event, &message);
    report_event(o, event, "%s", buffer_text(&message));
    names_done(&device->jobs);
    device->gone_at = o->moment->now;
    device->is_old = false;
}

static void end_bursts(struct observation o, bool at_once)
{
    EACH_SEEN(port, o.device->ports, port)
    {
        o.port = port;
        o.facts = at_once ? NULL : facts_port(o.device->facts, (int)port->number);
        end_burst(&o, at_once);
    }
}

static void forget_gone_devices(struct seen *seen, instant now)
{
    struct seen_device *devices = BUFFER_ITEMS(&seen->devices, struct seen_device);
    size_t gone = 0;

    for (size_t i = BUFFER_COUNT(&seen->devices, struct seen_device); i-- > 0;)
        if (devices[i].gone_at != 0 && (++gone > MOST_GONE || !is_within(devices[i].gone_at, now, MEMORY_OF_THE_GONE)))
            seen_remove_device(seen, &devices[i]);
}

static void observe_devices(const struct observation *node)
{
    struct seen *seen = &node->observer->seen;
    AUTO_FREE bool *is_matched = calloc(node->health->facts.device_count + 1, sizeof(*is_matched));

    if (!is_matched)
        return;
    match_devices(seen, &node->health->facts, is_matched);
    add_new_devices(node, is_matched);
    EACH_SEEN(device, seen->devices, device)
    {
        struct observation o = *node;

        o.device = device;
        end_bursts(o, device->gone_at != 0);
        if (device->facts)
            observe_device(&o);
        else
            observe_absence(&o);
    }
    forget_gone_devices(seen, node->moment->now);
}

static struct fact find_line(const struct evidence *evidence, struct fact number)
{
    EACH_FACT (line, evidence, fact_kernel_line)
        if (line.key == number.key && same_text(fact_label(line, "pci_address"), fact_label(number, "pci_address")))
            return line;
    return NO_FACT;
}

static void observe_kernel_lines(const struct observation *o)
{
    const struct evidence *evidence = &o->health->facts.evidence;
    double reported = o->observer->seen.kernel_line;

    EACH_FACT (number, evidence, fact_kernel_line_number) {
        struct fact line = number.value + 1 > reported ? find_line(evidence, number) : NO_FACT;
        const char *address = fact_label(line, "pci_address"), *name = fact_label(line, "device");
        const char *text = fact_label(line, "text");
        bool is_good = line.key == KERNEL_SLOT_POWER_ENOUGH || line.key == KERNEL_MODULE_PLUGGED;

        if (!address || !text)
            continue;
        report_event(o,
                     (struct event){EVENT_KERNEL, is_good ? STATUS_HEALTHY : STATUS_WARNING,
                                    .time = wall_clock_at(
                                        o->moment, MIN((instant)line.value + o->moment->boot_offset, o->moment->now)),
                                    .device = name ? name : address, .pci_address = address, .port = NO_PORT,
                                    .what = kernel_message_kind_names[line.key]},
                     "The kernel logged about %s: %s", name ? name : address, text);
        o->observer->seen.kernel_line = MAX(o->observer->seen.kernel_line, number.value + 1);
    }
}

void observer_look(struct observer *observer, const struct health *health)
{
    const struct observation node = {observer, &health->moment, health};

    /* Memory ran out, and the facts may be empty. */
    if (health->results.findings.is_incomplete)
        return;
    observe_changes(&node);
    observe_kernel_lines(&node);
    observe_devices(&node);
    observe_findings(&node);
}

void observer_start(struct observer *observer, const struct moment *moment, const char *version)
{
    const struct observation node = {observer, moment};
    struct seen *seen = &observer->seen;
    CLEANUP(buffer_done) struct buffer past = {0};
    bool was_cut_short = seen->saved_at != 0 && !seen->has_stopped;

    if (seen->has_rebooted)
        buffer_printf(&past, " The node has rebooted, at %s.", DATE_TEXT(wall_clock_at(moment, 0)));
    if (was_cut_short)
        buffer_printf(&past, " The last run was cut short, at some time after %s.",
                      DATE_TEXT(wall_clock_at(moment, seen->saved_at)));
    report_event(&node,
                 (struct event){EVENT_STARTED, was_cut_short ? STATUS_WARNING : STATUS_HEALTHY,
                                .after = unwatched_since(&node, seen->saved_at != 0),
                                .what = seen->has_rebooted ? "reboot" : NULL},
                 "The daemon has started, in version %s.%s", version, buffer_text(&past));
    seen->has_stopped = false;
}

void observer_stop(struct observer *observer, const struct moment *moment)
{
    EACH_SEEN(device, observer->seen.devices, device)
    end_bursts((struct observation){observer, moment, .device = device}, true);
    report_event(&(struct observation){observer, moment}, (struct event){EVENT_STOPPED}, "The daemon is stopping.");
    observer->seen.has_stopped = true;
}

void observer_note_edit(struct observer *observer, const struct moment *moment, const struct edit *edit,
                        const char *report)
{
    static const enum event_kind kinds[EDIT_KINDS] = {EVENT_CLEARED, EVENT_RETIRED, EVENT_SILENCED};
    CLEANUP(buffer_done) struct buffer target = {0};
    CLEANUP(buffer_done) struct buffer reason = {0};
    AUTO_FREE char *message = strdup(report);
    int check = edit->check ? check_index(edit->check) : -ENOENT;
    struct event event = {kinds[edit->kind], .port = NO_PORT, .check = check < 0 ? NULL : checks[check]->name};

    if (!message)
        return;
    text_trim(message, strlen(message));
    for (char *newline = message; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    text_add_clean(&target, edit->target ? edit->target : "");
    if (*buffer_text(&target)) {
        event.port = split_target(target.data);
        event.device = target.data;
    }
    /* So that it is found under the device's name, and also under its address. */
    EACH_SEEN(device, observer->seen.devices, device)
    if (event.device && pattern_is_literal(event.device) &&
        (pattern_matches_device(event.device, device->name, if_known(device->pci_address)) ||
         equal(event.device, device->node_guid))) {
        event.device = device->name;
        event.pci_address = if_known(device->pci_address);
        break;
    }
    text_add_clean(&reason, edit->reason ? edit->reason : "");
    event.reason = if_known(buffer_text(&reason));
    report_event(&(struct observation){observer, moment}, event, "%s%s%s", message, event.reason ? " Reason: " : "",
                 buffer_text(&reason));
}
