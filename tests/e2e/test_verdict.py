"""What must never put a bad node back in service, through the binary."""

import concurrent.futures
import json
import os
import re
import resource
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.exporter import BINARY, Daemon, run, wait_for
from support.health import config_flag, findings, health, run_beside, until_findings, until_health
from support.node_files import add_healthy_adapter, make_healthy_node, pcie_errors, pcie_link
from support.sysfs import ethernet_port, infiniband_port, link, write

UP = {"phys_state": "5: LinkUp", "state": "4: ACTIVE"}
DOWN = {"phys_state": "2: Polling", "state": "1: DOWN"}
QUICK = "hold: 0\ngrace: 0\nthresholds: {link_flap: {burst: 0}}\n"
DEAD_PORT = ("port_state", "critical", "mlx5_0", 1)
BAD_CABLE = ("link_errors", "critical", "mlx5_0", 1)
ONE_FLAP = ("link_flap", "warning", "mlx5_0", 1)
BOOT_ID = "6f1c0d5e-8a3b-4c7d-9e21-0b5a7c3d1f48"


class Machine:
    """A made-up node whose uptime runs, with a history that outlives its daemons."""

    def __init__(self, node, folder):
        self.node, self.folder, self.state = node, folder, folder / "state"
        self.boot(BOOT_ID, uptime=864000)

    def boot(self, boot_id, uptime):
        self.booted = time.monotonic() - uptime
        self.node.write({"proc/sys/kernel/random/boot_id": boot_id})

    def flags(self, config=QUICK):
        self.node.write({"proc/uptime": f"{time.monotonic() - self.booted:.2f} 0"})
        return self.node.flag, config_flag(self.folder, config), f"--state.directory={self.state}"

    def start(self, config=QUICK, **options):
        return Daemon(*self.flags(config), **options)

    def run(self, *arguments):
        return run(*arguments, *self.flags())

    def wait_until_saved(self, text):
        path = self.state / "history.json"
        wait_for(lambda: path.exists() and text in path.read_text())


@pytest.fixture
def machine(node, tmp_path):
    return Machine(node, tmp_path)


def beside(daemon, *arguments):
    return run_beside(daemon.folder.name, *arguments)


def pending(verdict):
    return [finding["check"] for finding in verdict["pending"]]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_errors_are_still_critical_after_a_restart(node, machine, how):
    device = node.add()
    with machine.start() as daemon:
        device.write_port(counters={"symbol_error": 5000})
        since = until_findings(daemon, BAD_CABLE)["findings"][0]["since"]
        machine.wait_until_saved('"critical"')
        daemon.stop(how)
    assert machine.run("check").returncode == 2
    with machine.start("") as daemon:
        verdict = health(daemon)
        assert findings(verdict) == [BAD_CABLE] and abs(verdict["findings"][0]["since"] - since) <= 2
        cleared = beside(daemon, "clear", "mlx5_0/1")
        assert (cleared.returncode, cleared.stdout.splitlines()[1]) == (0, "mlx5_0:1: forgot 5000 symbol errors.")
        daemon.stop(signal.SIGKILL)
    assert machine.run("check").returncode == 0


def test_flaps_and_errors_count_while_the_daemon_is_stopped_unless_cleared_meanwhile(node, machine):
    first, second, third = (node.add(f"mlx5_{n}") for n in range(3))
    with machine.start():
        pass
    first.write_port(counters={"symbol_error": 5000})
    for device in second, third:
        device.write_port(counters={"link_downed": 1})
    assert machine.run("clear", "mlx5_2").returncode == 0
    with machine.start() as daemon:
        assert health(daemon)["status"] != "healthy"
        verdict = until_findings(daemon, BAD_CABLE, ("link_flap", "warning", "mlx5_1", 1))
        assert "dropped its link once" in verdict["findings"][1]["message"]


def test_a_slow_link_stays_a_finding_through_a_restart_and_init(node, machine):
    device = node.add(ports={1: infiniband_port(rate="10 Gb/sec (4X SDR)")})
    rule, slow = "expect: {ports: [{rate: 400G}]}\n", [("link_speed", "warning", "mlx5_0", 1)]
    with machine.start(QUICK + rule) as daemon:
        until_findings(daemon, *slow)
    with machine.start(rule) as daemon:
        assert findings(health(daemon)) == slow
        for state in DOWN, {**UP, "state": "2: INIT"}:
            device.write_port(**state)
            wanted = "Init" if "2" in state["state"] else "Polling"
            assert findings(until_health(daemon, lambda v: v["devices"][0]["ports"][0]["state"] == wanted)) == slow


def test_a_fault_that_is_waited_out_is_unknown_and_named(node, machine):
    device = node.add()
    node.add("mlx5_1")
    with machine.start("hold: 1h\ngrace: 0") as daemon:
        device.write_port(**DOWN)
        assert until_health(daemon, pending)["cause"] == "pending"
        result = beside(daemon, "check")
        assert result.returncode == 3 and result.stdout.startswith("UNKNOWN: Too early to tell: mlx5_0:1 is down")
        assert beside(daemon, "check", "mlx5_1:1").stdout.startswith("OK: 1 of 1 port active on 1 device.")
        assert beside(daemon, "check", "mlx5_0").returncode == 3
        assert json.loads(beside(daemon, "check", "mlx5_1:2", "--json", "--wait=1h").stdout)["cause"] == "error"

        waiting = subprocess.Popen([BINARY, "check", "--wait=1m"], stdout=subprocess.PIPE, text=True,
                                   env={**os.environ, "RUNTIME_DIRECTORY": daemon.folder.name})
        assert beside(daemon, "check", "--wait=300ms").returncode == 3
        assert waiting.poll() is None
        device.write_port(**UP)
        device.write_port(counters={"link_downed": 0})
        assert waiting.communicate(timeout=60)[0].startswith("OK: ") and waiting.returncode == 0

        node.remove("mlx5_0")
        node.remove("mlx5_1")
        verdict = until_health(daemon, lambda v: not v["devices"])
        # Which of the two is named depends on whether a poll fell between their removals.
        assert verdict["status"] == "unknown" and re.match("Too early to tell: mlx5_[01] is gone", verdict["summary"])
        assert {"mlx5_0", "mlx5_1"} <= {finding["device"] for finding in verdict["pending"]}


def test_clear_leaves_a_dead_port_and_retire_ends_it(node, machine):
    device = node.add()
    with machine.start() as daemon:
        assert "is active" in beside(daemon, "retire", "mlx5_0:1").stderr
        device.write_port(**DOWN)
        until_findings(daemon, DEAD_PORT)
        assert "Still a fault: mlx5_0:1 is down" in beside(daemon, "clear", "mlx5_0:1").stdout
        assert findings(health(daemon)) == [DEAD_PORT]
        assert beside(daemon, "retire", "mlx5_0:1").returncode == 0
        assert health(daemon)["status"] == "healthy"
    with machine.start() as daemon:
        assert health(daemon)["status"] == "healthy"
        device.write_port(**UP)
        until_health(daemon, lambda v: v["devices"][0]["ports"][0]["state"] == "Active")
        device.write_port(**DOWN)
        until_findings(daemon, DEAD_PORT)


def test_flaps_stay_critical_until_a_whole_window_has_passed(node, machine):
    device = node.add()
    with machine.start() as daemon:
        device.write_port(counters={"link_downed": 1})
        until_findings(daemon, ONE_FLAP)
    machine.booted -= 11 * 3600
    with machine.start() as daemon:
        for drops in 2, 3:
            device.write_port(counters={"link_downed": drops})
            until_health(daemon, lambda v: f"flapped {drops} times" in v["summary"])
    machine.booted -= 11 * 3600
    assert machine.run("check").returncode == 2
    machine.booted -= 2 * 3600
    assert machine.run("check").returncode == 0


def test_a_grace_period_excuses_no_instability(node, machine):
    device = node.add()
    other = node.add("mlx5_1")
    machine.boot(BOOT_ID, uptime=20)
    with machine.start("hold: 0\ngrace: 1h") as daemon:
        device.write_port(counters={"link_downed": 6})
        until_findings(daemon, ONE_FLAP)
        for _ in range(3):
            node.remove("mlx5_1")
            until_health(daemon, lambda v: len(v["devices"]) == 1)
            link(node.devices / "mlx5_1", other.path)
            until_health(daemon, lambda v: len(v["devices"]) == 2)
        until_findings(daemon, ONE_FLAP, ("device_present", "warning", "mlx5_1", None))


def test_at_boot_an_adapter_that_is_not_on_the_bus_gets_no_grace(node, machine):
    make_healthy_node(node)
    lost, late = add_healthy_adapter(node, "mlx5_0"), add_healthy_adapter(node, "mlx5_1")
    with machine.start() as daemon:
        until_findings(daemon)
    for device in lost, late:
        node.remove(device.name)
        shutil.rmtree(device.path.parent)
    (node.sys / "bus/pci/devices" / lost.pci.name).unlink()
    machine.boot(BOOT_ID.replace("6", "7"), uptime=20)
    with machine.start("hold: 200ms\ngrace: 1h") as daemon:
        verdict = until_findings(daemon, ("device_present", "critical", "mlx5_0", None))
        assert ([finding["device"] for finding in verdict["pending"]], verdict["cause"]) == (["mlx5_1"], "starting")


FLOOD = """
import socket, sys, time
end, held = time.monotonic() + 60, []
while time.monotonic() < end:
    client = socket.socket(socket.AF_UNIX)
    client.connect(sys.argv[1])
    held = held[-200:] + [client]
"""


def test_a_crowded_or_paused_daemon_gives_its_verdict_or_none(node, machine):
    device = node.add()
    with machine.start() as daemon:
        device.write_port(counters={"symbol_error": 5000})
        until_findings(daemon, BAD_CABLE)
        flood = subprocess.Popen([sys.executable, "-c", FLOOD, f"{daemon.folder.name}/control.sock"])
        try:
            with concurrent.futures.ThreadPoolExecutor(4) as pool:
                statuses = list(pool.map(lambda _: beside(daemon, "check").returncode, range(24)))
            assert flood.poll() is None
        finally:
            flood.kill()
            flood.wait()
        assert set(statuses) <= {2, 3} and 2 in statuses

        daemon.process.send_signal(signal.SIGSTOP)
        try:
            result = beside(daemon, "check", "--json")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        assert (result.returncode, json.loads(result.stdout)["cause"]) == (3, "blind")


def test_a_client_that_leaves_before_its_answer_harms_nothing(node, machine):
    node.add()
    with machine.start() as daemon:
        for request in [b"clear\n", b'silence {"seconds": 1e300}\n', b"retire\n", b"check {\n", b"clear []\n"] * 4:
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(f"{daemon.folder.name}/control.sock")
                client.sendall(request)
        assert beside(daemon, "silence", "--for=0").returncode == 0
        assert health(daemon)["silences"] == []


def test_devices_that_cannot_be_listed_are_not_no_devices(node, machine):
    node.devices.rmdir()
    node.devices.symlink_to("infiniband")
    verdict = json.loads(machine.run("check", "--json").stdout)
    assert (verdict["status"], verdict["cause"]) == ("unknown", "blind") and "cannot be listed" in verdict["summary"]


def test_no_shortage_of_descriptors_passes_for_health(node, machine):
    node.add(ports={1: infiniband_port(state="2: INIT")})
    for limit in range(4, 24):
        def limit_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
        assert run("check", *machine.flags(), preexec_fn=limit_descriptors).returncode in (2, 3), limit


@pytest.mark.parametrize("spoil", [lambda text: text[:-40], lambda text: text.replace('"version": 2', '"version": 3')])
def test_a_refused_history_and_a_dead_port_are_unknown(node, machine, spoil):
    device = node.add()
    with machine.start():
        pass
    path = machine.state / "history.json"
    path.write_text(spoil(path.read_text()))
    device.write_port(**DOWN, lid="0xffff")
    assert machine.run("check").returncode == 3
    for _ in range(2):
        with machine.start() as daemon:
            verdict = health(daemon)
            assert (verdict["status"], verdict["cause"]) == ("unknown", "blind")
    assert machine.run("retire", "mlx5_0:1").returncode == 0
    assert machine.run("check").returncode == 0


def test_a_history_that_cannot_be_read_for_a_while_is_kept(node, machine):
    device = node.add()
    with machine.start() as daemon:
        device.write_port(counters={"symbol_error": 5000})
        until_findings(daemon, BAD_CABLE)
    path, kept = machine.state / "history.json", machine.folder / "kept"
    path.rename(kept)
    path.symlink_to(path.name)
    with machine.start() as daemon:
        daemon.after_polls(3)
        assert health(daemon)["status"] == "unknown" and path.is_symlink()
        assert beside(daemon, "clear").returncode == 1
        kept.rename(path)
        assert until_findings(daemon, BAD_CABLE)["notes"] == []
    assert not (machine.state / "history.json.bad").exists()


def test_pcie_is_read_again_before_it_is_blamed(node, machine):
    device = add_healthy_adapter(make_healthy_node(node))
    write(device.pci, pcie_link(lanes=4, max_lanes=16))
    with machine.start("hold: 3s\ngrace: 0\nintervals: {pcie: 1h}") as daemon:
        assert pending(health(daemon)) == ["pcie_link"]
        write(device.pci, pcie_link())
        until_findings(daemon)
        assert "pcie_link" not in daemon.log


def test_an_edit_that_cannot_be_saved_is_an_error_and_changes_nothing(node, machine):
    device = node.add()
    with machine.start() as daemon:
        device.write_port(counters={"link_downed": 1})
        until_findings(daemon, ONE_FLAP)
        machine.wait_until_saved('"warning"')
        machine.state.rename(machine.folder / "moved")
        machine.state.write_text("in the way")
        result = beside(daemon, "clear")
        assert (result.returncode, result.stdout) == (1, "") and "Nothing was changed" in result.stderr
        assert findings(health(daemon)) == [ONE_FLAP]


def test_a_silence_outlives_a_restart_and_what_it_covered_does_not_count(node, machine):
    device = node.add()
    with machine.start() as daemon:
        assert beside(daemon, "silence", "mlx5_0:1").returncode == 2
        assert "No check is called" in beside(daemon, "silence", "--for=2h", "--check=flap").stderr
        assert beside(daemon, "silence", "mlx5_0:1", "--for=2h", "--reason=leaf-01 \x1b[2J").returncode == 0
        daemon.stop(signal.SIGKILL)
    with machine.start() as daemon:
        device.write_port(counters={"link_downed": 1})
        verdict = until_health(daemon, lambda v: v["silenced"])
        assert (verdict["status"], verdict["silenced"][0]["reason"]) == ("healthy", "leaf-01 \\x1b[2J")
        assert abs(verdict["silences"][0]["until"] - time.time() - 7200) < 120
        assert re.search(r"^Silence: every check on mlx5_0:1 until 2", beside(daemon, "check").stdout, re.M)
    machine.booted -= 3 * 3600
    with machine.start() as daemon:
        daemon.after_polls()
        verdict = health(daemon)
        assert (verdict["status"], verdict["silenced"], verdict["silences"]) == ("healthy", [], [])


def test_a_suggested_command_can_be_pasted(node, machine):
    device = node.add("a b;$(c)[0]")
    with machine.start() as daemon:
        device.write_port(**DOWN)
        command = re.search(r"run '(hca_exporter .*)' if", until_health(daemon, findings)["summary"])[1]
        assert shlex.split(command) == ["hca_exporter", "retire", "a b;$(c)[0]:1"]
        assert beside(daemon, *shlex.split(command)[1:]).returncode == 0


def test_what_is_not_checked_is_named(node, machine):
    node.add("mlx5_0", {1: infiniband_port(), 2: ethernet_port()})
    assert re.search(r"^Not checked: link_speed on mlx5_0:1, mlx5_0:2 \(", machine.run("check").stdout, re.M)


def test_a_history_of_version_1_opens_whole(node, machine):
    """The file was written by release 0.1.0 (e1b5f0d), in the lab."""
    stored = Path(__file__).with_name("stored") / "history-1.json"
    old = json.loads(stored.read_text())
    machine.state.mkdir()
    shutil.copy(stored, machine.state / "history.json")
    machine.boot(old["boot_id"], uptime=old["uptime"] + 3600)
    first, second, third = old["devices"]
    dead = node.add(first["device"], {1: infiniband_port(**DOWN, lid="0xffff")}, node_guid=first["node_guid"])
    write(dead.pci, pcie_errors())
    node.add(second["device"], node_guid=second["node_guid"])

    for _ in range(2):
        with machine.start() as daemon:
            verdict = until_health(daemon, lambda v: len(v["findings"]) == 4)
            said = {finding["check"]: finding["message"] for finding in verdict["findings"]}
            assert verdict["notes"] == [] and {finding[1] for finding in findings(verdict)} == {"critical"}
            assert said["pcie_errors"].startswith("mlx5_0 ") and said["device_present"].startswith("mlx5_2 is gone")
            assert f"Last cabled to {first['ports'][0]['peer']}." in said["port_state"]
            assert said["link_flap"].startswith("mlx5_1:1 flapped 3 times in 12 h (3 link drops)")
        assert json.loads((machine.state / "history.json").read_text())["version"] == 2
    machine.booted -= 11 * 3600
    assert {finding[0] for finding in findings(json.loads(machine.run("check", "--json").stdout))} == {
        "port_state", "device_present"}
