"""What would come out differently if a statement were closed today, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cache, partial

from minutebook.billing.calculation.bill import Bill, work_out
from minutebook.billing.calculation.closed import expired_days, under_earlier_defaults
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Line, add_up, as_number, exact_minutes, minutes_of_lines
from minutebook.billing.terms import Options
from minutebook.models import Change, StepKind
from minutebook.timeline.work import Query, group


def reasons(before: Sequence[Line], after: Sequence[Line], is_noted: bool, is_ignored: bool) -> list[str]:
    """Compare one day's frozen lines with those that it would have now."""
    if not after:
        return [
            "its work is now ignored" if is_ignored else "its work was purged, or now goes to another client"
        ]
    found = [*_in_the_work(before, after), *(_in_the_terms(before[0], after[0]) if before else ())]
    if not found and exact_minutes(before) != exact_minutes(after):
        found.append("work or acts nearby change its pauses")
    return [*found, "it has a new note"] if is_noted else found


def _in_the_work(before: Sequence[Line], after: Sequence[Line]) -> Iterator[str]:
    def growth(kind: StepKind) -> float:
        return round(_step(after, kind) - _step(before, kind), 6)

    if growth("worked") > 0:
        yield "work was moved here" if _moved_here(after) > _moved_here(before) else "work came late"
    if growth("worked") < 0:
        yield "work was moved away or purged"
    if growth("editor"):
        yield "editor time came late" if growth("editor") > 0 else "it has less editor time"
    if growth("ignored"):
        yield "work was ignored" if growth("ignored") < 0 else "work is no longer ignored"
    if growth("added"):
        yield "time was added" if growth("added") > 0 else "added time was taken back"
    old, new = _shared(before), _shared(after)
    if before and growth("shared"):
        for client in sorted(old.keys() | new.keys()):
            if new[client] != old[client]:
                more = "more" if new[client] > old[client] else "less"
                yield f"it shares {more} time with {client!r}"


def _in_the_terms(before: Line, after: Line) -> Iterator[str]:
    old, new = before.terms, after.terms
    day = after.row.date
    if (old.rate_on(day), old.currency) != (new.rate_on(day), new.currency):
        rate = " ".join(filter(None, [after.row.rate, after.row.currency]))
        yield f"the rate is now {rate}" if rate else "it has no rate now"
    if old.basis != new.basis:
        yield f"the basis is now {new.basis}"
    if old.round_to != new.round_to:
        yield f"it is now rounded to {new.round_to} min"
    if (old.gap, old.attention) != (new.gap, new.attention):
        yield "`gap_minutes` or `attention_minutes` has changed"


def _step(lines: Sequence[Line], kind: StepKind) -> float:
    explanations = filter(None, (line.row.explanation for line in lines))
    return sum(
        step.minutes for explanation in explanations for step in explanation.steps if step.kind == kind
    )


def _moved_here(lines: Sequence[Line]) -> int:
    explanations = filter(None, (line.row.explanation for line in lines))
    return sum(
        session.minutes for explanation in explanations for session in explanation.sessions if session.moved
    )


def _shared(lines: Sequence[Line]) -> Counter[str]:
    found = Counter[str]()
    for line in lines:
        found.update({shared.client: shared.minutes for shared in line.row.shared_with or ()})
    return found


def late_lines(statement: Closed, bill: Bill) -> list[Line]:
    """The time that has come since, on the frozen terms. `bill` is that of the statement's period."""
    return sorted(
        bill.late_lines.get(statement.original_id, ()), key=lambda line: (line.row.date, line.row.person)
    )


def rounding_surplus(statement: Closed, late: list[Line], inputs: Inputs) -> int:
    """The minutes that a supplement would bill only because it is rounded by itself."""
    before = _by_day(inputs.lines_of(statement))
    surplus = 0
    for line in late:
        together = [*before[line.row.date, line.row.person], line]
        extra = add_up(together).billed_minutes - line.terms.billed_minutes(exact_minutes(together))
        surplus += min(extra, line.row.billed_minutes)
    return surplus


def changes_of_each(statements: Sequence[Closed], query: Query, inputs: Inputs) -> dict[int, list[Change]]:
    """By id, the changes of statements that have the query's period."""
    bill = work_out(inputs, query, Options())
    return {statement.row.id: _changes(statement, inputs, query, bill) for statement in statements}


def _changes(statement: Closed, inputs: Inputs, query: Query, bill: Bill) -> list[Change]:
    """The days that would now differ. A statement and its supplements are compared as one."""
    before = _by_day(inputs.lines_of(statement))
    then, options = inputs, Options(statement.row.client)
    if statement.row.has_earlier_defaults:
        then, options = under_earlier_defaults(then, options)
    afresh = work_out(then, query, options, {statement.original_id}).lines
    after = _by_day(line for line in afresh if not line.row.statement)
    late = _by_day(late_lines(statement, bill))

    expired_days_of = cache(partial(expired_days, statement, inputs))
    found = []
    for key in sorted({*before, *after, *late}):
        day, person = key
        note = _new_note(before[key], after[key])
        if day in expired_days_of(person):
            # What is missing there has expired, which is no change.
            now, differs = [*before[key], *late[key]], False
        else:
            now, differs = after[key], note is not None or not _are_alike(before[key], after[key])
        if differs or late[key]:
            late_minutes = as_number(exact_minutes(late[key]))
            why = reasons(before[key], now, note is not None, _is_ignored(before[key], inputs))
            found.append(Change(day, person, add_up(before[key]), add_up(now), late_minutes, note, why))
    return found


def _by_day(lines: Iterable[Line]) -> defaultdict[tuple[date, str], list[Line]]:
    return group(lines, lambda line: (line.row.date, line.row.person))


def _is_ignored(frozen: list[Line], inputs: Inputs) -> bool:
    """Whether some of the work behind these lines is now ignored."""
    billed = minutes_of_lines(frozen)
    owners = {(line.row.client, line.row.person) for line in frozen}
    ignored = (part for part in inputs.work if part.ignored and (part.minutes | part.saves) & billed)
    return any((inputs.clients.of_work(part), part.person) in owners for part in ignored)


def _are_alike(before: list[Line], after: list[Line]) -> bool:
    """Whether both bill the same. A supplement is rounded by itself, so each side is priced as one line."""
    exact = exact_minutes(before)
    if exact != exact_minutes(after):
        return False
    if not exact:
        return True
    prices = set()
    for line in (before[0], after[0]):
        billed = line.terms.billed_minutes(exact)
        prices.add((billed, line.terms.amount(billed, line.row.date), line.row.currency))
    return len(prices) == 1


def _new_note(before: list[Line], after: list[Line]) -> str | None:
    """A note that was written since.

    A description that is made from titles changes often, and doesn't count.
    """
    frozen = {line.row.description for line in before}
    notes = (line.row.description for line in after if line.is_noted and line.row.description not in frozen)
    return next(notes, None) if before else None
