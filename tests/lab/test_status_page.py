"""What the status page shows only of the real driver."""

import re

import simfw
from support.exporter import Daemon, wait_for


def test_it_shows_the_cable_its_weakest_light_and_its_raw_error_ratio():
    with simfw.loaded(phy_clock=0, received_bits=10**15, module_length=30, rx_power_lane2=420) as [device], \
            Daemon() as daemon:
        module = daemon.until(lambda metrics: metrics.series("hca_port_module_info")).labels("hca_port_module_info")

        def cell_after_more_errors():
            device.add(raw_errors_lane1=3000, received_bits=10**12)
            daemon.until_value(device.get("received_bits") // 8, "hca_port_phy_received_bytes_total")
            cell = re.search("<td data-name=Cable>(.*?)</td>", daemon.get("/").body.decode())[1]
            return "ratio 3e-09" in cell and re.findall(">([^<]+)<", cell)

        assert wait_for(cell_after_more_errors) == [
            module["serial"], f"{module['vendor']} {module['part']}, 30&nbsp;m", "light 0.42 mW or more",
            "raw error ratio 3e-09"]
