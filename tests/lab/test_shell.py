"""`ports`, `top` and the check of cabling on the real driver."""

import contextlib
import json
import os
import subprocess
import time

import pytest

import simfw
from simfw import Module, State
from support.exporter import BINARY, Daemon, run, wait_for

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
QUERY_Q_COUNTER = 0x773, 0


def reaching(daemon):
    os.chmod(daemon.folder.name, 0o755)
    return {"env": {**os.environ, "RUNTIME_DIRECTORY": daemon.folder.name}}


def test_ports_agrees_with_ibstat_for_any_user():
    card, = simfw.load(pcie_switch=1, module=Module.CMIS, peer_description="leaf-01", peer_port=6)
    stat = dict(line.strip().split(": ", 1) for line in simfw.run("ibstat", card.name, "1").splitlines()[2:])
    with Daemon() as daemon:
        daemon.until(lambda metrics: metrics.series("hca_port_peer_info") and metrics.series("hca_port_module_info"))
        port, = json.loads(run("ports", "--json", **reaching(daemon), **NOBODY).stdout)["ports"]
    assert [str(port[key]) for key in ("state", "lid", "sm_lid", "port_guid")] == [
        stat[key] for key in ("State", "Base lid", "SM lid", "Port GUID")]
    assert port["rate_bytes_per_second"] * 8 == float(stat["Rate"]) * 1e9
    assert (port["pci_address"], port["gpu_distance"]) == (card.address, "PIX")
    assert (port["peer_description"], port["peer_port"]) == ("leaf-01", "6")
    assert port["cables"][0]["serial"] == card.text("module_serial").strip()

    assert json.loads(run("ports", "--json").stdout)["ports"] == [port]
    alone, = json.loads(run("ports", "--json", **NOBODY).stdout)["ports"]
    assert alone.items() < port.items()
    assert port.keys() - alone.keys() == {
        "peer_description", "peer_guid", "peer_port", "cables", "mtu", "acs_redirects"}


@pytest.mark.parametrize("with_daemon", [True, False])
def test_four_watchers_cost_what_one_does_and_none_cost_nothing(with_daemon):
    card, idle = simfw.load(2)
    idle.set(state=State.DOWN)
    rarely = "--poll.interval=24h"
    with contextlib.ExitStack() as stack:
        options = reaching(stack.enter_context(Daemon(interval="24h"))) if with_daemon else {}
        watchers = [stack.enter_context(subprocess.Popen([BINARY, "top", rarely], stdout=subprocess.PIPE, text=True,
                                                         **options, **NOBODY)) for _ in range(4)]
        for watcher in watchers:
            stack.callback(watcher.terminate)
            assert watcher.stdout.readline().startswith("TIME")

        began, before, idle_before = time.monotonic(), card.seen().total(), idle.seen().total()
        card.add(port_rcv_data=10**9)
        for watcher in watchers:
            wait_for(lambda: watcher.stdout.readline().split()[4] not in ("0.0", "-"), pause=0)
        time.sleep(2)
        assert 3 <= card.seen().total() - before <= 3 * (time.monotonic() - began + 1)
        assert idle.seen().total() == idle_before

        for watcher in watchers:
            watcher.terminate()

        def is_quiet():
            count = card.seen().total()
            time.sleep(1.5)
            return card.seen().total() == count

        wait_for(is_quiet)


def test_transport_errors_are_read_in_every_poll_while_someone_watches():
    card, = simfw.load()

    def readings_per_poll():
        began, before = time.monotonic(), card.seen()[QUERY_Q_COUNTER]
        daemon.after_polls(6, "port")
        return (card.seen()[QUERY_Q_COUNTER] - before) * 0.4 / (time.monotonic() - began)

    with Daemon(interval="400ms") as daemon:
        wait_for(lambda: 0 < readings_per_poll() < 0.5)
        with subprocess.Popen([BINARY, "top"], stdout=subprocess.DEVNULL, **reaching(daemon)) as watcher:
            try:
                wait_for(lambda: readings_per_poll() > 0.85)
            finally:
                watcher.terminate()


def test_top_goes_on_beside_a_card_that_hangs_or_is_replaced():
    sick, sound = simfw.load(2)

    def until(card, condition):
        def next_row():
            row = watcher.stdout.readline().split()
            return row[1].split(":")[0] == card.name and condition(row)

        wait_for(next_row, pause=0)

    with Daemon() as daemon, subprocess.Popen([BINARY, "top"], stdout=subprocess.PIPE, text=True,
                                              **reaching(daemon)) as watcher:
        try:
            until(sick, lambda row: row[4] == "0.0")
            sick.set(stall=1)
            until(sick, lambda row: row[2:] == ["Unknown", *"-----"])
            sound.add(port_rcv_data=10**9)
            until(sound, lambda row: row[4] not in ("0.0", "-"))

            sick.set(stall=0)
            sick.unplug()
            daemon.until_value(None, "hca_device_info", device=sick.name)
            sick.plug()
            daemon.until_value(0, "hca_port_symbol_errors_total", device=sick.name)
            sick.add(symbol_error=2)
            until(sick, lambda row: row[-1] == "symbol_errors+2")
        finally:
            watcher.terminate()


def test_swapped_rails_are_called_swapped(tmp_path):
    rails = [{"peer_guid": 0x100 + rail, "peer_description": f"MF0;leaf-{rail}:MQM9700/U1", "peer_port": 6}
             for rail in range(2)]
    cards = simfw.load(2)
    for card, rail in zip(cards, rails):
        card.set(**rail)
    (config := tmp_path / "config.yml").write_text("hold: 1s\ngrace: 0s\n")

    def plug(*ends):
        for card in cards:
            card.set(state=State.DOWN)
        for card, end in zip(cards, ends):
            card.flap(**end)
        daemon.until(lambda metrics: all(metrics.get("hca_port_peer_info", device=card.name,
                                                     peer_guid=f"{end['peer_guid']:#018x}")
                                         for card, end in zip(cards, ends)))

    def settled(status):
        def look():
            verdict = json.loads(daemon.get("/health").body)
            return verdict["status"] == status and not verdict.get("pending") and verdict

        return wait_for(look)

    with Daemon(f"--config.file={config}") as daemon:
        daemon.until(lambda metrics: len(metrics.series("hca_check_status", check="cabling")) == 2)
        plug(*reversed(rails))
        findings = settled("warning")["findings"]
        assert [finding["check"] for finding in findings] == ["cabling"] * 2
        assert findings[0]["message"].startswith(f"{cards[0].name}:1 and {cards[1].name}:1 are swapped")

        plug(*rails)
        settled("healthy")
        plug(*({**rail, "peer_guid": rail["peer_guid"] + 0x100} for rail in rails))
        settled("healthy")
        assert "link_flap" not in daemon.log
