"""Link capability and the neighbour."""

import itertools

import pytest

import simfw
from iblinkinfo import LANE_BYTES, best_and_peer, enabled_by_smpquery, exported_mode, link_line
from simfw import Speed, State, Width
from support.exporter import Daemon, dump

PEER, BEST_RATE = "hca_port_peer_info", "hca_port_best_rate_bytes_per_second"
RATE = "hca_port_rate_bytes_per_second"
LANES = {Width.X1: 1, Width.X2: 2, Width.X4: 4, Width.X8: 8, Width.X12: 12}


@pytest.fixture
def hca():
    return simfw.load()[0]


def assert_agrees_with_iblinkinfo(metrics, device):
    best, peer = best_and_peer(link_line("-C", device.name))
    assert exported_mode(metrics, "best", device=device.name) == best
    assert metrics.get(PEER, device=device.name, **peer) == 1


def test_slow_links_are_shown_with_their_switch_port():
    cases = [
        ({"speed": Speed.QDR, "max_speed": Speed.FDR, "peer_max_speed": Speed.FDR10}, 4e9, 5e9),
        ({"width": Width.X2}, 25e9, 50e9),
        ({"speed": Speed.HDR}, 25e9, 50e9),
        ({"speed": Speed.HDR, "peer_max_speed": Speed.HDR}, 25e9, 25e9),
    ]
    devices = simfw.load(len(cases))
    for device, (controls, _, _) in zip(devices, cases):
        device.set(peer_description=f"leaf {device.index}", **controls)
    metrics = dump()
    for device, (_, rate, best) in zip(devices, cases):
        assert (metrics.get(RATE, device=device.name), metrics.get(BEST_RATE, device=device.name)) == (rate, best)
        assert metrics.get(PEER, device=device.name, peer_port=11 + device.index,
                           peer_description=f"leaf {device.index}")
        assert_agrees_with_iblinkinfo(metrics, device)
        assert device.get("wire_mads") > device.get("set_mads") == 0


def test_an_ndr200_card_is_at_its_best_either_way():
    cases = [{"width": Width.X2}, {"speed": Speed.HDR}, {"width": Width.X1}, {"speed": Speed.EDR}, {}]
    devices = simfw.load(len(cases), board_id="MT_0000000844")
    for device, controls in zip(devices, cases):
        device.set(**controls)
    metrics = dump()
    assert list(metrics.by("device", BEST_RATE).values()) == [25e9, 25e9, 25e9, 25e9, 50e9]
    assert list(metrics.by("device", "hca_check_status", check="link_width").values()) == [0, 0, 1, 0, 0]
    assert list(metrics.by("device", "hca_check_status", check="link_speed").values()) == [0, 0, 0, 1, 0]


def test_every_speed_and_width_agrees_with_iblinkinfo():
    """Each as the active one of a link at its best, and as the best of a link one step below."""
    speeds, widths = [speed for speed in Speed if speed < Speed.XDR], list(LANES)
    steps = [(speed, width, below) for below in (0, 1)
             for speed, width in zip(range(below, len(speeds)), itertools.cycle(range(below, len(widths))))]
    devices = simfw.load(len(steps))
    for device, (speed, width, below) in zip(devices, steps):
        limited, free = ("", "peer_") if device.index % 2 else ("peer_", "")
        device.set(speed=speeds[speed - below], width=widths[width - below], **{
            limited + "max_speed": speeds[speed], limited + "widths_supported": sum(widths[:width + 1]),
            free + "max_speed": speeds[min(speed + 1, len(speeds) - 1)], free + "widths_supported": sum(widths)})
    metrics = dump()
    for device, (speed, width, _) in zip(devices, steps):
        assert exported_mode(metrics, "best", device=device.name) == (LANES[widths[width]], speeds[speed].name)
        assert_agrees_with_iblinkinfo(metrics, device)


def test_a_link_limited_on_purpose_has_a_lower_enabled_rate():
    devices = ours, theirs, basic = simfw.load(3)
    ours.set(speed=Speed.EDR, speeds_enabled=Speed.SDR | Speed.EDR)
    theirs.set(width=Width.X2, peer_widths_enabled=Width.X1 | Width.X2)
    basic.set(speed=Speed.DDR, peer_speeds_enabled=Speed.SDR | Speed.DDR)
    metrics = dump()
    for device, enabled in zip(devices, [(4, "EDR"), (2, "NDR"), (4, "DDR")]):
        assert exported_mode(metrics, "best", device=device.name) == (4, "NDR")
        assert exported_mode(metrics, "enabled", device=device.name) == enabled
        assert enabled_by_smpquery(str(11 + device.index), "-C", device.name) == enabled


@pytest.mark.skipif(simfw.KERNEL < (6, 7), reason="the kernel predates XDR")
def test_xdr_and_a_kernel_that_calls_it_sdr():
    slow, misnamed = simfw.load(2)
    slow.set(max_speed=Speed.XDR, peer_max_speed=Speed.XDR)
    misnamed.set(max_speed=Speed.XDR, peer_max_speed=Speed.XDR, speed=Speed.XDR, kernel_speed=Speed.SDR)
    metrics = dump()
    assert exported_mode(metrics, "enabled", device=slow.name) == (4, "XDR")
    best = 4 * LANE_BYTES["XDR"]
    assert metrics.by("device", BEST_RATE) == {slow.name: best, misnamed.name: best}
    assert metrics.by("device", "hca_port_rate_bytes_per_second") == {slow.name: best / 2, misnamed.name: best}
    assert metrics.labels("hca_port_info", device=misnamed.name)["speed"] == "XDR"
    assert metrics.by("device", "hca_check_status", check="link_speed") == {slow.name: 1, misnamed.name: 0}


def test_the_switch_is_asked_only_after_a_change(hca):
    hca.set(state=State.INIT, peer_description=b'"\\\xff\x1b' + b"x" * 60)
    with Daemon() as daemon:
        daemon.until_value(1, PEER, peer_description='"\\\\xff\\x1b' + "x" * 60)
        daemon.after_polls(8, "link")
        assert hca.get("wire_mads") == 4

        hca.set(state=State.DOWN, peer_description="other", speed=Speed.HDR, peer_max_speed=Speed.HDR)
        metrics = daemon.until_value(None, PEER)
        assert not metrics.samples("hca_port_best") and not metrics.samples("hca_port_capability")
        hca.set(state=State.ACTIVE)
        metrics = daemon.until(lambda new: new.series(PEER))
        assert (metrics.labels(PEER)["peer_description"], metrics.get(BEST_RATE)) == ("other", 25e9)

        hca.flap(peer_description="third")
        daemon.until_value(1, PEER, peer_description="third")


def test_functions_without_subnet_management_keep_their_counters():
    without_smi = {"planarized": 1} if simfw.KERNEL >= (6, 11) else {"no_smi": 1}  # Older drivers know no planes.
    devices = simfw.load(no_smi=1) + [simfw.Device(1).plug(**without_smi)]
    metrics = dump()
    assert not metrics.series(PEER) and metrics.log.count("no access to subnet management") == 1
    assert len(metrics.series("hca_port_source_info", traffic="pma")) == 2
    assert [device.get("wire_mads") for device in devices] == [0, 0]


def test_each_port_has_its_own_neighbour_and_the_off_switch_sends_no_smp():
    device, second = simfw.load(ports=2)
    second.set(peer_max_speed=Speed.EDR, speed=Speed.EDR)
    metrics = dump()
    assert metrics.by("device", BEST_RATE) == {device.name: 50e9, second.name: 12.5e9}
    assert metrics.by("peer_port", PEER) == {"11": 1, "12": 1}

    device.set(wire_mads=0, mkey=1, mkey_level=2, fec_counters=1, fec_mode=2)
    assert not dump("--no-collector.link").series(PEER)
    assert device.get("wire_mads") == device.get("traps") == 0
