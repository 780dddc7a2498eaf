import socket
import threading

from minutebook.backend import reports
from tests.support.posting import worked
from tests.support.server import eventually


def test_reports_stop_when_their_callers_hang_up(api, monkeypatch):
    worked(api, "s", "10:00")
    steps, may_go_on, whole_days = [], threading.Event(), reports.whole_days

    def held_up(*arguments):
        steps.append(arguments)
        may_go_on.wait(20)
        return whole_days(*arguments)

    monkeypatch.setattr(reports, "whole_days", held_up)
    tabs = [socket.create_connection(("127.0.0.1", api.port)) for _ in range(10)]
    for tab in tabs:
        tab.sendall(b"GET /reports/days?days=180 HTTP/1.1\r\nHost: localhost\r\n\r\n")
    eventually(lambda: len(steps) == 2)
    # The other eight wait for their turn, and hold nothing that a listing needs.
    assert len(api.get("/workspaces/-/sessions").json()["sessions"]) == 1

    for tab in tabs:
        tab.close()
    eventually(lambda: 'status="499"} 10.0' in api.get("/metrics").text)
    may_go_on.set()
    assert len(steps) == 2
    assert api.get("/reports/days?days=180").json()["totals"]["active_minutes"] == 1
