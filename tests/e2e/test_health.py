"""The running daemon's verdict, its socket, its history and its configuration."""

import contextlib
import json
import signal
import socket
from pathlib import Path

import pytest

from support.exporter import PATIENCE, Daemon, run, wait_for
from support.health import AT_ONCE, config_flag, findings, health, run_beside, until_findings, until_health
from support.node_files import add_healthy_adapter, make_healthy_node
from support.sysfs import link
from support.tools import assert_promtool_accepts

# Written in this order, so that the first poll to find the port down finds all of it.
DOWN = {"phys_state": "2: Polling", "state": "1: DOWN", "lid": "0xffff"}
DEAD_PORT = ("port_state", "critical", "mlx5_0", 1)


@pytest.fixture
def start(node, tmp_path):
    """Starts a daemon whose history outlives it."""
    def start(*arguments, config=AT_ONCE, **options):
        return Daemon(node.flag, config_flag(tmp_path, config), f"--state.directory={tmp_path}/state", *arguments,
                      **options)
    return start


def wait_until_saved(path):
    wait_for(lambda: path.exists() and "was_active" in path.read_text())


def connect(daemon):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(PATIENCE)
    client.connect(f"{daemon.folder.name}/control.sock")
    return client


def test_metrics_health_check_and_the_log_show_one_verdict(node, start):
    device = node.add()
    with start() as daemon:
        assert run_beside(daemon.folder.name, "check").stdout.startswith("OK: 1 of 1 port active on 1 device.\n")
        device.write_port(**DOWN)
        verdict = until_findings(daemon, DEAD_PORT)
        result = run_beside(daemon.folder.name, "check", "--json")
        metrics = daemon.scrape()

        assert (result.returncode, json.loads(result.stdout)) == (2, verdict)
        assert daemon.get("/health").getheader("Content-Type") == "application/json"
        assert metrics.get("hca_check_status", check="port_state", device="mlx5_0", port=1) == 2
        assert metrics.get("hca_check_verdict") == 2
        assert_promtool_accepts(metrics.text)
        assert daemon.get("/-/healthy").status == 200

        assert run_beside(daemon.folder.name, "clear", "mlx5_0:2").returncode == 1
        assert run_beside(daemon.folder.name, "retire", "mlx5_0:1").returncode == 0
        assert daemon.scrape().get("hca_check_verdict") == 0
        assert daemon.log.count(verdict["summary"]) == 1 and "port_state on mlx5_0:1 has no finding" in daemon.log


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_port_that_died_meanwhile_is_found_after_a_restart(node, start, tmp_path, how):
    device = node.add()
    state = f"--state.directory={tmp_path}/state"
    with start() as daemon:
        wait_until_saved(tmp_path / "state/history.json")
        daemon.stop(how)
    device.write_port(**DOWN)
    with start() as daemon:
        assert findings(health(daemon)) == [DEAD_PORT]
        assert "holds the history" in run("clear", node.flag, state).stderr

    assert run("check", node.flag).returncode == 0
    assert run("check", node.flag, state).returncode == 2
    assert run("clear", node.flag, state, "mlx5_9").returncode == 1
    assert run("retire", node.flag, state, device.pci.name).returncode == 0
    with start() as daemon:
        assert health(daemon)["status"] == "healthy"


def test_what_the_node_collectors_read_reaches_the_checks(node, start):
    make_healthy_node(node)
    kept, given_away = add_healthy_adapter(node, "mlx5_0"), add_healthy_adapter(node, "mlx5_1")
    with start(config="grace: 0\nhold: 1h") as daemon:
        made = daemon.scrape().series("hca_check_status")
        assert {labels["check"] for labels, _ in made} >= {"pcie_link", "pcie_errors", "temperature", "driver"}
        assert {value for _, value in made} == {0}

        (given_away.pci / "driver").unlink()
        link(given_away.pci / "driver", node.sys / "bus/pci/drivers/vfio-pci")
        for device in kept, given_away:
            node.remove(device.name)
            device.path.parent.rename(node.root / device.name)
        until_health(daemon, lambda verdict: not verdict["devices"]
                     and [finding["device"] for finding in verdict["pending"]] == ["mlx5_0"])


def test_a_recording_of_a_young_node_is_not_taken_to_boot_again(node, start):
    node.add().write_port(state="2: INIT")
    node.write({"proc/uptime": "600.00 10.00"})
    with start(config="hold: 0") as daemon:
        assert findings(health(daemon)) == [DEAD_PORT]


def test_what_a_killed_save_left_behind_is_removed(node, start, tmp_path):
    (tmp_path / "state").mkdir()
    for name in "history.json.unfinished-a1B2c3", "history.json.backup":
        (tmp_path / "state" / name).write_text("{")
    with start():
        assert not (tmp_path / "state/history.json.unfinished-a1B2c3").exists()
        assert (tmp_path / "state/history.json.backup").exists()


def test_a_steady_daemon_does_not_write(node, start, tmp_path):
    node.add()
    path = tmp_path / "state/history.json"
    with start() as daemon:
        wait_until_saved(path)
        before = path.stat()
        daemon.after_polls(4)
        assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("contents, reason", [('{"version": 1, "dev', "damaged"), ('{"version": 3}', "version")])
def test_a_bad_history_is_reported_and_kept_aside(node, start, tmp_path, contents, reason):
    node.add()
    (tmp_path / "state").mkdir()
    (tmp_path / "state/history.json").write_text(contents)
    with start() as daemon:
        verdict = health(daemon)
        assert verdict["status"] == "healthy" and reason in verdict["notes"][0] and reason in daemon.log
    assert (tmp_path / "state/history.json.bad").read_text() == contents
    assert json.loads((tmp_path / "state/history.json").read_text())["devices"][0]["device"] == "mlx5_0"


def test_folders_that_cannot_be_used_are_named_once(node, start, tmp_path):
    device = node.add()
    (tmp_path / "state").write_text("in the way")
    with start(env={"RUNTIME_DIRECTORY": str(tmp_path / "state")}) as daemon:
        device.write_port(**DOWN)
        until_findings(daemon, DEAD_PORT)
        until_health(daemon, lambda verdict: "cannot be saved" in "".join(verdict["notes"]))
        daemon.stop()
        assert (daemon.log.count("cannot be saved"), daemon.log.count("no socket")) == (1, 1)


def test_a_recording_leaves_the_machines_own_folders_alone(node):
    node.add()
    with Daemon(node.flag, env={"STATE_DIRECTORY": "", "RUNTIME_DIRECTORY": ""}) as daemon:
        daemon.after_polls()
        assert not [path for path in daemon.descriptors() if "history" in path]
        sockets = Path("/proc/net/unix").read_text().splitlines()
        assert not [line for line in sockets if "control.sock" in line
                    and f"socket:[{line.split()[6]}]" in daemon.descriptors()]
        assert health(daemon)["notes"] == [] and "no socket" not in daemon.log


def test_a_second_daemon_takes_nothing_from_the_first(node, start):
    node.add()
    with start() as first:
        with start("--device.exclude=.", env={"RUNTIME_DIRECTORY": first.folder.name}) as second:
            assert "another hca_exporter has it" in second.log
        assert run_beside(first.folder.name, "check").returncode == 0


def test_the_socket_of_a_crashed_daemon_is_taken_over(node, start, tmp_path):
    node.add()
    for _ in range(2):
        with start(env={"RUNTIME_DIRECTORY": str(tmp_path)}) as daemon:
            assert json.loads(run_beside(tmp_path, "check", "--json").stdout)["source"] == "daemon"
            daemon.stop(signal.SIGKILL)


def test_idle_and_confused_clients_lock_nobody_out(node, start):
    for number in range(300):
        node.add(f"rxe{number}", {1: {"state": "4: ACTIVE", "phys_state": "5: LinkUp"}}, driver=None)
    with start(interval="5s") as daemon, contextlib.ExitStack() as clients:
        for request in [b"", b"check", b"check\n", b"x" * 4000, b"\0\xff\n"] * 10:
            clients.enter_context(connect(daemon)).sendall(request)
        result = run_beside(daemon.folder.name, "check", "--json")
        verdict = json.loads(result.stdout)
        assert (result.returncode, verdict["source"], len(verdict["devices"])) == (0, "daemon", 300)


def test_reload(node, start, tmp_path):
    node.add()
    slow = ("link_speed", "warning", "mlx5_0", 1)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE)

        def reload(text):
            config_flag(tmp_path, text)
            daemon.process.send_signal(signal.SIGHUP)
            assert systemd.recv(200).startswith(b"RELOADING=1\nMONOTONIC_USEC=")
            assert systemd.recv(200) == b"READY=1"
            return health(daemon), daemon.scrape().get("hca_exporter_config_last_reload_successful")

        with start(env={"NOTIFY_SOCKET": str(tmp_path / "notify")}) as daemon:
            assert systemd.recv(200) == b"READY=1"
            verdict, loaded = reload(AT_ONCE + "expect: {ports: [{rate: 800G}]}")
            assert (findings(verdict), loaded) == ([slow], 1)

            verdict, loaded = reload("expect:\n  prots: []")
            assert (findings(verdict), loaded) == ([slow], 0)
            assert "config.yml:2: prots: unknown key" in verdict["notes"][0] and verdict["notes"][0] in daemon.log

            verdict, loaded = reload("expect: {ports: [{rate: 800G}]}\nsilences: [{check: link_speed, reason: Soon}]")
            assert (verdict["status"], verdict["notes"], loaded) == ("healthy", [], 1)
            assert verdict["silenced"][0]["reason"] == "Soon"


def test_a_collector_keeps_its_configured_interval(node, start, tmp_path):
    device = node.add()
    with start(config="intervals: {hw_counters: 24h}") as daemon:
        device.write_port(hw_counters={"out_of_buffer": 5})
        assert daemon.after_polls(3).get("hca_port_hw_out_of_buffer_total") == 0
        config_flag(tmp_path, "")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.until_value(5, "hca_port_hw_out_of_buffer_total")


def test_a_bad_configuration_stops_the_start(node, tmp_path):
    result = run(node.flag, config_flag(tmp_path, "grace: 5"), "--web.listen-address=127.0.0.1:0")
    assert result.returncode == 2 and "config.yml:1: grace: " in result.stderr
