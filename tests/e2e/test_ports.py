"""Identity, state and rate."""

import pytest

from support.exporter import dump
from support.sysfs import ethernet_port, infiniband_port
from support.tools import assert_promtool_accepts


def test_identity_comes_from_links_and_not_from_the_name(node):
    device = node.add("ibp1s0", node_desc="n01 HCA-1")
    assert dump(node.flag).labels("hca_device_info") == {
        "device": "ibp1s0", "driver": "mlx5_core", "firmware": "28.39.1002", "board_id": "MT_0000000838",
        "hca_type": "MT4129", "node_guid": "0002:c903:0001:0001", "pci_address": device.pci.name, "numa_node": "0",
        "function": "physical", "description": "n01 HCA-1",
    }


def test_what_a_device_lacks_is_absent_and_no_error(node):
    node.add("rxe0", {1: ethernet_port(counters=None, hw_counters=None)}, driver=None, fw_ver="")
    metrics = dump(node.flag)
    assert set(metrics.labels("hca_device_info")) == {"device", "node_guid"}
    assert set(metrics.by("collector", "hca_collector_errors_total", device="rxe0").values()) == {0}
    assert metrics.log == ""


@pytest.mark.parametrize("text, speed, lanes, rate", [
    ("40 Gb/sec (4X QDR)", "QDR", 4, 4e9),
    ("40 Gb/sec (4X FDR10)", "FDR10", 4, 5e9),
    ("56 Gb/sec (4X FDR)", "FDR", 4, pytest.approx(6.818181818e9)),
    ("100 Gb/sec (2X HDR)", "HDR", 2, 12.5e9),
    ("800 Gb/sec (4X XDR)", "XDR", 4, 100e9),
    ("10 Gb/sec (4X)", "SDR", 4, 1e9),
    ("1600 Gb/sec (4X GDR)", None, 4, 200e9),
    ("0 GB/sec", None, None, None),
])
def test_infiniband_rates_are_data_rates(node, text, speed, lanes, rate):
    node.add(ports={1: infiniband_port(rate=text)})
    metrics = dump(node.flag)
    assert metrics.labels("hca_port_info").get("speed") == speed
    assert (metrics.get("hca_port_lanes"), metrics.get("hca_port_rate_bytes_per_second")) == (lanes, rate)


def test_ethernet_carries_its_full_rate_and_has_no_lid(node):
    node.add(ports={1: ethernet_port(rate="40 Gb/sec (4X QDR)")})
    metrics = dump(node.flag)
    assert metrics.get("hca_port_rate_bytes_per_second") == 5e9
    assert metrics.labels("hca_port_info") == {"device": "mlx5_0", "port": "1", "link_layer": "Ethernet"}
    assert metrics.get("hca_port_lid") is None


def test_efa_has_a_rate_but_no_lanes(node):
    node.add("efa_0", {1: ethernet_port(link_layer="Unknown", counters=None)}, driver="efa")
    metrics = dump(node.flag)
    assert (metrics.get("hca_port_lanes"), metrics.get("hca_port_rate_bytes_per_second")) == (None, 12.5e9)


def test_a_link_that_is_down_has_no_rate_and_an_unconfigured_one_no_lid(node):
    node.add(ports={1: infiniband_port(state="1: DOWN", phys_state="2: Polling"),
                    2: infiniband_port(state="2: INIT", lid="0xffff", sm_lid="0x0")})
    metrics = dump(node.flag)
    assert metrics.by("port", "hca_port_state") == {"1": 1, "2": 2}
    assert metrics.by("port", "hca_port_physical_state") == {"1": 2, "2": 5}
    assert metrics.by("port", "hca_port_rate_bytes_per_second") == {"2": 50e9}
    assert metrics.by("port", "hca_port_lanes") == {"2": 4}
    assert metrics.by("port", "hca_port_lid") == {"1": 31}


def test_many_devices_and_ports(node):
    small = infiniband_port(counters=None, hw_counters=None)
    for number in range(144):
        node.add(f"mlx5_{number}", {1: small})
    node.add("switch0", {0: small})
    node.add("wide0", dict.fromkeys(range(1, 13), small))
    states = [(labels["device"], labels["port"]) for labels, _ in dump(node.flag).series("hca_port_state")]
    assert states == ([(f"mlx5_{number}", "1") for number in range(144)] + [("switch0", "0")]
                      + [("wide0", str(port)) for port in range(1, 13)])


def test_virtual_functions_get_identity_state_and_traffic(node):
    node.add("mlx5_1", physical_function=node.add("mlx5_0"))
    metrics = dump(node.flag)
    assert metrics.labels("hca_device_info", device="mlx5_1")["function"] == "virtual"
    assert set(metrics.by("device", "hca_port_receive_bytes_total")) == {"mlx5_0", "mlx5_1"}
    for name in "hca_port_symbol_errors_total", "hca_port_hw_out_of_buffer_total":
        assert set(metrics.by("device", name)) == {"mlx5_0"}
        assert len(dump(node.flag, "--device.virtual-functions=full").series(name)) == 2


def test_any_bytes_in_a_string_give_valid_exposition(node):
    node.add('a"b\\c\udcff', board_id=b'\xff\xfe"\\\n\x1b[2J\x00end\n', node_desc=bytes(range(1, 256)))
    node.add('a"b\\c\udcfe', node_desc="nœud 网卡")
    metrics = dump(node.flag, "--metrics.compat=node_exporter")
    assert_promtool_accepts(metrics.text)
    assert metrics.labels("hca_device_info", device='a"b\\c\\xff')["board_id"] == '\\xff\\xfe"\\\\x0a\\x1b[2J?end'
    assert metrics.labels("hca_device_info", device='a"b\\c\\xfe')["description"] == "nœud 网卡"
