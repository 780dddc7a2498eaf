from urllib.parse import urlsplit

import pytest

from minutebook.store.db import location
from tests.support.needs import not_on_windows
from tests.support.postgresql import execute
from tests.support.server import unused_url


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (
            "postgresql://ann:secret@{closed}/time",
            "postgresql://{closed}/time can't be opened: Connection refused",
        ),
        ("postgres://{closed}/time?password=se@cret", "postgres://{closed}/time can't be opened"),
        ("postgresql://ann:secret@127.0.0.1:port/time", "check its port"),
        pytest.param("postgresql://ann:secret@127.0.0.1:99999/time", "check its port", marks=not_on_windows),
        ("postgresql://ann:secret@{closed}/time?sslmode=yes", "`sslmode` parameter must be one of"),
        ("postgresql://ann:secretpassword=x@{closed}/time", "postgresql://{closed}/time can't be opened"),
        ("postgresql:/ann:secret@{closed}/time", "a URL that starts with postgresql://"),
        ("host=127.0.0.1 password=secret", "a URL that starts with postgresql://"),
        ("postgresql://ann:secret@{closed}/time?sslmode=verify-full", "root certificate file"),
        ("mysql://ann:secret@{closed}/time", "a URL that starts with postgresql://"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(cli, url, message):
    closed = urlsplit(unused_url()).netloc
    said = cli("report", "--database", url.format(closed=closed), exits=1).stderr
    assert (message.format(closed=closed) in said, "cret" in said) == (True, False), said


def test_a_password_that_was_not_escaped_is_hidden_too():
    assert str(location.Location.parse("postgresql://ann:p@s?s/w#d@db/time?sslmode=require")) == (
        "postgresql://db/time"
    )


def test_without_the_extra_the_message_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setattr(location, "find_spec", lambda _: None)
    assert "`postgresql` extra" in cli("report", "--database", "postgresql://127.0.0.1/time", exits=1).stderr


def test_what_postgresql_refuses_is_named(cli, postgresql_url):
    def said(url):
        return cli("report", "--database", url, exits=1).stderr

    assert 'typo" does not exist' in said(postgresql_url + "typo")
    assert "authentication failed" in said(postgresql_url.replace("@", "typo@"))
    assert "target attribute" in said(postgresql_url + "?target_session_attrs=standby")
    execute(postgresql_url, "CREATE TABLE recipes (name text)")
    assert "another program's database" in said(postgresql_url)
    execute(postgresql_url, "DROP TABLE recipes")
    cli("sweep", "--database", postgresql_url)
    execute(postgresql_url, "UPDATE alembic_version SET version_num = '9999'")
    assert "newer version" in said(postgresql_url)
