"""Every route in the schema, with every role. A new route is walked without being named here."""

import json
import re
from functools import cache
from urllib.parse import quote

import pytest

from minutebook.messages import FORMAT
from minutebook.server.app import routed_app
from tests.support.billing import DAY, close, correct, set_client
from tests.support.clock import minute, stamp
from tests.support.postgresql import on_both_databases
from tests.support.posting import API, CHECKPOINTS, SYNC, hook

RATE = "987.65"
ADMINS_ONLY = re.compile(r"/(backups|clients|statements|tokens|people|metrics|sweep|reports/budgets)\b")


def routes(api):
    paths = api.get("/schema/openapi.json").raise_for_status().json()["paths"]
    found = [(method.upper(), path) for path, methods in paths.items() for method in methods]
    assert len(found) > 70
    # Those that take something away come last, so that the others find it.
    return sorted(found, key=lambda route: ["purge" in route[1], takes_away(*route), route])


def takes(route, method, parameter):
    operation = _operations()[route][method.lower()]
    return any(each["name"] == parameter for each in operation.get("parameters", ()))


@cache
def _operations():
    return routed_app(()).openapi_schema.to_schema()["paths"]


def takes_away(method, path):
    return method == "DELETE" or path.endswith(("archive", "delete", "detach", "end"))


def delivery(person, session_id, cwd="/work/api", project=None, first="10:00"):
    start = minute(first)
    ticks = [(each * 60_000, each * 60_000, 1) for each in range(start, start + 30)]
    project = project or f"acme/{person}"
    work = {"project": project, "root": cwd, "branch": f"{person}-branch", "unattended": False}
    session = {
        "id": session_id,
        "agent": "codex",
        "cwd": cwd,
        "project": project,
        "title": {"text": f"Title by {person}", "rank": 1},
        "file_key": 1,
        "work": [{**work, "ticks": ticks, "acts": [start], "is_repository": True}],
        "usage": [{"model": f"{person}-model", "requests": [(start, start, 100, 0, 0, 0, 10)]}],
    }
    checkpoint = {"path": f"/{person}/file", "size": 1, "mtime_ns": 1, "offset": 1, "fingerprint": ""}
    checkpoints = [{**checkpoint, "state": "{}"}]
    return {"machine": "laptop", "person": person, "sessions": [session], "checkpoints": checkpoints}


def settle_in(client, person):
    """Give a member one of everything. All that is theirs has their name in it. Returns what a path needs."""
    client.post(SYNC, json=delivery(person, f"{person}-1")).raise_for_status()
    client.post(SYNC, json=delivery(person, f"{person}-2", f"/{person}", first="11:00")).raise_for_status()
    hook(client, f"{person}-1", "PermissionRequest")
    hook(client, f"{person}-live", "UserPromptSubmit")
    group = client.post(f"{API}/session-groups", json={"name": f"{person}'s", "color": "red"}).json()["group"]
    added = correct(client, "add", project=f"acme/{person}", start="08:00", end="09:00", note=f"By {person}")
    return {
        "person": person,
        "session_id": f"{person}-1",
        "workspace": "/work/api",
        "group_id": group["id"],
        "correction_id": added["id"],
    }


def ask(client, method, route, target):
    """Aim a request that is otherwise sound at the target's person, session, workspace and so on."""
    person, session_id = target["person"], target["session_id"]
    values = {"agent": "codex", "prompt_id": "p1", **target}
    path = re.sub(r"{(\w+)}", lambda name: quote(str(values.get(name[1], 999)), safe=""), route)
    one = {"cwd": "/work/api", "person": person}
    bodies = {
        "/sync": delivery(person, session_id, first="15:00"),
        "/hooks/{agent}": {**one, "session_id": session_id, "hook_event_name": "Stop"},
        "/session": {**one, "sessionId": session_id},
        "/sessions": {**one, "id": session_id},
        "/sessions/{session_id}": {"title": "Changed"},
        "/activity": {"events": [{"ts": stamp("16:00")}]},
        "/corrections": {"kind": "ignore", "session_id": session_id},
        "/preview": {"kind": "ignore", "session_id": session_id},
        "/import": {"text": "date,start,end,project\n2026-12-24,9:00,10:00,acme/x", "person": person},
        "/editor-time/purge": {"project": "acme/none", "person": person},
        "/totals/purge": {"project": "acme/none", "person": person},
        "/purge": {"session_ids": [f"{person}-2"]},
        "/limits": {"limits": [], "person": person},
        "/heartbeats": [],
        "/heartbeats.bulk": [],
        "/session-groups": {"name": f"New under {route}"[:20], "color": "blue"},
        "/{group_id}": {"name": "Changed"},
        "/organization": {"isPinned": True, "groupId": target["group_id"]},
        "/metadata": {"displayName": "Changed"},
        "/{prompt_id}": {"state": "completed"},
        "/waiting": {"question": True},
        **{each: {"sessionIds": [session_id]} for each in ("/archive", "/unarchive", "/delete")},
    }
    body = next((body for ending, body in bodies.items() if route.endswith(ending)), None)
    query = {"timeoutMs": 0, "afterSeconds": 0, "machine": "laptop"}
    if route.startswith("/sync"):
        query |= {"format": FORMAT, "person": "me"}
    query = {
        name: value for name, value in (query | target.get("query", {})).items() if takes(route, method, name)
    }
    if route.endswith("/events"):
        with client.stream(method, path, params=query) as answer:
            return answer.status_code, "" if answer.is_success else answer.read().decode()
    answer = client.request(method, path, json=None if method == "GET" else body, params=query)
    return answer.status_code, answer.text


def code(text):
    return json.loads(text)["code"]


@pytest.fixture
def targets(api, ana, bob):
    found = {"ana": settle_in(ana, "ana"), "bob": settle_in(bob, "bob")}
    set_client(api, "Acme", RATE)
    close(api, "Acme")
    return found


@pytest.mark.slow
def test_a_stranger_and_a_revoked_token_get_only_the_health(api, join, targets):
    revoked = join("ana", "admin")
    api.delete(f"/tokens/{revoked.token_id}").raise_for_status()
    with api.as_holder_of(None) as stranger, api.as_holder_of("mb_" + "0" * 64) as guesser:
        for client in (stranger, guesser, revoked):
            opened = [route for route in routes(api) if ask(client, *route, targets["ana"])[0] != 401]
            assert opened == [("GET", "/health")]


def test_a_calendar_token_opens_one_persons_feed(api, join, targets):
    calendar = join("ana", "calendar")
    opened = [route for route in routes(api) if ask(calendar, *route, targets["ana"])[0] != 403]
    assert opened == [("GET", "/calendar.ics"), ("GET", "/health")]
    with api.as_holder_of(None) as service:
        feed = service.get("/calendar.ics", params={"token": calendar.token}).raise_for_status().text
        assert "acme/ana" in feed
        assert "bob" not in feed
        assert service.get(f"/calendar.ics?person=bob&token={calendar.token}").status_code == 403
        assert service.get(f"/reports/totals?token={calendar.token}").status_code == 401


def test_an_editors_key_opens_only_wakatimes_routes(api, join, targets):
    editor = join("ana", "editor")
    opened = [path for method, path in routes(api) if ask(editor, method, path, targets["ana"])[0] != 403]
    assert [path.split("/")[1] for path in opened] == ["health", *["wakatime"] * 4]


def test_the_read_token_reads_all_but_the_tokens_and_changes_nothing(api, targets):
    with api.as_holder_of(api.service.settings.read_token) as reader:
        refused = [route for route in routes(api) if ask(reader, *route, targets["bob"])[0] == 403]
    assert refused == [(method, path) for method, path in routes(api) if method != "GET" or path == "/tokens"]


@pytest.mark.slow
@pytest.mark.parametrize("is_stored", [False, True])
def test_an_admin_is_refused_nothing(api, join, targets, is_stored):
    admin = join("cleo", "admin") if is_stored else api
    answers = {route: ask(admin, *route, targets["bob"])[0] for route in routes(api)}
    assert {route: status for route, status in answers.items() if status in (401, 403, 500)} == {}


@on_both_databases
def test_a_member_works_with_their_own_and_sees_nobody_else_and_no_money(api, ana, targets):
    for method, route in routes(api):
        if "/session/" in route:
            hook(ana, "ana-1", "PermissionRequest")
        target = targets["ana"] | ({"workspace": "-"} if method == "GET" else {})
        status, text = ask(ana, method, route, target)
        if ADMINS_ONLY.match(route):
            assert (status, code(text)) == (403, "admins_only"), route
            continue
        assert status < 300 or takes_away(method, route) or code(text) in ("group_name_conflict",), (
            route,
            text,
        )
        assert status not in (401, 403, 500), (route, text)
        assert not re.search(f'bob|{RATE}|"(amount|rate)":"', text, re.IGNORECASE), (route, text)


@on_both_databases
def test_a_member_can_neither_read_nor_change_what_is_anothers(api, ana, bob, targets):
    def all_of_bobs():
        paths = [
            f"{API}/session-groups",
            "/workspaces/-/sessions?view=organized",
            "/sessions/history",
            "/sessions/bob-1",
            "/session/bob-1/status",
            "/session/bob-live/status",
            "/corrections",
            "/reports/usage",
            CHECKPOINTS,
        ]
        return [bob.get(path).raise_for_status().json() for path in paths]

    own, other = targets["ana"], targets["bob"]
    before = all_of_bobs()
    attempts = [
        other | {"query": {"person": "bob"}},
        other | {"person": "ana", "query": {"session_id": "bob-1", "q": "b", "view": "organized"}},
        other | {"person": "ana", "session_id": "bob-live", "query": {"project": "acme/bob", "by": "model"}},
        other | {"person": "ana", "session_id": "bob-2", "workspace": "/bob"},
        own | {"group_id": other["group_id"], "query": {"from": DAY, "client": "Acme", "format": "csv"}},
    ]
    # An answer may repeat a name that the request gave, and nothing more of his.
    secrets = re.compile(f"by bob|bob-branch|bob-model|bob's|/bob/file|{RATE}", re.IGNORECASE)
    for target in attempts:
        for method, route in routes(api):
            status, text = ask(ana, method, route, target)
            assert status < 500
            assert not secrets.search(text), (route, text)
            if "{session_id}" in route and target["session_id"].startswith("bob"):
                assert code(text) in ("session_not_found", "workspace_mismatch"), (route, text)
    assert all_of_bobs() == before


def test_anothers_session_or_workspace_looks_like_one_that_does_not_exist(api, ana, targets):
    for method, route in routes(api):
        if "{session_id}" in route or "{workspace}" in route:
            his, nobodys = (
                ask(ana, method, route, targets["ana"] | {"session_id": f"{name}-2", "workspace": f"/{name}"})
                for name in ("bob", "eve")
            )
            assert (his[0], his[1].replace("bob", "eve")) == nobodys, route
