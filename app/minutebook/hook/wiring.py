"""Add our hooks to an agent's settings file, or take them out, and keep everything else in it."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
import tempfile
from copy import deepcopy
from pathlib import Path
from typing import Any

from minutebook.agents.base import Agent
from minutebook.errors import MinutebookError

Table = dict[str, Any]

_PLAIN = re.compile(r"""(?!\w+=)('[^']*'|"[^"]*"|[^\s'";&|])+( (-P )?-m minutebook)? hook \w+""")


def settings_file(agent: Agent) -> Path:
    return agent.home() / agent.hooks.settings_file


def command(agent: Agent) -> str:
    """With an absolute path, since an agent's PATH may not be the shell's."""
    script = Path(sysconfig.get_path("scripts"), "minutebook")
    program = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "minutebook"]
    return shlex.join([*program, "hook", agent.name])


def wired(agent: Agent) -> dict[str, str]:
    """Our command for each event that has one."""
    return {
        event: hook["command"]
        for event, groups in _load(agent)[0].get("hooks", {}).items()
        for group in _listed(groups)
        for hook in _listed(group.get("hooks"))
        if _is_ours(hook, agent)
    }


def install(agent: Agent) -> bool:
    """Says whether the file had to change."""
    before, indent = _load(agent)
    after = deepcopy(before)
    hooks = after.setdefault("hooks", {})
    ours = {"type": "command", "command": command(agent), "timeout": agent.hooks.timeout}
    for event in agent.hooks.events:
        groups = hooks.setdefault(event, [])
        present = [
            hook for group in _listed(groups) for hook in _listed(group.get("hooks")) if _is_ours(hook, agent)
        ]
        # In place, because Codex knows an approved hook by its position.
        for hook in filter(_is_plain, present):
            hook["command"] = ours["command"]
        if not present:
            groups.append({"hooks": [ours]})
    return _save(agent, before, after, indent)


def uninstall(agent: Agent) -> bool:
    before, indent = _load(agent)
    after = deepcopy(before)
    hooks = after.get("hooks", {})
    for event, groups in list(hooks.items()):
        for group in _listed(groups):
            for hook in [
                each for each in _listed(group.get("hooks")) if _is_ours(each, agent) and _is_plain(each)
            ]:
                group["hooks"].remove(hook)
                if not group["hooks"]:
                    del groups[next(at for at, each in enumerate(groups) if each is group)]
                if not groups:
                    del hooks[event]
                if not hooks:
                    del after["hooks"]
    return _save(agent, before, after, indent)


def _listed(value: object) -> list[Table]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _is_ours(hook: Table, agent: Agent) -> bool:
    return bool(re.search(rf"""\bminutebook['"]? hook {agent.name}\b""", str(hook.get("command"))))


def _is_plain(hook: Table) -> bool:
    """Whether it is as we write it. One that the user has added to is the user's."""
    return bool(_PLAIN.fullmatch(str(hook["command"]).strip()))


def edited(agent: Agent) -> list[str]:
    """The events whose hook is left as the user wrote it."""
    return [event for event, text in wired(agent).items() if not _is_plain({"command": text})]


def _load(agent: Agent) -> tuple[Table, str]:
    """The settings, and the indentation that they were saved with."""
    path = settings_file(agent)
    try:
        text = path.read_text(encoding="utf-8-sig")
        settings = json.loads(text.strip() or "{}", object_pairs_hook=_without_repeats)
        if not (isinstance(settings, dict) and isinstance(hooks := settings.get("hooks", {}), dict)):
            raise ValueError("it and its `hooks` must be JSON objects")
        if odd := [event for event in agent.hooks.events if not isinstance(hooks.get(event, []), list)]:
            raise ValueError(f"`hooks.{odd[0]}` must be a list")
    except FileNotFoundError:
        return {}, "  "
    except OSError as error:
        raise MinutebookError(f"Can't read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise MinutebookError(
            f"{path} doesn't parse as plain JSON settings, and was left alone: {cause}."
        ) from None
    indented = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
    return settings, indented[0] if indented else "  "


def _without_repeats(pairs: list[tuple[str, Any]]) -> Table:
    table: Table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} occurs twice")
        table[key] = value
    return table


def _save(agent: Agent, before: Table, after: Table, indent: str) -> bool:
    if after == before:
        return False
    # Resolved, so that a link into a dotfiles repository stays a link.
    path = settings_file(agent).resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".minutebook-") as folder:
            partial = Path(folder, path.name)
            with partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(json.dumps(after, indent=indent, ensure_ascii=False) + "\n")
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, partial)
            partial.replace(path)
    except OSError as error:
        raise MinutebookError(f"Can't write {path}: {error.strerror}.") from None
    return True
