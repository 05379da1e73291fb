#include "lib/util/target.h"

#include "lib/util/text.h"

int split_port(char *text)
{
    /* `rdma link` prints mlx5_0/1. */
    char *joint = strrchr(text, strchr(text, '/') ? '/' : ':');
    uint64_t port;

    if (!joint || joint == text || text_to_u64(joint + 1, &port) < 0 || port > MAX_PORT)
        return NO_PORT;
    *joint = '\0';
    return (int)port;
}
