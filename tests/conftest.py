import json
import os
import shutil
from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from minutebook.cli.main import minutebook
from minutebook.config.settings import Settings
from minutebook.store.db.database import open_store
from tests.support.clock import FakeClock
from tests.support.ledger import LedgerProbe
from tests.support.postgresql import scratch_database
from tests.support.released import unpack_first_release
from tests.support.server import running_server, unused_url
from tests.support.stand_in import StandIn
from tests.support.transcripts import RECORDINGS

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

_CLEARED = (
    "XDG_",
    "MINUTEBOOK_",
    "CLAUDE_",
    "CODEX_",
    "GEMINI_",
    "QWEN_",
    "COPILOT_",
    "PI_",
    "OPENCODE_",
    "PG",
)

# Many tests start a process, and each would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_xdist_auto_num_workers():
    """More than there are cores, since many tests wait for a server or a browser."""
    return min((os.cpu_count() or 1) + 2, 12)


def pytest_generate_tests(metafunc):
    if (mark := metafunc.definition.get_closest_marker("databases")) and "database" in metafunc.fixturenames:
        metafunc.parametrize("database", mark.args, indirect=True)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test can reach the real home folder, the agents' folders or a proxy."""
    for name in list(os.environ):
        if name.startswith(_CLEARED) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("MINUTEBOOK_TIMEZONE", "UTC")
    return folder


@pytest.fixture
def recorded_home(home):
    shutil.copytree(RECORDINGS / "home", home, dirs_exist_ok=True)
    return home


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def clock():
    return FakeClock("2026-12-25T18:00:00Z")


@pytest.fixture
def sqlite_path(tmp_path):
    return tmp_path / "store" / "minutebook.db"


@pytest.fixture
def postgresql_url():
    with scratch_database() as url:
        yield url


@pytest.fixture
def database(request, sqlite_path):
    """SQLite, unless the test is marked `on_both_databases` or `on_postgresql`."""
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgresql_url")
    return str(sqlite_path)


@pytest.fixture
def settings(database):
    return Settings(database=database, timezone="UTC", machine="laptop")


@pytest.fixture
async def store(database):
    async with open_store(database) as opened:
        yield opened


@pytest.fixture
def ledger(store, settings, clock):
    return LedgerProbe(store, settings, clock)


@pytest.fixture
def serve(settings, clock):
    """Starts a real server with these settings changed, and returns an HTTP client for it."""
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(running_server(settings, clock, **changes))


@pytest.fixture
def api(serve):
    return serve()


@pytest.fixture
def cli(clock, database, monkeypatch):
    """Runs a command in this process. With `--json`, its parsed output is the result's `json`."""
    monkeypatch.setenv("MINUTEBOOK_DATABASE", database)

    def run(*arguments, exits=0, input=None):
        words = [str(each) for each in arguments]
        result = CliRunner().invoke(minutebook, words, obj=clock, input=input, catch_exceptions=False)
        assert exits in (None, result.exit_code), result.output
        result.json = json.loads(result.stdout) if "--json" in words and result.stdout else None
        return result

    return run


@pytest.fixture
def stand_in(monkeypatch):
    """Starts a `StandIn`. Its hooks reach no server, unless the test sets MINUTEBOOK_URL."""
    monkeypatch.setenv("MINUTEBOOK_URL", unused_url())
    started = []

    def start(*arguments, **options):
        started.append(StandIn(*arguments, **options))
        return started[-1]

    yield start
    for each in started:
        if each.process.returncode is None:
            each.kill()


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return unpack_first_release(tmp_path_factory.mktemp("released"))
