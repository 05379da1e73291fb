"""hwmon sensors, on made-up trees."""

from support.exporter import Daemon, dump
from support.node_files import sensors
from support.sysfs import write
from support.tools import assert_promtool_accepts


def read(node, files):
    write(node.add().pci, files)
    return dump(node.flag)


def by_sensor(metrics, kind=""):
    return metrics.by("sensor", f"hca_device_temperature_{kind}celsius")


def test_sensors_go_by_their_labels(node):
    metrics = read(node, sensors(asic=61.125, Module0=-4.5, critical=110))
    assert by_sensor(metrics) == {"asic": 61.125, "Module0": -4.5}
    assert by_sensor(metrics, "critical_") == {"asic": 110}


def test_the_limit_of_a_module_is_its_warning_limit(node):
    metrics = read(node, sensors(sensor0=61, sensor6=50, Module1=44, sensor64=45, critical=70))
    assert by_sensor(metrics, "warning_") == {"Module1": 70, "sensor64": 70}
    assert by_sensor(metrics, "critical_") == {"sensor0": 70, "sensor6": 70}


def test_a_sensor_without_a_label_and_with_a_warning_limit(node):
    metrics = read(node, {"hwmon/hwmon7": {"temp1_input": 70000, "temp1_max": 95000, "temp1_max_alarm": 0}})
    assert (by_sensor(metrics), by_sensor(metrics, "warning_")) == ({"temp1": 70}, {"temp1": 95})
    assert by_sensor(metrics, "critical_") == {}


def test_sensors_with_one_label_stay_apart(node):
    chip = {"temp1_input": 1000, "temp1_label": b'a"\xff\n', "temp2_input": 2000, "temp2_label": b'a"\xff\n'}
    metrics = read(node, {"hwmon": {"hwmon0": chip, "hwmon1": {"temp2_input": 3000}}})
    assert by_sensor(metrics) == {'a"\\xff': 1, "temp2": 2, "hwmon1/temp2": 3}
    assert_promtool_accepts(metrics.text)


def test_labels_that_differ_only_until_they_are_escaped_stay_apart(node):
    chip = {"temp1_input": 1000, "temp1_label": b"a\x01\n", "temp2_input": 2000, "temp2_label": b"a\\x01\n"}
    assert by_sensor(read(node, {"hwmon": {"hwmon0": chip}})) == {"a\\x01": 1, "a\\x5cx01": 2}


def test_zero_is_no_reading(node):
    metrics = read(node, sensors(asic=50, Module0=0, critical=0))
    assert (by_sensor(metrics), by_sensor(metrics, "critical_")) == ({"asic": 50}, {})
    assert metrics.get("hca_collector_errors_total", collector="temperature") == 0


def test_a_bad_sensor_costs_only_its_own_series(node):
    files = sensors(asic=50, Module0=40, Module1=41)
    files["hwmon"]["hwmon2"].update(temp1_input="hot", temp2_crit={})
    metrics = read(node, files)
    assert (by_sensor(metrics), by_sensor(metrics, "warning_")) == ({"Module0": 40, "Module1": 41}, {"Module1": 105})
    assert metrics.get("hca_collector_errors_total", collector="temperature") == 2


def test_the_number_of_sensors_is_limited(node):
    metrics = read(node, {"hwmon/hwmon0": {f"temp{number}_input": 1000 for number in range(1, 70)}})
    assert len(by_sensor(metrics)) == 64 and "the list of sensors" in metrics.log


def test_no_sensor_is_no_error(node):
    assert not read(node, {}).series("hca_collector_success", collector="temperature")


def test_the_daemon_finds_late_and_renumbered_sensors_and_reads_limits_once(node):
    device = node.add()
    node.write({"config": "intervals: {temperature: 100ms}"})

    def register(chip, celsius):
        write(node.root, sensors(chip, asic=celsius))
        (node.root / "hwmon").rename(device.pci / "hwmon")

    with Daemon(node.flag, f"--config.file={node.root}/config") as daemon:
        register("hwmon2", 50)
        daemon.until_value(50, "hca_device_temperature_celsius")
        write(device.pci, sensors("hwmon2", asic=60, critical=1))
        daemon.until_value(60, "hca_device_temperature_celsius")
        assert by_sensor(daemon.after_polls(), "critical_") == {"asic": 105}
        (device.pci / "hwmon").rename(node.root / "gone")
        register("hwmon3", 70)
        daemon.until_value(70, "hca_device_temperature_celsius")
