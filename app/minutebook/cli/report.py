"""`minutebook report`."""

import asyncio
import shutil
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

import click

from minutebook.cli import options, output
from minutebook.clock import MINUTE, parse_instant
from minutebook.settings import Settings
from minutebook.timeline import history
from minutebook.timeline.history import Block, Day, Entry, Totals
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span, join, split
from minutebook.timeline.work import Filter, Query, Work, worked_spans
from minutebook.values import duration, plain


@click.command()
@options.no_sync
@options.as_json
@options.with_settings("database")
@options.with_range
def report(settings: Settings, query: Query, no_sync: bool, as_json: bool) -> None:
    """Sync, then show the days, projects and blocks that were worked."""
    from minutebook.cli.syncing import synced_store

    async def load() -> list[Work]:
        async with synced_store(settings, options.clock(), no_sync) as store:
            from minutebook.store import work

            return await store.read(work.between, query.reach)

    found = asyncio.run(load())
    entries, days = history.entries(found, query), history.days(found, query)
    if notice := query.period.retention_notice(settings.retention_days, options.clock()()):
        output.warn(notice)
    if as_json:
        output.print_json({"entries": entries, "totals": history.totals(days)})
    elif entries:
        worked = join(worked_spans(filter(query.filter.admits, found)))
        click.echo("\n".join(_timeline(query, entries, days, worked)))
    else:
        filtered = " that matches the filters" if query.filter != Filter() else ""
        click.echo(f"No work{filtered} from {query.period}. --days N looks further back.")


def _timeline(query: Query, entries: list[Entry], days: list[Day], worked: list[Span]) -> Iterator[str]:
    """Oldest first, so that today and the totals end up next to the prompt."""
    period = query.period
    cells = 72 if shutil.get_terminal_size().columns >= 100 else 48
    several_people = len({entry.person for entry in entries}) > 1
    by_date = {day: list(own) for day, own in groupby(entries, lambda entry: entry.work_date)}
    frames = dict(zip(period.dates, period.days, strict=True))
    worked_on = dict(zip(period.dates, split(period.days, worked), strict=True))
    for day in reversed(days):
        own = by_date[day.work_date]
        blocks = [_span(block) for entry in own for block in entry.blocks]
        yield f"{click.style(f'{day.work_date:%a %Y-%m-%d}', bold=True)}  {_measures(day)}"
        bar = _bar(frames[day.work_date], cells, worked_on[day.work_date], blocks)
        yield f"  {_dim('00')} {bar} {_dim('24')}"
        for entry in own:
            name = plain(entry.project) + (f" ({plain(entry.person)})" if several_people else "")
            yield f"  {click.style(name, fg='cyan')}  {_dim(_measures(entry))}"
            yield from (_block(block, period, frames[day.work_date][1]) for block in entry.blocks)
        yield ""
    totals = history.totals(days)
    agent_time = f"{duration(totals.agent_minutes)} of agent time"
    yield f"{click.style('Total', bold=True)}  {_measures(totals)}, {agent_time}"
    yield _dim(f"{period}, {period.zone}.  █ worked  ░ pause of up to {query.gap} min")


def _measures(of: Totals | Entry) -> str:
    estimated = f" ({duration(of.estimated_minutes)} estimated)" if of.estimated_minutes else ""
    return f"{duration(of.active_minutes)} active, {duration(of.block_minutes)} in blocks{estimated}"


def _block(block: Block, period: Period, midnight: int) -> str:
    def clock(minute: int) -> str:
        return "24:00" if minute == midnight else f"{datetime.fromtimestamp(minute * 60, period.zone):%H:%M}"

    start, end = _span(block)
    active = f"{duration(block.active_minutes):>7} active" if block.active_minutes else f"{'estimated':>14}"
    who = plain("  ".join(", ".join(names) for names in (block.agents, block.branches) if names))
    return f"    {clock(start)}–{clock(end)} {duration(end - start):>7} {active}  {_dim(who)}"


def _bar(day: Span, cells: int, worked: list[Span], blocks: list[Span]) -> str:
    start, minutes = day[0], day[1] - day[0]
    frames = [
        (start + minutes * cell // cells, start + minutes * (cell + 1) // cells) for cell in range(cells)
    ]
    marks = zip(split(frames, worked), split(frames, blocks), strict=True)
    runs = groupby("█" if work else "░" if block else "·" for work, block in marks)
    return "".join(
        click.style("".join(run), fg=None if mark == "·" else "green", dim=mark == "·") for mark, run in runs
    )


def _span(block: Block) -> Span:
    return parse_instant(block.start) // MINUTE, parse_instant(block.end) // MINUTE


def _dim(text: str) -> str:
    return click.style(text, dim=True)
