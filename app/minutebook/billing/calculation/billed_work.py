"""Work that a statement has billed stays with that statement's client, whichever its project has later."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from minutebook.billing.clients import Clients
from minutebook.billing.records import BilledWork, Closed, Line
from minutebook.timeline.minute_sets import MinuteSet, union
from minutebook.timeline.spans import join
from minutebook.timeline.work import Work, group


def record_work(lines: Iterable[Line], work: Sequence[Work], clients: Clients) -> None:
    """Note in each line which minutes of which sessions it bills."""
    by_client = group(
        (part for part in work if not part.ignored), lambda part: (clients.of_work(part), part.person)
    )
    for line in lines:
        billed = MinuteSet.of(join((time.start, time.end) for time in line.time))
        own = by_client[line.row.client, line.row.person]
        line.work = []
        for (session_id, project), parts in group(
            own, lambda part: (part.session_id, _first_project(part))
        ).items():
            if minutes := union([part.every_minute & billed for part in parts]):
                line.work.append(BilledWork(session_id, project, minutes.spans()))


class Billings:
    """What some statements have billed, by person and session."""

    def __init__(self, closed: Iterable[Closed], clients: Clients) -> None:
        self._clients = clients
        self._by_session: defaultdict[tuple[str, str], list[tuple[Line, BilledWork]]] = defaultdict(list)
        for statement in closed:
            for line in statement.frozen.lines:
                for billed in line.work:
                    self._by_session[line.row.person, billed.session_id].append((line, billed))

    def marked(self, work: Iterable[Work]) -> list[Work]:
        """The work, with `billed_to` on each part that a client was billed and wouldn't get now."""
        return [
            piece
            for part in work
            for piece in _divide(
                part, self._by_session.get((part.person, part.session_id), ()), self._clients
            )
        ]


def _divide(work: Work, billings: Iterable[tuple[Line, BilledWork]], clients: Clients) -> Iterator[Work]:
    for line, billed in billings:
        if billed.project in (_first_project(work), work.root) and line.row.client != clients.assigned(work):
            inside, work = work.divide(MinuteSet.of(billed.spans))
            if inside.has_time:
                yield replace(inside, billed_to=line.row.client)
    if work.has_time:
        yield work


def _first_project(work: Work) -> str:
    return work.moved_from or work.project
