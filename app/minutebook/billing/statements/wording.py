"""The language of a client's copy. A new one is a file in `words`, named for its language."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING

from minutebook.errors import InvalidInput

if TYPE_CHECKING:
    from babel import Locale

_WORDS = Path(__file__).with_name("words")


def find_locale(name: str) -> "Locale":
    from babel import Locale, UnknownLocaleError  # slow to import

    try:
        return Locale.parse(name.replace("-", "_") or "en_GB")
    except (ValueError, UnknownLocaleError):
        raise InvalidInput(
            f"{name[:100]!r} is no locale, such as de_DE or en_US.", "invalid_client"
        ) from None


def has_words(locale: str) -> bool:
    return (_WORDS / f"{find_locale(locale).language}.toml").exists()


def words_for(locale: str) -> dict[str, str]:
    language = find_locale(locale).language if has_words(locale) else "en"
    return {"language": language, **tomllib.loads((_WORDS / f"{language}.toml").read_text(encoding="utf-8"))}
