"""Send one message to one target. Apprise takes a second to load, so it is imported for the first."""

import html
import subprocess
import sys

from minutebook.common.text import plain

DESKTOP = "desktop://"
_PATIENCE = 30
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def name_of(url: str) -> str:
    """What to call a target: its scheme alone, since the rest of such an address is often the secret."""
    scheme, found, _ = url.partition("://")
    return f"{scheme}://" if found else "?"


def problem_with(url: str) -> str | None:
    """What is wrong with the address itself."""
    import apprise

    if url == DESKTOP or apprise.Apprise().add(url):
        return None
    return "Apprise doesn't accept this address, or lacks a package for it."


def send(url: str, headline: str, text: str) -> str | None:
    """Send a message, which may take half a minute. Gives the problem, if there is one."""
    # Chat services would call everyone that is named after an @, unless a zero-width space follows it.
    text = plain(text).replace("@", "@\u200b")
    if url == DESKTOP:
        return _show_on_desktop(headline, text)
    import apprise

    target = apprise.Apprise()
    if not target.add(url):
        return problem_with(url)
    result = target.notify(text, headline, body_format=apprise.NotifyFormat.TEXT, timeout=_PATIENCE)
    if result:
        return None
    return " ".join(entry.message for entry in result.logs()) or "It wasn't delivered."


def _show_on_desktop(headline: str, text: str) -> str | None:
    """Show a message on the desktop.

    Apprise's own desktop targets need packages that must be compiled, or a program that a Mac lacks.
    """
    if sys.platform == "darwin":
        command = ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), headline, text]
    else:
        # The text is read as markup, and backslashes as escapes.
        literal = html.escape(text, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=Minutebook", "--", headline, literal]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_PATIENCE)
    except FileNotFoundError:
        return f"There is no {command[0]} on the PATH."
    except (OSError, subprocess.TimeoutExpired):
        return f"{command[0]} didn't run to its end."
    return f"{command[0]} failed. {done.stderr.strip()}" if done.returncode else None
