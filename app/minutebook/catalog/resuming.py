"""The shell command that takes a session up again."""

from minutebook.agents import AGENTS, SHORT_IDS
from minutebook.common.folders import is_absolute, is_on_windows
from minutebook.common.shells import Shell, in_folder
from minutebook.common.text import plain
from minutebook.store.ledger.rows import SessionRow


def resume_command(row: SessionRow) -> str | None:
    agent = AGENTS.get(row.agent)
    if agent is None or not agent.resume_with or not is_absolute(row.cwd):
        return None
    # The agent wouldn't know a short id, and would take a dash for an option.
    if SHORT_IDS.is_short(row.agent, row.id) or row.id.startswith("-"):
        return None
    # A terminal would obey a pasted control character, quoted or not.
    variable, _, folder = (row.pointer or "").partition("=")
    if plain(row.cwd + folder) != row.cwd + folder:
        return None
    # Any collector can send a pointer, so only the agent's own variables are taken.
    variables = {variable: folder} if variable in agent.folder_variables else {}
    shell: Shell = "powershell" if is_on_windows(row.cwd) else "sh"
    return in_folder(row.cwd, variables, [*agent.resume_with, row.id], shell)
