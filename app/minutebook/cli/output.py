"""Results go to stdout, and everything else to stderr. Users' text is shown, never obeyed."""

import logging
import sys
from collections.abc import Container, Sequence

import click
import msgspec

from minutebook.values import plain


def plain_lines(text: str) -> str:
    return "\n".join(plain(line) for line in text.split("\n"))


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value), indent=2))


def print_table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    right: Container[int] = (),
    colors: Sequence[str | None] = (),
) -> None:
    """Nothing is cut or wrapped, so that ids can be copied. A column with nothing in it is left out."""
    from rich.cells import cell_len

    lines = [[plain(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) if any(column[1:]) else 0 for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            pads[at] + cell if at in right else cell + pads[at] for at, cell in enumerate(line) if widths[at]
        ]
        color = colors[number - 1] if colors and number else None
        click.secho("  ".join(cells).rstrip(), bold=not number, fg=color)


def note(message: str) -> None:
    click.echo(plain_lines(message), err=True)


def warn(message: str) -> None:
    click.echo(f"{click.style('Warning:', fg='yellow')} {plain(message)}", err=True)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.capitalize()}: "
        return level + plain_lines(super().format(record))


def start_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("minutebook").setLevel(logging.INFO)
