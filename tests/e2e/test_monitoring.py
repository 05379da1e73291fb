"""The alert rules, recording rules and dashboards."""

import contextlib
import functools
import http.server
import re
import subprocess
import sys
import threading
import time

import pytest
import yaml

from support.exporter import BINARY, PROJECT, Daemon, dump, run, wait_for
from support.metrics import Metrics
from support.monitoring import (DASHBOARDS, MONITORING, RULE_FILES, all_queries, assert_rules_are_sound, await_data,
                                expand, panels)
from support.node_files import add_healthy_adapter, make_healthy_node
from support.sysfs import Node
from support.tools import Prometheus, tool

RULES = [rule for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"] for rule in group["rules"]]
ALERTS = [rule for rule in RULES if "alert" in rule]
RECORDS = {rule["record"] for rule in RULES if "record" in rule}
CASE_FILES = sorted(MONITORING.glob("tests/*.yml"))
CASES = [case for path in CASE_FILES for case in yaml.safe_load(path.read_text())["tests"]]
LEAN_FAMILIES = set(re.findall(r'^    \{"(hca_\w+)"', (PROJECT / "daemon/poll/profile.c").read_text(), re.M))
SERIES = re.compile(r"(?<![\w:])((?:\w+:)?hca_(?!exporter\b)[\w:]+)(?:\{([^}]*)\})?")


@pytest.fixture(scope="module")
def examples():
    """One made-up sample of each family in the exporter's tables."""
    return Metrics(run("examples", binary=BINARY.parent / "tests/metrics_reference").stdout)


def test_promtool_passes_the_rules_and_their_cases():
    for arguments in (["check", "rules", "--lint-fatal", *RULE_FILES], ["test", "rules", *CASE_FILES]):
        result = subprocess.run([tool("promtool"), *arguments], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


def test_each_rule_has_cases():
    outcomes = {(test["alertname"], bool(test["exp_alerts"]))
                for case in CASES for test in case.get("alert_rule_test", [])}
    assert outcomes == {(alert["alert"], fires) for alert in ALERTS for fires in (True, False)}
    assert RECORDS <= {name for case in CASES for test in case.get("promql_expr_test", []) if test["exp_samples"]
                       for name, _ in SERIES.findall(test["expr"])}


def test_each_alert_has_a_runbook_and_only_the_verdict_pages():
    headings = re.findall(r"^### (Hca\w+)$", (PROJECT / "docs/monitoring.md").read_text(), re.M)
    assert sorted(headings) == sorted(alert["alert"] for alert in ALERTS)
    for alert in ALERTS:
        assert alert["annotations"]["runbook_url"] == (
            '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#' + alert["alert"].lower())
        assert "{{" not in alert["annotations"]["summary"]
    assert [alert["alert"] for alert in ALERTS if alert["labels"]["severity"] not in ("warning", "info")] == [
        "HcaCheckCritical", "HcaSwitchPortsDown", "HcaSubnetManagerLost"]


def test_every_metric_and_label_is_one_that_the_exporter_defines(node, examples):
    node.add()
    driver_counters = dump(node.flag)
    texts = [*(rule["expr"] for rule in RULES), *(alert["annotations"]["description"] for alert in ALERTS),
             *all_queries("a"), *(series["series"] for case in CASES for series in case["input_series"])]
    used = {found for text in texts for found in SERIES.findall(text)}

    assert len(used) > 100
    for name, selector in used:
        if name not in RECORDS:
            defined = examples.series(name) or driver_counters.series(name)
            assert defined, f"nothing defines {name}"
            assert set(re.findall(r"(\w+)[=!]", selector)) <= {*defined[0][0], "job", "instance", "cluster",
                                                               "node_class"}, name


def test_the_dashboards_are_current(tmp_path):
    subprocess.run([sys.executable, MONITORING / "dashboards/generate.py", tmp_path], check=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        path.name: path.read_text() for path in MONITORING.glob("dashboards/*.json")}


@pytest.mark.parametrize("name", ["fleet", "node", "congestion"])
def test_a_dashboard_follows_the_rules_of_grafanas_linter(name):
    dashboard = DASHBOARDS[name]
    variables = {variable["name"]: variable for variable in dashboard["templating"]["list"]}

    assert dashboard["editable"] is False
    assert [key for key, variable in variables.items() if variable["type"] == "datasource"] == ["datasource"]
    for key in ("job", "instance"):
        assert (variables[key]["allValue"], variables[key]["refresh"]) == (".+", 2)
        assert variables[key]["multi"] == ((name, key) != ("node", "instance"))
    for panel in panels(dashboard):
        assert panel["title"] and panel["description"] and panel["fieldConfig"]["defaults"]["unit"]
        assert panel["targets"] and panel["datasource"]["uid"] == "${datasource}"
        for query in (target["expr"] for target in panel["targets"]):
            assert all('job=~"$job", instance=~"$instance"' in selector for _, selector in SERIES.findall(query))
            assert query.count("_total") == len(
                re.findall(r"(?:rate|increase)\(\w+_total\{[^}]*\}\[\$__rate_interval\]\)", query))


def test_the_fleet_dashboard_reads_no_counters_of_ports():
    assert not [target for panel in panels(DASHBOARDS["fleet"]) for target in panel["targets"]
                if "_total" in target["expr"]]


def exposition_of(folder, examples, profile, firmware, rate):
    """A made-up node as the exporter shows it. What no file can give, such as PFC, is added from the examples."""
    node = Node(folder)
    make_healthy_node(node)
    add_healthy_adapter(node, fw_ver=firmware).write_port(rate=rate)
    node.write({"config.yml": "{hold: 0s, expect: {ports: [{rate: 400G}]}}"})
    with Daemon(node.flag, f"--config.file={folder}/config.yml", f"--metrics.profile={profile}") as daemon:
        metrics = daemon.after_polls()
    # A recording has no switch.
    cable = 'state="Active",switch="leaf",switch_port="6",cable_serial="S1"'
    added = [line.replace('device="x"', 'device="mlx5_0"').replace('port="0"', 'port="1"') + "\n"
             for line in examples.text.splitlines()
             if not line.startswith("#") and (name := re.match(r"\w+", line)[0]) not in metrics.types
             and (profile == "full" or name in LEAN_FAMILIES)]
    return metrics.text.replace('state="Active"', cable) + "".join(added).replace('reporter="x"', 'reporter="fw_fatal"')


@contextlib.contextmanager
def six_nodes(folder, examples, profile):
    """A Prometheus with the rules, scraping five sound nodes and one with a slow link and old firmware."""
    (folder / "sound").write_text(exposition_of(folder / "a", examples, profile, "28.43.1014", "400 Gb/sec (4X NDR)"))
    (folder / "slow").write_text(exposition_of(folder / "b", examples, profile, "28.39.1002", "200 Gb/sec (4X HDR)"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        targets = [{"targets": [f"127.0.0.1:{server.server_port}"],
                    "labels": {"instance": f"node{number}", "__metrics_path__": "/slow" if number == 3 else "/sound"}}
                   for number in range(1, 7)]
        settings = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
                    "rule_files": [str(path) for path in RULE_FILES],
                    "scrape_configs": [{"job_name": "hca_exporter", "static_configs": targets}]}
        try:
            with Prometheus(folder, **settings) as prometheus:
                yield prometheus
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, examples):
    with six_nodes(tmp_path_factory.mktemp("fleet"), examples, "full") as prometheus:
        await_data(prometheus, all_queries("node3"))
        yield prometheus


def answers(prometheus, target):
    """The labels of each series. A graph's query goes over a range, as Grafana sends it."""
    query = expand(target["expr"], "node3")
    if target.get("instant"):
        return [labels for labels, _ in prometheus.query(query)]
    now = time.time()
    result = prometheus.api("query_range", query=query, start=now - 10, end=now, step=1)["result"]
    return [series["metric"] for series in result]


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_query_returns_the_labels_that_its_panel_shows(fleet, name):
    for panel in panels(DASHBOARDS[name]):
        returned = set()
        for target in panel["targets"]:
            # A scrape that times out ends its series until the next.
            labels = set().union(*wait_for(lambda: answers(fleet, target)))
            assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= labels, target
            returned |= {*labels, "Value", f"Value #{target['refId']}"}
        for step in panel.get("transformations", []):
            assert set(step["options"].get("renameByName", [])) <= returned, panel["title"]
    for variable in DASHBOARDS[name]["templating"]["list"][1:]:
        query, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        assert label in wait_for(lambda: fleet.query(expand(query, "")))[0][0]


def assert_the_odd_node_is_named(fleet):
    tables = {panel["title"]: panel["targets"][0] for panel in panels(DASHBOARDS["fleet"])}

    for title in ("Nodes that need attention", "Findings", "Cable tickets", "Slower than their peers",
                  "Unusual firmware"):
        wait_for(lambda: [row["instance"] for row in answers(fleet, tables[title])] == ["node3"])
    wait_for(lambda: [(labels["alertname"], labels["instance"], labels["check"]) for labels, _ in
                      fleet.query('ALERTS{alertstate="firing"}')] == [("HcaCheckWarning", "node3", "link_speed")])
    assert_rules_are_sound(fleet)


def test_the_fleet_dashboard_and_the_alerts_name_the_odd_node(fleet):
    assert_the_odd_node_is_named(fleet)


def test_they_do_so_on_the_lean_profile_where_every_panel_has_data(tmp_path, examples):
    with six_nodes(tmp_path, examples, "lean") as prometheus:
        await_data(prometheus, [expand(target["expr"], "") for panel in panels(DASHBOARDS["fleet"])
                                for target in panel["targets"]])
        assert_the_odd_node_is_named(prometheus)


def selectors_behind(query):
    """The exporter's series that a query reads, directly or through recording rules."""
    for name, selector in SERIES.findall(query):
        if name not in RECORDS:
            yield name, selector
        for rule in RULES:
            if rule.get("record") == name:
                yield from selectors_behind(rule["expr"])


def test_the_lean_profile_is_what_the_alerts_and_the_fleet_dashboard_read(node):
    queries = [*(alert["expr"] for alert in ALERTS),
               *(target["expr"] for panel in panels(DASHBOARDS["fleet"]) for target in panel["targets"])]
    assert {name for query in queries for name, _ in selectors_behind(query)} == LEAN_FAMILIES

    make_healthy_node(node)
    add_healthy_adapter(node)
    full, lean = dump(node.flag), dump(node.flag, "--metrics.profile=Lean")
    assert set(lean.types) == LEAN_FAMILIES & set(full.types) - {"hca_check_status", "hca_collector_success"}
    assert len([line for line in lean.text.splitlines() if not line.startswith("#")]) <= 50
    assert dump(node.flag, "--metrics.profile=lean", "--metrics.compat=node_exporter").series("node_infiniband_info")
    assert "full or lean" in run("dump", node.flag, "--metrics.profile=thin").stderr
