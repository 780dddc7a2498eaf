"""Settings: a flag beats the environment, which beats `config.toml`."""

import difflib
import logging
import os
import re
import socket
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Struct

from minutebook import paths
from minutebook.errors import BadSetting, InvalidInput
from minutebook.values import Name, PathText

log = logging.getLogger(__name__)

MAX_GAP = 1440
MAX_DAYS = 36_600
_URL = re.compile(r"https?://[^\s/?#]+(/[^\s?#]*)?")
_PREFIX = "MINUTEBOOK_"


class ClientSettings(Struct, frozen=True, forbid_unknown_fields=True):
    projects: tuple[str, ...] = ()
    basis: Literal["active", "blocks"] = "active"
    round_to: Annotated[int, Meta(ge=1, le=1440)] = 1
    rate: Decimal | None = None
    currency: Name | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and not (self.rate.is_finite() and 0 <= self.rate < 10**12):
            raise ValueError("`rate` must be a number from 0 up to a trillion")


class Settings(Struct, frozen=True, kw_only=True):
    database: PathText = msgspec.field(default_factory=lambda: str(paths.default_database()))
    url: str = "http://127.0.0.1:4180"
    token: str | None = None
    read_token: str | None = None
    timezone: str | None = None
    gap_minutes: Annotated[int, Meta(ge=0, le=MAX_GAP)] = 30
    retention_days: Annotated[int, Meta(ge=0, le=MAX_DAYS)] = 180
    stale_minutes: Annotated[int, Meta(ge=1, le=525_600)] = 45
    machine: Name = msgspec.field(default_factory=socket.gethostname)
    person: Name = "me"
    titles: bool = True
    untrusted_workspaces: tuple[str, ...] = ()
    clients: dict[Name, ClientSettings] = {}

    def zone(self, chosen: str | None = None) -> ZoneInfo:
        if name := chosen or self.timezone:
            return find_zone(name)
        import tzlocal

        try:
            return tzlocal.get_localzone()
        except (LookupError, ValueError, OSError) as error:
            raise InvalidInput(
                f"The system's time zone has no IANA name; set `timezone`. ({error})", "invalid_timezone"
            ) from None


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError, TypeError):
        raise InvalidInput(
            f"{name[:100]!r} is not a time zone: use an IANA name, such as Europe/Berlin.", "invalid_timezone"
        ) from None


def is_url(text: str) -> bool:
    try:
        return bool(_URL.fullmatch(text)) and urlsplit(text).port != 0
    except ValueError:  # a resolver would wrap a port past 65535 round to another
        return False


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}
_WORDS = {"yes": True, "on": True, "no": False, "off": False}


def load_settings(**flags: object) -> Settings:
    """Read the three sources. A flag that is None was not given."""
    found = (*_from_file(), *_from_environment(os.environ))
    values = {name: _checked(name, value, where) for name, value, where in found}
    try:
        for name, value in flags.items():
            if value is not None:
                values[name] = _checked(name, value, "on the command line")
    except BadSetting as error:
        raise BadSetting(str(error), "bad_flag") from None
    settings = Settings(**values)
    if settings.read_token and settings.read_token == settings.token:
        raise BadSetting("`read_token` must differ from `token`.")
    return settings


def _from_file() -> Iterator[tuple[str, object, str]]:
    path = paths.config_file()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=Decimal)
    except UnicodeDecodeError:
        raise BadSetting(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadSetting(f"{path} is not valid TOML: {error}") from None
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not os.environ.get(_PREFIX + "CONFIG"):
            return
        raise BadSetting(f"Can't read the settings in {path}: {error.strerror}.") from None
    for name, value in table.items():
        if name not in _TYPES:
            hint = f" Did you mean `{meant}`?" if (meant := _closest(name, _TYPES)) else ""
            raise BadSetting(f"Unknown setting `{name}` in {path}.{hint}")
        if name == "database" and isinstance(value, str) and value and "://" not in value:
            # Commands run in many folders, and all of them must find the same store.
            value = str(path.parent.absolute() / os.path.expanduser(value))
        yield name, value, f"in {path}"


def _from_environment(environ: Mapping[str, str]) -> Iterator[tuple[str, object, str]]:
    for variable, text in environ.items():
        name = variable.removeprefix(_PREFIX).lower()
        if not variable.startswith(_PREFIX) or name == "config" or not text:
            continue
        if name in _TYPES:
            yield name, _from_text(name, text.strip()), f"in {variable}"
        elif meant := _closest(name, _TYPES):
            raise BadSetting(f"Unknown setting {variable}. Did you mean {_PREFIX}{meant.upper()}?")
        else:
            # Not an error, since Kubernetes and its like set variables under a service's name.
            log.warning("Ignoring %s, which is not a setting.", variable)


def _from_text(name: str, text: str) -> object:
    if name == "titles":
        return _WORDS.get(text.lower(), text)
    if name in ("untrusted_workspaces", "clients") and text.startswith(("[", "{")):
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError as error:
            raise BadSetting(f"{_PREFIX}{name.upper()} is not valid JSON: {error}") from None
    if name == "untrusted_workspaces":
        return [glob.strip() for glob in text.split(",") if glob.strip()]
    return text


def _checked(name: str, value: object, where: str) -> Any:
    if name == "clients" and isinstance(value, dict):
        # One at a time, so that a message can say which client is wrong.
        for client, table in value.items():
            _converted(f"clients.{client}", table, ClientSettings, where)
    result = _converted(name, value, _TYPES[name], where)
    problem = None
    if name == "timezone":
        try:
            find_zone(result)
        except InvalidInput as error:
            problem = str(error)
    elif name == "url" and not is_url(result):
        problem = "Expected an address such as http://127.0.0.1:4180"
    elif name in ("token", "read_token") and not re.fullmatch(r"[!-~]+", result):
        problem = "Expected printable ASCII with no spaces"
    if problem:
        raise BadSetting(f"Bad value for `{name}` {where}: {problem}")
    return result


def _converted(name: str, value: object, kind: Any, where: str) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadSetting(f"Bad value for `{name}` {where}: {str(error).replace('`$.', '`')}") from None


def _closest(name: str, known: Iterable[str]) -> str | None:
    starts = [each for each in known if each.startswith(name + "_")]
    return next(iter(starts or difflib.get_close_matches(name.lower(), known, 1, 0.75)), None)
