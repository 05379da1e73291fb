/* How hard error correction works, as firmware and ethtool both tell it. */
#pragma once

#include "lib/util/base.h"

/* As many as a register of NVIDIA's firmware can describe. ethtool has at most 17. */
#define MAX_FEC_BINS 19

/* Blocks of a Reed-Solomon code, by how many of their symbols it repaired. Zeroed, it is empty. */
struct fec_histogram {
    unsigned repairable; /* the most symbols that the code can repair in a block */
    unsigned count;
    struct fec_bin {
        uint8_t low, high;
        uint64_t blocks;
    } bins[MAX_FEC_BINS];
};

/* False, and nothing is added, unless the bin makes sense and lies above all before it. */
bool fec_histogram_add(struct fec_histogram *histogram, uint64_t low, uint64_t high, uint64_t blocks);
