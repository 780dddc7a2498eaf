"""Add our hooks to an agent's settings file, or take them out, and keep everything else in it.

In that file, `hooks` has a list of groups for each event, and each group has its own list of `hooks`.
"""

import re
from pathlib import Path

from minutebook.agents.base.agent import Agent
from minutebook.agents.base.hooks import Hooks
from minutebook.common import shells, systems
from minutebook.common.launching import full_command
from minutebook.errors import InvalidInput
from minutebook.hook.install import own_file
from minutebook.hook.install.settings_file import JsonObject, SettingsFile

# Our command as we write it: one program, perhaps quoted, with nothing before or after.
_PLAIN = re.compile(rf"(?!\w+=){shells.PROGRAM}( (-P )?-m minutebook)? hook \w+")


def settings_file(agent: Agent) -> Path:
    hooks = hooks_of(agent)
    return (hooks.settings_folder or agent.main_root)() / hooks.settings_file


def hooks_of(agent: Agent) -> Hooks:
    if agent.hooks is None:
        raise InvalidInput(f"{agent.label} has no hooks.")
    return agent.hooks


def command(agent: Agent) -> str:
    """Our hook's command, with an absolute path, since an agent's PATH may not be the shell's."""
    shell = hooks_of(agent).windows_shell if systems.is_windows() else "sh"
    return shells.join([*full_command(), "hook", agent.name], shell)


def wired(agent: Agent) -> dict[str, str]:
    """Our command for each event that has one."""
    if hooks_of(agent).whole_file:
        present = own_file.command_in(settings_file(agent))
        return dict.fromkeys(hooks_of(agent).events, present) if present else {}
    events = _load(agent).content.get("hooks", {})
    return {event: hook["command"] for event, groups in events.items() for hook in _ours(groups, agent)}


def edited(agent: Agent) -> list[str]:
    """The events whose hook is left as the user wrote it."""
    return [event for event, text in wired(agent).items() if not _is_plain(text)]


def is_up_to_date(agent: Agent) -> bool:
    """Whether the agent's file is as `install` would leave it."""
    if text_for := hooks_of(agent).whole_file:
        return bool(edited(agent)) or own_file.read(settings_file(agent)) == text_for(command(agent))
    return not _with_our_hooks(agent).has_changed


def install(agent: Agent) -> bool:
    """Add our hooks, and say whether the file had to change."""
    if text_for := hooks_of(agent).whole_file:
        return not edited(agent) and own_file.write(settings_file(agent), text_for(command(agent)))
    return _with_our_hooks(agent).save()


def _with_our_hooks(agent: Agent) -> SettingsFile:
    file = _load(agent)
    events = file.content.setdefault("hooks", {})
    ours = {"type": "command", "command": command(agent), "timeout": hooks_of(agent).timeout}
    in_powershell = (
        {"shell": "powershell"} if hooks_of(agent).takes_shell and command(agent).startswith("& ") else {}
    )
    for event in hooks_of(agent).events:
        groups = events.setdefault(event, [])
        present = _ours(groups, agent)
        if not present:
            groups.append({"hooks": [ours | in_powershell]})
        # In place, because Codex knows an approved hook by its position.
        for hook in present:
            if _is_plain(hook["command"]):
                hook |= {"command": ours["command"], **in_powershell}
            if isinstance(timeout := hook.get("timeout"), int | float):
                hook["timeout"] = max(timeout, hooks_of(agent).timeout)
    return file


def uninstall(agent: Agent) -> bool:
    """Remove our hooks and what that leaves empty, and say whether the file had to change."""
    if hooks_of(agent).whole_file:
        is_ours = bool(wired(agent)) and not edited(agent)
        if is_ours:
            own_file.remove(settings_file(agent))
        return is_ours
    file = _load(agent)
    events = file.content.get("hooks", {})
    for event, groups in list(events.items()):
        for group in _tables(groups):
            for hook in _ours([group], agent):
                if not _is_plain(hook["command"]):
                    continue
                group["hooks"].remove(hook)
                if not group["hooks"]:
                    groups[:] = [other for other in groups if other is not group]
                if not groups:
                    del events[event]
                if not events:
                    del file.content["hooks"]
    return file.save()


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
    hooks = [hook for group in _tables(groups) for hook in _tables(group.get("hooks"))]
    return [hook for hook in hooks if runs_us.search(str(hook.get("command")))]


def _is_plain(text: object) -> bool:
    """Whether a command is as we write it. One that the user has added to is the user's."""
    return bool(_PLAIN.fullmatch(str(text).strip()))
