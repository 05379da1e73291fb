#include "lib/node/mlx4.h"

#include <errno.h>

#define PARAMETERS "module/mlx4_core/parameters"
#define POWER(exponent) (UINT64_C(1) << (exponent))

static bool is_set_by_hand(const struct mlx4_parameters *parameters)
{
    return parameters->has_log_num_mtt && parameters->log_num_mtt > 0;
}

int mlx4_registerable_pages(const struct mlx4_parameters *parameters, uint64_t ram_pages, uint64_t *ret)
{
    uint64_t per_segment = parameters->log_mtts_per_seg;

    if (per_segment > 7 || parameters->log_num_mtt > 31)
        return -ERANGE;
    if (is_set_by_hand(parameters)) {
        *ret = POWER(parameters->log_num_mtt + per_segment);
        return 0;
    }

    /* Both drivers aim at twice the RAM, rounded up to a power of two, between bounds of their own. */
    uint64_t segments = POWER(parameters->has_log_num_mtt ? 20 - per_segment : 20);
    uint64_t most = POWER((parameters->has_log_num_mtt ? 30 : 31) - per_segment);
    while (segments < most && segments < (2 * ram_pages) >> per_segment)
        segments *= 2;
    *ret = segments << per_segment;
    return 0;
}

int mlx4_read_registerable_memory(const struct host *host, uint64_t *ret)
{
    struct mlx4_parameters parameters = {0};
    uint64_t ram = 0, pages = 0, page_size = host_page_size(host);
    int r = tree_read_u64(&host->sys, &parameters.log_mtts_per_seg, PARAMETERS "/log_mtts_per_seg");

    if (r < 0)
        return r;
    r = tree_read_u64(&host->sys, &parameters.log_num_mtt, PARAMETERS "/log_num_mtt");
    if (r < 0 && r != -ENOENT)
        return r;
    parameters.has_log_num_mtt = r == 0;

    r = is_set_by_hand(&parameters) ? 0 : host_read_memory(host, &ram);
    if (r == 0)
        r = mlx4_registerable_pages(&parameters, ram / page_size, &pages);
    if (r == 0)
        *ret = pages * page_size;
    return r;
}
