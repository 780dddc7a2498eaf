"""Write the parts of the reference that the code knows: the commands, the settings and the routes.

uv run python -m scripts.reference
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from minutebook.cli.main import minutebook
from minutebook.config.settings import Settings
from minutebook.models.glossary import meaning_of
from minutebook.server.app import routed_app
from minutebook.server.openapi import document_of

FOLDER = Path(__file__).parents[1] / "docs/reference"
_MARK = "<!-- The rest is written by scripts/reference.py. -->\n"
# What this many commands or routes take is described once.
_COMMON = 6
# These depend on the machine.
_DEFAULTS = {"database": "`minutebook.db`", "machine": "the host's name", "timezone": "the system's"}

_Row = tuple[str, str]


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _table(heading: str, rows: list[_Row]) -> str:
    lines = [f"| {name} | {_one_line(text)} |\n" for name, text in rows]
    return f"| {heading} | Meaning |\n|---|---|\n{''.join(lines)}" if rows else ""


def _common_in(rows: list[list[_Row]]) -> list[_Row]:
    return [row for row, count in Counter(row for own in rows for row in own).items() if count >= _COMMON]


def _entry(title: str, description: str, heading: str, rows: list[_Row], common: list[_Row]) -> Iterator[str]:
    yield f"### {title}\n\n{' '.join(description.split())}\n"
    yield _table(heading, [row for row in rows if row not in common])
    if shared := [name.split()[0].strip("`") for name, text in rows if (name, text) in common]:
        yield f"It takes the common {', '.join(f'`{name}`' for name in shared)}.\n"


def _commands_below(group: click.Group, path: str = "") -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from _commands_below(command, f"{name} ")
        elif command:
            yield path + name, command


def _flags_of(command: click.Command) -> list[_Row]:
    options = [each for each in command.params if isinstance(each, click.Option)]
    records = filter(None, (option.get_help_record(click.Context(command)) for option in options))
    return [(f"`{_one_line(flag)}`", re.sub(r"\s*\[[\d<>=x]+\]", "", text)) for flag, text in records]


def commands() -> Iterator[str]:
    found = dict(_commands_below(minutebook))
    common = _common_in([_flags_of(command) for command in found.values()])
    yield f"## Common flags\n\n{_table('Flag', common)}"
    yield "## Every command\n"
    for name, command in found.items():
        title = " ".join([name, *command.collect_usage_pieces(click.Context(command))[1:]])
        yield from _entry(f"`{title}`", command.help or "", "Flag", _flags_of(command), common)


def settings() -> Iterator[str]:
    lines = ["| Name | Default | Meaning |\n|---|---|---|\n"]
    for field in msgspec.structs.fields(Settings):
        if meaning := field.name != "set_by_hand" and meaning_of(field.name, Settings):
            is_given = isinstance(field.default, str | int)
            default = f"`{msgspec.json.encode(field.default).decode()}`" if is_given else "none"
            lines.append(
                f"| `{field.name}` | {_DEFAULTS.get(field.name, default)} | {_one_line(meaning)} |\n"
            )
    yield "".join(lines)


def _inputs_of(operation: dict[str, Any], schemas: dict[str, Any]) -> list[_Row]:
    found = [
        (f"?{each['name']}", each["description"], each.get("required"))
        for each in operation.get("parameters", ())
        if each["in"] == "query"
    ]
    for name in sorted(set(re.findall(r"schemas/(\w+)", str(operation.get("requestBody"))))):
        required = schemas[name].get("required", ())
        found += [
            (key, each["description"], key in required) for key, each in schemas[name]["properties"].items()
        ]
    return [(f"**`{name}`**" if is_required else f"`{name}`", text) for name, text, is_required in found]


def routes() -> Iterator[str]:
    document = document_of(routed_app(()))
    schemas = document["components"]["schemas"]
    found = {
        f"`{method.upper()} {path}`": operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }
    in_queries = [[row for row in _inputs_of(each, schemas) if row[0][1] == "?"] for each in found.values()]
    common = _common_in(in_queries)
    yield f"## Common parameters\n\n{_table('Parameter', common)}"
    for tag in document["tags"]:
        yield f"## {tag['name']}\n\n{tag['description']}\n"
        by_description: dict[str, list[str]] = {}
        for route, operation in found.items():
            if operation["tags"] == [tag["name"]]:
                by_description.setdefault(operation["description"], []).append(route)
        for description, paths in by_description.items():
            route, *others = sorted(paths, key=len, reverse=True)
            also = f" Also at {', '.join(others)}." if others else ""
            conflicts = found[route]["responses"].get("409", {}).get("description", "").partition(": ")[2]
            text = description + also + (conflicts and f" It may refuse with 409: {conflicts}")
            yield from _entry(route, text, "Takes", _inputs_of(found[route], schemas), common)


def pages() -> dict[Path, str]:
    """Each page as it should be. What stands before the mark is written by hand."""
    written = {}
    for parts in (commands, settings, routes):
        page = FOLDER / f"{parts.__name__}.md"
        by_hand = page.read_text(encoding="utf-8").partition(_MARK)[0]
        written[page] = "\n".join([by_hand + _MARK, *filter(None, parts())])
    return written


if __name__ == "__main__":
    for file, content in pages().items():
        file.write_text(content, encoding="utf-8", newline="\n")
