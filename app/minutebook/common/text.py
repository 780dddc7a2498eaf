"""Text for people to read."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable

# Control characters, line separators, and the marks that reorder text.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """One line that can't move the cursor or recolour the terminal."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def duration(minutes: float) -> str:
    """Minutes as `5m`, `1h 05m` or, for a share, `1h 07.5m`."""
    hours, rest = divmod(minutes, 60)
    if not hours:
        return f"{rest:.4g}m"
    padding = "0" if rest < 10 else ""
    return f"{hours:.0f}h {padding}{rest:.4g}m"


def rough_duration(minutes: int) -> str:
    """As `duration`, but with no part that is 0, and no minutes beside days: `5h`, `1h 05m`, `3d 4h`."""
    days, rest = divmod(minutes, 24 * 60)
    return f"{days}d {rest // 60}h".removesuffix(" 0h") if days else duration(rest).removesuffix(" 00m")


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def closest(name: str, known: Collection[str]) -> str | None:
    """The known name that was most likely meant."""
    by_lower_case = {known_name.lower(): known_name for known_name in known}
    longer = [known_name for known_name in by_lower_case if known_name.startswith(name + "_")]
    matches = longer or difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.75)
    return by_lower_case[matches[0]] if matches else None


def fold(text: str) -> str:
    """One spelling for all that differs only in letter case, or in how its accents are encoded."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    # Turkish pairs its dotted and dotless i with other capitals than English does.
    return folded.replace("i\u0307", "i").replace("\u0131", "i")


def file_name(parts: Iterable[object], ending: str) -> str:
    """A name that any file system takes, from those of the parts that aren't empty."""
    words = [re.sub(r"[^\w.-]+", "-", str(part)).strip("-.")[-60:] for part in parts if part]
    return f"{'-'.join(filter(None, words))}.{ending}"


def respelt(name: str, known: Collection[str]) -> str:
    """The known name that differs from this one only in letter case, if there is just one, or else itself."""
    alike = [known_name for known_name in known if fold(known_name) == fold(name)]
    return alike[0] if len(alike) == 1 else name


def did_you_mean(name: str, known: Collection[str]) -> str:
    """A sentence to put after a message, if one of the known names is close to this one."""
    meant = closest(name[:100], known)
    return f" Did you mean {meant!r}?" if meant else ""
