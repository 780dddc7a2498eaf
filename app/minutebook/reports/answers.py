"""The timeline's results, as the routes and `--json` give them. This is where minutes become text."""

from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import asdict

from minutebook.common.clock import format_minute
from minutebook.models import Block, Day, Entry, Evidence, ProjectBlock, Totals
from minutebook.timeline.blocks import WorkBlock, block_spans, fill
from minutebook.timeline.days import ProjectDay, WholeDay
from minutebook.timeline.measures import add_up
from minutebook.timeline.work import Work, worked_spans


def block(found: WorkBlock) -> Block:
    start, end = found.span
    return Block(
        start=format_minute(start),
        end=format_minute(end),
        active_minutes=found.active_minutes,
        session_ids=found.session_ids,
        agents=found.agents,
        machines=found.machines,
        branches=found.branches,
    )


def project_block(found: WorkBlock) -> ProjectBlock:
    answer = ProjectBlock(**asdict(block(found)), project=found.project, person=found.person)
    if found.added:
        answer.added_by = found.added.added_by
        answer.note = found.added.note
    return answer


def entry(found: ProjectDay) -> Entry:
    return Entry(
        work_date=found.date,
        project=found.project,
        person=found.person,
        total_sessions=len(found.session_ids) + found.swept_sessions,
        blocks=[block(work_block) for work_block in found.blocks],
        swept=found.is_swept or UNSET,
        **found.minutes,
    )


def day(found: WholeDay) -> Day:
    return Day(
        work_date=found.date,
        peak_concurrency=found.peak_concurrency,
        swept=found.is_swept or UNSET,
        **found.minutes,
    )


def totals(days: Sequence[WholeDay]) -> Totals:
    return Totals(**add_up([day.minutes for day in days]))


def evidence(work: Sequence[Work], gap: int) -> Evidence:
    minutes = [format_minute(minute) for span in worked_spans(work) for minute in range(*span)]
    return Evidence(minutes, [block(work_block) for work_block in fill(block_spans(work, gap), work)])
