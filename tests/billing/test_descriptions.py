"""What a client may read of a day's work."""

import pytest

from tests.support.billing import correct, set_client, sheet, work
from tests.support.transcripts import append, claude_file, user


def description(api):
    [row] = sheet(api, client="Acme")["rows"]
    return row["description"]


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("Fix /Users/Nina Smith/clients/Beta Corp/app.py", "Fix app.py"),
        (r"Port C:\Users\Nina Smith\Beta\x.cs today", "Port x.cs today"),
        (r"Read \\office\share\Beta\x.cs", "Read x.cs"),
        ("Open file:///home/nina/clients/beta/x.html", "Open x.html"),
        ("Error in path:/home/nina/beta/x", "Error in path:x"),
        ("Copy ../beta/secret/x to $HOME/clients/beta/y", "Copy x to y"),
        ("Move ~/beta/a.py to /srv/beta/b.py", "Move a.py to b.py"),
        ("Run /review", "Run /review"),
        ("Tidy src/app/main.py and/or CI / CD", "Tidy src/app/main.py and/or CI / CD"),
        ("See https://example.com/a/b", "See https://example.com/a/b"),
    ],
)
def test_the_folders_are_taken_off_a_path(api, title, shown):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "10:01", title=title)
    assert description(api) == shown


@pytest.fixture
def api_with_a_session_that_began_elsewhere(api, cli):
    set_client(api, "Acme", projects=["/acme/*"])
    append(claude_file("s"), user("10:00", cwd="/beta/app"), user("10:30", cwd="/acme/old"))
    cli("sync")
    api.patch("/sessions/s", json={"title": "Layoffs"}).raise_for_status()
    return api


@pytest.mark.parametrize("is_a_client", [True, False])
@pytest.mark.parametrize(
    ("correction", "shown"),
    [
        (None, False),
        ({"kind": "move", "project": "/acme/old", "to": "/acme/new"}, False),
        ({"kind": "ignore", "project": "/beta/app"}, False),
        ({"kind": "move", "project": "/beta/app", "to": "Acme"}, True),
        ({"kind": "move", "session_id": "s", "to": "Acme"}, True),
    ],
)
def test_a_title_goes_only_to_the_client_that_has_the_sessions_beginning(
    api_with_a_session_that_began_elsewhere, is_a_client, correction, shown
):
    api = api_with_a_session_that_began_elsewhere
    if is_a_client:
        set_client(api, "Beta", projects=["/beta/*"])
    if correction:
        correct(api, **correction)
    assert ("Layoffs" in description(api)) is shown
