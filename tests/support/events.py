"""Reads the daemon's events."""

import json
import time

from support.exporter import PATIENCE


def events(daemon, query=""):
    response = daemon.get("/events" + query)
    assert response.status == 200, response.body
    return json.loads(response.body)["events"]


def matching(listed, kind, says="", **members):
    return [event for event in listed
            if event["kind"] == kind and says in event["message"] and members.items() <= event.items()]


def until_event(daemon, kind, says="", **members):
    """The last event of that kind whose message has the text, and which has those members."""
    deadline = time.monotonic() + PATIENCE
    while not (found := matching(listed := events(daemon), kind, says, **members)):
        assert time.monotonic() < deadline, "gave up waiting.\n" + "\n".join(map(json.dumps, listed))
        time.sleep(0.1)
    return found[-1]
