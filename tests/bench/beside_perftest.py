"""The probe beside ib_write_bw and ib_read_bw, at the same settings on Soft-RoCE. docs/probe.md has the command."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import simfw
from support.exporter import BINARY, wait_for

ROUNDS = 7
LEAST_SHARE = 0.9
# The probe's queue pairs, depth and message size. perftest's count of messages is for each queue pair.
SETTINGS = "-d rxe0 -x 1 -q 4 -t 128 -s 262144 -n 128 -F --report_gbits --output=bandwidth".split()
LISTENING_SOCKET = f":{18515:04X} 00000000:0000 0A"


def perftest_gigabits(operation: str) -> float:
    command = [f"ib_{operation}_bw", *SETTINGS]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: LISTENING_SOCKET in Path("/proc/net/tcp").read_text())
            return float(simfw.run(*command, "127.0.0.1").split()[-1])
        finally:
            server.kill()


def probe_gigabits(operation: str) -> float:
    flag = "--read" if operation == "read" else "--no-read"
    (result,) = json.loads(simfw.run(str(BINARY), "probe", "--json", flag))
    return result["bandwidth_bytes_per_second"] * 8 / 1e9


def summary(rates: tuple[float, ...]) -> str:
    return f"{statistics.median(rates):.3f} ({min(rates):.3f} to {max(rates):.3f})"


def main() -> int:
    simfw.create_soft_roce()
    shares = []
    print("| Operation | perftest, Gb/s | Probe, Gb/s | Share |\n|---|---|---|---|")
    for operation in "write", "read":
        theirs, ours = zip(*((perftest_gigabits(operation), probe_gigabits(operation)) for _ in range(ROUNDS)))
        shares.append(statistics.median(ours) / statistics.median(theirs))
        print(f"| {operation.upper()} | {summary(theirs)} | {summary(ours)} | {shares[-1]:.0%} |")
    simfw.delete_soft_roce()
    return int(min(shares) < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
