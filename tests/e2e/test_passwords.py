"""Basic authentication: who gets in, and what the others can cost."""

import contextlib
import http.client
import os
import select
import socket
import statistics
import time

import pytest

from bench.measure import cpu
from support.exporter import run, wait_for
from support.tls import WebDaemon, ask, basic, bcrypt, secure_daemon, write_config


def status(daemon, name, password, source="127.0.0.1"):
    with contextlib.closing(daemon.connect(source=source)) as connection:
        return ask(connection, basic(name, password))


def serve(node, tmp_path, users, *arguments):
    return WebDaemon(write_config(tmp_path / "web.yml", basic_auth_users=users), node.flag, *arguments,
                     interval="24h", ready=False)


def guess(daemon, stack, password):
    """Sends a password from another address than the scraper's, without waiting for the answer."""
    connection = stack.enter_context(contextlib.closing(daemon.connect(source="127.0.0.2")))
    connection.request("GET", "/metrics", headers=basic("prometheus", password))
    return connection


def test_only_a_user_with_that_users_password_gets_in(node, tmp_path):
    logins = {"ann": "with:colon", "bob": "pässword", "eve": ""}
    users = {name: bcrypt(logins[name], variant=variant) for name, variant in zip(logins, ["2a", "2b", "2y"])}
    with serve(node, tmp_path, users, "--log.level=debug") as daemon:
        for _ in range(2):  # hashed, and then remembered
            for name in *logins, "nobody", "":
                for password in *logins.values(), "with:colon\0more", "with":
                    assert status(daemon, name, password) == (200 if logins.get(name) == password else 401)
        for path in "/", "/metrics", "/health", "/-/healthy", "/nothing":
            response = daemon.get(path)
            assert response.status == 401 and response.headers["WWW-Authenticate"].startswith("Basic ")
        assert daemon.log.count("wrong user or password") == 1
        assert not any(secret in daemon.log for secret in ["colon", "pä", "nobody", "salt"])


def test_users_are_renewed(node, tmp_path):
    with serve(node, tmp_path, {"ann": bcrypt("old"), "bob": bcrypt("b")}) as daemon:
        kept = daemon.connect()
        assert (ask(kept, basic("ann", "old")), ask(kept, basic("bob", "b"))) == (200, 200)
        assert status(daemon, "eve", "e") == 401
        write_config(daemon.config, basic_auth_users={"ann": bcrypt("new"), "eve": bcrypt("e")})
        wait_for(lambda: status(daemon, "ann", "new") == 200)
        assert [ask(kept, basic(*login)) for login in [("ann", "old"), ("bob", "b"), ("eve", "e")]] == [401, 401, 200]


def test_a_login_is_hashed_once_and_an_unknown_user_costs_the_same(node, tmp_path):
    def cost(name, password):
        before = cpu(daemon)
        status(daemon, name, password)
        return cpu(daemon) - before

    users = dict.fromkeys(["ann", "bob", "eve"], bcrypt("right", 9))
    with serve(node, tmp_path, users) as daemon:
        daemon.get("/")
        first = statistics.median(cost(name, "right") for name in users)
        known, unknown = (statistics.median(cost(name, number) for number in range(3)) for name in ("ann", "nobody"))
        assert 0.5 < unknown / known < 2 and 0.3 < first / known < 3
        for login in ("ann", "right"), ("ann", 0), ("nobody", 0):
            assert min(cost(*login) for _ in range(3)) < known / 4


def test_many_scrapers_with_one_login_all_get_in_at_once(node, tmp_path):
    with serve(node, tmp_path, {"prometheus": bcrypt("right", 10)}) as daemon, contextlib.ExitStack() as stack:
        scrapers = [guess(daemon, stack, "right") for _ in range(50)]
        assert {scraper.getresponse().status for scraper in scrapers} == {200}


def test_a_flood_of_wrong_passwords_locks_nobody_out_and_gets_little_processor(node, tmp_path):
    users = {"prometheus": bcrypt("right", 10), "late": bcrypt("too", 10)}
    with serve(node, tmp_path, users) as daemon, contextlib.ExitStack() as stack:
        kept = daemon.connect()
        assert ask(kept, basic("prometheus", "right")) == 200
        flood = [guess(daemon, stack, number) for number in range(200)]
        assert ask(kept, basic("prometheus", "right")) == status(daemon, "prometheus", "right", "127.0.0.2") == 200
        assert status(daemon, "late", "too") == 200

        # Any one of the later guesses may have found a place in the queue, and still be waiting.
        assert flood[0].getresponse().status == 401
        answered = select.select([connection.sock for connection in flood[1:]], [], [], 0)[0]
        assert sum(client.recv(12) == b"HTTP/1.1 429" for client in answered) > len(flood) / 2
        # Once the savings are spent, hashing takes a twentieth. Unbounded, the queue would keep it busy.
        shares = []
        while len(shares) < 8 and min(shares, default=1) > 0.2:
            for number in range(20):
                guess(daemon, stack, f"{len(shares)} {number}")
            before = cpu(daemon)
            time.sleep(0.7)
            shares.append((cpu(daemon) - before) / 0.7)
        assert shares[-1] <= 0.2


def test_requests_that_are_refused_do_not_earn_a_place(node, tmp_path):
    with secure_daemon(tmp_path, node.flag, tls=False, users={"ann": "a"}) as daemon, contextlib.ExitStack() as stack:
        kept = daemon.connect()
        assert ask(kept, daemon.headers) == 200
        for _ in range(300):
            assert ask(stack.enter_context(contextlib.closing(daemon.connect()))) == 401
        assert ask(kept, daemon.headers) == 200


def test_a_slow_hash_or_a_stuck_file_delays_neither_scrapes_nor_the_end(node, tmp_path):
    users = {"ann": bcrypt("a"), "prometheus": bcrypt("b").replace("$04$", "$18$")}
    with serve(node, tmp_path, users) as daemon, contextlib.ExitStack() as stack:
        assert status(daemon, "ann", "a") == 200
        os.mkfifo(tmp_path / "pipe")
        (tmp_path / "pipe").rename(daemon.config)
        waiting = guess(daemon, stack, "b")
        for _ in range(5):
            time.sleep(0.1)
            assert status(daemon, "ann", "a") == 200
        assert daemon.stop() == 0
        with pytest.raises((http.client.RemoteDisconnected, socket.error)):
            waiting.getresponse()


@pytest.mark.parametrize("text, message", [
    ("basic_auth_users:\n  ann: SECRET", ":2: basic_auth_users: expected a bcrypt hash"),
    ("basic_auth_users:\n  ann: $2y$31$" + "SECRET".ljust(53, "a"), "of cost 4 to 18"),
    ("basic_auth_users:\n  ann:SECRET", "basic_auth_users: expected 'key: value' lines"),
    ("basic_auth_users: {ann:SECRET}", "no colon"),
    ("basic_auth_users:\n  ann: *SECRET", "no such anchor"),
    ("basic_auth_users: {ann:SECRET, ann:SECRET}", "ann: already given"),
    ("tls_server_config: {key:SECRET}", "key: unknown key"),
    ("tls_server_config: {prefer_server_cipher_suites: SECRET}", "prefer_server_cipher_suites: expected"),
    ("-----BEGIN PRIVATE KEY-----\nSECRET", ":1: expected 'key: value' lines"),
    ("tls_server_config: {cert_file: a, key_file: '-----BEGIN SECRET'}", "key_file: expected a file's name"),
    ("tls_server_config: {min_version: TLS13}", "needs cert_file or cert"),
    ("rate_limit: {interval: 1s, burst: 5}", "rate_limit: not supported"),
    ("http_server_config: {headers: {Server: a}}", "Server: unknown key"),
    ('http_server_config: {headers: {X-XSS-Protection: "0\\r\\nA: b"}}', "one line of ASCII"),
    ("#" * 2**20 + "\n", "larger than 1 MiB"),
], ids=lambda value: value[:30])
def test_a_bad_file_is_explained_without_its_secrets(node, tmp_path, text, message):
    (tmp_path / "web.yml").write_text(text)
    result = run(node.flag, "--web.listen-address=127.0.0.1:0", "--web.config.file=web.yml", cwd=tmp_path)
    assert result.returncode == 1 and message in result.stderr and "SECRET" not in result.stderr
