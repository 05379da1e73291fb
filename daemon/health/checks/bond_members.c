/* Whether a bond that is up has all its members. */
#include "daemon/health/subject.h"

USES_FAMILIES(hca_port_bond_member_up);

static void judge_port(const struct subject *s)
{
    unsigned down = s->port->bond_members_down;

    not_applicable(s);
    EACH_FACT_OF (member, s, hca_port_bond_member_up) {
        pass(s);
        if (member.value == 0)
            fault(s, "is active, but %u of the %u members of %s %s down (%s%s). Check that cable and its switch port.",
                  down, s->port->bond_members, fact_label(member, "bond"), down == 1 ? "is" : "are",
                  fact_label(member, "member"), down == 1 ? "" : " and more");
    }
}

const struct check bond_members_check = {
    .name = "bond_members",
    .finds = "An active RoCE port whose bond has a member down",
    .advice = "Check that member's cable and switch port",
    .severity = STATUS_WARNING,
    .wait = WAIT_GRACE,
    .judge_port = judge_port,
    .occasion = WHILE_ACTIVE,
    .evidence = {&hca_port_bond_member_up},
};
