"""An agent's own settings, which are JSON that may have comments."""

import json
import re
from pathlib import Path
from typing import Any

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/', re.DOTALL)


def read_setting(file: Path, *keys: str) -> Any:
    """The value below these keys, or None if it or the file is missing or malformed."""
    try:
        value = json.loads(without_comments(file.read_text(encoding="utf-8-sig")))
        for key in keys:
            value = value[key]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(_without_comment, text)


def _without_comment(found: re.Match[str]) -> str:
    """Blank a comment out. Its line breaks stay, so that an error names the right line."""
    return found[0] if found[0].startswith('"') else "\n" * found[0].count("\n")
