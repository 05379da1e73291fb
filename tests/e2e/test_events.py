"""The record of events, through the binary."""

import concurrent.futures
import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.events import events, matching, until_event
from support.exporter import BINARY, Daemon, run, wait_for
from support.health import config_flag, health, run_beside, until_findings

STORED = Path(__file__).parent / "stored/events-1.jsonl"
DOWN = {"phys_state": "2: Polling", "state": "1: DOWN"}
INCIDENT = {"req_transport_retries_exceeded": 8, "local_ack_timeout_err": 5000, "port_xmit_discards": 60000}
HEADER = STORED.read_text().splitlines(keepends=True)[0]


@pytest.fixture
def state(tmp_path):
    (tmp_path / "state").mkdir()
    return tmp_path / "state"


@pytest.fixture
def start(node, state, tmp_path):
    return lambda **options: Daemon(node.flag, config_flag(tmp_path), f"--state.directory={state}", **options)


def command(state, *arguments):
    return run("events", f"--state.directory={state}", *arguments, env={**os.environ, "TZ": "UTC"})


def saved(state, *arguments):
    result = command(state, "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["events"]


def kinds(listed):
    return [event["kind"] for event in listed]


def test_an_incident_outlives_a_kill_and_drains_nothing(node, state, start):
    device = node.add()
    with start(umask=0o077) as daemon:
        device.write_port(hw_counters={"req_transport_retries_exceeded": 8, "local_ack_timeout_err": 5000},
                          counters={"port_xmit_discards": 60000})
        event = until_event(daemon, "errors", "IBV_WC_RETRY_EXC_ERR", counters=INCIDENT, device="mlx5_0", port=1)
        assert health(daemon)["status"] == "healthy" and daemon.log.count(event["message"]) == 1
        wait_for(lambda: event in saved(state))
        wait_for(lambda: "60000" in (state / "events-seen.json").read_text())
        daemon.stop(signal.SIGKILL)
    assert (state / "events.jsonl").stat().st_mode & 0o777 == 0o644
    assert event["message"] in command(state, "--since=5m", "mlx5_0:1").stdout

    device.write_port(counters={"link_downed": 2})
    device.write(fw_ver="28.99.1000")
    with start() as daemon:
        until_event(daemon, "link_down", "2 times while the daemon was stopped")
        until_event(daemon, "firmware", to="28.99.1000")
        until_event(daemon, "started", "cut short")
        until_event(daemon, "finding", check="link_flap")
    with start() as daemon:
        daemon.after_polls()
        assert "link_flap" not in daemon.log
    listed = kinds(saved(state))
    assert [listed.count(kind) for kind in ("errors", "link_down", "link_up", "finding", "started")] == [1, 1, 1, 1, 3]


def test_commands_are_recorded_with_or_without_the_daemon_and_text_stays_text(node, state, start):
    node.add()
    with start() as daemon:
        result = run_beside(daemon.folder.name, "silence", "mlx5_0/1", "--for=1h", "--reason=a\x1b[2J\n\"b")
        assert result.returncode == 0
        assert until_event(daemon, "silenced", device="mlx5_0", port=1)["reason"] == 'a\\x1b[2J\\x0a"b'
    assert run("clear", node.flag, f"--state.directory={state}").returncode == 0
    assert kinds(saved(state)) == ["started", "silenced", "stopped", "cleared"]
    text = command(state).stdout
    assert len(text.splitlines()) == 4 and "\x1b" not in text


def test_a_file_of_version_1_is_read_and_filtered(state):
    shutil.copy(STORED, state / "events.jsonl")
    assert kinds(saved(state)) == ["started", "errors", "link_down", "link_up", "firmware"]
    burst, = saved(state, "--since=2027-01-04 03:14", "--until=03:30")
    assert (burst["counters"], burst["jobs"]) == ({"local_ack_timeout_err": 5000}, ["slurm:4711"])
    assert kinds(saved(state, "--since=1799032330", "--until=1799032330", "3b:00.0")) == ["link_down"]
    assert kinds(saved(state, "mlx5_0:2")) == ["started", "firmware"]
    assert command(state, "mlx5_1").stdout.splitlines()[1] == (
        "2027-01-04 03:12:10 UTC  link_down       mlx5_1:1 lost its link, and is Polling.")
    assert "no event at any time is about 'mlx5_9'" in command(state, "mlx5_9").stderr
    assert command(state, "--until=2020-01-01").stdout == "No events until 2020-01-01 23:59:59 UTC.\n"
    refused = command(state, "--since=3")
    assert (refused.returncode, refused.stdout) == (2, "") and "ambiguous" in refused.stderr


def test_http_has_the_same_filters(node, state, start):
    shutil.copy(STORED, state / "events.jsonl")
    with start() as daemon, concurrent.futures.ThreadPoolExecutor(6) as pool:
        query = "?since=2027-01-04T03:00Z&until=2027-01-04T03:12:15Z&device=mlx5_1:1"
        assert {tuple(kinds(listed)) for listed in pool.map(events, [daemon] * 30, [query] * 30)} == {("link_down",)}
        for query in "since=3", "until=%1b<b>", "sinse=1h", "since=1h&until=2h", "device=" + "x" * 300:
            response = daemon.get("/events?" + query)
            assert response.status == 400 and b"\x1b" not in response.body
            assert response.getheader("Content-Type").startswith("text/plain")


@pytest.mark.parametrize("text, problem", [("rubbish\n", "damaged"), (HEADER.replace("1", "2"), "newer version")])
def test_a_file_that_is_not_ours_is_refused_and_set_aside(node, state, start, text, problem):
    (state / "events.jsonl").write_text(text)
    (state / "events-seen.json").write_text(text)
    refused = command(state)
    assert refused.returncode == 1 and problem in refused.stderr
    with start():
        pass
    assert (state / "events.jsonl.bad").read_text() == text and kinds(saved(state)) == ["started", "stopped"]


def test_a_noisy_port_fills_the_file_and_pushes_out_only_its_own(node, state, start):
    noise = '{"id":%d,"time":%d,"kind":"link_down","port":1,"device":"noisy","message":"%s"}\n'
    lines = "".join(noise % (n, 1799040000 + n, "x" * 900) for n in range(1, 3300))
    (state / "events.jsonl").write_text(STORED.read_text() + lines + '{"id":5,"time":17')
    with start() as daemon:
        wait_for(lambda: (state / "events.jsonl").stat().st_size <= 2 << 20)
        listed = events(daemon)
    assert {"errors", "link_up", "firmware"} < set(kinds(listed)) and matching(listed, "link_down", device="mlx5_1")
    kept = [event["id"] for event in matching(listed, "link_down", device="noisy")]
    assert len(kept) > 2000 and kept == list(range(3300 - len(kept), 3300))


def test_a_full_disk_loses_neither_the_verdict_nor_the_events(node, tmp_path):
    device = node.add()
    # Python ignores SIGXFSZ, and so then does the daemon: past the limit, its writes fail as on a full disk.
    with Daemon(node.flag, config_flag(tmp_path), restore_signals=False) as daemon:
        folder = Path(daemon.folder.name)
        wait_for((folder / "events-seen.json").exists)
        limits = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, ((folder / "events.jsonl").stat().st_size + 20, limits[1]))
        device.write_port(**DOWN)
        until_findings(daemon, ("port_state", "critical", "mlx5_0", 1))
        until_event(daemon, "finding", check="port_state")
        assert "mlx5_0:1 lost its link" in run_beside(folder, "events", node.flag).stdout
        assert kinds(saved(folder)) == ["started"]
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, limits)
        assert daemon.stop() == 0
        assert kinds(saved(folder)) == ["started", "link_down", "finding", "stopped"]


def test_a_log_that_nobody_reads_holds_nothing_up(node, state, tmp_path):
    device = node.add()
    reader, writer = os.pipe()
    os.write(writer, b"x" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    arguments = [node.flag, f"--state.directory={state}", "--poll.interval=100ms", "--web.listen-address=127.0.0.1:0"]
    with subprocess.Popen([BINARY, *arguments], stderr=writer, env={"RUNTIME_DIRECTORY": str(tmp_path)}) as process:
        try:
            wait_for((state / "events-seen.json").exists)
            began = time.time()
            device.write_port(**DOWN)
            wait_for(lambda: matching(saved(state, f"--since={began}"), "link_down"))
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
            os.close(reader)
            os.close(writer)
