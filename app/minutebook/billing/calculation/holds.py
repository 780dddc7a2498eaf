"""The days that the sweep must leave, since somebody can still be billed for their minutes."""

from collections import defaultdict
from collections.abc import Collection

from minutebook.billing.calculation.bill import work_out
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Line
from minutebook.billing.terms import Options, terms_for
from minutebook.timeline.work import Query


def holds(inputs: Inputs, query: Query) -> dict[str, dict[str, int]]:
    """By person and client, the first minute that a closing or a supplement would bill at a rate above 0."""
    options = Options(only_sums=True)
    bill = work_out(inputs, query, options)

    def payers(line: Line) -> Collection[str]:
        # A project that several clients match is billed as soon as one of them is chosen.
        tie = bill.ties.get((line.row.client, line.row.person))
        candidates = (
            [terms_for(name, inputs.clients.terms[name], options, query) for name in tie.clients]
            if tie
            else []
        )
        return [
            terms.client
            for terms in (line.terms, *candidates)
            if terms.of(line.row.person).rate_on(line.row.date)
        ]

    found: defaultdict[str, dict[str, int]] = defaultdict(dict)
    open_lines = [line for line in bill.lines if not line.row.statement]
    for line in (*open_lines, *(line for late in bill.late_lines.values() for line in late)):
        if _rests_on_minutes(line):
            own = found[line.row.person]
            for client in payers(line):
                own[client] = min(line.first_minute, own.get(client, line.first_minute))
    return {person: own for person, own in found.items() if own}


def _rests_on_minutes(line: Line) -> bool:
    """Whether it bills anything, and isn't only added time. That is never swept."""
    exact = line.exact
    return exact > 0 and (exact > (line.row.added_minutes or 0) or line.row.active_minutes > 0)
