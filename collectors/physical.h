/* The families of a link's physical layer, which firmware's registers and ethtool both feed. */
#pragma once

#include "collectors/collector.h"
#include "lib/net/statistics.h"
#include "lib/phy/diagnosis.h"

enum phy_family {
    PHY_MODULE_EVENTS,
    PHY_LANE_ERRORS,
    PHY_RAW_RATIO,
    PHY_WORST_LANE,
    PHY_RECEIVED_BYTES,
    PHY_EFFECTIVE_ERRORS,
    PHY_SYMBOL_ERRORS,
    PHY_HISTOGRAM,
    PHY_REPAIRABLE,
    PHY_CODEWORDS_RECEIVED,
    PHY_CODEWORDS_REJECTED,
    PHY_CODEWORDS_SENT,
    PHY_CODEWORDS_RESENT,
    PHY_DIAGNOSIS,
    PHY_LAST_DROP,
    PHY_DROP_REASON,
    PHY_DROP_AWAITED,
    PHY_FAMILIES,
};

extern const struct family phy_families[PHY_FAMILIES];
#define PHY_ROWS(first, last) .families = &phy_families[first], .family_count = (last) - (first) + 1

/* In all of these, `interface` is NULL for what an InfiniBand port's registers say. */

/* `before` is NULL where the last reading is not of the same link. */
void emit_lane_errors(struct collection *c, const char *interface, const uint64_t *errors, const uint64_t *before,
                      unsigned lanes);
void emit_histogram(struct collection *c, const char *interface, const struct fec_histogram *histogram);
/* `code` may be NULL. */
void emit_diagnosis(struct collection *c, const char *interface, struct diagnosis diagnosis, const char *code);

/* An interface's last reading, from which its ratio is measured. Zeroed, there has been none. */
struct error_window {
    uint32_t interface;
    uint64_t changes; /* of the port's link */
    usec_t began_at;
    uint64_t lanes[WHOLE_LINK], corrected;
};

/* All that ethtool's statistics have. `rate` is in bytes per second, and 0 without a link. */
void emit_interface_signal(struct collection *c, const struct interface *interface, const struct statistics *statistics,
                           double rate, struct error_window *window);
