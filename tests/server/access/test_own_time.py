"""Editors' keys and imports on a team's server."""

import re

from tests.support.billing import refusal, set_client
from tests.support.editors import BULK, beat, focus_by_project, heartbeat
from tests.support.imports import calendar, event, imported

TODAY = "/wakatime/users/current/statusbar/today"


def test_an_editors_key_posts_one_persons_heartbeats_and_reads_their_total(api, join, bob):
    key = join("ana", "editor").token
    assert re.fullmatch(r"waka_[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}", key)
    beat(bob, heartbeat("09:00"))
    with api.as_holder_of(None) as editor:
        beat(editor, heartbeat("10:00"), heartbeat("10:04"), key=key)
        assert editor.get(TODAY, auth=(key, "")).json()["data"]["grand_total"]["text"] == "5m"
        assert editor.post(BULK, json=[], auth=(key[:-1] + "x", "")).status_code == 401
    assert focus_by_project(api, person="ana", project="/work/acme/api") == {"/work/acme/api": 5}


def test_a_member_imports_and_undoes_only_their_own_and_learns_of_no_client(api, ana, bob):
    set_client(api, "Acme")
    text = calendar(event("1", "Acme", "0900", "1000"))
    assert imported(ana, text)["rows"][0]["project"] is None
    assert imported(ana, text, project="acme/api")["effects"] == []
    assert refusal(bob.delete("/corrections/imports/1")) == (404, "import_not_found")
    imported(api, calendar(event("2", "Acme", "1100", "1200")), person="ana")
    assert refusal(ana.delete("/corrections/imports/2")) == (403, "admins_only")
    assert ana.delete("/corrections/imports/1").json()["undone"] == 1
