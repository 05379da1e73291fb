"""For the tests of the packages."""

import subprocess

from support.exporter import PROJECT


def debian_package():
    found = list(PROJECT.glob("build-packages/hca-exporter_*.deb"))
    assert len(found) == 1, "run packaging/deb/build first"
    return found[0]


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
