"""The calls on clients, corrections and statements."""

from typing import Literal

from msgspec import Struct

from minutebook.calls.describing import MEMBERS, Call, CallGroup, Nothing
from minutebook.models import (
    ClientInfo,
    ClientList,
    ClientName,
    ClientTerms,
    Closing,
    Correction,
    CorrectionList,
    CorrectionPreview,
    NewCorrection,
    NewStatement,
    ProjectList,
    Statement,
    StatementList,
)
from minutebook.models.billing import ImportResult, NewImport, UndoneImport
from minutebook.models.queries import Days, Range
from minutebook.models.reports import Download


class OneClient(Struct):
    name: str
    """The client's name."""


class ClientChange(OneClient):
    terms: ClientTerms
    strict: bool = False
    """Refuse what would be a notice."""
    version: str | None = None
    """Refuse unless it has this one, or `new`."""
    new_name: str | None = None
    """Rename it too, or else save nothing."""


class ClientRename(OneClient):
    to: ClientName


def _client_rename(name: str, new_name: str) -> ClientRename:
    return ClientRename(name, ClientName(new_name))


class ClientCalls(CallGroup):
    _module, _tag = "clients", "Clients"

    clients = Call(
        "GET /clients", Nothing, ClientList, "Those in the store, and those in the settings."
    ).then(lambda found: found.clients)
    set_client = Call(
        "PUT /clients/{name}",
        ClientChange,
        ClientInfo,
        "Store a client, or replace its terms. Of those that can be left unset, it keeps what it has.",
        conflicts="client_changed mixed_currencies name_taken client_in_config",
    )
    rename_client = Call(
        "PATCH /clients/{name}",
        _client_rename,
        ClientInfo,
        "Rename a stored client, with its statements, its notes, and the time that was given to its name.",
        conflicts="name_taken client_in_config",
    )
    remove_client = Call(
        "DELETE /clients/{name}",
        OneClient,
        ClientInfo,
        "Remove a stored client. Its statements stay.",
        conflicts="client_in_config",
    )
    projects = Call(
        "GET /projects",
        Range,
        ProjectList,
        "Each project with its roots, its client and its minutes. Without a range, for all time.",
        MEMBERS,
    ).then(lambda found: found.projects)


class CorrectionFilter(Days, total=False):
    person: str | None
    """Only those that name this person."""


class CorrectionId(Struct):
    correction_id: int


class ImportId(Struct):
    import_id: int


def _correction(correction: NewCorrection) -> NewCorrection:
    return correction


def _import(new: NewImport) -> NewImport:
    return new


class CorrectionCalls(CallGroup):
    _module, _tag = "corrections", "Corrections"

    correct = Call(
        "POST /corrections",
        _correction,
        Correction,
        "Add, move or ignore time, or describe a day.",
        MEMBERS,
        conflicts="overlapping_addition",
        status=201,
    )
    preview_correction = Call(
        "POST /corrections/preview",
        _correction,
        CorrectionPreview,
        "What a correction would do to the amounts. Nothing is stored.",
        MEMBERS,
        conflicts="overlapping_addition",
    )
    corrections = Call(
        "GET /corrections",
        CorrectionFilter,
        CorrectionList,
        "Oldest first, the undone ones too. Without a range, for all time.",
        MEMBERS,
    ).then(lambda found: found.corrections)
    undo_correction = Call(
        "DELETE /corrections/{correction_id}",
        CorrectionId,
        Correction,
        "Undo a correction. A repeat changes nothing.",
        MEMBERS,
    )
    import_time = Call(
        "POST /corrections/import",
        _import,
        ImportResult,
        "Add time from a calendar or a CSV file, of up to 32 MB. Importing it again adds nothing.",
        MEMBERS,
        conflicts="overlapping_addition",
    )
    undo_import = Call(
        "DELETE /corrections/imports/{import_id}",
        ImportId,
        UndoneImport,
        "Take an import back. A repeat changes nothing.",
        MEMBERS,
    )


class Supplement(Closing):
    statement_id: int


class StatementFilter(Struct, kw_only=True):
    session_id: str | None = None
    """Only those that name this session."""
    review: bool = False
    """Also work out each one's changes."""


class StatementId(Struct):
    statement_id: int


class OneStatement(StatementId, kw_only=True):
    with_copy: bool = False
    """Put the client's copy in the JSON, as `copy`."""


class StatementExport(OneStatement):
    format: Literal["json", "html", "csv"] = "json"
    """The last two are the copy."""


def _statement_export(statement_id: int, form: Literal["html", "csv"] = "html") -> StatementExport:
    return StatementExport(statement_id, form)


class StatementCalls(CallGroup):
    _module, _tag = "statements", "Statements"

    preview_statement = Call(
        "GET /statements/preview",
        NewStatement,
        Statement,
        "What closing these days would give. Pass its `version` on, to freeze just that.",
        conflicts="period_closed",
    )
    close_statement = Call(
        "POST /statements",
        NewStatement,
        Statement,
        "Freeze a client's days. A check whose code isn't in `accept` refuses it, unless `strict` is false.",
        conflicts="period_closed needs_review bill_changed",
        status=201,
    )
    preview_supplement = Call(
        "GET /statements/{statement_id}/supplement",
        Supplement,
        Statement,
        "What a supplement would bill now. Nothing is stored.",
        conflicts="statement_void nothing_to_bill",
    )
    supplement_statement = Call(
        "POST /statements/{statement_id}/supplement",
        Supplement,
        Statement,
        "Close a new statement of the time that came late, on the frozen terms.",
        conflicts="statement_void nothing_to_bill needs_review bill_changed",
        status=201,
    )
    statements = Call(
        "GET /statements", StatementFilter, StatementList, "Newest first, the void ones too."
    ).then(lambda found: found.statements)
    statement = Call(
        "GET /statements/{statement_id}",
        OneStatement,
        Statement,
        "A statement, with what has changed since it was closed.",
    )
    statement_file = Call(
        "GET /statements/{statement_id}",
        _statement_export,
        Download,
        "The copy for the client.",
        media_types=("text/html", "text/csv"),
    ).then(lambda file: file.content)
    void_statement = Call(
        "POST /statements/{statement_id}/void",
        StatementId,
        Statement,
        "Void a statement and its supplements, which opens its days again.",
    )
