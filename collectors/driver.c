/* The driver stack: what is loaded, what is installed, and the adapters for which it made no device. */
#include "collectors/collector.h"
#include "lib/node/ofed.h"
#include "lib/node/pci_functions.h"
#include "lib/util/log.h"

enum { INFO, INSTALLED, OFED_MODULES, MODULE, DEVICE_NODES, WITHOUT_DEVICE, MEMORY };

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

static const struct node_type {
    const char *name, *folder;
} node_types[] = {{"uverbs", "class/infiniband_verbs"}, {"umad", "class/infiniband_mad"}};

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
    if (!has_ofed)
        return;

    int r = *kernel_release ? ofed_find_modules(c->host, kernel_release, &state->ofed_modules) : -ENOENT;
    if (got_if_visible(c, r, "modules.dep"))
        emit(c, &families[OFED_MODULES], COUNT(state->ofed_modules.available), NULL);
    else
        log_once(LOG_INFO, "cannot tell whether OFED has modules for this kernel: its %s is unavailable (%s)",
                 *kernel_release ? "modules.dep" : "release", error_text(r));
}

/* From sysfs, since a sandbox may hide /dev/infiniband from us and not from jobs. */
static void survey_device_nodes(struct collection *c, const struct node_type *type)
{
    CLEANUP(names_done) struct names names = {0};
    uint64_t count = 0;
    int r = tree_list(&c->host->sys, &names, "%s", type->folder);

    FOREACH_N (name, names.items, names.count)
        count += starts_with(*name, type->name);
    /* The folder comes with the module. */
    if (got(c, r == -ENOENT ? 0 : r, type->folder))
        emit(c, &families[DEVICE_NODES], COUNT(count), LABELS(type->name));
}

static void survey_functions(struct collection *c, const struct names *functions)
{
    char driver[NAME_MAX + 1];

    FOREACH_N (address, functions->items, functions->count)
        if (pci_function_lacks_device(&c->host->sys, *address)) {
            pci_function_read_driver(&c->host->sys, *address, driver);
            emit(c, &families[WITHOUT_DEVICE], COUNT(1), LABELS(*address, if_known(driver)));
        }
}

static void find_functions(struct collection *c)
{
    struct state *state = c->state;

    names_done(&state->functions);
    state->functions_error = pci_find_rdma_functions(&c->host->sys, full_virtual_functions, &state->functions);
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

    got_optional(c, state->functions_error, "the PCI functions");
    /* One image often serves nodes with and without adapters, and on the latter its drivers do not matter. */
    if (!tree_has(&c->host->sys, DEVICE_CLASS) && state->functions.count == 0)
        return;

    (void)tree_read(&c->host->proc, kernel_release, "sys/kernel/osrelease");
    survey_loaded(c, kernel_release);
    survey_installed(c, state, kernel_release);
    FOREACH (type, node_types)
        survey_device_nodes(c, type);
    survey_functions(c, &state->functions);
    if (got_if_visible(c, host_read_memory(c->host, &memory), "meminfo"))
        emit(c, &families[MEMORY], COUNT(memory), NULL);
}

static void release(void *state)
{
    names_done(&((struct state *)state)->functions);
}

static const struct collector_part parts[] = {
    {.every = {10 * MINUTE, 120}, .when = ON_DEVICE_CHANGE, .longest_backoff = 120, .collect = find_functions},
    {FAMILIES(families), .every = {MINUTE, 12}, .when = ON_DEVICE_CHANGE | AND_SETTLING, .sign = functions_error,
     .longest_backoff = 12, .collect = survey},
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
