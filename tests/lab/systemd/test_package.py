"""The Debian package under real systemd, from installation to purge. Each test goes on from the one before."""

import contextlib
import os
import pwd
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import installed
import simfw
from installed import CONFIG, DROP_INS, ENVIRONMENT, FLAGS, LOOPBACK, PROGRAM, STATE, as_user, dpkg, show, systemctl
from simfw import Speed, State, run
from support.exporter import PATIENCE, PROJECT, Daemon, dump, wait_for
from support.packages import debian_package
from waits import remove_module

AT_ONCE = "hold: 0\ngrace: 0\n"
UMAD = "hca_exporter_umad"
OFED_INFO = Path("/usr/bin/ofed_info")
NET_ADMIN, SYSLOG = 1 << 12, 1 << 34

service = installed.Service()
pytestmark = pytest.mark.usefixtures("package")


@contextlib.contextmanager
def roce_card():
    card = simfw.Device(2).plug(ethernet=1, rx_bytes_phy=1000)
    run("ip", "link", "set", card.netdev, "up")
    try:
        yield
    finally:
        card.unplug()


@contextlib.contextmanager
def soft_roce():
    simfw.create_soft_roce()
    try:
        yield
    finally:
        simfw.delete_soft_roce()


@contextlib.contextmanager
def running(*commands):
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


@contextlib.contextmanager
def drop_ins(*names, flags="", **texts):
    DROP_INS.mkdir()
    for name in names:
        (DROP_INS / f"{name}.conf").symlink_to(f"/usr/share/hca_exporter/drop-ins/{name}.conf")
    for name, text in texts.items():
        (DROP_INS / f"{name}.conf").write_text(text)
    ENVIRONMENT.write_text(FLAGS % (flags if "socket" in names else f"{LOOPBACK} {flags}"))
    try:
        systemctl("daemon-reload")
        systemctl("restart", "hca_exporter")
        yield
    finally:
        shutil.rmtree(DROP_INS)
        ENVIRONMENT.write_text(FLAGS % LOOPBACK)


def capabilities(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return {int(mask, 16) for mask in re.findall(r"^Cap(?:Prm|Eff|Bnd):\s+(\w+)", status, re.M)}


def sees_neighbours(count):
    return lambda metrics: len(metrics.series("hca_port_peer_info")) == count


def comparable(metrics):
    """Every series, with its value unless that depends on the moment or the process."""
    varies = re.compile("process_|hca_probe|hca_exporter|.*(duration|timestamp|_hw_|_phy_|ethernet|resources)")
    return {key: None if varies.match(key[0]) else value for key, value in metrics.samples().items()
            if not key[0].startswith("hca_check")}


def assert_same_as_unsandboxed(*flags, ready):
    with Daemon(f"--config.file={CONFIG}", *flags, interval="500ms", binary=PROGRAM) as free:
        for daemon in free, service:
            daemon.until(ready, timeout=60)
        deadline = time.monotonic() + 2 * PATIENCE
        while (inside := comparable(metrics := service.scrape())) != (outside := comparable(free.scrape())):
            assert time.monotonic() < deadline, f"{inside.items() ^ outside.items()}\n{service.log}"
            time.sleep(0.5)
    assert {value for _, value in metrics.series("hca_collector_success")} == {1}
    return metrics


def test_installing_starts_the_service_and_loads_no_module():
    assert (show("ActiveState"), show("UnitFileState")) == ("active", "enabled")
    assert show("SubState", f"{UMAD}.socket") == "listening"
    assert not service.after_polls(2, "process").samples("hca_port_")
    assert not Path("/sys/module/ib_core").exists()
    assert run("systemd-analyze", "verify", "--man=no", "hca_exporter.service", "hca_exporter.socket") == ""


def test_a_driver_that_loads_later_is_asked_through_the_umad_service():
    first, _ = simfw.load(2)
    first.set(extended_errors=1, symbol_error=70000)
    # Before the flap, which is so brief that a query lost in it would pass for one that an M_Key refused.
    service.until(sees_neighbours(2))
    first.flap(speed=Speed.QDR, max_speed=Speed.FDR, peer_max_speed=Speed.FDR10, peer_description="leaf-01")
    metrics = service.until_value(5e9, "hca_port_best_rate_bytes_per_second", device="mlx5_0")
    assert metrics.labels("hca_port_peer_info", device="mlx5_0")["peer_description"] == "leaf-01"
    # Counters and links each have their own wait after a try that came before the umad service was up.
    service.until_value(1, "hca_port_source_info", device="mlx5_1", traffic="pma")
    assert first.get("set_mads") == 0


def test_only_the_umad_service_can_open_umad_or_has_a_capability():
    pid, umad_pid = service.pid, show("MainPID", UMAD)
    assert os.stat(f"/proc/{pid}").st_uid == pwd.getpwnam("hca_exporter").pw_uid
    assert (capabilities(pid), capabilities(umad_pid)) == ({0}, {NET_ADMIN | SYSLOG})
    assert "Permission denied" in as_user("hca_exporter", "head", "-c0", "/dev/infiniband/umad0").stderr
    assert not Path(f"/proc/{pid}/root/dev/infiniband").exists()
    assert not list(Path(f"/proc/{umad_pid}/root/run").glob("dbus")) and Path("/run/dbus").exists()
    assert Path(f"/run/{UMAD}.sock").stat().st_mode & 0o7 == 0


@pytest.mark.parametrize("unit, most", [("hca_exporter", 2.0), (UMAD, 2.5)])
def test_exposure(unit, most):
    summary = run("systemd-analyze", "security", f"{unit}.service").splitlines()[-1]
    print(summary)
    assert float(re.search(r": (\d+\.\d)", summary)[1]) <= most, summary


def test_reload_applies_a_good_file_and_fails_on_a_bad_one():
    pid = service.pid
    CONFIG.write_text("hold: soon\n")
    with pytest.raises(RuntimeError):
        systemctl("reload", "hca_exporter")
    service.until_value(0, "hca_exporter_config_last_reload_successful")
    CONFIG.write_text(AT_ONCE + "expect: {devices: 3}\n")
    systemctl("reload", "hca_exporter")
    wait_for(lambda: ("device_present", None) in service.findings())
    assert (service.pid, show("ActiveState")) == (pid, "active")
    CONFIG.write_text(AT_ONCE)
    systemctl("reload", "hca_exporter")


def test_an_upgrade_keeps_configuration_and_history_and_only_root_clears(tmp_path):
    def dead_port():
        return ("port_state", "mlx5_1") in service.findings()

    simfw.Device(1).set(state=State.DOWN)
    wait_for(dead_port)
    before = service.pid, show("MainPID", UMAD)
    run("dpkg-deb", "--raw-extract", str(debian_package()), str(tmp_path / "next"))
    control = tmp_path / "next/DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+next", control.read_text()))
    run("dpkg-deb", "--build", "-Znone", str(tmp_path / "next"))
    dpkg("--install", tmp_path / "next.deb")

    service.until(sees_neighbours(1))
    assert not {service.pid, show("MainPID", UMAD)} & set(before)
    assert (CONFIG.read_text(), ENVIRONMENT.read_text()) == (AT_ONCE, FLAGS % LOOPBACK)
    assert dead_port()
    # The default hold and grace would hide the finding from a check that did not reach the daemon.
    assert as_user("nobody", PROGRAM, "check").returncode == 2
    assert "Only root" in as_user("nobody", PROGRAM, "clear").stderr and dead_port()
    run(PROGRAM, "clear")
    assert dead_port()
    run(PROGRAM, "retire", "mlx5_1:1")
    assert not dead_port()


def test_a_hung_adapter_delays_neither_restart_nor_stop():
    hung, healthy = simfw.Device(0), simfw.Device(1)
    healthy.set(state=State.ACTIVE)
    hung.set(stall=1)
    try:
        for verb in "restart", "stop":
            service.until(lambda metrics: list(metrics.by("device", "hca_port_state")) == ["mlx5_1"])
            old, started = service.pid, time.monotonic()
            systemctl(verb, "hca_exporter")
            # systemd's own timeouts would come to six minutes.
            assert time.monotonic() - started < 30 and Path(f"/proc/{old}").exists()
    finally:
        hung.set(stall=0)
    systemctl("start", "hca_exporter")
    service.until(sees_neighbours(2))


def test_the_umad_service_outlasts_a_daemon_reload_while_the_driver_is_out():
    pid = show("MainPID", UMAD)
    simfw.unload()
    remove_module("ib_umad")
    systemctl("daemon-reload")
    service.until(sees_neighbours(0))
    simfw.load(2)
    service.until(sees_neighbours(2))
    assert show("MainPID", UMAD) == pid


def test_every_default_collector_gives_what_it_does_outside_the_sandbox():
    def has_each_family(metrics):
        return sees_neighbours(2)(metrics) and all(map(metrics.series, [
            "hca_service_memlock_limit_bytes", "hca_port_ethernet_crc_errors_total", "hca_node_memory_bytes",
            "hca_driver_ofed_modules_available", "hca_pcie_errors_total", "hca_port_module_info",
            "hca_device_resources", "process_open_fds"]))

    OFED_INFO.write_text('#!/bin/bash\nif [ "X$1" == "X-s" ]; then echo MLNX_OFED_LINUX-24.10-1.1.4.0:; exit 0; fi\n')
    run("systemd-run", "--unit=slurmd", "--collect", "--property=LimitMEMLOCK=64K", "sleep", "infinity")
    try:
        with roce_card():
            systemctl("restart", "hca_exporter")
            metrics = assert_same_as_unsandboxed(ready=has_each_family)
    finally:
        OFED_INFO.unlink()
        systemctl("stop", "slurmd")
    assert bool(metrics.series("hca_device_temperature_celsius")) == (simfw.KERNEL >= (6, 6))
    assert metrics.labels("hca_driver_installed_info")["ofed_version"] == "24.10-1.1.4.0"


def test_the_drop_ins_combine_and_work_with_a_driver_that_loads_later():
    def measured(metrics):
        return metrics.get("hca_probe_bandwidth_bytes_per_second", device="rxe0")

    flags = ["--probe.initial-delay=0", "--probe.interval=2s", "--probe.duration=10ms", "--device.include=rxe"]
    simfw.unload()
    run("udevadm", "settle")
    run("rmmod", *(holder.name for holder in Path("/sys/module/ib_uverbs/holders").iterdir()), "ib_uverbs")
    with drop_ins("probe", "optics", "jobs", flags=" ".join(flags)), soft_roce():
        service.until(measured, timeout=60)
        assert capabilities(service.pid) == {0}
        with running(["ibv_rc_pingpong", "-g", "1", "-s", "20000", "-r", "4"]):
            wait_for(lambda: "mrlen" in run("rdma", "resource", "show", "mr"), pause=0.2)
            systemctl("restart", "hca_exporter")
            metrics = assert_same_as_unsandboxed(*flags, "--collector.probe", "--collector.optics", "--collector.jobs",
                                                 ready=lambda metrics: metrics.series("hca_job_info"))
        assert metrics.get("hca_job_registered_bytes", id="lab-job.service") == 20000


def test_systemd_can_hold_the_port_and_busy_cores_do_not_starve_the_watchdog():
    simfw.load(2)
    socket = Path("/run/systemd/system/hca_exporter.socket.d")
    socket.mkdir()
    (socket / "loopback.conf").write_text("[Socket]\nListenStream=\nListenStream=127.0.0.1:19315\n")
    systemctl("stop", "hca_exporter")
    with drop_ins("socket", watchdog="[Service]\nWatchdogSec=6s\n"):
        pid, until = service.pid, time.monotonic() + 7
        with running(*[["sh", "-c", "while :; do :; done"]] * 2 * os.cpu_count()):
            while time.monotonic() < until:
                service.after_polls(1, "counters")
        assert (service.pid, show("SubState", "hca_exporter.socket")) == (pid, "running")
        systemctl("stop", "hca_exporter")
        wait_for(lambda: show("ActiveState", "hca_exporter.socket") == "inactive")
    shutil.rmtree(socket)
    systemctl("daemon-reload")


def test_the_pods_two_processes_work_together_without_systemd():
    def traffic_sources():
        metrics = dump(f"--umad.socket={socket}", binary=PROGRAM, user=65534, group=65534, extra_groups=[])
        return {labels["traffic"] for labels, _ in metrics.series("hca_port_source_info")}

    socket = "/run/pod_umad.sock"
    with subprocess.Popen([PROJECT / "packaging/container/serve-umad", socket, "--user=65534"]) as umad:
        try:
            wait_for(lambda: os.path.exists(socket) and os.stat(socket).st_mode & 0o2)
            # The first connection starts the program, for which a single poll waits only a second.
            wait_for(lambda: traffic_sources() == {"pma"})
            assert capabilities(int(run("pgrep", "--parent", str(umad.pid)))) == {NET_ADMIN | SYSLOG}
        finally:
            umad.terminate()
    os.unlink(socket)
    assert umad.returncode == 0


def test_the_memory_limit_has_room_for_256_adapters():
    count = int(os.environ.get("LAB_ADAPTERS", 8))
    simfw.unload()
    # Without umad, more files are kept open.
    simfw.load(count)
    with drop_ins(flags="--no-umad --poll.interval=2s --metrics.compat=node_exporter"):
        service.until(lambda metrics: len(metrics.series("hca_port_hw_out_of_buffer_total")) == count, timeout=300)
        service.after_polls(1, "counters")
        cgroup = Path("/sys/fs/cgroup" + show("ControlGroup"))
        peak, limit = (int((cgroup / name).read_text()) for name in ("memory.peak", "memory.max"))
    print(f"{count} adapters: {peak / 2**20:.1f} MiB, {len(service.descriptors())} descriptors")
    assert peak * 256 / count < limit


def test_purging_leaves_nothing():
    files = [Path(line) for line in dpkg("--listfiles", "hca-exporter").splitlines() if re.search("hca.exporter", line)]
    assert len(files) > 10 and (STATE / "history.json").exists()
    dpkg("--purge", "hca-exporter")
    assert not [path for path in [*files, STATE] if path.exists()]
    for folder in "/run", "/etc/default", "/etc/systemd/system/multi-user.target.wants":
        assert not list(Path(folder).glob("hca_exporter*"))
    assert systemctl("list-units", "--no-legend", "--state=active,failed", "hca_exporter*") == ""
    assert subprocess.run(["pgrep", "--full", "^/usr/.*/hca_exporter"]).returncode == 1
