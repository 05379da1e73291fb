"""What the two packages hold and need. Nothing is installed; the lab does that."""

import os
import re
import subprocess

import pytest

from support.exporter import PROJECT, dump
from support.packages import debian_package, output

VERSION = re.search(r"\bversion: '(.*)'", (PROJECT / "meson.build").read_text())[1]
PROGRAMS = ["usr/bin/hca_exporter", "usr/libexec/hca_exporter_umad"]


@pytest.fixture(scope="module")
def rpm(tmp_path_factory):
    # Optimizing would only take longer.
    return output(PROJECT / "packaging/rpm/build", tmp_path_factory.mktemp("rpm"), "--define=optflags -O0").strip()


@pytest.fixture(scope="module")
def rpm_root(rpm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rpm_root")
    output("bash", "-o", "pipefail", "-c", 'rpm2cpio "$0" | cpio --quiet -id', rpm, cwd=folder)
    return folder


def field(name):
    return output("dpkg-deb", "--field", debian_package(), name).strip()


def files(folder):
    """Apart from where the distributions differ."""
    paths = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    own = re.compile("DEBIAN|/doc/|/licenses/|build-id")
    return {re.sub(r"^usr/|\.gz$", "", path) for path in paths if not own.search(path)}


def test_lintian_finds_no_error():
    result = subprocess.run(["lintian", "--fail-on=error", debian_package()], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_debian_package_needs_only_libraries_and_useradd():
    needed = dict(re.findall(r"([^\s,]+)(?: \(>= (.*?)\))?", field("Depends")))
    assert [name for name in needed if not name.startswith("lib")] == ["passwd"]
    # Only `top` loads that, and it prints lines without.
    assert (field("Pre-Depends"), field("Recommends")) == ("", "libncursesw6")
    # OFED's packages bear the same names, with versions such as this.
    assert [name for name in needed if name.startswith("libib")] == ["libibumad3"]
    output("dpkg", "--compare-versions", "50mlnx1-1.49417", "ge", needed["libibumad3"])


def test_the_programs_are_hardened_and_use_only_the_oldest_interface_of_rdma_core(root):
    for program in PROGRAMS:
        elf = output("readelf", "--wide", "--dynamic", "--dyn-syms", "--segments", root / program)
        assert all(mark in elf for mark in ["BIND_NOW", "PIE", "GNU_RELRO", "__stack_chk_fail", "printf_chk"])
        assert set(re.findall(r"@(IB[\w.]+)", elf)) == {"IBUMAD_1.0"} and "libibverbs" not in elf


def test_the_packages_bear_the_projects_version(rpm):
    assert field("Version").split("-")[0] == output("rpm", "-qp", "--qf=%{VERSION}", rpm) == VERSION


def test_both_packages_hold_the_same_and_keep_edited_files(root, rpm, rpm_root):
    assert files(root) == files(rpm_root)
    kept = {"/etc/default/hca_exporter", "/etc/hca_exporter/config.yml"}
    assert set((root / "DEBIAN/conffiles").read_text().split()) == kept
    flags = output("rpm", "-qp", "--qf=[%{FILENAMES} %{FILEFLAGS:fflags}\n]", rpm)
    assert set(re.findall(r"(\S+) cn$", flags, re.M)) == kept


def test_what_the_manual_points_to_is_installed(root):
    manual = "".join(page.read_text() for page in PROJECT.glob("docs/*.md"))
    named = set(re.findall(r"/(usr/share/hca_exporter[\w/.-]*\w)", manual))
    assert len(named) > 3 and not [path for path in named if not (root / path).exists()]
    assert os.access(root / "usr/share/hca_exporter/nhc/slurm-health-check", os.X_OK)
    assert list(root.glob("usr/share/hca_exporter/monitoring/dashboards/*.json"))


def test_the_rpm_needs_only_libraries_and_useradd(rpm):
    needed = output("rpm", "-qp", "--requires", rpm).splitlines()
    automatic = re.compile(r"lib.*\.so|ld-linux|rpmlib|rtld|config\(|(/usr)?/bin/(ba)?sh$")
    assert {name for name in needed if not automatic.match(name)} == {"shadow-utils"}


@pytest.mark.parametrize("unpacked", ["root", "rpm_root"])
def test_the_packaged_program_reads_a_node_with_the_packaged_configuration(unpacked, request, node):
    folder = request.getfixturevalue(unpacked)
    node.add().write_port(counters={"port_xmit_data": 5})
    metrics = dump(node.flag, f"--config.file={folder}/etc/hca_exporter/config.yml", binary=folder / PROGRAMS[0])
    assert metrics.get("hca_port_transmit_bytes_total") == 20


def test_meson_install_leaves_an_edited_file_alone(tmp_path):
    def install(text):
        (tmp_path / "new").write_text(text)
        output(PROJECT / "packaging/install-unless-present", tmp_path / "new", "/etc/file",
               env={**os.environ, "DESTDIR": str(tmp_path)})
        return (tmp_path / "etc/file").read_text()

    assert install("first") == install("second") == "first"
