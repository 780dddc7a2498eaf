"""A small agent that keeps many sessions in one SQLite file, in two folders, and has no hooks."""

import sqlite3
from contextlib import closing
from pathlib import Path

from minutebook.agents.base.agent import WRITE_AHEAD_LOG, Agent, FileKind
from minutebook.agents.base.reader import Reader, Role, UnreadableFile
from minutebook.agents.base.state import State, Thread
from minutebook.agents.base.tally import Tally

_STEP_AT = "SELECT 1 FROM steps WHERE id = ? AND at = ?"
_NEW_STEPS = "SELECT id, session, folder, at FROM steps WHERE id > ? ORDER BY id"


class NotebookState(State):
    # Its id and its time.
    last_step: tuple[int, int] = (0, 0)


class NotebookReader(Reader[NotebookState]):
    state_type = NotebookState

    def read(self, checkpoint):
        self.resume(checkpoint)
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as database:
                # A file that was replaced no longer has the step that was read last.
                if not database.execute(_STEP_AT, self.state.last_step).fetchone():
                    self.state = NotebookState()
                steps = database.execute(_NEW_STEPS, self.state.last_step[:1]).fetchall()
        except sqlite3.Error as error:
            raise UnreadableFile(str(error)) from None
        tallies = {}
        for step, session_id, folder, at in steps:
            tally = tallies.setdefault(session_id, Tally(Thread(session_id=session_id)))
            tally.thread.move_to(folder, None)
            tally.work(at)
            self.state.last_step = step, at
        self.tallies += tallies.values()


AGENT = Agent(
    name="notebook",
    label="Notebook",
    roots=lambda: [Path.home() / ".notebook", Path.home() / ".notebook-beta"],
    files=("steps.db",),
    kinds=(FileKind(Role.MAIN, r"steps\.db", f"{__name__}:NotebookReader", WRITE_AHEAD_LOG),),
)
