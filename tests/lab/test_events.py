"""Events on a disk that does not answer."""

import simfw
from simfw import State
from support.exporter import Daemon, wait_for
from support.health import config_flag, until_findings


def test_a_frozen_disk_holds_up_no_verdict_and_loses_no_event(tmp_path):
    hca, = simfw.load(1)
    state = simfw.mount_ext4(tmp_path)
    try:
        with Daemon(f"--state.directory={state}", config_flag(tmp_path), interval="500ms") as daemon:
            until_findings(daemon)
            wait_for((state / "events-seen.json").exists)
            simfw.run("fsfreeze", "--freeze", str(state))
            try:
                hca.set(state=State.DOWN)
                until_findings(daemon, ("port_state", "critical", hca.name, 1))
                assert "lost its link" in daemon.log and b"lost its link" in daemon.get("/events").body
                assert "lost its link" not in (state / "events.jsonl").read_text()
            finally:
                simfw.run("fsfreeze", "--unfreeze", str(state))
            wait_for(lambda: all(kind in (state / "events.jsonl").read_text() for kind in ("link_down", "port_state")))
    finally:
        simfw.run("umount", str(state))
