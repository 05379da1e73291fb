"""The server, as Prometheus and people meet it."""

import gzip
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.exporter import Daemon, run, wait_for
from support.metrics import Metrics
from support.sysfs import Node
from support.tools import assert_promtool_accepts


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("node"))
    node.add()
    with Daemon(node.flag, interval="24h") as running:
        yield running


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_metrics(daemon):
    response = daemon.get("/metrics")
    assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert_promtool_accepts(response.body.decode())
    metrics = Metrics(response.body.decode())
    assert metrics.get("hca_exporter_recording") == metrics.get("hca_port_info") == 1
    assert metrics.get("process_resident_memory_bytes") > 1e6 and metrics.get("process_open_fds") > 3
    assert 0 <= time.time() - metrics.get("process_start_time_seconds") < 300


def test_gzip_and_head(daemon):
    plain = daemon.get("/metrics", headers={"Accept-Encoding": "gzip;q=0"})
    packed = daemon.get("/metrics", headers={"Accept-Encoding": "br, gzip"})
    head = daemon.get("/metrics", "HEAD")
    assert (plain.headers["Content-Encoding"], packed.headers["Content-Encoding"]) == (None, "gzip")
    assert gzip.decompress(packed.body) == plain.body
    assert (head.status, head.body, int(head.headers["Content-Length"])) == (200, b"", len(plain.body))


def test_a_connection_is_kept(daemon):
    connection, ports = daemon.connect(), set()
    for path in "/metrics", "/nothing", "/-/healthy", "/metrics":
        connection.request("GET", path)
        ports.add(connection.sock.getsockname())
        connection.getresponse().read()
    assert len(ports) == 1


def test_collectors_can_be_chosen(daemon):
    chosen = daemon.scrape("?collect[]=port&collect%5B%5D=device")
    assert set(chosen.by("collector", "hca_collector_success")) == {"port", "device"}
    assert "hca_port_state" in chosen.types and "hca_port_receive_bytes_total" not in chosen.types
    rest = daemon.scrape("?exclude[]=port")
    assert "hca_port_state" not in rest.types and "hca_port_receive_bytes_total" in rest.types


def test_more_selections_than_are_cached(daemon):
    names = ["device", "port", "counters", "hw_counters"]
    for mask in [*range(1, 16)] * 2:
        wanted = {name for bit, name in enumerate(names) if mask >> bit & 1}
        metrics = daemon.scrape("?" + "&".join(f"collect[]={name}" for name in wanted))
        assert set(metrics.by("collector", "hca_collector_success")) == wanted


@pytest.mark.parametrize("method, path, status", [
    ("GET", "/-/healthy", 200), ("GET", "/-/ready", 200), ("GET", "/", 200), ("GET", "/metrics?other=1", 200),
    ("GET", "/metrics/", 404), ("POST", "/metrics", 405), ("GET", "/metrics?collect[]=nonsense", 400),
    ("GET", "/metrics?collect[]", 400), ("GET", "/metrics?collect[]=node_exporter", 400),
    ("GET", "/metrics?collect[]=port&exclude[]=device", 400),
])
def test_statuses(daemon, method, path, status):
    assert daemon.get(path, method).status == status


def test_idle_clients_cannot_lock_a_scraper_out(daemon):
    kept = daemon.connect()
    kept.request("GET", "/metrics")
    kept.getresponse().read()
    idle = [socket.create_connection((daemon.host, daemon.port)) for _ in range(600)]
    try:
        assert daemon.get("/metrics").status == 200
        kept.request("GET", "/metrics")
        assert kept.getresponse().status == 200
        assert idle[0].recv(1) == b""
    finally:
        for client in idle:
            client.close()


@pytest.mark.skipif(not has_ipv6(), reason="no IPv6 loopback")
def test_ipv6_beside_ipv4(node):
    with Daemon(node.flag, "--web.listen-address=[::1]:0") as daemon:
        assert daemon.host == "::1" and daemon.get("/metrics").status == 200
        assert "listening on 127.0.0.1:" in daemon.log


def test_a_busy_port_is_one_line(daemon, node):
    result = run(node.flag, f"--web.listen-address=127.0.0.1:{daemon.port}")
    assert result.returncode == 1
    assert result.stderr == f"hca_exporter: error: cannot listen on 127.0.0.1:{daemon.port}: Address already in use\n"


def test_scrapes_during_polls_and_hot_plug_are_whole(node):
    """Most telling under ThreadSanitizer."""
    devices = [node.add(f"mlx5_{number}") for number in range(8)]

    def scrape_often(query):
        last = 0
        for _ in range(150):
            total = daemon.scrape(query).get("hca_port_receive_bytes_total", device="mlx5_0")
            assert total >= last
            last = total

    with Daemon(node.flag) as daemon, ThreadPoolExecutor() as pool:
        scrapers = [pool.submit(scrape_often, query) for query in ("", "?collect[]=counters", "?exclude[]=port")]
        for step in range(1, 9):
            devices[0].write_port(counters={"port_rcv_data": step})
            node.add(f"extra{step}")
            daemon.until_value(4 * step, "hca_port_receive_bytes_total", device="mlx5_0")
            node.remove(f"extra{step}")
        for scraper in scrapers:
            scraper.result()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_systemd_hears_of_readiness_life_and_the_end(node, tmp_path, how):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)

        def hear(message):
            while message not in systemd.recv(999).split(b"\n"):
                pass

        # Not waiting for it, since messages that nobody reads would fill the socket and block the daemon.
        with Daemon(node.flag, env={"NOTIFY_SOCKET": str(tmp_path / "notify"), "WATCHDOG_USEC": "400000"},
                    ready=False) as daemon:
            for message in b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1":
                hear(message)
            daemon.process.send_signal(how)
            hear(b"STOPPING=1")
            assert daemon.process.wait(30) == 0


def test_a_socket_from_systemd(node):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        activate = ["bash", "-c", f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&{listener.fileno()}', "-"]
        with Daemon(node.flag, "--web.systemd-socket", listen=None, prefix=activate,
                    pass_fds=[listener.fileno()]) as daemon:
            assert daemon.port == listener.getsockname()[1] and daemon.get("/metrics").status == 200


def test_a_scrape_leaves_no_timer_that_would_wake_it_between_polls(node):
    def seconds_of_sleep_after_a_scrape():
        with socket.create_connection((daemon.host, daemon.port)) as client:
            time.sleep(0.1)  # A request that is there when the connection is accepted needs no timer.
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            assert b"hca_port_state" in client.makefile("rb").read()
        time.sleep(0.1)
        timers = [number.name for number in Path(f"/proc/{daemon.pid}/fd").iterdir()
                  if "timerfd" in os.path.realpath(number)]
        details = "".join(Path(f"/proc/{daemon.pid}/fdinfo", timer).read_text() for timer in timers)
        return min((int(seconds) for seconds in re.findall(r"it_value: \((?!0, 0\))(\d+)", details)), default=0)

    node.add()
    with Daemon(node.flag, interval="1h") as daemon:
        # A new connection has 10 s for its first request. The wait outlasts a poll that happens to be near.
        wait_for(lambda: all(seconds_of_sleep_after_a_scrape() > 12 for _ in range(3)), timeout=45)
