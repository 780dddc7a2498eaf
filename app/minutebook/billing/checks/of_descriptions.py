"""The check that no description tells a client of other work."""

import re
from collections import defaultdict
from collections.abc import Iterator
from shlex import quote

from minutebook.billing.calculation.bill import Bill
from minutebook.billing.checks.of_lines import check_of, open_lines
from minutebook.billing.clients import ANYONE
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Line
from minutebook.common.cancellation import until_cancelled
from minutebook.models import Check
from minutebook.timeline.corrections import ALL_TIME

# A shorter name, such as "A" or "IT", counts only in its own letter case.
_SHORTEST_IN_ANY_CASE = 3
_LEGAL_FORMS = [
    "ab",
    "ag",
    "aps",
    "as",
    "a/s",
    "bv",
    "co",
    "company",
    "corp",
    "corporation",
    "ek",
    "ev",
    "gbr",
    "gmbh",
    "inc",
    "incorporated",
    "kg",
    "kk",
    "limited",
    "llc",
    "llp",
    "lp",
    "ltd",
    "ltda",
    "mbh",
    "nv",
    "ohg",
    "oy",
    "plc",
    "pte",
    "pty",
    "pvt",
    "sa",
    "sarl",
    "sas",
    "se",
    "sl",
    "spa",
    "srl",
    "sro",
    "ug",
]


def names_another_client(bill: Bill, inputs: Inputs, for_member: bool) -> Iterator[Check]:
    clients = inputs.clients
    to_send = open_lines(
        bill.lines, lambda line: line.row.client in clients.terms and line.row.billed_minutes
    )
    owners = _owners(inputs, [line for _, lines in to_send for line in lines])
    if not owners:
        return
    # A member learns of no client that they don't work for.
    may_be_told = {line.row.client for line in bill.all_lines}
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
                if client not in owners[name] and (not for_member or owners[name] & may_be_told):
                    telling.setdefault(name, []).append(line)
        for name, own in sorted(telling.items()):
            days = ", ".join(dict.fromkeys(str(line.row.date) for line in own))
            message = (
                f"{client!r} would read another client's name or project, {name!r}, "
                f"in the description of {days}. Replace that with "
                f"`minutebook correct note --client {quote(client)} --date {own[0].row.date} --note TEXT`."
            )
            yield check_of("names_another_client", message, own)


def _owners(inputs: Inputs, lines: list[Line]) -> dict[str, set[str]]:
    """The clients' and projects' names that may be in these descriptions, each with whose it is."""
    clients = inputs.clients
    everything = "\n".join({line.row.description or "" for line in lines}).lower()
    owners = defaultdict[str, set[str]](set)
    for client in clients.terms:
        for name in {client, _without_legal_form(client)}:
            if name.lower() in everything:
                owners[name].add(client)

    ignored = {each.project for each in inputs.corrections if each.kind == "ignore" and each.span == ALL_TIME}
    for name in clients.known_projects():
        if name.lower() in everything:
            people = clients.people_of(name) or {ANYONE}
            owners[name] |= {name} if name in ignored else {clients.billed_as(name, who) for who in people}
    # Names that differ only in letter case match the same text.
    return {
        name: set().union(*(owners[other] for other in owners if other.lower() == name.lower()))
        for name in owners
    }


def _without_legal_form(client: str) -> str:
    """Such as "Acme" for "Acme GmbH & Co. KG"."""
    words = client.split()
    while len(words) > 1 and words[-1].strip(",()").replace(".", "").lower() in (*_LEGAL_FORMS, "&"):
        words.pop()
    return " ".join(words).rstrip(",") or client


def _as_group(name: str) -> str:
    flags = "" if len(name) >= _SHORTEST_IN_ANY_CASE else "-i"
    return f"((?{flags}:{re.escape(name)}))"
