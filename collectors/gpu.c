/* What lies between each adapter and the GPUs. It is information: every arrangement has sound uses. */
#include <stdio.h>

#include "collectors/collector.h"
#include "lib/node/acs.h"
#include "lib/node/gpus.h"

enum { NEAREST, ACS, IOMMU, GPUDIRECT };

static const struct family families[] = {
    [NEAREST] = {PER_DEVICE,
                 GAUGE,
                 "hca_device_gpu_info",
                 "One of the GPUs that are nearest to the adapter, and NCCL's distance: PIX, PXB, PHB or SYS.",
                 {"gpu_pci_address", "distance"}},
    [ACS] = {PER_DEVICE,
             GAUGE,
             "hca_device_acs_redirect",
             "1 if this switch port between the adapter and its GPUs sends their traffic through the CPU. Needs "
             "CAP_SYS_ADMIN.",
             {"bridge_pci_address"}},
    [IOMMU] = {PER_DEVICE,
               GAUGE,
               "hca_device_iommu_info",
               "How the IOMMU treats the adapter: off, identity (passthrough), DMA or DMA-FQ.",
               {"mode"}},
    [GPUDIRECT] = {PER_NODE,
                   GAUGE,
                   "hca_driver_gpudirect_info",
                   "How NVIDIA's driver offers GPUDirect RDMA: dma_buf, peer_memory or none.",
                   {"method"}},
};

SHARE_FAMILY(hca_device_gpu_info, NEAREST);
SHARE_FAMILY(hca_device_acs_redirect, ACS);
SHARE_FAMILY(hca_device_iommu_info, IOMMU);
SHARE_FAMILY(hca_driver_gpudirect_info, GPUDIRECT);

#define EACH_GPU(gpu, gpus) FOREACH_N (gpu, BUFFER_ITEMS(gpus, struct pci_place), BUFFER_COUNT(gpus, struct pci_place))

static void add_bridges_below(struct names *bridges, const struct pci_place *place, size_t depth)
{
    for (; depth + 1 < place->depth; depth++)
        if (!names_contain(bridges, place->path[depth]))
            (void)names_add(bridges, place->path[depth]);
}

static void emit_nearest(struct collection *c, const struct pci_place *adapter, const struct buffer *gpus)
{
    CLEANUP(names_done) struct names bridges = {0};
    enum gpu_distance least = DISTANCE_SYS;

    EACH_GPU(gpu, gpus)
    least = MIN(least, pci_distance(adapter, gpu));
    EACH_GPU(gpu, gpus)
    {
        if (pci_distance(adapter, gpu) != least)
            continue;
        emit_keyed(c, &families[NEAREST], (int)least, COUNT(1),
                   LABELS(pci_place_address(gpu), gpu_distance_names[least]));
        /* From further away the traffic goes through the CPU in any case. */
        if (least <= DISTANCE_PXB) {
            add_bridges_below(&bridges, adapter, pci_shared_depth(adapter, gpu));
            add_bridges_below(&bridges, gpu, pci_shared_depth(adapter, gpu));
        }
    }
    FOREACH_N (bridge, bridges.items, bridges.count) {
        bool redirects;

        if (got_optional(c, acs_read_redirect(&c->host->sys, *bridge, &redirects), "a bridge's ACS"))
            emit(c, &families[ACS], COUNT(redirects), LABELS(*bridge));
    }
}

static void emit_iommu(struct collection *c, const char *function)
{
    const struct tree *sys = &c->host->sys;
    char mode[VALUE_SIZE];

    if (tree_has(sys, "%s/iommu_group", function)) {
        if (got_optional(c, tree_read(sys, mode, "%s/iommu_group/type", function), "the IOMMU's mode"))
            emit(c, &families[IOMMU], COUNT(1), LABELS(mode));
    } else if (tree_has(sys, "kernel/iommu_groups")) {
        /* The folder is there even with the IOMMU off. A recording that lacks it has left the groups out. */
        emit(c, &families[IOMMU], COUNT(1), LABELS("off"));
    }
}

static void collect_places(struct collection *c)
{
    CLEANUP(buffer_done) struct buffer gpus = {0};
    CLEANUP(names_done) struct names devices = {0};
    const struct tree *sys = &c->host->sys;

    if (host_list_devices(c->host, &devices) < 0 || devices.count == 0)
        return;
    got_optional(c, gpus_find(sys, &gpus), "the list of GPUs");
    FOREACH_N (device, devices.items, devices.count) {
        struct pci_place adapter;
        char function[PATH_MAX];

        snprintf(function, sizeof(function), DEVICE_CLASS "/%s/device", *device);
        if ((!full_virtual_functions && tree_has(sys, "%s/physfn", function)) ||
            !got_optional(c, pci_place_read(sys, function, &adapter), "an adapter's place"))
            continue;
        builder_set_device(c->builder, *device);
        emit_nearest(c, &adapter, &gpus);
        snprintf(function, sizeof(function), PCI_FUNCTIONS "/%s", pci_place_address(&adapter));
        emit_iommu(c, function);
    }
}

static void collect_gpudirect(struct collection *c)
{
    struct gpudirect ways;

    if (!got_optional(c, gpudirect_read(c->host, &ways), "the version of NVIDIA's driver"))
        return;
    if (ways.dma_buf)
        emit(c, &families[GPUDIRECT], COUNT(1), LABELS("dma_buf"));
    if (ways.peer_memory)
        emit(c, &families[GPUDIRECT], COUNT(1), LABELS("peer_memory"));
    if (!ways.dma_buf && !ways.peer_memory)
        emit(c, &families[GPUDIRECT], COUNT(1), LABELS("none"));
}

static const struct collector_part parts[] = {
    {ROWS(NEAREST, IOMMU), .every = {10 * MINUTE}, .when = ON_DEVICE_CHANGE, .longest_backoff = 64,
     .collect = collect_places},
    {ROWS(GPUDIRECT, GPUDIRECT), .every = {MINUTE, 12}, .collect = collect_gpudirect},
};

const struct collector gpu_collector = {
    .name = "gpu",
    .help = "The nearest GPUs of each adapter, GPUDirect RDMA, the IOMMU's mode and ACS",
    .scope = SCOPE_NODE,
    FAMILIES(families),
    PARTS(parts),
};
