"""Why a closed day would now come out differently."""

from collections import Counter
from collections.abc import Iterator, Sequence

from minutebook.billing.records import Line, exact_minutes
from minutebook.models import StepKind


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
