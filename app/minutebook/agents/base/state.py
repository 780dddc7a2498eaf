"""What a reader keeps between syncs.

It is stored with the file's checkpoint, so a field may be added but never renamed. An agent subclasses one
of these two for the fields that only it needs.
"""

from msgspec import Struct

from minutebook.common.values import TitleRank, storable
from minutebook.messages.delivery import Title


class State(Struct, omit_defaults=True):
    # Counts by record type, so that `doctor` can show a change of format.
    unknown_types: dict[str, int] = {}


class Thread(State):
    """One conversation: a session's main one, or a subagent's. Most files hold exactly one."""

    # The session that gets the minutes, which for a subagent is its parent.
    session_id: str | None = None
    subagent: bool = False
    # The thread's own id, where its subagents name it by that.
    thread_id: str | None = None
    lineage: str | None = None
    parent_session_id: str | None = None
    source_type: str | None = None
    source_id: str | None = None
    first_cwd: str | None = None
    cwd: str | None = None
    branch: str | None = None
    recorded_project: str | None = None
    first_work_at: int | None = None
    # Held only until there is a session to give it to.
    title: Title | None = None
    # When the present unattended run began, and the start and end of each earlier one.
    unattended_since: int | None = None
    unattended: list[tuple[int, int]] = []
    # The latest turn. While it is known to be under way, also when it began and when it last showed life.
    turn_id: str | None = None
    turn_span: tuple[int, int] | None = None

    def is_unattended_at(self, instant: int) -> bool:
        if self.unattended_since is not None and instant >= self.unattended_since:
            return True
        return any(start <= instant < end for start, end in self.unattended)

    def move_to(self, cwd: str | None, branch: str | None) -> None:
        if cwd:
            self.cwd = cwd
            self.first_cwd = self.first_cwd or cwd
        if branch is not None:
            self.branch = branch

    def offer_title(self, text: str | None, rank: TitleRank) -> None:
        if text and (self.title is None or rank >= self.title.rank):
            self.title = Title(storable(text), rank)
