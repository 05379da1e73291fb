"""Faults on the simulated adapter, and the findings that they give."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import simfw
from simfw import Speed, State
from support.exporter import Daemon, wait_for
from support.health import AT_ONCE, config_flag, findings, health, run_beside, until_findings, until_health

NOBODY = 65534
NO_LID = 0xffff


@pytest.fixture
def start(tmp_path):
    def start(config=AT_ONCE, **options):
        return Daemon(config_flag(tmp_path, config), f"--state.directory={tmp_path}/state", interval="200ms", **options)
    return start


def test_a_slow_link_flaps_and_symbol_errors(start):
    with simfw.loaded(devices=1) as (device,), start() as daemon:
        folder = daemon.folder.name
        until_findings(daemon)

        daemon.process.send_signal(signal.SIGSTOP)
        for _ in range(3):
            device.flap()
        daemon.process.send_signal(signal.SIGCONT)
        verdict = until_findings(daemon, ("link_flap", "warning", "mlx5_0", 1))
        assert "(3 link drops)" in verdict["summary"]
        assert run_beside(folder, "clear", "mlx5_0:1").returncode == 0
        assert health(daemon)["status"] == "healthy"

        daemon.after_polls(3)
        device.add(symbol_error=10)
        until_findings(daemon, ("link_errors", "warning", "mlx5_0", 1))
        device.add(symbol_error=1000)
        until_findings(daemon, ("link_errors", "critical", "mlx5_0", 1))

        device.flap(speed=Speed.QDR, max_speed=Speed.FDR, peer_max_speed=Speed.FDR10, peer_description="leaf-01")
        until_health(daemon, lambda verdict: {"link_speed", "link_flap"} <= {found[0] for found in findings(verdict)})
        run_beside(folder, "clear")
        result = run_beside(folder, "check")
        assert result.returncode == 1
        assert result.stdout.startswith("WARNING: mlx5_0:1 runs at 4X QDR (32 Gb/s); both ends support FDR10 (40 Gb/s)."
                                        " Cabled to leaf-01 port 11. Reseat or replace the cable.\n")
        assert device.get("set_mads") == 0


def test_hung_firmware_with_a_daemon_and_without(start, tmp_path):
    hung = ("device_responsive", "critical", "mlx5_0", None)
    with simfw.loaded(devices=2) as (first, _), start() as daemon:
        first.set(stall=1)
        started = time.monotonic()
        alone = run_beside(tmp_path, "check", "--json", "--no-daemon")
        assert time.monotonic() - started < 10
        assert (alone.returncode, findings(json.loads(alone.stdout))) == (2, [hung])

        until_findings(daemon, hung)
        assert run_beside(daemon.folder.name, "check").returncode == 2
        first.set(stall=0)
        until_findings(daemon)


def test_a_vanished_adapter_and_a_dead_port_outlive_a_restart(start):
    dead, gone = ("port_state", "critical", "mlx5_0", 1), ("device_present", "critical", "mlx5_1", None)
    with simfw.loaded(devices=2) as (first, second):
        with start() as daemon:
            first.set(state=State.DOWN)
            second.unplug()
            until_findings(daemon, dead, gone)
        with start() as daemon:
            assert findings(health(daemon)) == [dead, gone]
            second.replug()
            until_findings(daemon, dead)


def test_a_boot_a_driver_reload_and_an_unused_port_give_no_finding(start, tmp_path):
    def train_slowly():
        for state in State.DOWN, State.INIT, State.ACTIVE:
            for device in cabled:
                device.set(lid=10 + device.index if state == State.ACTIVE else device.get("lid"), state=state)
            daemon.until_value(state, "hca_port_state", device="mlx5_2")
        until_findings(daemon)

    def set_grace(grace):
        reloads = daemon.log.count("reloaded")
        config_flag(tmp_path, f"hold: 10s\ngrace: {grace}\nexpect: {{active_ports: 2}}")
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.log.count("reloaded") > reloads)

    with start("hold: 0\nexpect: {active_ports: 2}") as daemon:
        assert health(daemon)["status"] == "unknown"
        cabled = simfw.load(devices=2, ports=2, state=State.DOWN, lid=NO_LID)[::2]
        train_slowly()
        # Ends the grace period, so that all is remembered, and restores it for the reload.
        set_grace("0")
        set_grace("5m")
        simfw.run("modprobe", "-r", "mlx5_ib", "mlx5_core")
        until_health(daemon, lambda verdict: len(verdict["pending"]) == 5)
        for device in cabled:
            device.set(state=State.DOWN)
        simfw.load_rdma_driver("mlx5_ib")
        train_slowly()
        assert "warning: check" not in daemon.log.lower()
        assert {labels["device"] for labels, _ in daemon.scrape().series("hca_check_status", port=1)} == {
            "mlx5_0", "mlx5_2"}


def test_anyone_may_ask_and_only_an_administrator_may_clear(start):
    with simfw.loaded() as (device,), start() as daemon:
        os.chmod(daemon.folder.name, 0o755)
        device.set(state=State.DOWN)
        until_findings(daemon, ("port_state", "critical", "mlx5_0", 1))
        assert run_beside(daemon.folder.name, "check", user=NOBODY).returncode == 2
        refused = run_beside(daemon.folder.name, "clear", user=NOBODY)
        assert refused.returncode == 1 and "Only root" in refused.stderr
        assert health(daemon)["status"] == "critical"


def test_check_gives_no_all_clear_when_the_daemon_does_not_answer(start):
    with simfw.loaded(), start() as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        verdict = json.loads(run_beside(daemon.folder.name, "check", "--json").stdout)
        daemon.process.send_signal(signal.SIGCONT)
        assert (verdict["status"], verdict["cause"]) == ("unknown", "blind") and "answer" in verdict["summary"]


def test_without_a_daemon_check_follows_the_services_configuration(tmp_path):
    installed = Path("/etc/hca_exporter/config.yml")
    with simfw.loaded():
        installed.parent.mkdir()
        try:
            installed.write_text("grace: 0\nexpect: {devices: 2}")
            assert run_beside(tmp_path, "check").returncode == 2
            assert run_beside(tmp_path, "check", "--config.file=/dev/null").returncode == 0
        finally:
            installed.unlink()
            installed.parent.rmdir()


def test_the_advice_on_a_saturated_counter_resets_that_port_alone(start):
    with simfw.loaded(devices=2) as (first, second):
        second.set(symbol_error=70000)
        with start() as daemon:
            verdict = until_findings(daemon, ("counter_saturated", "warning", "mlx5_1", 1))
        subprocess.run(re.search("'(perfquery .*?)'", verdict["summary"])[1].split(), check=True)
        assert first.get("set_mads") == 0 < second.get("set_mads")


@pytest.mark.skipif(simfw.KERNEL < (6, 6), reason="the driver has no sensors yet")
def test_pcie_errors_and_heat(start):
    with simfw.loaded() as (device,):
        with start(AT_ONCE + "intervals: {temperature: 200ms}") as daemon:
            device.inject_pcie_error(correctable=1)
            device.set(temperature_crit=105000, temperature=101000)
            hot = ("temperature", "warning", "mlx5_0", None)
            until_findings(daemon, hot)
            device.inject_pcie_error(uncorrectable=1 << 15)
            until_findings(daemon, ("pcie_errors", "critical", "mlx5_0", None), hot)
