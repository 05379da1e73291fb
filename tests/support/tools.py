"""Debian's reference programs, from the lab's cache, so that none has to be installed as a service."""

import functools
import json
import os
import socket
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

from support.exporter import PROJECT, wait_for


@functools.cache
def tool(name):
    if "SIMHCA" in os.environ:
        return f"/usr/bin/{name}"
    root = subprocess.run([PROJECT / "tests/lab/fetch"], stdout=subprocess.PIPE, text=True, check=True).stdout
    return f"{root.strip()}/usr/bin/{name}"


def assert_promtool_accepts(text):
    result = subprocess.run([tool("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def scrape_job(daemon, name="hca_exporter", interval="1s", **settings):
    return {
        "job_name": name,
        "scrape_interval": interval,
        "static_configs": [{"targets": [f"127.0.0.1:{daemon.port}"]}],
        **settings,
    }


class Prometheus:
    """A real server on loopback. `configuration` has the keys of prometheus.yml."""

    def __init__(self, folder, **configuration):
        folder = Path(folder)
        (folder / "prometheus.yml").write_text(json.dumps(configuration))
        self.address = f"127.0.0.1:{free_port()}"
        self.log = folder / "prometheus.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [tool("prometheus"), f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data",
                 f"--web.listen-address={self.address}", "--scrape.discovery-reload-interval=100ms"],
                stdout=log, stderr=log)

    def api(self, path, **arguments):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        body = urllib.parse.urlencode(arguments).encode() if arguments else None
        with opener.open(f"http://{self.address}/api/v1/{path}", body, timeout=60) as response:
            return json.load(response)["data"]

    def query(self, expression, **arguments):
        """Each (labels, value) of an instant query."""
        result = self.api("query", query=expression, **arguments)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return "Server is ready" in self.log.read_text()

    def __enter__(self):
        try:
            wait_for(self._is_ready, timeout=120, pause=0.1)
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
