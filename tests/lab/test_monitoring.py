"""From a fault in the simulated adapter to an alert, the dashboards and the status page."""

import re

import simfw
from simfw import Speed, State
from support.exporter import Daemon, wait_for
from support.monitoring import RULE_FILES, all_queries, assert_rules_are_sound, await_data
from support.tools import Prometheus, scrape_job

# These need a RoCE card, a probe that moves data or a fleet. tests/e2e/test_monitoring.py runs them on made-up nodes.
BEYOND_THE_LAB = re.compile("pause|ethernet|carrier|module|probe|to_peers|raw_error|firmware_crashes|pcie_correctable|"
                            "retries_exceeded")


def test_a_dead_link_fires_an_alert_and_the_dashboards_have_data(tmp_path):
    dying, limited = simfw.load(devices=2)
    dying.set(peer_description="leaf-01 <b>", fec_counters=1, fec_mode=2)
    limited.set(speed=Speed.HDR, peer_speeds_enabled=Speed.HDR, xmit_rate=10**9, firmware="28.43.1014")
    simfw.Device(2).plug(state=State.DOWN, lid=0xffff)  # never cabled
    config = tmp_path / "config.yml"
    config.write_text("{hold: 0s, grace: 0s, silences: [{check: firmware}]}")
    settings = {"global": {"evaluation_interval": "2s"}, "rule_files": [str(path) for path in RULE_FILES]}

    with Daemon(f"--config.file={config}", interval="500ms") as daemon, \
            Prometheus(tmp_path, scrape_configs=[scrape_job(daemon)], **settings) as prometheus:
        def firing():
            return [alert for alert in prometheus.api("alerts")["alerts"] if alert["state"] == "firing"]

        wait_for(lambda: len(prometheus.query("hca_port_peer_info")) == 2, 120, 0.5)
        assert not prometheus.query("max_over_time(hca_check_status[5m]) > 0") and not firing()

        before = daemon.scrape()
        identity = {"switch_guid": before.labels("hca_port_peer_info", device="mlx5_0")["peer_guid"],
                    "cable_serial": wait_for(lambda: daemon.scrape().series(
                        "hca_port_module_info", device="mlx5_0"))[0][0]["serial"]}
        dying.set(state=State.DOWN)
        (alert,) = wait_for(lambda: [one for one in firing() if one["labels"]["severity"] == "critical"], 120, 0.5)
        node = f"127.0.0.1:{daemon.port}"
        assert alert["labels"] == {"alertname": "HcaCheckCritical", "severity": "critical", "job": "hca_exporter",
                                   "instance": node, "check": "port_state", "device": "mlx5_0", "port": "1",
                                   "state": "Down", "switch": "leaf-01 <b>", "switch_port": "11", **identity}
        assert "is down. Last seen cabled to leaf-01 <b> port 11." in alert["annotations"]["description"]

        page = daemon.get("/").body.decode()
        assert "<h1>Critical</h1>" in page and "leaf-01 &#60;b&#62; port 11" in page and "id=recording" not in page
        assert "could be 400 Gb/s" in page

        dying.set(state=State.ACTIVE)
        dying.flap(speed=Speed.HDR)
        await_data(prometheus, [query for query in all_queries(node) if not BEYOND_THE_LAB.search(query)])
        wait_for(lambda: not prometheus.query('ALERTS{check="port_state"}'), 60, 0.5)
        assert {alert["labels"]["device"] for alert in firing()} <= {"mlx5_0"}
        assert_rules_are_sound(prometheus)
