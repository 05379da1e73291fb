"""Takes snapshots and compares their replays."""

from support.exporter import dump, run
from support.metrics import Metrics

TIMES = "hca_collector_duration_seconds", "hca_collector_last_success_timestamp_seconds"


def lasting(metrics):
    """The samples that do not depend on when the poll ran."""
    return {key: value for key, value in metrics.samples().items() if key[0] not in TIMES}


def take_snapshot(folder, *arguments, **options):
    """Returns the log."""
    result = run("snapshot", folder, *arguments, **options)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    return result.stderr


def replay(folder, *arguments):
    """The replay's metrics, which must be those of the poll that made the snapshot."""
    metrics = dump(f"--path.sysfs={folder}/sys", *arguments)
    polled = Metrics((folder / "metrics.prom").read_text())
    differences = lasting(metrics).items() ^ lasting(polled).items()
    assert not differences, sorted(differences)
    return metrics
