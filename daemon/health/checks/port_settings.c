/* Whether an active port is set up as the configuration says, as it was, and as its likes are. */
#include <stdio.h>

#include "daemon/health/likeness.h"
#include "lib/rdma/pkey.h"

USES_FAMILIES(fact_port_has_routable_gid, hca_port_gid_info, hca_port_interface_info, hca_port_mtu_bytes,
              hca_port_partition_info, hca_port_qos_info, fact_port_trusts_dscp);

enum { ADDRESS, MTU, PARTITIONS, PFC, TRUST, SETTINGS };

/* A setting's value plus one, so that 0 stands for none. */
struct state {
    bool had_address;
    double faulty[SETTINGS], accepted[SETTINGS];
    size_t dissenters[SETTINGS]; /* among its likes, at the last look */
};

static const struct saved saved[] = {
    SAVE_FLAG(struct state, had_address),
    SAVE_NUMBER(struct state, faulty),
    SAVE_NUMBER(struct state, accepted),
    {0},
};

static bool has_interface(const struct port_facts *port, const char *name)
{
    return name && (same_text(name, port->netdev) ||
                    find_labelled_fact(&port->evidence, hca_port_interface_info, "interface", name).sample);
}

/* An address that a pod brings goes with the pod, and so says nothing about the port. */
static double read_address(const struct port_facts *port)
{
    struct fact routable = find_fact(&port->evidence, fact_port_has_routable_gid);
    bool is_lent = !find_fact(&port->evidence, hca_port_mtu_bytes).sample;

    if (routable.value > 0)
        is_lent |= !has_interface(port, fact_label(find_fact(&port->evidence, hca_port_gid_info), "interface"));
    return is_lent ? NAN : routable.value;
}

static double read_mtu(const struct port_facts *port)
{
    return find_fact(&port->evidence, hca_port_mtu_bytes).value;
}

/* A digest that the order of the table does not change, and that is short enough to be saved exactly. */
static double read_partitions(const struct port_facts *port)
{
    uint64_t digest = 0;

    EACH_FACT (partition, &port->evidence, hca_port_partition_info) {
        uint64_t mixed = (uint64_t)partition.key * UINT64_C(0x9e3779b97f4a7c15);

        digest += 1 + ((mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 28);
    }
    return digest > 0 ? (double)digest : NAN;
}

static double read_pfc(const struct port_facts *port)
{
    struct fact settings = find_fact(&port->evidence, hca_port_qos_info);

    return settings.sample ? (double)settings.key : NAN;
}

static double read_trust(const struct port_facts *port)
{
    return find_fact(&port->evidence, fact_port_trusts_dscp).value;
}

static void describe_address(const struct port_facts *port, struct buffer *out)
{
    buffer_add_text(out, read_address(port) > 0 ? "a routable GID" : "no routable GID");
}

static void describe_mtu(const struct port_facts *port, struct buffer *out)
{
    buffer_printf(out, "an MTU of %g", read_mtu(port));
}

static void describe_partitions(const struct port_facts *port, struct buffer *out)
{
    const char *joint = "the P_Keys ";

    EACH_FACT (partition, &port->evidence, hca_port_partition_info) {
        buffer_printf(out, "%s0x%04x", joint, (unsigned)partition.key);
        joint = ",";
    }
}

static void describe_pfc(const struct port_facts *port, struct buffer *out)
{
    const char *priorities = fact_label(find_fact(&port->evidence, hca_port_qos_info), "pfc");

    if (read_pfc(port) > 0 && priorities)
        buffer_printf(out, "PFC on priority %s", priorities);
    else
        buffer_add_text(out, "no PFC");
}

static void describe_trust(const struct port_facts *port, struct buffer *out)
{
    buffer_printf(out, "priorities set by %s", read_trust(port) > 0 ? "DSCP" : "PCP");
}

static const struct setting {
    const char *name;
    const family_pointer *family;
    double (*read)(const struct port_facts *port); /* NAN if it is unknown */
    void (*describe)(const struct port_facts *port, struct buffer *out);
    const char *advice;
} settings[SETTINGS] = {
    [ADDRESS] = {"address", &fact_port_has_routable_gid, read_address, describe_address,
                 "Give its interface an IP address"},
    [MTU] = {"MTU", &hca_port_mtu_bytes, read_mtu, describe_mtu,
             "Set its interface's MTU, or on InfiniBand see to the switch port"},
    [PARTITIONS] = {"partitions", &hca_port_partition_info, read_partitions, describe_partitions,
                    "Look for its GUID in the subnet manager's partitions"},
    [PFC] = {"PFC", &hca_port_qos_info, read_pfc, describe_pfc, "Set it with dcb or mlnx_qos"},
    [TRUST] = {"trust", &fact_port_trusts_dscp, read_trust, describe_trust, "Set it with dcb or mlnx_qos"},
};

static struct words describe(const struct setting *setting, const struct port_facts *port)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    struct words words;

    setting->describe(port, &text);
    text_copy(words.text, sizeof(words.text), buffer_text(&text));
    return words;
}

static struct opinion vote(UNUSED const struct device_facts *device, const struct port_facts *port, const void *setting)
{
    return port_is_active(port) ? NUMBER_OPINION(((const struct setting *)setting)->read(port)) : NO_OPINION;
}

static const struct port_facts *find_example(const struct subject *s, const struct setting *setting, double value)
{
    FOREACH_N (device, s->facts->devices, s->facts->device_count)
        FOREACH_N (port, device->ports, device->port_count)
            if (setting->read(port) == value)
                return port;
    return s->port;
}

enum finding_kind { SOUND, AT_FAULT, UNDECIDED };

static bool is_member(const struct port_facts *port, uint64_t wanted)
{
    uint64_t relevant = PKEY_PARTITION | (wanted & PKEY_FULL_MEMBER);

    EACH_FACT (partition, &port->evidence, hca_port_partition_info)
        if (((uint64_t)partition.key & relevant) == wanted)
            return true;
    return false;
}

/* 0 if the configuration says nothing about it. */
static uint64_t rule_for(const struct subject *s, size_t which)
{
    return which == MTU                                                ? s->expected.mtu
           : which == PARTITIONS && s->port->layer == LAYER_INFINIBAND ? s->expected.pkey
                                                                       : 0;
}

static enum finding_kind judge_by_rule(const struct subject *s, size_t which, uint64_t wanted)
{
    const struct setting *setting = &settings[which];
    char text[32];

    if (which == MTU ? read_mtu(s->port) == (double)wanted : is_member(s->port, wanted))
        return SOUND;
    snprintf(text, sizeof(text), which == MTU ? "%ju" : "0x%04jx", (uintmax_t)wanted);
    fault(s, "has %s; the configuration expects %s. %s.", describe(setting, s->port).text, text, setting->advice);
    return AT_FAULT;
}

static enum finding_kind judge_by_likes(const struct subject *s, size_t which, double value)
{
    const struct setting *setting = &settings[which];
    struct state *state = s->state;
    const struct majority majority = find_majority(s, vote, setting);
    size_t dissenters = majority.voters - majority.agreeing;

    /* The one that differs may only be the first to show a change that was made to all. */
    if (dissenters > state->dissenters[which])
        read_again(s, *setting->family);
    state->dissenters[which] = dissenters;

    if (!majority.is_clear)
        return state->faulty[which] == value + 1 ? UNDECIDED : SOUND;
    if (!majority.is_dissenting || state->accepted[which] == value + 1 || (which == ADDRESS && value > 0))
        return SOUND;
    fault(s, "has %s, while %zu of %zu like ports have %s. %s; if this is meant, %s.", describe(setting, s->port).text,
          majority.agreeing, majority.voters, describe(setting, find_example(s, setting, majority.opinion.number)).text,
          setting->advice, RUN_CLEAR(s));
    return AT_FAULT;
}

static enum finding_kind judge_setting(const struct subject *s, size_t which, double value)
{
    const struct state *state = s->state;
    uint64_t wanted = rule_for(s, which);

    if (!is_known(value))
        return wanted > 0 || state->faulty[which] > 0 ? UNDECIDED : SOUND;
    if (wanted > 0)
        return judge_by_rule(s, which, wanted);
    if (which != ADDRESS || value > 0 || !state->had_address)
        return judge_by_likes(s, which, value);
    fault(s, "has lost its IP address, and so has no routable GID. %s; if this is meant, %s.", settings[which].advice,
          RUN_CLEAR(s));
    return AT_FAULT;
}

static void judge_port(const struct subject *s)
{
    struct state *state = s->state;
    bool any_known = false, any_undecided = false;

    /* A boot may give an address and then take it back. */
    if (read_address(s->port) > 0 && s->settled && !state->had_address) {
        state->had_address = true;
        save_state(s, SAVE_SOON);
    }
    for (size_t which = 0; which < SETTINGS; which++) {
        double value = settings[which].read(s->port);
        enum finding_kind kind = judge_setting(s, which, value);

        if (kind != UNDECIDED)
            state->faulty[which] = kind == AT_FAULT ? value + 1 : 0;
        any_known |= is_known(value);
        any_undecided |= kind == UNDECIDED;
    }
    if (any_undecided)
        cannot_make(s, "a port's settings cannot be read or compared");
    else if (any_known)
        pass(s);
    else
        not_applicable(s);
}

static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;

    state->had_address &= state->faulty[ADDRESS] == 0;
    for (size_t which = 0; which < SETTINGS; which++) {
        char phrase[64];

        if (state->faulty[which] == 0)
            continue;
        snprintf(phrase, sizeof(phrase), "the difference in its %s", settings[which].name);
        (void)names_add(forgotten, phrase);
        state->accepted[which] = state->faulty[which];
        state->faulty[which] = 0;
    }
}

const struct check port_settings_check = {
    .name = "port_settings",
    .finds =
        "A RoCE port that has lost its routable GID; or an MTU, PFC mask, trust or partition that differs from the "
        "configuration or from like ports'",
    .advice = "Correct the setting, or `clear` if the difference is meant",
    .severity = STATUS_WARNING,
    .wait = WAIT_GRACE,
    .judge_port = judge_port,
    .occasion = WHILE_ACTIVE,
    .evidence = {&fact_port_has_routable_gid, &hca_port_mtu_bytes, &hca_port_partition_info, &hca_port_qos_info,
                 &fact_port_trusts_dscp},
    .also_reads = {&hca_port_interface_info},
    .state_size = sizeof(struct state),
    .saved = saved,
    .forget = forget,
};
