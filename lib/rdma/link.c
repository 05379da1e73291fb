#include "lib/rdma/link.h"

#include <errno.h>
#include <strings.h>

#include "lib/util/text.h"

#define BYTES_PER_GIGABIT 125e6
#define MOST_GIGABITS 1e6
#define MOST_LANES 64

static const struct {
    const char *name;
    double gigabits_per_lane;
} speeds[SPEED_UNKNOWN + 1] = {
    [SPEED_SDR] = {"SDR", 2.5 * 8 / 10},
    [SPEED_DDR] = {"DDR", 5.0 * 8 / 10},
    [SPEED_QDR] = {"QDR", 10.0 * 8 / 10},
    [SPEED_FDR10] = {"FDR10", 10.3125 * 64 / 66},
    [SPEED_FDR] = {"FDR", 14.0625 * 64 / 66},
    [SPEED_EDR] = {"EDR", 25.78125 * 64 / 66},
    [SPEED_HDR] = {"HDR", 50},
    [SPEED_NDR] = {"NDR", 100},
    [SPEED_XDR] = {"XDR", 200},
};

const char *link_speed_name(enum link_speed speed)
{
    return speeds[speed].name;
}

enum link_speed link_speed_from_name(const char *name)
{
    enum link_speed speed = SPEED_SDR;

    while (speed < SPEED_UNKNOWN && strcasecmp(name, speeds[speed].name) != 0)
        speed++;
    return speed;
}

double link_data_rate(enum link_speed speed, unsigned lanes)
{
    return speeds[speed].gigabits_per_lane * lanes * BYTES_PER_GIGABIT;
}

/* "4X FDR)", or "4X)" from kernels that leave SDR unnamed. */
static int parse_width_and_speed(const char *text, struct nominal_rate *rate)
{
    char name[16], *end;
    unsigned long lanes = strtoul(text, &end, 10);

    if (lanes == 0 || lanes > MOST_LANES || (*end != 'X' && *end != 'x'))
        return -EBADMSG;
    text = end + 1 + strspn(end + 1, " ");
    size_t length = strcspn(text, ")");
    if (length >= sizeof(name) || !equal(text + length, ")"))
        return -EBADMSG;
    text_copy(name, length + 1, text);

    rate->lanes = (unsigned)lanes;
    if (length > 0)
        rate->speed = link_speed_from_name(name);
    else if (rate->bytes_per_second == 2.5 * BYTES_PER_GIGABIT * rate->lanes)
        rate->speed = SPEED_SDR;
    return 0;
}

int link_parse_rate(const char *text, struct nominal_rate *ret)
{
    static const char unit[] = "Gb/sec";
    char *end;
    double gigabits = strtod(text, &end);

    if (end == text || end != text + strspn(text, "0123456789.") || gigabits > MOST_GIGABITS)
        return -EBADMSG;
    text = end + strspn(end, " ");
    if (strncasecmp(text, unit, strlen(unit)) != 0)
        return -EBADMSG;
    text += strlen(unit) + strspn(text + strlen(unit), " ");

    struct nominal_rate rate = {.bytes_per_second = gigabits * BYTES_PER_GIGABIT, .speed = SPEED_UNKNOWN};
    if (*text && (*text != '(' || parse_width_and_speed(text + 1, &rate) < 0))
        return -EBADMSG;
    *ret = rate;
    return 0;
}
