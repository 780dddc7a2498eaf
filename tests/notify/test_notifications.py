"""Notifications, sent through Apprise to a target on loopback."""

import asyncio
import json
import os
import queue
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial

import pytest
from msgspec.structs import replace

from minutebook.client import Client
from minutebook.common.ids import digest
from minutebook.config import paths
from minutebook.config.loading import load_settings
from minutebook.notify import targets
from minutebook.notify.notifier import Notifier, read_record
from tests.support.needs import not_on_windows
from tests.support.peers import fake_server
from tests.support.posting import SYNC, hook, worked
from tests.support.server import COMMAND, eventually, running_server, unused_url


class Target:
    def __init__(self):
        self.messages = queue.Queue()
        self.status = 200

    def answer(self, _method, _path, body):
        message = json.loads(body)
        self.messages.put((message["title"], message["message"]))
        return self.status, b"{}"

    def next(self):
        return self.messages.get(timeout=60)


@pytest.fixture
def target():
    target = Target()
    with fake_server(target.answer) as url:
        target.url = url.replace("http://", "json://me:secret@")
        yield target


def due(api, **options):
    with Client(api.url) as client:
        return [each.headline for each in client.notifications(**options)]


def tell(api, clock, event, session="s", **fields):
    clock.advance(ms=1)
    hook(api, session, event, **fields)


def step(api, settings, clock):
    """One look of a notifier that has just started."""
    with Client(api.url) as client:
        asyncio.run(Notifier(partial(asyncio.to_thread, client.notifications), settings, clock).step())


def test_a_wait_is_due_once_it_has_lasted_and_not_once_it_is_answered(api, clock):
    tell(api, clock, "PermissionRequest", tool_name="apply_patch")
    clock.advance(ms=19_999)
    assert due(api) == []
    assert due(api, after_seconds=0) == ["Codex needs permission"]
    clock.advance(ms=1)
    assert due(api) == due(api, machine="laptop") == ["Codex needs permission"]
    assert due(api, machine="another") == []
    tell(api, clock, "PostToolUse", tool_name="apply_patch")
    assert due(api) == []
    tell(api, clock, "PermissionRequest", tool_name="Bash")
    assert due(api, after_seconds=0) == ["Codex needs permission, or is running"]


@pytest.mark.parametrize(
    ("minutes", "events", "headlines"),
    [
        (4, ["Stop"], []),
        (5, ["Stop"], ["Codex finished after 5m"]),
        (40, ["Stop", "SessionEnd"], ["Codex finished after 40m"]),
        (5, ["Stop", "UserPromptSubmit"], []),
        (5, ["Interrupt"], []),
        (5, ["SessionEnd"], []),
    ],
)
def test_the_end_of_long_work_is_due_for_a_while(api, clock, minutes, events, headlines):
    tell(api, clock, "UserPromptSubmit")
    clock.advance(minutes=minutes)
    for event in events:
        tell(api, clock, event)
    clock.advance(ms=3000)
    assert due(api) == headlines
    clock.advance(minutes=10)
    assert due(api) == []


def test_a_crash_in_the_middle_of_long_work_is_due_until_the_session_is_purged(api, clock):
    worked(api, "s", "17:00")
    tell(api, clock, "UserPromptSubmit")
    clock.advance(minutes=7)
    death = {"session_id": "s", "agent": "codex", "kind": "close", "at": clock(), "outcome": "cancelled"}
    api.post(SYNC, json={"machine": "laptop", "person": "me", "signals": [death]}).raise_for_status()
    assert due(api) == ["Codex quit in mid-turn after 7m"]
    with Client(api.url) as client:
        client.purge("s")
    assert due(api) == []


def test_each_is_sent_once_however_often_the_sender_restarts(api, clock, settings, target):
    settings = replace(settings, notify=(target.url,))
    worked(api, "s", "17:00", project="acme/api", title="Ask @everyone <b>now</b>")
    tell(api, clock, "PermissionRequest", tool_name="apply_patch")
    clock.advance(minutes=6)
    step(api, settings, clock)
    assert target.next() == ("Codex needs permission", "acme/api: Ask @\u200beveryone <b>now</b>")
    step(api, settings, clock)
    tell(api, clock, "Stop")
    clock.advance(minutes=1)
    step(api, replace(settings, titles=False), clock)
    assert target.next() == ("Codex finished after 6m", "acme/api")
    assert target.messages.empty()


def test_titles_and_untrusted_workspaces_are_respected(serve, clock, settings, target):
    api = serve(titles=False)
    worked(api, "s", "17:00", title="Secret")
    tell(api, clock, "PermissionRequest", "hidden", cwd="/secret/x")
    tell(api, clock, "PermissionRequest")
    clock.advance(minutes=1)
    step(api, replace(settings, notify=(target.url,), untrusted_workspaces=("/secret/*",)), clock)
    assert target.next()[1] == "/work/api"


@pytest.mark.slow
def test_a_hung_target_holds_up_neither_another_nor_the_servers_stop(settings, clock, target):
    release = threading.Event()
    with ExitStack() as stack:
        hung = stack.enter_context(fake_server(lambda *_: release.wait() and None))
        stack.callback(release.set)
        notify = (hung.replace("http", "json") + "?rto=600", target.url)
        with running_server(settings, clock, notify=notify, notify_after_seconds=0) as api:
            for session in ("a", "b"):
                tell(api, clock, "PermissionRequest", session, cwd=f"/work/{session}")
                assert target.next()[1] == f"/work/{session}"


def test_a_collector_sends_those_of_its_own_machine(api, clock, target):
    tell(api, clock, "PermissionRequest", "theirs", cwd="/work/theirs", machine="another")
    tell(api, clock, "PermissionRequest", machine="far")
    variables = {
        "MINUTEBOOK_MACHINE": "far",
        "MINUTEBOOK_NOTIFY": target.url,
        "MINUTEBOOK_NOTIFY_AFTER_SECONDS": "0",
    }
    with subprocess.Popen(
        [*COMMAND, "sync", "--watch", "--to", api.url], env=os.environ | variables
    ) as collector:
        try:
            assert target.next()[1] == "/work/api"
        finally:
            collector.kill()


def test_doctor_shows_a_failure_until_a_test_gets_through(api, clock, settings, target, cli, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_URL", unused_url())
    assert "notify = " in cli("doctor", "--notify", exits=1).stderr
    monkeypatch.setenv("MINUTEBOOK_NOTIFY", f"{target.url}, nonsense://secret")
    target.status = 500
    tell(api, clock, "PermissionRequest")
    clock.advance(minutes=1)
    step(api, replace(settings, notify=(target.url,)), clock)
    eventually(lambda: read_record().failures, 60)
    shown = cli("doctor").stdout
    assert "json:// failed at 2026-12-25T18:01" in shown
    assert "nonsense://: Apprise doesn't accept" in shown
    assert "secret" not in shown + (paths.state_folder() / "notifications.json").read_text()

    monkeypatch.setenv("MINUTEBOOK_NOTIFY", target.url)
    cli("doctor", "--notify", exits=1)
    target.status = 200
    assert "json:// took a test message" in cli("doctor", "--notify").stdout
    assert cli("doctor", "--json").json["notify"] == [{"target": "json://", "error": None, "failed_at": None}]


@not_on_windows
def test_the_desktop_gets_the_text_as_text(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setattr(sys, "platform", "linux")
    assert targets.send("desktop://", "Head", "x") == "There is no notify-send on the PATH."
    (home / "notify-send").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/shown"\n')
    (home / "notify-send").chmod(0o700)
    assert targets.send("desktop://", "Head", "-a <b>$(x)</b>") is None
    assert (home / "shown").read_text().splitlines()[1:] == ["--", "Head", "-a &lt;b&gt;$(x)&lt;/b&gt;"]


@pytest.mark.parametrize(
    "text", ["a://x?to=1,2 b://y", "a://x?to=1,2,b://y", "a://x?to=1,2, b://y", '["a://x?to=1,2", "b://y"]']
)
def test_addresses_are_listed_as_people_type_them(monkeypatch, text):
    monkeypatch.setenv("MINUTEBOOK_NOTIFY", text)
    assert load_settings().notify == ("a://x?to=1,2", "b://y")


def test_a_failed_message_is_tried_again_while_it_is_due(api, clock, settings, target, monkeypatch):
    monkeypatch.setattr("minutebook.notify.notifier._RETRY_PAUSES", [0.05] * 1000)
    tell(api, clock, "PermissionRequest", tool_name="apply_patch")
    clock.advance(ms=20_000)
    target.status = 500
    with Client(api.url) as client:
        ask = partial(asyncio.to_thread, client.notifications)
        notifier = Notifier(ask, replace(settings, notify=(target.url,)), clock)
        asyncio.run(notifier.step())
        assert target.next() == target.next() == ("Codex needs permission", "/work/api")

        # Once that wait is answered, the next one's message gets its turn.
        tell(api, clock, "PostToolUse", tool_name="apply_patch")
        tell(api, clock, "PermissionRequest", "other", cwd="/other")
        clock.advance(ms=20_000)
        asyncio.run(notifier.step())
        eventually(lambda: target.next()[1] == "/other")
        target.status = 200
        eventually(lambda: digest(target.url) not in read_record().failures)
