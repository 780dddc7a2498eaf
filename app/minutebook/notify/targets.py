"""Send one message to one target. Apprise takes a second to load, so it is imported for the first."""

import html
import subprocess

from minutebook.common import systems
from minutebook.common.text import plain

DESKTOP = "desktop://"
_TIMEOUT = 30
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
        return systems.choose(linux=_show_on_linux, macos=_show_on_macos, windows=_show_on_windows)(
            headline, text
        )
    return _send_with_apprise(url, headline, text)


def advice_after_a_test(url: str) -> str | None:
    """What to do if a message was taken and nothing showed, where the system doesn't tell us."""
    if url != DESKTOP:
        return None
    return systems.choose(
        linux=None,
        macos="If none showed, allow Script Editor in System Settings > Notifications",
        windows="If none showed, look at Do not disturb in Settings > System > Notifications",
    )


def _send_with_apprise(url: str, headline: str, text: str) -> str | None:
    import apprise

    target = apprise.Apprise()
    if not target.add(url):
        return problem_with(url)
    result = target.notify(text, headline, body_format=apprise.NotifyFormat.TEXT, timeout=_TIMEOUT)
    if result:
        return None
    return " ".join(entry.message for entry in result.logs()) or "It wasn't delivered."


def _show_on_linux(headline: str, text: str) -> str | None:
    """Apprise's own target needs packages that must be compiled."""
    # The text is read as markup, and backslashes as escapes.
    literal = html.escape(text, quote=False).replace("\\", "\\\\")
    return _run("notify-send", "--app-name=Minutebook", "--", headline, literal)


def _show_on_macos(headline: str, text: str) -> str | None:
    """Apprise's own target needs a program that a Mac lacks."""
    return _run("osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), headline, text)


def _show_on_windows(headline: str, text: str) -> str | None:
    return _send_with_apprise("windows://?duration=5&image=no", headline, text)


def _run(*command: str) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT)
    except FileNotFoundError:
        return f"There is no {command[0]} on the PATH."
    except (OSError, subprocess.TimeoutExpired):
        return f"{command[0]} didn't run to its end."
    return f"{command[0]} failed. {done.stderr.strip()}" if done.returncode else None
