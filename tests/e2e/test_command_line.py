"""Flags, dump and the log."""

import os
import re
import subprocess

import pytest

from support.exporter import dump, run
from support.metrics import Metrics


@pytest.mark.parametrize("arguments, cause", [
    (["--nonsense"], "unknown flag '--nonsense'"),
    (["--poll.int=5s"], "unknown flag"),
    (["--no-poll.interval"], "unknown flag"),
    (["-x"], "unknown flag"),
    (["dmup"], "unknown command 'dmup'"),
    (["dump", "extra"], "unexpected argument 'extra'"),
    (["--poll.interval"], "needs a value"),
    (["--poll.interval=5"], "expected a duration"),
    (["--poll.interval=99ms"], "from 100ms"),
    (["--log.level=loud\033[2J"], "not 'loud\\x1b[2J'"),
    (["--device.include=("], "regular expression"),
    (["--device.include=mlx5_\\d"], "[0-9]"),
    (["--metrics.compat=other"], "node_exporter"),
    (["--collector.port=maybe"], "true or false"),
    (["--output=x"], "belongs to the command 'dump'"),
    (["--path.sysfs=/nonexistent"], "No such file"),
    (["--web.listen-address=19315"], "HOST:PORT"),
    (["--web.listen-address=127.0.0.1:70000"], "HOST:PORT"),
    (["--web.systemd-socket"], "no socket"),
    (["--web.systemd-socket", "--web.listen-address=127.0.0.1:0"], "ListenStream="),
])
def test_a_bad_command_line_is_one_clear_line(node, arguments, cause):
    result = run(node.flag, *arguments)
    assert result.returncode > 0 and result.stdout == ""
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_version_and_help():
    assert re.fullmatch(r"hca_exporter \d+\.\d+\.\d+ \(\w+\)\n", run("--version").stdout)
    text = run("--help").stdout
    for word in "--web.listen-address", "--collector.hw_counters", "--output", "(default: 5s)":
        assert word in text


def test_collectors_are_switched_in_any_order(node):
    node.add()

    def running(*arguments):
        return set(dump(node.flag, *arguments).by("collector", "hca_collector_success"))

    assert running("--collector.port", "--collector.disable-defaults") == {"port"}
    assert running() - running("--no-collector.counters", "--collector.port=false") == {"counters", "port"}


def test_flags_may_come_before_the_command_and_apart_from_their_values(node):
    node.add("dump")
    assert 'hca_port_state{device="dump"' in run("--path.sysfs", node.sys, "--device.include", "dump", "dump").stdout


def test_dump_replaces_a_file_atomically(node, tmp_path):
    node.add()
    output = tmp_path / "textfile" / "hca.prom"
    output.parent.mkdir()
    output.write_text("old\n")
    with output.open() as reader:
        result = run("dump", node.flag, "--output", output, umask=0o077)
        assert reader.read() == "old\n"
    assert (result.returncode, result.stdout) == (0, "")
    assert os.listdir(output.parent) == ["hca.prom"] and output.stat().st_mode & 0o777 == 0o644
    metrics = Metrics(output.read_text())
    assert metrics.get("hca_port_state") == 4 and not metrics.samples("process_")


def test_dump_says_when_it_cannot_write(node, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for target, cause in ("missing/hca.prom", "No such file"), (".", "Is a directory"), ("pipe", "Not a regular file"):
        result = run("dump", node.flag, f"--output={tmp_path / target}")
        assert result.returncode == 1 and cause in result.stderr
    with open("/dev/full", "w") as full:
        result = run("dump", node.flag, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and "No space left" in result.stderr


def test_the_journal_gets_priorities_and_a_level_silences(node, tmp_path):
    node.add().write_port(rate="fast")
    with open(tmp_path / "journal", "w+") as journal:
        status = os.fstat(journal.fileno())
        environment = {**os.environ, "JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
        run("dump", node.flag, capture_output=False, stdout=subprocess.DEVNULL, stderr=journal, env=environment)
    assert (tmp_path / "journal").read_text() == "<4>mlx5_0: collector port lost rate of port 1: Malformed value\n"
    assert dump(node.flag, env=environment).log.startswith("hca_exporter: warning: mlx5_0")
    assert dump(node.flag, "--log.level=error").log == ""
