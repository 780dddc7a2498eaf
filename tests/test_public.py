"""What programs may rely on, and the rules that keep the rest free to move."""

import ast
import importlib
import pkgutil
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import minutebook

# Taking one away breaks programs, and needs its upgrade step in the changelog.
PUBLIC = {
    "asgi": "MinutebookPlugin create_app",
    "client": "ApiError AsyncClient AsyncTurn Client Instant MinutebookError Turn Unreachable "
    "HistoryQuery RangeQuery SessionFields TimesheetQuery",
    "errors": "BadSetting Conflict Forbidden InvalidInput MinutebookError NotFound SessionNotFound TooLarge "
    "Unauthorized Unavailable UntrustedWorkspace",
    "models": "MAX_EVENTS Activity ActivityEvent ActivityResult EventError Health NewSession Purged Session "
    "BackupInfo BackupList Sweep Limit LimitList NewLimit "
    "Account Actor Basis Block Day DaysReport Entry Evidence HistoryPage LeftOut Overlap ProjectBlock "
    "Row Sum Timesheet Totals TotalsReport "
    "CalendarEvents SharedWith StepKind BillingStep RowSession Explanation Rate "
    "ClientTerms ClientInfo ClientList ProjectInfo ProjectList CorrectionKind NewCorrection Correction "
    "CorrectionList CorrectionPreview Effect NewStatement Statement StatementSummary StatementList Change "
    "UsageAndTime UsageKey UsageReport UsageRow UsageSum Heatmap HeatmapDay Download ExportFormat "
    "EventUsage Check MovedAway ClientName NewImport ImportResult ImportRow "
    "LeftOutRow UndoneImport DateOrder "
    "TicketTime Budget BudgetList Extra Closing TokenTerms PersonTotals "
    "Summary SummaryPart SummaryProject SummaryTicket "
    "Role NewToken PersonInfo PersonList PersonName MachineInfo TokenInfo CreatedToken TokenList",
    "protocol": "ALL_WORKSPACES Attachment Beat CatalogPage CatalogRow CatalogVersion Event Group Groups "
    "LiveSession LiveState OneGroup Organization Outcome PromptResult PromptState "
    "SessionDay SessionDetails Status TurnError WaitResult Wire "
    "Notification Notifications NotificationKind SessionState",
}
PACKAGE = Path(minutebook.__file__).parent


def classes_in(path):
    names = [node.name for node in ast.parse(path.read_text()).body if isinstance(node, ast.ClassDef)]
    return [name for name in names if not name.startswith("_")]


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_can_be_imported_and_is_documented(name):
    module = importlib.import_module(f"minutebook.{name}")
    names = PUBLIC[name].split()
    [row] = [
        line
        for line in (Path(__file__).parents[1] / "docs/reference/client.md")
        .read_text(encoding="utf-8")
        .splitlines()
        if line.startswith(f"| `minutebook.{name}`")
    ]
    assert [each for each in names if not hasattr(module, each)] == []
    assert set(re.findall(r"`(\w+)`", row)) == set(names)
    exported = re.findall(r"\b(\w+) as \1\b", Path(module.__file__).read_text())
    assert {*classes_in(Path(module.__file__)), *getattr(module, "__all__", ()), *exported} <= set(names)


def test_no_other_class_has_a_public_name():
    public = {name for names in PUBLIC.values() for name in names.split()}
    counts = Counter(name for path in PACKAGE.rglob("*.py") for name in classes_in(path))
    assert [name for name, count in counts.items() if count > 1 and name in public] == []


def test_nothing_of_sqlalchemy_gets_out_of_the_store_under_another_name():
    """The import linter sees imports, and would miss an alias."""
    leaks = []
    for found in pkgutil.walk_packages(minutebook.__path__, "minutebook."):
        if not found.name.startswith("minutebook.store"):
            for name, value in vars(importlib.import_module(found.name)).items():
                if str(getattr(value, "__module__", "")).startswith("sqlalchemy"):
                    leaks.append(f"{found.name}.{name}")
    assert leaks == []


@pytest.mark.slow
def test_a_type_checker_catches_a_misspelt_keyword(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "from minutebook.client import Client\n"
        "Client().timesheet(client='Acme', round_to=60, days=30)\n"
        "Client().timesheet(clinet='Acme')\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(program)]
    checked = subprocess.run(command, cwd=PACKAGE.parents[1], capture_output=True, text=True)
    assert re.findall(r"program.py:(\d+): error: (Unexpected keyword)?", checked.stdout) == [
        ("3", "Unexpected keyword")
    ]
