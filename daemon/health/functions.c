#include "daemon/health/functions.h"

USES_FAMILIES(fact_pci_function, fact_pci_bus_listed);

bool functions_are_listed(const struct facts *facts)
{
    return find_fact(&facts->evidence, fact_pci_bus_listed).sample;
}

struct fact find_pci_function(const struct facts *facts, const char *address)
{
    return find_labelled_fact(&facts->evidence, fact_pci_function, "pci_address", address);
}

/* NULL for any model. */
static bool has_working_function(const struct facts *facts, const char *model)
{
    EACH_FACT (function, &facts->evidence, fact_pci_function)
        if (function_has_device((enum function_use)function.key) &&
            (!model || same_text(fact_label(function, "model"), model)))
            return true;
    return false;
}

static bool is_like_working_function(const struct facts *facts, struct fact function)
{
    const char *model = fact_label(function, "model");

    return model && has_working_function(facts, model);
}

bool function_is_dead(const struct facts *facts, struct fact function)
{
    bool is_infiniband = function.value > 0;

    return function_is(function, FUNCTION_IDLE) && (is_infiniband || is_like_working_function(facts, function));
}

/* A card of another kind that a virtual machine has must not make up for a lost rail. */
static bool is_lent(const struct facts *facts, struct fact function)
{
    if (!function_is(function, FUNCTION_PASSED_THROUGH))
        return function_is(function, FUNCTION_IN_POD);
    return is_like_working_function(facts, function) || (function.value > 0 && !has_working_function(facts, NULL));
}

static void add_record(struct lent_adapters *lent, const struct device_record *record)
{
    lent->devices++;
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        lent->ports += port->was_active || port->active_in_grace;
}

/* Also true for a device that is back, while the list of functions has yet to say so. */
static bool has_record(const struct history *history, const char *address)
{
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (same_text((*place)->pci_address, address) && ((*place)->facts || (*place)->is_away))
            return true;
    return false;
}

struct lent_adapters count_lent_adapters(const struct subject *node)
{
    struct lent_adapters lent = {0};

    /* One without ports only stands for a rule, and its adapter is among the functions. */
    FOREACH_N (place, RECORDS(node->history), RECORD_COUNT(node->history))
        if ((*place)->is_away && !(*place)->is_management && ((*place)->pci_address || PORT_COUNT(*place) > 0))
            add_record(&lent, *place);
    EACH_FACT (function, &node->facts->evidence, fact_pci_function)
        if (is_lent(node->facts, function) && !has_record(node->history, fact_label(function, "pci_address"))) {
            lent.devices++;
            lent.ports++;
        }
    return lent;
}
