#include "daemon/health/cable_info.h"

#include <stdio.h>

#include "daemon/health/history/observe.h"
#include "daemon/poll/view.h"

/* Coarse, because an alert starts anew when a label changes, and a dead link goes between Polling and Training. */
static const char *state_label(const struct port_facts *port)
{
    if (!port || !is_known(port->state))
        return NULL;
    if (port_is_active(port))
        return "Active";
    return port_awaits_subnet_manager(port) ? "Init" : "Down";
}

/* Cuts the history's "NAME port NUMBER" down to the name. Returns the number, or NULL. */
static const char *split_peer(char *peer)
{
    static const char separator[] = " port ";
    char *last = NULL;

    for (char *at = peer; (at = strstr(at, separator)); at++)
        last = at;
    if (!last)
        return NULL;
    *last = '\0';
    return last + strlen(separator);
}

void add_cable_info(struct builder *samples, const struct subject *s)
{
    char port[16], peer[sizeof(s->past->peer)];

    snprintf(port, sizeof(port), "%d", s->number);
    text_copy(peer, sizeof(peer), s->past->peer);

    const char *peer_port = split_peer(peer);
    samples->labels_are_clean = true;
    builder_add(samples, &exporter_families[FAMILY_CABLE], COUNT(1),
                LABELS(s->name, port, state_label(s->port), if_known(peer), if_known(s->past->peer_guid), peer_port,
                       if_known(s->past->cable_serial)));
}
