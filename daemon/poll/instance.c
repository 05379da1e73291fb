#include "daemon/poll/instance.h"

#include "daemon/poll/pace.h"
#include "lib/util/shortage.h"

/* Of one part on one device. The ports that come after are left out. */
#define MAX_SERIES_PER_BLOCK 100000

/* What a part reads in one call: the node or the device, a port, or an item of either. */
struct paced_subject {
    size_t place; /* of its port in the device's list, from 1; otherwise 0 */
    size_t item;
    struct pace pace;
    enum step step;
    /* Of its last reading. */
    uint32_t first, count; /* its samples in the last block */
    usec_t read_at;
    bool got_some, lost_some;
};

/* One part in one poll. */
struct pass {
    struct instance *instance;
    struct part_instance *own;
    struct collector_part part;
    struct poll_context *poll;
    struct collection c;
    struct occasion occasion;
    size_t planned; /* subjects so far */
    bool has_news, out_of_memory;
};

size_t collector_part_count(const struct collector *collector)
{
    return MAX(collector->part_count, 1);
}

struct collector_part collector_part(const struct collector *collector, size_t index)
{
    if (collector->parts)
        return collector->parts[index];
    return (struct collector_part){collector->families, collector->family_count, EVERY_POLL,
                                   .collect = collector->collect, .collect_port = collector->collect_port};
}

uint64_t device_link_changes(const struct device *device)
{
    uint64_t sum = 0;

    FOREACH_N (port, device->ports, device->port_count)
        sum += (*port)->memory.changes;
    return sum;
}

static uint64_t link_changes(const struct poll_context *poll)
{
    uint64_t sum = 0;

    if (!poll->polled)
        return poll->device ? device_link_changes(poll->device) : 0;
    FOREACH_N (port, BUFFER_ITEMS(poll->polled, struct polled_port), BUFFER_COUNT(poll->polled, struct polled_port))
        sum += port->memory.changes;
    return sum;
}

static const struct port_memory *as_polled(const struct poll_context *poll, const struct port *port)
{
    if (!poll->polled)
        return &port->memory;
    FOREACH_N (polled, BUFFER_ITEMS(poll->polled, struct polled_port), BUFFER_COUNT(poll->polled, struct polled_port))
        if (polled->number == port->number)
            return &polled->memory;
    return NULL;
}

static void focus(struct pass *pass, size_t place, size_t item)
{
    struct collection *c = &pass->c;
    size_t state_size = pass->instance->collector->port_state_size;

    c->item = item;
    c->port = place > 0 ? c->device->ports[place - 1] : NULL;
    c->port_state = place > 0 && state_size > 0 ? pass->instance->port_states.data + (place - 1) * state_size : NULL;
    c->polled = c->port ? as_polled(pass->poll, c->port) : NULL;
    c->builder->port = c->port ? c->port->number : NO_PORT;
}

static struct changes find_changes(struct pass *pass)
{
    const struct collector_part *part = &pass->part;
    struct collection *c = &pass->c;
    struct changes changes = {.sign = part->sign ? part->sign(c, c->port) : 0};

    if (part->when & ON_DEVICE_CHANGE)
        changes.device = c->device ? c->device->home.generation : pass->poll->device_changes;
    if (!(part->when & FOLLOWS_LINK))
        return changes;
    if (c->port && !pass->poll->polled)
        port_status(c->port);
    changes.link = c->polled ? c->polled->changes : link_changes(pass->poll);
    changes.link_is_down =
        part->when & WHILE_LINK_UP && c->polled && c->polled->status_round != 0 && !port_is_up(&c->polled->status);
    return changes;
}

/* Subjects are kept in the order in which they are planned. Those that are passed over have gone. */
static struct paced_subject *find_subject(struct pass *pass, size_t place, size_t item)
{
    struct part_instance *own = pass->own;
    size_t count = own->subject_count, at = pass->planned;

    while (at < count && own->subjects[at].place < place)
        at++;
    bool is_known = at < count && own->subjects[at].place == place && own->subjects[at].item == item;
    if (is_known && at == pass->planned)
        return &own->subjects[pass->planned++];

    struct paced_subject *subjects = reallocarray(own->subjects, count + !is_known, sizeof(*subjects));
    size_t target = pass->planned + !is_known;
    if (!subjects)
        return NULL;
    memmove(subjects + target, subjects + at, (count - at) * sizeof(*subjects));
    if (!is_known)
        subjects[pass->planned] = (struct paced_subject){place, item};
    own->subjects = subjects;
    own->subject_count = target + count - at;
    pass->has_news = true;
    return &subjects[pass->planned++];
}

static void plan_items(struct pass *pass, size_t place)
{
    focus(pass, place, 0);

    size_t count = pass->part.count_items ? pass->part.count_items(&pass->c, pass->c.port) : 1;
    for (size_t item = 0; item < count && !pass->out_of_memory; item++) {
        struct paced_subject *subject = find_subject(pass, place, item);

        pass->out_of_memory = !subject;
        if (!subject)
            return;
        pass->c.item = item;
        pass->occasion.changes = find_changes(pass);
        subject->step = pace_next(&subject->pace, &pass->part, &pass->occasion);
        pass->has_news |= subject->step != STEP_KEEP;
    }
}

/* Decides each subject's step. */
static void plan(struct pass *pass)
{
    struct device *device = pass->c.device;
    bool applies = !device || (device_is_present(device) && collector_suits(pass->instance->collector, device));
    bool has_ports = applies && device && pass->part.collect_port;

    if (applies && pass->part.collect)
        plan_items(pass, 0);
    for (size_t i = 0; has_ports && device->ports_error == 0 && i < device->port_count; i++)
        if (port_is_present(device->ports[i]))
            plan_items(pass, i + 1);
    if (has_ports && device->ports_error < 0) {
        focus(pass, 0, 0);
        got_optional(&pass->c, device->ports_error, "the list of ports");
    }
    pass->has_news |= pass->c.errors > 0 || pass->planned != pass->own->subject_count;
    pass->own->subject_count = pass->planned;
}

/* What follows from lost readings, where the collector has not said. */
static enum retry usual_retry(const struct collector_part *part)
{
    bool is_read_once = part->every.time == 0 && part->every.polls == 0;

    return part->longest_backoff > 0 || is_read_once ? RETRY_BACKING_OFF : NO_RETRY;
}

static void read_subject(struct pass *pass, struct paced_subject *subject)
{
    struct collection *c = &pass->c;
    unsigned errors = c->errors;

    c->retry = NO_RETRY;
    c->failures = subject->pace.failures;
    if (BUFFER_COUNT(&c->builder->samples, struct sample) >= MAX_SERIES_PER_BLOCK)
        got(c, -E2BIG, "the series");
    else if (c->port)
        pass->part.collect_port(c, c->port);
    else
        pass->part.collect(c);
    if (c->retry == NO_RETRY && c->errors > errors)
        c->retry = usual_retry(&pass->part);
    if (shortage_noted() && c->retry != RETRY_AFTER_QUIET)
        c->retry = RETRY_NEXT_POLL;
    pace_record(&subject->pace, &pass->part, &pass->occasion, c->retry);
    pass->poll->is_busy |= pass->part.when & IN_SPARE_POLL && subject->step == STEP_REREAD;
}

static void take_step(struct pass *pass, struct paced_subject *subject)
{
    struct collection *c = &pass->c;
    uint32_t first = (uint32_t)BUFFER_COUNT(&c->builder->samples, struct sample);
    unsigned readings = c->readings, errors = c->errors;

    if (subject->step == STEP_KEEP) {
        FOREACH_N (sample, pass->own->last->samples + subject->first, subject->count)
            builder_copy(c->builder, pass->own->last, sample);
    } else {
        focus(pass, subject->place, subject->item);
        c->last_read_at = subject->read_at;
        c->builder->read_at = subject->read_at = c->now;
        if (subject->step >= STEP_READ)
            read_subject(pass, subject);
        else if (subject->step == STEP_WAIT && pass->part.while_waiting)
            pass->part.while_waiting(c, c->port);
        subject->got_some = c->readings > readings;
        subject->lost_some = c->errors > errors;
    }
    subject->first = first;
    subject->count = (uint32_t)BUFFER_COUNT(&c->builder->samples, struct sample) - first;
}

/* NULL without memory. */
static struct block *make_block(struct pass *pass)
{
    struct part_instance *own = pass->own;
    struct collection *c = &pass->c;
    struct outcome outcome = {.lost = c->errors > 0, .read_at = c->now};
    bool got_some = false;

    if (c->device)
        builder_set_device(c->builder, c->device->name);
    FOREACH_N (subject, own->subjects, own->subject_count) {
        take_step(pass, subject);
        got_some |= subject->got_some;
        outcome.lost |= subject->lost_some;
        outcome.read_at = MIN(outcome.read_at, subject->read_at);
    }
    if (shortage_noted()) {
        focus(pass, 0, 0);
        outcome.is_unsound = outcome.lost = !got(c, shortage_noted(), "this poll");
    }
    outcome.errors = own->errors += c->errors;
    outcome.failed = outcome.is_unsound || (outcome.lost && !got_some);

    bool has_old_problem = outcome.lost && c->errors == 0 && own->last;
    struct block *block = builder_seal(c->builder, has_old_problem ? own->last->problem : c->problem);
    if (block)
        block->outcome = outcome;
    return block;
}

static void run_part(struct pass *pass, const struct task_order *order)
{
    struct part_instance *own = pass->own;
    struct block *block = NULL;

    plan(pass);

    uint64_t links = link_changes(pass->poll);
    const struct outcome *before = own->last ? &own->last->outcome : NULL;
    bool needs_block = pass->has_news || own->owes_block ||
                       (before && (before->is_unsound || (before->lost && pass->planned == 0))) ||
                       (!before && shortage_noted());
    if (pass->out_of_memory || (needs_block && !(block = make_block(pass)))) {
        /* The old samples are left to expire, and everything is read anew. */
        own->subject_count = 0;
        own->owes_block = true;
        return;
    }
    own->owes_block = false;
    if (block)
        own->last = block;
    if (!own->last || !own->last->outcome.failed)
        own->succeeded_at = clock_read(CLOCK_REALTIME);
    own->expires_at = pass->c.now + order->interval + order->patience;
    if (block)
        slot_put(&own->slot, block);
    own->link_changes = links;
}

static int allocate_state(struct instance *instance, size_t port_count)
{
    const struct collector *collector = instance->collector;
    size_t missing = port_count * collector->port_state_size - instance->port_states.size;

    if (!instance->state && collector->state_size > 0 && !(instance->state = calloc(1, collector->state_size)))
        return -ENOMEM;
    if (missing > 0) {
        char *added = buffer_reserve(&instance->port_states, missing);

        if (!added)
            return -ENOMEM;
        memset(added, 0, missing);
        instance->port_states.size += missing;
    }
    return 0;
}

void instance_run(struct instance *instance, struct poll_context *poll, const struct task_order *order, usec_t now)
{
    struct device *device = poll->device;
    usec_t started = monotonic_now();

    /* What does not apply needs no memory, which counts with a thousand virtual functions. */
    if ((!device || collector_suits(instance->collector, device)) &&
        allocate_state(instance, device ? device->port_count : 0) < 0)
        return;
    for (size_t i = 0; i < instance->part_count; i++) {
        if (!(order->parts & PART_BIT(i)))
            continue;

        bool asked = order->asked & PART_BIT(i);
        struct pass pass = {
            .instance = instance,
            .own = &instance->parts[i],
            .part = collector_part(instance->collector, i),
            .poll = poll,
            .c = {.host = poll->host,
                  .device = device,
                  .state = instance->state,
                  .now = now,
                  .asked = asked,
                  .only_run = poll->is_only,
                  .builder = poll->builder,
                  .allowed_wait = poll->allowed_wait},
            .occasion = {.now = now,
                         .slack = order->interval / 2,
                         .poll = ++instance->parts[i].polls,
                         .asked = asked,
                         .recovered = device && device->rounds.forgiven == device->rounds.current,
                         .is_busy = poll->is_busy,
                         .is_only = poll->is_only},
        };
        if (pass.part.when & SPARES_FIRMWARE && (!poll->host->mounted || order->interval_is_configured))
            pass.part.every = (struct period)EVERY_POLL;
        run_part(&pass, order);
    }
    instance->duration = monotonic_now() - started;
}

int instance_init(struct instance *instance, const struct collector *collector)
{
    size_t count = collector_part_count(collector);

    *instance = (struct instance){.collector = collector, .parts = calloc(count, sizeof(*instance->parts))};
    instance->part_count = instance->parts ? count : 0;
    return instance->parts ? 0 : -ENOMEM;
}

void instance_done(struct instance *instance)
{
    if (instance->state && instance->collector->release)
        instance->collector->release(instance->state);
    free(TAKE(instance->state));
    buffer_done(&instance->port_states);
    FOREACH_N (part, instance->parts, instance->part_count) {
        free(slot_take(&part->slot));
        free(part->subjects);
    }
    free(TAKE(instance->parts));
    instance->part_count = 0;
}
