#include "daemon/events/observation.h"

#include <stdarg.h>
#include <stdio.h>

#define LONGEST_MESSAGE 4096

uint64_t new_event_id(const struct observation *o)
{
    o->observer->last_id = MAX(o->observer->last_id + 1, o->moment->wall_clock);
    return o->observer->last_id;
}

__attribute__((format(printf, 4, 0))) static void report(const struct observation *o, struct report_options options,
                                                         struct event *event, const char *format, va_list arguments)
{
    CLEANUP(buffer_done) struct buffer message = {0};
    char text[LONGEST_MESSAGE];

    if (!event->device) {
        event->port = o->port ? (int)o->port->number : NO_PORT;
        if (o->device) {
            event->device = o->device->name;
            event->pci_address = if_known(o->device->pci_address);
            buffer_add_text(&message, event->device);
            if (o->port)
                buffer_printf(&message, ":%d", event->port);
            buffer_add_text(&message, " ");
        }
    }
    vsnprintf(text, sizeof(text), format, arguments);
    text_add_clean(&message, text);
    event->message = buffer_text(&message);
    event->id = event->id ? event->id : new_event_id(o);
    event->time = event->time ? event->time : o->moment->wall_clock;
    o->observer->listen(event, !options.is_quiet, o->observer->listener_data);
    if (options.ret)
        *options.ret = event_copy(event);
    event->message = NULL;
}

void report_event(const struct observation *o, struct event event, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(o, (struct report_options){0}, &event, format, arguments);
    va_end(arguments);
}

void report_with(const struct observation *o, struct report_options options, struct event event, const char *format,
                 ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(o, options, &event, format, arguments);
    va_end(arguments);
}

usec_t unwatched_since(const struct observation *o, bool is_old)
{
    return is_old ? wall_clock_at(o->moment, o->observer->seen.saved_at) : 0;
}

void add_jobs(const struct observation *o, struct names *jobs)
{
    const struct names *lists[] = {&o->device->jobs, &o->device->ended_jobs};

    FOREACH (list, lists)
        FOREACH_N (job, (*list)->items, (*list)->count)
            if (jobs->count < MOST_JOBS && !names_contain(jobs, *job))
                (void)names_add(jobs, *job);
}

void name_jobs(const struct names *jobs, struct event *event, struct buffer *message)
{
    event->jobs = (const char *const *)jobs->items;
    event->job_count = jobs->count;
    FOREACH_N (job, jobs->items, jobs->count)
        buffer_printf(message, "%s%s%s", job == jobs->items ? " Jobs on the adapter: " : ", ", *job,
                      job + 1 == jobs->items + jobs->count ? "." : "");
}
