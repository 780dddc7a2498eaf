"""Answers that a browser saves as a file."""

import re
from typing import Any
from urllib.parse import quote

from litestar import Response

from minutebook.common.text import plain
from minutebook.models.reports import Download

# Proxies refuse long headers.
_LONGEST_NOTICE = 2000


def download(file: Download, media_type: str) -> Response[Any]:
    headers = {}
    if file.name:
        in_ascii = re.sub(r"[^ -~]", "_", file.name)
        headers["Content-Disposition"] = f'attachment; filename="{in_ascii}"'
        if file.name != in_ascii:
            headers["Content-Disposition"] += f"; filename*=UTF-8''{quote(file.name)}"
    if file.notices:
        # A header holds ASCII alone.
        escaped = plain(" ".join(file.notices)).encode("ascii", "backslashreplace").decode()
        is_too_long = len(escaped) > _LONGEST_NOTICE
        headers["Minutebook-Notice"] = f"{escaped[:_LONGEST_NOTICE]}..." if is_too_long else escaped
    return Response(file.content, media_type=media_type, headers=headers)
