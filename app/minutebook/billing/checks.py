"""The checks of a bill, for the timesheet, a closing, `doctor` and the page. A sound bill has none."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from shlex import quote

from minutebook.agents import label_of
from minutebook.billing.calculation.bill import Bill
from minutebook.billing.clients import ANYONE, Clients
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Line, add_up, by_client, exact_minutes
from minutebook.billing.terms import Options, terms_for
from minutebook.common.cancellation import until_cancelled
from minutebook.common.clock import MINUTE, local_time
from minutebook.common.text import counted, duration
from minutebook.common.values import DEFAULT_PERSON
from minutebook.models import Budget, Check
from minutebook.store.billing.inputs import MONTH, Gaps
from minutebook.store.ledger.machines import Machine
from minutebook.timeline.corrections import ALL_TIME
from minutebook.timeline.minute_sets import Span, intersect, join, overlaps, subtract
from minutebook.timeline.work import Query, all_minutes, group

_NAMED_PROJECTS = 3
# In minutes, over the whole period.
_MUCH_UNWATCHED = 60
_MUCH_SHARED = 30


def check_of(code: str, message: str, lines: Sequence[Line]) -> Check:
    """A check on the client and the days of these lines."""
    days = [line.row.date for line in lines]
    return Check(code, message, lines[0].row.client, min(days), max(days))


def open_lines(lines: Iterable[Line], is_wanted: Callable[[Line], object]) -> list[tuple[str, list[Line]]]:
    """By client, the wanted lines that no statement has frozen."""
    return sorted(by_client(line for line in lines if not line.row.statement and is_wanted(line)).items())


def setting(client: str, flags: str) -> str:
    """The command that changes a client's terms."""
    return f"`minutebook client set {quote(client)} {flags}`"


def unwatched_time(bill: Bill) -> Iterator[Check]:
    billed = defaultdict[str, Counter[date]](Counter)
    for (client, person), presence in sorted(bill.presence.items()):
        days = +presence.unwatched
        if not presence.is_on_focus:
            billed[client] += days
        elif not presence.has_a_sign and days.total() >= _MUCH_UNWATCHED:
            who = "you" if person == DEFAULT_PERSON else repr(person)
            message = (
                f"Agents worked {duration(days.total())} for {client!r} with no prompt or save by {who}, so "
                'none of it is billed. Post what a person does with `"by": "person"`. If the client pays for '
                f"the agents' time, run {setting(client, '--basis active')}. For your own headless runs, "
                'set `scripted_runs = "attended"`.'
            )
            yield Check("unwatched_time", message, client, min(days), max(days))

    for client, days in billed.items():
        if days.total() >= _MUCH_UNWATCHED:
            message = (
                f"{duration(days.total())} billed to {client!r} was far from any prompt of yours. "
                f"To bill only your own time, run {setting(client, '--basis focus')}. "
                "Or leave that work out, with `minutebook correct ignore`."
            )
            yield Check("unwatched_time", message, client, min(days), max(days))


def unpriced_time(bill: Bill) -> Iterator[Check]:
    def lacks_a_rate(line: Line) -> bool:
        is_priced = line.terms.rates or line.terms.currency
        return bool(is_priced and line.row.billed_minutes and line.row.amount is None)

    for client, lines in open_lines(bill.lines, lacks_a_rate):
        first_rate = min(filter(None, (rate.since for rate in lines[0].terms.rates)), default=None)
        unpriced = duration(add_up(lines).billed_minutes)
        when = f" before {first_rate}" if first_rate else ""
        since = f" --from {lines[0].row.date}" if first_rate else ""
        message = (
            f"{client!r} has no rate{when}, so the total leaves out {unpriced}. "
            f"Run {setting(client, f'--rate AMOUNT{since}')}, with 0 if that time is free."
        )
        yield check_of("unpriced_time", message, lines)


def no_currency(bill: Bill) -> Iterator[Check]:
    for client, lines in open_lines(
        bill.lines, lambda line: Decimal(line.row.amount or 0) and not line.row.currency
    ):
        message = f"The amounts of {client!r} have no currency. Run {setting(client, '--currency CODE')}."
        yield check_of("no_currency", message, lines)


def over_budget(bill: Bill, budgets: Iterable[Budget]) -> Iterator[Check]:
    passed = [budget for budget in budgets if budget.billed_minutes > round(budget.hours * 60)]
    by_name = dict(open_lines(bill.lines, lambda line: line.row.billed_minutes)) if passed else {}
    for budget in passed:
        if lines := [
            line for line in by_name.get(budget.client, ()) if f"{line.row.date:%Y-%m}" == budget.month
        ]:
            yield budget_check(budget, lines)


def budget_check(budget: Budget, lines: Sequence[Line]) -> Check:
    over = duration(budget.billed_minutes - round(budget.hours * 60))
    message = (
        f"{budget.client!r} has {duration(budget.billed_minutes)} in {budget.month}, which is {over} over "
        "its budget. Close with `--write-down` or the button Write down, "
        f"or run {setting(budget.client, '--budget-hours N')}."
    )
    return check_of("over_budget", message, lines)


def late_time(bill: Bill) -> Iterator[Check]:
    for statement_id, lines in sorted(bill.late_lines.items()):
        if lines:
            late = duration(round(float(exact_minutes(lines)), 1))
            message = (
                f"{late} for {lines[0].row.client!r} came after statement {statement_id} was closed. "
                f"`minutebook statement supplement {statement_id}` bills it."
            )
            check = check_of("late_time", message, lines)
            check.statement = statement_id
            yield check


def costly_shares(bill: Bill, clients: Clients) -> Iterator[Check]:
    unassigned = bill.unassigned_projects.keys() - clients.terms.keys()

    def with_unassigned(line: Line) -> Counter[str]:
        shares = line.row.shared_with or ()
        return Counter({shared.client: shared.minutes for shared in shares if shared.client in unassigned})

    for client, lines in open_lines(bill.lines, lambda line: line.is_paying and with_unassigned(line)):
        minutes = sum(map(with_unassigned, lines), Counter[str]())
        if minutes.total() < _MUCH_SHARED:
            continue
        project = quote(minutes.most_common(1)[0][0])
        message = (
            f"{client!r} is billed less, since it shares {duration(minutes.total())} with work that "
            f"has no client: {largest(minutes)}. To bill that time in full, run "
            f"`minutebook correct ignore --project {project}`, or give that work a client."
        )
        yield check_of("unassigned", message, lines)


def largest(minutes_by_project: Counter[str]) -> str:
    names = sorted(minutes_by_project, key=lambda name: (-minutes_by_project[name], name))
    text = ", ".join(map(repr, names[:_NAMED_PROJECTS]))
    if len(names) > _NAMED_PROJECTS:
        text += f" and {len(names) - _NAMED_PROJECTS} more"
    return text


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


# A sound bill has none, so each must be rare, and must go away when its cause does.


def find_checks(bill: Bill, inputs: Inputs, gaps: Gaps, query: Query, options: Options) -> list[Check]:
    finder = _Finder(bill, inputs, gaps, query, options)
    # A member's lines have no money, and their query admits no other person's machine.
    return [
        *finder.of_machines(),
        *finder.expired(),
        *unwatched_time(bill),
        *unpriced_time(bill),
        *no_currency(bill),
        *finder.ties(),
        *late_time(bill),
        *costly_shares(bill, inputs.clients),
        *names_another_client(bill, inputs, options.for_member),
    ]


class _Finder:
    """The checks on time that a bill lacks. They concern days, and only those that are still open."""

    def __init__(self, bill: Bill, inputs: Inputs, gaps: Gaps, query: Query, options: Options) -> None:
        self._bill = bill
        self._inputs = inputs
        self._gaps = gaps
        self._query = query
        self._client = options.client

    def of_machines(self) -> Iterator[Check]:
        for machine in self._gaps.machines:
            yield from self._before_records(machine)
            yield from self._behind(machine)
            yield from self._unread_files(machine)
        days = self._open_days([self._query.period.span]) if self._gaps.never_delivered else []
        for person in self._gaps.never_delivered if days else ():
            message = (
                f"{person!r} has a token and no time at all, so their work may be missing. "
                "Run `minutebook sync` on their machine, or `minutebook token revoke` their token."
            )
            yield Check("machine_behind", message, None, days[0], days[-1])

    def _before_records(self, machine: Machine) -> Iterator[Check]:
        for agent, holes in sorted(machine.blind_spots.holes.items()):
            if self._query.filter.agent not in (None, agent):
                continue
            label = label_of(agent)
            for start, end in holes:
                if days := self._open_days([(start, end)]):
                    message = (
                        f"{label} deletes old transcripts, and on {_name(machine)} "
                        f"may have deleted some of {_range(days)} before they were read. "
                        "Restore them and run `minutebook sync`, or add what is missing with "
                        "`minutebook correct add`. Then, or if nothing is missing, close with "
                        "`--accept before_records`."
                    )
                    yield Check("before_records", message, None, days[0], days[-1])

    def _behind(self, machine: Machine) -> Iterator[Check]:
        end = min(self._query.period.span[1], self._gaps.now // MINUTE)
        if not machine.is_behind(end):
            return
        clients = self._inputs.clients
        worked_for = {
            clients.client_of(part.project, part.person) if self._client is None else clients.of_work(part)
            for part in (*self._inputs.work, *self._gaps.earlier_work)
            if (part.person, part.machine) == (machine.person, machine.name)
            and not part.ignored
            and part.minutes.within((end - MONTH, end))
        }
        if self._client is not None:
            worked_for &= {self._client}
        last_sync = machine.last_sync_at // MINUTE
        when = local_time(last_sync, self._query.period.zone)
        message = (
            f"The last sync of {_name(machine)} was at {when:%Y-%m-%d %H:%M}, "
            "so its later work is missing. Run `minutebook sync` there."
        )
        for client in sorted(worked_for, key=str):
            if days := self._open_days([(last_sync, end)], client):
                yield Check("machine_behind", message, client, days[0], days[-1])

    def _unread_files(self, machine: Machine) -> Iterator[Check]:
        files = [
            file
            for file in machine.blind_spots.unread
            if self._query.filter.agent in (None, file.agent) or file.agent is None
            if self._open_days([file.span])
        ]
        if files:
            days = self._open_days(join(file.span for file in files))
            others = max(sum(file.count for file in files) - 1, 0)
            more = f" That goes for {counted(others, 'more file')} too." if others else ""
            message = (
                f"The last sync of {_name(machine)} couldn't read {files[0].path}, so work may be missing: "
                f"{files[0].error.rstrip('.')}.{more} Put that right and run `minutebook sync` there, "
                "or add what is missing and close with `--accept unread_files`."
            )
            yield Check("unread_files", message, None, days[0], days[-1])

    def expired(self) -> Iterator[Check]:
        clients = self._inputs.clients
        for client, work in sorted(group(self._gaps.expired, clients.of_work).items()):
            terms = terms_for(client, clients.terms.get(client), Options(), self._query)
            days = (
                self._open_days(all_minutes(work).spans(), client) if self._client in (None, client) else []
            )
            each = [terms.of(person) for person in {part.person for part in work}]
            # Somebody without clients bills each project as its own.
            if clients.terms and not self._client:
                days = [day for day in days if any(own.is_paying_on(day) for own in each)]
            if days:
                message = (
                    f"Retention has taken work of {_range(days)} for {client!r}. "
                    "Raise `retention_days`, and `minutebook sync` brings back what transcripts hold. "
                    "Or `minutebook restore` a backup from before the sweep."
                )
                yield Check("expired", message, client, days[0], days[-1])

    def ties(self) -> Iterator[Check]:
        days_by_message: dict[str, list[date]] = {}
        for (project, person), tie in sorted(self._bill.ties.items()):
            clients = tie.clients if self._client is None else tie.clients & {self._client}
            open_days = {
                day for client in clients for day in self._open_days([self._query.period.span], client)
            }
            for line in self._bill.all_lines:
                if (line.row.client, line.row.person) == (project, person) and line.row.date in open_days:
                    days_by_message.setdefault(tie.message, []).append(line.row.date)
        for message, days in days_by_message.items():
            yield Check("tie", message, self._client, min(days), max(days))

    def _open_days(self, spans: list[Span], client: str | None = None) -> list[date]:
        """The range's days until today that these spans touch, and that are open for the client.

        Without a client, a day is open unless every paying client on the bill has closed it.
        """
        period = self._query.period
        asked = client or self._client
        paying = {line.row.client for line in self._bill.lines if line.is_paying}
        found: list[Span] = []
        for name in {asked} if asked else paying or {line.row.client for line in self._bill.lines} or {""}:
            closed = join(statement.span for statement in self._inputs.closed if statement.row.client == name)
            found += subtract(spans, closed)
        until_now = intersect(join(found), [(period.span[0], self._gaps.now // MINUTE + 1)])
        return sorted({period.dates[index] for index, _ in overlaps(period.days, until_now)})


def _name(machine: Machine) -> str:
    whose = "" if machine.person == DEFAULT_PERSON else f" of {machine.person!r}"
    return f"the machine {machine.name!r}{whose}"


def _range(days: list[date]) -> str:
    return str(days[0]) if len(days) == 1 else f"{days[0]} to {days[-1]}"
