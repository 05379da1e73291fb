import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

import simfw
from support.exporter import BINARY

NOBODY = pwd.getpwnam("nobody").pw_uid


@pytest.fixture(autouse=True)
def leave_no_adapter():
    yield
    simfw.unload()


@pytest.fixture(scope="module")
def as_nobody():
    """Options for dump(), with a copy of the binary that this user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, NOBODY)
        yield {"binary": Path(shutil.copy(BINARY, folder)), "user": NOBODY,
               "env": {"STATE_DIRECTORY": folder, "RUNTIME_DIRECTORY": folder}}
