"""The MCP tools' reports, cut down to what a model needs, and to a size that suits its context."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from mcp.types import CallToolResult, TextContent

from minutebook.models import Entry, Summary, Timesheet, UsageReport

Fields = dict[str, Any]

# About 3,000 tokens.
MOST_CHARACTERS = 9_000
_CUT = "Ask for fewer days, or filter, to see them. The totals include them."


def as_result(answer: Fields) -> CallToolResult:
    """An answer with no indentation, which would double its size."""
    text = msgspec.json.encode(answer).decode()
    return CallToolResult(content=[TextContent(text=text)], structured_content=msgspec.json.decode(text))


def only(value: object, names: str) -> Fields:
    """These fields of a struct, without those that are null, empty or zero."""
    return {name: found for name in names.split() if (found := getattr(value, name))}


def fitted(name: str, items: Sequence[Any], notices: Iterable[str | None] = ()) -> Fields:
    """The first items that fit, under this name. A notice counts the others."""
    size = kept = 0
    for item in items:
        size += len(msgspec.json.encode(item))
        if kept and size > MOST_CHARACTERS:
            break
        kept += 1
    cut = [f"{len(items) - kept:,} more {name} are left out. {_CUT}"] if kept < len(items) else []
    return {name: items[:kept], "truncated": bool(cut), "notices": [*cut, *filter(None, notices)]}


def of_entry(entry: Entry) -> Fields:
    blocks = [f"{block.start[:16]}Z/{block.end[:16]}Z" for block in entry.blocks]
    return only(entry, "work_date project person focus_minutes agent_minutes") | {"blocks": blocks}


def of_timesheet(sheet: Timesheet) -> Fields:
    columns = "date client billed_minutes amount description"
    if len({row.person for row in sheet.rows}) > 1:
        columns += " person"
    newest_first = sorted(sheet.rows, key=lambda row: row.date, reverse=True)
    clients = [
        only(each, "client rate currency cost_usd") | only(each.totals, "billed_minutes amounts")
        for each in sheet.clients
    ]
    return {
        "totals": only(sheet.totals, "billed_minutes amounts"),
        "clients": clients,
        "checks": list(dict.fromkeys(check.message for check in sheet.checks)),
        **fitted("rows", [only(row, columns) for row in newest_first], sheet.notices),
    }


def of_usage(report: UsageReport) -> Fields:
    figures = "focus_minutes agent_minutes cost_usd requests unpriced_requests underpriced_requests"
    tokens = "input_tokens cache_read_tokens cache_write_tokens output_tokens"
    rows = [only(row, f"key title client {figures}") for row in report.rows]
    return {"totals": only(report.totals, f"{figures} {tokens}"), **fitted("rows", rows, report.notices)}


def of_summary(summary: Summary) -> Fields:
    """The latest lines that fit, since a summary has the oldest first."""
    found = fitted("lines", summary.markdown.splitlines(keepends=True)[::-1], [summary.notice])
    return {"markdown": "".join(reversed(found["lines"])), "notice": " ".join(found["notices"]) or None}
