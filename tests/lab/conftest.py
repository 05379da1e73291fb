import pytest

import simulator


@pytest.fixture(autouse=True)
def leave_no_adapter():
    yield
    simulator.unload()
