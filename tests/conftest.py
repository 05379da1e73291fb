import pytest

from support.sysfs import Node


@pytest.fixture
def node(tmp_path):
    """An empty made-up node."""
    return Node(tmp_path / "node")
