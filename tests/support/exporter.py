"""Runs the exporter's binary as its users do."""

import http.client
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from support.metrics import Metrics

PROJECT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("HCA_EXPORTER", PROJECT / "build/hca_exporter")).resolve()
PATIENCE = 30
# The loop, four idle workers for polls and four for files, and ThreadSanitizer's own. A busy machine fills both pools.
RESTING_THREADS = 10


def run(*arguments, binary=BINARY, **options):
    options = {"capture_output": True, "text": True, "timeout": 60, **options}
    return subprocess.run([binary, *map(str, arguments)], **options)


def dump(*arguments, **options):
    result = run("dump", *arguments, **options)
    assert result.returncode == 0, result.stderr
    metrics = Metrics(result.stdout)
    metrics.log = result.stderr
    return metrics


def wait_for(condition, timeout=PATIENCE, pause=0.02):
    """Returns the condition's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} was still {result!r} after {timeout} s"
        time.sleep(pause)
    return result


class Daemon:
    """The server on a free loopback port. As a context manager, it also checks that it stops cleanly."""

    def __init__(self, *arguments, interval="100ms", listen="127.0.0.1:0", ready=True, prefix=(), binary=BINARY,
                 **options):
        self.folder = tempfile.TemporaryDirectory()
        self._log = Path(self.folder.name, "log")
        command = [*prefix, binary, f"--poll.interval={interval}", *map(str, arguments)]
        if listen:
            command.append(f"--web.listen-address={listen}")
        # As systemd's StateDirectory= and RuntimeDirectory= would, this keeps its files apart.
        environment = {"STATE_DIRECTORY": self.folder.name, "RUNTIME_DIRECTORY": self.folder.name}
        options["env"] = {**os.environ, **environment, **options.get("env", {})}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=log, **options)
        self.pid = self.process.pid
        try:
            self.host, self.port = wait_for(self._address)
            if ready:
                wait_for(lambda: self.get("/-/ready").status == 200)
        except BaseException:
            self.process.kill()
            raise

    def _address(self):
        assert self.process.poll() is None, self.log
        match = re.search(r"listening on \[?([^\s\]]+)\]?:(\d+)", self.log)
        return match and (match[1], int(match[2]))

    @property
    def log(self):
        return self._log.read_text()

    def connect(self):
        return http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE)

    def get(self, path, method="GET", headers=None):
        """The response, with its `body` read."""
        connection = self.connect()
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def scrape(self, query=""):
        response = self.get("/metrics" + query)
        assert response.status == 200, response.body
        return Metrics(response.body.decode())

    def until(self, condition, timeout=PATIENCE):
        """The first scrape that satisfies the condition."""
        deadline = time.monotonic() + timeout
        while not condition(metrics := self.scrape()):
            assert time.monotonic() < deadline, f"gave up waiting.\n{self.log}\n{metrics.text[:6000]}"
            time.sleep(0.03)
        return metrics

    def until_value(self, value, name, /, **labels):
        """The first scrape in which the series has that value; None waits for it to go."""
        return self.until(lambda metrics: metrics.get(name, **labels) == value)

    def after_polls(self, count=2, collector="device", **labels):
        """A scrape after that many more runs of a collector, on any device that has the labels.

        From 2, that collector shows all that happened before this call. A publication can fall into a poll, so later
        collectors and other devices may be behind.
        """
        def stamp(metrics):
            found = metrics.series("hca_collector_last_success_timestamp_seconds", collector=collector, **labels)
            return max((value for _, value in found), default=None)

        called_at, metrics = time.time(), self.scrape()
        for _ in range(count):
            before = stamp(metrics)
            metrics = self.until(lambda newer: stamp(newer) not in (before, None) and stamp(newer) > called_at)
        return metrics

    def status(self, field):
        """A number from /proc/PID/status, such as Threads or VmRSS."""
        return int(re.search(rf"^{field}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text(), re.M)[1])

    def descriptors(self):
        targets = []
        for link in Path(f"/proc/{self.pid}/fd").iterdir():
            try:
                targets.append(os.readlink(link))
            except FileNotFoundError:
                pass
        return targets

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        stopped_by_test = self.process.returncode is not None
        status, log = self.stop(), self.log
        self.folder.cleanup()
        if error:
            print(log)
        assert error or stopped_by_test or status == 0, log
        assert "Sanitizer" not in log and "runtime error" not in log, log
