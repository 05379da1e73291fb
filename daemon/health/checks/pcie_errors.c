/* New uncorrectable errors on an adapter's PCIe link. */
#include "daemon/health/kernel_lines.h"
#include "lib/node/pcie.h"

USES_FAMILIES(hca_pcie_errors_total, hca_pcie_upstream_errors_total, fact_pcie_serious_errors);

struct settings {
    usec_t window;
};

struct state {
    instant error_at;
    struct trail nonfatal;
    /* No trails, which a new device would reset: mlx5 recovers from any of these by making its device anew. */
    double fatal, upstream_fatal, serious;
    instant fatal_read_at, upstream_read_at, serious_read_at;
    bool was_settled; /* at the last reading of serious errors */
};

static const struct saved saved[] = {
    SAVE_TIME(struct state, error_at),         SAVE_TRAIL(struct state, nonfatal),
    SAVE_NUMBER(struct state, fatal),          SAVE_TIME(struct state, fatal_read_at),
    SAVE_NUMBER(struct state, upstream_fatal), SAVE_TIME(struct state, upstream_read_at),
    SAVE_NUMBER(struct state, serious),        SAVE_TIME(struct state, serious_read_at),
    SAVE_FLAG(struct state, was_settled),      {0},
};

static const struct check_key keys[] = {
    {"window", offsetof(struct settings, window), value_window, "12h", "How long an error counts"},
    {0},
};

static double follow_since_boot(const struct subject *s, double *total, instant *read_at, struct fact count)
{
    /* The kernel's count starts with the boot. */
    struct trail trail = {*total, MAX(*read_at, 0)};
    double rise = follow(s, &trail, count);

    *total = trail.total;
    *read_at = trail.read_at;
    return rise;
}

/* The grace period of a device that was made anew does not excuse the error that caused that. */
static double follow_serious(const struct subject *s, struct state *state)
{
    struct fact count = fact_of(s, fact_pcie_serious_errors);

    if (!count.sample || count.read_at == state->serious_read_at)
        return 0;

    double rise = follow_since_boot(s, &state->serious, &state->serious_read_at, count) * state->was_settled;
    save_state(s, state->was_settled != s->settled ? SAVE_SOON : SAVE_NOTHING);
    state->was_settled = s->settled;
    return rise;
}

static void judge_device(const struct subject *s)
{
    struct state *state = s->state;
    double errors = follow_serious(s, state);

    EACH_FACT_OF (count, s, hca_pcie_errors_total) {
        /* Loading a driver can cause an unsupported request, which is nonfatal. */
        if (count.key == PCIE_NONFATAL)
            errors += follow(s, &state->nonfatal, count) * s->settled;
        if (count.key == PCIE_FATAL) {
            errors += follow_since_boot(s, &state->fatal, &state->fatal_read_at, count);
            pass(s);
        }
    }
    /* The kernel cannot ask an adapter about its fatal error, and so counts that only above it. */
    EACH_FACT_OF (count, s, hca_pcie_upstream_errors_total)
        if (count.key == PCIE_FATAL) {
            errors += follow_since_boot(s, &state->upstream_fatal, &state->upstream_read_at, count);
            pass(s);
        }
    if (errors > 0)
        state->error_at = s->now;
    if (is_within(state->error_at, s->now, ((const struct settings *)s->settings)->window))
        fault(s, "had an uncorrectable PCIe error; there should be none. %s Then %s.",
              KERNEL_ADVICE(s, LINES(KERNEL_PCIE_ERROR), state->error_at, "reseat the card"), RUN_CLEAR(s));
}

static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;

    if (state->error_at != 0)
        (void)names_add(forgotten, "its PCIe errors");
    state->error_at = 0;
}

const struct check pcie_errors_check = {
    .name = "pcie_errors",
    .finds = "A new uncorrectable AER error on the adapter, or a fatal one at the port above it, within the last 12 h",
    .advice = "Look in the kernel log. Reseat the card, then `clear`",
    .severity = STATUS_CRITICAL,
    .wait = WAIT_NONE,
    .judge_device = judge_device,
    .needs_watching = true,
    .evidence = {&hca_pcie_errors_total, &hca_pcie_upstream_errors_total},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .state_size = sizeof(struct state),
    .saved = saved,
    .forget = forget,
};
