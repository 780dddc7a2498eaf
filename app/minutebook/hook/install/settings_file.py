"""Read and rewrite an agent's JSON settings, in the layout that the user gave them."""

import json
import os
import re
import shutil
import tempfile
import textwrap
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from minutebook.agents.base.settings import without_comments
from minutebook.common.digests import digest
from minutebook.config import paths
from minutebook.errors import MinutebookError

JsonObject = dict[str, Any]

_DEFAULT_INDENT = "  "


class SettingsFile:
    """An agent's settings. `content` may be changed, and then saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = self._read()
        bare = without_comments(text)
        self._has_comments = bare != text
        try:
            self.content: JsonObject = json.loads(bare.strip() or "{}", object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            raise self.refusal(str(error)) from None
        self._as_loaded = deepcopy(self.content)
        first_indent = re.search(r"^[ \t]+(?=\S)", bare, re.MULTILINE)
        self._indent = first_indent[0] if first_indent else _DEFAULT_INDENT

    def refusal(self, cause: str) -> MinutebookError:
        return MinutebookError(
            f"{self.path} doesn't parse as plain JSON settings, and was left alone: {cause}."
        )

    @property
    def has_changed(self) -> bool:
        return bool(self.content != self._as_loaded)

    def save(self) -> bool:
        """Write the file if it has changed, and say so.

        One that was made here goes again once it is empty.
        """
        if not self.has_changed:
            return False
        if self._has_comments:
            raise self._what_to_paste()
        # Resolved, so that a link into a dotfiles repository stays a link.
        path = self.path.resolve()
        mark = paths.state_folder() / f"made-{digest(os.fsencode(path))}"
        is_new = not path.exists()
        try:
            if not self.content and mark.exists():
                path.unlink()
                mark.unlink()
            else:
                replace_file(path, self._as_text(self.content) + "\n")
        except OSError as error:
            raise MinutebookError(f"Can't write {path}: {error.strerror}.") from None
        if is_new:
            with suppress(OSError):
                mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                mark.touch()
        return True

    def _as_text(self, value: object) -> str:
        return json.dumps(value, indent=self._indent, ensure_ascii=False)

    def _what_to_paste(self) -> MinutebookError:
        problem = f"{self.path} has comments, which writing it would lose, and was left alone."
        if "hooks" not in self.content:
            return MinutebookError(f'{problem} Remove its "hooks" by hand.')
        member = textwrap.indent(f'"hooks": {self._as_text(self.content["hooks"])}', self._indent)
        if "hooks" in self._as_loaded:
            return MinutebookError(f'{problem} Paste this in place of its "hooks":\n{member}')
        comma = "," if self._as_loaded else ""
        return MinutebookError(f"{problem} Paste this after its opening brace:\n{member}{comma}")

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


def replace_file(path: Path, text: str) -> None:
    """Write a file so that the agent sees the old one or the new one, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".minutebook-") as folder:
        partial = Path(folder, path.name)
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
