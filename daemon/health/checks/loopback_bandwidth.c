/* Whether the probe moves what the link and the slot allow. */
#include "daemon/health/subject.h"

USES_FAMILIES(hca_probe_bandwidth_bytes_per_second, hca_probe_ceiling_bytes_per_second, hca_probe_timestamp_seconds,
              hca_probe_success);

struct settings {
    double warning;
    uint64_t runs;
};

struct state {
    double probe_time, slow_runs;
};

static const struct check_key keys[] = {
    {"warning", offsetof(struct settings, warning), value_ratio, "85%",
     "The share of the usable rate below which a run is slow"},
    {"runs", offsetof(struct settings, runs), value_count, "2", "Slow runs in a row that are a warning"},
    {0},
};

static void judge_port(const struct subject *s)
{
    const struct settings *limits = s->settings;
    struct state *state = s->state;
    double bandwidth = fact_of(s, hca_probe_bandwidth_bytes_per_second).value;
    double ceiling = fact_of(s, hca_probe_ceiling_bytes_per_second).value;
    struct fact time = fact_of(s, hca_probe_timestamp_seconds);
    bool has_failed = fact_of(s, hca_probe_success).value == 0;
    bool is_slow = has_failed || bandwidth < limits->warning * ceiling;

    if (!time.sample || (!has_failed && !(is_known(bandwidth) && is_known(ceiling))))
        return;
    if (time.value != state->probe_time) {
        double runs = is_slow ? state->slow_runs + !is_excused(s, time.read_at) : 0;

        save_state(s, runs != state->slow_runs ? SAVE_NOW : SAVE_NOTHING);
        *state = (struct state){time.value, runs};
    }
    if (has_failed && state->slow_runs >= (double)limits->runs)
        fault(s, "could not move data in loopback, and has failed or been slow %.0f time%s running. To see why, %s.",
              state->slow_runs, plural(state->slow_runs), command_words(s, "probe").text);
    else if (is_slow && state->slow_runs >= (double)limits->runs)
        fault(s,
              "moved %s in loopback; its link and PCIe slot allow %s, and it has been under %g%% of that %.0f time%s "
              "running. Check the PCIe link, IOMMU and ACS settings, and memory bandwidth.",
              BIT_RATE_TEXT(bandwidth), BIT_RATE_TEXT(ceiling), limits->warning * 100, state->slow_runs,
              plural(state->slow_runs));
    else
        pass(s);
}

static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;

    add_forgotten(forgotten, state->slow_runs, "slow probe", "slow probes");
    state->slow_runs = 0;
}

const struct check loopback_bandwidth_check = {
    .name = "loopback_bandwidth",
    .finds =
        "The probe, if enabled, failing or under 85% of the lesser of the link's and PCIe's usable rate, twice running",
    .advice = "Check the PCIe link, IOMMU and ACS",
    .severity = STATUS_WARNING,
    .wait = WAIT_NONE,
    .judge_port = judge_port,
    .occasion = WHILE_ACTIVE,
    .needs_watching = true,
    .evidence = {&hca_probe_bandwidth_bytes_per_second},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .state_size = sizeof(struct state),
    .saved = (const struct saved[]){SAVE_NUMBER(struct state, probe_time), SAVE_NUMBER(struct state, slow_runs), {0}},
    .forget = forget,
};
