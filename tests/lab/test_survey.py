"""The survey of a link whose switch loses Gets, answers late, or never does."""

import contextlib

import pytest

import simfw
from simfw import Speed, State, Width
from support.exporter import Daemon, dump
from support.umad import Program

BEST_LANES = "hca_port_best_lanes"


@pytest.fixture
def hca():
    with simfw.loaded() as (device,):
        yield device


def test_a_get_that_is_lost_as_a_slow_link_comes_up_is_sent_again(hca):
    hca.set(state=State.DOWN)
    with Daemon() as daemon:
        hca.set(drop_smps=1, wire_mads=0, speed=Speed.SDR, width=Width.X1, state=State.INIT)
        metrics = daemon.until_value(4, BEST_LANES)
        assert (metrics.get("hca_port_lanes"), hca.get("drop_smps")) == (1, 0)
        assert "M_Key" not in daemon.log and "stuck" not in daemon.log


@pytest.mark.parametrize("through_program", [False, True])
def test_a_switch_may_take_two_seconds_and_the_adapter_is_not_blamed(hca, through_program):
    hca.set(peer_response_time=19, peer_delay_ms=1900, wire_mads=0)
    with contextlib.ExitStack() as stack:
        flags, options = [], {}
        if through_program:
            flags, options = [stack.enter_context(Program(user=65534)).flag], {"user": 65534, "group": 65534}
        metrics = dump("--poll.interval=100ms", *flags, **options)
    assert metrics.get(BEST_LANES) == 4 and hca.get("wire_mads") == 4
    assert set(metrics.by("collector", "hca_collector_success", device=hca.name).values()) == {1}
    assert "stuck" not in metrics.log
