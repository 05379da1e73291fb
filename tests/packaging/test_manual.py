"""The man pages and the completion, against --help."""

import re

import pytest

from support.packages import output

COMPLETE = """
    source /usr/share/bash-completion/bash_completion
    source "$1"
    COMP_LINE=$2 COMP_POINT=${#2}
    mapfile -t COMP_WORDS < <(sed -E 's/([=:])/ \\1 /g; s/= $/=/; s/ /\\n/g' <<<"$2")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _hca_exporter "${COMP_WORDS[0]}"
    printf '%s\\n' "${COMPREPLY[@]}"
"""


def flags_in(text):
    return set(re.findall(r"--[a-z][\w.-]*[a-z]\b", text))


def defined_flags(help_text):
    return set(re.findall(r"^  (--[\w.-]+=?)", help_text, re.M))


@pytest.fixture
def program(root):
    return root / "usr/bin/hca_exporter"


@pytest.fixture
def complete(root, program, tmp_path):
    script = root / "usr/share/bash-completion/completions/hca_exporter"
    return lambda line: set(output("bash", "-c", COMPLETE, "-", script, f"{program} {line}", cwd=tmp_path).split())


@pytest.mark.parametrize("path, page", [("bin/hca_exporter", "man1/hca_exporter.1"),
                                        ("libexec/hca_exporter_umad", "man8/hca_exporter_umad.8")])
def test_a_man_page_has_all_that_help_lists_and_no_other_flag(root, path, page):
    page = root / f"usr/share/man/{page}.gz"
    output("mandoc", "-Tlint", "-Wwarning", page)
    text = " ".join(re.sub(".\b", "", output("mandoc", "-Tascii", "-Owidth=1000", page)).split())
    help_text = output(root / "usr" / path, "--help")
    assert flags_in(text) == flags_in(help_text)
    for line in help_text.splitlines():
        assert not line.startswith(" ") or " ".join(line.split()) in text
    assert "@" not in text.split("FILES")[1]


def test_each_command_completes_to_its_own_flags(program, complete):
    commands = re.findall(r"^  ([a-z]+) ", output(program, "--help"), re.M)
    assert complete("") == set(commands) >= {"serve", "dump", "check", "ports", "top"}
    for command in commands:
        offered = {flag for flag in complete(f"{command} --") if not flag.startswith("--no-")}
        assert offered == defined_flags(output(program, command, "--help")) | {"--help"}
    assert complete("--") == complete("serve --")


def test_what_completes_after_no_is_accepted(program, complete):
    negations = complete("dump --no-")
    assert "--no-collector.counters" in negations
    output(program, "dump", *negations, "--version")


def test_values_complete_by_their_kind(complete, tmp_path):
    (tmp_path / "some.yml").touch()
    (tmp_path / "somewhere").mkdir()
    assert complete("--config.file=so") == complete("dump --output so") == {"some.yml", "somewhere"}
    assert complete("--path.sysfs=so") == complete("snapshot so") == {"somewhere"}
    assert complete("--poll.interval ") == complete("dump ") == set()
