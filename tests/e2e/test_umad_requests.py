"""What hca_exporter_umad refuses. The lab has the tests that need an adapter."""

import errno
import os
import re
import subprocess

import pytest

from support.exporter import PATIENCE, dump, run
from support.umad import PROGRAM, Program, Query, Reading, exchange, reading, request

ABSENT = {"device": "no_such_device"}


def test_a_malformed_request_gets_an_error_and_ends_the_connection():
    good = request(Query.LOCAL_NODE_INFO, **ABSENT)
    bad = [
        good[:-1], good + b"\0", good * 100,
        request(len(Query), **ABSENT),
        request(Query.LOCAL_NODE_INFO, port=0, **ABSENT),
        request(Query.LOCAL_PORT_INFO, 2, **ABSENT),
        request(Query.PEER_PORT_INFO, 256, **ABSENT),
        *(request(Query.PMA_COUNTERS, lid, **ABSENT) for lid in (0, 0xc000, 0xffff)),
        *(request(Query.LOCAL_NODE_INFO, device=name) for name in ("", "..", "a/b", "x" * 20)),
    ]
    with Program() as program:
        for message in bad:
            with program.connect() as connection:
                assert exchange(connection, message) == (errno.EBADMSG, bytes(192)), message
                assert exchange(connection, good) is None
        assert program.ask(Query.LOCAL_NODE_INFO, **ABSENT) == (errno.ENODEV, bytes(192))


def test_other_readings_are_refused_unless_they_are_on_the_list_and_about_an_adapter():
    identifier = 0x50, 0, 0, 3
    with Program() as program:
        for message, error in [
            (reading(len(Reading)), errno.ENOSYS),
            (reading(Reading.KERNEL_NEWS, "all"), errno.EBADMSG),
            (reading(Reading.MANAGEMENT_MARK, "lo"), errno.EBADMSG),
            (reading(Reading.MANAGEMENT_MARK, "ffff:ff:1f.7"), errno.ENODEV),
            (reading(Reading.MODULE_MEMORY, "lo", (0x50, 0, 0, 128)), errno.EBADMSG),
            (reading(Reading.MODULE_MEMORY, "../lo", identifier), errno.EBADMSG),
            (reading(Reading.MODULE_MEMORY, "lo", identifier), errno.ENODEV),
        ]:
            with program.connect() as connection:
                result, rest = exchange(connection, message)
                assert result == error and not any(rest), message
                assert exchange(connection, message) is None


def test_other_users_get_nothing():
    with Program(user=os.getuid() + 1) as program:
        assert [program.ask(Query.LOCAL_NODE_INFO, **ABSENT) for _ in range(3)] == [None] * 3
        assert program.log.count(f"refusing user {os.getuid()}") == 1


def test_a_silent_client_is_dropped_and_the_program_exits_when_idle():
    with Program("--idle-seconds=1") as program, program.connect() as connection:
        assert connection.recv(1) == b""
        assert program.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("arguments, complaint", [
    (["--user=0"], "expected one socket from systemd"),
    (["--user=no such user"], "there is no user 'no such user'"),
    (["--idle-seconds=0"], "expected 1 to 86400"),
    (["extra"], "unexpected argument"),
    (["--set"], "see --help"),
])
def test_bad_usage(arguments, complaint):
    result = run(*arguments, binary=PROGRAM)
    assert result.returncode == 2 and complaint in result.stderr


def test_it_links_little():
    needed = re.findall(r"\[lib(\w+)\.so", subprocess.check_output(["readelf", "-d", PROGRAM], text=True))
    sanitized = b"__sanitizer" in PROGRAM.read_bytes()
    for_sanitizers = {"m", "dl", "rt", "resolv", "gcc_s", "unistring"} if sanitized else set()
    assert set(needed) - {"c", "pthread"} - for_sanitizers == {"ibumad", "mnl", "systemd"}


def test_a_recording_never_uses_umad(node):
    node.add()
    node.write({"sys/class/infiniband_mad": {"abi_version": 5}})
    with Program(user=os.getuid() + 1) as program:
        metrics = dump(node.flag, program.flag)
        assert metrics.get("hca_port_source_info", traffic="sysfs", errors="sysfs") == 1
        assert "umad" not in metrics.log and program.log == ""
