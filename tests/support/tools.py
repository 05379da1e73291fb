"""Debian's reference programs, from the lab's cache, so that none has to be installed as a service."""

import contextlib
import functools
import http.client
import json
import os
import socket
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

from support.exporter import PROJECT, wait_for
from support.metrics import Metrics


@functools.cache
def tool(name):
    if "SIMFW" in os.environ:
        return f"/usr/bin/{name}"
    fetch = "fetch-alertmanager" if name == "prometheus-alertmanager" else "fetch"
    root = subprocess.run([PROJECT / "tests/lab" / fetch], stdout=subprocess.PIPE, text=True, check=True).stdout
    return f"{root.strip()}/usr/bin/{name}"


def assert_promtool_accepts(text):
    result = subprocess.run([tool("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
    # "FEC histogram" is what ethtool and mlxlink call these counters. promtool takes the word for a type.
    name_of_a_type = "hca_port_fec_histogram_blocks_total metric name should not include type 'histogram'\n"
    assert (result.returncode, result.stdout + result.stderr) in [(0, ""), (3, name_of_a_type)]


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


class Server:
    """A program that serves HTTP on loopback while it is used as a context manager."""

    def __init__(self, name, *arguments, ready_text, prefix=()):
        # Bound but not listening, it keeps the port from everyone but a server that also sets this option.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self._ready_text = ready_text
        self._log = tempfile.NamedTemporaryFile("r")
        with open(self._log.name, "w") as log:
            command = [*prefix, tool(name), *arguments, f"--web.listen-address=127.0.0.1:{self.port}"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        self.pid = self.process.pid

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def fetch(self, path, body=None, content_type="application/x-www-form-urlencoded"):
        with contextlib.closing(self.connect()) as connection:
            headers = {"Content-Type": content_type}
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        assert response.status == 200, text
        return text

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        return self._ready_text in self.log

    def __enter__(self):
        try:
            wait_for(self._is_ready, timeout=120)
        except BaseException:
            self.process.kill()
            raise
        finally:
            self._reservation.close()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class NodeExporter(Server):
    """With its InfiniBand collector only."""

    def __init__(self, sysfs, *arguments):
        super().__init__("prometheus-node-exporter", f"--path.sysfs={sysfs}", "--collector.disable-defaults",
                         "--collector.infiniband", *arguments, ready_text="Listening on")

    def scrape(self):
        return Metrics(self.fetch("/metrics"))


class Alertmanager(Server):
    """`configuration` has the keys of alertmanager.yml. It has no peers."""

    def __init__(self, folder, configuration):
        Path(folder, "alertmanager.yml").write_text(json.dumps(configuration))
        # Debian's build reads its templates from /usr/share, so it gets the package's in a namespace of its own.
        share = Path(tool("prometheus-alertmanager")).parents[1] / "share"
        prefix = ["unshare", "--map-root-user", "--mount", "sh", "-ec", 'mount --bind "$0" /usr/share; exec "$@"']
        super().__init__("prometheus-alertmanager", f"--config.file={folder}/alertmanager.yml",
                         f"--storage.path={folder}/silences", "--cluster.listen-address=", ready_text="Listening on",
                         prefix=[*prefix, share])

    def alerts(self):
        return json.loads(self.fetch("/api/v2/alerts"))

    def post_alert(self, **labels):
        self.fetch("/api/v2/alerts", json.dumps([{"labels": labels}]), "application/json")


class Prometheus(Server):
    """`configuration` has the keys of prometheus.yml."""

    def __init__(self, folder, **configuration):
        Path(folder, "prometheus.yml").write_text(json.dumps(configuration))
        super().__init__("prometheus", f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data",
                         "--scrape.discovery-reload-interval=100ms", ready_text="Server is ready")

    def api(self, path, **arguments):
        body = urllib.parse.urlencode(arguments).encode() if arguments else None
        return json.loads(self.fetch(f"/api/v1/{path}", body))["data"]

    def query(self, expression, **arguments):
        """Each (labels, value) of an instant query."""
        result = self.api("query", query=expression, **arguments)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]
