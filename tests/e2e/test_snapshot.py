"""The snapshot command, on made-up trees."""

import os
import random
import resource
import shutil
import signal
from pathlib import Path

import pytest

from support.exporter import dump, run
from support.node_files import (GIB, add_healthy_adapter, add_pci_function, make_healthy_node, pci_identity,
                                set_memory)
from support.snapshots import lasting, replay, take_snapshot
from support.sysfs import ethernet_port, infiniband_port, write


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved"


def entries(folder):
    return [Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files]


def round_trip(node, saved, *arguments):
    """The replay must equal the original with the original gone, and wherever the snapshot is moved."""
    original = dump(node.flag, *arguments)
    before = set(entries(saved.parent))
    take_snapshot(saved, node.flag, *arguments)
    assert set(entries(saved.parent)) == before | {saved, *entries(saved)}
    shutil.rmtree(node.root)
    moved = saved.rename(saved.with_name("moved"))
    for path in filter(Path.is_symlink, entries(moved)):
        assert not os.path.isabs(os.readlink(path)) and Path(os.path.realpath(path)).is_relative_to(moved)
    assert lasting(replay(moved, *arguments)) == lasting(original)
    return original, moved


@pytest.mark.parametrize("arguments", [[], ["--metrics.compat=node_exporter", "--device.virtual-functions=full"]])
def test_a_whole_node_replays_to_the_same_metrics(node, saved, arguments):
    physical = add_healthy_adapter(make_healthy_node(node, ofed=True))
    add_healthy_adapter(node, "mlx5_1", ports={1: ethernet_port(), 2: infiniband_port(state="1: DOWN")})
    node.add("mlx5_2", physical_function=physical)
    node.add("mlx4_0", driver="mlx4_core", node_desc=b"caf\xe9 \0 <b>\n")
    node.add("rxe0", driver=None, fw_ver="")
    node.write({"sys/module/mlx4_core/parameters/log_mtts_per_seg": 3})
    set_memory(node, 256 * GIB, page_size=65536)
    add_pci_function(node, "pci0000:80/0000:80:01.0", "vfio-pci", **pci_identity())
    original, _ = round_trip(node, saved, *arguments)
    assert {"hca_pcie_path_rate_bytes_per_second", "hca_device_temperature_celsius", "hca_driver_device_nodes",
            "hca_device_registerable_memory_bytes", "hca_driver_ofed_modules_available", "hca_driver_installed_info",
            "hca_pci_function_without_device", "hca_pcie_virtual_function_info"} <= set(original.types)


def test_only_what_was_read_is_copied(node, saved):
    device = add_healthy_adapter(make_healthy_node(node))
    add_healthy_adapter(node, "mlx5_1", board_id="secret")
    device.write(unknown="secret")
    write(device.pci, {"vpd": "secret", "config": "secret"})
    node.write({"etc/shadow": "secret", "proc/1/environ": "secret"})
    take_snapshot(saved, node.flag, "--device.exclude=mlx5_1", "--no-collector.temperature")
    files = [path for path in entries(saved) if path.is_file()]
    names = {path.name for path in files}
    assert "fw_ver" in names and not names & {"unknown", "vpd", "config", "temp1_input", "libibverbs.so.1.14.48.0"}
    assert not any(b"secret" in path.read_bytes() for path in files)
    assert saved.stat().st_mode & 0o777 == 0o700


def test_failed_reads_fail_again_and_are_listed(node, saved):
    device = node.add(fw_ver="9" * 600, board_id={})
    device.write_port(counters={"symbol_error": "junk", "link_downed": None})
    (device.path / "ports/1/counters/link_downed").symlink_to("link_downed")
    original, moved = round_trip(node, saved)
    assert original.get("hca_collector_errors_total", collector="device") == 2
    notes = (moved / "snapshot.txt").read_text()
    assert "mlx5_0/fw_ver: File too large" in notes and "mlx5_0/board_id: Is a directory" in notes
    assert "link_downed: Too many levels" in notes and "netlink, umad" in notes


def test_links_that_lead_out_are_brought_inside(node, saved, tmp_path):
    absolute, far, rooted = (add_healthy_adapter(node, f"mlx5_{number}") for number in range(3))
    elsewhere = tmp_path / "elsewhere"
    shutil.move(far.path, elsewhere)
    (elsewhere / "device").unlink()
    for path, target in [
        (node.devices / "mlx5_0", absolute.path),
        (node.devices / "mlx5_1", "../" * 40 + str(elsewhere)),
        (absolute.pci / "driver", "/nowhere/mlx5_core"),
        (rooted.path / "device", node.root),
        (absolute.path / "hca_type", "ports/../device/../../../../../proc/type"),
    ]:
        path.unlink()
        path.symlink_to(target)
    node.write({"proc/type": "MT4131"})
    original, _ = round_trip(node, saved)
    assert original.by("device", "hca_port_state") == {"mlx5_0": 4, "mlx5_1": 4, "mlx5_2": 4}
    assert original.labels("hca_device_info", device="mlx5_0")["hca_type"] == "MT4131"


@pytest.mark.parametrize("seed", range(8))
def test_any_tangle_of_links_replays_and_stays_inside(node, saved, tmp_path, seed):
    add_healthy_adapter(make_healthy_node(node, ofed=True))
    chance = random.Random(seed)
    for number in range(25):
        path = chance.choice(sorted(entries(node.sys)))
        if path.is_symlink() or any(map(Path.is_symlink, entries(path))):
            continue
        target = chance.choice([tmp_path, node.root, node.sys]) / f"moved{number}"
        path.rename(target)
        path.symlink_to(chance.choice([target, os.path.relpath(target, path.parent)]))
    assert round_trip(node, saved)[0].get("hca_port_state") == 4


def test_a_snapshot_of_a_snapshot_by_relative_paths_is_the_same(node, saved, tmp_path):
    add_healthy_adapter(make_healthy_node(node))
    take_snapshot(saved, node.flag)
    (tmp_path / "latest").symlink_to(saved)
    take_snapshot("again", "--path.sysfs=latest/sys/", cwd=tmp_path)
    again = tmp_path / "again"
    assert {path.relative_to(again) for path in entries(again)} == {path.relative_to(saved) for path in entries(saved)}
    assert lasting(replay(again)) == lasting(replay(saved))


def test_an_empty_node_can_be_replayed(node, saved):
    node.devices.rmdir()
    assert round_trip(node, saved)[0].get("hca_exporter_recording") == 1


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("nowhere")])
def test_nothing_is_overwritten(node, saved, make):
    make(saved)
    before = entries(saved.parent)
    result = run("snapshot", saved, node.flag)
    assert result.returncode == 1 and "It exists" in result.stderr and entries(saved.parent) == before


def test_a_missing_operand_or_parent_is_an_error(node, saved):
    assert run("snapshot", node.flag).returncode == 2
    result = run("snapshot", saved / "deeper", node.flag)
    assert result.returncode == 1 and "No such file" in result.stderr and not saved.exists()


def test_a_failed_write_is_an_error(node, saved):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    node.add()
    result = run("snapshot", saved, node.flag, preexec_fn=limit_files)
    assert result.returncode == 1 and "is incomplete: File too large" in result.stderr
    assert not (saved / "snapshot.txt").exists()
