/* Prints metrics.md from the tables of families; with any argument, one made-up sample of each family instead. */
#include <stdio.h>

#include "daemon/poll/view.h"
#include "lib/metrics/exposition.h"

static void print_families(const struct family *families, size_t count)
{
    static const char *const subjects[] = {
        [PER_NODE] = "", [PER_DEVICE] = " `device`", [PER_PORT] = " `device` `port`"};

    printf("| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n");
    FOREACH_N (family, families, count) {
        if (family->type == FACT)
            continue;
        printf("| `%s` | %s |%s", family->name, family->type == COUNTER ? "counter" : "gauge",
               subjects[family->subject]);
        for (const char *const *label = family->labels; *label; label++)
            printf(" `%s`", *label);
        printf(" | %s |\n", family->help);
    }
}

static void print_collector(const struct collector *collector)
{
    printf("\n## %s\n\n%s.", collector->name, collector->help);
    if (collector->off_by_default)
        printf(" **Off by default.**");
    if (collector->interval)
        printf(" Runs every %g s.", to_seconds(collector->interval));
    if (collector->on_virtual_functions)
        printf(" Runs on virtual functions too.");
    printf(collector->family_count > 0 ? "\n\n" : "\n");
    if (collector->family_count > 0)
        print_families(collector->families, collector->family_count);
}

static void print_reference(void)
{
    printf("# Metrics\n\n"
           "<!-- Made from the collectors' tables by scripts/update-generated. -->\n\n"
           "Each section is a collector, which `--collector.NAME` and `--no-collector.NAME` switch, and\n"
           "`/metrics?collect[]=NAME` or `exclude[]=NAME` select. It runs on every poll unless it says "
           "otherwise.\n"
           "A series or label whose value is unknown is absent.\n");
    FOREACH_N (collector, collectors, collector_count)
        print_collector(*collector);
    printf("\n## The exporter itself\n\nThese are in every scrape.\n\n");
    print_families(exporter_families, exporter_family_count);
}

static int print_examples(void)
{
    CLEANUP(builder_done) struct builder builder = {0};
    CLEANUP(buffer_done) struct buffer text = {0};
    const char *labels[MAX_LABELS];

    FOREACH (label, labels)
        *label = "x";
    builder_set_device(&builder, "x");
    FOREACH_N (collector, collectors, collector_count)
        FOREACH_N (family, (*collector)->families, (*collector)->family_count)
            if (!strstr(family->name, "NAME"))
                builder_add(&builder, family, COUNT(1), labels);
    FOREACH_N (family, exporter_families, exporter_family_count)
        builder_add(&builder, family, COUNT(1), labels);

    AUTO_FREE struct block *block = builder_seal(&builder, "");
    if (!block || exposition_render(&text, (const struct block *[]){block}, 1) < 0)
        return EXIT_FAILURE;
    fputs(buffer_text(&text), stdout);
    return EXIT_SUCCESS;
}

int main(int argc, UNUSED char **argv)
{
    if (argc > 1)
        return print_examples();
    print_reference();
    return EXIT_SUCCESS;
}
