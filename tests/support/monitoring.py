"""The rules and dashboards in monitoring/, and their queries as Grafana would send them."""

import json
import re
import time

from support.exporter import PROJECT, wait_for

MONITORING = PROJECT / "monitoring"
RULE_FILES = [MONITORING / "alerts.yml", MONITORING / "recording.yml"]
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(MONITORING.glob("dashboards/*.json"))}


def panels(dashboard):
    return [panel for panel in dashboard["panels"] if panel["type"] != "row"]


def expand(query, node):
    values = {"job": ".+", "instance": ".+", "node": node, "__rate_interval": "1m", "__range": "1m"}
    return re.sub(r"\$([a-z_]\w*)", lambda variable: values[variable[1]], query)


def all_queries(node):
    return sorted({expand(target["expr"], node)
                   for dashboard in DASHBOARDS.values() for panel in panels(dashboard) for target in panel["targets"]})


def await_data(prometheus, queries, timeout=180):
    deadline = time.monotonic() + timeout
    while queries := [query for query in queries if not prometheus.query(query)]:
        assert time.monotonic() < deadline, f"no data for {queries}"
        time.sleep(0.5)


def assert_rules_are_sound(prometheus):
    def once_all_have_run():
        states = {rule["health"] for group in prometheus.api("rules")["groups"] for rule in group["rules"]}
        return "unknown" not in states and states

    assert wait_for(once_all_have_run, pause=0.2) == {"ok"}
