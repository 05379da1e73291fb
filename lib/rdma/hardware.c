#include "lib/rdma/hardware.h"

#include "lib/rdma/port_counter.h"
#include "lib/util/text.h"

const char *const role_names[ROLES] = {
    [ROLE_FABRIC] = "fabric",
    [ROLE_FRONTEND] = "frontend",
    [ROLE_MANAGEMENT] = "management",
};

#define TOTALS (COUNTER_BIT(TRAFFIC_TOTALS) - 1)
#define UNICAST (COUNTER_BIT(RECEIVE_UNICAST) | COUNTER_BIT(TRANSMIT_UNICAST))

static const struct vendor_traits vendors[] = {
    {
        .prefix = "mlx4",
        .unfilled_off_fabric = ~TOTALS,
        .sysfs_counts_whole_port = true,
        .narrow_driver_counters = true,
        .knows_ethernet_link = true,
        .limits_registered_memory = true,
    },
    {
        .prefix = "mlx5",
        .type_prefix = "MT",
        .errors_are_infinibands = true,
        .narrow_driver_counters = true,
        .knows_ethernet_link = true,
        .dcb_shows_trust = true,
        .has_switchdev = true,
        .has_vendor_registers = true,
        /* Firmware's name, or else the kernel's, in which modules are numbered from 64. */
        .module_sensors = {"[Mm]odule*", "sensor6[4-9]"},
        .may_manage_switches = true,
    },
    {
        .prefix = "hfi1", /* Omni-Path */
        .unfilled_counters =
            UNICAST | COUNTER_BIT(SYMBOL_ERRORS) | COUNTER_BIT(VL15_DROPPED) | COUNTER_BIT(TRANSMIT_WAIT),
        .counts_flits = true,
        .counts_replays = true,
        .has_other_datagrams = true,
        .loops_back_in_software = true,
    },
    {
        .prefix = "bnxt",
        .unfilled_counters = ~(TOTALS | UNICAST | COUNTER_BIT(RECEIVE_ERRORS) | COUNTER_BIT(TRANSMIT_DISCARDS) |
                               COUNTER_BIT(TRANSMIT_CONSTRAINT_ERRORS) | COUNTER_BIT(RECEIVE_CONSTRAINT_ERRORS)),
        .narrow_counters_wrap = true,
    },
    {.prefix = "efa", .lost_commands = "no_completion_cmds"},
    {.prefix = "be2net", .unfilled_counters = ~TOTALS}, /* ocrdma */
    {.prefix = "qede", .unfilled_counters = UINT32_MAX},
};

static const struct hardware_board boards[] = {
    {"MT_0000001121", ROLE_MANAGEMENT}, /* HGX B200 */
    {"NVD0000000079", ROLE_MANAGEMENT}, /* HGX B300 */

    {"MT_0000000222", ROLE_FABRIC, HALF_RATE, SPEED_HDR}, /* MCX653105A-ECA */
    {"MT_0000000237", ROLE_FABRIC, HALF_RATE, SPEED_HDR}, /* MCX653105A-EFA */
    {"MT_0000000966", ROLE_FABRIC, HALF_RATE, SPEED_HDR}, /* BlueField-3 B3210L */
    {"MT_0000000967", ROLE_FABRIC, HALF_RATE, SPEED_HDR}, /* BlueField-3 B3210L */
    {"MT_0000000834", ROLE_FABRIC, HALF_RATE, SPEED_NDR}, /* MCX755106AS-HEA */
    {"MT_0000000844", ROLE_FABRIC, HALF_RATE, SPEED_NDR}, /* MCX75310AAS-HEA */
    {"MT_0000000884", ROLE_FABRIC, HALF_RATE, SPEED_NDR}, /* BlueField-3 B3220 */
    {"MT_0000000965", ROLE_FABRIC, HALF_RATE, SPEED_NDR}, /* BlueField-3 B3220 */
    {"MT_0000000971", ROLE_FABRIC, HALF_RATE, SPEED_NDR},
    {"MT_0000001045", ROLE_FABRIC, HALF_RATE, SPEED_NDR}, /* MCX755106AC-HEA */
    {"MT_0000001119", ROLE_FABRIC, HALF_RATE, SPEED_NDR}, /* HPE's MCX75310AAS-HEA */
    {"LNV0000000058", ROLE_FABRIC, HALF_RATE, SPEED_NDR},

    {"MT_0000000223", ROLE_FABRIC, FULL_RATE, SPEED_HDR}, /* MCX653105A-HDA */
    {"MT_0000000225", ROLE_FABRIC, FULL_RATE, SPEED_HDR}, /* MCX653106A-HDA */
    {"MT_0000000838", ROLE_FABRIC, FULL_RATE, SPEED_NDR}, /* MCX75310AAS-NEA */
    {"MT_0000000970", ROLE_FABRIC, FULL_RATE, SPEED_NDR}, /* HPE's MCX75310AAS-NEA */
    {"MT_0000000883", ROLE_FABRIC, FULL_RATE, SPEED_NDR}, /* BlueField-3 B3240 */
    {"MT_0000000964", ROLE_FABRIC, FULL_RATE, SPEED_NDR}, /* BlueField-3 B3240 */
    {"MT_0000001010", ROLE_FABRIC, FULL_RATE, SPEED_NDR}, /* BlueField-3 B3140L */
    {"MT_0000001011", ROLE_FABRIC, FULL_RATE, SPEED_NDR}, /* BlueField-3 B3140L */
};

enum { MELLANOX = 0x15b3, INTEL = 0x8086, BROADCOM = 0x14e4, AMAZON = 0x1d0f, PENSANDO = 0x1dd8 };

/* The first row that matches counts. */
static const struct pci_model models[] = {
    {MELLANOX, 0x1004, 0x1004, MODEL_VIRTUAL_FUNCTION}, /* ConnectX-3 */
    {MELLANOX, 0x1014, 0x1014, MODEL_VIRTUAL_FUNCTION}, /* ConnectX-4 */
    {MELLANOX, 0x1016, 0x1016, MODEL_VIRTUAL_FUNCTION}, /* ConnectX-4 Lx */
    {MELLANOX, 0x1018, 0x1018, MODEL_VIRTUAL_FUNCTION}, /* ConnectX-5 */
    {MELLANOX, 0x101a, 0x101a, MODEL_VIRTUAL_FUNCTION}, /* ConnectX-5 Ex */
    {MELLANOX, 0x101c, 0x101c, MODEL_VIRTUAL_FUNCTION}, /* ConnectX-6 */
    {MELLANOX, 0x101e, 0x101e, MODEL_VIRTUAL_FUNCTION}, /* all later ones */
    {MELLANOX, 0x0000, 0xbfff},                         /* ConnectX and BlueField */
    {MELLANOX, 0xc000, 0xffff, MODEL_SWITCH},
    {INTEL, 0x24f0, 0x24f1},    /* Omni-Path */
    {INTEL, 0x1591, 0x1593},    /* E810-C */
    {INTEL, 0x1599, 0x159b},    /* E810-XXV */
    {BROADCOM, 0x1750, 0x1752}, /* 57500 */
    {BROADCOM, 0x1760, 0x1763}, /* 57600 */
    {AMAZON, 0xefa0, 0xefaf},   /* EFA */
    {PENSANDO, 0x1002, 0x1002}, /* ionic */
};

static bool has_prefix(const char *text, const char *prefix)
{
    return text && prefix && starts_with(text, prefix);
}

const struct vendor_traits *vendor_find(const char *driver, const char *device_name, const char *hca_type)
{
    static const struct vendor_traits usual;

    FOREACH (vendor, vendors)
        if (has_prefix(driver && *driver ? driver : device_name, vendor->prefix))
            return vendor;
    FOREACH (vendor, vendors)
        if (has_prefix(hca_type, vendor->type_prefix))
            return vendor;
    return &usual;
}

const struct hardware_board *board_find(const char *id)
{
    static const struct hardware_board unknown;

    FOREACH (board, boards)
        if (id && equal(board->id, id))
            return board;
    return &unknown;
}

const struct pci_model *pci_model_find(uint32_t pci_id)
{
    uint32_t vendor = pci_id >> 16, device = pci_id & UINT16_MAX;

    FOREACH (model, models)
        if (vendor == model->vendor && device >= model->first && device <= model->last)
            return model;
    return NULL;
}

bool driver_passes_through(const char *driver)
{
    static const char *const holders[] = {"pci-stub", "pciback", "uio_pci_generic", "igb_uio"};

    FOREACH (holder, holders)
        if (equal(driver, *holder))
            return true;
    /* vfio-pci, and vendors' variants such as mlx5_vfio_pci. */
    return strstr(driver, "vfio");
}
