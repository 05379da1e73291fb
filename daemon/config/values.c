#include "daemon/config/values.h"

#include <ctype.h>
#include <strings.h>

#include "daemon/config/selector.h"
#include "lib/rdma/hardware.h"
#include "lib/rdma/pkey.h"
#include "lib/rdma/port_state.h"
#include "lib/util/flag.h"
#include "lib/util/text.h"
#include "lib/util/times.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)
#define LONGEST_INTERVAL (24 * HOUR)
#define LONGEST_PATTERN 255
#define WIDEST_MARGIN 100

const char *value_window(const char *text, void *target)
{
    return parse_duration(text, target) < 0 || *(usec_t *)target < SHORTEST_INTERVAL
               ? "a duration of at least 100ms, such as 12m"
               : NULL;
}

const char *value_interval(const char *text, void *target)
{
    return value_window(text, target) || *(usec_t *)target > LONGEST_INTERVAL
               ? "a duration from 100ms to 24h, such as 5s"
               : NULL;
}

const char *value_count(const char *text, void *target)
{
    return text_to_u64(text, target) < 0 || *(uint64_t *)target == 0 ? "a whole number above 0" : NULL;
}

const char *value_date(const char *text, void *target)
{
    return parse_date(text, target) < 0 ? "a date and time, such as 2027-01-31 18:00 or 2027-01-31T17:00:00Z" : NULL;
}

const char *value_ratio(const char *text, void *target)
{
    return parse_ratio(text, target) < 0 ? "a share from 0 to 1, such as 85%, 0.85 or 1e-14" : NULL;
}

const char *value_degrees(const char *text, void *target)
{
    return parse_degrees(text, target) < 0 || *(double *)target > WIDEST_MARGIN
               ? "degrees Celsius from 0 to 100, such as 5"
               : NULL;
}

const char *value_rate(const char *text, void *target)
{
    if (link_speed_from_name(text) != SPEED_UNKNOWN)
        return "a rate such as 200G (a name goes under 'speed')";
    return parse_bit_rate(text, target) < 0 ? "a rate in bits with its unit, such as 200G or 200 Gb/s" : NULL;
}

const char *value_speed(const char *text, void *target)
{
    enum link_speed speed = *(enum link_speed *)target = link_speed_from_name(text);

    return speed == SPEED_UNKNOWN ? "SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR (a number goes under 'rate')"
                                  : NULL;
}

const char *value_lanes(const char *text, void *target)
{
    static const uint64_t widths[] = {1, 2, 4, 8, 12};
    char *end;
    unsigned long lanes = strtoul(text + (tolower((unsigned char)*text) == 'x'), &end, 10);

    FOREACH (width, widths)
        if (lanes == *width && (!*end || strcasecmp(end, "x") == 0)) {
            *(uint64_t *)target = *width;
            return NULL;
        }
    return "1, 2, 4, 8 or 12";
}

const char *value_mtu(const char *text, void *target)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10), unit = strcasecmp(end, "k") == 0 ? 1024 : 1;

    for (uint64_t mtu = 256; mtu <= 4096 && (!*end || unit > 1); mtu *= 2)
        if (mtu >= unit && number == mtu / unit) {
            *(uint64_t *)target = mtu;
            return NULL;
        }
    return "256, 512, 1024, 2048 or 4096 (RDMA's MTU, not the interface's; 9000 gives 4096)";
}

/* Tools print keys in hexadecimal, some without the 0x, so a bare number could be either. */
const char *value_pkey(const char *text, void *target)
{
    uint64_t key;

    if (strncasecmp(text, "0x", 2) != 0 || text_to_u64(text, &key) < 0 || key > UINT16_MAX || !(key & PKEY_PARTITION))
        return "one P_Key with its 0x, such as 0x8012";
    *(uint64_t *)target = key;
    return NULL;
}

const char *value_port(const char *text, void *target)
{
    uint64_t port;

    if (value_count(text, &port) || port > MAX_PORT)
        return "a port number, from 1";
    *(int *)target = (int)port;
    return NULL;
}

struct word {
    const char *text;
    int meaning;
};

/* 0 for any other word. */
static int look_up(const char *text, const struct word *words)
{
    while (words->text && strcasecmp(text, words->text) != 0)
        words++;
    return words->meaning;
}

const char *value_link_layer(const char *text, void *target)
{
    static const struct word words[] = {{"InfiniBand", LAYER_INFINIBAND},
                                        {"IB", LAYER_INFINIBAND},
                                        {"Ethernet", LAYER_ETHERNET},
                                        {"RoCE", LAYER_ETHERNET},
                                        {0}};

    *(enum link_layer *)target = (enum link_layer)look_up(text, words);
    return *(enum link_layer *)target == LAYER_UNKNOWN ? "InfiniBand or Ethernet" : NULL;
}

const char *value_role(const char *text, void *target)
{
    for (enum role role = 0; role < ROLES; role++)
        if (strcasecmp(text, role_names[role]) == 0) {
            *(enum role *)target = role;
            return NULL;
        }
    return "fabric, frontend or management";
}

const char *value_use(const char *text, void *target)
{
    static const struct word words[] = {
        {"active", USE_ACTIVE}, {"up", USE_ACTIVE}, {"unused", USE_UNUSED}, {"down", USE_UNUSED}, {0}};

    *(enum port_use *)target = (enum port_use)look_up(text, words);
    return *(enum port_use *)target == USE_AS_SEEN ? "active or unused" : NULL;
}

/* To a shell [0-11] is 0 or 1, and to Slurm twelve numbers. */
static bool has_long_range(const char *text)
{
    for (const char *open = text; (open = strchr(open, '[')); open++) {
        const char *dash = memrchr(open, '-', strcspn(open, "]"));

        if (dash && strspn(dash + 1, "0123456789") > 1)
            return true;
    }
    return false;
}

/* A list typed on one line, or a regular expression, would match nothing, and so raise or hide a finding. */
const char *value_pattern(const char *text, void *target)
{
    bool plain = *text && *text != '^' && strlen(text) <= LONGEST_PATTERN;

    for (const char *at = text; plain && *at; at++)
        plain = isgraph((unsigned char)*at) && !strchr(",;|$(){}\\", *at);
    if (!plain)
        return "one name or shell pattern, with * ? or [0-7] and no spaces or commas";
    if (has_long_range(text))
        return "ranges of single digits, such as mlx5_[0-9] and then mlx5_1[0-1]";
    return flag_text(text, target);
}

/* A switch's name may have spaces and punctuation. */
const char *value_peer(const char *text, void *target)
{
    if (!*text || *text == '^' || strpbrk(text, "|$") || strlen(text) > LONGEST_PATTERN)
        return "a switch's name or a shell pattern, such as leaf-01 or 'leaf-r3-* port 6'";
    if (has_long_range(text))
        return "ranges of single digits, such as leaf-0[1-8]";
    return flag_text(text, target);
}

const char *value_version(const char *text, void *target)
{
    if (!isdigit((unsigned char)*text) || !pattern_is_literal(text) || value_pattern(text, target))
        return "a version such as 28.39.1002";
    return NULL;
}
