#include "daemon/events/counters.h"

#include <stdio.h>

static const char gave_up[] = "Exceeded transport retries are IBV_WC_RETRY_EXC_ERR (status 12) in NCCL or MPI: a peer "
                              "stopped answering, often because of a fault on its node or on the way there.",
                  never_ready[] = "Exceeded RNR retries are IBV_WC_RNR_RETRY_EXC_ERR (status 13): the program at the "
                                  "other end posted no receive buffer in time.",
                  bad_signal[] = "Symbol, FEC and integrity errors and recoveries point to this port's cable or its "
                                 "modules.",
                  damaged[] = "Packets arrived damaged, by this cable or on an earlier hop.",
                  marked[] = "Remote physical errors are packets that an earlier hop had damaged, not this cable.",
                  timed_out[] = "Timeouts mean that packets or their acknowledgements were lost or late, and were sent "
                                "again.",
                  not_sent[] = "Transmit discards mean that the link was down, or that the switch took no more "
                               "packets.",
                  overrun[] = "Receive discards and overruns mean that packets came faster than the adapter could pass "
                              "them on; check flow control and PCIe.",
                  paused[] = "A pause storm means that this host stopped taking packets.",
                  partition[] = "Constraint errors mean that a partition key did not match.",
                  bad_access[] = "Access errors are IBV_WC_REM_ACCESS_ERR (status 10): a program used a wrong key or "
                                 "address, or memory that was no longer registered.",
                  bad_request[] = "Invalid requests and length errors (statuses 9 and 1) mean that the two programs "
                                  "disagree, as on a message's size.",
                  sequence[] = "Sequence errors mean that packets were lost or reordered on the way.",
                  no_buffer[] = "RNR and buffer counts mean that a receiving program fell behind.",
                  management[] = "Dropped VL15 packets are subnet management queries that came too fast.";

/* Failed completions are left out, since a job that ends has them too. So are the signs of mere congestion. */
const struct error_counter error_counters[] = {
    {"req_transport_retries_exceeded", NULL, gave_up},
    {"sq_num_tree", NULL, gave_up},        /* mlx4 */
    {"max_retry_exceeded", NULL, gave_up}, /* bnxt_re */
    {"retry_exceeded_err", NULL, gave_up}, /* rxe */
    {"req_rnr_retries_exceeded", NULL, never_ready},
    {"sq_num_rree", NULL, never_ready},
    {"retry_rnr_exceeded_err", NULL, never_ready},
    {"symbol_error", "symbol_errors", bad_signal},
    {"fec_uncorrectable_blocks", "fec_uncorrectable_blocks", bad_signal},
    {"link_error_recovery", "link_error_recoveries", bad_signal},
    {"local_link_integrity_errors", "local_link_integrity_errors", bad_signal},
    {"rx_pcs_symbol_err_phy", "ethernet_symbol_errors", bad_signal},
    {"uncorrectable_blocks", "ethernet_fec_uncorrectable_blocks", bad_signal},
    {"port_rcv_errors", "receive_errors", damaged},
    {"rx_crc_errors_phy", "ethernet_crc_errors", damaged},
    {"rx_icrc_encapsulated", NULL, damaged},
    {"port_rcv_remote_physical_errors", "receive_remote_physical_errors", marked},
    {"local_ack_timeout_err", NULL, timed_out},
    {"sq_num_to", NULL, timed_out},
    {"to_retransmits", NULL, timed_out},
    {"roce_adp_retrans", NULL, timed_out, true},
    {"port_xmit_discards", "transmit_discards", not_sent},
    {"tx_discards_phy", "ethernet_transmit_discards", not_sent},
    {"port_rcv_discards", "receive_discards", overrun},
    {"rx_discards_phy", "ethernet_receive_discards", overrun},
    {"rx_prio_discards", "priority_receive_discards", overrun},
    {"rx_prio_buf_discard", "priority_buffer_discards", overrun},
    {"excessive_buffer_overrun_errors", "excessive_buffer_overrun_errors", overrun},
    {"tx_pause_storm_error_events", "pause_storm_errors", paused},
    {"port_xmit_constraint_errors", "transmit_constraint_errors", partition},
    {"port_rcv_constraint_errors", "receive_constraint_errors", partition},
    {"req_remote_access_errors", NULL, bad_access},
    {"resp_remote_access_errors", NULL, bad_access},
    {"req_remote_invalid_request", NULL, bad_request},
    {"resp_local_length_error", NULL, bad_request},
    {"packet_seq_err", NULL, sequence, true},
    {"out_of_sequence", NULL, sequence, true},
    {"implied_nak_seq_err", NULL, sequence, true},
    {"duplicate_request", NULL, sequence, true},
    {"rnr_nak_retry_err", NULL, no_buffer, true},
    {"out_of_buffer", NULL, no_buffer, true},
    {"VL15_dropped", "vl15_dropped", management, true},
};

const size_t error_counter_count = LENGTH(error_counters);
_Static_assert(LENGTH(error_counters) <= MOST_RISES, "an event must hold them all");

static int find_row(const struct family *family)
{
    FOREACH (counter, error_counters) {
        char name[128];

        snprintf(name, sizeof(name), "hca_port_%s%s_total", counter->family ? "" : "hw_",
                 counter->family ? counter->family : counter->name);
        if (equal(name, family->name))
            return (int)(counter - error_counters);
    }
    return -ENOENT;
}

/* Drivers' families have no symbols, so each is looked up by name, once. Only the event loop comes here. */
static int row_of(const struct family *family)
{
    static struct {
        const struct family *family;
        int row;
    } known[509];
    size_t place = (uintptr_t)family % LENGTH(known);

    for (int tries = 0; tries < 8 && known[place].family && known[place].family != family; tries++)
        place = (place + 1) % LENGTH(known);
    if (known[place].family != family) {
        known[place].family = family;
        known[place].row = find_row(family);
    }
    return known[place].row;
}

bool read_error_counters(const struct evidence *evidence, double totals[static MOST_RISES])
{
    bool has_any = false;

    FOREACH_N (total, totals, error_counter_count)
        *total = NAN;
    EACH_FACT (fact, evidence, NULL) {
        const struct family *family = fact.sample->family;
        int row = family->type == COUNTER ? row_of(family) : -ENOENT;

        /* A sum that lacks a part would seem to rise when that is back. */
        if (row < 0 || (fact.span->report->outcome.lost && fact_label(fact, "priority")))
            continue;
        totals[row] = fact.value + (is_known(totals[row]) ? totals[row] : 0);
        has_any = true;
    }
    return has_any;
}
