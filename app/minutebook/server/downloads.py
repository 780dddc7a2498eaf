"""Answers that a browser saves as a file."""

import re
import string
from typing import Any
from urllib.parse import quote

from litestar import Response

from minutebook.common.text import plain
from minutebook.models.reports import Download

# Proxies refuse long headers.
_LONGEST_NOTICE = 3000
_PRINTABLE = " " + string.punctuation.replace("%", "")


def download(file: Download) -> Response[Any]:
    headers = {}
    if file.name:
        in_ascii = re.sub(r"[^ -~]", "_", file.name)
        headers["Content-Disposition"] = f'attachment; filename="{in_ascii}"'
        if file.name != in_ascii:
            headers["Content-Disposition"] += f"; filename*=UTF-8''{quote(file.name)}"
    if file.notices:
        headers["Minutebook-Notice"] = _as_header(file.notices)
    return Response(file.content, media_type=file.media_type, headers=headers)


def _as_header(notices: list[str]) -> str:
    """One a line, and percent-encoded, since a header holds one line of ASCII."""
    lines = [plain(notice) for notice in notices]
    for shown in range(len(lines), -1, -1):
        more = [f"There are {len(lines) - shown} more warnings, which the timesheet shows."] * (
            shown < len(lines)
        )
        header = quote("\n".join([*lines[:shown], *more]), safe=_PRINTABLE)
        if len(header) <= _LONGEST_NOTICE:
            break
    return header
