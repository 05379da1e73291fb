"""The survey of a link whose switch loses Gets, answers late, or never does."""

import pytest

import simfw
from simfw import Speed, State, Width
from support.exporter import Daemon, dump, wait_for
from support.umad import Program

BEST_LANES, PEER = "hca_port_best_lanes", "hca_port_peer_info"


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
def test_a_switch_may_take_two_seconds_and_the_adapter_is_not_blamed(hca, as_nobody, through_program):
    hca.set(peer_response_time=19, peer_delay_ms=1900, wire_mads=0)
    with Program(user="nobody") as program:
        metrics = dump("--poll.interval=100ms", program.flag, **(as_nobody if through_program else {}))
    assert metrics.get(BEST_LANES) == 4 and hca.get("wire_mads") == 4
    assert set(metrics.by("collector", "hca_collector_success", device=hca.name).values()) == {1}
    assert "stuck" not in metrics.log


def test_an_m_key_costs_two_traps_however_the_link_flaps_and_is_never_shown():
    key = 0x1122334455667788
    with simfw.loaded(2, mkey=key, peer_mkey=key) as (protected, open_):
        protected.set(mkey_level=2, peer_mkey_level=2)
        with Daemon("--log.level=debug") as daemon:
            wait_for(lambda: "no access to subnet management" in daemon.log)
            protected.flap()
            daemon.until(lambda new: new.series(PEER))
            metrics = daemon.after_polls(10, "counters", device=protected.name)
            assert protected.get("traps") == 2 and list(metrics.by("device", PEER)) == [open_.name]
            assert not any(form in daemon.log + metrics.text for form in (f"{key:x}", str(key)))


def test_a_mute_switch_leaves_the_counters_current(hca):
    hca.set(drop_smps=1000, wire_mads=0)
    with Daemon() as daemon:
        def check(metrics):
            assert metrics.get("hca_port_state") == 4 and metrics.get("hca_port_receive_bytes_total") is not None
            return hca.get("wire_mads") >= 3

        daemon.until(check)
        assert "stuck" not in daemon.log
