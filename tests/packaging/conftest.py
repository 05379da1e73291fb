import subprocess

import pytest

from support.packages import debian_package


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """The Debian package, unpacked."""
    folder = tmp_path_factory.mktemp("deb")
    subprocess.run(["dpkg-deb", "--raw-extract", debian_package(), folder], check=True)
    return folder
