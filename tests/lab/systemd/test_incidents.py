"""What happened at 03:12: each incident is read back from `events`, the journal and the page, on the real driver."""

import html
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import installed
import simfw
from installed import CONFIG, DROP_INS, ENVIRONMENT, FLAGS, LOOPBACK, PROGRAM, as_user, systemctl
from simfw import State, run
from support.events import matching, until_event
from support.exporter import wait_for
from support.health import until_findings

INCIDENT = {"req_transport_retries_exceeded": 8, "local_ack_timeout_err": 5000, "port_xmit_discards": 100000}
RAILS = [{"peer_guid": 0x100 + rail, "peer_description": f"leaf-<{rail}>", "peer_port": 6} for rail in range(2)]
OTHER_END_RESET = {"down_blame": 2, "down_intent": 1, "down_reason": 37}
BOOT_ID = Path("/run/lab-boot-id")

service = installed.Service()


@pytest.fixture
def cards(package):
    systemctl("stop", "hca_exporter")
    cards = simfw.load(2, extended_errors=1)
    for card, rail in zip(cards, RAILS):
        card.set(**rail)
    CONFIG.write_text("hold: 2s\ngrace: 0\nintervals: {jobs: 1s}\n")
    ENVIRONMENT.write_text(FLAGS % f"{LOOPBACK} --poll.interval=1s")
    DROP_INS.mkdir()
    # The guest has one CPU, and this test's own polling would starve a service that gives way to jobs.
    (DROP_INS / "priority.conf").write_text("[Service]\nNice=-5\n")
    (DROP_INS / "jobs.conf").symlink_to("/usr/share/hca_exporter/drop-ins/jobs.conf")
    systemctl("daemon-reload")
    systemctl("start", "hca_exporter")
    yield cards
    shutil.rmtree(DROP_INS)
    systemctl("daemon-reload")


def journal():
    output = run("journalctl", "--output=json", "--all", "MESSAGE_ID=6d1f3c52a7b84e0c9b5e41d8f02a7c63")
    return [json.loads(line) for line in output.splitlines()]


def on_page(event):
    assert event["message"] in html.unescape(service.get("/").body.decode())
    return event


def incident(card):
    with subprocess.Popen(["ibv_asyncwatch", "-d", card.name], stdout=subprocess.DEVNULL) as job:
        try:
            wait_for(lambda: b"hca_job_info" in service.get("/metrics?collect[]=jobs").body, pause=0.3)
            card.add(**INCIDENT)
            event = until_event(service, "errors", "IBV_WC_RETRY_EXC_ERR", device=card.name, port=1, counters=INCIDENT)
        finally:
            job.kill()
    assert event["jobs"] == ["systemd:lab-job.service"]
    until_findings(service)
    return [on_page(event)]


def manager_outage(card):
    """A port that is already active does not notice. One whose link bounces meanwhile stays in Init."""
    card.set(state=State.DOWN, **OTHER_END_RESET)
    lost = until_event(service, "link_down", "leaf-<1> port 6", device=card.name)
    card.set(state=State.INIT)
    until_event(service, "link_up", "waits for a subnet manager", device=card.name)
    card.set(sm_lid=9, state=State.ACTIVE)
    found = [lost, until_event(service, "link_changed", "of waiting for a subnet manager", what="state"),
             until_event(service, "link_changed", what="sm_lid", to="9"),
             until_event(service, "link_up", reason="the other end was reset")]
    until_findings(service)
    return list(map(on_page, found))


def swap(cards):
    for card in cards:
        card.set(state=State.DOWN)
    for card, rail in zip(cards, reversed(RAILS)):
        card.flap(**rail)
    found = [until_event(service, "link_changed", f"to {rail['peer_description']} port 6", device=card.name)
             for card, rail in zip(cards, reversed(RAILS))]
    return list(map(on_page, [*found, until_event(service, "finding", "are swapped", check="cabling")]))


def reboot(card):
    """The daemon is killed, and next starts with another boot's id, on a card that has been reset and has flapped."""
    systemctl("kill", "--signal=KILL", "hca_exporter")
    systemctl("stop", "hca_exporter")
    card.plug(firmware="28.99.1000", **RAILS[1])
    card.flap()
    card.flap()
    card.flap()
    BOOT_ID.write_text("6f1c0d5e-8a3b-4c7d-9e21-0b5a7c3d1f48\n")
    (DROP_INS / "boot.conf").write_text(f"[Service]\nBindReadOnlyPaths={BOOT_ID}:/proc/sys/kernel/random/boot_id\n")
    systemctl("daemon-reload")
    systemctl("start", "hca_exporter")
    return list(map(on_page, [until_event(service, "started", "cut short", what="reboot"),
                              until_event(service, "link_down", "times during the reboot", device=card.name),
                              until_event(service, "firmware", "since before the reboot", to="28.99.1000")]))


def read_as_nobody():
    result = as_user("nobody", PROGRAM, "events", "--json", "--since=30 minutes ago")
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["events"]


def is_surveyed():
    metrics = service.scrape()
    return (len(metrics.series("hca_check_status", check="cabling")) == 2
            and len(metrics.series("hca_port_source_info", errors="pma")) == 2)


def test_the_node_tells_its_own_story(cards):
    wait_for(is_surveyed, timeout=60, pause=0.5)
    story = incident(cards[0]) + manager_outage(cards[1]) + swap(cards)
    wait_for(lambda: "are swapped" in (installed.STATE / "events.jsonl").read_text())
    story += reboot(cards[0])
    on_page(story[0])

    with_daemon = read_as_nobody()
    systemctl("stop", "hca_exporter")
    without = read_as_nobody()
    assert all(event in with_daemon and event in without for event in story)
    assert len(matching(without, "errors")) == 1

    run("journalctl", "--sync")
    entries = {(int(entry["HCA_ID"]), entry["MESSAGE"]): entry for entry in journal()}
    for event in story:
        entry = entries[event["id"], event["message"]]
        assert (entry["HCA_EVENT"], entry.get("HCA_DEVICE")) == (event["kind"], event.get("device"))
    entry = entries[story[0]["id"], story[0]["message"]]
    assert {name: int(entry[f"HCA_COUNTER_{name.upper()}"]) for name in INCIDENT} == INCIDENT
    assert (entry["HCA_JOB"], entry["PRIORITY"], entry["_SYSTEMD_UNIT"]) == (
        "systemd:lab-job.service", "4", "hca_exporter.service")
    text = run("journalctl", "--output=cat", "--unit=hca_exporter")
    assert text.count(story[0]["message"]) == 1
