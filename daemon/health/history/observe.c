#include "daemon/health/history/observe.h"

#include "lib/rdma/port_counters.h"

USES_FAMILIES(hca_port_saturated, hca_port_lid, hca_port_module_info, hca_port_bond_member_up);

static bool counts_drops(const struct port_facts *port)
{
    EACH_FACT (stuck, &port->evidence, hca_port_saturated)
        if (stuck.key == LINK_DOWNED && stuck.value > 0 && port->layer != LAYER_ETHERNET)
            return false;
    return is_known(port->drops.value);
}

/* By a counter, or without one as far as polls show. */
static void count_drops(struct history *history, struct port_record *record, const struct port_facts *port, instant now)
{
    const struct trail before = record->drops;

    record->new_drops = 0;
    record->drops_after = before.read_at ? before.read_at : now;
    if (is_known(port->drops.value)) {
        record->drops = (struct trail){port->drops.value, port->drops.read_at};
        record->new_drops = before.read_at ? MAX(port->drops.value - before.total, 0) : 0;
        if (before.read_at == 0 || port->drops.value != before.total)
            history_changed(history, SAVE_NOW);
    }
    if (record->new_drops == 0 && record->seen_up && is_known(port->state) && !port_has_link(port) &&
        !counts_drops(port)) {
        /* The counter would count this one again when it is back. */
        record->drops = (struct trail){0};
        record->new_drops = 1;
    }
}

static void observe_link(struct history *history, struct port_record *record, const struct port_facts *port,
                         instant now)
{
    bool is_elsewhere = port->interface_place == INTERFACE_ELSEWHERE;

    count_drops(history, record, port, now);
    /* Each move between network namespaces takes the link down, and a pod may do so itself. */
    if (record->is_lent || is_elsewhere) {
        record->new_drops = 0;
        history_set(history, &record->is_lent, is_elsewhere || !port_is_active(port));
    }
    /* Counters and state are not read at one instant, so the poll that finds the link back is suspect too. */
    if (record->new_drops > 0 || record->was_down || (is_known(port->state) && !port_has_link(port)))
        record->unsteady_at = now;
    if (!is_known(port->state))
        return;
    record->seen_up = port_has_link(port);
    history_set(history, &record->was_down, !port_has_link(port));
}

/* Text that does not fit counts as unknown, since cutting it might split a character. */
static void remember_text(struct history *history, char *kept, size_t size, const char *text)
{
    if (!text || strlen(text) >= size)
        text = "";
    if (!equal(text, kept))
        history_changed(history, SAVE_NOW);
    text_copy(kept, size, text);
}

static void observe_peer(struct history *history, struct port_record *record, const struct port_facts *port)
{
    const char *name = port->peer_description ? port->peer_description : port->peer_guid;
    char peer[sizeof(record->peer)];

    /* A description that is too long is mostly escapes, and cutting it might split a character. */
    if (name && strlen(name) > sizeof(peer) / 2)
        name = port->peer_guid;
    if (!name || !port->peer_port || strlen(name) + strlen(port->peer_port) + sizeof(" port ") > sizeof(peer))
        return;
    stpcpy(stpcpy(stpcpy(peer, name), " port "), port->peer_port);
    remember_text(history, record->peer, sizeof(record->peer), peer);
    remember_text(history, record->peer_guid, sizeof(record->peer_guid), port->peer_guid);
}

/* A bond has several cables, and the one that can still be read is the wrong one to name. */
static void observe_cable(struct history *history, struct port_record *record, const struct port_facts *port)
{
    struct fact module = find_fact(&port->evidence, hca_port_module_info);
    bool is_bond = find_fact(&port->evidence, hca_port_bond_member_up).sample;

    if (module.sample || is_bond)
        remember_text(history, record->cable_serial, sizeof(record->cable_serial),
                      is_bond ? NULL : fact_label(module, "serial"));
}

/* Some firmware leaves a trained link in Down until a subnet manager has found it. */
bool port_awaits_subnet_manager(const struct port_facts *port)
{
    return port->layer == LAYER_INFINIBAND && !port_is_active(port) &&
           (port_has_link(port) || port->physical_state == PHYSICAL_LINK_UP);
}

/* Only a subnet manager gives a LID, and a port keeps it until its adapter is reset. */
bool port_polls_with_lid(const struct port_facts *port)
{
    bool seeks_link = port->physical_state == PHYSICAL_POLLING || port->physical_state == PHYSICAL_TRAINING ||
                      port->physical_state == PHYSICAL_RECOVERING;

    return seeks_link && !port_has_link(port) && find_fact(&port->evidence, hca_port_lid).sample;
}

/* A boot may bring up ports that it then turns off, but only InfiniBand's physical state tells so. */
static void observe_use(struct history *history, struct port_record *record, const struct port_facts *port,
                        bool settled)
{
    if (!is_known(port->state))
        return;
    if (port_is_active(port)) {
        history_set(history, &record->retired, false);
        history_set(history, settled ? &record->was_active : &record->active_in_grace, true);
    } else if (port_polls_with_lid(port) && !record->retired) {
        history_set(history, settled ? &record->was_active : &record->active_in_grace, true);
    } else if (record->active_in_grace && port->layer == LAYER_INFINIBAND &&
               port->physical_state == PHYSICAL_DISABLED) {
        history_set(history, &record->active_in_grace, false);
    }
    if (!settled || !record->active_in_grace)
        return;
    history_set(history, &record->was_active, record->was_active || port->layer == LAYER_INFINIBAND);
    history_set(history, &record->active_in_grace, false);
}

void observe_port(struct history *history, struct port_record *record, const struct port_facts *port, instant now,
                  bool settled)
{
    observe_link(history, record, port, now);
    observe_peer(history, record, port);
    observe_cable(history, record, port);
    observe_use(history, record, port, settled);
    if (port->rate > record->fastest_rate) {
        record->fastest_rate = port->rate;
        history_changed(history, SAVE_SOON);
    }
}
