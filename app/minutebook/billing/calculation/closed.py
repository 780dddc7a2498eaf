"""What keeps a closed statement as it was: the work that it billed, its expired days, and its defaults."""

import copy
import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache, partial

from msgspec.structs import replace

from minutebook.billing.clients import Clients
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import BilledWork, Closed, Frozen, Line, minutes_of_lines
from minutebook.billing.terms import Options
from minutebook.common.values import MAX_GAP
from minutebook.models import Basis
from minutebook.timeline.minute_sets import MinuteSet, Span, overlaps, union
from minutebook.timeline.work import Work, group, save_minutes


def record_work(lines: Iterable[Line], inputs: Inputs) -> None:
    """Note in each line which minutes of which sessions it bills."""
    kept = [part for part in inputs.work if not part.ignored]
    by_client = group(kept, lambda part: (inputs.clients.of_work(part), part.person))
    for line in lines:
        billed = minutes_of_lines([line])
        own = by_client[line.row.client, line.row.person]
        by_session = group(own, lambda part: (part.session_id, part.first_project))
        line.work = []
        for (session_id, project), parts in by_session.items():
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
        return [piece for part in work for piece in self._divide(part)]

    def _divide(self, work: Work) -> Iterator[Work]:
        for line, billed in self._by_session.get((work.person, work.session_id), ()):
            client = line.row.client
            if billed.project in (work.first_project, work.root) and client != self._clients.assigned(work):
                inside, work = work.divide(MinuteSet.of(billed.spans))
                if inside.has_time:
                    yield replace(inside, billed_to=client)
        if work.has_time:
            yield work


# Any of a person's work can shape a line, by a share or an act. So each frozen line has a count of all of it,
# and a day that was swept is whole again once sync has brought that much back.


def count_evidence(frozen: Frozen, inputs: Inputs) -> None:
    reaches = _reaches(frozen)
    for line in frozen.lines:
        line.evidence = _evidence(inputs, line, reaches[line.row.date])


def expired_days(statement: Closed, inputs: Inputs, person: str) -> set[date]:
    swept = inputs.swept_time(person)
    if statement.span[0] - MAX_GAP >= max(swept.swept_before, swept.deleted_before):
        return set()

    reaches = _reaches(statement.frozen)
    supplements = [other for other in inputs.closed if other.row.supplements == statement.row.id]
    lines = [
        line
        for other in (statement, *supplements)
        for line in other.frozen.lines
        if line.row.person == person
    ]

    def is_whole(day: date) -> bool:
        own = [line for line in lines if line.row.date == day]
        return bool(own) and all(_evidence(inputs, line, reaches[day]) >= line.evidence for line in own)

    period = statement.frozen.period
    # What is kept of a day for the next one's sake may be all that it had. It is swept all the same.
    with_context = {period.dates[index] for index, _ in overlaps(period.days, swept.context)}
    return with_context | {
        day for day, (start, _) in reaches.items() if start < swept.deleted_before and not is_whole(day)
    }


def expired_minutes(statement: Closed, inputs: Inputs) -> int:
    """The most of its minutes that may have expired. Sync may have brought a part of a day back."""
    days_of = cache(partial(expired_days, statement, inputs))
    expired = 0
    for line in statement.frozen.lines:
        if line.row.date in days_of(line.row.person):
            swept = inputs.swept_time(line.row.person)
            end = max(swept.swept_before, swept.deleted_before)
            gone = sum(time.part * max(0, min(time.end, end) - time.start) for time in line.time)
            expired += max(0, round(gone) - (line.row.added_minutes or 0))
    return expired


def _reaches(frozen: Frozen) -> dict[date, Span]:
    """Each day with its margins, since work just outside it can give it a pause, or attend to it."""
    margin = max(frozen.terms.gap, frozen.terms.attention)
    return {day: (start - margin, end + margin) for day, (start, end) in frozen.period.by_date.items()}


def _evidence(inputs: Inputs, line: Line, span: Span) -> int:
    own = [part for part in inputs.work if part.person == line.row.person]
    count = sum(len(part.minutes.within(span)) for part in own if part.is_an_agents and not part.estimated)
    return count + (len(save_minutes(own).within(span)) if line.terms.basis == "focus" else 0)


# Those were the basis `active`, headless runs as attended, and no saves from an editor's history. Under
# today's, it would have changes and late time that no work of anybody's has caused.


def under_earlier_defaults(inputs: Inputs, options: Options) -> tuple[Inputs, Options]:
    on_focus_then = {
        each.row.client
        for each in inputs.closed
        if each.row.has_earlier_defaults and each.frozen.terms.basis == "focus"
    }

    def basis_then(client: str, basis: Basis) -> Basis:
        was_chosen = (
            client in {*inputs.unaffected.clients, *on_focus_then}
            or f"clients.{client}.basis" in inputs.set_by_hand
        )
        return "active" if basis == "focus" and not was_chosen else basis

    def with_basis_then(statement: Closed) -> Closed:
        terms = statement.frozen.terms
        terms = replace(terms, basis=basis_then(terms.client, terms.basis))
        return statement._replace(frozen=replace(statement.frozen, terms=terms))

    def was_read(part: Work) -> bool:
        return (
            not part.saves or part.by_heartbeats or (part.person, part.machine) in inputs.unaffected.machines
        )

    def as_judged(part: Work) -> Work:
        if not part.by_script or "scripted_runs" in inputs.set_by_hand:
            return part
        return replace(part, unattended=False, acts=part.script_prompts, by_script=False)

    clients = copy.copy(inputs.clients)
    clients.terms = {
        name: replace(terms, basis=basis_then(name, terms.basis)) for name, terms in clients.terms.items()
    }
    earlier = dataclasses.replace(
        inputs,
        clients=clients,
        closed=[*map(with_basis_then, inputs.closed)],
        evidence=[as_judged(part) for part in inputs.evidence if was_read(part)],
    )
    return earlier.with_corrections(inputs.corrections), replace(options, unassigned_basis="active")
