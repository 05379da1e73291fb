"""Names that differ give series that differ. promtool does not look for duplicates."""

import collections

from support.exporter import dump
from support.net_files import add_ipoib
from support.sysfs import infiniband_port, write

# Each pair could be spelt alike once its odd bytes are escaped.
NAMES = ["a\x01", r"a\x01", r"a\x5cx01", "b\udcff", r"b\xff", r"c\x2d", "c-"]
LABELS = [r"a\x01", r"a\x5cx01", r"a\x5cx5cx01", r"b\xff", r"b\x5cxff", r"c\x2d", "c-"]


def test_odd_names_of_devices_interfaces_sensors_and_counters(node):
    for name in NAMES:
        node.add(name)
    counters = {name: 1 for name in [*NAMES, "x_y", "x-y", "X_Y", "x.y"]}
    device = node.add(ports={1: infiniband_port(hw_counters=counters)})
    for number, name in enumerate(NAMES):
        add_ipoib(node, device, name)
        write(device.pci / "hwmon/hwmon1", {f"temp{number}_input": 1000,
                                            f"temp{number}_label": name.encode(errors="surrogateescape")})
    metrics = dump(node.flag, "--metrics.compat=node_exporter")

    series = collections.Counter(line.rpartition(" ")[0] for line in metrics.text.split("\n")[:-1] if line[0] != "#")
    assert [name for name, count in series.items() if count > 1] == []
    assert set(metrics.by("interface", "hca_port_interface_up", device="mlx5_0")) == set(LABELS)
    assert set(metrics.by("sensor", "hca_device_temperature_celsius", device="mlx5_0")) == set(LABELS)
    for family, labels in [("hca_device_info", {}), ("hca_check_status", {"check": "port_state"}),
                           ("hca_collector_success", {"collector": "port"}), ("node_infiniband_info", {})]:
        assert set(metrics.by("device", family, **labels)) == {*LABELS, "mlx5_0"}
