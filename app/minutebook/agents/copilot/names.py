"""The name that a user has given a session of Copilot's."""

from contextlib import suppress
from pathlib import Path

from minutebook.agents.base.reader import Reader
from minutebook.agents.base.state import State
from minutebook.common.values import TitleRank, storable
from minutebook.messages.delivery import Checkpoint, Title

# In bytes. A real file has a few hundred, and a long prompt as its name is none of the user's.
_MAX_SIZE = 2**14
# The parser's time grows with the square of their nesting.
_MAX_BRACKETS = 100


class NameReader(Reader[State]):
    state_type = State

    def read(self, checkpoint: Checkpoint | None) -> None:
        if title := own_name(self.path):
            self.titles[self.path.parent.name] = title


def own_name(path: Path) -> Title | None:
    """The session's name, if the user gave it. Any other may be the prompt's own text."""
    with suppress(OSError), path.open("rb") as file:
        text = file.read(_MAX_SIZE + 1)
        if b"user_named" in text and len(text) <= _MAX_SIZE and sum(map(text.count, b"[{")) <= _MAX_BRACKETS:
            return _name_in(text)
    return None


def _name_in(text: bytes) -> Title | None:
    import yaml  # slow to import

    with suppress(ValueError, RecursionError, yaml.YAMLError):
        match yaml.load(text, yaml.BaseLoader):
            case {"user_named": "true", "name": str(name)} if name:
                return Title(storable(name), TitleRank.NAMED_IN_AGENT)
    return None
