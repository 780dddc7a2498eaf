"""`minutebook client` and `minutebook projects`."""

from datetime import date
from decimal import Decimal
from typing import Any, get_args

import click
from msgspec import UNSET
from msgspec.structs import replace

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.options import ChosenRange, date_option
from minutebook.cli.output import TableRow
from minutebook.common.text import duration
from minutebook.common.values import MAX_ROUNDING
from minutebook.errors import MinutebookError
from minutebook.models import Basis, ClientInfo, ClientTerms, ProjectInfo, Rate
from minutebook.models.billing import NEW_CLIENT


@click.group()
def client() -> None:
    """Set up the clients that you bill."""


@client.command("set")
@click.argument("name")
@click.option(
    "--project", "projects", multiple=True, metavar="GLOB", help="Add a project, or a glob such as 'acme/*'."
)
@click.option("--drop-project", "dropped", multiple=True, metavar="GLOB", help="Take one away.")
@click.option(
    "--basis",
    type=options.choice(*get_args(Basis)),
    help="focus, the default, bills your own time, attended the agents' near your prompts, "
    "active all their minutes, and blocks their pauses too.",
)
@click.option(
    "--round",
    "round_to",
    type=click.IntRange(1, MAX_ROUNDING),
    metavar="N",
    help="Round each day up to N minutes.",
)
@click.option("--currency", help="Such as EUR.")
@click.option(
    "--rate", type=options.amount, metavar="AMOUNT", help="For an hour. A new one counts from today."
)
@click.option("--person", metavar="NAME", help="Whose rate it is. Theirs beats the one for everyone.")
@click.option("--drop-rates", is_flag=True, help="Take away that person's rates, or else those for everyone.")
@date_option("--from", "since", help="The day from which the rate counts.")
@click.option(
    "--always", is_flag=True, help="The rate replaces its earlier ones, for every day that is open."
)
@click.option(
    "--ticket-key",
    "ticket_keys",
    multiple=True,
    metavar="KEY",
    help="Such as ACME, to find acme-123 in a branch. These replace the earlier ones; '' clears them.",
)
@click.option(
    "--budget-hours", type=click.FloatRange(0), metavar="N", help="For a calendar month; 0 clears it."
)
@click.option("--locale", help="Of the client's copy, such as de_DE.")
@click.option("--address", help="For the client's copy. It may have several lines.")
@click.option("--reference", help="For the client's copy, such as an order number.")
@with_backend()
def set_client(
    backend: Backend,
    name: str,
    projects: tuple[str, ...],
    dropped: tuple[str, ...],
    rate: Decimal | None,
    person: str | None,
    drop_rates: bool,
    since: date | None,
    always: bool,
    as_json: bool,
    **changes: Any,
) -> None:
    """Store a client, or change one. What isn't given stays as it is."""
    if (since or always) and (rate is None or (since and always)):
        raise click.UsageError("--rate takes either --from or --always, and both need it.")
    if person is not None and rate is None and not drop_rates:
        raise click.UsageError("--person needs --rate or --drop-rates.")
    info = next((info for info in backend.clients() if info.name == name), None)
    known = info or ClientTerms()
    if unknown := set(dropped) - set(known.projects):
        raise click.UsageError(f"{name!r} doesn't have the project {unknown.pop()!r}.")
    fields = {field: getattr(known, field) for field in ClientTerms.__struct_fields__}
    fields |= {field: value for field, value in changes.items() if value not in (None, ())}
    fields = {field: None if value is UNSET else value for field, value in fields.items()}
    fields["ticket_keys"] = list(filter(None, fields["ticket_keys"] or ()))
    fields["budget_hours"] = fields["budget_hours"] or None
    fields["currency"] = fields["currency"] or None
    fields["projects"] = [glob for glob in (*known.projects, *projects) if glob not in dropped]
    terms = options.checked(fields, ClientTerms)
    theirs = [each for each in terms.rates if (each.person or "").casefold() == (person or "").casefold()]
    if drop_rates:
        terms = replace(terms, rates=[each for each in terms.rates if each not in theirs])
        theirs = []
    if rate is not None:
        today = backend.today()
        others = [each for each in terms.rates if each not in theirs]
        earlier = [] if always else theirs
        terms = replace(
            terms, rates=[*others, *_with_rate(earlier, Rate(rate, since, person or None), today)]
        )
    try:
        stored = backend.set_client(
            name,
            terms,
            strict=not always or len(theirs) < len(known.rates),
            version=info.version if info else NEW_CLIENT,
        )
    except MinutebookError as error:
        if error.code != "mixed_currencies":
            raise
        raise click.UsageError(f"{error} `--rate AMOUNT --always` does that.") from None
    if as_json:
        output.print_json(stored)
    else:
        _print([stored])
    if rate is not None and theirs and not (since or always) and stored.rates != known.rates:
        output.warn(
            "The new rate counts from today, and earlier days keep theirs. "
            "To correct every open day, add `--always`, or give `--from DATE`."
        )
    output.warn(*stored.notices)


def _with_rate(rates: list[Rate], new: Rate, today: date) -> list[Rate]:
    """A first rate counts for the past too. A later one must not reprice it by accident."""
    if rates and new.since is None:
        begun = [known for known in rates if known.since is None or known.since <= today]
        if begun and begun[-1].rate == new.rate:
            return rates
        new = replace(new, since=today)
    return [*(known for known in rates if known.since != new.since), new]


@client.command("rename")
@click.argument("old")
@click.argument("new")
@with_backend()
def rename_client(backend: Backend, old: str, new: str, as_json: bool) -> None:
    """Rename a client. Its statements, notes and added time go along, and sent copies stay as they are."""
    renamed = backend.rename_client(old, new)
    if as_json:
        output.print_json(renamed)
    else:
        _print([renamed])


@client.command("remove")
@click.argument("name")
@with_backend()
def remove_client(backend: Backend, name: str, as_json: bool) -> None:
    """Remove a stored client. Its statements stay."""
    removed = backend.remove_client(name)
    successor = " The one in the settings counts again." if removed.hides_config else ""
    output.show(as_json, removed, f"Removed {name!r}.{successor}")


@client.command("list")
@with_backend()
def list_clients(backend: Backend, as_json: bool) -> None:
    """Show the clients and their terms."""
    everyone = backend.clients()
    if as_json:
        output.print_json({"clients": everyone})
    elif everyone:
        _print(everyone)
    else:
        click.echo("There is no client yet. `minutebook client set NAME --project GLOB` adds one.")


def _print(everyone: list[ClientInfo]) -> None:
    from minutebook.billing.money import for_people

    lines = []
    for info in everyone:
        rates = [
            for_people(f"{rate.rate:f}", info.currency)
            + (f" for {rate.person}" if rate.person else "")
            + (f" from {rate.since}" if rate.since else "")
            for rate in info.rates
        ]
        source = "config.toml" if info.source == "config" else ""
        cells = [info.name, info.basis, f"{info.round_to} min", ", ".join(rates), info.currency or ""]
        budget = f"{info.budget_hours:g} h" if info.budget_hours else ""
        details = [budget, ", ".join(info.ticket_keys or ()), info.locale or "", info.reference or ""]
        lines.append(TableRow(*cells, ", ".join(info.projects), *details, source))
    headings = ["Client", "Basis", "Rounding", "Rates", "Currency", "Projects"]
    output.print_table([*headings, "Budget", "Keys", "Locale", "Reference", "From"], lines)


@click.command()
@with_backend(syncs=True)
@options.with_range
def projects(backend: Backend, chosen: ChosenRange, as_json: bool) -> None:
    """Sync, then list the projects with their clients. Without a range, for all time."""
    found = backend.projects(**chosen.asked)
    if as_json:
        output.print_json({"projects": found})
    elif found:
        lines = [_project_line(project) for project in found]
        whose = backend.whose_time(chosen.asked.get("person"))
        output.print_table(
            ["Project", "Client", whose, "Agents", "Ignored", "Folders"], lines, right={2, 3, 4}
        )
    else:
        click.echo("No project has any time.")
    output.warn(*(project.problem for project in found))


def _project_line(project: ProjectInfo) -> TableRow:
    times = duration(project.focus_minutes), duration(project.agent_minutes)
    ignored = duration(project.ignored_minutes) if project.ignored_minutes else ""
    roots = ", ".join(root for root in project.roots if root != project.name)
    return TableRow(project.name, project.client or "(none)", *times, ignored, roots)
