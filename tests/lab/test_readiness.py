"""GIDs, MTUs, PFC, partitions and GPUs on the real driver, against tools that we did not write."""

import json
import re

import pytest

import simfw
from simfw import fields, run
from support.exporter import Daemon, dump, wait_for

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture(autouse=True)
def leave_no_card():
    yield
    simfw.unload()


def only(*collectors):
    return ["--collector.disable-defaults", "--collector.port", *(f"--collector.{name}" for name in collectors)]


def verbs_view(device):
    """The active MTU, and the index of each RoCE v2 address, as libibverbs has them."""
    text = run("ibv_devinfo", "-v", "-d", device.name)
    gids = {address: int(index) for index, address in re.findall(r"GID\[ *(\d+)\]:\s+(\S+), RoCE v2", text)}
    return int(re.search(r"active_mtu:\s+(\d+)", text)[1]), gids


def test_the_gid_index_and_mtu_follow_the_kernel():
    card, = simfw.load(ethernet=1)
    run("ip", "link", "set", card.netdev, "up", "mtu", "4192")
    with Daemon(*only("addresses")) as daemon:
        assert daemon.until_value(4096, "hca_port_mtu_bytes").get("hca_port_gid_index") is None
        for address in "127.9.0.1/24", "127.9.1.1/24":
            run("ip", "address", "add", address, "dev", card.netdev)
        first = daemon.until(lambda metrics: metrics.get("hca_port_gid_info", address="127.9.0.1"))
        wait_for(lambda: verbs_view(card)[1].get("::ffff:127.9.1.1"))
        mtu, gids = verbs_view(card)
        assert (mtu, first.get("hca_port_gid_index")) == (4096, gids["::ffff:127.9.0.1"])

        run("ip", "address", "delete", "127.9.0.1/24", "dev", card.netdev)
        run("ip", "link", "set", card.netdev, "mtu", "4191")
        daemon.until_value(2048, "hca_port_mtu_bytes")
        moved = daemon.until_value(gids["::ffff:127.9.1.1"], "hca_port_gid_index")
        assert moved.get("hca_port_gid_info", address="127.9.1.1", interface=card.netdev) == 1
        assert verbs_view(card)[0] == 2048


def test_pfc_and_trust_agree_with_dcb_and_need_no_privilege():
    card, = simfw.load(ethernet=1)
    run("ip", "link", "set", card.netdev, "up")

    def by_dcb():
        priorities = json.loads(run("dcb", "-j", "pfc", "show", "dev", card.netdev))["prio_pfc"]
        return {"pfc": ",".join(str(number) for number, on in enumerate(priorities) if on) or "none",
                "trust": "dscp" if "dscp-prio" in run("dcb", "app", "show", "dev", card.netdev) else "pcp"}

    assert by_dcb() == {"pfc": "3", "trust": "pcp"}
    assert dump(*only("qos"), **NOBODY).get("hca_port_qos_info", **by_dcb()) == 1
    with Daemon(*only("qos", "netdev"), interval="500ms") as daemon:
        daemon.until_value(1, "hca_port_qos_info", pfc="3")
        run("dcb", "app", "add", "dev", card.netdev, "dscp-prio", "26:3")
        run("dcb", "pfc", "set", "dev", card.netdev, "prio-pfc", "3:off", "0:on", "5:on")
        assert by_dcb() == {"pfc": "0,5", "trust": "dscp"}
        card.flap()  # The driver asks firmware for this, which the simulator ignores.
        daemon.until_value(1, "hca_port_qos_info", **by_dcb())


def test_partitions_mtu_and_violations_agree_with_smpquery():
    card, = simfw.load(pkey0=0x7fff, pkey2=0x8012, mtu=2048, pkey_violations=7, qkey_violations=0xffff)
    metrics = dump(*only("addresses", "link"))
    info = fields("smpquery", "-C", card.name, "-D", "portinfo", "0", "1")
    assert metrics.get("hca_port_mtu_bytes") == int(info["NeighborMTU"]) == 2048
    assert metrics.by("key", "hca_port_key_violations_total") == {"m_key": 0, "p_key": int(info["PkeyViolations"])}
    assert (info["PkeyViolations"], info["QkeyViolations"]) == ("7", "65535")

    before = card.seen().total()
    found = dump(*only("addresses"), **NOBODY).series("hca_port_partition_info")
    assert [(labels["index"], labels["pkey"], labels["membership"]) for labels, _ in found] == [
        ("0", "0x7fff", "limited"), ("2", "0x0012", "full")]
    assert card.seen().total() - before < 40


def test_gpu_distance_and_acs_agree_with_lspci():
    near, far = simfw.load(2)
    near.plug(pcie_switch=1)
    gpu = run("lspci", "-D", "-d", "10de:").split()[0]
    bridges = {near.pci.resolve().parent.name, (simfw.FUNCTIONS / gpu).resolve().parent.name}
    for control in 0x01, 0x1d:
        near.set(acs=control)
        metrics = dump(*only("gpu"))
        by_lspci = {bridge: int(bool(re.search(r"ACSCtl:.*ReqRedir\+", run("lspci", "-vv", "-s", bridge))))
                    for bridge in bridges}
        assert metrics.by("bridge_pci_address", "hca_device_acs_redirect") == by_lspci
        assert set(by_lspci.values()) == {control == 0x1d}

    metrics = dump(*only("gpu"), **NOBODY)
    assert metrics.get("hca_device_gpu_info", device=near.name, gpu_pci_address=gpu, distance="PIX") == 1
    assert metrics.get("hca_device_gpu_info", device=far.name, gpu_pci_address=gpu, distance="PHB") == 1
    assert metrics.get("hca_device_iommu_info", device=near.name, mode="off") == 1
    assert not metrics.series("hca_device_acs_redirect")
    assert metrics.get("hca_collector_errors_total", collector="gpu") == 0
