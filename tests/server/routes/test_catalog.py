import base64
import json

import pytest

from tests.support.postgresql import on_both_databases
from tests.support.posting import API, hook, turn, worked
from tests.support.repositories import git, repository
from tests.support.server import eventually

pytestmark = on_both_databases


def listed(api, place=API, **query):
    answer = api.get(f"{place}/sessions", params=query)
    assert answer.status_code == 200, answer.text
    return [row["sessionId"] for row in answer.json()["sessions"]]


def revision(api):
    return api.get(f"{API}/sessions/live-state").json()["catalogVersion"]["revision"]


@pytest.fixture
def api(api):
    for session_id, time in (("a", "10:00"), ("b", "11:00"), ("c", "12:00")):
        worked(api, session_id, time, title=session_id.upper(), agent="claude")
    return api


def test_a_row_has_the_documented_shape(api):
    when = "2026-12-25T12:00:00.000Z"
    row = {
        "sessionId": "c",
        "workspaceCwd": "/work/api",
        "createdAt": when,
        "updatedAt": when,
        "displayName": "C",
    }
    row |= {
        "titleSource": "manual",
        "agent": "claude",
        "machine": "laptop",
        "person": "me",
        "project": "/work/api",
    }
    row |= {
        "branch": None,
        "activeMinutes": 1,
        "isArchived": False,
        "clientCount": 0,
        "hasActivePrompt": False,
        "resumeCommand": "cd /work/api && claude --resume c",
    }
    assert api.get(f"{API}/sessions").json()["sessions"][0] == row
    organized = {"isPinned": False, "groupId": None, "color": None}
    assert api.get(f"{API}/sessions?view=organized").json()["sessions"][0] == row | organized


def test_the_later_of_live_and_stored_activity_wins(api, clock):
    worked(api, "b", "18:04")
    for session_id in ("a", "b", "new"):
        api.post("/session", json={"cwd": "/work/api", "sessionId": session_id})
    assert listed(api) == ["b", "new", "c", "a"]
    assert {"updatedAt", "displayName"} & api.get(f"{API}/sessions").json()["sessions"][1].keys() == set()
    clock.advance(minutes=1)
    turn(api, "a", "p")
    turn(api, "b", "p")
    rows = api.get(f"{API}/sessions").json()["sessions"]
    assert [(row["sessionId"], row["updatedAt"][11:16]) for row in rows[:2]] == [
        ("b", "18:04"),
        ("a", "18:01"),
    ]
    assert api.get("/session/b/status").json()["updatedAt"][11:16] == "18:01"
    assert (listed(api, order="created"), listed(api, live=True)) == (["c", "b", "a"], ["b", "a", "new"])
    assert listed(api, archiveState="archived") == []


def test_selectors_and_sizes(api):
    worked(api, "windows", "13:00", cwd="C:\\100% é/x")
    [workspace] = [
        each for each in api.get("/capabilities").json()["workspaces"] if each["cwd"] == "/work/api"
    ]
    for place in (f"/workspace/{workspace['id']}", "/workspaces/%2Fwork%2Fx%2F..%2Fapi%2F"):
        assert listed(api, place) == ["c", "b", "a"]
    assert listed(api, "/workspaces/C%3A%5C100%25%20%C3%A9%2Fx") == ["windows"]
    assert [len(listed(api, "/workspaces/-", size=size)) for size in ("0", "2", "many", "9999")] == [
        1,
        2,
        4,
        4,
    ]


def test_each_bad_query_has_its_code(api):
    codes = {
        "view=flat": "invalid_session_view",
        "archiveState=all": "invalid_archive_state",
        "group=pinned": "invalid_session_group_filter",
        "view=organized&group=nothing": "group_not_found",
        "sourceType=Bad": "invalid_session_source",
        "sourceId=1": "invalid_session_source",
        "parentSessionId=": "invalid_parent_session_id",
        "parentSessionId=a&view=organized": "invalid_parent_session_filter",
        "order=random": "invalid_request",
    }
    assert {query: api.get(f"{API}/sessions?{query}").json().get("code") for query in codes} == codes
    assert api.get("/workspaces/%2Fnowhere/sessions").json()["code"] == "workspace_mismatch"


def test_a_garbled_oversized_or_mismatched_cursor_is_invalid(api):
    good = api.get(f"{API}/sessions?size=1").json()["nextCursor"]
    fields = json.loads(base64.urlsafe_b64decode(good + "=="))
    assert "emitted" not in fields

    def forged(**changes):
        return base64.urlsafe_b64encode(json.dumps(fields | changes).encode()).decode()

    full = [f"{number:080}" for number in range(64)]
    assert listed(api, cursor=forged(emitted=full)) == ["b", "a"]
    bad = ["x", good[:-3], "A" * 9000, forged(emitted=list("x" * 65)), forged(at=10**30), forged(id="\x00")]
    queries = [{"cursor": each} for each in bad] + [{"cursor": good, "view": "organized"}]
    answers = [api.get(f"{API}/sessions", params=query) for query in queries]
    answers.append(api.get("/workspaces/-/sessions", params={"cursor": good}))
    assert {(each.status_code, each.json()["code"]) for each in answers} == {(400, "invalid_cursor")}


def test_groups_and_pins(api):
    def create(**body):
        return api.post(f"{API}/session-groups", json=body).json()

    group = create(name="Work", color="#AABBCC")["group"]
    assert (group["color"], group["order"], create(name="Next", color="red")["group"]["order"]) == (
        "#aabbcc",
        0,
        1,
    )
    refused = [
        create(name="WORK", color="red"),
        create(name="", color="red"),
        create(name="x"),
        create(name=5),
    ]
    codes = ["group_name_conflict", "invalid_group_name", "invalid_group_color", "invalid_group_name"]
    assert [each["code"] for each in refused] == codes
    api.patch(f"{API}/session-groups/{group['id']}", json={"order": 5})
    assert [each["name"] for each in api.get(f"{API}/session-groups").json()["groups"]] == ["Next", "Work"]

    api.patch("/session/a/organization", json={"isPinned": True, "groupId": group["id"]})
    assert (
        api.patch("/session/a/organization", json={"isPinned": "yes"}).json()["code"]
        == "invalid_session_organization"
    )
    views = {
        name: listed(api, view="organized", group=name)
        for name in ("all", "pinned", "ungrouped", group["id"])
    }
    assert list(views.values()) == [["a", "c", "b"], ["a"], ["c", "b"], ["a"]]
    assert [api.delete(f"{API}/session-groups/{group['id']}").json()["deleted"] for _ in range(2)] == [
        True,
        False,
    ]
    assert listed(api, view="organized", group="ungrouped") == ["a", "c", "b"]


def test_a_rename_moves_no_row_and_stores_a_session_that_was_only_live(api):
    assert (
        len(api.patch(f"{API}/session/a/metadata", json={"displayName": "x" * 300}).json()["displayName"])
        == 256
    )
    assert listed(api) == ["c", "b", "a"]
    api.post("/session", json={"cwd": "/work/api", "sessionId": "new"})
    assert api.get("/sessions/new").status_code == 404
    api.patch("/session/new/metadata", json={"displayName": "Fresh"})
    assert api.get("/sessions/new").json()["title"] == "Fresh"


def test_archiving_closes_a_live_session_and_keeps_its_pin(api):
    worked(api, "other", "10:00", cwd="/work/web")
    api.post("/session", json={"cwd": "/work/api", "sessionId": "a"})
    api.patch("/session/a/organization", json={"isPinned": True})
    answer = api.post(f"{API}/sessions/archive", json={"sessionIds": ["a", "other"]}).json()
    assert answer == {
        "archived": ["a"],
        "alreadyArchived": [],
        "notFound": ["other"],
        "errors": [],
        "resolvedConflicts": [],
    }
    assert (api.get("/session/a/status").status_code, listed(api, archiveState="archived")) == (404, ["a"])
    assert (
        api.post("/session", json={"cwd": "/work/api", "sessionId": "a"}).json()["code"] == "session_archived"
    )
    assert api.post("/sessions/unarchive", json={"sessionIds": ["a", "b"]}).json()["alreadyActive"] == ["b"]
    assert listed(api, view="organized") == ["a", "c", "b"]


def test_delete_hides_a_row_and_its_title_until_new_work_and_keeps_the_minutes(api):
    assert api.post(f"{API}/sessions/delete", json={"sessionIds": ["a"]}).json()["removed"] == ["a"]
    worked(api, "a", "10:00")
    assert (listed(api), api.get("/sessions/a").json()["title"]) == (["c", "b"], None)
    assert api.get("/reports/totals").json()["totals"]["active_minutes"] == 3
    worked(api, "a", "13:00")
    assert listed(api) == ["a", "c", "b"]


def test_the_revision_rises_with_catalog_changes_and_not_with_work(api):
    def rises(method, path, body=None):
        before = revision(api)
        api.request(method, path, json=body).raise_for_status()
        return revision(api) > before

    assert rises("POST", "/sessions", {"id": "d", "cwd": "/work/api"})
    assert rises("PATCH", "/sessions/d", {"title": "New"})
    assert rises("PATCH", "/session/d/organization", {"isPinned": True})
    assert rises("POST", f"{API}/session-groups", {"name": "Work", "color": "red"})
    assert all(
        rises("POST", f"/sessions/{each}", {"sessionIds": ["d"]})
        for each in ("archive", "unarchive", "delete")
    )
    assert rises("POST", "/sessions/d/purge")
    assert not rises("POST", "/sessions/a/heartbeat")
    assert not rises("POST", "/sessions/a/activity", {"events": [{"ts": "2026-12-25T15:00Z"}]})
    assert not rises("POST", "/sessions", {"cwd": "/work/web"})


def test_another_servers_catalog_changes_are_noticed(api, serve):
    before = revision(api)
    serve().patch("/session/a/organization", json={"isPinned": True})
    assert eventually(lambda: revision(api) > before)


def test_an_untrusted_workspace_has_a_catalog_and_no_live_state(api, serve):
    api = serve(untrusted_workspaces=("/work/*",))
    assert listed(api) == ["c", "b", "a"]
    refused = [
        api.get(f"{API}/sessions/live-state"),
        api.post("/session", json={"cwd": "/work/api"}),
        api.patch("/session/a/organization", json={"isPinned": True}),
    ]
    assert {(each.status_code, each.json()["code"]) for each in refused} == {(403, "untrusted_workspace")}


def test_what_lies_in_an_untrusted_workspace_or_is_its_worktree_has_no_live_state(serve, home):
    secret = repository(home / "secret")
    git(secret, "worktree", "add", str(home / "elsewhere"))
    api = serve(untrusted_workspaces=("~/secret",))
    folders = ["secret", "secret/deep/down", "secret/.claude/worktrees/fix", "elsewhere", "secretary"]
    for number, folder in enumerate(folders):
        hook(api, f"h{number}", "PermissionRequest", cwd=str(home / folder))
    answers = [api.post("/session", json={"cwd": str(home / each), "sessionId": "p"}) for each in folders]
    assert [each.status_code for each in answers] == [403, 403, 403, 403, 200]
    live = api.get("/workspaces/-/sessions/live-state").json()["sessions"]
    assert [each["sessionId"] for each in live] == ["h4", "p"]
