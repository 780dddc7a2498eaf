import asyncio
import gc
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings as hypothesis_settings
from sqlalchemy import Engine, event

from minutebook import asgi
from minutebook.cli.main import minutebook
from minutebook.config.settings import Settings
from minutebook.store.db.database import open_store
from tests.support import compiled_sql, effort, postgresql
from tests.support.clock import FakeClock
from tests.support.hosts import host_of
from tests.support.ledger import LedgerProbe
from tests.support.postgresql import scratch_database
from tests.support.released import FIRST_RELEASE, SECOND_RELEASE, THIRD_RELEASE, unpack_release
from tests.support.server import connect, running_server, under_uvicorn, unused_url
from tests.support.stand_in import StandIn
from tests.support.transcripts import RECORDINGS

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

_CLEARED = (
    "COLUMNS",
    "XDG_",
    "GIT_CONFIG_",
    "MINUTEBOOK_",
    "CLAUDE_",
    "CODEX_",
    "GEMINI_",
    "QWEN_",
    "COPILOT_",
    "PI_",
    "OPENCODE_",
    "KILO_",
    "CLINE_",
    "PG",
)

_ONLY_WITH_ALL = {
    Path(__file__).with_name(name) for name in ("dashboard", "faults", "fuzz", "released", "systems")
}

# Many tests start a process, and each would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_xdist_auto_num_workers():
    """More than there are cores, since many tests wait for a server or a browser."""
    return min((os.cpu_count() or 1) + 1, 12)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Also run the slow tests: see docs/development.md.")


def pytest_configure(config):
    effort.is_full = config.getoption("--all")
    compiled_sql.share_among_engines()


def pytest_collection_finish():
    # As the command does. Otherwise each collection goes through all that was imported.
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_ignore_collect(collection_path, config):
    return True if not config.getoption("--all") and collection_path in _ONLY_WITH_ALL else None


def pytest_generate_tests(metafunc):
    if (mark := metafunc.definition.get_closest_marker("databases")) and "database" in metafunc.fixturenames:
        metafunc.parametrize("database", mark.args, indirect=True)


def pytest_collection_modifyitems(config, items):
    """Leave out PostgreSQL's variants if there is none, and the tests that wait for `--all`."""
    has_postgresql = postgresql.SERVER or os.environ.get("REQUIRE_ALL_TESTS")

    def is_wanted(item):
        database = item.callspec.params.get("database") if hasattr(item, "callspec") else None
        if not has_postgresql and (database == "postgresql" or "postgresql_url" in item.fixturenames):
            return False
        return config.getoption("--all") or not item.get_closest_marker("slow")

    items[:] = filter(is_wanted, items)
    for item in items:
        # On a busy machine, a browser now and then loses a step. The summary counts each rerun.
        if "page" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))


def home_variables(folder):
    """Windows has its data folders in the registry, and the last two tell platformdirs to look elsewhere."""
    return {
        "HOME": str(folder),
        "USERPROFILE": str(folder),
        "WIN_PD_OVERRIDE_APPDATA": str(folder / "AppData/Roaming"),
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(folder / "AppData/Local"),
    }


@pytest.fixture(autouse=True, scope="session")
def home_between_tests(tmp_path_factory):
    """A thread that outlives its test must not find the real home folder either."""
    for name in [name for name in os.environ if name.startswith(_CLEARED) or name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update(home_variables(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test can reach the real home folder, the agents' folders or a proxy."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name, value in home_variables(folder).items():
        monkeypatch.setenv(name, value)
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


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    async def create(path):
        async with open_store(str(path)):
            return path

    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, create(tmp_path_factory.mktemp("empty") / "minutebook.db")).result()


@pytest.fixture
def create_store(database, empty_store):
    """Puts an empty SQLite store in place, if there is none. A copy is quicker than making the tables."""

    def create():
        if "://" not in database and not Path(database).parent.exists():
            Path(database).parent.mkdir(mode=0o700)
            shutil.copy(empty_store, database)

    return create


@pytest.fixture
async def store(database, create_store):
    create_store()
    async with open_store(database) as opened:
        yield opened


@pytest.fixture
def ledger(store, settings, clock):
    return LedgerProbe(store, settings, clock)


@pytest.fixture
def serve(settings, clock, create_store):
    """Starts a service with these settings changed, and returns an `Api` for it."""
    with ExitStack() as stack:

        def start(**changes):
            create_store()
            return stack.enter_context(running_server(settings, clock, **changes))

        yield start


@pytest.fixture
def api(serve):
    return serve()


@pytest.fixture
def hosted(request, settings, clock, create_store, monkeypatch):
    """A client for `create_app()`, or for the plugin within a `host`, under plain uvicorn."""
    create_store()
    monkeypatch.setattr(asgi, "system_clock", clock)
    options = {"sync": False, "database": settings.database, "machine": settings.machine}
    in_a_host = getattr(request, "param", "host") == "host"
    app = host_of(asgi.MinutebookPlugin(**options)) if in_a_host else asgi.create_app(**options)
    with under_uvicorn(app) as url, connect(url + "/activity" * in_a_host) as client:
        client.url = url + "/activity" * in_a_host
        yield client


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
    return unpack_release(FIRST_RELEASE, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="session")
def second_release(tmp_path_factory):
    return unpack_release(SECOND_RELEASE, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="session")
def third_release(tmp_path_factory):
    return unpack_release(THIRD_RELEASE, tmp_path_factory.mktemp("released"))


@pytest.fixture
def on_engines():
    """Listen to an event of every engine, until the test ends."""
    with ExitStack() as stack:

        def listen(name, listener):
            event.listen(Engine, name, listener)
            stack.callback(event.remove, Engine, name, listener)

        yield listen
