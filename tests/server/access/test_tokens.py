from concurrent.futures import ThreadPoolExecutor

import pytest

from minutebook.client import ApiError, Client
from tests.support.billing import refusal
from tests.support.postgresql import on_both_databases
from tests.support.posting import hook
from tests.support.server import connect


@on_both_databases
def test_a_token_is_shown_once_and_revoked_on_every_server_without_a_restart(api, serve):
    second = serve(token=api.service.settings.token)
    with Client(api.url, api.service.settings.token) as admin:
        made = admin.create_token("Ana Lima")
        with Client(second.url, made.token) as ana:
            assert ana.start_session("/work/api").person == "Ana Lima"
            revoked = admin.revoke_token(made.id)
            with pytest.raises(ApiError, match="was revoked"):
                ana.totals()
        assert admin.tokens() == [revoked] == [admin.revoke_token(made.id)]
    assert (revoked.role, revoked.revoked_at) == ("member", "2026-12-25T18:00:00.000Z")
    assert made.token not in api.get("/tokens").text


def test_the_store_and_its_backup_have_only_the_hash_and_a_copy_takes_the_token(cli, serve, tmp_path):
    token = cli("token", "create", "--person", "ana").stdout.strip()
    cli("backup", tmp_path / "backup.db")
    cli("copy-to", tmp_path / "copy.db")
    assert [
        path for path in tmp_path.rglob("*.db*") if path.is_file() and token[3:].encode() in path.read_bytes()
    ] == []
    for name in ("backup.db", "copy.db"):
        with connect(serve(token="admin", database=str(tmp_path / name)).url, token) as ana:
            assert ana.get("/dashboard/setup").json()["person"] == "ana"


@pytest.mark.parametrize("use_server", [False, True])
def test_the_commands_make_list_and_revoke(api, cli, monkeypatch, use_server):
    monkeypatch.setenv("MINUTEBOOK_TOKEN", api.service.settings.token)
    if use_server:
        monkeypatch.setenv("MINUTEBOOK_URL", api.url)
        monkeypatch.setenv("MINUTEBOOK_USE_SERVER", "true")
    assert "There is no token yet" in cli("token", "list").stdout
    made = cli("token", "create", "--person", " ana ", "--role", "Calendar", "--json").json
    assert (made["person"], made["role"]) == ("ana", "calendar")
    assert cli("token", "revoke", made["id"]).stdout == "Revoked token 1, of 'ana'.\n"
    assert cli("token", "list").stdout.split()[-5:] == ["1", "ana", "calendar", "2026-12-25", "2026-12-25"]
    assert "7" in cli("token", "revoke", 7, exits=1).stderr


def test_a_token_for_a_server_without_one_comes_with_a_warning(cli):
    assert "only on a server that has `token` set" in cli("token", "create", "--person", "ana").stderr


@pytest.mark.parametrize(
    "body", [{}, {"person": " "}, {"person": "a\nb"}, {"person": "a" * 257}, {"person": "a", "role": "owner"}]
)
def test_a_bad_person_or_role_is_refused(api, body):
    assert api.post("/tokens", json=body).status_code == 400


def test_an_id_past_the_stores_range_is_not_found(api):
    assert api.delete(f"/tokens/{2**70}").status_code == 404


def test_only_a_calendar_token_works_in_an_address(api, ana, join):
    with connect(api.url) as calendar:
        for token in (ana.token, join("cleo", "admin").token, api.service.settings.token):
            assert refusal(calendar.get(f"/calendar.ics?token={token}")) == (401, "unauthorized")


def test_an_event_stream_ends_when_its_token_is_revoked(api, ana, monkeypatch):
    monkeypatch.setattr("minutebook.server.streams._HEARTBEAT_SECONDS", 0.1)
    hook(ana, "s", "SessionStart")
    with ana.stream("GET", "/session/s/events") as stream:
        api.delete(f"/tokens/{ana.token_id}").raise_for_status()
        hook(api, "s", "PermissionRequest")
        assert "ermission" not in stream.read().decode()


def test_a_long_poll_gives_no_answer_once_its_token_is_revoked(api, ana):
    hook(ana, "s", "SessionStart")
    cursor = ana.get("/session/s/wait").json()["cursor"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ana.get, "/session/s/wait", params={"cursor": cursor})
        api.delete(f"/tokens/{ana.token_id}").raise_for_status()
        hook(api, "s", "PermissionRequest")
        assert refusal(waiting.result()) == (401, "unauthorized")
