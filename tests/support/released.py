"""The releases' own code, from git, and the stores that they wrote."""

import asyncio
import io
import os
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import sqlalchemy

from minutebook.store.backups import writing
from minutebook.store.db import schema
from minutebook.store.db.engines import async_engine
from minutebook.store.db.location import Location
from tests.support.needs import need
from tests.support.server import COMMAND

FIRST_RELEASE = "cf9e7a7"
SECOND_RELEASE = "d6f1497"
THIRD_RELEASE = "ead28f4"
STORES = Path(__file__).parents[1] / "released"


def unpack_release(commit, folder):
    """Returns the folder to put on PYTHONPATH."""
    repository = Path(__file__).parents[2]
    archive = subprocess.run(
        ["git", "-C", repository, "archive", commit, "app", "migrations"], capture_output=True
    )
    need(archive.returncode == 0, "a clone with the project's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    (folder / "migrations").rename(folder / "app/minutebook_migrations")
    return str(folder / "app")


def run_released(app, *arguments, command=COMMAND, input=None):
    words = [*command, *map(str, arguments)]
    done = subprocess.run(
        words, env=os.environ | {"PYTHONPATH": app}, input=input, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def all_rows(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        names = [
            name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        return {
            name: sorted(connection.execute(f"SELECT * FROM {name}"), key=str)
            for name in names
            if name != "sqlite_sequence"
        }


async def _fill_postgresql(url, revision):
    source = sqlalchemy.create_engine(f"sqlite:///{STORES / revision}.sqlite", poolclass=sqlalchemy.NullPool)

    def fill(connection):
        with source.connect() as stored:
            schema._migrate(connection, revision)
            tables = sqlalchemy.MetaData()
            tables.reflect(stored, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                if rows := [row._asdict() for row in stored.execute(table.select())]:
                    connection.execute(table.insert(), rows)
                writing._advance_sequence(connection, table)

    engine = async_engine(Location.parse(url), "migrate", timeout=5)
    async with engine.begin() as connection:
        await connection.run_sync(fill)
    await engine.dispose()


def only_known(found, known):
    """`found`, without the fields that came later, and without the text that is for people."""
    if isinstance(known, dict):
        return {
            name: only_known(found[name], known[name])
            for name in known
            if not name.startswith(("notice", "markdown"))
        }
    if isinstance(known, list) and len(found) == len(known):
        return list(map(only_known, found, known))
    return found


def assert_same_answers(api, answers):
    """`api` must count scripted runs as attended, as those releases did."""
    clients = {client["name"] for client in api.get("/clients").json()["clients"]}
    for route, answer in answers.items():
        found = api.get(route).json()
        if route.startswith("/reports/timesheet") and "client=" not in route:
            # They showed work without a client by active minutes, and no setting brings that back.
            found, answer = (
                [row for row in each["rows"] if row["client"] in clients] for each in (found, answer)
            )
            assert answer
        assert only_known(found, answer) == only_known(answer, answer), route


def put_in_place(revision, database):
    """Make this database a store as the release of that format left it."""
    if "://" in database:
        asyncio.run(_fill_postgresql(database, revision))
    else:
        Path(database).parent.mkdir()
        shutil.copy(STORES / f"{revision}.sqlite", database)
