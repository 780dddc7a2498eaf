"""Requests that would take all of a server's descriptors or memory."""

import resource
import socket
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support.needs import need
from tests.support.posting import worked
from tests.support.server import server_process


def test_streams_past_the_descriptor_limit_get_503_and_a_log_line():
    need(hasattr(resource, "prlimit"), "Linux")
    with server_process("--no-sync") as api, ExitStack() as stack:
        resource.prlimit(api.process.pid, resource.RLIMIT_NOFILE, (256, 256))
        statuses = Counter()
        for number in range(5):
            api.post("/session", json={"cwd": "/w", "sessionId": f"s{number}"}).raise_for_status()
            for _ in range(64):
                stream = stack.enter_context(socket.create_connection(("127.0.0.1", api.base_url.port), 20))
                stream.sendall(b"GET /session/s%d/events HTTP/1.1\r\nHost: localhost\r\n\r\n" % number)
                statuses[stream.recv(4096).split()[1]] += 1
        assert statuses.keys() == {b"200", b"503"}
        assert statuses[b"200"] > 100
        assert len(api.get("/workspaces/-/sessions").json()["sessions"]) == 5
        api.process.kill()
        assert api.process.stderr.read().count("a limit of 256 open files") == 1


@pytest.mark.parametrize("value", ["{},", "[],", "0,"])
def test_a_body_of_very_many_values_is_refused_before_it_is_decoded(value):
    def peak_megabytes():
        with open(f"/proc/{api.process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000

    need(hasattr(resource, "prlimit"), "Linux")
    with server_process("--no-sync") as api:
        worked(api, "s", "2026-01-01T10:00Z")
        before = peak_megabytes()
        body = '{"events":[' + value * (16_000_000 // len(value)) + "0]}"
        answer = api.post("/sessions/s/activity", content=body)
        assert (answer.status_code, "50,000 events" in answer.json()["error"]) == (413, True)
        assert peak_megabytes() - before < 80
