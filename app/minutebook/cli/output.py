"""Results go to stdout, and everything else to stderr. Users' text is shown, never obeyed."""

import logging
import sys
from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import click
import msgspec

from minutebook.common.text import plain
from minutebook.common.values import DEFAULT_PERSON

if TYPE_CHECKING:
    from minutebook.models import Check

_MOST_WARNINGS = 20


def plain_lines(text: str) -> str:
    return "\n".join(plain(line) for line in text.split("\n"))


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value), indent=2))


class TableRow(NamedTuple):
    cells: Sequence[str]
    color: str | None = None


def print_table(headings: Sequence[str], rows: Sequence[TableRow], right: Container[int] = ()) -> None:
    """Print aligned columns, without the empty ones. Nothing is cut or wrapped, so ids can be copied."""
    from rich.cells import cell_len

    shown = [column for column in range(len(headings)) if any(row.cells[column] for row in rows)]
    texts = [headings, *([plain(cell) for cell in row.cells] for row in rows)]
    widths = {column: max(cell_len(cells[column]) for cells in texts) for column in shown}

    def line(cells: Sequence[str]) -> str:
        padded = []
        for column, width in widths.items():
            padding = " " * (width - cell_len(cells[column]))
            padded.append(padding + cells[column] if column in right else cells[column] + padding)
        return "  ".join(padded).rstrip()

    click.secho(line(headings), bold=True)
    for row, cells in zip(rows, texts[1:], strict=True):
        click.secho(line(cells), fg=row.color)


def names_people(people: Iterable[str]) -> bool:
    """Whether a table says whose each row is. One colleague's rows mustn't pass for the reader's own."""
    return any(person != DEFAULT_PERSON for person in people)


def tell(message: str) -> None:
    click.echo(plain_lines(message), err=True)


def warn(message: str) -> None:
    click.echo(f"{click.style('Warning:', fg='yellow')} {plain(message)}", err=True)


def tell_of_sync(warnings: Sequence[str], remarks: Iterable[str]) -> None:
    for warning in warnings[:_MOST_WARNINGS]:
        warn(warning)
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
    for notice in notices:
        warn(notice)


def is_at_a_terminal() -> bool:
    """Whether somebody is there to answer a question."""
    return sys.stdin.isatty() and sys.stderr.isatty()
