/* New uncorrectable errors on an adapter's PCIe link. */
#include "daemon/health/kernel_lines.h"
#include "lib/node/pcie.h"

USES_FAMILIES(hca_pcie_errors_total, hca_pcie_upstream_errors_total);

struct settings {
    usec_t window;
};

struct state {
    instant error_at;
    struct trail nonfatal;
    /* No trails, which a new device would reset: recovering from a fatal error is a reason for the device to be new. */
    double fatal, upstream_fatal;
    instant fatal_read_at, upstream_read_at;
};

static const struct saved saved[] = {
    SAVE_TIME(struct state, error_at),
    SAVE_TRAIL(struct state, nonfatal),
    SAVE_NUMBER(struct state, fatal),
    SAVE_TIME(struct state, fatal_read_at),
    SAVE_NUMBER(struct state, upstream_fatal),
    SAVE_TIME(struct state, upstream_read_at),
    {0},
};

static const struct check_key keys[] = {
    {"window", offsetof(struct settings, window), value_window, "12h", "How long an error counts"},
    {0},
};

static double follow_fatal(const struct subject *s, double *total, instant *read_at, struct fact count)
{
    /* The kernel's count starts with the boot. */
    struct trail trail = {*total, MAX(*read_at, 0)};
    double rise = follow(s, &trail, count);

    *total = trail.total;
    *read_at = trail.read_at;
    return rise;
}

static void judge_device(const struct subject *s)
{
    struct state *state = s->state;
    double errors = 0;

    EACH_FACT_OF (count, s, hca_pcie_errors_total) {
        /* Loading a driver can cause an unsupported request, which is nonfatal. */
        if (count.key == PCIE_NONFATAL)
            errors += follow(s, &state->nonfatal, count) * s->settled;
        if (count.key == PCIE_FATAL) {
            errors += follow_fatal(s, &state->fatal, &state->fatal_read_at, count);
            pass(s);
        }
    }
    /* The kernel cannot ask an adapter about its fatal error, and so counts that only above it. */
    EACH_FACT_OF (count, s, hca_pcie_upstream_errors_total)
        if (count.key == PCIE_FATAL) {
            errors += follow_fatal(s, &state->upstream_fatal, &state->upstream_read_at, count);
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
