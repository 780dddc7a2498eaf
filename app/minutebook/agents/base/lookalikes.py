"""Tell whether a file that no reader understands is a conversation, which is how a new format shows."""

import re
from contextlib import suppress
from pathlib import Path

from minutebook.common.clock import MINUTE, parse_instant
from minutebook.common.values import clamped

_HEAD = 2**18
# Quotes within a string are escaped, so a conversation that a record only quotes doesn't match.
_SPEAKER = rb'"(?:role|type|kind)"\s*:\s*"(?:%s)'
_PERSON = re.compile(_SPEAKER % b"user|human")
_MODEL = re.compile(_SPEAKER % b"assistant|model|agent|gemini")
_TIME = re.compile(rb'"(?:timestamp|ts|time|created(?:_at|At)?)"\s*:\s*(?:"([^"]{10,40})"|(\d{13})\b)')


def conversation_start(path: Path) -> int | None:
    """The first minute in a file, if its beginning has times, a person's words and a model's."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    time = _TIME.search(head)
    if not (time and _PERSON.search(head) and _MODEL.search(head)):
        return None
    with suppress(ValueError):
        return clamped((parse_instant(time[1].decode()) if time[1] else int(time[2])) // MINUTE)
    return 0
