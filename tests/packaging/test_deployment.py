"""The units and the Kubernetes manifests, as text."""

import re

import pytest
import yaml

from support.exporter import PROJECT
from support.packages import output

# The directives in use here that RHEL 8's systemd 239 has. Look a new one up in its systemd.directives(7).
IN_239 = set("""
    After AmbientCapabilities BindIPv6Only BindReadOnlyPaths CapabilityBoundingSet Description DeviceAllow DevicePolicy
    Documentation Environment EnvironmentFile ExecReload ExecStart FreeBind IOSchedulingClass IOSchedulingPriority
    IPAddressDeny LimitMEMLOCK LimitNOFILE ListenSequentialPacket ListenStream LockPersonality MemoryDenyWriteExecute
    MemoryMax Nice NoNewPrivileges PartOf PrivateDevices PrivateTmp ProtectControlGroups ProtectHome
    ProtectKernelModules ProtectKernelTunables ProtectSystem RemoveIPC RemoveOnStop Requires Restart RestartSec
    RestrictAddressFamilies RestrictNamespaces RestrictRealtime RestrictSUIDSGID RuntimeDirectory SocketGroup SocketMode
    StartLimitIntervalSec StateDirectory StopWhenUnneeded SystemCallArchitectures SystemCallErrorNumber SystemCallFilter
    TasksMax TemporaryFileSystem TimeoutStopSec Type UMask User WantedBy Wants WatchdogSec""".split())
# It ignores these, and they only restrict.
NEWER = {"ProcSubset", "ProtectClock", "ProtectHostname", "ProtectKernelLogs", "ProtectProc"}


def manifests(name):
    text = (PROJECT / "packaging/kubernetes" / name).read_text()
    return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(text)}


@pytest.fixture
def directives(root):
    paths = [*root.glob("lib/systemd/system/*"), *root.glob("usr/share/hca_exporter/drop-ins/*")]
    assert len(paths) == 8
    return [pair for path in paths for pair in re.findall(r"^(\w+)=(.*)", path.read_text(), re.M)]


@pytest.fixture
def template():
    return manifests("daemonset.yaml")["DaemonSet"]["spec"]["template"]


def test_the_units_need_nothing_newer_than_systemd_239(directives):
    assert {name for name, _ in directives} <= IN_239 | NEWER
    assert {value for name, value in directives if name == "Type"} == {"notify"}


def test_the_units_pull_in_only_one_another(directives):
    assert {value for name, value in directives if name in ("Wants", "Requires")} == {
        "hca_exporter.socket", "hca_exporter_umad.socket"}


def test_only_the_container_without_a_port_has_devices(template):
    pod = template["spec"]
    on_host = {volume["name"]: volume.get("hostPath", {}).get("path") for volume in pod["volumes"]}
    for container in pod["initContainers"] + pod["containers"]:
        paths = {on_host[mount["name"]] for mount in container["volumeMounts"]}
        has_devices = container["securityContext"].get("privileged") or paths & {"/", "/dev", "/dev/infiniband"}
        assert bool(has_devices) == (container["name"] == "umad")
        assert not (has_devices and container.get("ports"))


def test_the_containers_flags_are_accepted_and_agree(root, template):
    exporter, umad = template["spec"]["containers"]
    _, socket, *flags = umad["command"]
    version = output(root / "usr/bin/hca_exporter", *exporter["args"], "--version").split()[1]
    output(root / "usr/libexec/hca_exporter_umad", *flags, "--version")
    assert f"--umad.socket={socket}" in exporter["args"]
    assert f"--user={exporter['securityContext']['runAsUser']}" in flags
    assert exporter["image"] == umad["image"] == f"hca_exporter:{version}"


def test_the_pod_monitor_finds_the_exporters_port(template):
    monitor = manifests("podmonitor.yaml")["PodMonitor"]["spec"]
    assert monitor["selector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
    assert [endpoint["port"] for endpoint in monitor["podMetricsEndpoints"]] == [
        port["name"] for port in template["spec"]["containers"][0]["ports"]]
