"""`check` on recordings, where it polls once."""

import json
import os
import pty
import re
import subprocess
import time

import pytest

from support.exporter import BINARY, PROJECT, dump, run
from support.health import config_flag, findings
from support.node_files import add_pci_function, make_healthy_node, pci_identity
from support.sample_node import sample_node
from support.sysfs import ethernet_port, infiniband_port
from support.tools import assert_promtool_accepts

DOWN = {"state": "1: DOWN", "phys_state": "2: Polling", "lid": "0xffff"}
INIT = {"state": "2: INIT"}


def check(*arguments):
    result = run("check", "--json", *arguments)
    assert result.stderr == ""
    return result.returncode, json.loads(result.stdout)


def hang(path):
    path.unlink()
    os.mkfifo(path)


def test_the_text_is_a_verdict_a_table_and_the_findings(node, tmp_path):
    node.add("mlx5_0", {1: infiniband_port(rate="200 Gb/sec (4X HDR)"), 2: infiniband_port(**DOWN)})
    node.add("mlx5_10", {1: ethernet_port()})
    rule = "expect: {ports: [{link_layer: InfiniBand, rate: 400G}]}"
    result = run("check", node.flag, config_flag(tmp_path, rule))

    message = ("mlx5_0:1 runs at 4X HDR (200 Gb/s); the configuration expects 400 Gb/s. "
               "Reseat or replace the cable, and check the speeds enabled at both ends.")
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout.splitlines()[:8] == [
        f"WARNING: {message}",
        "",
        "PORT       STATUS   STATE    LINK        RATE      BEST  FIRMWARE    PEER",
        "mlx5_0:1   WARNING  Active   4X HDR      200 Gb/s  -     28.39.1002  -",
        "mlx5_0:2   -        Polling  InfiniBand  -         -     28.39.1002  -",
        "mlx5_10:1  OK       Active   Ethernet    100 Gb/s  -     28.39.1002  -",
        "",
        f"WARNING link_speed: {message}",
    ]
    assert re.search(r"^Not checked: link_flap, link_errors, .*\(one poll", result.stdout, re.M)


def test_a_narrow_slot_gives_its_lanes_and_an_interface_is_not_taken_for_a_peer(tmp_path):
    text = run("check", sample_node(tmp_path).flag).stdout
    assert re.search(r"^WARNING pcie_link: mlx5_1 .* GT/s x8 instead of \d+ GT/s x16, ", text, re.M)
    assert re.search(r"^mlx5_bond_0:1 .*  via bond0$", text, re.M)


def test_an_adapter_that_no_driver_took_is_named(node):
    add_pci_function(make_healthy_node(node), "pci0000:80/0000:80:01.0/0000:81:00.0", **pci_identity(kind=0x020000))
    assert "though PCI function 0000:81:00.0 could have one" in check(node.flag)[1]["summary"]


def test_exit_statuses(node):
    assert check(node.flag)[0] == 0
    first, second = node.add("mlx5_0"), node.add("mlx5_1")
    assert check(node.flag)[0] == 0

    first.write(fw_ver="28.1.1")
    status, verdict = check(node.flag)
    assert (status, verdict["status"], findings(verdict)) == (1, "warning", [("firmware", "warning", "mlx5_0", None)])
    assert check(node.flag, "--fail-on=critical")[0] == 0

    second.write_port(state="nonsense")
    assert check(node.flag)[0] == 1
    assert check(node.flag, "--fail-on=critical")[0] == 3

    second.write_port(**INIT)
    assert check(node.flag, "--fail-on=critical")[0] == 2


@pytest.mark.parametrize("argument", ["--nonsense", "--fail-on=never", "extra", "--path.sysfs=/nonexistent",
                                      "--config.file=/nonexistent", "--no-collector.port"])
def test_what_prevents_a_verdict_exits_3(node, argument):
    node.add()
    assert run("check", node.flag, argument).returncode == 3


def test_a_bad_configuration_is_the_first_line(node, tmp_path):
    result = run("check", node.flag, config_flag(tmp_path, "hold: 1s\ngrase: 1s"))
    assert result.returncode == 3
    assert result.stdout.startswith(f"UNKNOWN: {tmp_path}/config.yml:2: grase: unknown key")


def test_a_booting_node_is_not_a_fault(node):
    node.add(ports={1: infiniband_port(**INIT)})
    node.write({"proc/uptime": "42.00 10.00"})
    status, verdict = check(node.flag)
    assert (status, verdict["findings"], verdict["pending"][0]["check"]) == (3, [], "port_state")
    node.write({"proc/uptime": "420.00 10.00"})
    assert check(node.flag)[0] == 2


def test_a_stuck_device_is_a_finding_and_the_others_are_still_checked(node):
    hang(node.add("mlx5_0").path / "ports/1/state")
    node.add("mlx5_1", {1: infiniband_port(**INIT)})
    status, verdict = check(node.flag, "--poll.interval=1s")
    assert status == 2
    assert findings(verdict) == [("device_responsive", "critical", "mlx5_0", None),
                                 ("port_state", "critical", "mlx5_1", 1)]


def test_whatever_else_is_stuck_ends_at_the_deadline(node, tmp_path):
    os.mkfifo(tmp_path / "config.yml")
    started = time.monotonic()
    status, verdict = check(node.flag, f"--config.file={tmp_path}/config.yml")
    assert (status, verdict["status"]) == (3, "unknown") and time.monotonic() - started < 15


def on_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, *arguments], stdout=theirs, env={**os.environ, "TERM": "xterm", **environment})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        return terminal.read(65536)


def test_colour_is_for_terminals_and_never_from_a_device(node):
    node.add("a\x1b[2J|b", {1: infiniband_port(**INIT)}, fw_ver=b"\xff\x9b\n")
    plain = run("check", node.flag).stdout
    assert plain.startswith("CRITICAL: a\\x1b[2J/b:1 has a link") and "\x1b" not in plain and "|" not in plain
    assert check(node.flag)[1]["devices"][0]["firmware"] == "\\xff\\x9b"

    coloured = on_terminal("check", node.flag, NO_COLOR="")
    assert coloured.startswith(b"\x1b[1;31mCRITICAL\x1b[0m: ") and b"\x1b[2J" not in coloured
    assert b"\x1b" not in on_terminal("check", node.flag, NO_COLOR="1")


def test_dump_shows_the_checks_that_one_poll_can_make(node):
    node.add(ports={1: infiniband_port(**INIT), 2: infiniband_port(**DOWN)})
    metrics = dump(node.flag)
    assert metrics.by("check", "hca_check_status", port=1) == {"port_state": 2, "counter_saturated": 0}
    assert metrics.series("hca_check_status", port=2) == []
    assert metrics.get("hca_check_verdict") == 2
    assert_promtool_accepts(metrics.text)


def test_the_example_is_valid_with_and_without_its_comment_marks(node, tmp_path):
    example = (PROJECT / "packaging/config.example.yml").read_text()
    everything = re.sub(r"^( *)#(\S|  [a-z])", r"\1\2", example, flags=re.M)
    node.add(ports={1: infiniband_port(rate="200 Gb/sec (4X HDR)")}, fw_ver="28.40.1000")
    path = tmp_path / "config.yml"
    for encoding, newline in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]:
        path.write_text(everything, encoding, newline=newline)
        assert run(f"--config.file={path}", "--config.check").stdout == f"{path} is valid.\n"
        found = {finding[0] for finding in findings(check(node.flag, f"--config.file={path}")[1])}
        assert found == {"device_present", "port_state", "link_speed", "firmware"}
    assert check(node.flag, config_flag(tmp_path, example))[0] == 0


def test_validation_fails_on_a_bad_file_and_on_none(tmp_path):
    result = run(config_flag(tmp_path, "\n\nhold: soon"), "--config.check")
    assert result.returncode == 2 and "config.yml:3: hold: expected a duration" in result.stderr
    assert run("--config.check").returncode == 2
