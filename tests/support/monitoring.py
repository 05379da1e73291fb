"""The rules and dashboards in monitoring/, and their queries as Grafana would send them."""

import json
import re
import time

from support.exporter import PROJECT

MONITORING = PROJECT / "monitoring"
RULE_FILES = [MONITORING / "alerts.yml", MONITORING / "recording.yml"]
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(MONITORING.glob("dashboards/*.json"))}


def panels(dashboard):
    return [panel for panel in dashboard["panels"] if panel["type"] != "row"]


def expand(query, node):
    values = {"job": ".+", "instance": ".+", "node": node, "__rate_interval": "1m", "__range": "1m"}
    return re.sub(r"\$(\w+)", lambda variable: values[variable[1]], query)


def all_queries(node):
    return sorted({expand(target["expr"], node)
                   for dashboard in DASHBOARDS.values() for panel in panels(dashboard) for target in panel["targets"]})


def await_data(prometheus, queries, timeout=90):
    deadline = time.monotonic() + timeout
    while queries := [query for query in queries if not prometheus.query(query)]:
        assert time.monotonic() < deadline, f"no data for {queries}"
        time.sleep(0.5)


def loaded_rules(prometheus):
    return [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]
