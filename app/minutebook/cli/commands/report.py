"""`minutebook report`."""

import asyncio
import shutil
from collections.abc import Iterator
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo

import click

from minutebook.cli import options, output, unshared
from minutebook.cli.backend import Backend, is_remote, was_first_sync, with_backend
from minutebook.cli.options import ChosenRange
from minutebook.common.clock import MINUTES_A_DAY, local_time
from minutebook.common.text import duration, plain
from minutebook.config.settings import Settings
from minutebook.reports import answers
from minutebook.timeline.days import ProjectDay, WholeDay, project_days, whole_days
from minutebook.timeline.focus import ProjectFocus
from minutebook.timeline.measures import Minutes, add_up
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span, overlaps
from minutebook.timeline.work import Filter, Query


@click.command()
@options.as_json
@with_backend(syncs=True)
@options.with_range
def report(backend: Backend, chosen: ChosenRange, as_json: bool) -> None:
    """Sync, then show the days, projects and blocks that were worked."""
    found = backend.work(**chosen.asked)
    if found.notice:
        output.warn(found.notice)
    if is_remote(backend):
        _name_what_stays(backend.settings, found.query().period)
    is_filtered = any(map(chosen.asked.get, Filter.__struct_fields__))
    query = found.query()
    work = [*found.work, *found.by_the_person]
    focus = ProjectFocus(work, query)
    entries = project_days(work, query, focus)
    days = whole_days(work, query, focus)
    if as_json:
        with_agents = [answers.entry(day) for day in entries if day.has_agents_work]
        output.print_json({"entries": with_agents, "totals": answers.totals(days)})
    elif entries:
        click.echo("\n".join(_lines(query, entries, days, found.caller or backend.settings.person)))
    else:
        filtered = " that matches the filters" if is_filtered else ""
        click.echo(f"No work{filtered} from {query.period}. --days N looks further back.")
    if was_first_sync():
        output.tell("Agents delete old transcripts. Run `minutebook setup` once, and they are read in time.")


def _lines(query: Query, entries: list[ProjectDay], days: list[WholeDay], you: str) -> Iterator[str]:
    """Oldest first, so that today and the totals end up next to the prompt."""
    period = query.period
    person, *others = {entry.person for entry in entries}
    several_people = bool(others)
    whose = "People" if several_people else "You" if person == you else plain(person)
    entries_by_date = {day: list(own) for day, own in groupby(entries, lambda entry: entry.date)}
    spans_by_date = dict(zip(period.dates, period.days, strict=True))
    for day in reversed(days):
        span = spans_by_date[day.date]
        own = entries_by_date[day.date]
        yield f"{click.style(f'{day.date:%a %Y-%m-%d}', bold=True)}  {_measures(whose, day.minutes)}"
        if day.is_swept:
            yield _dim("  Past retention, so only the totals are kept.")
        if not day.is_swept or any(entry.blocks or entry.added for entry in own):
            yield f"  {_dim('00')} {_bar(span, own)} {_dim('24')}{_clock_change(span)}"
        for entry in own:
            name = f"{entry.project} ({entry.person})" if several_people else entry.project
            figures = _measures("Focus" if several_people else whose, entry.minutes)
            yield f"  {click.style(plain(name), fg='cyan')}  {_dim(figures)}"
            for stretch, what in _stretches(entry):
                yield f"    {_clock_times(stretch, span, period.zone)} {what}"
        yield ""
    totals = add_up([day.minutes for day in days])
    yield f"{click.style('Total', bold=True)}  {_measures(whose, totals)}"
    yield _dim(f"       {_other_measures(totals)}")
    yield _dim(f"{period}, {period.zone}. Your time is your focus: near your prompts and saves, or added.")
    yield _dim(f"█ you  ▓ agent working  ▒ tool or model running  ░ pause of up to {query.gap} min")


def _measures(whose: str, minutes: Minutes) -> str:
    return f"{whose} {duration(minutes['focus_minutes'])}, agents {duration(minutes['agent_minutes'])}"


def _other_measures(minutes: Minutes) -> str:
    text = f"{duration(minutes['active_minutes'])} active, {duration(minutes['block_minutes'])} in blocks"
    if estimated := minutes["estimated_minutes"]:
        text += f" ({duration(estimated)} estimated)"
    if running := minutes["running_minutes"]:
        text += f", {duration(running)} running"
    return f"{text}, {duration(minutes['attended_minutes'])} attended"


def _clock_change(day: Span) -> str:
    start, end = day
    extra = end - start - MINUTES_A_DAY
    if not extra:
        return ""
    return f"  The clocks went {'back' if extra > 0 else 'forward'} {duration(abs(extra))}."


def _stretches(entry: ProjectDay) -> list[tuple[Span, str]]:
    """Its blocks, editor time and added time, in order, each with what it was."""
    found = [(span, f"{'in the editor':>14}") for span in entry.in_editor.spans()]
    for block in entry.added:
        found.append((block.span, f"{'added':>14}  {_dim(plain((block.added and block.added.note) or ''))}"))
    for block in entry.blocks:
        active = f"{duration(block.active_minutes)} active" if block.active_minutes else "estimated"
        who = "  ".join(", ".join(names) for names in (block.agents, block.branches) if names)
        found.append((block.span, f"{active:>14}  {_dim(plain(who))}"))
    return sorted(found)


def _clock_times(span: Span, day: Span, zone: ZoneInfo) -> str:
    def clock(minute: int) -> str:
        time = local_time(minute, zone)
        text = "24:00" if minute == day[1] else f"{time:%H:%M}"
        # On a day on which the clocks change, a time may come twice.
        return f"{text} {time:%Z}" if _clock_change(day) else text

    start, end = span
    return f"{clock(start)}–{clock(end)} {duration(end - start):>7}"


def _bar(day: Span, entries: list[ProjectDay]) -> str:
    width = 72 if shutil.get_terminal_size().columns >= 100 else 48
    start, end = day
    cells = list(pairwise(start + (end - start) * cell // width for cell in range(width + 1)))
    blocks = [block for entry in entries for block in entry.blocks]
    marks = ["·"] * width
    # A later layer covers an earlier one.
    layers = {
        "░": [block.span for block in blocks],
        "▒": [span for entry in entries for span in entry.running.spans()],
        "▓": [span for block in blocks for span in block.worked.spans()],
        "█": [span for entry in entries for span in (entry.acts | entry.in_editor).spans()]
        + [block.span for entry in entries for block in entry.added],
    }
    for mark, spans in layers.items():
        for index, _ in overlaps(cells, spans):
            marks[index] = mark
    runs = ["".join(run) for _, run in groupby(marks)]
    return "".join(_dim(run) if "·" in run else click.style(run, fg="green") for run in runs)


def _dim(text: str) -> str:
    return click.style(text, dim=True)


def _name_what_stays(settings: Settings, period: Period) -> None:
    kept = unshared.unshared_projects(
        settings, options.clock(), first=period.first, last=period.last, tz=str(period.zone)
    )
    if projects := asyncio.run(kept):
        output.warn(unshared.what_stays(projects))
