/* How much memory an mlx4 adapter can register. Its table of page addresses is sized when the driver loads. */
#pragma once

#include "lib/sysfs/host.h"

struct mlx4_parameters {
    uint64_t log_mtts_per_seg;
    bool has_log_num_mtt; /* only OFED's driver does */
    uint64_t log_num_mtt; /* 0: the driver chooses */
};

/* The pages that the table holds on a node with that many. -ERANGE for parameters that no driver takes. */
int mlx4_registerable_pages(const struct mlx4_parameters *parameters, uint64_t ram_pages, uint64_t *ret);

/* In bytes, for the driver that is loaded. */
int mlx4_read_registerable_memory(const struct host *host, uint64_t *ret);
