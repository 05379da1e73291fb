"""Verbs objects and their owners, with real processes in real cgroups."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

import simfw
from simfw import run
from support.exporter import dump, wait_for
from waits import await_perftest_server

CGROUPS = Path("/sys/fs/cgroup")
POD = "0f6b1c52-7d1e-4c0a-9a37-5be2d8c41e90"
SLURM_JOB = "system.slice/slurmstepd.scope/job_4711"
KUBERNETES_POD = f"kubepods.slice/kubepods-pod{POD.replace('-', '_')}.slice/cri-containerd-1a2b.scope"
BYTES = "hca_job_registered_bytes"


@pytest.fixture(scope="module", autouse=True)
def soft_roce():
    simfw.create_soft_roce()
    yield
    simfw.delete_soft_roce()
    run("rmmod", "rdma_rxe")


def rdma(*arguments):
    return json.loads(run("rdma", "-j", "resource", "show", *arguments))


def registered_by(*processes):
    pids = {process.pid for process in processes}
    return sum(region["mrlen"] for region in rdma("mr") if region.get("pid") in pids)


@contextlib.contextmanager
def in_cgroup(path, *command):
    folder = CGROUPS / path
    made = [part for part in (folder, *folder.parents) if not part.exists()]
    folder.mkdir(parents=True)
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL,
                               preexec_fn=lambda: (folder / "cgroup.procs").write_text(str(os.getpid())))
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        for part in made:
            part.rmdir()


def waiting_server(path, port, size):
    """It registers its buffer and then waits for a client that never comes."""
    return in_cgroup(path, "ibv_rc_pingpong", "-g", "1", "-p", str(port), "-s", str(size), "-r", "4")


def test_a_perftest_run_is_charged_to_its_slurm_job():
    perftest = ["ib_write_bw", "-x", "1", "-F", "-s", "65536", "-t", "1", "-D", "600"]
    with in_cgroup(f"{SLURM_JOB}/step_0/user/task_0", *perftest) as server:
        await_perftest_server()
        with in_cgroup(f"{SLURM_JOB}/step_0/user/task_1", *perftest, "127.0.0.1") as client:
            wait_for(lambda: len(rdma("mr")) == 2 and rdma("rxe0")[0]["qp"] == 3, pause=0.2)
            for process in server, client:
                process.send_signal(signal.SIGSTOP)  # They keep their objects, and leave us the CPU.
            metrics = dump("--collector.jobs")
            assert metrics.series(BYTES) == [({"device": "rxe0", "kind": "slurm", "id": "4711"},
                                              registered_by(server, client))]
            assert metrics.get(BYTES) >= 2 * 65536
            assert (metrics.get("hca_job_contexts"), metrics.get("hca_job_memory_regions")) == (2, 2)
            counts = {name: count for name, count in rdma("rxe0")[0].items() if not name.startswith("if")}
            assert metrics.by("resource", "hca_device_resources") == counts

    metrics = dump("--collector.jobs")
    assert not metrics.series("hca_job_info")
    assert metrics.get("hca_device_resources", resource="mr") == 0


def test_pods_and_units_are_named_up_to_the_limit_and_without_privileges(tmp_path):
    with (waiting_server(KUBERNETES_POD, 18601, 300000), waiting_server("system.slice/beegfs.service", 18602, 20000),
          waiting_server("elsewhere", 18603, 1000)):
        wait_for(lambda: len(rdma("mr")) == 3, pause=0.2)

        def jobs(*flags, **options):
            metrics = dump("--collector.jobs", *flags, **options)
            return {(own["kind"], own.get("id")): value for own, value in metrics.series(BYTES)}

        assert jobs(user=65534, group=65534) == {("kubernetes", POD): 300000, ("systemd", "beegfs.service"): 20000,
                                                 ("unknown", None): 1000}
        assert jobs("--collector.jobs.limit=1") == {("kubernetes", POD): 300000, ("others", None): 21000}
        # As if each process had ended between the kernel's list and the look at its cgroups.
        assert jobs(f"--path.procfs={tmp_path}") == {("unknown", None): 321000}


def test_counting_and_attribution_cost_no_firmware_command():
    only = ["--collector.disable-defaults", "--device.include=mlx5"]
    with simfw.loaded() as (device,):
        before = device.get("commands")
        metrics = dump(*only, "--collector.resources", "--collector.jobs")
        assert device.get("commands") == before
        assert metrics.get("hca_device_resources", resource="qp") == rdma("mlx5_0")[0]["qp"] > 0
