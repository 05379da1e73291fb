from pathlib import Path

import pytest

import simfw
from installed import ENVIRONMENT, FLAGS, LOOPBACK, PROGRAM, dpkg
from support.packages import debian_package


@pytest.fixture
def leave_no_adapter():
    """Takes the place of the lab's fixture, since the adapters stay from test to test."""


@pytest.fixture(scope="module")
def package():
    # Administrators may lay this down before the package, and it keeps the test on loopback.
    ENVIRONMENT.write_text(FLAGS % LOOPBACK)
    dpkg("--force-confold", "--install", debian_package())
    yield
    simfw.unload()
    if Path(PROGRAM).exists():
        dpkg("--purge", "hca-exporter")


def pytest_collection_modifyitems(items):
    """The package's tests begin on a machine that has never loaded an RDMA module."""
    items.sort(key=lambda item: item.path.name != "test_package.py")
