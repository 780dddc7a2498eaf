"""Answers that a browser saves as a file."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from litestar import Response

from minutebook.common.text import plain

# Proxies refuse long headers.
_LONGEST_NOTICE = 2000


def download(
    text: str, name_parts: Sequence[object], ending: str, notices: Sequence[str] = ()
) -> Response[Any]:
    """`ending` is `csv` or `html`. The empty parts of the name are left out."""
    pieces = [re.sub(r"[^\w.-]+", "-", str(part)).strip("-.")[-60:] for part in name_parts if part]
    name = f"{'-'.join(filter(None, pieces))}.{ending}"
    in_ascii = re.sub(r"[^ -~]", "_", name)
    disposition = f'attachment; filename="{in_ascii}"'
    if name != in_ascii:
        disposition += f"; filename*=UTF-8''{quote(name)}"
    headers = {"Content-Disposition": disposition}
    if notices:
        # A header holds ASCII alone.
        escaped = plain(" ".join(notices)).encode("ascii", "backslashreplace").decode()
        headers["Minutebook-Notice"] = (
            escaped if len(escaped) <= _LONGEST_NOTICE else f"{escaped[:_LONGEST_NOTICE]}..."
        )
    return Response(text, media_type=f"text/{ending}", headers=headers)
