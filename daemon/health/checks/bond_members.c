/* Whether a bond that is up has all its members. */
#include "daemon/health/checks/cable.h"

USES_FAMILIES(hca_port_bond_member_up, hca_port_bond_member_active, hca_port_interface_info);

/* In the other modes a member may stand by on purpose. */
static bool is_left_out_by_lacp(const struct subject *s, struct fact member)
{
    const struct evidence *evidence = &s->port->evidence;
    struct fact bond = find_labelled_fact(evidence, hca_port_interface_info, "interface", fact_label(member, "bond"));

    return same_text(fact_label(bond, "mode"), "802.3ad") &&
           find_labelled_fact(evidence, hca_port_bond_member_active, "member", fact_label(member, "member")).value == 0;
}

static void judge_port(const struct subject *s)
{
    unsigned down = s->port->bond_members_down;

    not_applicable(s);
    EACH_FACT_OF (member, s, hca_port_bond_member_up) {
        pass(s);
        if (member.value == 0)
            fault(s,
                  "is active, but %u of the %u members of %s %s down (%s%s).%s Check that cable and its switch port.",
                  down, s->port->bond_members, fact_label(member, "bond"), down == 1 ? "is" : "are",
                  fact_label(member, "member"), down == 1 ? "" : " and more", WHY_NO_LINK(s));
        else if (down == 0 && is_left_out_by_lacp(s, member))
            fault(s,
                  "is active, but LACP has left %s out of %s, though it has a link. Check that its switch port is in "
                  "the same link aggregation group.",
                  fact_label(member, "member"), fact_label(member, "bond"));
    }
}

const struct check bond_members_check = {
    .name = "bond_members",
    .finds = "An active RoCE port whose bond has a member down, or left out by LACP",
    .advice = "Check that member's cable and switch port",
    .severity = STATUS_WARNING,
    .wait = WAIT_GRACE,
    .judge_port = judge_port,
    .occasion = WHILE_ACTIVE,
    .evidence = {&hca_port_bond_member_up},
};
