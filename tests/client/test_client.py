import asyncio
import inspect
import subprocess
import sys
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, timedelta

import httpx
import pytest
from anyio.from_thread import start_blocking_portal

from minutebook.client import ApiError, AsyncClient, Client, TimesheetQuery, Unreachable
from tests.support.posting import worked
from tests.support.server import unused_url

TEN = datetime(2026, 12, 24, 10, tzinfo=UTC)


class Awaiting:
    """Makes an `AsyncClient`, or its turn, look like the plain one, on another thread's loop."""

    def __init__(self, target, portal):
        self._target, self._portal = target, portal

    def __getattr__(self, name):
        found = getattr(self._target, name)
        return (lambda *given, **named: self._plain(found(*given, **named))) if callable(found) else found

    def _plain(self, result):
        if inspect.iscoroutine(result):
            return self._portal.call(lambda: result)
        return self._items(result) if inspect.isasyncgen(result) else self._entered(result)

    def _items(self, items):
        while item := self._portal.call(anext, items, None):
            yield item

    @contextmanager
    def _entered(self, manager):
        with self._portal.wrap_async_context_manager(manager) as entered:
            yield entered and Awaiting(entered, self._portal)


@pytest.fixture(params=[Client, AsyncClient])
def connect(request):
    if request.param is Client:
        yield Client
        return
    with start_blocking_portal() as portal:
        yield lambda *given: Awaiting(None, portal)._entered(AsyncClient(*given))


@pytest.fixture
def client(serve, connect):
    with connect(serve(token="secret").url, "secret") as connected:
        yield connected


def test_importing_it_loads_neither_the_server_nor_the_store():
    code = "import sys, minutebook.client; print({'litestar', 'sqlalchemy', 'uvicorn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_activity_of_any_size_is_posted_and_pages_are_followed(client):
    for name in "abc":
        client.start_session(f"/work/{name}", id=name, created_at=TEN)
        client.post_activity(name, [TEN])
    result = client.post_activity("a", [*(TEN + timedelta(seconds=each) for each in range(60_000)), "never"])
    assert (result.recorded, result.skipped_invalid, result.errors[0].index) == (999, 1, 60_000)
    assert [each.project for each in client.history(first=date(2026, 12, 24), size=1)] == [
        f"/work/{each}" for each in "aabc"
    ]
    assert client.totals(days=2).active_minutes == len(client.activity("a").minutes) == 1000
    assert [row.session_id for row in client.sessions(size=1)] == ["a", "b", "c"]


def test_any_route_can_be_called(client):
    client.call(dict, "POST", "/sessions", {"id": "a", "cwd": "/work/a"})
    page = client.call(dict, "GET", "/workspaces/-/sessions", query={"size": 1})
    assert [row["sessionId"] for row in page["sessions"]] == ["a"]


def test_the_catalog_can_be_organized(client):
    for name in "ab":
        client.start_session("/work/my api", id=name)
    client.pin("b")
    client.move_to_group("b", client.create_group("/work/my api", "Work").id)
    client.rename("/work/my api", "b", "Named")
    assert client.shelve("archive", "a")["archived"] == ["a"]
    [row] = client.sessions(group=client.groups()[0].id)
    assert (row.display_name, row.is_pinned) == ("Named", True)


def test_live_state_is_exactly_one_request(api):
    seen = []

    class Counting(httpx.HTTPTransport):
        def handle_request(self, request):
            seen.append(request.url.path)
            return super().handle_request(request)

    with Client(api.url, transport=Counting()) as client:
        assert client.live_state().sessions == []
    assert seen == ["/workspaces/-/sessions/live-state"]


@pytest.mark.parametrize(
    ("raised", "outcome"), [(None, "completed"), (OSError, "error"), (GeneratorExit, "cancelled")]
)
def test_a_turn_reports_its_outcome(client, raised, outcome):
    session_id = client.attach("/work/api").session_id
    with suppress(OSError, GeneratorExit), client.turn(session_id) as turn:
        with turn.waiting(question=True):
            assert client.status(session_id).is_waiting_for_user_question
        if raised:
            raise raised
    assert (turn.result.state, turn.result.published) == (outcome, True)
    assert client.wait(session_id).session.updated_at == turn.result.updated_at
    assert next(client.events(session_id, last_event_id=0)).prompt_id == turn.prompt_id


def test_failures_are_typed(client, connect):
    with pytest.raises(ApiError) as refused:
        client.session("nobody")
    assert (refused.value.status, refused.value.code) == (404, "session_not_found")
    with pytest.raises(Unreachable, match="minutebook serve"), connect(unused_url()) as lost:
        lost.health()


def test_a_proxy_in_the_environment_is_not_used_for_loopback(api, connect, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", unused_url())
    with connect(api.url) as client:
        assert client.health().status == "ok"


def test_the_timesheet_takes_round_to_and_refuses_a_misspelt_keyword(api, connect):
    worked(api, "a", "10:00")
    with connect(api.url) as client:
        assert client.timesheet(round_to=60).totals.billed_minutes == 60
        assert client.timesheet(round=15).totals.billed_minutes == 15
        with pytest.raises(ApiError, match=r"no parameter 'clinet'. Did you mean 'client'"):
            client.timesheet(clinet="Acme")
        every_keyword = dict.fromkeys(["project", "agent", "machine", "person", "client"], "")
        every_keyword |= {
            "tz": "UTC",
            "gap": 5,
            "basis": "blocks",
            "round": 5,
            "round_to": 5,
            "overlap": "each",
            "by": "ticket",
        }
        every_keyword |= {"include_unattended": True, "include_estimated": True, "days": 3}
        assert every_keyword.keys() == TimesheetQuery.__optional_keys__
        assert client.timesheet(**every_keyword).notices == []
        with pytest.raises(ApiError, match="the same parameter"):
            client.timesheet(round=15, round_to=60)


def test_closing_a_session_cancels_its_turn_and_retires_it(api, connect):
    with connect(api.url) as client:
        client.attach("/work/api", "s")
        client.report_prompt("s", "p", "running")
        session = api.service.bridge["s"]
        client.close_session("s")
        assert session.finished == {"p": "cancelled"}
        assert client.live_state().sessions == []
        with pytest.raises(ApiError, match="no live session"):
            client.close_session("s")


def test_files_come_with_their_names_and_notices(api, connect):
    worked(api, "s", "10:00")
    with connect(api.url) as client:
        file = client.timesheet_file("toggl", days=1)
        assert file.name == "timesheet-2026-12-25-2026-12-25-toggl.csv"
        assert file.content.startswith(b"User,Email")
        assert "needs an email address" in file.notices[0]
        assert client.calendar_file().content.count(b"BEGIN:VEVENT") == len(client.calendar().events) == 1
        assert "past retention" in client.calendar_file(days=200).notices[0]


def test_both_clients_have_the_same_methods():
    assert {name for name in set(dir(Client)) ^ set(dir(AsyncClient)) if name[0] != "_"} == set()


@pytest.mark.anyio
async def test_a_cancelled_task_cancels_its_turn(api):
    async with AsyncClient(api.url) as client:
        await client.attach("/work/api", "s")
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as deadline, client.turn("s", "p"):
                deadline.reschedule(0)
                await asyncio.Event().wait()
    assert api.service.bridge["s"].finished == {"p": "cancelled"}
