"""Other writers, clients that hang up, and too many requests."""

import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from anyio.from_thread import start_blocking_portal

from minutebook.billing.calculation import bill
from minutebook.billing.calculation.claims import share_out
from minutebook.server import app
from minutebook.store.db import writer
from minutebook.store.db.database import open_store
from tests.support.billing import work
from tests.support.peers import relay
from tests.support.posters import Poster
from tests.support.postgresql import execute, on_both_databases, on_postgresql
from tests.support.server import COMMAND, connect, eventually, running_server
from tests.support.transcripts import append, claude_file, user

pytestmark = on_both_databases


@pytest.fixture
def api(serve):
    return serve(retention_days=0)


@contextmanager
def write_lock_held(database):
    held, release = threading.Event(), threading.Event()

    async def hold():
        async with open_store(database) as store:
            await store.write(lambda connection: (held.set(), release.wait(60)))

    with start_blocking_portal() as portal:
        holding = portal.start_task_soon(hold)
        try:
            assert held.wait(20)
            yield
        finally:
            release.set()
            holding.result()


def test_a_held_write_lock_gets_a_503_that_names_it_and_reads_go_on(serve, database):
    poster = Poster(api := serve(retention_days=0, timeout=0.2))
    poster.post(api)
    with write_lock_held(database):
        refusal = poster.post(api)
        assert poster.stored(api) == poster.acknowledged
    assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "2")
    assert (refusal.json()["code"], "locked by another process" in refusal.text) == ("store_busy", True)
    assert poster.post(api).is_success
    assert poster.stored(api) == poster.acknowledged


def test_the_server_and_two_commands_write_at_once(api):
    for number in range(600):
        append(claude_file(f"s{number}"), user("10:00"), user("10:01"))
    poster = Poster(api)
    with poster.posting(api, api):
        syncs = [subprocess.Popen([*COMMAND, "sync", "--json"], stdout=subprocess.PIPE) for _ in range(2)]
        recorded = [json.loads(each.communicate()[0])["recorded"] for each in syncs]
    assert (sum(recorded), poster.failures) == (1200, [])
    assert poster.stored(api) == poster.acknowledged != set()


def half_a_post(api, route, body, length):
    client = socket.create_connection(("127.0.0.1", api.port))
    client.sendall(
        f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n{body}".encode()
    )
    return client


def test_a_client_that_hangs_up_mid_request_stores_nothing_and_logs_nothing(api, caplog):
    poster, body = Poster(api), '{"events": [{"ts": "2026-12-25T10:00Z"}]}'
    with half_a_post(api, poster.route, body, len(body) + 1) as client:
        client.shutdown(socket.SHUT_WR)
        eventually(lambda: 'activity",status="400"' in api.get("/metrics").text)
    assert poster.post(api).is_success
    assert (poster.stored(api), caplog.text) == (poster.acknowledged, "")


def test_a_timesheet_stops_in_mid_calculation_when_its_caller_hangs_up(api, monkeypatch, caplog):
    for person in ("ann", "bob"):
        work(api, person, "acme/api", "10:00", "11:00", person=person)
    shared, hung_up = [], threading.Event()

    def share_slowly(*arguments):
        shared.append(arguments)
        hung_up.wait(30)
        return share_out(*arguments)

    monkeypatch.setattr(bill, "share_out", share_slowly)
    address = urlsplit(api.url)
    with socket.create_connection((address.hostname, address.port)) as tab:
        tab.sendall(b"GET /reports/timesheet HTTP/1.1\r\nHost: localhost\r\n\r\n")
        eventually(lambda: shared)
    eventually(lambda: 'timesheet",status="499"' in api.get("/metrics").text)
    hung_up.set()
    # The next one has both people. The first never came to its second.
    assert len(api.get("/reports/timesheet").json()["rows"]) == 2
    assert (len(shared), caplog.text) == (3, "")


def test_a_client_that_goes_silent_in_mid_body_is_told_so(api, monkeypatch):
    poster = Poster(api)
    monkeypatch.setattr(app, "SILENCE_SECONDS", 0.05)
    with half_a_post(api, poster.route, "{", 100) as client, client.makefile("rb") as answer:
        assert answer.readline() == b"HTTP/1.1 400 Bad Request\r\n"


def test_writes_past_the_queue_get_503_and_the_queued_ones_are_stored(serve, database, monkeypatch):
    poster = Poster(api := serve(retention_days=0, timeout=60))
    eventually(lambda: api.get("/health").json()["last_sweep_at"])
    monkeypatch.setattr(writer, "MAX_QUEUED", 4)
    with ThreadPoolExecutor(20) as pool, write_lock_held(database):
        posts = [pool.submit(poster.post, api) for _ in range(20)]
        # Up to four are in the transaction that waits for the lock, and four more in the queue.
        eventually(lambda: sum(each.done() for each in posts) >= 12)
        assert api.get("/workspaces/-/sessions/live-state").is_success
    refused = [answer for each in posts if (answer := each.result()).is_error]
    assert {(each.status_code, each.json()["code"]) for each in refused} == {(503, "overloaded")}
    assert poster.stored(api) == poster.acknowledged != set()


def test_bodies_past_the_servers_budget_get_503_until_there_is_room(api, monkeypatch):
    poster = Poster(api)
    monkeypatch.setattr(app, "MAX_BODY_BYTES", 100_000)
    with half_a_post(api, poster.route, " " * 99_990, 200_000):
        with connect(api.url) as client:
            client.get("/health")  # by its answer, the server has read what was sent before
            refusal = poster.post(client)
        assert (refusal.status_code, refusal.json()["code"]) == (503, "overloaded")
        assert api.get("/workspaces/-/sessions/live-state").is_success
    eventually(lambda: poster.post(api).is_success)
    assert poster.stored(api) == poster.acknowledged


@on_postgresql
def test_when_postgresql_drops_its_connections_the_server_says_so_and_reconnects(api, database):
    poster = Poster(api)
    poster.post(api)
    ours = "datname = current_database() AND application_name = 'minutebook'"
    execute(database, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {ours}")
    refusal = poster.post(api)
    assert (refusal.status_code, refusal.json()["code"]) == (503, "store_unavailable")
    assert poster.post(api).is_success
    eventually(lambda: api.get("/health").is_success and api.get("/sessions/history").is_success)
    assert poster.stored(api) == poster.acknowledged


@on_postgresql
def test_when_postgresql_goes_silent_the_server_says_so_and_recovers(settings, clock, database):
    port = urlsplit(database).port
    with relay(port) as (own, flowing):
        relayed = database.replace(f":{port}/", f":{own}/")
        with running_server(settings, clock, timeout=0.5, database=relayed, retention_days=0) as api:
            poster = Poster(api)
            flowing.clear()
            for refusal in (poster.post(api), api.get("/health")):
                assert (refusal.status_code, "doesn't answer" in refusal.text) == (503, True)
            flowing.set()
            eventually(lambda: poster.post(api).is_success and api.get("/health").is_success)
            assert poster.stored(api) >= poster.acknowledged
