"""`top`, into a pipe and in a real terminal."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support.exporter import BINARY, Daemon, run, wait_for
from support.sysfs import infiniband_port
from support.terminal import PROMPT, Terminal

FAST = "--poll.interval=200ms"


class Watcher:
    """`top` into a pipe."""

    def __init__(self, *arguments, daemon=None):
        environment = {**os.environ, **({"RUNTIME_DIRECTORY": daemon.folder.name} if daemon else {})}
        self.process = subprocess.Popen([BINARY, "top", *arguments], stdout=subprocess.PIPE, text=True, env=environment)
        self.heading = self.process.stdout.readline().split()

    def until(self, condition):
        def next_row():
            row = dict(zip(self.heading, self.process.stdout.readline().split(), strict=True))
            return condition(row) and row

        return wait_for(next_row, pause=0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()


@contextlib.contextmanager
def receiving(device, gigabits):
    """Keeps the port's count of received words in step with the clock."""
    def count():
        while not stop.wait(0.005):
            device.write_port(counters={"port_rcv_data": int((time.monotonic() - began) * gigabits * 1e9 / 32)})

    stop, began = threading.Event(), time.monotonic()
    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def near(text, gigabits):
    return text != "-" and abs(float(text) - gigabits) < gigabits / 20


def processes_of(node):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if node.flag.encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
    return found


def test_traffic_is_read_each_second_though_the_daemon_polls_rarely(node):
    device = node.add()
    with Daemon(node.flag, interval="5m") as daemon, Watcher(node.flag, daemon=daemon) as watcher:
        assert watcher.until(lambda row: True)["RATE_Gb/s"] == "400.0"
        with receiving(device, 100):
            assert watcher.until(lambda row: near(row["IN_Gb/s"], 100))["OUT_Gb/s"] == "0.0"
        assert sorted(processes_of(node)) == sorted([daemon.pid, watcher.process.pid])

        # Neither a counter that is cleared nor one that sticks is a rate.
        device.write_port(counters={"port_rcv_data": 0, "port_xmit_wait": 2**32 - 1})
        watcher.until(lambda row: row["IN_Gb/s"] == "-")
        watcher.until(lambda row: row["IN_Gb/s"] == "0.0" and row["CONGESTION"] == "-")


def test_watchers_without_a_daemon_share_a_reader_that_ends_after_them(node):
    device = node.add()
    device.write_port(counters={"symbol_error": 40})
    with Watcher(node.flag, FAST) as first, Watcher(node.flag, FAST) as second:
        assert len(processes_of(node)) == 3
        device.write_port(counters={"symbol_error": 43, "port_rcv_packets": 9})
        for watcher in first, second:
            assert watcher.until(lambda row: row["MOVED"] != "-")["MOVED"] == "symbol_errors+3"
        first.process.kill()
        device.write_port(hw_counters={"req_transport_retries_exceeded": 8})
        assert second.until(lambda row: row["MOVED"] != "-")["MOVED"] == "req_transport_retries_exceeded+8"
    wait_for(lambda: not processes_of(node))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_another_user_cannot_pose_as_the_reader(node):
    node.add()
    with Watcher(node.flag) as watcher:
        reader, = set(processes_of(node)) - {watcher.process.pid}
        held = set()
        for link in Path(f"/proc/{reader}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                held.add(os.readlink(link))
        name = next(row[7] for row in map(str.split, Path("/proc/net/unix").read_text().splitlines())
                    if f"socket:[{row[6]}]" in held and len(row) > 7)
    wait_for(lambda: not processes_of(node))
    with socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind(name.replace("@", "\0"))
        os.seteuid(65534)
        try:
            impostor.listen()
        finally:
            os.seteuid(0)
        assert "mlx5_0:1 Active" in run("top", "--count=1", node.flag).stdout
        impostor.settimeout(0)
        with impostor.accept()[0] as connection:
            assert connection.recv(100) == b""


def test_a_count_and_a_port_can_be_given(node):
    node.add("mlx5_0")
    node.add("mlx5_1", {1: infiniband_port(state="1: DOWN", phys_state="2: Polling")})
    result = run("top", "mlx5_1:1", "--count=2", node.flag)
    assert result.returncode == 0, result.stderr
    assert [line.split()[1:] for line in result.stdout.splitlines()[1:]] == [["mlx5_1:1", "Polling", *"-----"]] * 2

    result = run("top", "mlx5_7", node.flag)
    assert result.returncode == 1 and "mlx5_7" in result.stderr and not result.stdout


def ports_on(screen):
    return re.findall(r"^(\S+:1)[ !] +400\.0 ", screen, re.M)


def test_a_hundred_ports_in_a_terminal(node, tmp_path):
    devices = [node.add(f"mlx5_{index}") for index in range(99)]
    node.add("z\033[2J\033]2;owned\a交")
    with Terminal(tmp_path) as terminal:
        terminal.run(BINARY, "top", node.flag, FAST)
        lines = terminal.until("(ports 1-20 of 100)").splitlines()
        assert "100 of 100 ports active" in lines[0] and lines[1].split() == "PORT RATE IN OUT CONGESTION".split()

        terminal.press("End")
        assert r"z\x1b[2J\x1b]2;owned\x07交" in terminal.until("(ports 81-100 of 100)")
        assert terminal.variable("pane_title") != "owned"

        devices[98].write_port(counters={"port_xmit_discards": 1260})
        terminal.until(lambda screen: re.search(r"^mlx5_98:1 +1,260  [\d:]{8}  transmit_discards$", screen, re.M))
        assert re.search(r"^mlx5_98:1 *!", terminal.screen, re.M)

        terminal.press("s")
        with receiving(devices[57], 200):
            terminal.until(lambda screen: re.match(r"mlx5_57:1 .* \[#+ *50%\]", screen.splitlines()[2]))

        terminal.resize(132, 110)
        terminal.until(lambda screen: len(ports_on(screen)) == 99 and "scroll" not in screen)
        terminal.resize(20, 3)
        terminal.until(lambda screen: screen.splitlines()[-1].startswith("q quit"))
        terminal.resize(80, 24)
        terminal.until("(ports 1-19 of 100)")


@pytest.mark.parametrize("key", ["q", "C-c", "C-z"])
def test_the_terminal_is_left_as_it_was(node, tmp_path, key):
    node.add()
    with Terminal(tmp_path) as terminal:
        settings = ["stty", "-g", "-F", terminal.variable("pane_tty")]
        before = subprocess.check_output(settings)
        terminal.run(BINARY, "top", node.flag, then="; echo status $?")
        terminal.until("q quit")
        assert terminal.variable("alternate_on") == "1"
        terminal.press(key)
        terminal.until(lambda screen: screen.count(PROMPT) == 2)
        assert key == "C-z" or "status 0" in terminal.screen
        assert (terminal.variable("alternate_on"), terminal.variable("cursor_flag")) == ("0", "1")
        assert subprocess.check_output(settings) == before
        if key == "C-z":
            terminal.run("fg")
            terminal.until("mlx5_0:1")
    wait_for(lambda: len(processes_of(node)) <= 1)


def test_a_silent_daemon_leaves_no_old_figures_on_the_screen(node, tmp_path):
    node.add()
    with Daemon(node.flag) as daemon, Terminal(tmp_path, RUNTIME_DIRECTORY=daemon.folder.name) as terminal:
        terminal.run(BINARY, "top", node.flag)
        terminal.until(ports_on)
        assert "curses" not in Path(f"/proc/{daemon.pid}/maps").read_text()
        os.kill(daemon.pid, signal.SIGSTOP)
        try:
            assert not ports_on(terminal.until("does not answer"))
        finally:
            os.kill(daemon.pid, signal.SIGCONT)
        terminal.until(ports_on)

        assert daemon.stop() == 0
        node.add("mlx5_1")
        terminal.until("mlx5_1:1")


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal"])
def test_a_terminal_without_a_full_screen_gets_lines(node, tmp_path, kind):
    node.add()
    with Terminal(tmp_path, 120) as terminal:
        terminal.run("env", f"TERM={kind}", BINARY, "top", node.flag)
        assert "printing lines" in terminal.until("mlx5_0:1 Active")
