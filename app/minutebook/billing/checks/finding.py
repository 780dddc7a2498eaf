"""Find every check of a bill, for the timesheet, a closing, `doctor` and the page.

A sound bill has none, so each must be rare, and must go away when its cause does.
"""

from collections.abc import Iterator
from datetime import date

from minutebook.agents import AGENTS
from minutebook.billing.calculation.bill import Bill
from minutebook.billing.checks import of_lines
from minutebook.billing.checks.of_descriptions import names_another_client
from minutebook.billing.inputs import Inputs
from minutebook.billing.terms import Options, terms_for
from minutebook.common.clock import MINUTE, local_time
from minutebook.common.text import counted
from minutebook.common.values import DEFAULT_PERSON
from minutebook.models import Check
from minutebook.store.billing.gaps import MONTH, Gaps
from minutebook.store.ledger.machines import Machine
from minutebook.timeline.spans import Span, intersect, join, overlaps, subtract
from minutebook.timeline.work import Query, all_spans, group


def find_checks(bill: Bill, inputs: Inputs, gaps: Gaps, query: Query, options: Options) -> list[Check]:
    finder = _Finder(bill, inputs, gaps, query, options)
    # A member's lines have no money, and their query admits no other person's machine.
    return [
        *finder.of_machines(),
        *finder.expired(),
        *of_lines.unwatched_time(bill),
        *of_lines.unpriced_time(bill),
        *of_lines.no_currency(bill),
        *finder.ties(),
        *of_lines.late_time(bill),
        *of_lines.costly_shares(bill, inputs.clients),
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
            label = AGENTS[agent].label if agent in AGENTS else agent
            for start, end in holes:
                if days := self._open_days([(start, end)]):
                    message = (
                        f"{label} deletes old transcripts, and on {_name(machine)} "
                        f"may have deleted some of {_range(days)} before they were read. "
                        "Restore them and run `minutebook sync`, or add what is missing with "
                        "`minutebook correct add`. If nothing is, close with `--accept before_records`."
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
            others = sum(file.count for file in files) - 1
            more = f" That goes for {counted(others, 'more file')} too." if others else ""
            message = (
                f"The last sync of {_name(machine)} couldn't read {files[0].path}, so work may be missing: "
                f"{files[0].error.rstrip('.')}.{more} Put that right, and run `minutebook sync` there."
            )
            yield Check("unread_files", message, None, days[0], days[-1])

    def expired(self) -> Iterator[Check]:
        clients = self._inputs.clients
        for client, work in sorted(group(self._gaps.expired, clients.of_work).items()):
            terms = terms_for(client, clients.terms.get(client), Options(), self._query)
            days = self._open_days(all_spans(work), client) if self._client in (None, client) else []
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
