"""TLS and client certificates, as exporter-toolkit's file asks for them."""

import contextlib
import socket
import ssl
import subprocess
import time
from types import SimpleNamespace

import pytest

from support.exporter import run, wait_for
from support.sysfs import Node
from support.tls import (RSA, WebDaemon, ask, authority, basic, bcrypt, client_context, secure_daemon, tls_section,
                         write_config)
from support.tools import NodeExporter, Prometheus, scrape_job

TLS12, TLS13 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    ca, other_ca = authority(folder), authority(folder, "other_ca")
    (folder / "twin").mkdir()
    good = ca.issue("good", "extendedKeyUsage=clientAuth", san="DNS:prometheus.test")
    server_ca = ca.issue("server_ca", "basicConstraints=critical,CA:true", "extendedKeyUsage=serverAuth", san=None)
    clients = {
        "none": None,
        "good": good,
        "no_purpose": ca.issue("no_purpose", san=None),
        "indirect": ca.issue_authority("middle").issue("indirect", san="DNS:x.test,URI:spiffe://site/prometheus"),
        "by_ipv6": ca.issue("by_ipv6", san="IP:2001:db8:0::1"),
        "by_ipv4": ca.issue("by_ipv4", san="IP:192.0.2.1"),
        "by_mail": ca.issue("by_mail", san="email:ops@site.test"),
        "near_name": ca.issue("prometheus.test", san="DNS:*.test,DNS:prometheus.test.evil.test"),
        "stranger": other_ca.issue("stranger", san="DNS:prometheus.test"),
        "forged": authority(folder / "twin").issue("forged"),
        "expired": ca.issue("expired", end="20210101000000Z"),
        "early": ca.issue("early", start="20980101000000Z"),
        "for_servers": ca.issue("for_servers", "extendedKeyUsage=serverAuth"),
        "from_server_ca": server_ca.issue("from_server_ca"),
        "from_a_leaf": good.issue("from_a_leaf"),
    }
    return SimpleNamespace(ca=ca, other_ca=other_ca, server=ca.issue("server"), rsa=ca.issue("rsa", key=RSA),
                           clients=clients, node=Node(folder / "node"))


def serve(pki, folder, section, client="good", **sections):
    config = write_config(folder / "web.yml", tls_server_config=section, **sections)
    return WebDaemon(config, pki.node.flag, context=client_context(pki.ca, pki.clients[client]), ready=False)


def status(server, context):
    with contextlib.closing(WebDaemon.connect(server, context)) as connection:
        return ask(connection)


def admitted(server, pki, version):
    return {name for name, identity in pki.clients.items()
            if status(server, client_context(pki.ca, identity, version)) == 200}


VALID = {"good", "no_purpose", "indirect", "by_ipv6", "by_ipv4", "by_mail", "near_name"}
INVALID = {"stranger", "forged", "expired", "early", "for_servers", "from_server_ca", "from_a_leaf"}


@pytest.mark.parametrize("kind, expected", [
    ("NoClientCert", VALID | INVALID | {"none"}),
    ("RequestClientCert", VALID | INVALID | {"none"}),
    ("RequireAnyClientCert", VALID | INVALID),
    ("VerifyClientCertIfGiven", VALID | {"none"}),
    ("RequireAndVerifyClientCert", VALID),
])
def test_each_client_auth_type_admits_whom_node_exporter_admits(pki, tmp_path, kind, expected):
    section = tls_section(pki.server, None if kind == "NoClientCert" else pki.ca, client_auth_type=kind)
    with serve(pki, tmp_path, section) as daemon, \
            NodeExporter(tmp_path, f"--web.config.file={daemon.config}") as reference:
        reference.host = daemon.host
        assert admitted(daemon, pki, TLS12) == admitted(daemon, pki, TLS13) == expected
        assert admitted(reference, pki, TLS13) == expected
        assert ("keeps nobody out" in daemon.log) == (kind not in ("NoClientCert", "RequireAndVerifyClientCert"))


def test_allowed_sans_match_exactly(pki, tmp_path):
    sans = ["prometheus.test", "spiffe://site/prometheus", "2001:db8::1", "192.0.2.1", "ops@site.test"]
    with serve(pki, tmp_path, tls_section(pki.server, pki.ca, client_allowed_sans=sans)) as daemon:
        for version in TLS12, TLS13:
            assert admitted(daemon, pki, version) == {"good", "indirect", "by_ipv6", "by_ipv4", "by_mail"}
        for reason in "none of client_allowed_sans", "unknown authority", "has expired", "not for clients":
            assert daemon.log.count(reason) == 1
        assert "refused a client at 127.0.0.1: it sent no certificate" in daemon.log


@pytest.mark.parametrize("version", [TLS12, TLS13])
def test_no_session_is_resumed(pki, tmp_path, version):
    context, session = client_context(pki.ca, pki.clients["good"], version), None
    with serve(pki, tmp_path, tls_section(pki.server, pki.ca)) as daemon:
        for _ in range(2):
            with context.wrap_socket(socket.create_connection((daemon.host, daemon.port)),
                                     server_hostname=daemon.host, session=session) as client:
                client.sendall(b"GET /-/healthy HTTP/1.1\r\nHost: a\r\n\r\n")
                assert client.recv(999).startswith(b"HTTP/1.1 200")
                session = client.session
                assert not client.session_reused and not session.has_ticket


def negotiate(daemon, *options):
    """What openssl's client and the server agree on, or nothing."""
    command = ["openssl", "s_client", "-brief", "-connect", f"{daemon.host}:{daemon.port}", *options]
    report = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60).stderr
    assert "CONNECTION ESTABLISHED" in report or ":SSL routines:" in report or "errno=104" in report, report
    return report if "CONNECTION ESTABLISHED" in report else ""


def test_nothing_old_or_weak_is_offered(pki, tmp_path):
    with serve(pki, tmp_path, tls_section(pki.rsa)) as daemon:
        assert "TLSv1.3" in negotiate(daemon) and "ECDHE-RSA-AES128-GCM" in negotiate(daemon, "-tls1_2")
        for old in "-tls1", "-tls1_1":
            assert not negotiate(daemon, old, "-cipher", "ALL:@SECLEVEL=0")
        assert not negotiate(daemon, "-tls1_2", "-cipher", "ALL:!ECDHE+AESGCM:!ECDHE+CHACHA20:@SECLEVEL=0")
        with socket.create_connection((daemon.host, daemon.port), 30) as plain, contextlib.suppress(ConnectionError):
            plain.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n")
            assert b"HTTP" not in plain.recv(999)


RSA_256, RSA_CHACHA = "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"


@pytest.mark.parametrize("settings, options, agreed, refused", [
    ({"min_version": "TLS13"}, "", "TLSv1.3", "-tls1_2"),
    ({"max_version": "TLS12"}, "", "TLSv1.2", "-tls1_3"),
    ({"curve_preferences": ["CurveP384"]}, "", "secp384r1", "-groups X25519:P-256"),
    ({"cipher_suites": [RSA_CHACHA, "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", RSA_256]},
     "-tls1_2", "ECDHE-RSA-CHACHA20", "-tls1_2 -cipher ECDHE-RSA-AES128-GCM-SHA256"),
    ({"cipher_suites": [RSA_CHACHA, RSA_256], "prefer_server_cipher_suites": False},
     "-tls1_2", "ECDHE-RSA-AES256", "-tls1_2 -cipher AES128"),
    ({"cipher_suites": ["TLS_AES_128_GCM_SHA256"]}, "", "TLSv1.3", "-tls1_2"),
])
def test_versions_suites_and_curves(pki, tmp_path, settings, options, agreed, refused):
    with serve(pki, tmp_path, tls_section(pki.rsa, **settings)) as daemon:
        assert agreed in negotiate(daemon, *options.split()) and not negotiate(daemon, *refused.split())


def test_inline_pem_relative_paths_and_headers(pki, tmp_path):
    (tmp_path / "ca.pem").write_text("A comment.\n" + pki.other_ca.cert.read_text() + pki.ca.cert.read_text())
    section = {"cert": pki.server.cert.read_text(), "key": pki.server.key.read_text(), "client_ca_file": "ca.pem",
               "client_auth_type": "RequireAndVerifyClientCert", "cert_file": ""}
    headers = {"Strict-Transport-Security": "max-age=60", "X-Frame-Options": "deny", "X-XSS-Protection": ""}
    with serve(pki, tmp_path, section, http_server_config={"http2": True, "headers": headers}) as daemon:
        for path in "/metrics", "/", "/nothing":
            assert [daemon.get(path).headers[name] for name in headers] == ["max-age=60", "deny", None]


@pytest.mark.parametrize("changes, message", [
    ({"min_version": "TLS11"}, "min_version: 'TLS11' is not supported; use one of TLS12, TLS13"),
    ({"min_version": "TLS13", "max_version": "TLS12"}, "max_version: is below min_version"),
    ({"crl_file": "x"}, "crl_file: unknown key"),
    ({"key_file": None}, "needs key_file or key"),
    ({"cert": "x"}, "cert: give this or cert_file, not both"),
    ({"cert_file": "absent.pem"}, "/absent.pem: No such file"),
    ({"cert_file": "web.yml"}, "cert_file: not in PEM format"),
    ({"client_auth_type": "Require"}, "client_auth_type: 'Require' is not supported"),
    ({"client_auth_type": None}, "client_ca_file: needs client_auth_type"),
    ({"client_ca_file": None}, "client_auth_type: needs client_ca_file"),
    ({"client_allowed_sans": []}, "would refuse every client"),
    ({"client_allowed_sans": ["a"], "client_auth_type": "VerifyClientCertIfGiven"}, "client_allowed_sans: needs"),
    ({"cipher_suites": ["TLS_RSA_WITH_RC4_128_SHA"]}, "cipher_suites: 'TLS_RSA_WITH_RC4_128_SHA' is not supported"),
    ({"cipher_suites": [RSA_256], "max_version": "TLS12"}, "cipher_suites: needs a TLS_ECDHE_ECDSA suite"),
    ({"curve_preferences": ["CurveP224"]}, "curve_preferences: 'CurveP224' is not supported"),
])
def test_a_bad_setting_stops_the_start_and_is_named(pki, tmp_path, changes, message):
    config = write_config(tmp_path / "web.yml", tls_server_config=tls_section(pki.server, pki.ca, **changes))
    result = run(pki.node.flag, "--web.listen-address=127.0.0.1:0", f"--web.config.file={config}")
    assert result.returncode == 1 and message in result.stderr and "listening" not in result.stderr


@pytest.fixture(scope="module")
def scraped(pki, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scraped")
    node = Node(folder / "node")
    node.add()
    with secure_daemon(folder, node.flag, mutual=True, users={"prometheus": "s3cret"}) as daemon:
        own, stranger = daemon.job["tls_config"], pki.clients["stranger"]
        changes = {
            "good": {},
            "no_certificate": {"tls_config": {"ca_file": own["ca_file"]}},
            "wrong_ca": {"tls_config": {**own, "cert_file": str(stranger.cert), "key_file": str(stranger.key)}},
            "wrong_password": {"basic_auth": {"username": "prometheus", "password": "guess"}},
            "no_password": {"basic_auth": None},
        }
        jobs = [scrape_job(daemon, name, **{**daemon.job, **change}) for name, change in changes.items()]
        with Prometheus(folder, scrape_configs=jobs) as prometheus:
            yield daemon, prometheus, jobs


def until_logged(daemon, text, count=1):
    """A new connection makes the daemon look at its files."""
    def logged():
        socket.create_connection((daemon.host, daemon.port)).close()
        return daemon.log.count(text) >= count

    wait_for(logged, pause=0.05)


def served_name(daemon):
    with contextlib.closing(daemon.connect()) as connection:
        assert ask(connection) == 200
        return connection.sock.getpeercert()["subject"][0][0][1]


@pytest.mark.usefixtures("scraped")  # Prometheus takes five seconds to its first scrape
def test_a_certificate_is_renewed_only_by_a_whole_pair(pki, tmp_path):
    old, new = pki.ca.issue("old"), pki.ca.issue_authority("issuing").issue("new")
    chain = new.cert.read_bytes()
    with serve(pki, tmp_path, tls_section(old)) as daemon:
        kept = daemon.connect()
        assert ask(kept) == 200
        for text, complaint in (chain[:-200], "cut short"), (chain, "does not belong"):
            old.cert.write_bytes(text)
            until_logged(daemon, complaint)
            assert served_name(daemon) == "old"
        for _ in range(6):
            time.sleep(0.1)
            assert served_name(daemon) == "old"
        old.key.write_bytes(new.key.read_bytes())
        until_logged(daemon, "reloaded")
        assert served_name(daemon) == "new" and ask(kept) == 200
        assert daemon.log.count("keeping the old") == 2 and daemon.log.count("reloaded") == 1


def test_a_kept_connection_outlasts_neither_its_authority_nor_its_certificate(pki, tmp_path):
    stranger = client_context(pki.ca, pki.clients["stranger"])
    with serve(pki, tmp_path, tls_section(pki.server, pki.ca)) as daemon:
        kept = daemon.connect()
        assert (ask(kept), status(daemon, stranger)) == (200, None)
        write_config(daemon.config, tls_server_config=tls_section(pki.server, pki.other_ca))
        until_logged(daemon, "reloaded")
        assert (ask(kept), status(daemon, stranger)) == (None, 200)

        for seconds in 2, 20:  # the second is for a machine too busy for the first
            end = int(time.time()) + seconds
            brief = pki.other_ca.issue("brief", end=time.strftime("%Y%m%d%H%M%SZ", time.gmtime(end)))
            if ask(kept := daemon.connect(client_context(pki.ca, brief))) == 200:
                break
        wait_for(lambda: ask(kept) is None, pause=0.1)
        assert time.time() >= end and "has expired" in daemon.log


def test_a_file_that_is_cut_short_does_not_open_the_door(pki, tmp_path):
    section = tls_section(pki.server, pki.ca, client_allowed_sans=["prometheus.test"])
    users = {"basic_auth_users": {"a": bcrypt("b")}}
    with serve(pki, tmp_path, section, **users) as daemon:
        for count, sections in enumerate([
            {}, {"tls_server_config": section}, {"tls_server_config": tls_section(pki.server), **users},
            {"tls_server_config": tls_section(pki.server, pki.ca), **users},
        ], 1):
            write_config(daemon.config, **sections)
            until_logged(daemon, "takes a restart", count)
        assert admitted(daemon, pki, TLS13) == set() and "reloaded" not in daemon.log
        assert daemon.get("/metrics", headers=basic("a", "b")).status == 200


def test_prometheus_gets_in_only_with_its_certificate_and_password(scraped):
    daemon, prometheus, jobs = scraped
    # Any one scrape may time out on a busy machine, so each outcome is awaited.
    wait_for(lambda: len(prometheus.query("up")) == len(jobs) and prometheus.query("hca_port_state"))
    wait_for(lambda: {target["labels"]["job"] for target in prometheus.api("targets")["activeTargets"]
                      if "status 401" in target["lastError"]} == {"wrong_password", "no_password"})
    wait_for(lambda: "sent no certificate" in daemon.log and "unknown authority" in daemon.log)
    assert {labels["job"] for labels, up in prometheus.query("max_over_time(up[1h])") if up} == {"good"}
