"""The installed service on the real mlx5 driver, with two InfiniBand cards and a RoCE card."""

import json
import math
import os
import re
import subprocess
import time

import pytest

import installed
import simfw
from installed import CONFIG, show, systemctl
from pma_names import CAST, ERRORS, TRAFFIC, distinct, exported, printed
from simfw import Module, Speed, Width, fields, run
from support.exporter import PATIENCE, wait_for
from support.metrics import Metrics
from support.sysfs import MLX5_COUNTERS
from support.tools import Prometheus, scrape_job

RELOADS = int(os.environ.get("LAB_DRIVER_RELOADS", 3))
# Those that call into the Ethernet driver, which asks firmware while it holds the kernel's network lock.
LOCKING_COLLECTORS = "ethtool", "optics", "qos"
READ_AT = "hca_collector_last_success_timestamp_seconds"
PRIORITY = {"priority": 3}
# A name in `ethtool -S`: its series, that series' labels, and its unit.
STATISTICS = {
    "rx_bytes_phy": ("ethernet_receive_bytes", {}, 1),
    "tx_bytes_phy": ("ethernet_transmit_bytes", {}, 1),
    "rx_discards_phy": ("ethernet_receive_discards", {}, 1),
    "tx_discards_phy": ("ethernet_transmit_discards", {}, 1),
    "rx_crc_errors_phy": ("ethernet_crc_errors", {}, 1),
    "rx_prio3_bytes": ("priority_receive_bytes", PRIORITY, 1),
    "tx_prio3_bytes": ("priority_transmit_bytes", PRIORITY, 1),
    "rx_prio3_discards": ("priority_receive_discards", PRIORITY, 1),
    "rx_prio3_pause": ("pause_received_frames", PRIORITY, 1),
    "tx_prio3_pause": ("pause_transmitted_frames", PRIORITY, 1),
    "rx_prio3_pause_duration": ("pause_received_seconds", PRIORITY, 1e-6),
    "tx_prio3_pause_duration": ("pause_transmitted_seconds", PRIORITY, 1e-6),
    "rx_pci_signal_integrity": ("pcie_receive_signal_errors", {}, 1),
    "tx_pci_signal_integrity": ("pcie_transmit_signal_errors", {}, 1),
}
# A line of `ethtool -m`, likewise.
MODULE_READINGS = {
    "Module temperature": ("temperature_celsius", {}, 1),
    "Module voltage": ("supply_volts", {}, 1),
    r"Laser tx bias current \(Channel 3\)": ("bias_amperes", {"lane": 2}, 1e-3),
    r"Transmit avg optical power \(Channel 2\)": ("transmit_power_watts", {"lane": 1}, 1e-3),
    r"Rcvr signal avg optical power ?\(Channel 1\)": ("receive_power_watts", {"lane": 0}, 1e-3),
}

service = installed.Service()


@pytest.fixture(scope="module")
def cards(package):
    # A total that began at a saturated file in sysfs, before the card's umad node came, would stay below perfquery's.
    systemctl("stop", "hca_exporter")
    queues = {name: 100 + place for place, name in enumerate(MLX5_COUNTERS)}
    infiniband, spare = simfw.load(2, extended_errors=1, speed=Speed.HDR, width=Width.X2, sm_lid=7, **queues,
                                   **distinct(TRAFFIC + CAST, 2**40), **distinct(ERRORS, 70000))
    roce = simfw.Device(2).plug(ethernet=1, firmware="28.43.1014", module=Module.SFF_8636, module_temperature=41500,
                                rx_power_lane0=800, tx_power_lane1=1400, bias_lane2=6500,
                                **{name: 1000 + place for place, name in enumerate([*STATISTICS, *MLX5_COUNTERS])})
    run("ip", "link", "set", roce.netdev, "up")
    return infiniband, roce, spare


def has_everything(metrics):
    return (list(metrics.by("device", "hca_port_state").values()) == [4] * 3
            and len(metrics.series("hca_port_source_info", traffic="pma", errors="pma")) == 2
            and len(metrics.series("hca_port_peer_info")) == 2
            and metrics.series("hca_port_ethernet_crc_errors_total")
            and metrics.series("hca_port_module_temperature_celsius", interface="eth0"))


def start_afresh():
    CONFIG.write_text("")
    systemctl("restart", "hca_exporter")
    return service.until(has_everything, timeout=2 * PATIENCE)


def stored(prometheus):
    """What Prometheus holds of the devices and ports, in the form of a scrape."""
    families = {}
    for labels, value in prometheus.query('{__name__=~"hca_(port|device)_.*"}'):
        name = labels.pop("__name__")
        pairs = ",".join(f"{key}={json.dumps(text)}" for key, text in labels.items())
        families.setdefault(name, [f"# TYPE {name} untyped\n"]).append(f"{name}{{{pairs}}} {value}\n")
    return Metrics("".join(line for lines in families.values() for line in lines))


def assert_agrees_with_ibstat(metrics, card):
    theirs = dict(re.findall(r"\t(\w[\w ]+): (.*)", run("ibstat", card.name)))
    identity, own = metrics.labels("hca_device_info", device=card.name), {"device": card.name}
    assert identity["firmware"] == theirs["Firmware version"]
    assert "0x" + identity["node_guid"].replace(":", "") == theirs["Node GUID"]
    assert metrics.labels("hca_port_info", **own)["link_layer"] == theirs["Link layer"]
    assert (metrics.get("hca_port_state", **own), theirs["State"]) == (4, "Active")
    assert metrics.get("hca_port_rate_bytes_per_second", **own) * 8 == int(theirs["Rate"]) * 1e9
    for family, field in ("hca_port_lid", "Base lid"), ("hca_port_sm_lid", "SM lid"):
        assert metrics.get(family, **own) == (int(theirs[field]) or None)


def assert_agrees_with_rdma_statistic(metrics, card):
    (theirs,) = json.loads(run("rdma", "-j", "statistic", "show", "link", f"{card.name}/1"))
    names = theirs.keys() - {"ifindex", "ifname", "port"}
    assert len(names) >= 20 and all(theirs[name] for name in names & set(MLX5_COUNTERS))
    assert {name: metrics.get(f"hca_port_hw_{name}_total", device=card.name) for name in names} == {
        name: theirs[name] for name in names}


def assert_agrees_with_ethtool(metrics, card, option, rows, family):
    theirs = run("ethtool", option, card.netdev)
    for line, (name, labels, unit) in rows.items():
        shown = float(re.search(rf"(?m)^\s*{line}\s*: ([\d.]+)", theirs)[1])
        assert metrics.get(family % name, device=card.name, **labels) == pytest.approx(shown * unit) != 0, line


def test_prometheus_holds_what_the_tools_show(cards, tmp_path):
    infiniband, roce, _ = cards
    with Prometheus(tmp_path, scrape_configs=[scrape_job(service, interval="2s")]) as prometheus:
        start_afresh()
        infiniband.add(port_xmit_data=1000, symbol_error=1)
        service.until_value(70001, "hca_port_symbol_errors_total", device=infiniband.name)
        service.after_polls(2, "counters", device=infiniband.name)
        settled = time.time()
        wait_for(lambda: prometheus.query(f"timestamp(up) > {settled} and up == 1"), 2 * PATIENCE, 0.5)
        metrics = stored(prometheus)

    for card in infiniband, roce:
        assert_agrees_with_ibstat(metrics, card)
        assert_agrees_with_rdma_statistic(metrics, card)
    rows = TRAFFIC + CAST + ERRORS
    assert exported(metrics, rows, device=infiniband.name) == printed(
        fields("perfquery", "-x", "-C", infiniband.name), rows)
    assert_agrees_with_ethtool(metrics, roce, "-S", STATISTICS, "hca_port_%s_total")
    assert_agrees_with_ethtool(metrics, roce, "-m", MODULE_READINGS, "hca_port_module_%s")
    assert infiniband.get("set_mads") == 0


@pytest.mark.parametrize("place", [0, 1], ids=["InfiniBand", "RoCE"])
def test_with_one_card_hung_the_others_stay_fresh_and_the_network_can_be_configured(cards, place):
    hung, others = cards[place], [card for card in cards if card is not cards[place]]
    start_afresh()
    hung.set(stall=1)
    try:
        # Only now, since a call that is already inside the driver when firmware stops keeps the lock.
        CONFIG.write_text(json.dumps({"intervals": dict.fromkeys(LOCKING_COLLECTORS, "1s")}))
        systemctl("reload", "hca_exporter")
        service.until(lambda metrics: metrics.get("hca_port_state", device=hung.name) is None)
        for card in others:
            card.add(out_of_buffer=1)
            service.until_value(card.get("out_of_buffer"), "hca_port_hw_out_of_buffer_total", device=card.name)
        service.after_polls(4, "counters")  # by when each of those collectors has been due
        # Well short of the minute after which the driver gives up on a command.
        for words in ["add", "beside0", "type", "dummy"], ["delete", "beside0"]:
            subprocess.run(["ip", "link", *words], check=True, timeout=PATIENCE / 2)
    finally:
        hung.set(stall=0)
    service.until(has_everything, timeout=2 * PATIENCE)


def test_the_driver_can_be_reloaded_beside_the_service(cards):
    """LAB_DRIVER_RELOADS=50 is the full run."""
    def surplus():
        """All but one descriptor for each file in sysfs, whose number grows as rarely read files get their turn."""
        service.after_polls(1, "counters")
        targets = [target.removesuffix(" (deleted)") for target in service.descriptors()]
        return len(targets) - len({target for target in targets if target.startswith("/sys/")})

    def descriptors():
        """The least of a few, since a poll holds more."""
        return min(surplus() for _ in range(4))

    start_afresh()
    pid, first = service.pid, math.inf
    for number in range(RELOADS):
        # Or udev might load the driver again for an event of the last round.
        run("udevadm", "settle")
        run("modprobe", "-r", "mlx5_ib", "mlx5_core")
        assert not simfw.DRIVER.exists()
        run("modprobe", "-a", "mlx5_core", "mlx5_ib")
        run("ip", "link", "set", cards[1].netdev, "up")
        back_at = time.time()
        service.until(lambda metrics: has_everything(metrics) and min(
            stamp for _, stamp in metrics.series(READ_AT, collector="hw_counters")) > back_at)
        first = descriptors() if number == 0 else first
    assert descriptors() <= first + 4
    assert (service.pid, show("NRestarts")) == (pid, "0")
    assert not [found for found in service.findings() if found[0] in ("device_present", "port_state", "link_flap")]
    assert not re.search("WARNING:|BUG:", run("dmesg"))
