import pytest

from tests.support.billing import DAY, billed, close, correct, refusal, set_client, sheet, work
from tests.support.clock import stamp
from tests.support.postgresql import on_both_databases, on_sqlite
from tests.support.posting import worked

pytestmark = on_both_databases


@pytest.fixture
def api(api):
    set_client(api, "Acme")
    set_client(api, "Bolt")
    work(api, "a", "acme/api", "10:00", "12:00", title="Fix the login", branch="login")
    return api


def history(api):
    return {
        each["project"]: each["active_minutes"] for each in api.get("/sessions/history").json()["entries"]
    }


def test_ignoring_a_hobby_gives_the_client_its_time_back_until_that_is_undone(api):
    work(api, "h", "hobby", "10:00", "12:00")
    assert "'Acme' is billed less, since it shares 2h 00m" in sheet(api)["checks"][0]["message"]
    before = sheet(api)
    preview = api.post("/corrections/preview", json={"kind": "ignore", "project": "hobby"}).json()
    assert [(each["client"], each["after"]["amounts"]) for each in preview["effects"]] == [
        ("Acme", {"EUR": "240.00"}),
        ("hobby", {}),
    ]
    assert sheet(api) == before

    made = correct(api, "ignore", project="hobby")
    assert made["effects"] == preview["effects"]
    work(api, "later", "hobby", "15:00", "16:00")
    assert billed(api) == {"Acme": 120}
    assert history(api) == {"acme/api": 120, "hobby": 180}
    for path in ("/reports/timesheet", "/reports/timesheet?format=toggl", "/calendar.ics"):
        assert "hobby" not in api.get(path).text
    for _ in range(2):
        assert api.delete(f"/corrections/{made['id']}").json()["undone_at"] == "2026-12-25T18:00:00.000Z"
    assert billed(api) == {"Acme": 60, "hobby": 120}
    assert len(api.get("/corrections").json()["corrections"]) == 1


def test_an_act_in_ignored_work_attends_to_nothing(api):
    api.post(
        "/sessions", json={"id": "night", "cwd": "/b", "project": "bolt/x", "created_at": stamp("14:00")}
    )
    events = [{"ts": stamp(f"14:{each:02}"), "by": "machine"} for each in range(60)]
    api.post("/sessions/night/activity", json={"events": events})
    work(api, "h", "hobby", "15:00", "15:01")
    assert billed(api, basis="attended", client="Bolt") == {"Bolt": 15}
    correct(api, "ignore", session_id="h")
    assert billed(api, basis="attended", client="Bolt") == {"Bolt": 0}


def test_a_moved_hour_goes_to_the_other_client_in_every_report_without_the_first_ones_title(api):
    correct(api, "move", session_id="a", to="bolt/site", start="10:30", end="11:30")
    assert history(api) == {"acme/api": 60, "bolt/site": 60}
    rows = [(row["client"], row["billed_minutes"], row["description"]) for row in sheet(api)["rows"]]
    assert rows == [("Acme", 60, "Fix the login"), ("Bolt", 60, "Development")]
    assert api.get("/reports/totals?project=bolt/site").json()["totals"]["active_minutes"] == 60


def test_moves_apply_in_order_and_an_ignore_matches_what_results(api):
    correct(api, "ignore", project="second", start="11:00")
    correct(api, "move", project="/work/acme/api", to="first")
    correct(api, "move", project="first", to="second")
    assert billed(api) == {"second": 60}
    correct(api, "move", session_id="a", to="Bolt", end="10:10")
    assert billed(api) == {"Bolt": 10, "second": 50}


def test_a_correction_for_one_person_leaves_the_others_alone(api):
    work(api, "b", "acme/api", "10:00", "11:00", person="bob")
    correct(api, "ignore", project="acme/api", person="bob")
    assert [row["person"] for row in sheet(api)["rows"]] == ["me"]


@pytest.mark.parametrize("basis", ["active", "blocks", "attended"])
def test_added_time_takes_its_minutes_whole_and_is_never_swept(api, cli, clock, basis):
    correct(api, "add", project="Bolt", start="11:30", end="12:30", note="Call")
    assert billed(api, basis=basis) == {"Acme": 90, "Bolt": 60}
    acme, bolt = sheet(api)["rows"]
    assert (bolt["added_minutes"], bolt["description"]) == (60, "Call")
    assert acme["shared_with"] == [{"client": "Bolt", "minutes": 30}]
    assert history(api) == {"acme/api": 120}
    [_, lane] = api.get("/reports/timeline").json()["lanes"]
    assert [each["note"] for each in lane["added"]] == ["Call"]
    assert "SUMMARY:Bolt (added)" in api.get("/calendar.ics").text
    clock.advance(days=400)
    cli("sweep", "--force")
    assert billed(api, basis=basis) == {"Bolt": 60}


def test_two_additions_of_one_person_may_touch_but_not_overlap(api):
    correct(api, "add", project="Acme", start="14:00", end="15:00")
    correct(api, "add", project="Acme", start="15:00", end="16:00")
    correct(api, "add", project="Acme", start="14:30", end="15:30", person="bob")
    body = {"kind": "add", "project": "Bolt", "start": stamp("15:59"), "end": stamp("17:00")}
    assert refusal(api.post("/corrections", json=body)) == (409, "overlapping_addition")
    api.delete("/corrections/2")
    assert api.post("/corrections", json=body).status_code == 201


def test_the_latest_note_is_the_description_and_a_made_one_names_no_folder(api):
    api.patch("/sessions/a", json={"title": "Edit /home/dev/secret/app.py and C:\\Users\\me\\x.py"})
    assert sheet(api)["rows"][0]["description"] == "Edit app.py and x.py"
    for text in ("First", "Second"):
        correct(api, "note", client="Acme", date=DAY, note=text)
    assert sheet(api)["rows"][0]["description"] == "Second"
    api.delete("/corrections/2")
    assert sheet(api)["rows"][0]["description"] == "First"


def test_a_row_explains_itself(api):
    set_client(api, "Acme", basis="blocks", round_to=15)
    work(api, "again", "acme/web", "12:20", "12:31")
    work(api, "slip", "acme/web", "14:00", "14:05")
    work(api, "b", "bolt/x", "10:00", "11:00")
    correct(api, "ignore", session_id="slip")
    correct(api, "add", project="Acme", start="12:30", end="13:00")
    row = sheet(api, client="Acme")["rows"][0]
    steps = {each["kind"]: each["minutes"] for each in row["explanation"]["steps"]}
    assert steps == {"worked": 136, "ignored": -5, "pauses": 20, "added": 30, "replaced": -1, "shared": -30}
    assert row["billed_minutes"] == 150
    assert [(each["session_id"], each["minutes"]) for each in row["explanation"]["sessions"]] == [
        ("a", 120),
        ("again", 11),
    ]
    assert row["projects"] == ["Acme", "acme/api", "acme/web"]


@on_sqlite
@pytest.mark.parametrize(
    ("typed", "start", "end"),
    [
        ({"start": "9", "end": "10.30"}, "25T08:00", "25T09:30"),
        ({"start": "2pm", "end": "2:45 PM", "date": "2026-12-01"}, "01T13:00", "01T13:45"),
        ({"start": "2026-12-02 2330", "end": "12:15am"}, "02T22:30", "02T23:15"),
        ({"start": " 14h ", "end": "24:00"}, "25T13:00", "25T23:00"),
        ({"date": "2026-12-03"}, "02T23:00", "03T23:00"),
        ({"start": "2026-12-03", "end": "2026-12-04T10:00+05:00"}, "02T23:00", "04T05:00"),
    ],
)
def test_times_are_taken_as_people_type_them(api, typed, start, end):
    made = correct(api, "ignore", project="x", tz="Europe/Berlin", **typed)
    assert (made["start"][8:16], made["end"][8:16]) == (start, end)


@on_sqlite
def test_bad_input_is_named_and_changes_nothing(api):
    call = {"kind": "add", "project": "Acme", "start": "14:00", "end": "15:00", "tz": "Europe/Berlin"}
    for body, named in [
        (call | {"end": "13:00"}, "after `start`"),
        (call | {"end": "25:00"}, "such as 14:30"),
        (call | {"end": "2026-12-27 15:00"}, "24 hours"),
        (call | {"date": "2062-12-25"}, "days ahead"),
        (call | {"date": "9999-12-31"}, "out of range"),
        (call | {"start": "2026-02-30 10:00"}, "doesn't exist"),
        (call | {"date": "2026-03-29", "start": "2:30"}, "skip"),
        (call | {"date": "2026-10-25", "start": "2:30"}, "comes twice"),
        (call | {"tz": None, "start": "2026-12-25T10:00"}, "no UTC offset"),
        (call | {"project": " "}, "needs `project`"),
        (call | {"to": "x"}, "takes no `to`"),
        ({"kind": "move", "to": "x"}, "either"),
        ({"kind": "ignore", "project": "x", "session_id": "a"}, "either"),
        ({"kind": "ignore", "session_id": "nobody"}, "nobody"),
        ({"kind": "note", "client": "Acme", "note": "x"}, "needs `date`"),
        ({"kind": "delete"}, "kind"),
    ]:
        answer = api.post("/corrections", json=body)
        assert answer.is_client_error, body
        assert named in answer.json()["error"], body
    assert api.get("/corrections").json() == {"corrections": []}
    assert refusal(api.delete(f"/corrections/{2**70}")) == (404, "correction_not_found")
    assert "Did you mean 'Acme'?" in correct(api, "move", session_id="a", to="acm")["notices"][0]


def test_a_purge_takes_a_sessions_corrections_with_it(api):
    correct(api, "move", session_id="a", to="secret")
    api.post("/sessions/a/purge")
    assert api.get("/corrections").json() == {"corrections": []}


def acme_row(api):
    [row] = sheet(api, client="Acme")["rows"]
    return row


@pytest.mark.parametrize("basis", ["blocks", "attended"])
@pytest.mark.parametrize("subject", [{"session_id": "a"}, {"project": "acme/api"}])
def test_a_stretch_that_is_ignored_does_not_come_back_as_a_pause(api, basis, subject):
    set_client(api, "Acme", basis=basis)
    before = billed(api)["Acme"]
    correct(api, "ignore", start="10:20", end="10:30", **subject)
    row = acme_row(api)
    assert (row["billed_minutes"], row["block_minutes"]) == (before - 10, 110)
    assert [step["kind"] for step in row["explanation"]["steps"]] == ["worked", "ignored"]
    assert api.get("/calendar.ics").text.count("BEGIN:VEVENT") == 2


def test_a_pause_can_be_ignored_but_stays_a_pause_of_other_work(api):
    set_client(api, "Acme", basis="blocks")
    work(api, "late", "acme/api", "14:00", "14:10")
    api.post("/sessions/late/activity", json={"events": [{"ts": stamp("14:20")}]})
    correct(api, "ignore", session_id="late", start="14:10", end="14:20")
    assert billed(api) == {"Acme": 120 + 11}
    work(api, "beside", "acme/web", "14:11", "14:12")
    api.post("/sessions/beside/activity", json={"events": [{"ts": stamp("14:15")}]})
    assert billed(api) == {"Acme": 120 + 11 + 5}


@pytest.mark.parametrize(
    ("to", "expected"), [("Bolt", {"Acme": 123, "Bolt": 5}), ("acme/web", {"Acme": 131})]
)
def test_a_stretch_that_is_moved_to_another_client_is_no_pause_of_the_first(api, to, expected):
    set_client(api, "Acme", basis="blocks")
    set_client(api, "Bolt", basis="blocks")
    work(api, "late", "acme/api", "14:00", "14:02")
    api.post("/sessions/late/activity", json={"events": [{"ts": stamp(f"14:{at:02}")} for at in (3, 7, 10)]})
    correct(api, "move", session_id="late", start="14:02", end="14:10", to=to)
    assert billed(api) == expected


def test_time_that_is_added_after_a_move_stays_unless_the_project_was_renamed(api):
    correct(api, "move", project="acme/api", start="09:00", end="17:00", to="bolt/api")
    assert correct(api, "add", project="acme/api", start="14:00", end="15:00")["notices"] == []
    assert billed(api) == {"Acme": 60, "Bolt": 120}
    correct(api, "move", project="acme/old", to="bolt/new")
    assert correct(api, "add", project="acme/old", start="15:00", end="15:30")["notices"] == [
        "'acme/old' has been moved to 'bolt/new', so this time goes there too."
    ]


def test_a_move_says_when_its_time_is_still_ignored(api):
    correct(api, "ignore", session_id="a")
    assert "is ignored, and stays so" in correct(api, "move", session_id="a", to="Bolt")["notices"][0]


def test_time_under_a_clients_own_name_is_no_near_miss_of_its_glob(api):
    correct(api, "add", project="Acme", start="14:00", end="15:00")
    assert "letter case" not in " ".join(sheet(api)["notices"])


def test_a_correction_names_only_the_statements_whose_days_it_changes(api):
    work(api, "old", "acme/web", "2026-12-09T10:00Z", "2026-12-09T11:00Z")
    close(api, "Acme", "2026-12-09", "2026-12-09")
    assert correct(api, "ignore", project="acme/api")["notices"] == []
    assert "Statement 1" in correct(api, "ignore", project="acme/web")["notices"][0]


@pytest.mark.parametrize(
    ("first_to", "then", "expected"),
    [
        ("acme/internal", {"kind": "ignore", "project": "acme/internal"}, {"Acme": 30}),
        ("acme/web", {"kind": "move", "project": "acme/web", "to": "Bolt"}, {"Acme": 30, "Bolt": 16}),
        ("acm/web", {"kind": "move", "project": "acm/web", "to": "acme/web"}, {"Acme": 60}),
        ("acme/web", {"kind": "move", "session_id": "b", "to": "Bolt"}, {"Bolt": 60}),
        (
            "Bolt",
            {"kind": "move", "session_id": "b", "start": "14:10", "end": "14:40", "to": "acme/api"},
            {"Acme": 60},
        ),
    ],
)
def test_a_stretchs_pauses_go_by_where_it_ends_up(api, first_to, then, expected):
    correct(api, "ignore", session_id="a")
    set_client(api, "Acme", basis="blocks")
    set_client(api, "Bolt", basis="blocks")
    worked(api, "b", "14:00", "14:09", "14:15", "14:30", "14:40", "14:59", project="acme/api")
    correct(api, "move", session_id="b", start="14:10", end="14:40", to=first_to)
    correct(api, **then)
    assert billed(api) == expected


def test_a_rename_says_when_it_takes_time_out_from_under_an_ignore(api):
    correct(api, "ignore", project="acme/api", start="10:00", end="10:30")
    [notice] = correct(api, "move", project="acme/api", to="acme/backend")["notices"]
    assert notice.startswith("30m that was ignored under its old project is billed again.")
