/* The driver stack: what is loaded, what is installed, and the adapters for which it made no device. */
#include "collectors/collector.h"
#include "lib/mad/transport.h"
#include "lib/node/ofed.h"
#include "lib/node/pci_functions.h"
#include "lib/util/log.h"

#define UVERBS_CLASS "class/infiniband_verbs"

enum {
    INFO,
    INSTALLED,
    OFED_MODULES,
    MODULE,
    MEMORY,
    DEVICE_NODES,
    HAS_UVERBS,
    UVERBS,
    WITHOUT_DEVICE,
    BUS_LISTED,
    FUNCTION
};

static const struct family families[] = {
    [INFO] = {PER_NODE,
              GAUGE,
              "hca_driver_info",
              "The stack that is loaded: ofed with its modules' version, or inbox with the kernel's.",
              {"stack", "version"}},
    [INSTALLED] = {PER_NODE,
                   GAUGE,
                   "hca_driver_installed_info",
                   "The versions of OFED and rdma-core on disk.",
                   {"ofed_version", "rdma_core_version"}},
    [OFED_MODULES] = {PER_NODE, GAUGE, "hca_driver_ofed_modules_available",
                      "Whether the installed OFED has modules for the running kernel."},
    [MODULE] = {PER_NODE,
                GAUGE,
                "hca_driver_module_info",
                "An RDMA module that is loaded. Taint O is out of tree, E unsigned, P proprietary.",
                {"module", "version", "taint"}},
    [DEVICE_NODES] = {PER_NODE,
                      GAUGE,
                      "hca_driver_device_nodes",
                      "How many nodes the kernel offers in /dev/infiniband. Jobs need uverbs, fabric tools umad.",
                      {"type"}},
    /* Whether ib_uverbs is loaded; and each device that it has a node for, even one in another network namespace. */
    [HAS_UVERBS] = {PER_NODE, FACT, "driver_has_uverbs"},
    [UVERBS] = {PER_NODE, FACT, "uverbs_node", NULL, {"ibdev"}},
    [BUS_LISTED] = {PER_NODE, FACT, "pci_bus_listed"},
    /* Each network adapter's physical function. The key is its enum function_use; 1 if it is for InfiniBand. */
    [FUNCTION] = {PER_NODE, FACT, "pci_function", NULL, {"pci_address", "driver", "model"}},
    [WITHOUT_DEVICE] = {PER_NODE,
                        GAUGE,
                        "hca_pci_function_without_device",
                        "A PCI function that could carry RDMA but has no RDMA device, and its driver if any.",
                        {"pci_address", "driver"}},
    [MEMORY] = {PER_NODE, GAUGE, "hca_node_memory_bytes",
                "The node's RAM, to compare with what an adapter can register."},
};

SHARE_FAMILY(hca_driver_info, INFO);
SHARE_FAMILY(hca_driver_installed_info, INSTALLED);
SHARE_FAMILY(hca_driver_ofed_modules_available, OFED_MODULES);
SHARE_FAMILY(hca_pci_function_without_device, WITHOUT_DEVICE);
SHARE_FAMILY(fact_driver_has_uverbs, HAS_UVERBS);
SHARE_FAMILY(fact_uverbs_node, UVERBS);
SHARE_FAMILY(fact_pci_bus_listed, BUS_LISTED);
SHARE_FAMILY(fact_pci_function, FUNCTION);
SHARE_FAMILY(hca_node_memory_bytes, MEMORY);

/* clang-format off */
static const char *const modules[] = {
    /* The core. */
    "ib_core", "ib_cm", "ib_umad", "ib_uverbs", "iw_cm", "rdma_cm", "rdma_ucm", "mlx_compat",
    /* Adapters. */
    "mlx5_core", "mlx5_ib", "mlx4_core", "mlx4_ib", "ib_mthca", "hfi1", "ib_qib", "bnxt_re", "irdma", "i40iw",
    "efa", "erdma", "hns_roce_hw_v2", "ionic_rdma", "iw_cxgb4", "mana_ib", "ocrdma", "qedr", "usnic_verbs",
    "vmw_pvrdma", "rdma_rxe", "siw",
    /* Protocols. */
    "ib_ipoib", "ib_srp", "ib_srpt", "ib_iser", "ib_isert", "rds", "rds_rdma", "rpcrdma", "svcrdma", "xprtrdma",
    "nvme_rdma", "nvmet_rdma", "ko2iblnd",
    /* GPU memory. */
    "nvidia_peermem", "nv_peer_mem",
};
/* clang-format on */

struct state {
    struct names functions;
    int functions_error;
    struct ofed_modules ofed_modules;
};

/* Missing or hidden from us, which is no error. */
static bool got_if_visible(struct collection *c, int result, const char *what)
{
    return result != -EACCES && got_optional(c, result, what);
}

static void survey_loaded(struct collection *c, const char *kernel_release)
{
    const struct tree *sys = &c->host->sys;
    char version[VALUE_SIZE], taint[VALUE_SIZE];

    /* A version proves nothing: some inbox drivers call themselves 5.0-0. */
    if (!tree_has(sys, "module/mlx_compat")) {
        emit(c, &families[INFO], COUNT(1), LABELS("inbox", if_known(kernel_release)));
    } else {
        if (tree_read(sys, version, "module/mlx5_core/version") < 0)
            (void)tree_read(sys, version, "module/mlx4_core/version");
        emit(c, &families[INFO], COUNT(1), LABELS("ofed", if_known(version)));
    }

    FOREACH (module, modules)
        if (tree_has(sys, "module/%s", *module)) {
            (void)tree_read(sys, version, "module/%s/version", *module);
            (void)tree_read(sys, taint, "module/%s/taint", *module);
            emit(c, &families[MODULE], COUNT(1), LABELS(*module, if_known(version), if_known(taint)));
        }
}

static void survey_installed(struct collection *c, struct state *state, const char *kernel_release)
{
    char ofed[VERSION_SIZE], rdma_core[VERSION_SIZE];
    bool has_ofed = got_if_visible(c, ofed_read_installed_version(c->host, ofed), "ofed_info");

    if (rdma_core_read_version(c->host, rdma_core) == 0 || has_ofed)
        emit(c, &families[INSTALLED], COUNT(1), LABELS(if_known(ofed), if_known(rdma_core)));
    if (!has_ofed && !ofed_has_start_script(c->host))
        return;

    int r = *kernel_release ? ofed_find_modules(c->host, kernel_release, &state->ofed_modules) : -ENOENT;
    if (got_if_visible(c, r, "modules.dep"))
        emit(c, &families[OFED_MODULES], COUNT(state->ofed_modules.available), NULL);
    else
        log_once(LOG_INFO, "cannot tell whether OFED has modules for this kernel: its %s is unavailable (%s)",
                 *kernel_release ? "modules.dep" : "release", error_text(r));
}

/* One image often serves nodes with and without adapters, and on the latter its drivers do not matter. */
static bool has_adapters(struct collection *c)
{
    const struct names *functions = &((struct state *)c->state)->functions;
    bool found = tree_has(&c->host->sys, DEVICE_CLASS);

    FOREACH_N (address, functions->items, functions->count)
        found = found || pci_function_can_carry_rdma(&c->host->sys, *address);
    return found;
}

/* From sysfs, since a sandbox may hide /dev/infiniband from us and not from jobs. */
static int count_device_nodes(struct collection *c, const char *type, const char *folder, struct names *names)
{
    uint64_t count = 0;
    int r = tree_list(&c->host->sys, names, "%s", folder);

    FOREACH_N (name, names->items, names->count)
        count += starts_with(*name, type);
    /* The folder comes with the module. */
    if (got(c, r == -ENOENT ? 0 : r, folder))
        emit(c, &families[DEVICE_NODES], COUNT(count), LABELS(type));
    return r;
}

static void survey_device_nodes(struct collection *c)
{
    CLEANUP(names_done) struct names uverbs = {0};
    CLEANUP(names_done) struct names umad = {0};
    char device[VALUE_SIZE];

    if (!has_adapters(c))
        return;

    int r = count_device_nodes(c, "uverbs", UVERBS_CLASS, &uverbs);
    (void)count_device_nodes(c, "umad", UMAD_CLASS, &umad);
    FOREACH_N (name, uverbs.items, uverbs.count)
        if (starts_with(*name, "uverbs") &&
            got_optional(c, tree_read(&c->host->sys, device, UVERBS_CLASS "/%s/ibdev", *name), *name))
            emit(c, &families[UVERBS], COUNT(1), LABELS(device));
    /* Only beside a whole list, from which a device that is missing has no node. */
    if (c->errors == 0)
        emit(c, &families[HAS_UVERBS], COUNT(r == 0 || tree_has(&c->host->sys, "module/ib_uverbs")), NULL);
}

static void survey_functions(struct collection *c)
{
    const struct state *state = c->state;
    struct pci_function function;

    got_optional(c, state->functions_error, "the PCI functions");
    FOREACH_N (address, state->functions.items, state->functions.count) {
        if (!got_optional(c, pci_function_read(&c->host->sys, *address, &function), *address))
            continue;

        const char *const *labels = LABELS(*address, if_known(function.driver), if_known(function.model));
        if (!function.is_virtual)
            emit_keyed(c, &families[FUNCTION], (int)function.use, COUNT(function.is_infiniband), labels);
        if (function.can_carry_rdma && !function_has_device(function.use))
            emit(c, &families[WITHOUT_DEVICE], COUNT(1), labels);
    }
    if (state->functions_error == 0 && c->errors == 0)
        emit(c, &families[BUS_LISTED], COUNT(1), NULL);
}

static void find_functions(struct collection *c)
{
    struct state *state = c->state;

    names_done(&state->functions);
    state->functions_error = pci_find_network_functions(&c->host->sys, full_virtual_functions, &state->functions);
    if (state->functions_error < 0 && state->functions_error != -ENOENT)
        retry(c, RETRY_BACKING_OFF);
}

static uint64_t functions_error(struct collection *c, UNUSED struct port *port)
{
    return (uint64_t)((struct state *)c->state)->functions_error;
}

static void survey(struct collection *c)
{
    struct state *state = c->state;
    char kernel_release[VALUE_SIZE];
    uint64_t memory;

    if (!has_adapters(c))
        return;

    (void)tree_read(&c->host->proc, kernel_release, "sys/kernel/osrelease");
    survey_loaded(c, kernel_release);
    survey_installed(c, state, kernel_release);
    if (got_if_visible(c, host_read_memory(c->host, &memory), "meminfo"))
        emit(c, &families[MEMORY], COUNT(memory), NULL);
}

static void release(void *state)
{
    names_done(&((struct state *)state)->functions);
}

#define OFTEN                                                                                                          \
    .every = {MINUTE, 12}, .when = ON_DEVICE_CHANGE | AND_SETTLING, .sign = functions_error, .longest_backoff = 12

static const struct collector_part parts[] = {
    {.every = {10 * MINUTE, 120}, .when = ON_DEVICE_CHANGE, .longest_backoff = 120, .collect = find_functions},
    {ROWS(INFO, MEMORY), OFTEN, .collect = survey},
    {ROWS(DEVICE_NODES, UVERBS), OFTEN, .collect = survey_device_nodes},
    {ROWS(WITHOUT_DEVICE, FUNCTION), OFTEN, .collect = survey_functions},
};

const struct collector driver_collector = {
    .name = "driver",
    .help = "The driver stack: loaded and installed versions, modules, and adapters without a device",
    .scope = SCOPE_NODE,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    PARTS(parts),
    .release = release,
};
