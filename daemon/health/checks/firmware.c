/* Whether an adapter's firmware is that of its twins, or of the site. */
#include <ctype.h>
#include <strings.h>

#include "daemon/health/likeness.h"

USES_FAMILIES(hca_device_info, fact_firmware_pending);

/* Number by number, so that 16.35.506 is the 16.35.0506 that the driver prints. */
static int compare_versions(const char *a, const char *b)
{
    while (*a || *b) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            char *a_end, *b_end;
            unsigned long long first = strtoull(a, &a_end, 10), second = strtoull(b, &b_end, 10);

            if (first != second)
                return first < second ? -1 : 1;
            a = a_end;
            b = b_end;
        } else if (*a++ != *b++) {
            return (unsigned char)a[-1] - (unsigned char)b[-1];
        }
    }
    return 0;
}

static bool is_comparable(const struct device_facts *device)
{
    return device->firmware && !device->is_virtual;
}

static bool is_allowed(const struct baseline *baseline, const char *firmware)
{
    FOREACH_N (version, baseline->versions.items, baseline->versions.count)
        if (compare_versions(*version, firmware) == 0 || pattern_matches(*version, firmware))
            return true;
    return baseline->minimum && compare_versions(firmware, baseline->minimum) >= 0;
}

/* What a reset would make it run, or NULL if that is the same. The reading may be older than the reset. */
static const char *pending_firmware(const struct subject *s)
{
    const char *stored = fact_label(fact_of(s, fact_firmware_pending), "stored");

    return same_text(stored, s->device->firmware) ? NULL : stored;
}

#define RESET_WILL_DO "That is already flashed, so a reset will do: reboot, or run mlxfwreset while no job uses it."

static void judge_by_baseline(const struct subject *s, const struct baseline *baseline)
{
    CLEANUP(buffer_done) struct buffer allowed = {0};
    const char *pending = pending_firmware(s);

    if (is_allowed(baseline, s->device->firmware)) {
        pass(s);
        return;
    }
    FOREACH_N (version, baseline->versions.items, baseline->versions.count)
        buffer_printf(&allowed, "%s%s", allowed.size ? " or " : "", *version);
    if (baseline->minimum)
        buffer_printf(&allowed, "%sat least %s", allowed.size ? " or " : "", baseline->minimum);
    fault(s, "has firmware %s; the baseline for %s is %s. %s", s->device->firmware, s->device->board_id,
          buffer_text(&allowed), pending && is_allowed(baseline, pending) ? RESET_WILL_DO : "Install that.");
}

static struct opinion firmware_of(const struct device_facts *device, UNUSED const struct port_facts *port,
                                  UNUSED const void *data)
{
    return TEXT_OPINION(device->firmware);
}

/* Returns false if there is no clear majority. */
static bool judge_by_majority(const struct subject *s)
{
    const struct majority likes = find_majority(s, firmware_of, NULL);

    if (likes.is_dissenting)
        fault(s, "has firmware %s, while %zu of %zu like adapters have %s. %s", s->device->firmware, likes.agreeing,
              likes.voters, likes.opinion.text,
              same_text(pending_firmware(s), likes.opinion.text) ? RESET_WILL_DO : "Install one version on all.");
    else if (likes.is_clear && likes.voters > 1)
        pass(s);
    return likes.is_clear && likes.voters > 1;
}

/* Only by board id, since boards of one PCI id may have firmware of different makers. */
static void judge_by_twins(const struct subject *s)
{
    const struct device_facts *device = s->device, *newest = NULL;

    FOREACH_N (twin, s->facts->devices, s->facts->device_count)
        if (twin != device && is_comparable(twin) && same_text(twin->board_id, device->board_id) &&
            (!newest || compare_versions(twin->firmware, newest->firmware) > 0))
            newest = twin;
    if (!newest)
        not_applicable(s);
    else if (compare_versions(device->firmware, newest->firmware) < 0)
        fault(s, "has firmware %s; %s, of the same board id %s, has %s. %s", device->firmware, newest->name,
              device->board_id, newest->firmware,
              same_text(pending_firmware(s), newest->firmware) ? RESET_WILL_DO : "Install one version on both.");
    else
        pass(s);
}

static void judge_device(const struct subject *s)
{
    if (pending_firmware(s))
        add_note(s, "has firmware %s flashed, which it will run after a reset.", pending_firmware(s));
    if (!is_comparable(s->device))
        return;
    FOREACH_N (baseline, s->config->baselines.items, s->config->baselines.count)
        if (s->device->board_id && strcasecmp(baseline->board_id, s->device->board_id) == 0) {
            judge_by_baseline(s, baseline);
            return;
        }
    if (s->facts->is_complete && !judge_by_majority(s))
        judge_by_twins(s);
}

const struct check firmware_check = {
    .name = "firmware",
    .finds = "Firmware outside the baseline for its board id. Without one, firmware unlike that of most [like "
             "adapters](node.md#like-adapters), or else older than on another of that id",
    .advice = "Install the right version",
    .severity = STATUS_WARNING,
    .judge_device = judge_device,
    .evidence = {&hca_device_info},
    .also_reads = {&fact_firmware_pending},
};
