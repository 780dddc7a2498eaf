import pytest


@pytest.fixture(autouse=True)
def processes_use_the_tests_store(home, database, monkeypatch):
    """Real processes have the real clock, so nothing may expire by it."""
    monkeypatch.setenv("MINUTEBOOK_DATABASE", database)
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "0")
