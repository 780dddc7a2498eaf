"""Saves and heartbeats from editors: storing and purging them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, partial
from itertools import product
from typing import Literal, TypeVar

from sqlalchemy import Connection, delete, exists, select

from minutebook.common.clock import DAY, MINUTE, SECOND
from minutebook.common.folders import project_folder
from minutebook.common.ids import digest
from minutebook.messages import Delivery, EditorTime, Receipt
from minutebook.store import former_names
from minutebook.store.db.sql import (
    KEYS,
    InBulk,
    add_bits,
    by_keys,
    chunks,
    find_or_add,
    is_among_keys,
    once_a_read,
    upsert,
)
from minutebook.store.db.tables import editor_minutes, editor_places, folders, purges, visits
from minutebook.store.ledger.folders import whole_map
from minutebook.timeline.projects import EditorNames, EditorPlace, Folder, person_of

T = TypeVar("T")

_THROUGH = select(purges.c.session_id, purges.c.through_minute).where(purges.c.session_id.in_(KEYS))


def purged_through(connection: Connection, subjects: Mapping[str, T]) -> dict[T, int]:
    """The last purged minute of each subject. One has several keys if its person was renamed."""
    found = sorted(by_keys(connection, _THROUGH, subjects), key=lambda row: row.through_minute)
    return {subjects[key]: minute for key, minute in found}


_PLACES = InBulk(
    select(*editor_places.c["id", *EditorPlace._fields]).where(is_among_keys(editor_places.c.id))
)
_ROOTS = InBulk(select(*editor_places.c["person", "machine", "project", "root"]).distinct())


def places(connection: Connection, ids: Iterable[int]) -> dict[int, EditorPlace]:
    return {place_id: EditorPlace(*fields) for place_id, *fields in _PLACES.by_keys(connection, ids)}


@once_a_read
def names(connection: Connection) -> EditorNames:
    """The projects of everyone's places. A branch has no say in that, and is left out."""
    found = [
        EditorPlace(person, machine, project, root, "", False)
        for person, machine, project, root in _ROOTS.rows(connection)
    ]
    return EditorNames(found, whole_map(connection))


def is_named_by(connection: Connection, folder: Folder) -> bool:
    """Whether some editor time there knows its project only from this folder of an agent's."""
    known = names(connection)
    for place in places_of(connection, person_of(folder.login)).values():
        root, naming = known.of(place)
        is_there = root in (project_folder(folder.path), folder.project)
        if is_there and place.project != folder.project and folder.project in naming.names:
            return True
    return False


def places_of(connection: Connection, person: str) -> dict[int, EditorPlace]:
    ids = connection.scalars(select(editor_places.c.id).where(editor_places.c.person == person))
    return places(connection, ids)


Skip = Literal["purged", "expired", "future"]


class Admission:
    """Tells which of a delivery's saves can't be stored."""

    def __init__(self, connection: Connection, delivery: Delivery, first_kept: int, now: int) -> None:
        names = {name for time in delivery.editor_time for name in (time.project, time.root)}
        people = former_names.all_of(connection, delivery.person)
        keys = {_purge_key(person, name): name for person in people for name in names}
        self._purged = purged_through(connection, keys)
        self._first_kept = first_kept
        self._last_kept = (now + DAY) // MINUTE

    def why_skipped(self, time: EditorTime, minute: int) -> Skip | None:
        if self._purged and minute <= max(
            self._purged.get(time.project, -1), self._purged.get(time.root, -1)
        ):
            return "purged"
        if minute < self._first_kept:
            return "expired"
        return "future" if minute > self._last_kept else None


def add(connection: Connection, delivery: Delivery, first_kept: int, now: int, receipt: Receipt) -> set[int]:
    """Store a delivery's editor time, and count the saves that can't be. Gives the minutes that are ahead."""
    admission = Admission(connection, delivery, first_kept, now)
    # The bits of the saves and of the labelled changes.
    seconds: defaultdict[tuple[EditorPlace, int], list[int]] = defaultdict(lambda: [0, 0])
    ahead = set()
    for time in delivery.editor_time:
        place = EditorPlace(
            delivery.person, delivery.machine, time.project, time.root, time.branch, time.by_heartbeats
        )
        for kind, instants in enumerate((time.saves, time.labelled)):
            for instant in instants:
                minute, rest = divmod(instant, MINUTE)
                match admission.why_skipped(time, minute):
                    case None:
                        seconds[place, minute][kind] |= 1 << rest // SECOND
                    case "purged":
                        receipt.skipped_purged += 1
                    case "expired":
                        receipt.skipped_expired += 1
                    case "future":
                        receipt.skipped_future += 1
                        ahead.add(minute)
    for known in _stored_with_a_branch(connection, seconds):
        del seconds[known]
    ids, _ = find_or_add(connection, editor_places, (place for place, _ in seconds))
    add_bits(
        connection, editor_minutes, [(minute, ids[place], *bits) for (place, minute), bits in seconds.items()]
    )
    return ahead


def _stored_with_a_branch(
    connection: Connection, new: Collection[tuple[EditorPlace, int]]
) -> set[tuple[EditorPlace, int]]:
    """Those of these minutes whose branch git has forgotten since they were stored."""
    without = {place for place, _ in new if not (place.branch or place.by_heartbeats)}
    found = set()
    for place in without:
        same = [editor_places.c[name] == value for name, value in place._asdict().items() if name != "branch"]
        stored = (
            select(editor_minutes.c.minute)
            .join_from(editor_minutes, editor_places)
            .where(*same, editor_places.c.branch != "")
        )
        found |= {(place, minute) for minute in connection.scalars(stored)}
    return found.intersection(new)


def purge(connection: Connection, person: str, project: str, now: int) -> int:
    """Erase a person's editor time in a project or a root, for good, and count its minutes."""
    known = names(connection)
    erased = {}
    for place_id, place in places_of(connection, person).items():
        root, naming = known.of(place)
        if project in (root, *naming.names):
            erased[place_id] = place
    minutes: set[int] = set()
    for ids in chunks(list(erased)):
        gone = delete(editor_minutes).where(editor_minutes.c.place_id.in_(ids))
        minutes.update(connection.scalars(gone.returning(editor_minutes.c.minute)))
        connection.execute(delete(editor_places).where(editor_places.c.id.in_(ids)))
    _erase_kept_folders(connection, person, project)
    spellings = {name for place in erased.values() for name in (project, place.project, place.root) if name}
    through = max([now // MINUTE, *minutes])
    upsert(
        connection,
        purges,
        [{"session_id": _purge_key(person, name), "through_minute": through} for name in spellings],
    )
    return len(minutes)


def purge_by_keys(connection: Connection, keys: Collection[str]) -> None:
    """Erase the editor time that these keys of another copy's purges stand for."""
    known = names(connection)
    names_of = cache(partial(former_names.all_of, connection))
    named = set()
    for place in places(connection, connection.scalars(select(editor_places.c.id))).values():
        root, naming = known.of(place)
        spellings = product(names_of(place.person), (place.project, place.root, *naming.names))
        if any(_purge_key(person, name) in keys for person, name in spellings):
            named.add((place.person, root))
    for person, root in named:
        purge(connection, person, root, now=0)


def _erase_kept_folders(connection: Connection, person: str, project: str) -> None:
    """Erase those that a session's purge had left, since they named this editor time."""
    is_visited = exists().where(visits.c.folder_id == folders.c.id)
    is_its = (folders.c.project == project) | (folders.c.path == project)
    kept = select(folders.c.id, folders.c.login).where(is_its, ~is_visited)
    for folder_id, login in connection.execute(kept).all():
        if person_of(login) == person:
            connection.execute(delete(folders).where(folders.c.id == folder_id))


def _purge_key(person: str, project: str) -> str:
    # No session's id has a space.
    return f"editor {digest((person, project))}"
