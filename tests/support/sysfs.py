"""Builds made-up sysfs trees, laid out and formatted as the kernel's are."""

import os
from pathlib import Path

ERROR_COUNTERS = """
    symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors
    port_rcv_switch_relay_errors port_xmit_discards port_xmit_constraint_errors port_rcv_constraint_errors
    local_link_integrity_errors excessive_buffer_overrun_errors VL15_dropped port_xmit_wait""".split()
TRAFFIC_COUNTERS = "port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets".split()
CAST_COUNTERS = "unicast_rcv_packets unicast_xmit_packets multicast_rcv_packets multicast_xmit_packets".split()
STANDARD_COUNTERS = ERROR_COUNTERS + TRAFFIC_COUNTERS + CAST_COUNTERS
MLX5_COUNTERS = """
    rx_write_requests rx_read_requests rx_atomic_requests rx_dct_connect out_of_buffer out_of_sequence
    duplicate_request rnr_nak_retry_err packet_seq_err implied_nak_seq_err local_ack_timeout_err
    resp_local_length_error resp_cqe_error req_cqe_error req_remote_invalid_request req_remote_access_errors
    resp_remote_access_errors resp_cqe_flush_error req_cqe_flush_error req_transport_retries_exceeded
    req_rnr_retries_exceeded roce_adp_retrans roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps
    roce_slow_restart_trans rp_cnp_ignored rp_cnp_handled np_ecn_marked_roce_packets np_cnp_sent
    rx_icrc_encapsulated""".split()


def zeros(names):
    return dict.fromkeys(names, 0)


def write(folder, files):
    """A dict becomes a folder, bytes go in as they are, None deletes, and anything else gets a final newline."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        path = folder / name
        if isinstance(value, dict):
            write(path, value)
        elif value is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            # By a rename, because a reader must not see the file empty in between, as it never does in sysfs.
            unfinished = next(p for p in path.parents if (p / ".scratch").is_dir()) / ".scratch" / "file"
            unfinished.write_bytes(value if isinstance(value, bytes) else os.fsencode(f"{value}\n"))
            unfinished.rename(path)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    target.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def infiniband_port(**changes):
    """An active mlx5 port. A change of None leaves that file or folder out."""
    port = {
        "state": "4: ACTIVE",
        "phys_state": "5: LinkUp",
        "link_layer": "InfiniBand",
        "rate": "400 Gb/sec (4X NDR)",
        "lid": "0x1f",
        "sm_lid": "0x1",
        "counters": zeros(STANDARD_COUNTERS),
        "hw_counters": {"lifespan": 10, **zeros(MLX5_COUNTERS)},
    }
    return {**port, **changes}


def ethernet_port(**changes):
    return infiniband_port(**{"link_layer": "Ethernet", "rate": "100 Gb/sec (4X EDR)", "lid": "0x0",
                              "sm_lid": "0x0", **changes})


class Device:
    def __init__(self, name, path, pci):
        self.name, self.path, self.pci = name, path, pci

    def write(self, **files):
        write(self.path, files)

    def write_port(self, number=1, /, **files):
        write(self.path / "ports" / str(number), files)


class Node:
    """ROOT/sys, with room for ROOT/proc and the rest of a root beside it."""

    def __init__(self, root):
        self.root = Path(root)
        self.sys = self.root / "sys"
        self.devices = self.sys / "class/infiniband"
        self.flag = f"--path.sysfs={self.sys}"
        self.devices.mkdir(parents=True, exist_ok=True)
        (self.root / ".scratch").mkdir(exist_ok=True)
        self._added = 0

    def write(self, files):
        write(self.root, files)

    def add(self, name="mlx5_0", ports=None, driver="mlx5_core", physical_function=None, **files):
        """Adds an adapter behind a root port of its own; with no driver, a software device."""
        self._added += 1
        domain, bus = self._added // 255, self._added % 255 or 255
        pci = None
        if driver:
            bridge = f"{domain:04x}:00:{bus // 8:02x}.{bus % 8}"
            pci = self.sys / f"devices/pci{domain:04x}:00/{bridge}/{domain:04x}:{bus:02x}:00.0"
            write(pci, {"numa_node": 0})
            link(pci / "driver", self.sys / "bus/pci/drivers" / driver)
            link(self.sys / "bus/pci/devices" / pci.name, pci)
        if physical_function:
            link(pci / "physfn", physical_function.pci)
        path = (pci or self.sys / "devices/virtual") / "infiniband" / name
        identity = {"node_type": "1: CA", "node_guid": f"0002:c903:0001:{self._added:04x}"}
        if driver and driver.startswith("mlx"):
            identity.update(fw_ver="28.39.1002", board_id="MT_0000000838", hca_type="MT4129")
        ports = {1: infiniband_port()} if ports is None else ports
        write(path, {**identity, **files, "ports": {str(number): port for number, port in ports.items()}})
        if pci:
            link(path / "device", pci)
        link(self.devices / name, path)
        return Device(name, path, pci)

    def remove(self, name):
        (self.devices / name).unlink()
