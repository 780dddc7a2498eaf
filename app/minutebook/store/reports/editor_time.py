"""Read editor time as the timeline's input. Whose a save was is judged here, on every reading."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Connection, bindparam, select

from minutebook.common.cancellation import until_cancelled
from minutebook.common.clock import MINUTES_A_DAY
from minutebook.store.db.sql import KEYS, InBulk, by_keys, is_among
from minutebook.store.db.tables import editor_minutes, editor_places, sessions
from minutebook.store.ledger import editor_time
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, Span, union
from minutebook.timeline.work import Work, all_minutes, group

# They change files through VS Code, whose history may then take that for the person's save.
_AGENTS_IN_EDITORS = ("copilot-chat", "cline", "cursor", "kilo")
_IN_TERMINALS = select(sessions.c.id).where(sessions.c.id.in_(KEYS), sessions.c.in_terminal)
_IN_TIME = select(editor_minutes).where(
    editor_minutes.c.minute.between(bindparam("first"), bindparam("last"))
)
_OWN_PLACES = select(editor_places.c.id).where(editor_places.c.person == bindparam("person"))
_OF_EVERYONE = InBulk(_IN_TIME)
_OF_PERSON = InBulk(_IN_TIME.where(is_among(editor_minutes.c.place_id, _OWN_PLACES)))
_WHOLE_MINUTE = 2**60 - 1
# A place may be in use for years. Its time comes in pieces of this length, so that each is quick to correct.
_PIECE = 7 * MINUTES_A_DAY


def between(
    connection: Connection, span: Span, people: Collection[str] | None, by_agents: Sequence[Work]
) -> Iterator[Work]:
    ends = {"first": span[0], "last": span[1] - 1}
    if people is None:
        rows = _OF_EVERYONE.rows(connection, **ends)
    else:
        rows = [row for person in people for row in _OF_PERSON.rows(connection, person=person, **ends)]
    if not rows:
        return
    places = editor_time.places(connection, {place_id for _, place_id, _, _ in rows})
    # By login, root and minute, a bit for each second.
    doubtful: defaultdict[tuple[str, str, int], int] = defaultdict(int)
    for minute, place_id, _, labelled in rows:
        if labelled:
            for offset, seconds in _within_a_minute_of(labelled):
                doubtful[places[place_id].login, places[place_id].root, minute + offset] |= seconds
    saved = defaultdict(list)
    for minute, place_id, saves, _ in rows:
        place = places[place_id]
        if place.by_heartbeats or saves & ~doubtful.get((place.login, place.root, minute), 0):
            saved[place_id, minute // _PIECE].append(MinuteSet(minute, 1))

    names = editor_time.names(connection)
    may_edit = [part for part in by_agents if part.agent in _AGENTS_IN_EDITORS and not part.estimated]
    in_terminals = {
        row.id for row in by_keys(connection, _IN_TERMINALS, {part.session_id for part in may_edit})
    }
    editing = group(
        (part for part in may_edit if part.session_id not in in_terminals),
        lambda part: (part.person, part.machine, part.project),
    )
    near_agents = {key: all_minutes(own).widened(1) for key, own in editing.items()}
    for (place_id, _), each_minute in until_cancelled(saved.items()):
        place = places[place_id]
        root, naming = names.of(place)
        for project, saves in naming.split(union(each_minute)).items():
            if not place.by_heartbeats:
                saves -= near_agents.get((place.person, place.machine, project), NO_MINUTES)
            if saves:
                yield Work(
                    machine=place.machine,
                    person=place.person,
                    project=project,
                    root=root,
                    branch=place.branch,
                    saves=saves,
                    by_heartbeats=bool(place.by_heartbeats),
                )


def _within_a_minute_of(seconds: int) -> list[tuple[int, int]]:
    """The seconds that are so near to one of these, in the minute before, the same one and the one after."""
    from_first = -(seconds & -seconds) & _WHOLE_MINUTE
    until_last = 2 ** seconds.bit_length() - 1
    return [(-1, from_first), (0, _WHOLE_MINUTE), (1, until_last)]
