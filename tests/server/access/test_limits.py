"""How much of a subscription is used: from Codex's transcripts, and from Claude Code's status line."""

import asyncio
import json
import os
import subprocess
import time
from types import SimpleNamespace

import pytest

from minutebook.client import AsyncClient, Client
from minutebook.common.clock import HOUR, MINUTE, format_instant, system_clock
from minutebook.models import NewLimit
from minutebook.notify.notifier import LimitWatcher
from tests.server.access.conftest import ADMIN_TOKEN
from tests.support.postgresql import on_both_databases
from tests.support.posting import hook, worked
from tests.support.server import unused_url
from tests.support.stand_in import PATIENT
from tests.support.transcripts import append, codex_event, codex_file, codex_meta

# In seconds: two hours after the tests' clock.
AT_EIGHT = 1798228800


@pytest.fixture(autouse=True)
def as_admin(monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_TOKEN", ADMIN_TOKEN)


def codex_limits(time, used, file="c1", **fields):
    primary = {"used_percent": used, "window_minutes": 300, "resets_at": AT_EIGHT}
    limits = {"primary": primary, "secondary": None, **fields}
    append(codex_file(file), codex_meta(file), codex_event(time, "token_count", rate_limits=limits))


def used(caller, **query):
    found = caller.get("/limits", params=query).json()["limits"]
    return [(each["person"], each["agent"], each["used_percent"]) for each in found]


def post(caller, percent, now, **fields):
    limit = {"agent": "claude", "window_minutes": 300, "resets_at": format_instant(now + HOUR)}
    return caller.post("/limits", json={"limits": [limit | {"used_percent": percent} | fields]})


@on_both_databases
def test_the_latest_reading_of_each_window_is_shown_until_it_resets(api, cli, clock):
    assert cli("status", "--url", api.url).stdout == "No session is live.\n"
    week = {"used_percent": 31.5, "window_minutes": 10080, "resets_at": AT_EIGHT + 3 * 86_400}
    codex_limits("17:50", 62.0, secondary=week)
    codex_limits("17:55", 1.0, limit_id="codex_other")
    cli("sync")
    codex_limits("17:00", 40.0, "earlier")
    cli("sync")
    assert cli("status", "--url", api.url).stdout.splitlines()[2:] == [
        "Agent  Limit  Used  Resets in  Seen",
        "codex     5h   62%         2h  10m ago",
        "codex     7d   31%      3d 2h  10m ago",
    ]
    assert cli("status", "--url", api.url, "--json").json["limits"][0] == {
        "agent": "codex",
        "person": "me",
        "window_minutes": 300,
        "used_percent": 62.0,
        "resets_at": "2026-12-25T20:00:00.000Z",
        "seen_at": "2026-12-25T17:50:00.000Z",
    }
    clock.advance(minutes=120)
    assert used(api) == [("me", "codex", 31.5)]


@on_both_databases
def test_a_member_sees_only_their_own_and_a_rename_takes_them_along(api, ana, bob, clock):
    post(ana, 10, clock.now).raise_for_status()
    post(bob, 20, clock.now).raise_for_status()
    assert used(ana) == used(api, person="ana") == [("ana", "claude", 10)]
    assert ana.get("/limits?person=bob").status_code == 403
    api.patch("/people/bob", json={"name": "rob"}).raise_for_status()
    assert used(api) == [("ana", "claude", 10), ("rob", "claude", 20)]


def test_a_collector_sends_them_also_if_it_shares_only_some_projects(api, ana, cli, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_SHARED_PROJECTS", "acme/*")
    codex_limits("17:50", 62.0)
    cli("sync", "--to", api.url, "--token", ana.token)
    assert used(api) == [("ana", "codex", 62)]


def test_a_clock_that_is_ahead_holds_no_later_reading_back(api, clock):
    post(api, 10, clock.now, seen_at=format_instant(clock.now + HOUR))
    clock.advance(minutes=1)
    with Client(api.url, ADMIN_TOKEN) as client:
        [limit] = client.record_limits([NewLimit("claude", 300, 20, format_instant(clock.now + HOUR))])
        assert (limit.used_percent, client.limits()) == (20, [limit])
    assert post(api, 30, clock.now, resets_at="soon").status_code == 400


@pytest.mark.parametrize(("percent", "messages"), [(99, 0), (100, 1)])
def test_one_message_goes_out_when_a_window_that_was_used_up_has_reset(api, clock, percent, messages):
    told = []

    async def tell_once(_key, _until, headline, _text):
        told.append((clock.now, headline))

    async def watch():
        async with AsyncClient(api.url, ADMIN_TOKEN) as client:
            watcher = LimitWatcher(client.limits, SimpleNamespace(tell_once=tell_once), clock)
            for _ in range(5):
                await watcher.step()
                clock.advance(minutes=30)

    resets_at = clock.now + HOUR
    post(api, percent, clock.now)
    asyncio.run(watch())
    assert told == [(resets_at, "A limit of Claude Code has reset")] * messages


def status_line(given, url, **settings):
    variables = {f"MINUTEBOOK_{name.upper()}": value for name, value in {"url": url, **settings}.items()}
    text = given if isinstance(given, bytes) else json.dumps(given).encode()
    done = subprocess.run(
        [*PATIENT, "statusline"], input=text, env=os.environ | variables, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def from_claude():
    windows = {"five_hour": (85.5, 3590), "seven_day": (31, 86_400)}
    limits = {
        name: {"used_percentage": percent, "resets_at": int(time.time()) + seconds}
        for name, (percent, seconds) in windows.items()
    }
    return {"session_id": "this", "cost": {"total_cost_usd": 1.839}, "rate_limits": limits}


def test_the_status_line_has_the_day_the_cost_the_limits_and_who_else_waits(api, clock):
    clock.now = system_clock()
    worked(api, "earlier", format_instant(clock.now - clock.now % MINUTE))
    for session in ("this", "other"):
        hook(api, session, "PermissionRequest")
    assert (
        status_line(from_claude(), api.url) == "You 1m · $1.84 · 5h 85% (resets in 1h) · 7d 31% · 1 waiting\n"
    )
    assert used(api) == [("me", "claude", 85.5), ("me", "claude", 31)]


def test_the_status_line_prints_what_it_can():
    assert status_line(from_claude(), unused_url()) == "$1.84 · 5h 85% (resets in 1h) · 7d 31%\n"
    for nonsense in (b"", b"[1]", b'{"cost": 1, "rate_limits": {"five_hour": null}}'):
        assert status_line(nonsense, unused_url()) == "\n"


@pytest.mark.parametrize("odd", ["NaN", "Infinity", "-Infinity", "1e999", pytest.param("9" * 400, id="huge")])
def test_a_number_that_isnt_finite_costs_the_status_line_only_its_own_part(odd):
    given = from_claude()
    text = json.dumps(given)
    resets_at = str(given["rate_limits"]["five_hour"]["resets_at"])
    for number, line in [
        ("1.839", "5h 85% (resets in 1h) · 7d 31%\n"),
        ("85.5", "$1.84 · 7d 31%\n"),
        (resets_at, "$1.84 · 7d 31%\n"),
    ]:
        assert status_line(text.replace(number, odd).encode(), unused_url()) == line


def test_the_status_line_sends_its_limits_though_the_cost_is_null(api, clock):
    clock.now = system_clock()
    assert status_line(from_claude() | {"cost": None}, api.url).startswith("You 0m · 5h 85%")
    assert used(api) == [("me", "claude", 85.5), ("me", "claude", 31)]


def test_the_status_line_sends_no_limit_before_anything_is_shared(api, ana, clock, monkeypatch):
    monkeypatch.delenv("MINUTEBOOK_SHARED_PROJECTS")
    clock.now = system_clock()
    assert status_line(from_claude(), api.url, token=ana.token).startswith("You 0m · $1.84")
    assert used(api) == []


@pytest.mark.parametrize("own", [None, {"type": "command", "command": "~/line.sh"}])
def test_setup_offers_the_status_line_and_never_replaces_one(cli, home, own):
    file = home / ".claude/settings.json"
    before = {"statusLine": own} if own else {}
    append(file, before)
    cli("setup", input="n\nn\ny\nn\n")
    line = json.loads(file.read_text())["statusLine"]
    assert line == own if own else line["command"].endswith(" statusline")
    cli("hooks", "uninstall")
    assert json.loads(file.read_text()) == before


def test_an_idle_session_doesnt_bring_its_old_reading_back(api, clock):
    clock.now = system_clock() + 10 * MINUTE
    idle, busy = from_claude(), from_claude() | {"session_id": "other"}
    busy["rate_limits"]["five_hour"]["used_percentage"] = 100
    for given in (idle, busy, idle):
        status_line(given, api.url)
    assert used(api)[0] == ("me", "claude", 100)
