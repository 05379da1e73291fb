"""Files in the repository that come from the program. scripts/update-generated rewrites them."""

import os
import re

from support.exporter import BINARY, PROJECT, dump, run
from support.metrics import Metrics
from support.sample_node import sample_node
from support.tools import assert_promtool_accepts

REFERENCE = BINARY.parent / "tests/metrics_reference"
VOLATILE = re.compile(r"^(hca_collector_(duration|last_success)|hca_exporter_build_info).*\n", re.M)


def assert_current(path, text):
    if os.environ.get("UPDATE_GENERATED"):
        (PROJECT / path).write_text(text)
    assert (PROJECT / path).read_text() == text


def test_the_sample_node_gives_the_golden_output(tmp_path):
    metrics = dump(sample_node(tmp_path).flag)
    assert_promtool_accepts(metrics.text)
    assert metrics.log == ""
    assert_current("tests/e2e/sample_node.prom", VOLATILE.sub("", metrics.text))


def test_the_metrics_reference_is_current():
    assert_current("docs/metrics.md", run(binary=REFERENCE).stdout)


def test_the_list_of_checks_is_current():
    assert_current("docs/check-list.md", run(binary=BINARY.parent / "tests/checks_reference").stdout)


def test_every_family_is_defined_once_and_suits_promtool():
    text = run("examples", binary=REFERENCE).stdout
    assert_promtool_accepts(text)
    assert len(Metrics(text).samples()) > 150
