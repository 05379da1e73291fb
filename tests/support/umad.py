"""Runs hca_exporter_umad as systemd would, and speaks its protocol."""

import contextlib
import enum
import os
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

from support.exporter import BINARY, PATIENCE

PROGRAM = BINARY.parent / "umad/hca_exporter_umad"

Query = enum.IntEnum("Query", """
    PMA_CLASS_INFO PMA_COUNTERS PMA_EXTENDED_COUNTERS PMA_RECEIVE_DETAILS PMA_DISCARD_DETAILS PMA_FEC_COUNTERS
    LOCAL_NODE_INFO LOCAL_PORT_INFO LOCAL_FDR10_INFO
    PEER_NODE_INFO PEER_PORT_INFO PEER_FDR10_INFO PEER_DESCRIPTION
    VENDOR_GENERAL_INFO REGISTER_BIT_ERRORS REGISTER_FEC_COUNTS REGISTER_RETRANSMISSIONS REGISTER_HISTOGRAM
    REGISTER_HISTOGRAM_BINS REGISTER_STATUS REGISTER_MODULE REGISTER_LAST_DROP REGISTER_LANE_MAP""", start=0)


def request(query, argument=0, device="mlx5_0", port=1):
    return struct.pack("20sBBH", device.encode(), port, query, argument)


Reading = enum.IntEnum("Reading", "KERNEL_NEWS MANAGEMENT_MARK MODULE_MEMORY", start=0)


def reading(kind, subject="", eeprom_range=(0, 0, 0, 0)):
    return struct.pack("B19s4B16x", kind, subject.encode(), *eeprom_range)


def exchange(connection, message):
    """The errno and the attribute, or None if the program hung up."""
    try:
        connection.send(message)
        reply = connection.recv(8192)
    except ConnectionError:
        return None
    if not reply:
        return None
    return -struct.unpack_from("i", reply)[0], reply[4:]


class Program:
    """On a socket of its own, which any user may connect to."""

    def __init__(self, *arguments, user=None):
        self.folder = tempfile.TemporaryDirectory()
        os.chmod(self.folder.name, 0o755)
        self.path = f"{self.folder.name}/socket"
        self.flag = f"--umad.socket={self.path}"
        self._log = Path(self.folder.name, "log")
        pass_socket = 'exec 3<&0 </dev/null; LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"'
        command = [PROGRAM, f"--user={os.getuid() if user is None else user}", *arguments]
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener, self._log.open("w") as log:
            listener.bind(self.path)
            os.chmod(self.path, 0o666)
            listener.listen(128)
            self.process = subprocess.Popen(["sh", "-c", pass_socket, "sh", *command], stdin=listener, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def connect(self):
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        connection.connect(self.path)
        connection.settimeout(PATIENCE)
        return connection

    def ask(self, *arguments, **options):
        with self.connect() as connection:
            return exchange(connection, request(*arguments, **options))

    def holds_a_port(self):
        for link in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(link).startswith("/dev/infiniband"):
                    return True
        return False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait(PATIENCE)
        log = self.log
        self.folder.cleanup()
        assert "Sanitizer" not in log and "runtime error" not in log, log
