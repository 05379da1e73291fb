"""Crashes, syndromes and flashed firmware on the real driver, with devlink as the witness."""

import json
import subprocess

import simfw
from simfw import run
from support.exporter import Daemon, dump
from support.health import config_flag, findings, health, run_beside, until_findings, until_health

ERRORS, RECOVERIES = "hca_device_firmware_errors_total", "hca_device_firmware_recoveries_total"
STORED = "hca_device_stored_firmware_info"
MESSAGES = "hca_device_kernel_messages_total"
PATIENT = "hold: 1h\ngrace: 0\n"
TOO_LITTLE_POWER, ENOUGH_POWER = 2, 1
COMPLETER_ABORT = 1 << 15


def devlink(*command):
    (answer,) = json.loads(run("devlink", "--json", *command)).values()
    return answer


def assert_counts_are_devlinks(metrics, device):
    theirs = {row["reporter"]: row for row in devlink("health", "show")[f"pci/{device.address}"]}
    for family, key in (ERRORS, "error"), (RECOVERIES, "recover"):
        assert metrics.by("reporter", family, pci_address=device.address) == {
            name: theirs[name][key] for name in ("fw", "fw_fatal")}


def message_of(verdict, check="firmware_health"):
    return next((finding["message"] for finding in verdict["findings"] if finding["check"] == check), "")


def until_words(daemon, words, check="firmware_health"):
    return until_health(daemon, lambda verdict: words in message_of(verdict, check))


def test_a_crash_is_critical_until_cleared_and_its_counts_outlast_the_device(tmp_path):
    device, bystander = simfw.load(2)
    name = device.name
    with Daemon(config_flag(tmp_path, "hold: 2s\ngrace: 0\n")) as daemon:
        until_findings(daemon)
        device.set(crash=1)
        daemon.until_value(1, RECOVERIES, device=name, reporter="fw_fatal")
        verdict = until_findings(daemon, ("firmware_health", "critical", name, None))
        assert "had a firmware crash" in message_of(verdict) and '"Fatal error 3 detected"' in message_of(verdict)
        assert_counts_are_devlinks(daemon.scrape(), device)

        # One that never saw it happen.
        late = run_beside(tmp_path, "check", "--json")
        assert findings(json.loads(late.stdout)) == findings(verdict)

        assert "a firmware crash" in run_beside(daemon.folder.name, "clear", name).stdout
        until_findings(daemon)

        # The driver gives up at a second crash within a minute.
        device.set(crash=1)
        verdict = until_words(daemon, '"Driver is in error state. Unloading"', "device_present")
        assert "has not been recovered" in message_of(verdict) and not device.sysfs.exists()
        metrics = daemon.until_value(2, ERRORS, device=name, reporter="fw_fatal")
        assert metrics.get(MESSAGES, device=name, kind="firmware_crash") == 2
        for function in device, bystander:
            assert_counts_are_devlinks(metrics, function)
        assert {finding[2] for finding in findings(verdict)} == {name}


def test_lesser_faults_warn_in_their_own_words_and_a_reload_gives_nothing(tmp_path):
    troubled, silent, starved, reloaded = simfw.load(4)
    with Daemon(config_flag(tmp_path, PATIENT)) as daemon:
        until_findings(daemon)
        reloaded.unbind()
        reloaded.bind()
        run("devlink", "dev", "reload", f"pci/{reloaded.address}")
        troubled.set(syndrome=1)
        silent.set(heartbeat=0)
        starved.set(slot_watts=27, slot_power=TOO_LITTLE_POWER)

        warnings = [("firmware_health", "warning", device.name, None) for device in (troubled, silent, starved)]
        daemon.until_value(1, ERRORS, device=silent.name, reporter="fw")
        messages = [finding["message"] for finding in until_findings(daemon, *warnings)["findings"]]
        assert "a syndrome" in messages[0]
        assert '"device\'s health compromised - reached miss count"' in messages[1]
        assert '"Detected insufficient power on the PCIe slot (27W)."' in messages[2]
        assert_counts_are_devlinks(daemon.scrape(), troubled)

        # devlink's state stays "error" for good.
        starved.set(slot_power=ENOUGH_POWER)
        for device in troubled, silent:
            run_beside(daemon.folder.name, "clear", device.name)
        until_findings(daemon)


def test_a_function_whose_lock_is_held_holds_up_no_other_and_no_command(tmp_path):
    hung, sound = simfw.load(2)
    with Daemon(config_flag(tmp_path, PATIENT)) as daemon:
        until_findings(daemon)
        hung.set(stall=1)
        # This holds the lock while it waits for firmware.
        holder = subprocess.Popen(["devlink", "dev", "info", f"pci/{hung.address}"], stdout=subprocess.DEVNULL)
        try:
            daemon.until(lambda metrics: set(metrics.by("device", ERRORS)) == {sound.name})
            assert set(daemon.after_polls(3, "firmware").by("device", ERRORS)) == {sound.name}
            assert health(daemon)["status"] == "unknown"
            once = dump("--collector.disable-defaults", "--collector.firmware")
            assert set(once.by("device", ERRORS)) == {sound.name}
        finally:
            hung.set(stall=0)
            holder.wait()
        until_findings(daemon)


def test_findings_quote_a_command_timeout_and_a_pcie_error(tmp_path):
    hung, faulty = simfw.load(command_timeout_ms=3000)[0], simfw.Device(1).plug()
    with Daemon(config_flag(tmp_path)) as daemon:
        until_findings(daemon)
        faulty.inject_pcie_error(uncorrectable=COMPLETER_ABORT)
        until_words(daemon, '"PCIe Bus Error: severity=Uncorrect', "pcie_errors")
        hung.set(stall=1)
        try:
            for check, severity in ("firmware_health", "warning"), ("device_responsive", "critical"):
                verdict = until_words(daemon, 'timeout. Will cause a leak of a command resource"', check)
                assert (check, severity, hung.name, None) in findings(verdict)
        finally:
            hung.set(stall=0)


def test_flashed_firmware_is_a_note_and_a_reset_will_meet_the_baseline(tmp_path):
    (device,) = simfw.load(1)
    assert dump().labels(STORED)["firmware"] == "28.39.1002"
    device.set(stored_firmware=2048)
    metrics = dump()
    versions = devlink("dev", "info", f"pci/{device.address}")[f"pci/{device.address}"]["versions"]
    assert metrics.labels(STORED)["firmware"] == versions["stored"]["fw"] == "28.39.2048"

    result = run_beside(tmp_path, "check", config_flag(tmp_path))
    assert result.returncode == 0 and "28.39.2048" in result.stdout, result.stdout
    board = metrics.labels("hca_device_info")["board_id"]
    baseline = "expect: {firmware: {%s: [%s]}}\n"
    for wanted, advice in ("28.39.2048", "a reset will do"), ("28.40.1000", "Install that"):
        result = run_beside(tmp_path, "check", config_flag(tmp_path, baseline % (board, wanted)))
        assert result.returncode == 1 and advice in result.stdout, result.stdout + result.stderr
