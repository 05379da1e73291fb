"""Whatever its size, a request gets an answer. All go to our own daemon on loopback."""

import contextlib
import socket
import ssl

import pytest

from support.exporter import PATIENCE, Daemon, wait_for
from support.sample_node import uniform_node
from support.tls import secure_daemon


@pytest.fixture(scope="module", params=["plain", "tls", "configured headers"])
def daemon(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("size")
    node = uniform_node(folder / "node", 1, seed=1)
    headers = ", ".join(f"{name}: {'a' * 1024}" for name in ("Strict-Transport-Security", "X-XSS-Protection"))
    (folder / "headers.yml").write_text(f"http_server_config: {{headers: {{{headers}}}}}")
    flags = [f"--web.config.file={folder}/headers.yml"] if request.param == "configured headers" else []
    with secure_daemon(folder, node.flag) if request.param == "tls" else Daemon(node.flag, *flags) as running:
        yield running


def answer(daemon, target="/", headers=""):
    """The status, and the first bytes of the response."""
    client = socket.create_connection((daemon.host, daemon.port), PATIENCE)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if context := getattr(daemon, "context", None):
        client = context.wrap_socket(client, server_hostname=daemon.host)
    with client:
        with contextlib.suppress(ConnectionError, ssl.SSLError):  # refused before its end
            client.sendall(f"GET {target} HTTP/1.1\r\nHost: a\r\n{headers}\r\n".encode())
        text = client.recv(4096).decode()
    assert text.startswith("HTTP/1.1 "), (len(target), len(headers))
    return int(text[9:12]), text


def sockets(daemon):
    return sum(target.startswith("socket:") for target in daemon.descriptors())


def query(count):
    return "/metrics?" + "&".join(["collect%5B%5D=counters"] * count)


def test_the_largest_query_works_and_a_larger_one_is_told_why_not(daemon):
    assert answer(daemon, query(100), "Cookie: a=" + "a" * 500 + "\r\n")[0] == 200
    assert answer(daemon, "/?".ljust(8000, "a"))[0] == 200
    for target, reason in (query(101), "100 arguments"), (query(300), "100 arguments"), ("/".ljust(8001, "a"), "8000"):
        status, text = answer(daemon, target)
        assert status == 414 and reason in text


@pytest.mark.parametrize("make, sizes", [
    (lambda size: ("/?" + "a&" * size,), range(50, 9000, 173)),
    (lambda size: ("/?" + "a&" * 99 + "a" * size,), range(5000, 17000, 199)),
    (lambda size: ("/", f"A: {'a' * size}\r\n"), range(12000, 17000, 47)),
    (lambda size: ("/", "A: b\r\n" * size), range(100, 260, 3)),
    (lambda size: ("/", f"Cookie: a={'a' * size}\r\n"), range(5000, 17000, 199)),
    (lambda size: ("/", f"Cookie: {'a=b; ' * size}\r\n"), range(100, 260, 3)),
], ids=["arguments", "line", "header", "headers", "cookie", "cookies"])
def test_no_size_falls_between_served_and_refused(daemon, make, sizes):
    before = sockets(daemon)
    statuses = [answer(daemon, *make(size))[0] for size in sizes]
    served = statuses.count(200)
    assert 0 < served < len(statuses) and set(statuses[served:]) <= {414, 431}
    wait_for(lambda: sockets(daemon) <= before)
