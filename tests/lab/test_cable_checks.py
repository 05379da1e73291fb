"""The checks module and signal, and the reasons for lost links, on the real driver."""

import pytest

import simfw
from phy_tools import assert_only_read
from simfw import State, run
from support.exporter import Daemon
from support.health import config_flag, findings, run_beside, until_findings, until_health

BOTH_ENDS = "The cable with serial LAB0000 connects mlx5_0:1 to MF0;leaf-01:MQM9700/U1 port 1."
HIGH_TEMPERATURE = 7  # the driver's number for that error, plus one


@pytest.fixture
def watched(tmp_path):
    with simfw.loaded(fec_bin0=10**12, received_bits=10**17, peer_port=1) as [device]:
        with Daemon(config_flag(tmp_path)) as daemon:
            until_findings(daemon)
            daemon.until(lambda metrics: metrics.series("hca_port_peer_info"))
            yield device, daemon
        assert_only_read(device)


def warning(daemon, check):
    return until_findings(daemon, (check, "warning", "mlx5_0", 1))["findings"][0]["message"]


def clear(daemon):
    result = run_beside(daemon.folder.name, "clear")
    assert result.returncode == 0, result.stderr
    until_findings(daemon)
    return result.stdout


def test_a_growing_histogram_and_a_poor_signal(watched):
    device, daemon = watched

    def degrade(verdict):
        device.add(fec_bin13=40, raw_errors_lane2=10**6)
        return any("Lane 2 has the most raw errors, 100% of them." in f["message"] for f in verdict["findings"])

    device.add(fec_bin5=10**9)
    daemon.until_value(10**9, "hca_port_fec_histogram_blocks_total", errors=5)
    until_findings(daemon)
    until_health(daemon, degrade)
    message = warning(daemon, "signal")
    assert "needed 12 or more symbols repaired" in message and BOTH_ENDS in message
    # These are not read until after it, and are forgotten all the same.
    device.add(fec_bin13=40)
    assert "nearly lost blocks" in clear(daemon)
    daemon.until_value(device.get("fec_bin13"), "hca_port_fec_histogram_blocks_total", errors=13)
    until_findings(daemon)

    device.set(status_opcode=15)
    assert "has a poor signal, its firmware says (status 15)." in warning(daemon, "signal")


def test_weak_light_and_a_module_error(watched):
    device, daemon = watched
    device.set(rx_power_lane3=42)
    assert "received light of 0.042 mW on lane 3; its own alarm limit is 0.1 mW. " + BOTH_ENDS in warning(
        daemon, "module")
    device.set(rx_power_lane3=900)
    until_findings(daemon)

    device.set(module_error=HIGH_TEMPERATURE, state=State.DOWN)
    verdict = until_findings(daemon, ("port_state", "critical", "mlx5_0", 1), ("module", "warning", "mlx5_0", 1))
    message = verdict["findings"][1]["message"]
    assert "Cable error, High Temperature" in message and BOTH_ENDS in message

    device.set(module=simfw.Module.NONE, module_serial="NEW0001")
    device.set(module=simfw.Module.CMIS, state=State.ACTIVE)
    until_findings(daemon, ("link_flap", "warning", "mlx5_0", 1))


def test_a_switch_that_restarts_is_no_flap_but_errors_at_its_receiver_are(watched):
    device, daemon = watched
    for drops, (ours, theirs, cause) in enumerate([(37, 0, "reset"), (4, 17, "command"), (37, 0, "reset")], 1):
        device.set(state=State.DOWN, down_blame=2, down_intent=1, down_reason=ours, peer_down_reason=theirs)
        daemon.until_value(drops, "hca_port_link_downed_total")
        # The subnet manager takes its time, and until then firmware cannot be asked.
        device.set(state=State.INIT)
        daemon.until_value(State.INIT, "hca_port_state")
        assert daemon.after_polls(3).get("hca_check_status", check="link_flap") in (None, 0)
        device.set(state=State.ACTIVE)
        daemon.until_value(1, "hca_port_last_drop_info", cause=cause, end="remote")
        until_findings(daemon)

    device.flap(down_intent=2, down_reason=20, peer_down_reason=2)
    assert "because the other end received too many errors" in warning(daemon, "link_flap")


def test_port_state_says_why_an_ethernet_link_is_missing(tmp_path):
    with simfw.loaded(ethernet=1) as [device]:
        run("ip", "link", "set", device.netdev, "up")
        with Daemon(config_flag(tmp_path)) as daemon:
            daemon.until_value(State.ACTIVE, "hca_port_state")
            until_findings(daemon)
            device.set(status_opcode=1030, state=State.DOWN)
            words = f"The kernel says of {device.netdev} that the module has overheated."
            verdict = until_health(daemon, lambda v: len(v["findings"]) == 2 and words in v["findings"][0]["message"])
            assert [check for check, *_ in findings(verdict)] == ["port_state", "module"]
