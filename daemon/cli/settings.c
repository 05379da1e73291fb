#include "daemon/cli/settings.h"

#include <stdio.h>
#include <strings.h>

#include "daemon/config/values.h"
#include "daemon/poll/profile.h"
#include "lib/util/log.h"

struct pattern {
    regex_t compiled;
    bool given;
};

struct choice {
    bool given, on;
};

static const char *sysfs, *procfs, *rootfs, *config_file, *state_directory;
static struct pattern include, exclude;
static struct choice choices[MOST_COLLECTORS];
static bool disable_defaults;
static usec_t interval;

static const char *parse_pattern(const char *text, void *target)
{
    struct pattern *pattern = target;

    if (pattern->given)
        regfree(&pattern->compiled);
    pattern->given = false;
    if (!*text)
        return NULL;
    /* Go's \d would compile here and then match nothing, or the letter. */
    if (strstr(text, "\\d") || strstr(text, "\\D"))
        return "a POSIX extended regular expression (write [0-9] for \\d)";
    pattern->given = regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB) == 0;
    return pattern->given ? NULL : "a POSIX extended regular expression";
}

static const char *parse_log_level(const char *text, void *target)
{
    static const struct {
        const char *name;
        int level;
    } levels[] = {
        {"debug", LOG_DEBUG}, {"info", LOG_INFO}, {"warn", LOG_WARNING}, {"warning", LOG_WARNING}, {"error", LOG_ERR},
    };

    FOREACH (level, levels)
        if (strcasecmp(text, level->name) == 0) {
            *(int *)target = level->level;
            return NULL;
        }
    return "debug, info, warn or error";
}

static const char *parse_choice(const char *text, void *target)
{
    struct choice *choice = target;

    choice->given = true;
    return flag_switch(text, &choice->on);
}

static const char *parse_compat(const char *text, UNUSED void *target)
{
    bool on = strcasecmp(text, "node_exporter") == 0;

    choices[collector_index("node_exporter")] = (struct choice){true, on};
    return on || strcasecmp(text, "none") == 0 ? NULL : "node_exporter or none";
}

static const char *parse_virtual_functions(const char *text, void *target)
{
    bool full = strcasecmp(text, "full") == 0;

    *(bool *)target = full;
    return full || strcasecmp(text, "basic") == 0 ? NULL : "basic or full";
}

const struct flag general_flags[] = {
    {"config.file", "FILE", NULL, flag_text, &config_file,
     "YAML with what to expect, thresholds, silences and intervals"},
    {"state.directory", "DIR", NULL, flag_text, &state_directory,
     "For the history and the totals (default: $STATE_DIRECTORY, or " DEFAULT_STATE_DIRECTORY ")"},
    {"poll.interval", "DURATION", "5s", value_interval, &interval, "How often to read the adapters"},
    {"device.include", "REGEX", NULL, parse_pattern, &include, "Read only the devices whose name matches"},
    {"device.exclude", "REGEX", NULL, parse_pattern, &exclude, "Never open the devices whose name matches"},
    {"device.virtual-functions", "MODE", "basic", parse_virtual_functions, &full_virtual_functions,
     "For virtual functions: basic (identity, state and traffic) or full"},
    {"metrics.compat", "MODE", NULL, parse_compat, NULL, "node_exporter adds its node_infiniband_* families"},
    {"metrics.profile", "NAME", "full", parse_metrics_profile, NULL,
     "full, or lean for only the series that the shipped alerts and the fleet dashboard need"},
    {"collector.disable-defaults", NULL, NULL, flag_switch, &disable_defaults,
     "Run only the collectors that are named"},
    {"path.sysfs", "DIR", "/sys", flag_text, &sysfs, "A mounted sysfs, or a recording of one"},
    {"path.procfs", "DIR", NULL, flag_text, &procfs, "procfs (default: /proc, or proc beside a recording's sys)"},
    {"path.rootfs", "DIR", NULL, flag_text, &rootfs,
     "The node's root folder (default: /, or the folder that holds a recording's sys)"},
    {"log.level", "LEVEL", "info", parse_log_level, &log_level, "debug, info, warn or error"},
    {0},
};

const struct flag *collector_switches(void)
{
    static struct flag switches[MOST_COLLECTORS + 1];
    static char names[MOST_COLLECTORS][48];

    for (size_t i = 0; i < collector_count; i++) {
        snprintf(names[i], sizeof(names[i]), "collector.%s", collectors[i]->name);
        switches[i] = (struct flag){names[i], NULL, NULL, parse_choice, &choices[i], collectors[i]->help};
    }
    return switches;
}

int settings_make_plan(struct host *host, struct plan *plan)
{
    int r = host_init(host, sysfs, procfs, rootfs);

    if (r < 0)
        return log_failure(r, "--path.sysfs: cannot use %s: %s", sysfs, error_text(r));
    if (procfs && access(procfs, X_OK) < 0)
        return log_failure(-ENOENT, "--path.procfs: cannot use %s: %s", procfs, error_text(-errno));
    if (rootfs && access(rootfs, X_OK) < 0)
        return log_failure(-ENOENT, "--path.rootfs: cannot use %s: %s", rootfs, error_text(-errno));
    host->include = include.given ? &include.compiled : NULL;
    host->exclude = exclude.given ? &exclude.compiled : NULL;

    *plan = (struct plan){.host = host, .interval = interval};
    for (size_t i = 0; i < collector_count; i++)
        if (choices[i].given ? choices[i].on : !collectors[i]->off_by_default && !disable_defaults)
            plan->enabled |= COLLECTOR_BIT(i);
    return 0;
}

const char *settings_config_file(void)
{
    return config_file;
}

int settings_load_config(struct plan *plan, struct config *config)
{
    int r = config_load(config, config_file);

    if (r < 0)
        return log_failure(r, "%s", config->document.error);
    memcpy(plan->collector_intervals, config->intervals, sizeof(plan->collector_intervals));
    return 0;
}

/* systemd joins several folders with colons. */
static const char *first_in(const char *variable, char folder[static PATH_MAX])
{
    const char *list = getenv(variable);

    if (list)
        text_copy(folder, MIN(strcspn(list, ":") + 1, PATH_MAX), list);
    return list ? if_known(folder) : NULL;
}

const char *settings_state_directory(const struct host *host)
{
    static char folder[PATH_MAX];
    const char *given = state_directory ? state_directory : first_in("STATE_DIRECTORY", folder);

    return given || !host->live ? given : DEFAULT_STATE_DIRECTORY;
}

const char *settings_runtime_directory(const struct host *host)
{
    static char folder[PATH_MAX];
    const char *given = first_in("RUNTIME_DIRECTORY", folder);

    return given || !host->live ? given : DEFAULT_RUNTIME_DIRECTORY;
}

bool settings_name_state_directory(void)
{
    return state_directory;
}
