"""What clients that are idle, slow, deaf or too many can cost. All load goes to our own daemon on loopback."""

import contextlib
import os
import resource
import signal
import socket
import ssl
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.measure import PROGRAMS
from support.exporter import PATIENCE, Daemon, wait_for
from support.metrics import Metrics
from support.sample_node import uniform_node
from support.tls import ask, basic, secure_daemon
from support.tools import Prometheus, scrape_job

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"
CROWD = 1000
# A scrape's timeout is at most its interval. This many jobs for each daemon give both patience and frequent scrapes.
JOBS, SCRAPE_INTERVAL = 10, "5s"
OWN_SOCKETS = 2  # the listener, and the one for `check` and `clear`
SCRAPES = int(os.environ.get("SOAK_SCRAPES", 10000))
# Freed memory is otherwise held back, to catch its use, and would look like growth.
NO_QUARANTINE = {"ASAN_OPTIONS": "quarantine_size_mb=0:thread_local_quarantine_size_kb=0"}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2 * CROWD + 200), limits[1]))
    yield uniform_node(tmp_path_factory.mktemp("node"), 2, seed=1)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture(scope="module")
def daemons(node, tmp_path_factory):
    with Daemon(node.flag, interval="1s") as plain, \
            secure_daemon(tmp_path_factory.mktemp("tls"), node.flag, mutual=True, interval="1s") as tls:
        plain.job, plain.context = {}, None
        yield {"plain": plain, "tls": tls}


def connect(daemon, source="127.0.0.1", handshake=False):
    client = socket.create_connection((daemon.host, daemon.port), 30, (source, 0))
    return daemon.context.wrap_socket(client, server_hostname=daemon.host) if handshake and daemon.context else client


def opening(daemon):
    """The first bytes that a client sends."""
    if not daemon.context:
        return REQUEST[:-2] + b"Padding: " + b"a" * 500
    sent = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        daemon.context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=daemon.host).do_handshake()
    return sent.read()


def send(client, data):
    with contextlib.suppress(ConnectionError, ssl.SSLError):  # evicted
        client.sendall(data)


def sockets(daemon):
    return sum(target.startswith("socket:") for target in daemon.descriptors())


def assert_rests(daemon, timeout=5):
    """By the loop's state, since on a busy machine even a spinning one gets little processor time.

    The default ends before the daemon drops clients that it has not served, which would end any spin over them.
    """
    def is_asleep():
        time.sleep(0.005)
        return Path(f"/proc/{daemon.pid}/stat").read_text().split()[2] == "S"

    wait_for(lambda: sum(is_asleep() for _ in range(20)) >= 18, timeout, pause=0)


@pytest.fixture(scope="module")
def dawdlers(node, tmp_path_factory):
    """Connections whose ten seconds pass while the other tests run."""
    with contextlib.ExitStack() as stack:
        plain = stack.enter_context(Daemon(node.flag, interval="24h"))
        plain.context = None
        tls = stack.enter_context(secure_daemon(tmp_path_factory.mktemp("slow"), node.flag, users={"a": "b"},
                                                interval="24h"))
        kept, refused = tls.connect(), tls.connect()
        assert (ask(kept, tls.headers), ask(refused, basic("a", "c"))) == (200, 401)
        started = time.monotonic()
        silent = [connect(plain), connect(tls), connect(tls, handshake=True), refused.sock]
        # Never idle for long, so only a deadline on the whole request ends it.
        dripping = connect(plain)
        dripping.sendall(opening(plain))
        drip = stack.enter_context(subprocess.Popen(
            ["bash", "-c", "for i in {1..120}; do printf a || exit 0; sleep 0.5; done; exit 1"],
            stdout=dripping, stderr=subprocess.DEVNULL))
        stack.callback(drip.kill)
        time.sleep(0.2)
        tls.config.write_text(tls.config.read_text() + "\n")
        yield SimpleNamespace(started=started, silent=silent, drip=drip, kept=kept, tls=tls)


@pytest.fixture(scope="module")
def prometheus(daemons, tmp_path_factory):
    jobs = [scrape_job(daemon, f"{name}{number}", SCRAPE_INTERVAL, **daemon.job)
            for name, daemon in daemons.items() for number in range(JOBS)]
    with Prometheus(tmp_path_factory.mktemp("prometheus"), scrape_configs=jobs) as running:
        yield running


@pytest.mark.usefixtures("dawdlers", "prometheus")  # both need a head start
@pytest.mark.parametrize("kind", ["plain", "tls"])
def test_a_crowd_from_one_address_evicts_only_its_own(daemons, kind):
    daemon = daemons[kind]
    with contextlib.ExitStack() as stack:
        slow = stack.enter_context(connect(daemon, handshake=True))
        crowd = [stack.enter_context(connect(daemon, "127.0.0.2")) for _ in range(300)]
        assert crowd[0].recv(1) == b""
        slow.sendall(REQUEST)
        assert slow.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("kind", ["plain", "tls"])
@pytest.mark.parametrize("request_text, status", [
    (b"GET /metrics?" + b"a" * 4000 + b" HTTP/1.1\r\nHost: a\r\nCookie: " + b"a" * 4000 + b"\r\n\r\n", 200),
    (b"GET /" + b"a" * 17000, 414),
    (REQUEST[:-2] + b"Cookie: " + b"a" * 17000, 431),
    (REQUEST[:-2] + b"A: b\r\n" * 1000 + b"\r\n", 431),
    (REQUEST[:-2] + b"Content-Length: 1000000000\r\n\r\n", 413),
    (REQUEST[:-2] + b"Transfer-Encoding: chunked\r\n\r\n", 413),
], ids=["large", "line", "header", "headers", "body", "chunks"])
def test_too_much_is_refused_without_waiting_for_its_end(daemons, kind, request_text, status):
    with connect(daemons[kind], handshake=True) as client:
        send(client, request_text)
        assert int(client.recv(12)[9:]) == status


def test_a_handshake_that_stops_halfway_costs_nothing(daemons):
    with connect(daemons["tls"]) as client:
        client.sendall(opening(daemons["tls"])[:20])
        assert_rests(daemons["tls"])


def test_without_descriptors_it_neither_lies_nor_spins_and_recovers(node, tmp_path):
    def values(metrics):
        return metrics.samples("hca_port_").items() | metrics.samples("hca_pcie_").items()

    with secure_daemon(tmp_path, node.flag, users={"a": "b"}, interval="200ms") as daemon:
        kept, truth = daemon.connect(), values(daemon.after_polls())
        assert ask(kept, daemon.headers) == 200
        limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        waiting = [connect(daemon) for _ in range(20)]
        wait_for(lambda: "cannot accept" in daemon.log and "collector process failed" in daemon.log)
        assert_rests(daemon, PATIENCE)
        assert daemon.log.count("mlx5_0: collector counters failed on the list of ports") <= 1
        kept.request("GET", "/metrics", headers=daemon.headers)
        starved = Metrics(kept.getresponse().read().decode())
        assert values(starved) <= truth

        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)
        daemon.until(lambda metrics: values(metrics) == truth and metrics.get("process_open_fds"))
        assert daemon.log.count("cannot accept") == daemon.log.count("accepting connections recovered") == 1
        for client in waiting:
            client.close()


def test_clients_leave_descriptors_for_the_collectors(node):
    with Daemon(node.flag, prefix=["prlimit", "--nofile=64:64"]) as daemon, contextlib.ExitStack() as stack:
        truth = daemon.after_polls().samples("hca_port_")
        for _ in range(100):
            stack.enter_context(connect(daemon))
        assert daemon.after_polls().samples("hca_port_") == truth and "Too many" not in daemon.log


def assert_flat(daemon, work, rounds):
    """After a first round, which may fill caches. The least leak, 32 bytes a time, shows in a long run."""
    def spare_descriptors():
        """Beyond one for each sysfs file, which a slow collector may open late and then keep."""
        targets = daemon.descriptors()
        return len(targets) - len({target for target in targets if "/sys/" in target})

    def settled_memory():
        wait_for(lambda: sockets(daemon) == OWN_SOCKETS)
        return daemon.status("RssAnon")

    work()
    memory, descriptors = settled_memory(), max(spare_descriptors() for _ in range(50))
    for _ in range(rounds - 1):
        work()
    instrumented = b"__asan_init" in Path(f"/proc/{daemon.pid}/exe").read_bytes()
    assert settled_memory() - memory < (2048 if instrumented else 256)
    wait_for(lambda: spare_descriptors() <= descriptors)  # A poll opens and closes a few.


def test_scrapes_leave_memory_and_descriptors_flat(node):
    def scrape():
        for encoding in "gzip", "identity":
            command = [PROGRAMS / "client", daemon.port, "/metrics", encoding, SCRAPES // 10, 0]
            subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True, timeout=600)

    with Daemon(node.flag, env=NO_QUARANTINE) as daemon:
        assert_flat(daemon, scrape, 5)


def test_handshakes_and_logins_leave_memory_and_descriptors_flat(node, tmp_path):
    def visit():
        for _ in range(SCRAPES // 500):
            with contextlib.closing(daemon.connect()) as connection:
                assert (ask(connection, daemon.headers), ask(connection, basic("a", "c"))) == (200, 401)
            with connect(daemon) as halfway:
                halfway.sendall(hello)
                assert halfway.recv(1)

    with secure_daemon(tmp_path, node.flag, mutual=True, users={"a": "b"}, env=NO_QUARANTINE) as daemon:
        hello = opening(daemon)
        assert_flat(daemon, visit, 5)


def test_no_crowd_makes_a_prometheus_scrape_fail(daemons, prometheus):
    def scrapes():
        counts = prometheus.query("sum by (instance) (count_over_time(up[1h]))")
        return {labels["instance"]: count for labels, count in counts}

    def await_scrapes(meanwhile=lambda: None):
        before = scrapes()
        wait_for(lambda: meanwhile() or all(now >= before[key] + 2 for key, now in scrapes().items()), pause=0.1)
        for daemon in daemons.values():
            assert daemon.get("/metrics").status == 200

    def drip():
        for daemon, clients in crowds.items():
            byte = bytes([next(openings[daemon], 0)])
            for client in clients:
                send(client, byte)

    wait_for(lambda: len(prometheus.query("up")) == JOBS * len(daemons))
    quiet = {daemon: sockets(daemon) for daemon in daemons.values()}
    with contextlib.ExitStack() as stack:
        crowds = {daemon: [stack.enter_context(connect(daemon)) for _ in range(CROWD)] for daemon in quiet}
        for daemon in quiet:
            wait_for(lambda: 200 < sockets(daemon) - quiet[daemon] <= 257)
        await_scrapes()
        openings = {daemon: iter(opening(daemon)) for daemon in quiet}
        await_scrapes(drip)
        for daemon in quiet:
            assert_rests(daemon)

    with contextlib.ExitStack() as stack:
        # More than there are places, each asking for more than the buffers hold and reading none of it.
        for daemon in quiet:
            for _ in range(300):
                send(stack.enter_context(connect(daemon, "127.0.0.2", handshake=True)), REQUEST * 20)
        await_scrapes()
        for daemon in quiet:
            assert_rests(daemon, PATIENCE)
    assert {lowest for _, lowest in prometheus.query("min_over_time(up[1h])")} == {1}
    for daemon in quiet:
        wait_for(lambda: sockets(daemon) <= quiet[daemon])


def test_a_connection_has_ten_seconds_to_be_served(dawdlers):
    for client in dawdlers.silent:
        with contextlib.suppress(ssl.SSLError, ConnectionError):
            assert client.recv(1) == b""
        assert time.monotonic() - dawdlers.started > 9
    assert dawdlers.drip.wait(30) in (0, -signal.SIGPIPE)
    assert ask(dawdlers.kept, dawdlers.tls.headers) == 200


def test_a_change_is_noticed_though_nobody_connects(dawdlers):
    wait_for(lambda: "reloaded" in dawdlers.tls.log)
