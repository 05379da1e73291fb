#include "daemon/health/checks/cable.h"

#include <stdio.h>

#include "lib/phy/diagnosis.h"

USES_FAMILIES(hca_port_module_info, hca_port_diagnosis_info);

bool is_about_cable(const struct subject *s, struct fact fact, const char *interface)
{
    return s->port->layer == LAYER_INFINIBAND || same_text(interface_of(fact), interface);
}

struct fact cable_fact(const struct subject *s, const struct family *family, const char *interface)
{
    EACH_FACT_OF (fact, s, family)
        if (is_about_cable(s, fact, interface))
            return fact;
    return NO_FACT;
}

const char *cable_serial(const struct subject *s, const char *interface)
{
    return fact_label(cable_fact(s, hca_port_module_info, interface), "serial");
}

struct words cable_words(const struct subject *s, const char *interface, const char *serial)
{
    char cable[100] = "The cable", near_end[NAME_MAX + 16];
    struct words words = {""};

    if (serial && *serial)
        snprintf(cable, sizeof(cable), "The cable with serial %s", serial);
    if (interface && s->port->layer == LAYER_ETHERNET)
        text_copy(near_end, sizeof(near_end), interface);
    else
        snprintf(near_end, sizeof(near_end), "%s:%d", s->name, s->number);

    if (*s->past->peer)
        snprintf(words.text, sizeof(words.text), " %s connects %s to %s.", cable, near_end, s->past->peer);
    else if ((serial && *serial) || interface)
        snprintf(words.text, sizeof(words.text), " %s is plugged into %s.", cable, near_end);
    return words;
}

struct words missing_link_words(const struct subject *s)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    struct words words;

    EACH_FACT_OF (diagnosis, s, hca_port_diagnosis_info)
        if (interface_of(diagnosis) && diagnosis.key != PROBLEM_OTHER)
            buffer_printf(&text, " The kernel says of %s that %s.", interface_of(diagnosis),
                          fact_label(diagnosis, "detail"));
    text_copy(words.text, sizeof(words.text), buffer_text(&text));
    return words;
}
