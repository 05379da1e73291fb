"""Adds an mlx5 adapter in switchdev mode to a made-up tree."""

from support.net_files import add_bond, add_interface, add_sibling_function
from support.sysfs import ethernet_port

NO_LINK = {"state": "1: DOWN", "phys_state": "3: Disabled"}


def add_switchdev(node, name="mlx5_0", planes=1, functions=1, dead=(), bonded=False, one_function=False, **changes):
    """Each plane has a port for the adapter's own function, one for each stopped virtual one, and then its cable.

    Returns the device and the interfaces of its cables.
    """
    size = functions + 2
    cables = [size] if bonded else range(size, size * planes + 1, size)
    count = size * planes - (planes - 1) * bonded
    ports = {number: ethernet_port(gids={}, **changes, **({} if number in cables and number not in dead else NO_LINK))
             for number in range(1, count + 1)}
    device = node.add(name, ports)
    uplinks = []
    for plane in range(planes):
        function = device.pci if one_function or plane == 0 else add_sibling_function(node, device, plane)
        # Named so that neither order of names is that of the planes.
        uplinks.append(add_interface(node, f"{name}up{(plane + 1) % planes}", function, phys_port_name=f"p{plane}"))
        for number in range(functions):
            add_interface(node, f"{name}r{plane}{number}", function, phys_port_name=f"pf{plane}vf{number}",
                          operstate="down")
    if bonded:
        add_bond(node, "bond0", uplinks)
    return device, uplinks
