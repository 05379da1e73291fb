"""The verdict on GPU and cloud nodes, on made-up trees. Each fault has a sound twin."""

import json

import pytest

from support.exporter import Daemon, run
from support.gpu_nodes import (ETHERNET_CLASS, NEVER_UP, NO_CARRIER, POLLING, add_bare_function, add_frontend,
                               add_management_functions, add_rail, add_rails, add_roce_rail, give_device_to_pod,
                               give_interface_to_pod, lose_device, unplug)
from support.health import config_flag, findings, health, run_beside, until_findings, until_health
from support.net_files import add_interface, add_roce_bond
from support.node_files import (add_device_nodes, add_pci_function, install_ofed, load_modules, load_ofed,
                                make_healthy_node, pci_identity, pcie_errors, pcie_link, sensors)
from support.snapshots import replay, take_snapshot
from support.switchdev import add_switchdev
from support.sysfs import infiniband_port, link, write

BARE = "0000:80:00.0"
QUICKLY = "hold: 300ms\ngrace: 0\nthresholds: {device_present: {returns: 1}}\n"


@pytest.fixture
def check(node, tmp_path):
    """The verdict of one poll without a history."""
    def ask(config=""):
        result = run("check", "--json", node.flag, config_flag(tmp_path, config))
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    return ask


def is_healthy(verdict):
    assert verdict["status"] == "healthy", verdict["summary"]
    return True


def settled(daemon):
    """The verdict once the daemon has seen the tree as it is now, and has waited out any fault."""
    daemon.after_polls(3)
    return until_health(daemon, lambda verdict: verdict["status"] != "unknown")


# Dead before we looked.

@pytest.mark.parametrize("neighbours, driver, ids, is_dead", [
    ({}, None, {}, True),
    ({}, "mlx5_core", {"device": 0x101b}, True),
    (None, None, {}, True),
    ({"kind": ETHERNET_CLASS}, "mlx5_core", {"kind": ETHERNET_CLASS}, True),
    ({"vendor": 0x1ded, "kind": ETHERNET_CLASS}, None, {"vendor": 0x1ded, "kind": ETHERNET_CLASS}, True),
    ({}, "vfio-pci", {}, False),
    ({}, None, {"device": 0xd2f2}, False),
    ({}, "mlx5_vfio_pci", {}, False),
    ({}, None, {"kind": ETHERNET_CLASS}, False),
    ({"kind": ETHERNET_CLASS}, None, {"device": 0xa2dc, "kind": ETHERNET_CLASS}, False),
])
def test_a_function_without_a_device(node, check, neighbours, driver, ids, is_dead):
    if neighbours is not None:
        add_rails(node, 2, ids=pci_identity(**neighbours))
    add_bare_function(node, driver, **ids)
    assert findings(check()) == [("device_present", "critical", BARE, None)] * is_dead


def test_a_function_that_serves_as_plain_ethernet_is_no_fault(node, check):
    add_roce_rail(node, "mlx5_0")
    add_interface(node, "eth9", add_bare_function(node, "mlx5_core", kind=ETHERNET_CLASS))
    assert is_healthy(check())


def test_a_dead_function_can_be_retired(node, tmp_path):
    add_rails(node, 2)
    add_bare_function(node)
    with Daemon(node.flag, config_flag(tmp_path)) as daemon:
        verdict = until_findings(daemon, ("device_present", "critical", BARE, None))
        assert f"hca_exporter retire {BARE}" in verdict["summary"]
        assert run_beside(daemon.folder.name, "retire", BARE).returncode == 0
        assert is_healthy(settled(daemon))


@pytest.mark.parametrize("port, words", [
    (POLLING, "still has its LID"),
    ({**POLLING, "phys_state": "4: PortConfigurationTraining"}, "still has its LID"),
    ({**NEVER_UP, "phys_state": "5: LinkUp"}, "subnet manager"),
    (NEVER_UP, None),
    ({**POLLING, "lid": "0x0"}, None),
    ({**POLLING, "phys_state": "3: Disabled"}, None),
])
def test_what_a_down_port_remembers(node, check, port, words):
    add_rail(node, "mlx5_0", port)
    verdict = check()
    assert findings(verdict) == [("port_state", "critical", "mlx5_0", 1)] * bool(words)
    assert (words or "0 of 1") in verdict["summary"]


@pytest.mark.parametrize("up, down, blamed", [(7, 1, True), (6, 2, True), (3, 1, True), (4, 4, False), (1, 1, False)])
@pytest.mark.parametrize("board_id", ["MT_0000000838", None])
def test_a_few_down_among_like_ports(node, check, up, down, blamed, board_id):
    for number in range(up + down):
        add_roce_rail(node, f"mlx5_{number}", NO_CARRIER if number >= up else None, board_id=board_id)
    assert findings(check()) == [("port_state", "warning", f"mlx5_{n}", 1) for n in range(up, up + down) if blamed]


def test_second_ports_and_other_models_are_not_alike(node, check):
    for number in range(4):
        node.add(f"mlx4_{number}", {1: infiniband_port(), 2: infiniband_port(**NEVER_UP)}, "mlx4_core", board_id="A")
    add_rails(node, 7)
    add_rail(node, "other", NEVER_UP, board_id="B")
    second = add_pci_function(node, "pci0000:80/0000:80:00.1", "mlx5_core", **pci_identity())
    write(second / "infiniband/second", {"board_id": "MT_0000000838", "ports/1": infiniband_port(**NEVER_UP)})
    link(second / "infiniband/second/device", second)
    link(node.devices / "second", second / "infiniband/second")
    assert is_healthy(check())


def test_a_slow_port_among_like_ones(node, check):
    rails = add_rails(node, 4)
    assert is_healthy(check())
    rails[2].write_port(rate="200 Gb/sec (4X HDR)")
    verdict = check()
    assert findings(verdict) == [("link_speed", "warning", "mlx5_2", 1)] and "3 of 4 like ports" in verdict["summary"]
    assert is_healthy(check("expect: {ports: [{device: mlx5_2, rate: 200G}]}"))
    for rail in rails[:2]:
        rail.write_port(rate="200 Gb/sec (4X HDR)")
    assert is_healthy(check()), "the one that is faster than its likes is no fault"


@pytest.mark.parametrize("board_id", ["MT_0000000838", None])
def test_the_odd_firmware_is_blamed_even_if_it_is_newer(node, check, board_id):
    rails = add_rails(node, 4, board_id=board_id)
    assert is_healthy(check())
    rails[1].write(fw_ver="28.43.1014")
    assert findings(check()) == [("firmware", "warning", "mlx5_1", None)]


# Roles.

def test_counts_and_rules_leave_management_functions_out_unless_they_name_them(node, check):
    add_rails(node, 4)
    bridge = add_management_functions(node)
    bridge[3].write_port(**POLLING)
    assert check()["summary"] == "4 of 4 ports active on 4 devices."
    assert is_healthy(check("expect: {devices: 4, active_ports: 4, ports: [{device: 'mlx5_*', rate: 400G}]}"))
    assert {f[0] for f in findings(check("expect: {devices: 8, active_ports: 5}"))} == {"device_present", "port_state"}
    for choice in "role: Management", "board_id: MT_0000001121", "device: mlx5_11":
        assert findings(check(f"expect: {{ports: [{{{choice}, state: active}}]}}")) == [
            ("port_state", "critical", "mlx5_11", 1)]


def test_rules_choose_by_role_and_board(node, check):
    add_rail(node, "mlx5_0")
    add_frontend(node)
    slow = [("link_speed", "warning", "mlx5_an0", 1)]
    for choice, expected in ("role: fabric", []), ("role: frontend", slow), ("board_id: 'mt_*'", []), \
                            ("board_id: MSF0000000041", slow):
        assert findings(check(f"expect: {{ports: [{{{choice}, rate: 400G}}]}}")) == expected
    assert "fabric, frontend or management" in check("expect: {ports: [{role: rail, rate: 400G}]}")["summary"]


def test_the_host_may_take_the_front_end_but_no_rail(node, tmp_path):
    rail, frontend = add_rail(node, "mlx5_0"), add_frontend(node)
    with Daemon(node.flag, config_flag(tmp_path, QUICKLY + "expect: {devices: 2, active_ports: 2}")) as daemon:
        assert is_healthy(settled(daemon))
        absence = unplug(node, frontend)
        assert is_healthy(settled(daemon))
        absence.end()
        assert is_healthy(settled(daemon))
        unplug(node, rail)
        until_health(daemon, lambda verdict: ("device_present", "critical", "mlx5_0", None) in findings(verdict))


# Pods.

@pytest.mark.parametrize("driver", ["mlx5_core", "efa", None])
def test_an_adapter_that_a_pod_has_is_not_gone(node, tmp_path, driver):
    add_device_nodes(node, add_rail(node, "mlx5_0"), ["uverbs"])
    taken = node.add("taken", driver=driver)
    add_device_nodes(node, taken, ["uverbs"])
    config = config_flag(tmp_path, QUICKLY + "expect: {devices: 2, active_ports: 2}")
    with Daemon(node.flag, config) as daemon:
        assert is_healthy(settled(daemon))
        absence = give_device_to_pod(node, taken)
        assert "taken is in a pod" in str(settled(daemon)["notes"]) and is_healthy(health(daemon))
        if driver:
            assert run("check", node.flag, config).returncode == 0
        absence.end()
        assert is_healthy(settled(daemon))
        lose_device(node, taken)
        until_health(daemon, lambda verdict: ("device_present", "critical", "taken", None) in findings(verdict))


def test_a_rule_is_met_by_an_adapter_that_a_pod_had_before_we_looked(node, check):
    rails = add_rails(node, 2)
    for rail in rails:
        add_device_nodes(node, rail, ["uverbs"])
    give_device_to_pod(node, rails[1])
    for name in "mlx5_1", rails[1].pci.name:
        rule = f"ports: [{{device: '{name}', state: active}}]"
        assert is_healthy(check(f"expect: {{devices: 2, {rule}}}"))
        assert findings(check(f"expect: {{devices: 3, {rule}}}")) == [("device_present", "critical", None, None)]
    assert findings(check("expect: {ports: [{device: mlx5_2, state: active}]}")) == [
        ("device_present", "critical", "mlx5_2", None)]
    assert check("expect: {ports: [{device: '*_0', role: frontend, state: active}]}")["status"] == "critical"


def test_a_snapshot_gets_the_same_verdict(node, tmp_path):
    rails = add_rails(node, 2)
    for device in *rails, add_frontend(node), add_switchdev(node, "rail0", planes=4, dead=[6])[0]:
        add_device_nodes(node, device, ["uverbs"])
    write(rails[0].pci, {"vpd": "SN=MT2310 SMDL=SW_MNG"})
    give_device_to_pod(node, rails[1])
    add_bare_function(node)
    take_snapshot(tmp_path / "copy", node.flag)
    replay(tmp_path / "copy")
    original, replayed = (json.loads(run("check", "--json", flag).stdout)
                          for flag in (node.flag, f"--path.sysfs={tmp_path}/copy/sys"))
    assert findings(replayed) == findings(original) == [
        ("device_present", "critical", BARE, None), ("port_state", "warning", "rail0", 6)]
    assert [path.read_text() for path in (tmp_path / "copy").rglob("vpd")] == ["SMDL=SW_MNG"]
    assert replayed["devices"] == original["devices"]


def test_an_interface_that_a_pod_has_is_neither_down_nor_flapping(node, tmp_path):
    device = add_roce_rail(node, "bnxt_re0", driver="bnxt_en")
    config = config_flag(tmp_path, QUICKLY + "expect: {active_ports: 1}")
    with Daemon(node.flag, config) as daemon:
        assert is_healthy(settled(daemon))
        device.interface.set_carrier(False)
        device.interface.write(flags="0x1002")
        absence = give_interface_to_pod(node, device)
        for state in NO_CARRIER, {"state": "4: ACTIVE", "phys_state": "5: LinkUp"}, NO_CARRIER:
            device.write_port(**state)
            assert is_healthy(settled(daemon))
        absence.end()
        assert is_healthy(settled(daemon))

        device.interface.write(flags="0x1003")
        until_health(daemon, lambda verdict: ("port_state", "critical", "bnxt_re0", 1) in findings(verdict))
        device.interface.set_carrier(True)
        device.write_port(state="4: ACTIVE", phys_state="5: LinkUp")
        until_findings(daemon)
        daemon.after_polls()
        device.interface.flap()
        until_findings(daemon, ("link_flap", "warning", "bnxt_re0", 1))


# Planes and PCIe.

@pytest.mark.parametrize("dead, blamed", [([], []), ([6], [6]), ([9, 12], [])])
def test_a_dead_plane(node, check, dead, blamed):
    add_switchdev(node, planes=4, dead=dead)
    assert findings(check()) == [("port_state", "warning", "mlx5_0", port) for port in blamed]
    assert (check("expect: {active_ports: 4}")["status"] == "critical") == bool(dead)


@pytest.mark.parametrize("planes, blamed", [(4, True), (1, False)])
def test_pcie_must_carry_all_planes_together(node, check, planes, blamed):
    device, _ = add_switchdev(node, planes=planes)
    write(device.pci, pcie_link(16, 16, 32))
    assert findings(check()) == [("pcie_link", "warning", "mlx5_0", None)] * blamed


def add_behind_switch(node, uplink, own, **root_files):
    """Returns the root port, the switch's port and the adapter's function."""
    path, functions = "pci0000:00", []
    for bus, files in enumerate([{**uplink, **root_files}, uplink, own, own]):
        path += f"/0000:{bus:02x}:00.0"
        functions.append(add_pci_function(node, path, **files))
    home = functions[3] / "infiniband/mlx5_0"
    write(home, {"ports/1": infiniband_port()})
    link(home / "device", functions[3])
    link(node.devices / "mlx5_0", home)
    return functions[0], functions[2], functions[3]


@pytest.mark.parametrize("uplink, own, words", [
    (pcie_link(16, 16, 32), pcie_link(), "its switch, from 0000:01:00.0 to 0000:00:00.0, that trained to 16 GT/s"),
    (pcie_link(16), pcie_link(32, 8, 32, 16), "link, from 0000:03:00.0 to 0000:02:00.0, that trained to 32 GT/s x8"),
    (pcie_link(16), pcie_link(), None),
])
def test_the_pcie_link_that_is_slow_is_named(node, check, uplink, own, words):
    add_behind_switch(node, uplink, own)
    verdict = check()
    assert findings(verdict) == [("pcie_link", "warning", "mlx5_0", None)] * bool(words)
    assert (words or "") in verdict["summary"]


@pytest.mark.parametrize("shared", [False, True])
def test_a_fatal_error_counts_at_a_root_port_that_serves_only_the_adapter(node, tmp_path, shared):
    root, port, _ = add_behind_switch(node, pcie_link(), {**pcie_link(), **pcie_errors()},
                                      aer_rootport_total_err_fatal=2)
    if shared:
        write(port.parent / "0000:02:01.0/0000:04:00.0", pci_identity(0x10de, 0x2330, 0x030200))
    fault = ("pcie_errors", "critical", "mlx5_0", None)
    with Daemon(node.flag, config_flag(tmp_path)) as daemon:
        assert is_healthy(settled(daemon))
        write(root, {"aer_rootport_total_err_fatal": 3})
        if shared:
            write(port, pcie_errors(correctable=1))
            daemon.until_value(1, "hca_pcie_upstream_errors_total", severity="correctable")
            assert is_healthy(settled(daemon))
            write(port, pcie_errors(fatal=1))
        until_findings(daemon, fault)


# What was exported and not judged.

def test_an_active_port_needs_a_uverbs_node_and_no_other(node, check):
    rails = add_rails(node, 2)
    add_rail(node, "spare", NEVER_UP, board_id="B")
    assert is_healthy(check()), "the first job would load the module"
    load_modules(node, ["ib_uverbs"])
    add_device_nodes(node, rails[0], ["uverbs"])
    assert findings(check()) == [("verbs_access", "critical", "mlx5_1", 1)]
    add_device_nodes(node, rails[1], ["uverbs"])
    assert is_healthy(check())


@pytest.mark.parametrize("mode, blamed", [("802.3ad", True), ("active-backup", False)])
def test_a_member_that_lacp_left_out(node, check, mode, blamed):
    _, _, members = add_roce_bond(node, mode=mode)
    assert is_healthy(check())
    members[1].write(bonding_slave={"state": "backup"})
    verdict = check()
    assert findings(verdict) == [("bond_members", "warning", "mlx5_bond_0", 1)] * blamed
    assert (f"left {members[1].name} out" in verdict["summary"]) == blamed


@pytest.mark.parametrize("lost", [0, 1])
def test_an_efa_that_lost_a_command(node, check, lost):
    node.add("rdmap0", driver="efa", hw_counters={"cmds_err": 9, "no_completion_cmds": lost})
    assert findings(check()) == [("device_responsive", "critical", "rdmap0", None)] * lost


def test_a_port_without_counters_is_named(node, tmp_path):
    node.add("mlx5_0")
    add_rail(node, "mlx5_1")
    with Daemon(node.flag, config_flag(tmp_path)) as daemon:
        assert is_healthy(settled(daemon))
        for verdict in health(daemon), json.loads(run("check", "--json", node.flag).stdout):
            said = [str(entry) for entry in verdict["not_made"] + verdict["notes"] if "counters" in str(entry)]
            assert said and all("mlx5_1:1" in entry and "mlx5_0" not in entry for entry in said)


# False findings.

@pytest.mark.parametrize("loaded, config, blamed", [
    ("25.10-1.2.2", "", False),
    ("25.10-1.2.2", "deny: {drivers: 25.10-1.2.8}", True),
    ("24.10-1.1.4", "", True),
])
def test_a_module_numbered_below_its_bundle(node, check, loaded, config, blamed):
    add_device_nodes(make_healthy_node(node), add_rail(node, "mlx5_0"))
    install_ofed(node, "OFED-internal-25.10-1.2.8")
    load_ofed(node, loaded)
    assert findings(check(config)) == [("driver", "warning", None, None)] * blamed


@pytest.mark.parametrize("kernel, blamed", [({}, False), ({"kernel": "5.14.0-362"}, True)])
def test_ofed_without_ofed_info(node, check, kernel, blamed):
    add_bare_function(make_healthy_node(node), "vfio-pci")
    install_ofed(node, **kernel)
    node.write({"usr/bin/ofed_info": None, "etc/init.d/openibd": "#!/bin/bash"})
    assert findings(check()) == [("driver", "warning", None, None)] * blamed


@pytest.mark.parametrize("label, celsius, blamed", [("Module0", 69, False), ("Module0", 70, True), ("asic", 66, True)])
def test_a_module_has_no_margin_below_its_warning_limit(node, check, label, celsius, blamed):
    write(add_rail(node, "mlx5_0").pci, sensors(critical=70, **{label: celsius}))
    assert findings(check()) == [("temperature", "warning", "mlx5_0", None)] * blamed


@pytest.mark.parametrize("driver, blamed", [("hfi1", False), ("mlx5_core", True)])
def test_omni_paths_replays_are_no_errors(node, tmp_path, driver, blamed):
    device = node.add("x0", driver=driver)
    with Daemon(node.flag, config_flag(tmp_path)) as daemon:
        assert is_healthy(settled(daemon))
        device.write_port(counters={"local_link_integrity_errors": 15})
        daemon.until_value(15, "hca_port_local_link_integrity_errors_total")
        assert {finding[0] for finding in findings(settled(daemon))} == (
            {"link_errors", "counter_saturated"} if blamed else set())
