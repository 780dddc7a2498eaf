from decimal import Decimal

import pytest

from minutebook.config import paths
from minutebook.config.loading import load_settings
from minutebook.errors import BadSetting


def configure(text, encoding="utf-8"):
    paths.config_file().parent.mkdir(parents=True, exist_ok=True)
    paths.config_file().write_bytes(text.encode(encoding))


def test_a_flag_beats_the_environment_which_beats_the_file(monkeypatch):
    configure("gap_minutes = 1\nstale_minutes = 1\nretention_days = 1\n[clients.acme]\nrate = 99.10")
    monkeypatch.setenv("MINUTEBOOK_STALE_MINUTES", "2")
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "2")
    found = load_settings(retention_days="3", gap_minutes=None)
    assert (found.gap_minutes, found.stale_minutes, found.retention_days) == (1, 2, 3)
    assert found.clients["acme"].rate == Decimal("99.10")


def test_the_default_store_is_in_the_home_folder(home):
    assert load_settings().database.startswith(str(home))


def test_a_relative_store_in_the_file_is_beside_the_file():
    configure('database = "work.db"')
    assert load_settings().database == str(paths.config_file().with_name("work.db"))


def test_a_file_as_notepad_saves_it_reads_the_same():
    configure('person = "Zoë"\r\n\r\ntitles = false\r\n', "utf-8-sig")
    assert (load_settings().person, load_settings().titles) == ("Zoë", False)


def test_lists_and_switches_can_be_typed_in_the_environment(monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_UNTRUSTED_WORKSPACES", "/tmp/*, /mnt/*")
    monkeypatch.setenv("MINUTEBOOK_TITLES", "No")
    assert (load_settings().untrusted_workspaces, load_settings().titles) == (("/tmp/*", "/mnt/*"), False)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("gap = 5", "`gap`.*Did you mean `gap_minutes`"),
        ("gap_minutes = -1", "`gap_minutes` in .*config.toml"),
        ("gap_minutes = 1.5", "`gap_minutes`"),
        ('timezone = "Berlin"', "`timezone`.*IANA"),
        ('url = "localhost:4180"', "`url`"),
        ('token = "two words"', "`token`"),
        ('token = "a"\nread_token = "a"', "must differ"),
        ("[clients.acme]\nrates = 5", "`rates` in `clients.acme`.*Did you mean `rate`"),
        ('[clients.acme]\nrate = "90,50"', "`clients.acme.rate`.*An example is 95.50"),
        ("[clients.acme]\nrate = nan", "`clients.acme`.*`rate`"),
        ("gap_minutes: 5", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_setting_is_named(text, named):
    configure(text)
    with pytest.raises(BadSetting, match=named):
        load_settings()


def test_a_file_in_another_encoding_is_named():
    configure("titles = false", "utf-16")
    with pytest.raises(BadSetting, match=r"config\.toml is not UTF-8"):
        load_settings()


@pytest.mark.parametrize(
    ("variable", "named"),
    [
        ("RETENTION_DAY", "Did you mean MINUTEBOOK_RETENTION_DAYS"),
        ("TITLES", "in MINUTEBOOK_TITLES"),
        ("CONFIG", "read"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, variable, named):
    monkeypatch.setenv(f"MINUTEBOOK_{variable}", "/nowhere")
    with pytest.raises(BadSetting, match=named):
        load_settings()
