#include "lib/node/gpus.h"

#include <errno.h>
#include <stdio.h>

#include "lib/node/pci_functions.h"

enum { NVIDIA = 0x10de, AMD = 0x1002, INTEL = 0x8086, BROADCOM = 0x1000 };
/* A class code without its last byte. */
enum { CLASS_VGA = 0x0300, CLASS_3D = 0x0302, CLASS_OTHER_DISPLAY = 0x0380, CLASS_ACCELERATOR = 0x1200 };

const char *const gpu_distance_names[GPU_DISTANCES] = {"PIX", "PXB", "PHB", "SYS"};

/* Other makers' VGA functions are the console of a server's management controller. */
static const struct {
    uint16_t vendor, class;
} gpu_kinds[] = {
    {NVIDIA, CLASS_VGA},        {NVIDIA, CLASS_3D},       {AMD, CLASS_3D},
    {AMD, CLASS_OTHER_DISPLAY}, {AMD, CLASS_ACCELERATOR}, {INTEL, CLASS_OTHER_DISPLAY},
};

/* Broadcom's switches show one chip as two levels, which differ at most in the first digit of the subsystem. */
static const struct two_level_switch {
    uint16_t device;
    uint8_t outer, inner;
} two_level_switches[] = {
    {0xc010, 0xa, 0xa},
    {0xc030, 0x0, 0x1},
};

static bool is_level(const struct tree *sys, const char *address, uint16_t device, uint8_t digit)
{
    return pci_function_read_id(sys, address, "vendor") == BROADCOM &&
           pci_function_read_id(sys, address, "device") == device &&
           pci_function_read_id(sys, address, "subsystem_vendor") == BROADCOM &&
           pci_function_read_id(sys, address, "subsystem_device") >> 12 == digit;
}

static bool are_one_switch(const struct tree *sys, const char *outer, const char *inner)
{
    FOREACH (model, two_level_switches)
        if (is_level(sys, outer, model->device, model->outer) && is_level(sys, inner, model->device, model->inner))
            return true;
    return false;
}

/* Every second function above a device is the upstream port of a switch. */
static void find_switches(const struct tree *sys, struct pci_place *place)
{
    for (size_t level = (place->depth - 1) % 2; level + 2 < place->depth; level += 2) {
        place->switches[place->switch_count++] = (uint8_t)level;
        if (level + 4 < place->depth && are_one_switch(sys, place->path[level], place->path[level + 2]))
            level += 2;
    }
}

int pci_place_read(const struct tree *sys, const char *link, struct pci_place *ret)
{
    struct pci_place place = {.numa_node = -1};
    char path[PATH_MAX];
    bool follows_function = false;
    uint64_t node;
    int r = tree_resolve(sys, path, "%s", link);

    if (r < 0)
        return r == -ENOENT || r == -ENOTDIR || r == -EXDEV ? -EOPNOTSUPP : r;
    for (char *rest = path, *name; (name = strsep(&rest, "/")); follows_function = is_pci_address(name)) {
        if (!is_pci_address(name))
            continue;
        /* A root can lie below a function, as with Intel's VMD. NCCL looks no further up than the nearest. */
        if (!follows_function)
            place.depth = 0;
        if (place.depth == MAX_PCI_DEPTH)
            return -E2BIG;
        text_copy(place.path[place.depth++], PCI_ADDRESS_SIZE, name);
    }
    if (place.depth == 0)
        return -EOPNOTSUPP;
    find_switches(sys, &place);
    if (tree_read_u64(sys, &node, PCI_FUNCTIONS "/%s/numa_node", pci_place_address(&place)) == 0 && node <= INT_MAX)
        place.numa_node = (int)node;
    *ret = place;
    return 0;
}

size_t pci_shared_depth(const struct pci_place *a, const struct pci_place *b)
{
    size_t shared = 0;

    while (shared + 1 < MIN(a->depth, b->depth) && equal(a->path[shared], b->path[shared]))
        shared++;
    return shared;
}

static const char *switch_at(const struct pci_place *place, size_t index)
{
    return place->path[place->switches[index]];
}

enum gpu_distance pci_distance(const struct pci_place *a, const struct pci_place *b)
{
    if (a->switch_count == 0 || b->switch_count == 0 || !equal(switch_at(a, 0), switch_at(b, 0)))
        return a->numa_node == b->numa_node ? DISTANCE_PHB : DISTANCE_SYS;
    return equal(switch_at(a, a->switch_count - 1), switch_at(b, b->switch_count - 1)) ? DISTANCE_PIX : DISTANCE_PXB;
}

static bool is_gpu(const struct tree *sys, const char *address)
{
    uint64_t class = pci_function_read_id(sys, address, "class") >> 8;

    FOREACH (kind, gpu_kinds)
        if (class == kind->class && pci_function_read_id(sys, address, "vendor") == kind->vendor)
            return !tree_has(sys, PCI_FUNCTIONS "/%s/physfn", address);
    return false;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int gpus_find(const struct tree *sys, struct buffer *places)
{
    CLEANUP(names_done) struct names all = {0};
    int r = tree_list(sys, &all, PCI_FUNCTIONS);

    if (r < 0)
        return r;
    /* Addresses are hexadecimal, which the natural order of names gets wrong. */
    if (all.count > 0)
        qsort(all.items, all.count, sizeof(*all.items), compare_texts);
    FOREACH_N (address, all.items, all.count) {
        struct pci_place place;
        char link[PATH_MAX];

        snprintf(link, sizeof(link), PCI_FUNCTIONS "/%s", *address);
        if (is_gpu(sys, *address) && pci_place_read(sys, link, &place) == 0)
            buffer_add(places, &place, sizeof(place));
    }
    return places->failed ? -ENOMEM : 0;
}

int gpudirect_read(const struct host *host, struct gpudirect *ret)
{
    static const char *const peer_memory_signs[] = {
        "module/nvidia_peermem/version",
        "kernel/mm/memory_peers/nv_mem/version",
        "kernel/mm/memory_peers/nv_mem_nc/version",
    };
    CLEANUP(buffer_done) struct buffer version = {0};
    int r = tree_read_file(&host->proc, &version, 4096, "driver/nvidia/version");

    if (r < 0)
        return r;
    *ret = (struct gpudirect){.dma_buf = strcasestr(buffer_text(&version), "open kernel") != NULL};
    FOREACH (sign, peer_memory_signs)
        ret->peer_memory |= tree_has(&host->sys, "%s", *sign);
    return 0;
}
