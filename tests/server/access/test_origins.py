"""Pages on other origins."""

import pytest

from minutebook.config.loading import load_settings
from minutebook.errors import BadSetting
from tests.support.billing import refusal

ALLOWED = "http://app.localhost:5173"
POLL = "/workspaces/-/sessions/live-state"


def test_an_origin_is_taken_as_a_browser_spells_it(monkeypatch):
    monkeypatch.setenv(
        "MINUTEBOOK_ALLOWED_ORIGINS", "HTTP://Localhost:5173/, https://ui.example:443,tauri://localhost"
    )
    assert load_settings().allowed_origins == (
        "http://localhost:5173",
        "https://ui.example",
        "tauri://localhost",
    )


@pytest.mark.parametrize(
    "origin", ["*", "https://*.example.com", "null", "localhost:5173", "http://localhost/app"]
)
def test_anything_but_a_whole_origin_is_refused(monkeypatch, origin):
    monkeypatch.setenv("MINUTEBOOK_ALLOWED_ORIGINS", origin)
    with pytest.raises(BadSetting, match="no wildcard and no path"):
        load_settings()


@pytest.mark.parametrize("path", [POLL, "/sessions/unknown"])
def test_only_an_allowed_origin_is_answered_and_the_host_is_still_checked(serve, path):
    api = serve(allowed_origins=(ALLOWED,))
    assert api.get(path, headers={"Origin": ALLOWED}).headers["Access-Control-Allow-Origin"] == ALLOWED
    other = api.get(path, headers={"Origin": "http://app-localhost:5173"})
    assert (refusal(other), "Access-Control-Allow-Origin" in other.headers) == (
        (403, "forbidden_origin"),
        False,
    )
    assert refusal(api.get(path, headers={"Origin": ALLOWED, "Host": "evil.example"})) == (
        403,
        "forbidden_host",
    )


def test_a_preflight_needs_no_token_and_the_request_does(serve):
    stranger = serve(allowed_origins=(ALLOWED,), token="the-admin-token-0123456789").as_holder_of(None)
    asking = {
        "Origin": ALLOWED,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    assert stranger.options("/sessions", headers=asking).status_code == 204
    assert stranger.get(POLL, headers={"Origin": ALLOWED}).status_code == 401
