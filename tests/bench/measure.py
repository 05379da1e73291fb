"""The benchmark's instruments. Times are in seconds."""

import contextlib
import re
import statistics
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

from support.exporter import BINARY
from support.tools import free_port

PROGRAMS = BINARY.parent / "tests"
median = statistics.median


def p99(times):
    return sorted(times)[len(times) * 99 // 100]


def latencies(server, count, path="/metrics", encoding="gzip", pause=0):
    command = [PROGRAMS / "client", server.port, path, encoding, count, int(pause * 1e6)]
    output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True, timeout=600).stdout
    return [int(line) / 1e9 for line in output.split()]


def cpu(server):
    """Of all threads, ended ones too, to the nanosecond: the clock that clock_getcpuclockid() gives."""
    return time.clock_gettime(~server.pid << 3 | 2)


def rss(server):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) * 1024


def wake_ups(server):
    threads = Path(f"/proc/{server.pid}/task").glob("*/status")
    return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status.read_text())[1]) for status in threads)


def back_to_back(server, seconds=1.0, **request):
    """Latency and CPU of scrapes that follow one another at once, for about that long."""
    count = max(20, int(seconds / median(latencies(server, 10, **request))))
    before = cpu(server)
    times = latencies(server, count, **request)
    return SimpleNamespace(latency=median(times), cpu=(cpu(server) - before) / count)


def in_turns(rounds, *servers, **request):
    """Takes turns between the servers, so that a drifting machine treats them alike, and gives each one's median."""
    results = [[back_to_back(server, 0.4, **request) for server in servers] for _ in range(rounds)]
    return [SimpleNamespace(latency=median(each.latency for each in own), cpu=median(each.cpu for each in own))
            for own in zip(*results)]


def sleep_until_phase(interval, phase):
    time.sleep((phase - time.time()) % interval)


@contextlib.contextmanager
def bare_server(body):
    port = free_port()
    command = [PROGRAMS / "bare_server", str(port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            server.stdin.write(body)
            server.stdin.close()
            assert server.stdout.readline()
            yield SimpleNamespace(port=port, pid=server.pid)
        finally:
            server.kill()


def wall_time(action, runs=15):
    def once():
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return median(once() for _ in range(runs))


def ms(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def mib(size):
    return f"{size / 2**20:.1f} MiB"


def print_table(title, columns):
    """`columns` maps each heading to its cells, by row name."""
    print(f"\n| {title} | " + " | ".join(map(str, columns)) + " |\n|" + "---|" * (len(columns) + 1))
    for row in next(iter(columns.values())):
        print(f"| {row} | " + " | ".join(cells[row] for cells in columns.values()) + " |", flush=True)
