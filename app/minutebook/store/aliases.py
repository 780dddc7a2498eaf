"""A Gemini transcript with no header is known only by the first 8 characters of its session's id."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from minutebook.store.rows import Rows
from minutebook.store.tables import sessions

SHORT_AGENT = "gemini"
SHORT_LENGTH = 8


def match_short_ids(connection: Connection, rows: Rows, agents: Mapping[str, str]) -> dict[str, str]:
    """Let each full id take over its short id's row, and map each short id to its full one, if known.

    `agents` gives the agent of each id that is about to be written.
    """
    unknown = [each for each, agent in agents.items() if agent == SHORT_AGENT and not rows.get(each)]
    full_ids = {each[:SHORT_LENGTH]: each for each in unknown if len(each) > SHORT_LENGTH}
    rows.load(full_ids)
    for short, full in full_ids.items():
        if (row := rows.get(short)) and row.agent == SHORT_AGENT:
            rows.change_id(row, full)
    for short in unknown:
        if len(short) == SHORT_LENGTH and short not in full_ids:
            longer = (sessions.c.id > short) & (sessions.c.id < short + "~")
            found = select(sessions.c.id).where(longer, sessions.c.agent == SHORT_AGENT).limit(1)
            if stored := connection.scalar(found):
                full_ids[short] = stored
    rows.load(full_ids.values())
    return {short: full for short, full in full_ids.items() if short in agents and not rows.get(short)}
