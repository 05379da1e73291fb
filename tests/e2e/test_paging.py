"""One cause, one page: the exporter's own output through Prometheus, Alertmanager and the shipped files."""

import contextlib
import http.server
import json
import threading

import yaml

from support.exporter import Daemon, wait_for
from support.monitoring import MONITORING, RULE_FILES, assert_rules_are_sound
from support.sysfs import Node
from support.tools import Alertmanager, Prometheus

DOWN = {"state": "1: DOWN", "phys_state": "2: Polling"}
DOCS = "https://wiki.example/hca"


def expositions(folder, **fault):
    """What a node shows before and after a fault on its port. Only its history knows the cable."""
    node = Node(folder)
    adapter = node.add()
    node.write({"config.yml": "{hold: 0s, grace: 0s, expect: {active_ports: 1}}"})
    (folder / "state").mkdir()
    flags = node.flag, f"--config.file={folder}/config.yml", f"--state.directory={folder}/state"
    with Daemon(*flags) as daemon:
        daemon.until_value(0, "hca_check_verdict")
    history = json.loads((folder / "state/history.json").read_text())
    history["devices"][0]["ports"][0].update(peer="SWITCH port NUMBER", peer_guid="GUID", cable_serial="SERIAL")
    (folder / "state/history.json").write_text(json.dumps(history))

    with Daemon(*flags, "--metrics.profile=lean") as daemon:
        before = daemon.until_value(0, "hca_check_verdict")
        adapter.write_port(**fault)
        return before.text, daemon.until_value(2, "hca_check_verdict").text


@contextlib.contextmanager
def nodes_and_pager(pages, notifications):
    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, text):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self):
            self.answer(pages[self.path[1:]])

        def do_POST(self):
            notifications.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer("")

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def example_for(pager):
    """The shipped file, with a receiver, and 15 times as fast."""
    example = yaml.safe_load((MONITORING / "alertmanager.yml").read_text())
    for route in example["route"]["routes"]:
        route["group_wait"] = f"{int(route['group_wait'].removesuffix('s')) // 15}s"
    for receiver in example["receivers"]:
        receiver["webhook_configs"] = [{"url": f"http://{pager}/"}]
    return example


def test_a_dead_switch_a_lost_subnet_manager_and_a_bad_cable_are_three_notifications(tmp_path):
    down, init = expositions(tmp_path / "down", **DOWN), expositions(tmp_path / "init", state="2: INIT")
    # The bad cable is on a switch that also has ports in Init, and that has the dead switch's name.
    fleet = [*[(down, "leaf", "0x01")] * 32, *[(init, "leaf", "0x02")] * 4, *[(init, "other", "0x03")] * 4,
             (down, "leaf", "0x02")]

    def pages_at(moment):
        return {f"node{number}": texts[moment].replace("SWITCH", switch).replace("GUID", guid)
                .replace("NUMBER", str(number)).replace("SERIAL", f"S{number}")
                for number, (texts, switch, guid) in enumerate(fleet, 1)}

    pages, notifications = pages_at(0), []
    with nodes_and_pager(pages, notifications) as address, Alertmanager(tmp_path, example_for(address)) as manager:
        targets = [{"targets": [address], "labels": {"instance": name, "__metrics_path__": f"/{name}"}}
                   for name in pages]
        settings = {
            "global": {"scrape_interval": "2s", "evaluation_interval": "1s", "external_labels": {"hca_docs_url": DOCS}},
            "rule_files": [str(path) for path in RULE_FILES],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{manager.port}"]}]}]},
            "scrape_configs": [{"job_name": "hca_exporter", "static_configs": targets}],
        }
        with Prometheus(tmp_path, **settings) as prometheus:
            wait_for(lambda: prometheus.api("alertmanagers")["activeAlertmanagers"] and
                     len(prometheus.query("hca_check_verdict == 0")) == len(fleet), pause=0.3)
            assert not manager.alerts()

            pages.update(pages_at(1))
            # Each node has an alert for its port, and one for its count of active ports.
            wait_for(lambda: len(manager.alerts()) >= 2 * len(fleet) + 2, pause=0.3)
            # Groups are sent in the order in which they began, so this one comes after any of those.
            manager.post_alert(alertname="HcaCheckCritical", cluster="last")
            wait_for(lambda: any(one["groupLabels"].get("cluster") == "last" for one in notifications), pause=0.1)
            unsuppressed = [alert for alert in manager.alerts() if alert["status"]["state"] == "active"]
            assert_rules_are_sound(prometheus)

    assert len(unsuppressed) == 3 + 1
    sent = [one for one in notifications if one["groupLabels"].get("cluster") != "last"]
    assert [(one["receiver"], len(one["alerts"])) for one in sent] == [("page", 1)] * 3
    cable, manager, switch = sorted((one["alerts"][0] for one in sent), key=lambda alert: alert["labels"]["alertname"])
    assert "lost a link to switch leaf (0x01)" in switch["annotations"]["description"]
    assert "subnet manager" in manager["annotations"]["description"]
    assert cable["annotations"]["description"].startswith(
        "port_state fails on node41 mlx5_0:1: the link is down. Last seen cabled to leaf port 41. "
        "The cable's serial is S41.")
    assert [alert["annotations"]["runbook_url"] for alert in (cable, manager, switch)] == [
        f"{DOCS}/monitoring.md#{name}" for name in ("hcacheckcritical", "hcasubnetmanagerlost", "hcaswitchportsdown")]
