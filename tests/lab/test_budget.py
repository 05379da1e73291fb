"""What twelve polls cost, which is a minute by default, and that the cheap ways to a port's state miss no change."""

import itertools

import pytest

import simfw
from poll_costs import poll_costs
from simfw import State
from support.exporter import Daemon, wait_for

INTERVAL = 0.2
# Those that ask firmware by the clock, and so would hardly run here.
UNTIMED = [f"--no-collector.{name}" for name in ("temperature", "ethtool", "optics", "phy")]


def assert_twelve_polls_cost(card, least, most):
    """A busy machine can push a poll into the next, and some readings come only every 60 polls."""
    def fits():
        costs = list(itertools.islice(poll_costs(card, INTERVAL), 2, 14))
        print(costs)
        return None not in costs and least <= sum(costs) <= most

    wait_for(fits)


def test_an_infiniband_port_is_cheap_and_shows_every_change():
    (card,) = simfw.load(rcv_rate=10**9)
    with Daemon(*UNTIMED, interval=f"{INTERVAL}s") as daemon:
        daemon.until(lambda metrics: metrics.series("hca_port_mtu_bytes"))
        # 12 for the state, 24 for the agent's counters and 12 for the driver's.
        assert_twelve_polls_cost(card, 48, 49)
        for control, value, family in [("sm_lid", 9, "hca_port_sm_lid"), ("lid", 77, "hca_port_lid"),
                                       ("state", State.INIT, "hca_port_state")]:
            daemon.until(lambda metrics: metrics.series("hca_port_mtu_bytes"))
            card.set(**{control: value})
            assert daemon.after_polls(2, "port").get(family) == value


@pytest.mark.parametrize("rate, least, most", [(10**9, 69, 71), (0, 57, 59)], ids=["busy", "idle"])
def test_a_roce_port_is_cheap_and_shows_a_lost_link_and_failing_firmware(rate, least, most):
    (card,) = simfw.load(ethernet=1, rcv_rate=rate)
    simfw.run("ip", "link", "set", card.netdev, "up")
    with Daemon(*UNTIMED, interval=f"{INTERVAL}s") as daemon:
        daemon.until_value(State.ACTIVE, "hca_port_state")
        assert_twelve_polls_cost(card, least, most)
        card.set(state=State.DOWN)
        wait_for(lambda: (card.pci / "net" / card.netdev / "operstate").read_text() == "down\n")
        assert daemon.after_polls(2, "port").get("hca_port_state") == State.DOWN
        card.set(fail=1)
        assert daemon.after_polls(5).get("hca_collector_success", collector="counters") == 0
