"""The page at /, in a browser."""

import json
import re
import signal
import time

import pytest

from support.browser import Browser
from support.exporter import Daemon, wait_for
from support.proxy import Proxy
from support.sysfs import STANDARD_COUNTERS, infiniband_port

DOWN = infiniband_port(state="1: DOWN", phys_state="2: Polling", lid="0xffff")
MARKUP = "<img src=x>'\"&amp;"
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth || [...document.querySelectorAll('.card')]" \
            ".some(card => card.scrollWidth > card.clientWidth)"
# Of each element that has text: its colour, and that of the nearest background.
COLOURS = """[...document.querySelectorAll('body *:not(title)')]
    .filter(e => [...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim()))
    .map(e => {
        let back = e;
        while (getComputedStyle(back).backgroundColor == 'rgba(0, 0, 0, 0)') back = back.parentElement;
        return [getComputedStyle(e).color, getComputedStyle(back).backgroundColor];
    })"""


@pytest.fixture(scope="module")
def browser():
    with Browser() as browser:
        yield browser


def serve(node, config="", **options):
    node.write({"config.yml": f"hold: 0s\ngrace: 0s\n{config}"})
    return Daemon(node.flag, f"--config.file={node.root}/config.yml", **options)


def url(daemon):
    return f"http://127.0.0.1:{daemon.port}/"


def rows(browser, table):
    return browser.each(f"#{table} tbody tr", r"[...e.cells].map(cell => cell.innerText.trim().replace(/\s+/g, ' '))")


def mixed_node(node):
    node.add("mlx5_0", {1: infiniband_port(), 2: DOWN})
    node.add("mlx5_1", fw_ver="28.1.1")
    node.add("mlx5_2", {1: infiniband_port(state="2: INIT")})
    node.add("mlx5_3", {1: infiniband_port(state="garbage")})
    node.add("mlx5_4", {1: infiniband_port(state="2: INIT")})
    return serve(node, "silences: [{check: port_state, device: mlx5_4, reason: a new switch}]")


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_it_shows_the_verdict_of_health_and_the_worst_ports_first(node, browser):
    with mixed_node(node) as daemon:
        browser.visit(url(daemon))
        health = json.loads(daemon.get("/health").body)

    assert browser.each("#verdict > *") == ["Critical", health["summary"]]
    assert browser.each("#findings li > :last-child") == [
        *(finding["message"] for finding in health["findings"]),
        health["silenced"][0]["message"] + "\nReason: a new switch"]
    assert browser.each("#findings .badge") == ["Critical", "Warning", "Silenced"]
    assert [row[:3] for row in rows(browser, "ports")] == [
        ["mlx5_2:1", "Critical", "Init, 400 Gb/s 4X NDR InfiniBand"],
        ["mlx5_1:1", "Warning", "Active, 400 Gb/s 4X NDR InfiniBand"],
        ["mlx5_3:1", "Cannot tell", "Unknown, 400 Gb/s 4X NDR InfiniBand"],
        ["mlx5_0:1", "Healthy", "Active, 400 Gb/s 4X NDR InfiniBand"],
        ["mlx5_0:2", "Not active", "Polling InfiniBand"],
        ["mlx5_4:1", "Not active", "Init, 400 Gb/s 4X NDR InfiniBand"]]
    assert rows(browser, "adapters")[1][:4] == ["mlx5_1", "Warning", "MT4129 MT_0000000838", "28.1.1 mlx5_core"]
    (port,) = [row for row in rows(browser, "collectors") if row[0] == "port"]
    assert re.fullmatch(r"\d+ m?s ago", port[2]) and int(port[4]) > 0
    assert "recording or a sample" in browser.each("#recording")[0]


def test_it_is_self_contained_and_legible_in_both_themes_at_every_width(node, browser):
    backgrounds = {}
    with mixed_node(node) as daemon:
        policy = daemon.get("/").getheader("Content-Security-Policy")
        for theme, width in (("light", 1200), ("dark", 900), ("light", 320)):
            browser.visit(url(daemon), width, theme)
            requests = {event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")}
            assert requests - {"data:,"} == {url(daemon)}
            assert browser.seen("Log.entryAdded") == []
            assert not browser.evaluate(OVERFLOWS)
            for pair in browser.evaluate(COLOURS):
                darker, lighter = sorted(map(luminance, pair))
                assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
            backgrounds[theme] = luminance(browser.each("body", "getComputedStyle(e).backgroundColor")[0])
        links = browser.each("a", "e.getAttribute('href')")
        assert links and all(re.fullmatch(r"\??\w*", link) and daemon.get("/" + link).status == 200 for link in links)

    assert backgrounds["dark"] < 0.1 < 0.8 < backgrounds["light"]
    assert policy.startswith("default-src 'none'; style-src 'sha256-") and "unsafe" not in policy


def test_text_from_devices_and_files_stays_text(node, browser):
    node.add(MARKUP, {1: infiniband_port(state="2: INIT")}, fw_ver=MARKUP, board_id=b"\xff\x1b" + b"W" * 200)
    with serve(node) as daemon:
        node.write({"config.yml": "<script>: 1"})
        daemon.process.send_signal(signal.SIGHUP)
        daemon.until_value(0, "hca_exporter_config_last_reload_successful")
        browser.visit(url(daemon), width=320)

    assert browser.each("img, script") == []
    assert browser.each("#verdict p")[0].startswith(f"{MARKUP}:1 has a link")
    assert rows(browser, "ports")[0][0] == f"{MARKUP}:1"
    assert rows(browser, "adapters")[0][2:4] == [r"MT4129 \xff\x1b" + "W" * 200, f"{MARKUP} mlx5_core"]
    assert any("<script>" in note for note in browser.each(".note"))
    assert not browser.evaluate(OVERFLOWS)


def test_plots_show_traffic_errors_and_drops_on_their_own_port(node, browser):
    busy = node.add("mlx5_0")
    node.add("mlx5_1")
    node.add("mlx5_2", {1: infiniband_port(counters=None, hw_counters=None)})
    with serve(node, "silences: [{check: link_flap}]", interval="200ms") as daemon:
        daemon.after_polls(2, "counters", device=busy.name)
        busy.write_port(counters={"port_xmit_data": 10**8, "symbol_error": 2, "link_downed": 1})
        # The second shows the change, and the third that the traffic has ended.
        daemon.after_polls(3, "counters", device=busy.name)
        browser.visit(url(daemon))

    assert [row[4:] for row in rows(browser, "ports")] == [
        ["0 b/s", "0 b/s", "1 link drop 2 symbol_error"], ["0 b/s", "0 b/s", "none"], ["unknown"] * 3]
    assert browser.each("svg", "e.getAttribute('class')") == ["calm", "out", "errors", "calm", "calm", "calm"]
    assert re.fullmatch(r"Peak [\d.]+ [MG]b/s", browser.each("svg.out title", "e.textContent")[0])
    assert [height > 0 for height in browser.each("path.area, path.mark", "e.getBBox().height")] == [True] * 3


def test_counters_that_can_no_longer_be_read_are_unknown(node, browser):
    device = node.add()
    with serve(node) as daemon:
        daemon.after_polls(3, "counters")
        device.write_port(counters=dict.fromkeys(STANDARD_COUNTERS, "garbage"))
        daemon.until_value(0, "hca_collector_success", collector="counters")
        daemon.after_polls()
        browser.visit(url(daemon))
    assert rows(browser, "ports")[0][4:] == ["unknown"] * 3


def test_a_node_without_adapters_says_so(node, browser):
    with serve(node) as daemon:
        browser.visit(url(daemon))
    assert browser.each("#verdict > *") == ["Healthy", "The node has no RDMA device."]
    assert browser.each("#ports, #adapters") == []


def test_the_faults_of_256_adapters_leave_the_ports_in_view(node, browser):
    for index in range(256):
        state = "2: INIT" if index >= 200 else "4: ACTIVE"
        node.add(f"mlx5_{index}", {1: infiniband_port(state=state, counters=None, hw_counters=None)})
    with serve(node, interval="5s") as daemon:
        wait_for(lambda: daemon.get("/").body.count(b"<tr><th scope=row>mlx5_") == 2 * 256, pause=0.5)
        browser.visit(url(daemon))

    assert browser.each("#ports tbody th") == [f"mlx5_{index}:1" for index in (*range(200, 256), *range(200))]
    assert browser.each("#findings summary") == ["48 more"] and len(browser.each("#findings li")) == 56
    assert browser.each("#ports", "e.getBoundingClientRect().top")[0] < 1000


def test_it_is_made_once_for_each_publication(node):
    node.add()
    with serve(node, interval="1h") as daemon:
        def same_twice():
            first = daemon.get("/")
            time.sleep(1)  # A second rendering would show another time.
            return first.body == daemon.get("/").body

        wait_for(same_twice)


def test_transport_errors_are_named_and_none_is_said_only_when_it_is_true(node, browser):
    timeouts = node.add("mlx5_0", {1: infiniband_port(hw_counters={"req_transport_retries_exceeded": 0,
                                                                   "local_ack_timeout_err": 0})})
    node.add("mlx5_1").write_port(counters={"symbol_error": 65535})
    flapping = node.add("mlx5_2")
    with serve(node) as daemon:
        daemon.after_polls(2, "hw_counters", device="mlx5_0")
        timeouts.write_port(hw_counters={"req_transport_retries_exceeded": 8, "local_ack_timeout_err": 1260000})
        flapping.write_port(counters={"link_downed": 5})
        wait_for(lambda: b"1,260,000 local_ack_timeout_err</small>" in daemon.get("/").body)
        # The drops leave the plot before their finding ends.
        daemon.until(lambda metrics: metrics.get("hca_check_status", check="link_flap", device="mlx5_2"))
        browser.visit(url(daemon))
        errors = {row[0]: row[-1] for row in rows(browser, "ports")}
        assert any("8 req_transport_retries_exceeded" in event for event in browser.each("#events li", "e.textContent"))
        wait_for(lambda: b"link drops</small>" not in daemon.get("/").body, 60, pause=0.5)
        browser.visit(url(daemon))

    assert errors == {"mlx5_0:1": "8 req_transport_retries_exceeded 1,260,000 local_ack_timeout_err",
                      "mlx5_1:1": "symbol_error is stuck", "mlx5_2:1": "5 link drops"}
    assert {row[0]: row[-1] for row in rows(browser, "ports")}["mlx5_2:1"] == "see the findings"


def test_missing_pending_and_virtual_ports_are_told_apart(node, browser):
    physical = node.add("mlx5_0")
    node.add("mlx5_1", physical_function=physical)
    node.add("mlx5_2")
    slow = node.add("mlx5_3")
    began = time.time()
    with serve(node) as daemon:
        daemon.after_polls(3)
        node.remove("mlx5_2")
        daemon.until_value(2, "hca_check_status", check="device_present", device="mlx5_2")
        node.write({"config.yml": "hold: 1h\ngrace: 0s"})
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "reloaded" in daemon.log)
        slow.write_port(state="2: INIT")
        wait_for(lambda: json.loads(daemon.get("/health").body)["pending"])
        browser.visit(url(daemon))

    expected = [["mlx5_2", "Critical"], ["mlx5_3", "Pending"], ["mlx5_0", "Healthy"],
                ["mlx5_1 virtual function", "Healthy"]]
    assert [row[:2] for row in rows(browser, "adapters")] == expected
    assert [[row[0].replace(":1", ""), row[1]] for row in rows(browser, "ports")] == expected
    assert rows(browser, "ports")[0][2] == rows(browser, "adapters")[0][2].split()[0] == "Missing"
    assert browser.each("#ports .badge", "e.className")[1] == "badge unknown"
    for text in browser.each("#findings b small"):
        assert began - 1 <= time.mktime(time.strptime(text, "since %Y-%m-%d %H:%M:%S %Z")) <= time.time()
    assert len(browser.each("#findings b small")) == 2


def test_a_down_ports_traffic_keeps_its_scale(node, browser):
    device = node.add()
    with serve(node, interval="200ms") as daemon:
        daemon.after_polls(2, "counters")
        device.write_port(counters={"port_xmit_data": 10**7})
        daemon.after_polls(3, "counters")
        device.write_port(state="1: DOWN", phys_state="2: Polling", rate="10 Gb/sec (4X SDR)")
        daemon.until_value(2, "hca_check_status", check="port_state")
        browser.visit(url(daemon))
    assert browser.each("svg.out path.area", "e.getBBox().height") == [2]


def shown(browser):
    """The headline and the ports' states that can be seen."""
    return [text for text in browser.each("h1, #ports .badge") if text]


def test_a_followed_page_never_shows_an_old_verdict_and_comes_back(node, browser):
    device = node.add()
    with serve(node) as daemon, Proxy(daemon.port) as proxy:
        browser.visit(proxy.url + "?follow")
        assert shown(browser) == ["Healthy", "Healthy"]
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: "Not answering" in browser.evaluate("document.title"), pause=0.2)
            assert shown(browser) == ["Not answering"]
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        wait_for(lambda: shown(browser) == ["Healthy", "Healthy"], pause=0.2)

        # A page that asks for a login comes with 200.
        proxy.failure = 200
        assert daemon.stop() == 0
        wait_for(lambda: "Not answering" in browser.evaluate("document.title"), pause=0.2)
        assert shown(browser) == ["Not answering"]
        device.write_port(state="2: INIT")
        with serve(node) as successor:
            proxy.target = successor.port
            wait_for(lambda: shown(browser) == ["Critical", "Critical"], pause=0.2)
    assert [entry for entry in browser.seen("Log.entryAdded") if entry["entry"]["source"] != "network"] == []


def test_without_a_script_a_followed_page_withdraws_its_verdict_too(node, browser):
    node.add()
    with serve(node) as daemon:
        # Chromium answers no question about a page while it waits for the next, so this one is not replaced at all.
        page = daemon.get("/?follow").body.decode()
    assert "<noscript><meta http-equiv=refresh content=5></noscript>" in page
    node.write({"page.html": re.sub("<script>.*</noscript>", "", page)})
    browser.visit(f"file://{node.root}/page.html")
    assert shown(browser) == ["Healthy", "Healthy"]
    browser.evaluate("document.getAnimations().forEach(animation => animation.currentTime = 15001)")
    assert shown(browser) == ["Not answering"]


def test_follow_shows_that_it_is_on_survives_reload_and_leaves_sections_open(node, browser):
    for index in range(10):
        node.add(f"mlx5_{index}", {1: infiniband_port(state="2: INIT")})
    links = "[e.innerText, e.getAttribute('href')]"
    with serve(node, interval="1s") as daemon:
        browser.visit(url(daemon))
        assert browser.each("#reload, #follow", links) == [["Reload", "?"], ["Follow: off", "?follow"]]
        browser.visit(url(daemon) + "?follow")
        assert browser.each("#reload, #follow", links) == [["Reload", "?follow"], ["Follow: on", "?"]]
        browser.evaluate("document.querySelector('#findings summary').click()")
        first = browser.each("header small")
        wait_for(lambda: browser.each("header small") != first, pause=0.2)
        policy = daemon.get("/?follow").getheader("Content-Security-Policy")

    assert browser.each("details[open]", "e.id") == ["more-findings"]
    assert "script-src 'sha256-" in policy and "unsafe" not in policy
