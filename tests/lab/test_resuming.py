"""Ways back into service that need a real machine to show."""

import os
import shutil
from pathlib import Path

import simfw
from simfw import State
from support.exporter import Daemon, run
from support.health import config_flag, findings, health, run_beside, until_findings

OWN_FOLDER = Path("/var/lib/hca_exporter")
DEAD_PORT = ("port_state", "critical", "mlx5_0", 1)


def test_check_finds_its_own_history_from_another_service(tmp_path):
    try:
        with simfw.loaded(1) as (device,):
            with Daemon(config_flag(tmp_path), f"--state.directory={OWN_FOLDER}") as daemon:
                until_findings(daemon)
                device.add(symbol_error=5000)
                until_findings(daemon, ("link_errors", "critical", "mlx5_0", 1))
            (tmp_path / "history.json").write_text("{}")
            inherited = {**os.environ, "STATE_DIRECTORY": str(tmp_path), "RUNTIME_DIRECTORY": str(tmp_path)}
            assert run("check", env=inherited).stdout.startswith("CRITICAL: mlx5_0:1 had 5000 symbol errors")
            assert "forgot 5000 symbol errors" in run("clear", env=inherited).stdout
            assert (tmp_path / "history.json").read_text() == "{}"
    finally:
        shutil.rmtree(OWN_FOLDER, ignore_errors=True)


def test_nothing_is_retired_in_a_read_only_folder(tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    simfw.run("mount", "-t", "tmpfs", "state", str(state))
    simfw.run("mount", "--bind", str(state), str(state))
    try:
        with simfw.loaded(1) as (device,):
            flags = config_flag(tmp_path), f"--state.directory={state}"
            with Daemon(*flags) as daemon:
                until_findings(daemon)
                device.set(state=State.DOWN)
                until_findings(daemon, DEAD_PORT)
            simfw.run("mount", "-o", "remount,bind,ro", str(state))
            results = [run(command, "mlx5_0:1", *flags) for command in ("clear", "retire")]
            with Daemon(*flags) as daemon:
                results += [run_beside(daemon.folder.name, command, "mlx5_0:1") for command in ("clear", "retire")]
                assert findings(health(daemon)) == [DEAD_PORT]
            for result in results:
                assert (result.returncode, result.stdout) == (1, "") and "Read-only file system" in result.stderr
    finally:
        simfw.run("umount", str(state))
        simfw.run("umount", str(state))


def test_one_retraining_excuses_the_fec_errors_that_are_read_later(tmp_path):
    blocks = "hca_port_fec_uncorrectable_blocks_total"
    options = {"fec_counters": 1, "fec_mode": 2, "speed": simfw.Speed.EDR, "max_speed": simfw.Speed.EDR}
    with simfw.loaded(1, vendor_registers=0, **options) as (device,), Daemon(config_flag(tmp_path)) as daemon:
        daemon.until_value(0, blocks)
        device.add(link_error_recovery=1, fec_uncorrectable_blocks=5000)
        daemon.until_value(5000, blocks)
        daemon.after_polls(3, "port")
        assert health(daemon)["status"] == "healthy" and "link_errors" not in daemon.log

        # By its next reading, the link has long been steady.
        device.add(fec_uncorrectable_blocks=1)
        daemon.until_value(5001, blocks)
        device.add(fec_uncorrectable_blocks=5000)
        until_findings(daemon, ("link_errors", "critical", "mlx5_0", 1))
