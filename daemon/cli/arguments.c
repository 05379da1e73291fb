/*
 * getopt_long is no use here: it takes any prefix of a flag for the flag, and ours are prefixes of one another
 * (--collector.NAME and its --collector.NAME.OPTION).
 */
#include "daemon/cli/arguments.h"

#include "daemon/cli/settings.h"
#include "lib/util/log.h"

#define MOST_TABLES (MOST_COLLECTORS + MAX_FLAG_TABLES + 3)
#define NEGATION "--no-"

/* The tables of a command, ended by NULL. */
static void list_tables(const struct command *command, const struct flag *tables[static MOST_TABLES])
{
    size_t count = 0;

    for (const struct flag *const *table = command->flags; *table; table++)
        tables[count++] = *table;
    tables[count++] = general_flags;
    tables[count++] = collector_switches();
    for (size_t i = 0; i < collector_count; i++)
        if (collectors[i]->flags)
            tables[count++] = collectors[i]->flags;
    tables[count] = NULL;
}

/* The flag that a word such as --NAME, --NAME=VALUE or --no-NAME refers to. */
static const struct flag *find_flag(const struct command *command, const char *word)
{
    const struct flag *tables[MOST_TABLES];
    bool negated = starts_with(word, NEGATION);

    if (!starts_with(word, "--"))
        return NULL;
    word += strlen(negated ? NEGATION : "--");
    size_t length = strcspn(word, "=");

    list_tables(command, tables);
    for (const struct flag *const *table = tables; *table; table++)
        for (const struct flag *flag = *table; flag->name; flag++)
            if (strlen(flag->name) == length && starts_with(word, flag->name))
                return negated && (flag->argument || word[length]) ? NULL : flag;
    return NULL;
}

static const struct command *find_owner(const char *word)
{
    FOREACH_N (command, commands, command_count)
        if (find_flag(*command, word))
            return *command;
    return NULL;
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

static bool takes_next_word(const char *word)
{
    const struct command *owner = find_owner(word);

    return owner && find_flag(owner, word)->argument && !strchr(word, '=');
}

/* Flags may come before the command, and which are allowed depends on it. Returns its place in argv, or 0. */
static int find_command(int argc, char **argv, struct invocation *invocation)
{
    invocation->command = commands[0];
    for (int i = 1; i < argc; i += takes_next_word(argv[i]) ? 2 : 1)
        for (size_t known = 0; known < command_count; known++)
            if (equal(argv[i], commands[known]->name)) {
                invocation->command = commands[known];
                invocation->named_command = true;
                return i;
            }
    return 0;
}

static void apply_presets(const struct command *command)
{
    const struct flag *tables[MOST_TABLES];

    list_tables(command, tables);
    for (const struct flag *const *table = tables; *table; table++)
        for (const struct flag *flag = *table; flag->name; flag++)
            if (flag->preset)
                (void)flag->parse(flag->preset, flag->target);
}

/* Returns how many words it used. */
static int apply_flag(const struct command *command, char **words)
{
    const struct flag *flag = find_flag(command, words[0]);
    const char *equals = strchr(words[0], '=');

    if (!flag) {
        const struct command *owner = find_owner(words[0]);

        if (owner)
            return log_failure(-EINVAL, "%s belongs to the command '%s', not '%s'", words[0], owner->name,
                               command->name);
        return log_failure(-EINVAL, "unknown flag '%s'; see --help", words[0]);
    }

    bool uses_next = flag->argument && !equals;
    const char *value = equals ? equals + 1 : uses_next ? words[1] : starts_with(words[0], NEGATION) ? "false" : "true";
    if (!value || (uses_next && starts_with(value, "--")))
        return log_failure(-EINVAL, "--%s needs a value: %s", flag->name, flag->argument);

    const char *expected = flag->parse(value, flag->target);
    if (expected)
        return log_failure(-EINVAL, "--%s: expected %s, not '%s'", flag->name, expected, value);
    return uses_next ? 2 : 1;
}

static int apply_operand(struct invocation *invocation, const char *word)
{
    if (!invocation->named_command)
        return log_failure(-EINVAL, "unknown command '%s'; see --help", word);
    if (!invocation->command->operand || invocation->operand)
        return log_failure(-EINVAL, "unexpected argument '%s'; see --help", word);
    invocation->operand = word;
    return 1;
}

int parse_arguments(int argc, char **argv, struct invocation *ret)
{
    *ret = (struct invocation){0};
    int command_place = find_command(argc, argv, ret);
    const struct command *command = ret->command;

    apply_presets(command);
    for (int i = 1, used; i < argc; i += used) {
        used = 1;
        if (equal(argv[i], "--help") || equal(argv[i], "-h"))
            ret->wants_help = true;
        else if (equal(argv[i], "--version"))
            ret->wants_version = true;
        else if (is_flag(argv[i]))
            used = apply_flag(command, argv + i);
        else if (i != command_place)
            used = apply_operand(ret, argv[i]);
        if (used < 0)
            return used;
    }
    if (command->operand && command->operand[0] != '[' && !ret->operand && !ret->wants_help && !ret->wants_version)
        return log_failure(-EINVAL, "%s needs %s; see --help", command->name, command->operand);
    return 0;
}
