"""`minutebook client` and `minutebook projects`."""

from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any, get_args

import click
import msgspec
from msgspec.structs import replace

from minutebook.cli import options, output, reaching
from minutebook.cli.output import TableRow
from minutebook.cli.reaching import ask_office
from minutebook.common.text import duration, plain
from minutebook.config.settings import Settings
from minutebook.models import Basis, ClientInfo, ClientTerms, ProjectInfo, ProjectList, Rate
from minutebook.timeline.corrections import ALL_TIME
from minutebook.timeline.period import choose_period
from minutebook.timeline.work import Query

if TYPE_CHECKING:
    from minutebook.billing.office import Office


@click.group()
def client() -> None:
    """Set up the clients that you bill."""


def _everyone(settings: Settings) -> list[ClientInfo]:
    return ask_office(settings, lambda office: office.roster.clients(), lambda server: server.clients())


def _as_rate(_: click.Context, __: click.Parameter, text: str | None) -> Decimal | None:
    try:
        return None if text is None else Decimal(text)
    except InvalidOperation:
        raise click.BadParameter("Expected a number such as 95.50, with a point and no currency.") from None


@client.command("set")
@click.argument("name")
@click.option(
    "--project", "projects", multiple=True, metavar="GLOB", help="Add a project, or a glob such as 'acme/*'."
)
@click.option("--drop-project", "dropped", multiple=True, metavar="GLOB", help="Take one away.")
@click.option(
    "--basis",
    type=click.Choice(get_args(Basis), case_sensitive=False),
    help="attended bills your own time, active the agents' minutes, and blocks their pauses too.",
)
@click.option(
    "--round", "round_to", type=click.IntRange(1, 1440), metavar="N", help="Round each day up to N minutes."
)
@click.option("--currency", help="Such as EUR.")
@click.option("--rate", callback=_as_rate, metavar="AMOUNT", help="For an hour. A new one counts from today.")
@click.option(
    "--from", "since", type=options.DATE, metavar="DATE", help="The day from which the rate counts."
)
@click.option(
    "--always", is_flag=True, help="The rate replaces all earlier ones, for every day that is open."
)
@options.as_json
@options.with_store_or_server
def set_client(
    settings: Settings,
    name: str,
    projects: tuple[str, ...],
    dropped: tuple[str, ...],
    rate: Decimal | None,
    since: datetime | None,
    always: bool,
    as_json: bool,
    **changes: Any,
) -> None:
    """Store a client, or change one. What isn't given stays as it is."""
    if (since or always) and (rate is None or (since and always)):
        raise click.UsageError("--rate takes either --from or --always, and both need it.")
    known = next((each for each in _everyone(settings) if each.name == name), ClientTerms())
    if unknown := set(dropped) - set(known.projects):
        raise click.UsageError(f"{name!r} doesn't have the project {unknown.pop()!r}.")
    fields = {field: getattr(known, field) for field in ClientTerms.__struct_fields__}
    fields |= {field: value for field, value in changes.items() if value is not None}
    fields["projects"] = [each for each in (*known.projects, *projects) if each not in dropped]
    terms = options.checked(fields, ClientTerms)
    if rate is not None:
        today = choose_period(options.clock()(), reaching.zone(settings)).last
        earlier = [] if always else terms.rates
        terms = replace(terms, rates=_with_rate(earlier, rate, since.date() if since else None, today))
        _refuse_mixed_currencies(known, terms)
    stored = ask_office(
        settings, lambda office: office.roster.set(name, terms), lambda server: server.set_client(name, terms)
    )
    if as_json:
        output.print_json(stored)
    else:
        _print([stored])


def _refuse_mixed_currencies(old: ClientTerms, new: ClientTerms) -> None:
    is_changed = old.currency and old.currency.upper() != (new.currency or "").upper()
    if is_changed and len(new.rates) > 1:
        raise click.UsageError(
            f"A client has one currency, so its earlier rates would be in {new.currency} too. "
            f"Close the days that are billed in {old.currency}, and then give the new rate with --always."
        )


def _with_rate(rates: list[Rate], rate: Decimal, since: date | None, today: date) -> list[Rate]:
    """A first rate counts for the past too. A later one must not reprice it by accident."""
    if rates and since is None:
        if rates[-1].rate == rate:
            return rates
        since = today
    return [*(each for each in rates if each.since != since), Rate(rate, since)]


@client.command("remove")
@click.argument("name")
@options.as_json
@options.with_store_or_server
def remove_client(settings: Settings, name: str, as_json: bool) -> None:
    """Remove a stored client. Its statements stay."""
    removed = ask_office(
        settings, lambda office: office.roster.remove(name), lambda server: server.remove_client(name)
    )
    if as_json:
        output.print_json(removed)
    else:
        successor = " The one in the settings counts again." if removed.hides_config else ""
        click.echo(plain(f"Removed {name!r}.{successor}"))


@client.command("list")
@options.as_json
@options.with_store_or_server
def list_clients(settings: Settings, as_json: bool) -> None:
    """Show the clients and their terms."""
    everyone = _everyone(settings)
    if as_json:
        output.print_json({"clients": everyone})
    elif everyone:
        _print(everyone)
    else:
        click.echo("There is no client yet. `minutebook client set NAME --project GLOB` adds one.")


def _print(everyone: list[ClientInfo]) -> None:
    from minutebook.billing.money import for_people

    lines = []
    for each in everyone:
        rates = [
            for_people(f"{rate.rate:f}", each.currency) + (f" from {rate.since}" if rate.since else "")
            for rate in each.rates
        ]
        source = "config.toml" if each.source == "config" else ""
        cells = [each.name, each.basis, f"{each.round_to} min", ", ".join(rates), each.currency or ""]
        lines.append(TableRow([*cells, ", ".join(each.projects), source]))
    output.print_table(["Client", "Basis", "Rounding", "Rates", "Currency", "Projects", "From"], lines)


@click.command()
@options.no_sync
@options.as_json
@options.with_store_or_server
@options.with_range
def projects(settings: Settings, query: Query, no_sync: bool, as_json: bool) -> None:
    """Sync, then list the projects with their clients. Without a range, for all time."""
    parameters = options.range_as_given()

    async def from_store(office: "Office") -> list[ProjectInfo]:
        if any(parameters[name] for name in ("days", "from", "to")):
            return await office.roster.projects(query)
        period = await office.timesheets.period_of(ALL_TIME, query.period.zone)
        return await office.roster.projects(msgspec.structs.replace(query, period=period))

    found = ask_office(
        settings,
        from_store,
        lambda server: server.call(ProjectList, "GET", "/projects", query=parameters).projects,
        syncs=not no_sync,
    )
    if as_json:
        output.print_json({"projects": found})
    elif found:
        lines = [_project_line(each) for each in found]
        output.print_table(
            ["Project", "Client", "Active", "Ignored", "Added", "Roots"], lines, right={2, 3, 4}
        )
    else:
        click.echo("No project has any time.")
    for each in found:
        if each.problem:
            output.warn(each.problem)


def _project_line(project: ProjectInfo) -> TableRow:
    others = [duration(each) if each else "" for each in (project.ignored_minutes, project.added_minutes)]
    roots = ", ".join(root for root in project.roots if root != project.name)
    return TableRow([project.name, project.client or "(none)", duration(project.minutes), *others, roots])
