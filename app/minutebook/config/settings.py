"""Every setting, with its default."""

import os
from decimal import Decimal
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Struct

from minutebook.common.values import (
    DEFAULT_PERSON,
    MAX_DAYS,
    MAX_GAP,
    MAX_ROUNDING,
    BudgetHours,
    Name,
    NoteText,
    PathText,
    is_rate,
)
from minutebook.config import paths
from minutebook.config.sharing import Sharing, is_personal_token
from minutebook.config.sources import DEFAULT_URL, machine_name
from minutebook.errors import InvalidInput
from minutebook.models import Basis

MAX_NOTIFY_AFTER = 86_400


class ClientSettings(Struct, frozen=True, forbid_unknown_fields=True):
    projects: tuple[str, ...] = ()
    basis: Basis = "focus"
    round_to: Annotated[int, Meta(ge=1, le=MAX_ROUNDING)] = 1
    rate: Decimal | None = None
    currency: Name | None = None
    ticket_keys: tuple[Name, ...] = ()
    budget_hours: BudgetHours | None = None
    locale: Name | None = None
    address: NoteText | None = None
    reference: Name | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and not is_rate(self.rate):
            raise ValueError("`rate` must be a number from 0 up to a trillion")


class AgentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    folders: tuple[PathText, ...] = ()


class PriceSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A model's prices in USD per million tokens. The cache costs as much as `input`, unless it is given."""

    input: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None

    def __post_init__(self) -> None:
        if not all(is_rate(price) for price in msgspec.structs.astuple(self) if price is not None):
            raise ValueError("A price must be a number from 0 up to a trillion")


class Settings(Struct, frozen=True, kw_only=True):
    database: PathText = msgspec.field(default_factory=lambda: str(paths.default_database()))
    """The store: a file that only its owner can read, or a `postgresql://` URL.

    In `config.toml`, a relative path starts at that file.
    """
    url: str = DEFAULT_URL
    """The server that commands and hooks talk to. If it is plain HTTP on loopback, `serve` listens there."""
    use_server: bool = False
    """Whether commands work through `url`, and not on a store. The flag is `--server`."""
    token: str | None = None
    """On a server, the admin's token. Elsewhere, the one to send, such as a member's."""
    read_token: str | None = None
    """On a server, a token that can only read."""
    allowed_origins: tuple[str, ...] = ()
    """The web origins whose pages may call the server, each in full and with no wildcard."""
    timezone: str | None = None
    """The IANA time zone that days follow, such as `Europe/Berlin`."""
    gap_minutes: Annotated[int, Meta(ge=0, le=MAX_GAP)] = 30
    """The longest pause inside a block of work, up to 1,440."""
    attention_minutes: Annotated[int, Meta(ge=0, le=MAX_GAP)] = 15
    """How long before and after a prompt you count as there, up to 1,440."""
    scripted_runs: Literal["attended", "unattended"] = "unattended"
    """Or `attended`: whether the headless runs of Claude Code, Codex and Cline count as your prompts."""
    retention_days: Annotated[int, Meta(ge=0, le=MAX_DAYS)] = 180
    """For how many whole days before today minutes are kept; 0 keeps all. Unbilled time stays longer."""
    keep_totals: bool = True
    """Whether the sweep keeps each day's totals."""
    backups: bool = True
    """Whether a SQLite store is backed up daily, and after a closing, a void, a revocation or a purge."""
    stale_minutes: Annotated[int, Meta(ge=1, le=525_600)] = 45
    """The silence after which an open session reads as abandoned."""
    machine: Name = msgspec.field(default_factory=machine_name)
    """The name that is stored with each session. The first is kept, in the state folder's `machine`."""
    person: Name = DEFAULT_PERSON
    """Whose time it is. A person's token gives the name, so set it only when people share one token."""
    titles: bool = True
    """Whether to keep the agents' own session titles."""
    editors: bool = True
    """Whether this machine's sync reads the editors' history of saves."""
    shared_projects: tuple[PathText, ...] | None = None
    """Globs of the projects that go to a server. A personal token needs it, and `["*"]` is all."""
    untrusted_workspaces: tuple[str, ...] = ()
    """Globs of folders that get no live state, with their subfolders and worktrees."""
    notify: tuple[str, ...] = ()
    """Where to send notifications: Apprise addresses, or `desktop://`."""
    notify_after_seconds: Annotated[int, Meta(ge=0, le=MAX_NOTIFY_AFTER)] = 20
    """How long a wait must last before a notification is sent."""
    clients: dict[Name, ClientSettings] = {}
    """A `[clients.NAME]` table for each client that isn't in the store."""
    agents: dict[Name, AgentSettings] = {}
    """An `[agents.NAME]` table, such as `[agents.claude]`, whose `folders` are more to read."""
    prices: dict[Name, PriceSettings] = {}
    """A `[prices.MODEL]` table for each model that needs a price of your own."""
    # No setting itself: the names of those that the user gave, such as `editors` or `clients.Acme.basis`.
    set_by_hand: frozenset[str] = frozenset()

    @property
    def has_no_store_yet(self) -> bool:
        """Whether the store is a file that isn't there. This is known without loading the store's code."""
        return "://" not in self.database and not os.path.exists(os.path.expanduser(self.database))

    @property
    def needs_token(self) -> bool:
        return bool(self.token or self.read_token)

    @property
    def token_for_reading(self) -> str | None:
        """What to send to a server, where being able to read may be enough."""
        return self.token or self.read_token

    @property
    def sharing(self) -> Sharing | None:
        """Which projects may go to a server. It is None where all of them do."""
        return Sharing.of(self.shared_projects, self.token)

    @property
    def named_person(self) -> str | None:
        """`person`, unless that was left as it is. Then a personal token says whose time it is."""
        is_personal = self.person == DEFAULT_PERSON and is_personal_token(self.token)
        return None if is_personal else self.person

    @property
    def scripts_are_attended(self) -> bool:
        return self.scripted_runs == "attended"

    def zone(self, chosen: str | None = None) -> ZoneInfo:
        if name := chosen or self.timezone:
            return find_zone(name)
        import tzlocal

        try:
            return tzlocal.get_localzone()
        except (LookupError, ValueError, OSError):
            raise InvalidInput(
                "The system's time zone, or `TZ`, has no IANA name. Set `timezone`, such as Europe/Berlin.",
                "invalid_timezone",
            ) from None

    def zone_or_utc(self) -> ZoneInfo:
        """For retention, which must go on where the system's zone has no name."""
        try:
            return self.zone()
        except InvalidInput:
            return ZoneInfo("UTC")


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError, TypeError, RecursionError):
        raise InvalidInput(
            f"{name[:100]!r} is not a time zone: use an IANA name, such as Europe/Berlin.",
            "invalid_timezone",
        ) from None
