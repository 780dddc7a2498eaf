"""Put the hook into an agent's settings, or take it out, and keep everything else in them.

In that file, `hooks` has a list of groups for each event, and each group has its own list of `hooks`.
Cursor's has no groups, and lists the hooks themselves.
"""

import json
import os
import re
import shutil
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from minutebook.agents.base.agent import Agent
from minutebook.agents.base.hooks import Hooks
from minutebook.agents.base.places import without_comments
from minutebook.common import shells, systems
from minutebook.common.ids import digest
from minutebook.common.shells import full_command
from minutebook.config import paths
from minutebook.errors import InvalidInput, MinutebookError

JsonObject = dict[str, Any]

_DEFAULT_INDENT = "  "


@contextmanager
def _trying_to(action: str, path: Path) -> Iterator[None]:
    """Turn the system's error into one that names the file and what was tried."""
    try:
        yield
    except OSError as error:
        raise MinutebookError(f"Can't {action} {path}: {error.strerror}.") from None


def _text_of(path: Path, errors: str = "replace") -> str:
    """A file's text, which is empty if the file is missing."""
    with _trying_to("read", path), suppress(FileNotFoundError):
        return path.read_text(encoding="utf-8-sig", errors=errors)
    return ""


class SettingsFile:
    """An agent's settings. `content` may be changed, and then saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            text = _text_of(path, errors="strict")
        except UnicodeError:
            raise self.refusal("it is not UTF-8 text") from None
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

    @property
    def _mark(self) -> Path:
        return paths.state_folder() / f"made-{digest(os.fsencode(self.path.resolve()))}"

    @property
    def was_made_here(self) -> bool:
        return self._mark.exists()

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
        mark = self._mark
        is_new = not path.exists()
        with _trying_to("write", path):
            if not self.content and self.was_made_here:
                path.unlink()
                mark.unlink()
            else:
                replace_file(path, self._as_text(self.content) + "\n")
        if is_new:
            with suppress(OSError):
                mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                mark.touch()
        return True

    def _as_text(self, value: object) -> str:
        return json.dumps(value, indent=self._indent, ensure_ascii=False)

    def _what_to_paste(self) -> MinutebookError:
        problem = f"{self.path} has comments, which writing it would lose, and was left alone."
        key = next(key for key in ("hooks", "statusLine", "version") if self._differs_in(key))
        if key not in self.content:
            return MinutebookError(f'{problem} Remove its "{key}" by hand.')
        member = textwrap.indent(f'"{key}": {self._as_text(self.content[key])}', self._indent)
        if key in self._as_loaded:
            return MinutebookError(f'{problem} Paste this in place of its "{key}":\n{member}')
        comma = "," if self._as_loaded else ""
        return MinutebookError(f"{problem} Paste this after its opening brace:\n{member}{comma}")

    def _differs_in(self, key: str) -> bool:
        return bool(self.content.get(key) != self._as_loaded.get(key))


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


# As a string of JSON or JavaScript.
_COMMAND = re.compile(r'"(?:[^"\\\n]|\\.)*\bminutebook(?:\.exe)?(?:\'|\\")? hook \w+(?:[^"\\\n]|\\.)*"')


def _command_in(text: str) -> str | None:
    """Our command in a file of our own, which is for agents that load every file in a folder."""
    with suppress(ValueError):
        if found := _COMMAND.search(text):
            return str(json.loads(found[0]))
    return None


def _write_own_file(path: Path, text: str) -> bool:
    """Write the file, and say whether it had to change."""
    present = _text_of(path)
    if present.strip() and _command_in(present) is None:
        raise MinutebookError(f"{path} isn't Minutebook's, and was left alone.")
    if present == text:
        return False
    with _trying_to("write", path):
        replace_file(path.resolve(), text)
    return True


# Our command as we write it: one program, perhaps quoted, with nothing before or after.
_PLAIN = re.compile(rf"(?!\w+=){shells.PROGRAM}( (-P )?-m minutebook)? (hook \w+|statusline)")


def settings_file(agent: Agent) -> Path:
    hooks = hooks_of(agent)
    return (hooks.settings_folder or agent.main_root)() / hooks.settings_file


def hooks_of(agent: Agent) -> Hooks:
    if agent.hooks is None:
        raise InvalidInput(f"{agent.label} has no hooks.")
    return agent.hooks


def command(agent: Agent, *words: str) -> str:
    """Our command, by default the hook, with an absolute path: an agent's PATH may not be the shell's."""
    shell = hooks_of(agent).windows_shell if systems.is_windows() else "sh"
    return shells.join([*full_command(), *(words or ("hook", agent.name))], shell)


def wired(agent: Agent) -> dict[str, str]:
    """Our command for each event that has one."""
    if hooks_of(agent).whole_file:
        present = _command_in(_text_of(settings_file(agent)))
        return dict.fromkeys(hooks_of(agent).events, present) if present else {}
    events = _load(agent).content.get("hooks", {})
    return {event: hook["command"] for event, groups in events.items() for hook in _ours(groups, agent)}


def edited(agent: Agent) -> list[str]:
    """The events whose hook is left as the user wrote it."""
    return [event for event, text in wired(agent).items() if not _is_plain(text)]


def is_up_to_date(agent: Agent) -> bool:
    """Whether the agent's file is as `install` would leave it."""
    if text_for := hooks_of(agent).whole_file:
        return bool(edited(agent)) or _text_of(settings_file(agent)) == text_for(command(agent))
    return not _with_our_hooks(agent).has_changed


def install(agent: Agent) -> bool:
    """Add our hooks, and say whether the file had to change."""
    if text_for := hooks_of(agent).whole_file:
        return not edited(agent) and _write_own_file(settings_file(agent), text_for(command(agent)))
    return _with_our_hooks(agent).save()


def _with_our_hooks(agent: Agent) -> SettingsFile:
    hooks = hooks_of(agent)
    file = _load(agent)
    ours = {"command": command(agent), "timeout": hooks.timeout}
    if version := hooks.flat_version:
        file.content.setdefault("version", version)
    events = file.content.setdefault("hooks", {})
    in_powershell = {"shell": "powershell"} if hooks.takes_shell and command(agent).startswith("& ") else {}
    for event in hooks.events:
        groups = events.setdefault(event, [])
        present = _ours(groups, agent)
        if not present:
            groups.append(ours if version else {"hooks": [{"type": "command", **ours, **in_powershell}]})
        # In place, because Codex knows an approved hook by its position.
        for hook in present:
            if _is_plain(hook["command"]):
                hook |= {"command": ours["command"], **in_powershell}
            if isinstance(timeout := hook.get("timeout"), int | float):
                hook["timeout"] = max(timeout, hooks.timeout)
    return file


def uninstall(agent: Agent) -> bool:
    """Remove our hooks and what that leaves empty, and say whether the file had to change."""
    if hooks_of(agent).whole_file:
        if not wired(agent) or edited(agent):
            return False
        path = settings_file(agent)
        with _trying_to("remove", path):
            path.unlink()
        return True
    file = _load(agent)
    events = file.content.get("hooks", {})
    for event, groups in list(events.items()):
        for group in _tables(groups):
            for hook in _ours([group], agent):
                if not _is_plain(hook["command"]):
                    continue
                if hook is not group:
                    group["hooks"].remove(hook)
                if not group.get("hooks"):
                    groups[:] = [other for other in groups if other is not group]
                if not groups:
                    del events[event]
                if not events:
                    del file.content["hooks"]
    if file.has_changed and file.content == {"version": hooks_of(agent).flat_version} and file.was_made_here:
        file.content.clear()
    if _is_our_status_line(file.content.get("statusLine")):
        del file.content["statusLine"]
    return file.save()


def has_another_status_line(agent: Agent) -> bool:
    """Whether the user has one of their own, which is never replaced."""
    line = _load(agent).content.get("statusLine")
    return line is not None and not _is_our_status_line(line)


def install_status_line(agent: Agent) -> bool:
    """Set ours up, unless the user has another, and say whether the file had to change."""
    if has_another_status_line(agent):
        return False
    file = _load(agent)
    ours = {"type": "command", "command": command(agent, "statusline")}
    file.content["statusLine"] = (file.content.get("statusLine") or {}) | ours
    return file.save()


def _is_our_status_line(line: object) -> bool:
    text = str(line.get("command")) if isinstance(line, dict) else ""
    return _is_plain(text) and bool(re.search(r"""\bminutebook(\.exe)?['"]? statusline$""", text))


def _load(agent: Agent) -> SettingsFile:
    file = SettingsFile(settings_file(agent))
    events = file.content.get("hooks", {}) if isinstance(file.content, dict) else None
    if not isinstance(events, dict):
        raise file.refusal("it and its `hooks` must be JSON objects")
    for event in hooks_of(agent).events:
        if not isinstance(events.get(event, []), list):
            raise file.refusal(f"`hooks.{event}` must be a list")
    return file


def _tables(value: object) -> list[JsonObject]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _ours(groups: object, agent: Agent) -> list[JsonObject]:
    """The hooks in these groups that run Minutebook for this agent."""
    runs_us = re.compile(rf"""\bminutebook(\.exe)?['"]? hook {agent.name}\b""")
    in_groups = [hook for group in _tables(groups) for hook in _tables(group.get("hooks"))]
    hooks = _tables(groups) if hooks_of(agent).flat_version else in_groups
    return [hook for hook in hooks if runs_us.search(str(hook.get("command")))]


def _is_plain(text: object) -> bool:
    """Whether a command is as we write it. One that the user has added to is the user's."""
    return bool(_PLAIN.fullmatch(str(text).strip()))
