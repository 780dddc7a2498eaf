import asyncio
import http.client
import json
import socket
import threading
import time

import pytest

from minutebook.backend import reports
from minutebook.common.cancellation import until_cancelled
from minutebook.store.reports import work
from tests.support.billing import DAY
from tests.support.postgresql import on_both_databases
from tests.support.posting import worked
from tests.support.server import eventually


def test_reports_stop_when_their_callers_hang_up(api, monkeypatch):
    worked(api, "s", "10:00")
    steps, may_go_on, whole_days = [], threading.Event(), reports.whole_days

    def held_up(*arguments):
        steps.append(arguments)
        may_go_on.wait(20)
        return whole_days(*arguments)

    def open_tab():
        tab = socket.create_connection(("127.0.0.1", api.port))
        tab.sendall(b"GET /reports/days?days=180 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return tab

    monkeypatch.setattr(reports, "whole_days", held_up)
    running = [open_tab() for _ in range(2)]
    eventually(lambda: len(steps) == 2)
    # Eight more wait for their turn, and hold nothing that a listing needs.
    waiting = [open_tab() for _ in range(8)]
    eventually(lambda: api.service.connection_limit.under_way == 10)
    assert len(api.get("/workspaces/-/sessions").json()["sessions"]) == 1

    # These go first, or one of them could take a turn that has just come free.
    for tab in waiting:
        tab.close()
    eventually(lambda: 'status="499"} 8.0' in api.get("/metrics").text)
    for tab in running:
        tab.close()
    eventually(lambda: 'status="499"} 10.0' in api.get("/metrics").text)
    may_go_on.set()
    assert len(steps) == 2
    assert api.get("/reports/days?days=180").json()["totals"]["active_minutes"] == 1


@on_both_databases
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/corrections/preview", {"kind": "ignore", "project": "acme/api"}),
        ("/statements", {"client": "acme/api", "from": DAY, "to": DAY}),
    ],
)
def test_a_long_read_holds_nothing_up_and_stops_with_its_caller(api, monkeypatch, path, body):
    worked(api, "s", "10:00", project="acme/api")
    has_begun, has_stopped = threading.Event(), threading.Event()

    def endless(*_):
        has_begun.set()
        try:
            for _ in until_cancelled(range(20_000)):
                time.sleep(0.001)
        except asyncio.CancelledError:
            has_stopped.set()
            raise

    monkeypatch.setattr(work, "_corrected", endless)
    tab = http.client.HTTPConnection("127.0.0.1", api.port)
    tab.request("POST", path, json.dumps(body))
    assert has_begun.wait(20)
    assert api.get("/health").json()["status"] == "ok"
    assert not has_stopped.is_set()
    tab.close()
    assert has_stopped.wait(20)
    assert api.get("/statements").json()["statements"] == []
