import itertools
import random

import pytest

from minutebook.catalog import paging
from minutebook.common.clock import DAY
from minutebook.common.folders import workspace_id
from minutebook.store.catalog import listing, organizing, search
from minutebook.store.catalog.listing import Selection
from minutebook.store.catalog.search import Search
from minutebook.store.db import tables
from minutebook.store.db.database import open_store
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.store.reports import requests
from tests.support import effort
from tests.support.postgresql import on_both_databases

pytestmark = [pytest.mark.anyio, on_both_databases]


def selections(group_id):
    """Every combination of filters with `--all`, and else every fifth."""
    return itertools.islice(every_selection(group_id), 0, None, 1 if effort.is_full else 5)


def every_selection(group_id):
    views = [{}, {"parent_session_id": "p"}]
    views += [{"organized": True, "group": each} for each in (None, "pinned", "ungrouped", group_id)]
    sources = [
        {},
        {"source_type": "default"},
        {"source_type": "app"},
        {"source_type": "app", "source_id": "1"},
    ]
    others = [{}, {"archived": True}, {"by_creation": True}, {"agent": "codex"}]
    others += [
        {"agent": "codex", "by_creation": True},
        {"person": "me"},
        {"person": "me", "by_creation": True},
    ]
    for place, view, source, other in itertools.product([None, workspace_id("/a")], views, sources, others):
        yield Selection(workspace_id=place, **view, **source, **other)
    searches = [Search(("s1",)), Search(project="/a"), Search(("s",), span=(0, 1))]
    for place, view, other, wanted in itertools.product([None, workspace_id("/a")], views, others, searches):
        yield Selection(workspace_id=place, **view, **other, search=wanted)


def walk(connection, selection, size):
    ids, cursor = [], None
    while True:
        page = paging.page(connection, selection, {}, size, cursor)
        ids += [row.session_id for row in page.sessions]
        if page.next_cursor is None:
            return ids
        cursor = paging.read_cursor(page.next_cursor, selection)


@pytest.mark.slow
@pytest.mark.parametrize("backwards", [False, True])
async def test_each_listing_querys_plan_is_an_index_range_with_no_sort(sqlite_path, backwards):
    def remake_indexes(connection):
        """Between two plans of one cost, SQLite goes by the order in which the indexes were made."""
        for index in sorted(tables.sessions.indexes, key=lambda each: each.name, reverse=backwards):
            index.drop(connection)
            index.create(connection)

    def check(connection):
        for selection, after in itertools.product(selections("g"), [None, False, True]):
            leaders = list(listing._indexed_filters(selection)) or [None]
            for statement in listing.ranges(selection, after, dice.choice(leaders)):
                compiled = (
                    statement.limit(21).compile(connection).construct_expanded_state({"at": 5, "id": "s"})
                )
                plan = connection.exec_driver_sql(
                    f"EXPLAIN QUERY PLAN {compiled.statement}", compiled.positional_parameters
                )
                step, *subquery = [row[-1] for row in plan]
                assert not any("SCAN" in each or "TEMP" in each for each in subquery), (selection, step)
                if tables.IS_LONG_LIVED in compiled.statement:
                    assert "ix_sessions_long_lived" in step, (selection, step)
                assert step.startswith("SEARCH sessions USING INDEX"), (selection, step)
                assert not after or "<?" in step, (selection, step)
                if "pinned_at IS NOT NULL" in compiled.statement:
                    assert "ix_sessions_pinned" in step, (selection, step)
                used.add(step.split()[4])

    used = set()
    dice = random.Random(1)
    async with open_store(str(sqlite_path)) as store:
        await store.write(remake_indexes)
        await store.read(check)
    # An index that no query uses only slows the writes down.
    for_reports = {"ix_sessions_fallback", "ix_sessions_origin", "ix_sessions_project"}
    assert {index.name for index in tables.sessions.indexes} - used == for_reports


async def test_the_forks_of_a_session_are_found_by_an_index(sqlite_path):
    def plan(connection):
        compiled = requests._FORKS.compile(connection).construct_expanded_state({"keys": ["a", "b"]})
        explained = f"EXPLAIN QUERY PLAN {compiled.statement}"
        return [row[-1] for row in connection.exec_driver_sql(explained, compiled.positional_parameters)]

    async with open_store(str(sqlite_path)) as store:
        assert await store.read(plan) == ["SEARCH sessions USING INDEX ix_sessions_origin (origin_id=?)"]


async def test_200_sessions_with_one_timestamp_page_completely(store):
    ids = [f"{'aB_-.:9'[number % 7]}{number}" for number in range(200)]

    def fill(connection):
        rows = Rows(connection)
        for session_id in ids:
            rows.add(SessionRow.new(session_id, "/a", "claude", "laptop", "me", 1000))
        rows.save()

    await store.write(fill)
    assert await store.read(walk, Selection(), 7) == sorted(ids)
    assert await store.read(walk, Selection(organized=True), 7) == sorted(ids)
    assert await store.read(walk, Selection(by_creation=True), 7) == ids[::-1]


@pytest.mark.slow
async def test_sql_and_python_agree_on_every_filter(store, monkeypatch):
    monkeypatch.setattr(search, "_RARE", 65)  # some of the searches find more than that, and some fewer
    group = await store.write(organizing.create_group, "/a", "Group", "red", 1)

    def fill(connection):
        pick, rows, made = random.Random(1).choice, Rows(connection), []
        for number in range(150):
            row = SessionRow.new(
                f"s{number}",
                pick(["/a", "/b"]),
                pick(["claude", "codex"]),
                "m",
                pick(["me", "me", "bob"]),
                pick(range(9)),
            )
            row.shelf, row.pinned_at, row.color = (
                pick([0, 0, 0, 1, 2]),
                pick([None, 1]),
                pick([None, None, "red"]),
            )
            row.group_id, row.parent_session_id = pick([None, group.id]), pick([None, "p"])
            row.source_type, row.source_id = (
                pick([None, "default", "qwen-live", "app", "app"]),
                pick([None, "1"]),
            )
            row.updated_at += pick([0, 0, 2 * DAY])
            made.append(rows.add(row))
        rows.save()
        return made

    made = await store.write(fill)
    for selection in selections(group.id):

        def order(row, selection=selection):
            pinned = selection.organized and row.pinned_at
            return (-row.key,) if selection.by_creation else (not pinned, -row.updated_at, row.id)

        expected = [row.id for row in sorted(filter(selection.admits, made), key=order)]
        assert await store.read(walk, selection, 15) == expected, selection


async def test_of_two_filters_the_narrower_one_is_walked(store):
    def fill(connection):
        rows = Rows(connection)
        for number in range(30):
            rows.add(SessionRow.new(f"s{number}", "/a" if number else "/b", "claude", "laptop", "me", 1))
        rows.save()

    await store.write(fill)
    for folder, agent, narrower in (("/a", "codex", "agent"), ("/b", "claude", "workspace_id")):
        selection = Selection(workspace_id=workspace_id(folder), agent=agent)
        assert await store.read(listing._narrowest, selection) == narrower


async def test_of_two_filters_a_page_walks_the_one_with_fewer_rows(store):
    def fill(connection):
        rows = Rows(connection)
        for number in range(9):
            rows.add(SessionRow.new(f"s{number}", "/a" if number else "/b", "claude", "laptop", "me", 1000))
        rows.save()

    await store.write(fill)
    cases = [("/a", "nobody", "agent"), ("/b", "claude", "workspace_id")]
    for folder, agent, narrowest in cases:
        selection = Selection(workspace_id=workspace_id(folder), agent=agent)
        assert await store.read(listing._narrowest, selection) == narrowest
