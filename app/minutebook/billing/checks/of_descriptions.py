"""The check that no description tells a client of another."""

import re
from collections.abc import Iterator

from minutebook.billing.calculation.bill import Bill
from minutebook.billing.checks.of_lines import check_of, open_lines
from minutebook.billing.clients import ANYONE, Clients
from minutebook.billing.records import Line
from minutebook.common.cancellation import until_cancelled
from minutebook.models import Check

# A shorter name, such as "A" or "IT", counts only in its own letter case.
_SHORTEST_IN_ANY_CASE = 3


def names_another_client(bill: Bill, clients: Clients, for_member: bool) -> Iterator[Check]:
    to_send = open_lines(
        bill.lines, lambda line: line.row.client in clients.terms and line.row.billed_minutes
    )
    owners = _owners(clients, [line for _, lines in to_send for line in lines])
    if not owners:
        return
    # A member learns of no client that they don't work for.
    may_be_told = {line.row.client for line in bill.all_lines} if for_member else clients.terms.keys()
    # The longest first, so that "Acme GmbH" isn't taken for "Acme".
    names = sorted(owners, key=len, reverse=True)
    pattern = re.compile(f"(?<![a-z0-9])(?:{'|'.join(map(_as_group, names))})(?![a-z0-9])", re.IGNORECASE)
    for client, lines in until_cancelled(to_send):
        telling: dict[str, list[Line]] = {}
        for line in lines:
            found = {
                names[(match.lastindex or 0) - 1] for match in pattern.finditer(line.row.description or "")
            }
            for name in found:
                if client not in owners[name] and owners[name] & may_be_told:
                    telling.setdefault(name, []).append(line)
        for name, own in sorted(telling.items()):
            days = ", ".join(dict.fromkeys(str(line.row.date) for line in own))
            message = (
                f"{client!r} would read another client's name or project, {name!r}, "
                f"in the description of {days}. Write a note in its place."
            )
            yield check_of("names_another_client", message, own)


def _owners(clients: Clients, lines: list[Line]) -> dict[str, set[str]]:
    """The clients' names and projects that may be in these descriptions, each with whose it is."""
    everything = "\n".join({line.row.description or "" for line in lines}).lower()
    owners: dict[str, set[str]] = {}
    for name in (*clients.terms, *clients.known_projects()):
        if name.lower() in everything:
            found = (clients.client_of(name, person) for person in clients.people_of(name) or {ANYONE})
            if its := set(filter(None, found)):
                owners[name] = its
    # Names that differ only in letter case match the same text.
    return {
        name: set().union(*(owners[other] for other in owners if other.lower() == name.lower()))
        for name in owners
    }


def _as_group(name: str) -> str:
    flags = "" if len(name) >= _SHORTEST_IN_ANY_CASE else "-i"
    return f"((?{flags}:{re.escape(name)}))"
