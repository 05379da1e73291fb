#include "collectors/physical.h"

#include <stdio.h>

#include "collectors/totals.h"

const struct family phy_families[PHY_FAMILIES] = {
    [PHY_LANE_ERRORS] = {PER_PORT,
                         COUNTER,
                         "hca_port_raw_lane_errors_total",
                         "Bits that arrived wrong on the lane, before correction.",
                         {"interface", "lane"}},
    [PHY_RAW_RATIO] = {PER_PORT,
                       GAUGE,
                       "hca_port_raw_error_ratio",
                       "Share of bits that arrived wrong between the last two readings, before correction.",
                       {"interface"}},
    /* Its share of the raw errors in that window. The key is the lane. */
    [PHY_WORST_LANE] = {PER_PORT, FACT, "port_worst_lane", NULL, {"interface"}},
    [PHY_RECEIVED_BYTES] = {PER_PORT, COUNTER, "hca_port_phy_received_bytes_total",
                            "Bytes of signal received on all lanes, idle or not."},
    [PHY_EFFECTIVE_ERRORS] = {PER_PORT, COUNTER, "hca_port_phy_effective_errors_total",
                              "Errors left after correction."},
    [PHY_SYMBOL_ERRORS] = {PER_PORT, COUNTER, "hca_port_phy_symbol_errors_total",
                           "Errors left after correction and retransmission."},
    /* The key is the fewest errors that a block in the bin has. */
    [PHY_HISTOGRAM] = {PER_PORT,
                       COUNTER,
                       "hca_port_fec_histogram_blocks_total",
                       "Blocks received, by the number of symbols that correction repaired in them.",
                       {"interface", "errors"}},
    [PHY_REPAIRABLE] = {PER_PORT,
                        GAUGE,
                        "hca_port_fec_repairable_symbols",
                        "The most symbols that correction can repair in a block.",
                        {"interface"}},
    [PHY_CODEWORDS_RECEIVED] = {PER_PORT, COUNTER, "hca_port_phy_received_codewords_total",
                                "Codewords received on a link that retransmits."},
    [PHY_CODEWORDS_REJECTED] = {PER_PORT, COUNTER, "hca_port_phy_rejected_codewords_total",
                                "Received codewords that the other end had to send again."},
    [PHY_CODEWORDS_SENT] = {PER_PORT, COUNTER, "hca_port_phy_transmitted_codewords_total",
                            "Codewords sent on a link that retransmits."},
    [PHY_CODEWORDS_RESENT] = {PER_PORT, COUNTER, "hca_port_phy_retransmitted_codewords_total", "Codewords sent again."},
    /* The key is an enum link_problem. */
    [PHY_DIAGNOSIS] = {PER_PORT,
                       GAUGE,
                       "hca_port_diagnosis_info",
                       "What firmware says of an active InfiniBand link, or the driver of a missing Ethernet link.",
                       {"interface", "problem", "detail", "code"}},
    [PHY_LAST_DROP] = {PER_PORT,
                       GAUGE,
                       "hca_port_last_drop_info",
                       "Why the link last went down, and at which end.",
                       {"cause", "end"}},
    /* The key is an enum drop_cause. It is read anew whenever the link has come back. */
    [PHY_DROP_REASON] = {PER_PORT, FACT, "port_drop_reason", NULL, {"reason"}},
    /* The reason can be had, as far as is known, but has not been read yet. */
    [PHY_DROP_AWAITED] = {PER_PORT, FACT, "port_drop_reason_awaited"},
    /* The key is an enum statistic. */
    [PHY_MODULE_EVENTS] = {PER_PORT,
                           COUNTER,
                           "hca_port_module_events_total",
                           "Times that the driver was told of this event in the module.",
                           {"interface", "event"}},
};

const family_pointer hca_port_raw_error_ratio = &phy_families[PHY_RAW_RATIO];
const family_pointer fact_port_worst_lane = &phy_families[PHY_WORST_LANE];
const family_pointer hca_port_fec_histogram_blocks_total = &phy_families[PHY_HISTOGRAM];
const family_pointer hca_port_fec_repairable_symbols = &phy_families[PHY_REPAIRABLE];
const family_pointer hca_port_diagnosis_info = &phy_families[PHY_DIAGNOSIS];
const family_pointer fact_port_drop_reason = &phy_families[PHY_DROP_REASON];
const family_pointer fact_port_drop_reason_awaited = &phy_families[PHY_DROP_AWAITED];
const family_pointer hca_port_module_events_total = &phy_families[PHY_MODULE_EVENTS];

void emit_lane_errors(struct collection *c, const char *interface, const uint64_t *errors, const uint64_t *before,
                      unsigned lanes)
{
    double sum = 0, most = 0;
    unsigned worst = 0;

    for (unsigned lane = 0; lane < lanes; lane++) {
        double rise = before && errors[lane] > before[lane] ? (double)(errors[lane] - before[lane]) : 0;
        char number[sizeof("4294967295")];

        snprintf(number, sizeof(number), "%u", lane);
        emit_total(c, &phy_families[PHY_LANE_ERRORS], errors[lane], NEVER_WRAPS, LABELS(interface, number));
        sum += rise;
        if (rise > most) {
            most = rise;
            worst = lane;
        }
    }
    if (sum > 0)
        emit_keyed(c, &phy_families[PHY_WORST_LANE], (int)worst, REAL(most / sum), LABELS(interface));
}

void emit_histogram(struct collection *c, const char *interface, const struct fec_histogram *histogram)
{
    const struct family *family = &phy_families[PHY_HISTOGRAM];

    FOREACH_N (bin, histogram->bins, histogram->count) {
        char errors[sizeof("255-255")];

        if (bin->low == bin->high)
            snprintf(errors, sizeof(errors), "%u", bin->low);
        else
            snprintf(errors, sizeof(errors), "%u-%u", bin->low, bin->high);
        const char *const *labels = LABELS(interface, errors);
        emit_keyed(c, family, bin->low, COUNT(total_of(c, family, bin->blocks, NEVER_WRAPS, labels)), labels);
    }
    if (histogram->count > 0)
        emit(c, &phy_families[PHY_REPAIRABLE], COUNT(histogram->repairable), LABELS(interface));
}

void emit_diagnosis(struct collection *c, const char *interface, struct diagnosis diagnosis, const char *code)
{
    emit_keyed(c, &phy_families[PHY_DIAGNOSIS], (int)diagnosis.problem, COUNT(1),
               LABELS(interface, link_problem_names[diagnosis.problem], diagnosis.words, code));
}

static void emit_module_events(struct collection *c, const char *interface, const struct statistics *statistics)
{
    static const struct {
        enum statistic statistic;
        const char *name;
    } events[] = {
        {MODULE_UNPLUGS, "unplugged"},
        {MODULE_BUS_FAULTS, "bus_stuck"},
        {MODULE_OVERHEATINGS, "high_temperature"},
        {MODULE_SHORTS, "shorted"},
    };
    const struct family *family = &phy_families[PHY_MODULE_EVENTS];

    FOREACH (event, events) {
        const struct statistic_reading *reading = &statistics->of[event->statistic][WHOLE_LINK];
        const char *const *labels = LABELS(interface, event->name);

        if (reading->known)
            emit_keyed(c, family, (int)event->statistic,
                       COUNT(total_of(c, family, reading->value, NEVER_WRAPS, labels)), labels);
    }
}

/* The driver lists at most four lanes, and the corrected bits may be all that it has. -1 across a clear. */
static double errors_between(const struct error_window *before, const struct error_window *now)
{
    uint64_t on_lanes = 0;

    for (size_t lane = 0; lane < LENGTH(now->lanes); lane++) {
        if (now->lanes[lane] < before->lanes[lane])
            return -1;
        on_lanes += now->lanes[lane] - before->lanes[lane];
    }
    return now->corrected < before->corrected ? -1 : (double)MAX(on_lanes, now->corrected - before->corrected);
}

void emit_interface_signal(struct collection *c, const struct interface *interface, const struct statistics *statistics,
                           double rate, struct error_window *window)
{
    const struct statistic_reading *by_lane = statistics->of[LANE_CORRECTED_BITS];
    const struct statistic_reading *corrected = &statistics->of[CORRECTED_BITS][WHOLE_LINK];
    struct error_window now = {interface->index, c->polled ? c->polled->changes : 0, c->now,
                               .corrected = corrected->value};
    unsigned lanes = 0;

    for (; lanes < LENGTH(now.lanes) && by_lane[lanes].known; lanes++)
        now.lanes[lanes] = by_lane[lanes].value;
    if (rate <= 0 || (lanes == 0 && !corrected->known))
        now.began_at = 0;

    bool is_same_link = window->began_at != 0 && now.began_at > window->began_at &&
                        window->interface == now.interface && window->changes == now.changes;
    double ratio =
        is_same_link ? errors_between(window, &now) / (rate * 8 * to_seconds(now.began_at - window->began_at)) : -1;
    bool has_ratio = ratio >= 0 && ratio <= 1;

    emit_lane_errors(c, interface->name, now.lanes, has_ratio ? window->lanes : NULL, lanes);
    if (has_ratio)
        emit(c, &phy_families[PHY_RAW_RATIO], REAL(ratio), LABELS(interface->name));
    emit_histogram(c, interface->name, &statistics->histogram);
    emit_module_events(c, interface->name, statistics);
    *window = now;
}
