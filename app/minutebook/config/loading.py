"""Read the settings: a flag beats the environment, which beats `config.toml`."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec

from minutebook.common.network import as_origin, is_url
from minutebook.common.text import closest
from minutebook.config import paths, sources
from minutebook.config.settings import AgentSettings, ClientSettings, PriceSettings, Settings, find_zone
from minutebook.errors import BadSetting, InvalidInput

log = logging.getLogger(__name__)

_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings) if field.name != "set_by_hand"}
# By a setting's or a field's name.
_EXAMPLES = {
    "projects": '["acme/*"]',
    "shared_projects": '["acme/*"]',
    "folders": '["~/.claude-work"]',
    "untrusted_workspaces": '["~/downloads/*"]',
    "allowed_origins": '["http://localhost:5173"]',
    "rate": "95.50",
    **dict.fromkeys(PriceSettings.__struct_fields__, "1.25"),
    "round_to": "15",
    "currency": '"EUR"',
    "titles": "false",
    "backups": "false",
    "keep_totals": "false",
    "use_server": "true",
    "gap_minutes": "30",
    "attention_minutes": "15",
    "retention_days": "180",
    "stale_minutes": "45",
    "notify": '["desktop://", "ntfys://ntfy.sh/my-topic"]',
    "notify_after_seconds": "20",
}
_BOOLEAN_WORDS = {"yes": True, "on": True, "no": False, "off": False}
# The settings that are a table of named tables, and the type of each inner one.
_TABLES: dict[str, type[msgspec.Struct]] = {
    "clients": ClientSettings,
    "agents": AgentSettings,
    "prices": PriceSettings,
}


class _Given(NamedTuple):
    name: str
    value: object
    where: str


def load_settings(**flags: object) -> Settings:
    """Read the three sources. A flag that is None was not given."""
    values = {}
    with_a_basis: set[str] = set()
    for given in (*_from_file(), *_from_environment()):
        values[given.name] = _checked(given)
        if given.name == "clients" and isinstance(given.value, dict):
            with_a_basis = {
                f"clients.{name}.basis" for name, table in given.value.items() if "basis" in table
            }
    try:
        for name, value in flags.items():
            if value is not None:
                values[name] = _checked(_Given(name, value, "on the command line"))
    except BadSetting as error:
        raise BadSetting(str(error), "bad_flag") from None
    settings = Settings(**values, set_by_hand=frozenset({*values, *with_a_basis}))
    if settings.read_token and settings.read_token == settings.token:
        raise BadSetting("`read_token` must differ from `token`.")
    return settings


def _from_file() -> Iterator[_Given]:
    path = paths.config_file()
    for name, value in sources.in_file().items():
        if name not in _TYPES:
            meant = closest(name, _TYPES)
            hint = f" Did you mean `{meant}`?" if meant else ""
            raise BadSetting(f"Unknown setting `{name}` in {path}.{hint}")
        if name == "database" and isinstance(value, str) and value and "://" not in value:
            # Commands run in many folders, and all of them must find the same store.
            value = str(path.parent.absolute() / os.path.expanduser(value))
        given = _Given(name, value, f"in {path}")
        if name == "agents":
            given = given._replace(value=_with_absolute_folders(_checked(given), path.parent))
        yield given


def _with_absolute_folders(agents: Mapping[str, AgentSettings], base: Path) -> dict[str, Any]:
    return {
        name: {"folders": [str(base.absolute() / os.path.expanduser(folder)) for folder in agent.folders]}
        for name, agent in agents.items()
    }


def _from_environment() -> Iterator[_Given]:
    for name, value in sources.in_environment().items():
        variable = sources.PREFIX + name.upper()
        if name in _TYPES:
            is_a_switch = _TYPES[name] is bool
            yield _Given(
                name, _BOOLEAN_WORDS.get(value.lower(), value) if is_a_switch else value, f"in {variable}"
            )
        elif meant := closest(name, _TYPES):
            raise BadSetting(f"Unknown setting {variable}. Did you mean {sources.PREFIX}{meant.upper()}?")
        else:
            # Not an error, since Kubernetes and its like set variables under a service's name.
            log.warning("Ignoring %s, which is not a setting.", variable)


def _checked(given: _Given) -> Any:
    name, value, where = given
    if name == "prices" and isinstance(value, dict):
        value = dict(_with_dotted_names(value))
    if name in _TABLES and isinstance(value, dict):
        # One at a time, so that a message can say which one is wrong.
        tables = {
            key: _checked_table(_Given(f"{name}.{key}", table, where), _TABLES[name])
            for key, table in value.items()
        }
        given = given._replace(value=tables)
    if name == "notify" and isinstance(value, str):
        # A comma can be part of an address, unless another address follows it.
        given = given._replace(value=re.findall(r"[^\s,]\S*?(?=,*(?:\s|$)|,\w+://)", value))
    result = _converted(given, _TYPES[name])
    if problem := _problem(name, result):
        raise BadSetting(f"Bad value for `{name}` {where}: {problem}")
    return tuple(map(as_origin, result)) if name == "allowed_origins" else result


def _with_dotted_names(tables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Put together the model names that TOML splits: [prices.gpt-5.5] is a table `5` inside `gpt-5`."""
    for name, table in tables.items():
        own = table
        if isinstance(table, dict):
            inner = {key: value for key, value in table.items() if isinstance(value, dict)}
            yield from _with_dotted_names(inner, f"{prefix}{name}.")
            own = {key: value for key, value in table.items() if key not in inner}
            if inner and not own:
                continue
        yield prefix + name, own


def _checked_table(given: _Given, kind: type[msgspec.Struct]) -> dict[str, Any]:
    if not isinstance(given.value, dict):
        raise BadSetting(
            f"Bad value for `{given.name}` {given.where}: Expected a table, as in [{given.name}]"
        )
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    values = {}
    for key, value in given.value.items():
        if key not in types:
            meant = closest(key, types)
            hint = (
                f"Did you mean `{meant}`?"
                if meant
                else f"It takes {', '.join(f'`{type_name}`' for type_name in types)}."
            )
            if key in _TYPES:
                hint = "Move its line above the first [table]."
            raise BadSetting(f"Unknown setting `{key}` in `{given.name}` {given.where}. {hint}")
        values[key] = _converted(_Given(f"{given.name}.{key}", value, given.where), types[key])
    _converted(given._replace(value=values), kind)
    return values


def _converted(given: _Given, kind: Any) -> Any:
    is_choice = get_origin(kind) is Literal
    value = given.value.strip().lower() if is_choice and isinstance(given.value, str) else given.value
    try:
        return msgspec.convert(value, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        problem = str(error).replace("`$.", "`")
        if is_choice:
            problem = f"Expected {' or '.join(map(repr, get_args(kind)))}"
        elif example := _EXAMPLES.get(given.name.rpartition(".")[2]):
            problem += f". An example is {example}"
        raise BadSetting(f"Bad value for `{given.name}` {given.where}: {problem}") from None


def _problem(name: str, value: Any) -> str | None:
    """What is wrong with a value that has the right type."""
    if name == "timezone":
        try:
            find_zone(value)
        except InvalidInput as error:
            return str(error)
    if name == "url" and not is_url(value):
        return "Expected an address such as http://127.0.0.1:4180"
    if name == "allowed_origins" and not all(map(as_origin, value)):
        return f"Expected each origin in full, with no wildcard and no path. An example is {_EXAMPLES[name]}"
    if name == "notify" and not all(re.match(r"\w+://", url) for url in value):
        return f"Expected Apprise addresses. An example is {_EXAMPLES[name]}"
    if name in ("token", "read_token") and not re.fullmatch(r"[!-~]+", value):
        return "Expected printable ASCII with no spaces"
    return None


def save_settings(changes: dict[str, object]) -> None:
    """Change `config.toml`, and keep its comments and its order."""
    import tomlkit  # slow to import

    path = paths.config_file()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It may come to hold a token.
        path.touch(mode=0o600)
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
        document.update({name: value for name, value in changes.items() if name in document})
        # At the top, since further down a new one could part a comment from its table.
        new = {name: value for name, value in changes.items() if name not in document}
        path.write_text(tomlkit.dumps(new) + tomlkit.dumps(document), encoding="utf-8")
    except OSError as error:
        raise BadSetting(f"Can't write the settings in {path}: {error.strerror}.") from None
