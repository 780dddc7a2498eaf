from tests.support.billing import billed, set_client, work
from tests.support.postgresql import execute, on_both_databases
from tests.support.server import unused_url


@on_both_databases
def test_doctor_finds_and_repairs_what_is_derived(api, cli, database):
    set_client(api, "Acme")
    for name, start, end in (("s1", "10:00", "10:30"), ("s2", "12:00", "12:10"), ("s3", "14:00", "14:05")):
        work(api, name, "acme/api", start, end, title="Orders")

    def doctor(*flags):
        return cli("doctor", "--url", unused_url(), *flags)

    assert "derived" not in doctor().stdout
    execute(database, "DELETE FROM activity_hours WHERE session_id = 1")
    execute(database, "UPDATE activity_hours SET hour = hour + 1 WHERE session_id = 2")
    execute(database, "DELETE FROM session_search WHERE session_id = 3")
    assert billed(api) == {"Acme": 15}
    assert "differ from the minutes of 2 sessions; `minutebook doctor --repair`" in doctor().stdout

    store = doctor("--repair", "--json").json["store"]
    assert store["repaired"] == {"hours": 2, "search_texts": 1}
    assert store["drift"] == {"hours": 0, "search_texts": 0}
    assert billed(api) == {"Acme": 45}
    assert len(api.get("/workspaces/-/sessions", params={"q": "orders"}).json()["sessions"]) == 3
