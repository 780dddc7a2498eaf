"""Read and rewrite an agent's JSON settings, in the layout that the user gave them."""

import json
import os
import re
import shutil
import tempfile
from copy import deepcopy
from pathlib import Path
from typing import Any

from minutebook.errors import MinutebookError

JsonObject = dict[str, Any]

_DEFAULT_INDENT = "  "


class SettingsFile:
    """`content` may be changed, and then saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = self._read()
        try:
            self.content: JsonObject = json.loads(text.strip() or "{}", object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            raise self.refusal(str(error)) from None
        self._as_loaded = deepcopy(self.content)
        first_indent = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
        self._indent = first_indent[0] if first_indent else _DEFAULT_INDENT

    def refusal(self, cause: str) -> MinutebookError:
        return MinutebookError(
            f"{self.path} doesn't parse as plain JSON settings, and was left alone: {cause}."
        )

    def save(self) -> bool:
        """Says whether the file had to change."""
        if self.content == self._as_loaded:
            return False
        # Resolved, so that a link into a dotfiles repository stays a link.
        path = self.path.resolve()
        try:
            _replace(path, json.dumps(self.content, indent=self._indent, ensure_ascii=False) + "\n")
        except OSError as error:
            raise MinutebookError(f"Can't write {path}: {error.strerror}.") from None
        return True

    def _read(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise MinutebookError(f"Can't read {self.path}: {error.strerror}.") from None
        except UnicodeError:
            raise self.refusal("it is not UTF-8 text") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    table: JsonObject = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} occurs twice")
        table[key] = value
    return table


def _replace(path: Path, text: str) -> None:
    """The agent sees the old file or the new one, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".minutebook-") as folder:
        partial = Path(folder, path.name)
        with partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
