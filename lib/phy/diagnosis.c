#include "lib/phy/diagnosis.h"

#include <linux/ethtool.h>

/* Newer than the oldest headers that we build with. */
#define LINK_STATE_MODULE 10
#define ANY_SUBSTATE 0

const char *const link_problem_names[LINK_PROBLEMS] = {
    [PROBLEM_NONE] = "none",
    [PROBLEM_DISABLED] = "disabled",
    [PROBLEM_NO_CABLE] = "no_cable",
    [PROBLEM_NO_PARTNER] = "no_partner",
    [PROBLEM_NEGOTIATION] = "negotiation",
    [PROBLEM_POOR_SIGNAL] = "poor_signal",
    [PROBLEM_MODULE] = "module",
    [PROBLEM_OTHER] = "other",
};

enum finding {
    UNLISTED,
    SOUND,
    COMMAND,
    UNPLUGGED,
    NO_SIGNAL,
    NO_PARTNER,
    REMOTE_FAULT,
    NEGOTIATION,
    TRAINING,
    MISMATCH,
    FEC_MISMATCH,
    NO_COMMON_SPEED,
    SLOWED,
    POOR_SIGNAL,
    UNSUITABLE,
    CABLE_FAULT,
    BUS_STUCK,
    UNREADABLE,
    OVERHEATED,
    SHORTED,
    MODULE_POWER,
    ADAPTER_POWER,
    MODULE_FAULT,
    INTERNAL,
};

static const struct diagnosis diagnoses[] = {
    [UNLISTED] = {PROBLEM_OTHER, "the cause is not known"},
    [SOUND] = {PROBLEM_NONE, "nothing is wrong"},
    [COMMAND] = {PROBLEM_DISABLED, "a command has turned the port or its module off"},
    [UNPLUGGED] = {PROBLEM_NO_CABLE, "no cable is plugged in"},
    [NO_SIGNAL] = {PROBLEM_NO_PARTNER, "no signal arrives"},
    [NO_PARTNER] = {PROBLEM_NO_PARTNER, "the other end does not answer"},
    [REMOTE_FAULT] = {PROBLEM_NO_PARTNER, "the other end reports a fault"},
    [NEGOTIATION] = {PROBLEM_NEGOTIATION, "the two ends failed to negotiate"},
    [TRAINING] = {PROBLEM_NEGOTIATION, "the link failed to train"},
    [MISMATCH] = {PROBLEM_NEGOTIATION, "the two ends differ in speed, lanes or error correction"},
    [FEC_MISMATCH] = {PROBLEM_NEGOTIATION, "the two ends differ in error correction"},
    [NO_COMMON_SPEED] = {PROBLEM_NEGOTIATION, "the two ends have no speed in common"},
    [SLOWED] = {PROBLEM_OTHER, "the link has fallen back to a lower speed"},
    [POOR_SIGNAL] = {PROBLEM_POOR_SIGNAL, "the signal is poor"},
    [UNSUITABLE] = {PROBLEM_MODULE, "the cable does not suit the port"},
    [CABLE_FAULT] = {PROBLEM_MODULE, "the cable is faulty"},
    [BUS_STUCK] = {PROBLEM_MODULE, "the module's control bus is stuck"},
    [UNREADABLE] = {PROBLEM_MODULE, "the module's memory cannot be read"},
    [OVERHEATED] = {PROBLEM_MODULE, "the module has overheated"},
    [SHORTED] = {PROBLEM_MODULE, "the cable is shorted"},
    [MODULE_POWER] = {PROBLEM_MODULE, "the module needs more power than the port can give"},
    [ADAPTER_POWER] = {PROBLEM_MODULE, "the adapter gets too little power for the module"},
    [MODULE_FAULT] = {PROBLEM_MODULE, "the module has failed or is not ready"},
    [INTERNAL] = {PROBLEM_OTHER, "the port has an internal error"},
};

static const struct {
    uint16_t first, last;
    enum finding finding;
} opcodes[] = {
    {0, 0, SOUND},
    {1, 1, COMMAND},
    {2, 4, NEGOTIATION},
    {5, 8, TRAINING},
    {9, 13, MISMATCH},
    {14, 14, REMOTE_FAULT},
    {15, 15, POOR_SIGNAL},
    {16, 16, UNSUITABLE},
    {17, 17, POOR_SIGNAL},
    {18, 19, INTERNAL},
    {22, 23, INTERNAL},
    {24, 32, UNSUITABLE},
    {34, 35, SLOWED},
    {38, 38, FEC_MISMATCH},
    {39, 39, NO_COMMON_SPEED},
    {42, 42, POOR_SIGNAL},
    {48, 49, POOR_SIGNAL},
    {50, 50, INTERNAL},
    {52, 52, POOR_SIGNAL},
    {55, 55, INTERNAL},
    {57, 57, NO_SIGNAL},
    {60, 60, NO_PARTNER},
    {62, 66, TRAINING},
    {69, 69, NEGOTIATION},
    {70, 70, POOR_SIGNAL},
    {1024, 1024, UNPLUGGED},
    {1025, 1025, UNSUITABLE},
    {1026, 1026, BUS_STUCK},
    {1027, 1027, UNREADABLE},
    {1028, 1029, UNSUITABLE},
    {1030, 1030, OVERHEATED},
    {1031, 1031, SHORTED},
    {1032, 1032, MODULE_POWER},
    {1033, 1034, COMMAND},
    {1035, 1035, ADAPTER_POWER},
    {1040, 1040, ADAPTER_POWER},
    {1042, 1042, MODULE_FAULT},
    {1047, 1048, MODULE_FAULT},
    {1050, 1053, MODULE_FAULT},
    {1054, 1054, COMMAND},
};

/* The first row that matches is taken. */
static const struct {
    uint8_t state, substate;
    enum finding finding;
} link_states[] = {
    {ETHTOOL_LINK_EXT_STATE_AUTONEG, ETHTOOL_LINK_EXT_SUBSTATE_AN_NO_PARTNER_DETECTED, NO_PARTNER},
    {ETHTOOL_LINK_EXT_STATE_AUTONEG, ETHTOOL_LINK_EXT_SUBSTATE_AN_NO_PARTNER_DETECTED_FORCE_MODE, NO_PARTNER},
    {ETHTOOL_LINK_EXT_STATE_AUTONEG, ETHTOOL_LINK_EXT_SUBSTATE_AN_FEC_MISMATCH_DURING_OVERRIDE, FEC_MISMATCH},
    {ETHTOOL_LINK_EXT_STATE_AUTONEG, ETHTOOL_LINK_EXT_SUBSTATE_AN_NO_HCD, NO_COMMON_SPEED},
    {ETHTOOL_LINK_EXT_STATE_AUTONEG, ANY_SUBSTATE, NEGOTIATION},
    {ETHTOOL_LINK_EXT_STATE_LINK_TRAINING_FAILURE, ETHTOOL_LINK_EXT_SUBSTATE_LT_REMOTE_FAULT, REMOTE_FAULT},
    {ETHTOOL_LINK_EXT_STATE_LINK_TRAINING_FAILURE, ANY_SUBSTATE, TRAINING},
    {ETHTOOL_LINK_EXT_STATE_LINK_LOGICAL_MISMATCH, ANY_SUBSTATE, MISMATCH},
    {ETHTOOL_LINK_EXT_STATE_BAD_SIGNAL_INTEGRITY, ANY_SUBSTATE, POOR_SIGNAL},
    {ETHTOOL_LINK_EXT_STATE_NO_CABLE, ANY_SUBSTATE, UNPLUGGED},
    {ETHTOOL_LINK_EXT_STATE_CABLE_ISSUE, ETHTOOL_LINK_EXT_SUBSTATE_CI_UNSUPPORTED_CABLE, UNSUITABLE},
    {ETHTOOL_LINK_EXT_STATE_CABLE_ISSUE, ANY_SUBSTATE, CABLE_FAULT},
    {ETHTOOL_LINK_EXT_STATE_EEPROM_ISSUE, ANY_SUBSTATE, UNREADABLE},
    {ETHTOOL_LINK_EXT_STATE_CALIBRATION_FAILURE, ANY_SUBSTATE, INTERNAL},
    {ETHTOOL_LINK_EXT_STATE_POWER_BUDGET_EXCEEDED, ANY_SUBSTATE, MODULE_POWER},
    {ETHTOOL_LINK_EXT_STATE_OVERHEAT, ANY_SUBSTATE, OVERHEATED},
    {LINK_STATE_MODULE, ANY_SUBSTATE, MODULE_FAULT},
};

struct diagnosis diagnose_status(unsigned opcode)
{
    FOREACH (row, opcodes)
        if (opcode >= row->first && opcode <= row->last)
            return diagnoses[row->finding];
    return diagnoses[UNLISTED];
}

struct diagnosis diagnose_link_state(unsigned state, unsigned substate)
{
    FOREACH (row, link_states)
        if (row->state == state && (row->substate == ANY_SUBSTATE || row->substate == substate))
            return diagnoses[row->finding];
    return diagnoses[UNLISTED];
}
