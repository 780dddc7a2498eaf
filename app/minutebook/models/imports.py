"""Added time from a calendar or a CSV file."""

import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from minutebook.common.values import MAX_DAYS, Name, PathText
from minutebook.models.billing import Effect

MAX_IMPORT_BYTES = 32 * 2**20
DateOrder = Literal["dmy", "mdy"]


class NewImport(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A file's `text` or `content`, and the days to take. `email` says whose answers and rows count."""

    text: str = ""
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] | None = None
    first: datetime.date | None = field(default=None, name="from")
    last: datetime.date | None = field(default=None, name="to")
    tz: Name | None = None
    person: Name | None = None
    # For the rows that get no project otherwise.
    project: PathText | None = None
    email: Name | None = None
    # For a CSV file whose dates could be read either way.
    date_order: DateOrder | None = None
    # By a row's `key`: its project, or null to leave it out. The rest of its series follows a project.
    choices: dict[str, PathText | None] = {}
    dry_run: bool = False
    # In JSON, as Base64. It may be a zip file with one calendar in it.
    content: bytes = b""
    # Whether to take back earlier imports from the same calendar or export that this file no longer has.
    take_back: bool = True


class ImportRow(Struct):
    """A meeting or a row that isn't stored yet. `minutes` is what it adds, once overlaps are trimmed."""

    key: str
    start: str
    end: str
    title: str
    # Without one, it isn't added.
    project: str | None
    minutes: int
    # It replaces its earlier import.
    moved: bool = False
    # The meetings of one series, and the rows of one project and note, have the same.
    series: str = ""
    # What other added time has of it already.
    trimmed_minutes: int = 0


class LeftOutRow(Struct):
    """A meeting or a row that isn't added. One that has a `key` can be chosen all the same."""

    title: str
    start: str | None
    # As in `left_out`, and then for people to read.
    cause: str
    reason: str
    key: str | None = None


class ImportResult(Struct):
    """What an import did, or would do. `id` is null unless it changed something."""

    id: int | None
    rows: list[ImportRow]
    added_minutes: int
    # Earlier imports of meetings that have since been cancelled, declined or moved.
    withdrawn: int
    # How many were left out, by cause.
    left_out: dict[str, int]
    effects: list[Effect]
    notices: list[str]
    left_out_rows: list[LeftOutRow] = []
    # Those of `withdrawn` that are simply gone from the file.
    taken_back: list[ImportRow] = []
    # Whether some meetings are left out only because it isn't known whose calendar this is.
    needs_email: bool = False


class UndoneImport(Struct):
    """How many corrections were undone, and how many that the import had replaced hold again."""

    id: int
    undone: int
    restored: int
