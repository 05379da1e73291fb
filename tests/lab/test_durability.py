"""A stepped clock, a full disk and kill -9 lose no stored history. LAB_KILLS=50 is the full run."""

import contextlib
import errno
import json
import os
import random
import signal
import socket
import threading
import time

import pytest

import simfw
from simfw import State, run
from support.exporter import Daemon, wait_for
from support.health import config_flag, findings, health, until_health

KILLS = int(os.environ.get("LAB_KILLS", 4))
DAY = 86400
FLAP, DEAD_PORT = ("link_flap", "warning", "mlx5_0", 1), ("port_state", "critical", "mlx5_1", 1)
BYTES = "hca_port_transmit_bytes_total"


class Node:
    """mlx5_0 has flapped and mlx5_1 has died, which only the history can tell. mlx5_2 is sound."""

    def __init__(self, folder):
        self.state = folder / "state"
        self.flags = config_flag(folder), f"--state.directory={self.state}"
        self.devices = simfw.load(3)

    def start(self, **options):
        return Daemon(*self.flags, interval="200ms", **options)

    def stored(self):
        """Each device's count of drops from which the link came back, if its port is remembered."""
        def drops(port):
            flaps = port["checks"].get("link_flap", {}).get("state", {}).get("flaps", [])
            return sum(flap["drops"] for flap in flaps if flap.get("confirmed"))

        devices = json.loads((self.state / "history.json").read_text())["devices"]
        return {device["device"]: drops(port) for device in devices for port in device["ports"]}

    def saved_at(self):
        return (self.state / "history.json").stat().st_mtime_ns

    def make_history(self):
        with self.start() as daemon:
            daemon.after_polls()
            self.devices[0].flap()
            self.devices[1].set(state=State.DOWN)
            self.until_both_are_found(daemon)

    def until_both_are_found(self, daemon):
        return until_health(daemon, lambda verdict: sorted(findings(verdict)) == [FLAP, DEAD_PORT])


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    node.state.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1m", "state", str(node.state))
    try:
        node.make_history()
        yield node
    finally:
        run("umount", str(node.state))


@contextlib.contextmanager
def clock_stepped(seconds):
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)
    try:
        yield
    finally:
        time.clock_settime(time.CLOCK_REALTIME, time.time() - seconds)


def test_a_clock_step_neither_ages_the_history_nor_stops_the_polls(node):
    def assert_sound(daemon, words):
        node.devices[2].set(port_xmit_data=words)
        daemon.until_value(4 * words, BYTES, device="mlx5_2")
        metrics = daemon.after_polls(2, "counters")
        assert sorted(findings(health(daemon))) == [FLAP, DEAD_PORT]
        assert all(0 <= value < 60 for _, value in metrics.series("hca_collector_duration_seconds"))
        assert metrics.get("hca_port_link_downed_total", device="mlx5_0") == 1

    # Both are far longer than a flap is remembered.
    for turn, step in enumerate([30 * DAY, -30 * DAY]):
        with node.start() as daemon:
            with clock_stepped(step):
                assert_sound(daemon, 10 * turn + 1)
                stamp = daemon.scrape().get("hca_collector_last_success_timestamp_seconds", collector="counters",
                                            device="mlx5_2")
                assert abs(stamp - time.time()) < 60
                daemon.stop()
        # The file was saved on the wrong clock.
        with node.start() as daemon:
            assert_sound(daemon, 10 * turn + 2)


def test_a_full_disk_keeps_the_stored_history_and_says_so(node):
    before = (node.state / "history.json").read_bytes()
    with pytest.raises(OSError) as failure:
        (node.state / "filler").write_bytes(bytes(2**21))
    assert failure.value.errno == errno.ENOSPC

    with node.start() as daemon:
        daemon.after_polls()
        node.devices[2].flap()
        verdict = until_health(daemon, lambda verdict: len(findings(verdict)) == 3
                               and "No space left" in "".join(verdict["notes"]))
        assert {FLAP, DEAD_PORT} < set(findings(verdict))
        assert (node.state / "history.json").read_bytes() == before
        assert daemon.log.count("history cannot be saved") == 1
        (node.state / "filler").unlink()
    assert node.stored() == {"mlx5_0": 1, "mlx5_1": 0, "mlx5_2": 1}
    assert sorted(path.name for path in node.state.glob("history*")) == ["history.json", "history.lock"]


def test_kill_9_at_any_moment(node):
    """Each `clear` of the sound port makes the daemon save, so that many kills fall into a write."""
    def keep_it_saving(folder):
        with contextlib.suppress(OSError):
            while True:
                with socket.socket(socket.AF_UNIX) as client:
                    client.connect(f"{folder}/control.sock")
                    client.sendall(b'clear {"target": "mlx5_2:1"}\n')
                    client.recv(100)

    chance = random.Random(1)
    for turn in range(KILLS):
        node.devices[2].set(port_xmit_data=turn)
        with node.start() as daemon:
            node.until_both_are_found(daemon)
            assert daemon.scrape().get(BYTES, device="mlx5_2") == 4 * turn and health(daemon)["notes"] == []
            saver = threading.Thread(target=keep_it_saving, args=[daemon.folder.name])
            saver.start()
            for _ in range(2):
                saved_at = node.saved_at()
                wait_for(lambda: node.saved_at() != saved_at)
            time.sleep(chance.uniform(0.02, 0.3))
            daemon.stop(signal.SIGKILL)
            saver.join()

        with node.start(ready=False) as daemon:
            time.sleep(chance.uniform(0, 0.3))
            daemon.stop(signal.SIGKILL)
    assert node.stored().items() >= {"mlx5_0": 1, "mlx5_1": 0}.items()
    assert len(list(node.state.glob("history.json.*"))) <= 1
