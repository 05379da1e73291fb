"""Without descriptors, the exporter says that it cannot read, and never that something is not there."""

import contextlib
import resource

from support.exporter import Daemon, dump, run, wait_for
from support.metrics import Metrics
from support.sample_node import mixed_node


def readings(metrics):
    derived = "hca_collector_", "hca_check_", "hca_cable_", "hca_exporter_"
    return {line for line in metrics.text.splitlines() if line.startswith("hca_") and not line.startswith(derived)}


def failing(metrics):
    return [labels for labels, value in metrics.series("hca_collector_success") if value == 0]


def test_under_any_limit_a_single_poll_is_whole_or_says_that_it_failed(tmp_path):
    node = mixed_node(tmp_path / "node")
    truth, outcomes = readings(dump(node.flag)), set()
    for limit in range(4, 24):
        result = run("dump", node.flag, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
        metrics = Metrics(result.stdout)
        assert readings(metrics) <= truth
        if readings(metrics) == truth:
            outcomes.add("whole")
        elif result.returncode == 0:
            assert failing(metrics) or "cannot list" in result.stderr
            assert "Too many open files" in result.stderr
            outcomes.add("failed")
    assert outcomes == {"whole", "failed"}


def test_the_daemon_learns_nothing_wrong_while_it_is_short(tmp_path):
    node = mixed_node(tmp_path / "node")
    truth = readings(dump(node.flag))
    # Too low a limit to keep any file open.
    limits = (256, 256)
    with Daemon(node.flag, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits)) as daemon, \
            contextlib.closing(daemon.connect()) as connection:
        def scrape():
            connection.request("GET", "/metrics")
            metrics = Metrics(connection.getresponse().read().decode())
            assert readings(metrics) <= truth
            return metrics

        assert readings(scrape()) == truth
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, 256))
        wait_for(lambda: len(scrape().series("hca_collector_success", collector="port")) == 12 and
                 not scrape().series("hca_port_state") and {"collector": "driver"} in failing(scrape()))
        assert 2 not in scrape().by("check", "hca_check_status").values()
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)
        wait_for(lambda: readings(scrape()) == truth)
