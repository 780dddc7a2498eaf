"""The service under another ASGI server, and within another app."""

import asyncio
import gc
import logging
import signal
import sys

import httpx
import pytest
from litestar import Litestar

from minutebook.asgi import MinutebookPlugin
from minutebook.client import Client
from tests.support.hosts import host_of
from tests.support.needs import not_on_windows
from tests.support.server import connect, under_uvicorn
from tests.support.transcripts import append, claude_file, user


@pytest.fixture
def plugin(database):
    return lambda *path, **options: MinutebookPlugin(*path, database=database, **options)


def test_the_hosts_routes_and_errors_stay_its_own(plugin):
    with under_uvicorn(host_of(plugin(sync=False))) as url, connect(url) as client:
        assert client.get("/activity-log/7").text == "7"
        assert (client.get("/missing").text, client.get("/sessions/history").text) == ("Not here", "Not here")
        assert client.get("/activity/missing").json()["code"] == "not_found"
        assert list(client.get("/schema/openapi.json").json()["paths"]) == ["/activity-log/{number}"]
        assert client.get("/activity/schema/openapi.json").json()["servers"] == [{"url": "/activity"}]
        assert client.get("/activity/health").headers["x-host"] == "seen"


@pytest.mark.parametrize(
    ("host", "server", "seen_as", "prefix"),
    [
        ({}, {}, "/a/b", "/a/b"),
        ({"path": "/api"}, {}, "/api/a/b", "/api/a/b"),
        ({}, {"root_path": "/proxy"}, "/a/b", "/proxy/a/b"),
    ],
)
def test_it_works_under_any_prefix(plugin, host, server, seen_as, prefix):
    app = Litestar(plugins=[plugin("/a/b/", sync=False)], logging_config=None, **host)
    with under_uvicorn(app, **server) as url, Client(url + seen_as) as client, connect(url) as browser:
        client.start_session("/work/my api%", id="s")
        assert [row.session_id for row in client.sessions("/work/my api%")] == ["s"]
        assert browser.get(f"{seen_as}?view=now").headers["location"] == f"{prefix}/?view=now"
        assert "static/main.js" in browser.get(f"{seen_as}/").text


def test_access_is_closed_within_a_host(plugin):
    with under_uvicorn(host_of(plugin(sync=False))) as url, connect(url) as client:
        refused = client.get("/activity/clients", headers={"X-Forwarded-For": "127.0.0.1"})
        assert (refused.status_code, refused.json()["code"]) == (403, "needs_token")
    with under_uvicorn(host_of(plugin(sync=False, token="secret"))) as url, connect(url) as client:
        assert (client.get("/activity/clients").status_code, client.get("/activity-log/7").text) == (401, "7")


@not_on_windows
def test_a_socket_file_needs_a_token(plugin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with (
        under_uvicorn(host_of(plugin(sync=False)), uds="socket"),
        httpx.Client(transport=httpx.HTTPTransport(uds="socket")) as client,
    ):
        assert client.get("http://localhost/activity/clients").json()["code"] == "needs_token"


@pytest.mark.anyio
async def test_the_jobs_last_as_long_as_the_lifespan_and_leave_the_process_alone(plugin):
    def of_the_process():
        handlers = signal.getsignal(signal.SIGTERM), *logging.getLogger().handlers
        return gc.isenabled(), gc.get_threshold(), sys.getswitchinterval(), handlers

    append(claude_file(), user("2026-01-05T10:00:00Z"))
    before, tasks = of_the_process(), asyncio.all_tasks()
    app = host_of(plugin(retention_days=0))
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
        async with app.lifespan():
            while (await client.get("/activity/health")).json()["syncing"]:
                await asyncio.sleep(0.02)
            totals = await client.get("/activity/reports/totals?from=2026-01-05&to=2026-01-05")
            assert (totals.json()["totals"]["active_minutes"], of_the_process()) == (1, before)
        assert (await client.get("/activity/health")).status_code == 503
    assert asyncio.all_tasks() <= tasks
