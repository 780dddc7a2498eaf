"""`minutebook report`, `summary` and `calendar`: what was worked, for three kinds of reader."""

import shutil
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Literal
from zoneinfo import ZoneInfo

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, OnServer, with_backend
from minutebook.cli.options import ChosenRange
from minutebook.common.clock import MINUTE, MINUTES_A_DAY, local_time, parse_instant
from minutebook.common.text import duration, plain
from minutebook.config.settings import Settings
from minutebook.models import Entry, Totals
from minutebook.models.queries import Range
from minutebook.models.reports import WorkDay, WorkEntry, WorkReport
from minutebook.timeline.minute_sets import Span, overlaps
from minutebook.timeline.period import DEFAULT_DAYS, Period


@click.command()
@click.option("--explain", is_flag=True, help="Also show the other measures of time.")
@with_backend(syncs=True)
@options.with_range
@options.answers_first
def report(backend: Backend, chosen: ChosenRange, explain: bool, as_json: bool) -> None:
    """Sync, then show when you and your agents worked, by day and project."""
    found = backend.work(**chosen.asked)
    output.warn(found.notice)
    period = Period(found.first, found.last, ZoneInfo(found.timezone))
    if isinstance(backend, OnServer):
        _name_what_stays(backend.settings, period)
    if as_json:
        entries = [_as_entry(entry) for day in found.days for entry in day.entries if entry.has_agents_work]
        output.print_json({"entries": entries, "totals": found.totals})
    elif any(day.entries for day in found.days):
        click.echo("\n".join(_lines(found, period, found.caller or backend.settings.person, explain)))
        output.footnote(
            f"{period}, {period.zone}. You is the time near your prompts and saves, and what you added."
        )
        if (
            sum(entry.focus_minutes for day in found.days for entry in day.entries)
            > found.totals.focus_minutes
        ):
            output.footnote(output.TIES)
        output.footnote(f"█ you  ▓ agent working  ▒ tool or model running  ░ pause of up to {found.gap} min")
    else:
        is_filtered = any(map(chosen.asked.get, ("project", "agent", "machine", "person")))
        filtered = " that matches the filters" if is_filtered else ""
        click.echo(f"No work{filtered} from {period}. --days N looks further back.")
    if backend.was_first_sync:
        output.tell("Agents delete old transcripts. Run `minutebook setup` once, so that none is missed.")


def _as_entry(entry: WorkEntry) -> Entry:
    return Entry(**{name: getattr(entry, name) for name in Entry.__struct_fields__})


def _lines(found: WorkReport, period: Period, you: str, explain: bool) -> Iterator[str]:
    """Oldest first, so that today and the totals end up next to the prompt."""

    def name_of(person: str) -> str:
        return "You" if person == you else plain(person)

    person, *others = {entry.person for day in found.days for entry in day.entries}
    several_people = bool(others)
    whose = "Everyone" if several_people else name_of(person)
    for day in reversed(found.days):
        heading = click.style(f"{day.totals.work_date:%a %Y-%m-%d}", bold=True)
        yield f"{heading}  {_measures(whose, day.totals)}"
        if day.totals.swept:
            yield _dim("  Past retention, so only the totals are kept.")
        if not day.totals.swept or any(entry.blocks or entry.added for entry in day.entries):
            yield f"  {_dim('00')} {_bar(day)} {_dim('24')}{_clock_change(day.span)}"
        for entry in day.entries:
            figures = _measures(name_of(entry.person), entry)
            yield f"  {click.style(plain(entry.project), fg='cyan')}  {_dim(figures)}"
            for stretch, what in _stretches(entry, explain):
                yield f"    {_clock_times(stretch, day.span, period.zone)}  {what}"
        yield ""
    yield f"{click.style('Total', bold=True)}  {_measures(whose, found.totals)}"
    if explain:
        yield _dim(f"       {_other_measures(found.totals)}")


def _measures(whose: str, of: Totals | Entry) -> str:
    return f"{whose} {duration(of.focus_minutes)}, agents {duration(of.agent_minutes)}"


def _other_measures(of: Totals) -> str:
    text = f"{duration(of.active_minutes)} active, {duration(of.block_minutes)} in blocks"
    if estimated := of.estimated_minutes:
        text += f" ({duration(estimated)} estimated)"
    if running := of.running_minutes:
        text += f", {duration(running)} running"
    return f"{text}, {duration(of.attended_minutes)} attended"


def _clock_change(day: Span) -> str:
    start, end = day
    extra = end - start - MINUTES_A_DAY
    if not extra:
        return ""
    return f"  The clocks went {'back' if extra > 0 else 'forward'} {duration(abs(extra))}."


def _stretches(entry: WorkEntry, explain: bool) -> list[tuple[Span, str]]:
    """Its blocks, editor time and added time, in order, each with what it was."""
    found = [(start, end, "in the editor") for start, end in entry.in_editor]
    for added in entry.added:
        found.append((added.start, added.end, f"added  {_dim(plain(added.note or ''))}"))
    for block in entry.blocks:
        kind = (
            "estimated  "
            if not block.active_minutes
            else f"{duration(block.active_minutes)} active  " * explain
        )
        who = "  ".join(", ".join(names) for names in (block.agents, block.branches) if names)
        found.append((block.start, block.end, kind + _dim(plain(who))))
    return [
        ((parse_instant(start) // MINUTE, parse_instant(end) // MINUTE), what)
        for start, end, what in sorted(found)
    ]


def _clock_times(span: Span, day: Span, zone: ZoneInfo) -> str:
    def clock(minute: int) -> str:
        time = local_time(minute, zone)
        text = "24:00" if minute == day[1] else f"{time:%H:%M}"
        # On a day on which the clocks change, a time may come twice.
        return f"{text} {time:%Z}" if _clock_change(day) else text

    start, end = span
    return f"{clock(start)}–{clock(end)}"


def _bar(day: WorkDay) -> str:
    width = 72 if shutil.get_terminal_size().columns >= 100 else 48
    start, end = day.span
    cells = list(pairwise(start + (end - start) * cell // width for cell in range(width + 1)))
    marks = ["·"] * width
    # A later layer covers an earlier one.
    layers = {"░": day.blocks, "▒": day.running, "▓": day.worked, "█": day.own}
    for mark, spans in layers.items():
        for index, _ in overlaps(cells, spans):
            marks[index] = mark
    runs = ["".join(run) for _, run in groupby(marks)]
    return "".join(_dim(run) if "·" in run else click.style(run, fg="green") for run in runs)


def _dim(text: str) -> str:
    return click.style(text, dim=True)


def _name_what_stays(settings: Settings, period: Period) -> None:
    import asyncio

    from minutebook.cli import unshared

    kept = unshared.unshared_projects(
        settings, options.clock(), first=period.first, last=period.last, tz=str(period.zone)
    )
    if projects := asyncio.run(kept):
        output.warn(unshared.what_stays(projects))


@click.command()
@click.option("--by", type=options.choice("day", "week"), default="day", show_default=True)
@with_backend(syncs=True)
@options.with_range
@options.answers_first
def summary(backend: Backend, chosen: ChosenRange, by: Literal["day", "week"], as_json: bool) -> None:
    """Sync, then say what was done, as Markdown for a stand-up."""
    found = backend.summary(by, **chosen.asked)
    if as_json:
        output.print_json(found)
    elif found.parts:
        click.echo(found.markdown, nl=False)
    else:
        output.tell(f"No work from {chosen.period}.")
    output.warn(found.notice)


@click.command()
@with_backend(syncs=True)
@options.with_range
def calendar(backend: Backend, chosen: ChosenRange, as_json: bool) -> None:
    """Sync, then print the blocks as iCalendar events."""
    if as_json:
        found = backend.calendar(**chosen.asked)
        output.print_json({"events": found.events})
        output.warn(found.notice)
    else:
        feed = backend.calendar_file(**_with_length(chosen))
        click.echo(feed.content, nl=False)
        output.warn(*feed.notices)


def _with_length(chosen: ChosenRange) -> Range:
    """The range with a command's default length, since the feed's own is longer."""
    asked = chosen.asked
    if asked["days"] or asked["first"]:
        return asked
    if asked["last"]:
        return asked | {"first": chosen.period.first}
    return asked | {"days": DEFAULT_DAYS}
