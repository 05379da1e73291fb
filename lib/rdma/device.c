#include "lib/rdma/device.h"

#include <errno.h>
#include <stdio.h>

struct device *device_new(const struct host *host, const char *name)
{
    struct device *device = calloc(1, sizeof(*device));
    char path[PATH_MAX];

    if (!device)
        return NULL;
    device->host = host;
    device->traits = vendor_find(NULL, NULL, NULL);
    device->board = board_find(NULL);
    snprintf(path, sizeof(path), DEVICE_CLASS "/%s", name);
    if (folder_init(&device->home, &host->sys, &device->rounds, path) < 0 ||
        folder_init_child(&device->port_list, &device->home, "ports") < 0 ||
        driver_counters_init(&device->driver_counters, &device->home) < 0) {
        device_free(device);
        return NULL;
    }
    device->name = device->home.name;
    return device;
}

static void port_free(struct port *port)
{
    driver_counters_done(&port->driver_counters);
    folder_done(&port->counters_ext);
    folder_done(&port->counters);
    folder_done(&port->home);
    free(port);
}

void device_free(struct device *device)
{
    if (!device)
        return;
    FOREACH_N (port, device->ports, device->port_count)
        port_free(*port);
    free(device->ports);
    totals_detach(&device->totals);
    buffer_done(&device->interfaces);
    driver_counters_done(&device->driver_counters);
    folder_done(&device->port_list);
    folder_done(&device->home);
    free(device);
}

static int add_port(struct device *device, const char *name, int number)
{
    struct port **ports = reallocarray(device->ports, device->port_count + 1, sizeof(*ports));

    if (!ports)
        return -ENOMEM;
    device->ports = ports;
    struct port *port = calloc(1, sizeof(*port));
    if (!port)
        return -ENOMEM;
    port->device = device;
    port->number = number;
    if (folder_init_child(&port->home, &device->port_list, name) < 0 ||
        folder_init_child(&port->counters, &port->home, "counters") < 0 ||
        folder_init_child(&port->counters_ext, &port->home, "counters_ext") < 0 ||
        driver_counters_init(&port->driver_counters, &port->home) < 0) {
        port_free(port);
        return -ENOMEM;
    }

    ports[device->port_count++] = port;
    return 0;
}

static bool has_port(const struct device *device, int number)
{
    FOREACH_N (port, device->ports, device->port_count)
        if ((*port)->number == number)
            return true;
    return false;
}

static int find_ports(struct device *device)
{
    CLEANUP(names_done) struct names names = {0};
    int r = 0;

    FOREACH_N (entry, device->port_list.entries, device->port_list.count)
        if (r == 0)
            r = names_add(&names, entry->name);
    names_sort(&names);
    FOREACH_N (name, names.items, names.count) {
        uint64_t number;

        if (r == 0 && text_to_u64(*name, &number) == 0 && number <= INT_MAX && !has_port(device, (int)number))
            r = add_port(device, *name, (int)number);
    }
    return r;
}

/* The last PCI function on the way to the parent, which for a sub-function is not the parent itself. */
static void find_pci_address(struct device *device)
{
    char path[PATH_MAX];

    device->pci_address[0] = '\0';
    if (tree_resolve(&device->host->sys, path, "%s/device", device->home.path) < 0)
        (void)tree_read_link(&device->host->sys, path, "%s/device", device->home.path);
    for (char *rest = path, *part; (part = strsep(&rest, "/"));)
        if (is_pci_address(part))
            text_copy(device->pci_address, sizeof(device->pci_address), part);
}

static void identify(struct device *device)
{
    const struct tree *sys = &device->host->sys;
    const char *home = device->home.path;
    char link[PATH_MAX], text[VALUE_SIZE];

    (void)tree_read_link(sys, link, "%s/device/driver", home);
    text_copy(device->driver, sizeof(device->driver), basename(link));
    (void)folder_read(&device->home, "hca_type", text);
    device->traits = vendor_find(device->driver, device->name, text);
    (void)folder_read(&device->home, "board_id", text);
    device->board = board_find(text);
    find_pci_address(device);
    device->pci_id = pci_read_id(sys, device->pci_address);
    /* Old kernels put rxe, which has the file `parent`, under its Ethernet card. */
    device->is_software = !*device->pci_address || folder_has(&device->home, "parent");

    bool is_sub_function = tree_has(sys, "%s/device/sfnum", home);
    device->is_virtual = tree_read_link(sys, link, "%s/device/physfn", home) == 0 || is_sub_function ||
                         tree_has(sys, "%s/device/physfn", home);
    const char *physical = is_sub_function ? device->pci_address : basename(link);
    text_copy(device->physical_address, sizeof(device->physical_address), is_pci_address(physical) ? physical : "");
}

void device_begin_poll(struct device *device)
{
    device->rounds.current++;
    if (folder_update(&device->home) == 0 && device->identified_generation != device->home.generation) {
        identify(device);
        device->identified_generation = device->home.generation;
    }

    int r = folder_update(&device->port_list);
    if (r == 0 && device->ports_generation != device->port_list.generation)
        r = device->port_list.count > MAX_PORTS ? -E2BIG : find_ports(device);
    if (r == 0) {
        device->ports_generation = device->port_list.generation;
        device_follow_cables(device);
    }
    device->ports_error = r;
}

void device_forget(struct device *device)
{
    device->home.settled = false;
    FOREACH_N (port, device->ports, device->port_count)
        (*port)->memory.details_round = (*port)->memory.rate_round = 0;
}

bool device_is_failing(const struct device *device)
{
    FOREACH_N (port, device->ports, device->port_count)
        if ((*port)->memory.query.error == 0 && !port_is_representor(*port))
            return false;
    return device->port_count > 0;
}

static bool folder_is_present(struct folder *folder)
{
    int r = folder_update(folder);

    return r != -ENOENT && r != -ENOTDIR;
}

bool device_is_present(struct device *device)
{
    return folder_is_present(&device->home);
}

bool port_is_present(struct port *port)
{
    return !port_is_representor(port) && folder_is_present(&port->home);
}
