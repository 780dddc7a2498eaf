"""Tickets: which one some work is on, and which ones each minute goes to."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

from minutebook.timeline.focus import ProjectFocus, by_nearest_sign
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, Span, layers, union
from minutebook.timeline.work import (
    Query,
    Work,
    agent_layers,
    all_minutes,
    by_frame,
    by_project,
    group,
    running_minutes,
)

K = TypeVar("K", bound=Hashable)

# Branches that say nothing of the work.
TRUNKS = frozenset({"", "main", "master", "trunk", "develop", "HEAD"})
KEY_PREFIX = "[A-Z][A-Z0-9_]*[A-Z0-9]"
_KEY = re.compile(rf"(?<![A-Za-z0-9]){KEY_PREFIX}-[0-9]+")
_KEY_IN_ANY_CASE = re.compile(rf"(?<![A-Z0-9])(?=(({KEY_PREFIX})-[0-9]+))", re.IGNORECASE | re.ASCII)
# A date or a version, as in `2026-12-28`, `20261228-fix` or `1-2-0`, is no ticket.
_NUMBER = re.compile(r"(?![0-9]+[-_.][0-9]+(?:[-_.]|$))([0-9]{1,7})(?:[-_]|$)")
# These look like keys, unless a client lists one.
_NO_KEYS = frozenset({"CVE", "CWE", "GHSA", "ISO", "RFC", "SHA", "UTF"})


def ticket_of(work: Work, keys: tuple[str, ...] = ()) -> str | None:
    """Its key, or else its branch. `keys` are those that count in any letter case, such as `ACME`."""
    if work.added_by is not None:
        return _key_in(work.note or "", keys)
    folder, _, name = work.branch.rpartition("/")
    number = None if folder == "release" and name.isdigit() else _NUMBER.match(name)
    return _key_in(work.branch, keys) or (f"#{number[1]}" if number else work.branch or None)


@lru_cache(maxsize=4096)
def _key_in(text: str, keys: tuple[str, ...]) -> str | None:
    listed = [key.upper() for key, prefix in _KEY_IN_ANY_CASE.findall(text) if prefix.upper() in keys]
    in_capitals = [key for key in _KEY.findall(text) if key.rpartition("-")[0] not in _NO_KEYS]
    # In `FIX_ACME-12`, a listed `ACME` is the key.
    if in_capitals and not any(in_capitals[0].endswith(f"_{key}") for key in listed):
        return str(in_capitals[0])
    return next(iter(listed), None)


def is_key(ticket: str | None) -> bool:
    """Whether it is a real ticket's, and no branch's name."""
    return re.fullmatch(rf"{KEY_PREFIX}-[0-9]+|#[0-9]+", ticket or "") is not None


_AFTER_A_KEY = re.compile(r"(?:[\])]|(?![\w'\u2019.,/-]))\s*(?::|[|\u2013\u2014-](?!\S))?\s*")


def without_key(title: str, key: str) -> str:
    """A title that stands under its ticket needn't begin with that."""
    for start in (1, 0) if title.startswith(("[", "(", "#")) else (0,):
        end = start + len(key)
        if title[start:end].lower() == key.lower() and (separator := _AFTER_A_KEY.match(title, end)):
            return title[separator.end() :]
    return title


def spells(branch: str, title: str) -> bool:
    """Whether a branch only has words of the title, after any `feature/`."""
    own = re.findall(r"[^\W_]+", branch.rpartition("/")[2].casefold())
    return set(own) <= set(re.findall(r"[^\W_]+", title.casefold()))


def minutes_by_ticket(
    work: Iterable[Work], minutes: MinuteSet, label: Callable[[Work], K], no_label: K, attention: int | None
) -> dict[K, MinuteSet]:
    """Give each of these minutes to the labels of one person's work. Several may have the same minute.

    Added time comes first. With an `attention`, the nearest sign is next, as in focus. Then come those that
    worked in it, and a pause goes to those of the last worked minute.
    """
    by_label = group(work, label)
    found = dict.fromkeys([*by_label, no_label], NO_MINUTES)
    left = minutes

    def give(sets: Mapping[K, MinuteSet]) -> None:
        nonlocal left
        given = {key: own & left for key, own in sets.items() if own}
        for key, own in given.items():
            found[key] |= own
        left -= union(given.values())

    def each(minutes_of: Callable[[Sequence[Work]], MinuteSet], added: bool = False) -> dict[K, MinuteSet]:
        return {
            key: minutes_of([part for part in own if (part.added_by is not None) == added])
            for key, own in by_label.items()
        }

    give(each(all_minutes, added=True))
    if attention is not None:
        give(by_nearest_sign(by_label, left, attention))
    worked = each(all_minutes)
    give(worked)
    if left:
        busy = union(worked.values())
        idle = (
            MinuteSet.of([(busy.origin, left.origin + left.bits.bit_length())]) - busy if busy else NO_MINUTES
        )
        give({key: idle.runs_after(own) for key, own in worked.items()})
        give(each(running_minutes))
        give({no_label: left})
    return {key: own for key, own in found.items() if own}


class TicketsTime(NamedTuple):
    """One person's time on one project within a frame, by ticket. A trunk's ticket is empty."""

    frame: int
    project: str
    person: str
    focus_minutes: int
    agent_minutes: int
    focus_by_ticket: dict[str, Fraction]
    agents_by_ticket: dict[str, int]
    # In the order in which it began.
    work_by_ticket: dict[str, list[Work]]


def time_by_ticket(
    work: Iterable[Work],
    focus: ProjectFocus,
    query: Query,
    frames: Sequence[Span],
    keys_of: Callable[[Work], tuple[str, ...]],
) -> Iterator[TicketsTime]:
    """The time of each project in each of these frames. Ignored work and fallback spans have none."""

    def label_of(part: Work) -> str:
        ticket = ticket_of(part, keys_of(part)) or ""
        return "" if ticket in TRUNKS else ticket

    def unswept(part: Work) -> MinuteSet:
        is_added = part.added_by is not None
        return part.every_minute if is_added else query.swept.hide(part.person, part.every_minute)

    def agent_minutes(some: Iterable[Work], frame: Span) -> int:
        agents = (
            (part.lineage, query.swept.hide(part.person, part.minutes.within(frame)))
            for part in some
            if part.is_an_agents
        )
        return sum(map(len, agent_layers(agents)))

    counted = (part for part in query.select(work) if not (part.ignored or part.estimated))
    for (project, person), own in by_project(counted).items():
        own_time = focus.of(own)
        by_label = minutes_by_ticket(own, own_time, label_of, "", query.attention)
        # In the order in which it began.
        in_order = sorted(own, key=lambda part: (part.every_minute.spans()[:1], part.session_id))
        for index, present in by_frame(in_order, frames, unswept).items():
            frame = frames[index]
            minutes = own_time.within(frame)
            by_ticket = group(present, label_of)
            yield TicketsTime(
                frame=index,
                project=project,
                person=person,
                focus_minutes=len(minutes),
                agent_minutes=agent_minutes(present, frame),
                focus_by_ticket=dict.fromkeys(by_ticket, Fraction()) | count_shares(by_label, minutes),
                agents_by_ticket={ticket: agent_minutes(its, frame) for ticket, its in by_ticket.items()},
                work_by_ticket=by_ticket,
            )


def count_shares(by_label: Mapping[K, MinuteSet], minutes: MinuteSet) -> dict[K, Fraction]:
    """Each label's part of these minutes, where those that have the same minute share it equally."""
    inside = {key: part for key, own in by_label.items() if (part := own & minutes)}
    found: dict[K, Fraction] = dict.fromkeys(inside, Fraction())
    for sharers, (at_least, more) in enumerate(pairwise([*layers(inside.values()), NO_MINUTES]), 1):
        exactly = at_least - more
        for key, own in inside.items():
            found[key] += Fraction(len(own & exactly), sharers)
    return found


def by_largest_remainder(total: int, weights: Mapping[K, Fraction] | Mapping[K, int]) -> dict[K, int]:
    """Divide a whole number in proportion to the weights, so that the parts add up to it."""
    if len(weights) == 1 or not total:
        return dict.fromkeys(weights, total)
    whole = sum(weights.values())
    dues = {label: Fraction(total * weight, whole) for label, weight in weights.items()}
    found = {label: math.floor(due) for label, due in dues.items()}
    neediest_first = sorted(dues, key=lambda label: (found[label] - dues[label], label))
    for label in neediest_first[: total - sum(found.values())]:
        found[label] += 1
    return found
