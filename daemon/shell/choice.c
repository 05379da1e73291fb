#include "daemon/shell/choice.h"

#include <math.h>

#include "daemon/config/selector.h"

static bool is_chosen(json_object *row, const struct host *host, const char *pattern, int port)
{
    const char *device = json_text(row, "device");
    double number = json_number(row, "port");

    if (!device || !host_wants_device(host, device))
        return false;
    /* A device that hangs has a row without a port, which stands for all of its ports. */
    return !pattern || (pattern_matches_device(pattern, device, json_text(row, "pci_address")) &&
                        (port == NO_PORT || isnan(number) || number == port));
}

void keep_chosen_rows(json_object *answer, const struct host *host, const char *target)
{
    AUTO_FREE char *pattern = target ? strdup(target) : NULL;
    int port = pattern ? split_port(pattern) : NO_PORT;

    for (size_t i = json_count(answer, "ports"); i-- > 0;)
        if (!is_chosen(json_item(answer, "ports", i), host, pattern, port))
            json_object_array_del_idx(json_member(answer, "ports", json_type_array), i, 1);
}
