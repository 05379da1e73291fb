"""Against agents that we did not write: ibsim's, on a fabric that OpenSM has configured."""

import subprocess

import pytest

import simfw
from iblinkinfo import best_and_peer, enabled_by_smpquery, exported_mode, link_line
from pma_names import DISCARD_DETAILS, ERRORS, RECEIVE_DETAILS, TRAFFIC, exported, printed
from simfw import Speed, fields, run
from support.exporter import dump, wait_for

# Each node's link: as ibsim's file gives it, and its speed.
LINKS = {"HCA-1": ("w=1 s=2", Speed.DDR), "HCA-2": ("w=2 s=4 e=2", Speed.EDR), "HCA-3": ("w=16 s=4 e=4", Speed.HDR)}
SETTINGS = [(attribute, field) for attribute, rows in [
    ("PortCounters", ERRORS), ("PortRcvErrorDetails", RECEIVE_DETAILS), ("PortXmitDiscardDetails", DISCARD_DETAILS)]
    for _, field, _ in rows]


@pytest.fixture
def fabric(tmp_path, monkeypatch):
    switch = "".join(f'[{port}] "{node}"[1] {link}\n' for port, (node, (link, _)) in enumerate(LINKS.items(), 2))
    nodes = "".join(f'\nHca 1 "{node}"\n[1] "leaf 9"[{port}] {link}\n'
                    for port, (node, (link, _)) in enumerate(LINKS.items(), 2))
    (tmp_path / "net").write_text(f'Switch 8 "leaf 9"\n{switch}{nodes}')
    monkeypatch.chdir(tmp_path)
    with open("log", "w") as log, subprocess.Popen(["stdbuf", "-oL", "ibsim", "-s", "net"], stdin=subprocess.PIPE,
                                                   stdout=log, stderr=log, text=True) as ibsim:
        try:
            wait_for(lambda: "simulator ready" in (tmp_path / "log").read_text())
            yield ibsim
        finally:
            ibsim.kill()
            print((tmp_path / "log").read_text())


def test_values_agree_with_the_tools(fabric, monkeypatch):
    # ibsim stands in for umad only, so a simulated adapter of the same name supplies sysfs and netlink.
    (device,) = simfw.load()
    run("rdma", "dev", "set", device.name, "name", "ibsim0")
    monkeypatch.setenv("LD_PRELOAD", "/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so")
    for name in "OSM_TMP_DIR", "OSM_CACHE_DIR":
        monkeypatch.setenv(name, ".")
    monkeypatch.setenv("SIM_HOST", "HCA-1")
    run("opensm", "--once", "--log_file", "opensm.log")
    for place, (attribute, field) in enumerate(SETTINGS):
        print(f'PerformanceSet "HCA-3"[1] {attribute}.{field}={place + 1}', file=fabric.stdin, flush=True)

    for node, (_, speed) in LINKS.items():
        monkeypatch.setenv("SIM_HOST", node)
        device.set(speed=speed, lid=int(fields("smpquery", "-D", "pi", "0", "1")["Lid"]))
        before = printed(fields("perfquery", "-x"), TRAFFIC)
        metrics = dump("--path.sysfs=/sys/.")  # a spelling that ibsim does not redirect
        best, peer = best_and_peer(link_line(node=node))
        assert exported_mode(metrics, "best") == best
        assert exported_mode(metrics, "enabled") == enabled_by_smpquery(peer["peer_port"])
        assert metrics.get("hca_port_peer_info", **peer) == 1

    assert exported(metrics, ERRORS) == printed(fields("perfquery"), ERRORS)
    assert metrics.get("hca_port_symbol_errors_total") == 1
    for option, family, rows in ("-E", "receive_error", RECEIVE_DETAILS), ("-D", "transmit_discard", DISCARD_DETAILS):
        assert metrics.by("cause", f"hca_port_{family}_details_total") == printed(fields("perfquery", option), rows)
    # ibsim counts queries that cross the link as traffic.
    after = printed(fields("perfquery", "-x"), TRAFFIC)
    assert all(0 < before[name] <= value <= after[name] for name, value in exported(metrics, TRAFFIC).items())
