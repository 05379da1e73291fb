#include <stdio.h>

#include "daemon/shell/ports.h"
#include "lib/util/columns.h"
#include "lib/util/units.h"

/* A port has an interface for each of its VLANs and partitions. */
#define MOST_LISTED 4
#define INCOMPLETE "Note: Some adapters could not be listed, or have yet to be read.\n"

static void add_number(struct columns *table, size_t column, const char *joint, const char *before, double number,
                       const char *after)
{
    char text[64];

    snprintf(text, sizeof(text), "%s%.0f%s", before, number, after);
    if (is_known(number))
        columns_add(table, column, joint, text);
}

static void add_list(struct columns *table, size_t column, json_object *port, const char *key, size_t most)
{
    size_t count = json_count(port, key);

    for (size_t i = 0; i < MIN(count, most); i++)
        columns_add(table, column, ",", json_object_get_string(json_item(port, key, i)));
    if (count > most)
        add_number(table, column, "", "+", (double)(count - most), "");
}

static void begin_row(struct columns *table, json_object *port)
{
    columns_add_row(table);
    columns_add(table, 0, "", json_text(port, "device"));
    add_number(table, 0, ":", "", json_number(port, "port"), "");
}

static void add_places(json_object *listing, struct buffer *out)
{
    enum { PORT, STATE, RATE, INTERFACE, PCI, NUMA, GPU, ADDRESS, PEER, CABLE, COLUMNS };
    static const char *const headings[COLUMNS] = {"PORT", "STATE", "RATE",    "INTERFACE", "PCI",
                                                  "NUMA", "GPU",   "ADDRESS", "PEER",      "CABLE"};
    CLEANUP(columns_done) struct columns table = {headings, COLUMNS, .hide_empty = true};

    for (size_t i = 0; i < json_count(listing, "ports"); i++) {
        json_object *port = json_item(listing, "ports", i);
        const char *peer = json_text(port, "peer_description");
        double rate = json_number(port, "rate_bytes_per_second");

        begin_row(&table, port);
        columns_add(&table, STATE, "", json_text(port, "state"));
        if (is_known(rate))
            columns_add(&table, RATE, "", BIT_RATE_TEXT(rate));
        add_list(&table, INTERFACE, port, "interfaces", MOST_LISTED);
        columns_add(&table, PCI, "", json_text(port, "pci_address"));
        if (same_text(json_text(port, "function"), "virtual"))
            columns_add(&table, PCI, " ", "VF");
        add_number(&table, NUMA, "", "", json_number(port, "numa_node"), "");
        add_list(&table, GPU, port, "gpus", 1);
        columns_add(&table, GPU, " ", json_text(port, "gpu_distance"));
        add_number(&table, ADDRESS, "", "LID ", json_number(port, "lid"), "");
        columns_add(&table, ADDRESS, " ", json_text(port, "address"));
        columns_add(&table, PEER, "", peer ? peer : json_text(port, "peer_guid"));
        columns_add(&table, PEER, " port ", json_text(port, "peer_port"));
        for (size_t k = 0; k < json_count(port, "cables"); k++) {
            json_object *cable = json_item(port, "cables", k);

            columns_add(&table, CABLE, ", ", json_text(cable, "vendor"));
            columns_add(&table, CABLE, " ", json_text(cable, "part"));
            columns_add(&table, CABLE, " ", json_text(cable, "serial"));
        }
    }
    columns_render(&table, out);
}

static void add_settings(json_object *listing, struct buffer *out)
{
    enum { PORT, LINK, FIRMWARE, GUID, SM_LID, MTU, GID, PFC, TRUST, PKEYS, IOMMU, ACS, COLUMNS };
    static const char *const headings[COLUMNS] = {"PORT", "LINK", "FIRMWARE", "GUID",  "SM",    "MTU",
                                                  "GID",  "PFC",  "TRUST",    "PKEYS", "IOMMU", "ACS"};
    CLEANUP(columns_done) struct columns table = {headings, COLUMNS, .hide_empty = true};

    for (size_t i = 0; i < json_count(listing, "ports"); i++) {
        json_object *port = json_item(listing, "ports", i);
        const char *speed = json_text(port, "speed"), *guid = json_text(port, "port_guid");

        begin_row(&table, port);
        if (speed)
            add_number(&table, LINK, "", "", json_number(port, "lanes"), "X");
        columns_add(&table, LINK, " ", speed ? speed : json_text(port, "link_layer"));
        columns_add(&table, FIRMWARE, "", json_text(port, "firmware"));
        columns_add(&table, GUID, "", guid ? guid : json_text(port, "node_guid"));
        add_number(&table, SM_LID, "", "", json_number(port, "sm_lid"), "");
        add_number(&table, MTU, "", "", json_number(port, "mtu"), "");
        add_number(&table, GID, "", "", json_number(port, "gid_index"), "");
        columns_add(&table, PFC, "", json_text(port, "pfc"));
        columns_add(&table, TRUST, "", json_text(port, "trust"));
        add_list(&table, PKEYS, port, "pkeys", MOST_LISTED);
        columns_add(&table, IOMMU, "", json_text(port, "iommu"));
        add_list(&table, ACS, port, "acs_redirects", MOST_LISTED);
        if (json_member(port, "acs_redirects", json_type_array) && json_count(port, "acs_redirects") == 0)
            columns_add(&table, ACS, "", "none");
    }
    columns_render(&table, out);
}

void ports_render_text(json_object *listing, struct buffer *out)
{
    size_t methods = json_count(listing, "gpudirect");

    if (json_count(listing, "ports") == 0) {
        buffer_add_text(out, json_flag(listing, "complete") ? "There is no RDMA device.\n" : INCOMPLETE);
        return;
    }
    add_places(listing, out);
    buffer_add_text(out, "\n");
    add_settings(listing, out);
    for (size_t i = 0; i < methods; i++) {
        const char *method = json_object_get_string(json_item(listing, "gpudirect", i));

        buffer_add_text(out, i == 0 ? "\nGPUDirect RDMA: " : ", ");
        text_add_clean(out, method ? method : "");
    }
    if (methods > 0)
        buffer_add_text(out, "\n");
    if (!json_flag(listing, "complete"))
        buffer_add_text(out, "\n" INCOMPLETE);
    if (json_flag(listing, "recording"))
        buffer_add_text(out, "\nNote: This is a recording or a sample, not this machine's adapters.\n");
}
