/* How far an adapter is from the node's GPUs, by NCCL's rules. Only what the kernel remembers is read. */
#pragma once

#include "lib/sysfs/host.h"
#include "lib/sysfs/pci.h"

/* Functions between a root port and a device: five levels of switches. */
#define MAX_PCI_DEPTH 12

/* From near to far. */
enum gpu_distance { DISTANCE_PIX, DISTANCE_PXB, DISTANCE_PHB, DISTANCE_SYS, GPU_DISTANCES };

extern const char *const gpu_distance_names[GPU_DISTANCES];

/* Where a PCI function is. */
struct pci_place {
    char path[MAX_PCI_DEPTH][PCI_ADDRESS_SIZE]; /* from the root port down to the function itself */
    size_t depth;
    uint8_t switches[MAX_PCI_DEPTH / 2]; /* the places in `path` of their upstream ports, outermost first */
    size_t switch_count;
    int numa_node; /* -1 if unknown */
};

static inline const char *pci_place_address(const struct pci_place *place)
{
    return place->path[place->depth - 1];
}

/* `link` leads to a function, or to a sub-function of one. -EOPNOTSUPP if it is not on PCI. */
int pci_place_read(const struct tree *sys, const char *link, struct pci_place *ret);

/* How many functions, from the root port down, lie above both. */
size_t pci_shared_depth(const struct pci_place *a, const struct pci_place *b);
enum gpu_distance pci_distance(const struct pci_place *a, const struct pci_place *b);

/* Appends a struct pci_place for each GPU, in order of address. It reads a file of every function on the node. */
int gpus_find(const struct tree *sys, struct buffer *places);

/* The ways in which NVIDIA's driver can lend GPU memory to an adapter. */
struct gpudirect {
    bool peer_memory, dma_buf;
};

/* -ENOENT while that driver is not loaded. */
int gpudirect_read(const struct host *host, struct gpudirect *ret);
