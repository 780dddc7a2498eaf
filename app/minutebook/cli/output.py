"""Results go to stdout, and everything else to stderr. Users' text is shown, never obeyed."""

import logging
import shutil
import sys
import textwrap
from collections.abc import Container, Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import click
import msgspec

from minutebook.common.text import plain
from minutebook.common.values import DEFAULT_PERSON

if TYPE_CHECKING:
    from minutebook.models import Check

# A footnote of both `report` and `usage`.
TIES = "A minute in which you prompted on two projects counts for each, and once in the total."

_MOST_WARNINGS = 20
# The fewest characters in which a last column is wrapped beside the others.
_NARROWEST_TEXT = 24


def plain_lines(text: str) -> str:
    return "\n".join(plain(line) for line in text.split("\n"))


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value), indent=2))


def show(as_json: bool, answer: object, *lines: str) -> None:
    """Print a command's answer: as JSON, or else in these words."""
    if as_json:
        print_json(answer)
    else:
        click.echo("\n".join(map(plain, lines)))


class TableRow:
    """A row with just one cell is a title over those that follow."""

    def __init__(self, *cells: str, color: str | None = None) -> None:
        self.cells = cells
        self.color = color


def print_table(headings: Sequence[str], rows: Sequence[TableRow], right: Container[int] = ()) -> None:
    """Print aligned columns, without the empty ones.

    In a terminal, the columns that don't fit go on below. No word is cut, so ids can be copied.
    """
    from rich.cells import cell_len

    shown = [
        column
        for column in range(len(headings))
        if any(row.cells[column] for row in rows if len(row.cells) > 1)
    ]
    texts = [[plain(cell) for cell in row.cells] for row in (TableRow(*headings), *rows)]
    widths = {column: max(cell_len(cells[column]) for cells in texts if len(cells) > 1) for column in shown}
    room = _terminal_width()
    ends = list(accumulate(width + 2 for width in widths.values()))
    fitting = [column for column, end in zip(shown, ends, strict=True) if end - 2 <= room]
    rest = shown[len(fitting) :]
    start = ends[len(fitting) - 1] if fitting else 0
    is_beside = len(rest) == 1 and room - start >= _NARROWEST_TEXT

    def lines(cells: Sequence[str]) -> str:
        if len(cells) == 1:
            return cells[0]
        first = ""
        for column in fitting:
            padding = " " * (widths[column] - cell_len(cells[column]))
            first += f"{padding}{cells[column]}  " if column in right else f"{cells[column]}{padding}  "
        indent = " " * (start if is_beside else 4)
        more = _wrapped("  ".join(filter(None, (cells[column] for column in rest))), room, indent)
        return (first + more.lstrip() if is_beside else f"{first.rstrip()}\n{more}").rstrip()

    click.secho(lines(texts[0]), bold=True)
    for row, cells in zip(rows, texts[1:], strict=True):
        click.secho(lines(cells), fg=row.color, bold=len(cells) == 1 or None)


def _terminal_width() -> int:
    """Into a pipe or a file, lines may be of any length, unless `COLUMNS` is set."""
    return shutil.get_terminal_size((sys.maxsize, 0)).columns


def _wrapped(text: str, width: int, indent: str) -> str:
    return textwrap.fill(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def footnote(text: str) -> None:
    click.secho(_wrapped(text, _terminal_width(), ""), dim=True)


def names_people(people: Iterable[str]) -> bool:
    """Whether a table says whose each row is. One colleague's rows mustn't pass for the reader's own."""
    return any(person != DEFAULT_PERSON for person in people)


def tell(message: str) -> None:
    click.echo(plain_lines(message), err=True)


def warn(*messages: str | None) -> None:
    for message in filter(None, messages):
        click.echo(f"{click.style('Warning:', fg='yellow')} {plain(message)}", err=True)


def tell_of_sync(warnings: Sequence[str], remarks: Iterable[str]) -> None:
    warn(*warnings[:_MOST_WARNINGS])
    if len(warnings) > _MOST_WARNINGS:
        warn(f"There are {len(warnings) - _MOST_WARNINGS:,} more.")
    for remark in remarks:
        tell(remark)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.capitalize()}: "
        return level + plain_lines(super().format(record))


def start_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("minutebook").setLevel(logging.INFO)


def warn_of(checks: "list[Check]", notices: list[str]) -> None:
    """A check has its code, which `--accept` takes. One that concerns several clients is shown once."""
    for code, message in dict.fromkeys((check.code, check.message) for check in checks):
        click.echo(f"{click.style(f'Check {code}:', fg='red')} {plain(message)}", err=True)
    warn(*notices)


def is_at_a_terminal() -> bool:
    """Whether somebody is there to answer a question."""
    return sys.stdin.isatty() and sys.stderr.isatty()
