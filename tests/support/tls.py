"""Certificates from openssl, and a daemon with a web configuration.

    with secure_daemon(folder, node.flag, mutual=True, users={"prometheus": "secret"}) as daemon:
        daemon.scrape()                    # as a client that is let in
        scrape_job(daemon, **daemon.job)   # the same, for Prometheus
"""

import base64
import ctypes
import http.client
import json
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.exporter import PATIENCE, Daemon

EC = ("ec", "-pkeyopt", "ec_paramgen_curve:P-256")
RSA = ("rsa:2048",)


@dataclass
class Identity:
    cert: Path  # with the authorities between it and the root
    key: Path
    issuer: "Identity | None" = None

    def issue(self, name, *extensions, san="IP:127.0.0.1", **options):
        extensions = (f"subjectAltName={san}", *extensions) if san else extensions
        return make_identity(self.cert.parent, name, extensions, self, **options)

    def issue_authority(self, name):
        return self.issue(name, "basicConstraints=critical,CA:true", san=None)


def openssl(*arguments, **options):
    result = subprocess.run(["openssl", *map(str, arguments)], capture_output=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def make_identity(folder, name, extensions, issuer, key=EC, start="20200101000000Z", end="20990101000000Z"):
    """Through `openssl ca`, the one command that takes any dates."""
    own = Identity(Path(folder, f"{name}.crt"), Path(folder, f"{name}.key"), issuer)
    index, settings, request = (Path(folder, f"{name}.{suffix}") for suffix in ("index", "cnf", "csr"))
    index.write_text("")
    settings.write_text("\n".join([
        "[ca]", "default_ca=own", "[own]", f"database={index}", f"new_certs_dir={folder}", "rand_serial=yes",
        "default_md=sha256", "policy=names", "x509_extensions=added", "[names]", "commonName=supplied", "[added]",
        *extensions, ""]))
    openssl("req", "-new", "-newkey", *key, "-nodes", "-keyout", own.key, "-subj", f"/CN={name}", "-out", request)
    signer = ["-cert", issuer.cert, "-keyfile", issuer.key] if issuer else ["-selfsign", "-keyfile", own.key]
    text = openssl("ca", "-batch", "-notext", "-config", settings, "-in", request, "-startdate", start,
                   "-enddate", end, *signer)
    own.cert.write_bytes(text + (issuer.cert.read_bytes() if issuer and issuer.issuer else b""))
    return own


def authority(folder, name="ca"):
    return make_identity(folder, name, ["basicConstraints=critical,CA:true"], None)


def bcrypt(password, cost=4, variant="2y"):
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), f"${variant}${cost:02}$saltsaltsaltsaltsaltsu".encode()).decode()


def basic(name, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


def client_context(trusted, identity=None, version=None):
    context = ssl.create_default_context(cafile=trusted.cert)
    if identity:
        context.load_cert_chain(identity.cert, identity.key)
    if version:
        context.minimum_version = context.maximum_version = version
    return context


def tls_section(server, client_ca=None, **settings):
    verified = {"client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": str(client_ca.cert)} \
        if client_ca else {}
    return {"cert_file": str(server.cert), "key_file": str(server.key), **verified, **settings}


def write_config(path, **sections):
    """Replaces the file in one step."""
    Path(f"{path}.new").write_text(json.dumps(sections))
    return Path(f"{path}.new").rename(path)


class WebDaemon(Daemon):
    """Its own requests use `context`, which is None for plain HTTP, and send `headers`."""

    def __init__(self, config, *arguments, context=None, headers=None, **options):
        self.config, self.context, self.headers = config, context, headers or {}
        super().__init__(f"--web.config.file={config}", *arguments, **options)

    def connect(self, context=None, source="127.0.0.1"):
        options = {"timeout": PATIENCE, "source_address": (source, 0)}
        if context or self.context:
            return http.client.HTTPSConnection(self.host, self.port, context=context or self.context, **options)
        return http.client.HTTPConnection(self.host, self.port, **options)

    def get(self, path, method="GET", headers=None):
        return super().get(path, method, {**self.headers, **(headers or {})})


def secure_daemon(folder, *arguments, tls=True, mutual=False, users=None, key=EC, cost=4, **options):
    """With certificates of its own. `users` maps names to passwords, and its requests log in as the first."""
    sections, job, context, headers = {}, {}, None, None
    if tls:
        ca = authority(folder)
        client = ca.issue("client") if mutual else None
        sections["tls_server_config"] = tls_section(ca.issue("server", key=key), ca if mutual else None)
        context = client_context(ca, client)
        job = {"scheme": "https", "tls_config": {"ca_file": str(ca.cert)}}
        if mutual:
            job["tls_config"].update(cert_file=str(client.cert), key_file=str(client.key))
    if users:
        sections["basic_auth_users"] = {name: bcrypt(password, cost) for name, password in users.items()}
        name, password = next(iter(users.items()))
        headers, job["basic_auth"] = basic(name, password), {"username": name, "password": password}
    config = write_config(Path(folder, "web.yml"), **sections)
    daemon = WebDaemon(config, *arguments, context=context, headers=headers, **options)
    daemon.job = job
    return daemon


def ask(connection, headers=None, path="/metrics"):
    """The status, or None if the server ends the connection instead. A closed one is never opened again."""
    try:
        connection.request("GET", path, headers=headers or {})
        connection.auto_open = False
        response = connection.getresponse()
        response.read()
        return response.status
    except (ssl.SSLError, ConnectionError):
        connection.close()
        return None
