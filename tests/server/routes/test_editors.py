"""WakaTime's protocol."""

import json
import re
import socket

import pytest

from tests.support.billing import billed, close, correct, set_client, sheet
from tests.support.editors import BULK, beat, focus_by_project, heartbeat
from tests.support.postgresql import on_both_databases
from tests.support.posting import worked
from tests.support.repositories import repository
from tests.support.transcripts import RECORDINGS

TODAY = "/wakatime/users/current/statusbar/today"


@on_both_databases
def test_heartbeats_in_any_order_are_focus_and_show_in_the_status_bar(api):
    for batch in (["10:10", "10:00"], ["10:26", "10:10", "11:00"]):
        assert beat(api, *map(heartbeat, batch)) == [201] * len(batch)
    assert focus_by_project(api) == {"/work/acme/api": 28}
    assert api.get(TODAY).json()["data"]["grand_total"]["text"] == "28m"
    assert api.get("/sessions/history").json()["entries"] == []


def test_every_recorded_request_is_answered_as_the_client_needs(api, clock, sqlite_path, caplog):
    clock.advance(days=4)
    for line in (RECORDINGS / "wakatime/requests.jsonl").read_text().splitlines():
        sent = json.loads(line)
        path = sent["path"].replace("/api/v1", "/wakatime")
        headers = {name: sent["headers"][name] for name in ("Authorization", "X-Machine-Name")}
        answer = api.request(sent["method"], path, json=sent["body"], headers=headers)
        if path == BULK:
            assert (answer.status_code, [status for _, status in answer.json()["responses"]]) == (
                201,
                [201] * len(sent["body"]),
            )
        else:
            assert answer.status_code == 200
    assert set(focus_by_project(api, machine="Jörg Mac 1")) == {"acme/api"}
    kept = b"".join(path.read_bytes() for path in sqlite_path.parent.iterdir()) + caplog.text.encode()
    assert not re.search(rb"a\.py|n\.txt|HIDDEN|secret_lib|example\.com|Zoom", kept)


@pytest.mark.parametrize(
    "fields",
    [
        {"ai_session": "abc"},
        {"category": "ai coding", "ai_line_changes": 12},
        {"category": "indexing"},
        {"project": ""},
        {"project": None, "type": "domain", "entity": "example.com"},
        {"time": 1},
    ],
)
def test_what_is_not_the_persons_or_has_expired_is_taken_and_passed_over(api, fields):
    assert beat(api, heartbeat("10:00") | fields) == [201]
    assert api.get("/projects").json()["projects"] == []


@pytest.mark.parametrize("category", ["ai coding", "building"])
def test_typing_counts_under_whatever_label_its_client_gives_it(api, category):
    beat(api, *(heartbeat(f"10:{at:02}", category=category) for at in range(0, 60, 2)))
    assert list(focus_by_project(api).values()) == [59]


def test_a_relabelled_heartbeat_does_not_count_while_an_agent_edits_through_the_editor(api):
    worked(api, "s", "10:00", cwd="/work/acme/api", agent="copilot-chat", machine="desk")
    beat(api, heartbeat("10:01", category="ai coding"), heartbeat("12:00", category="ai coding"))
    assert api.get("/projects").json()["projects"][0]["editor_minutes"] == 1


def test_one_heartbeat_may_come_alone(api):
    answer = api.post("/wakatime/users/current/heartbeats", json=heartbeat("10:00"))
    assert (answer.status_code, list(focus_by_project(api).values())) == (201, [1])


def test_a_bad_heartbeat_costs_only_itself(api):
    typed = heartbeat("10:00", category="ai coding", human_line_changes=2, branch=None, new_field=[1])
    assert beat(api, {"time": "soon"}, typed, None) == [400, 201, 400]
    assert focus_by_project(api) == {"/work/acme/api": 1}


def test_a_root_takes_the_name_that_agents_gave_it_and_a_bare_name_only_if_it_is_clear(api):
    beat(api, heartbeat("10:00"), heartbeat("11:00", "HIDDEN.py", project_root_count=None))
    worked(api, "a", "15:00", cwd="/work/acme/api", project="acme/api", machine="laptop")
    assert focus_by_project(api) == {"acme/api": 3}
    beat(api, heartbeat("12:00", "/work/beta/api/a.py"))
    assert focus_by_project(api) == {"acme/api": 2, "/work/beta/api": 1, "api": 1}


def test_the_servers_own_host_is_looked_up_on_disk(api, home):
    folder = repository(home / "api", "git@example.com:acme/api.git")
    beat(
        api,
        heartbeat("10:00", str(folder / "src/a.py"), project_root_count=None),
        machine=socket.gethostname(),
    )
    assert focus_by_project(api, machine="laptop") == {"acme/api": 1}


def test_editor_time_is_billed_moved_closed_and_supplemented(api):
    set_client(api, "Acme", basis="focus", projects=["/work/acme/*"])
    set_client(api, "Beta", basis="focus")
    beat(api, *(heartbeat(time, branch="ACME-7") for time in ("10:00", "10:10", "10:19", "14:00", "14:04")))
    correct(api, "move", project="/work/acme/api", to="Beta", start="14:00", end="15:00")
    assert billed(api) == {"Acme": 20, "Beta": 5}
    [row] = close(api, "Acme")["rows"]
    assert (row["description"], row["explanation"]["steps"]) == (
        "ACME-7",
        [{"kind": "editor", "minutes": 20}],
    )
    assert api.get("/statements/1").json()["changes"] == []
    beat(api, heartbeat("10:29"))
    assert [check["code"] for check in sheet(api)["checks"]] == ["late_time"]
    assert api.post("/statements/1/supplement").json()["totals"]["billed_minutes"] == 10


def test_a_plugins_placeholder_is_no_branch(api):
    set_client(api, "Acme", projects=["/work/acme/*"], basis="focus")
    beat(api, heartbeat("10:00", branch="<<LAST_BRANCH>>"))
    assert [time["ticket"] for time in sheet(api)["rows"][0]["tickets"]] == [None]
