/* What firmware or a driver says is wrong with a link, sorted by the part that it blames. */
#pragma once

#include "lib/util/base.h"

enum link_problem {
    PROBLEM_NONE,
    PROBLEM_DISABLED,
    PROBLEM_NO_CABLE,
    PROBLEM_NO_PARTNER,
    PROBLEM_NEGOTIATION,
    PROBLEM_POOR_SIGNAL,
    PROBLEM_MODULE,
    PROBLEM_OTHER,
    LINK_PROBLEMS,
};

/* For a label, such as "poor_signal". */
extern const char *const link_problem_names[LINK_PROBLEMS];

struct diagnosis {
    enum link_problem problem;
    const char *words; /* a clause, such as "the cable is shorted" */
};

/* From the status opcode of NVIDIA's firmware. */
struct diagnosis diagnose_status(unsigned opcode);
/* From ethtool's extended link state. */
struct diagnosis diagnose_link_state(unsigned state, unsigned substate);
