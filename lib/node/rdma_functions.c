#include "lib/node/rdma_functions.h"

#include <errno.h>

#include "lib/node/pci_functions.h"

bool pci_function_is_rdma(const struct tree *sys, const char *address)
{
    return tree_has(sys, PCI_FUNCTIONS "/%s/infiniband", address) || pci_function_can_carry_rdma(sys, address);
}

static struct rdma_function *find_or_add(struct buffer *functions, const char *address)
{
    struct rdma_function added = {0};

    FOREACH_N (function, FUNCTION_ROWS(functions), FUNCTION_COUNT(functions))
        if (equal(function->address, address))
            return function;
    text_copy(added.address, sizeof(added.address), address);
    if (!buffer_add(functions, &added, sizeof(added)))
        return NULL;
    return &FUNCTION_ROWS(functions)[FUNCTION_COUNT(functions) - 1];
}

static int take_device(const struct host *host, bool with_virtual, const char *name, struct buffer *functions)
{
    char parent[PATH_MAX];

    (void)tree_read_link(&host->sys, parent, DEVICE_CLASS "/%s/device", name);
    const char *address = basename(parent);
    if (!is_pci_address(address) || (!with_virtual && tree_has(&host->sys, PCI_FUNCTIONS "/%s/physfn", address)))
        return 0;

    struct rdma_function *own = find_or_add(functions, address);
    if (!own)
        return -ENOMEM;
    if (own->has_device) /* The rest are its sub-devices. */
        return 0;
    /* The kernel gives a lost device's name to the next that it makes. */
    FOREACH_N (function, FUNCTION_ROWS(functions), FUNCTION_COUNT(functions))
        if (equal(function->device, name))
            function->device[0] = '\0';
    text_copy(own->device, sizeof(own->device), name);
    own->has_device = true;
    own->is_excluded = !host_wants_device(host, name);
    return 0;
}

int rdma_functions_update(const struct host *host, bool with_virtual, struct buffer *functions)
{
    CLEANUP(names_done) struct names addresses = {0};
    CLEANUP(names_done) struct names devices = {0};
    char driver[NAME_MAX + 1];
    int r = pci_find_rdma_functions(&host->sys, with_virtual, &addresses);

    if (r == 0 || r == -ENOENT)
        r = tree_list(&host->sys, &devices, DEVICE_CLASS);
    if (r < 0 && r != -ENOENT)
        return r;

    FOREACH_N (address, addresses.items, addresses.count)
        if (!find_or_add(functions, *address))
            return -ENOMEM;
    FOREACH_N (function, FUNCTION_ROWS(functions), FUNCTION_COUNT(functions))
        function->has_device = false;
    FOREACH_N (name, devices.items, devices.count)
        if (take_device(host, with_virtual, *name, functions) < 0)
            return -ENOMEM;
    FOREACH_N (function, FUNCTION_ROWS(functions), FUNCTION_COUNT(functions)) {
        pci_function_read_driver(&host->sys, function->address, driver);
        if (*driver)
            text_copy(function->driver, sizeof(function->driver), driver);
    }
    return 0;
}
