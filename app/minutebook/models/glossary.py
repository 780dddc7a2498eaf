"""What each field of a request or an answer means: its docstring, or else what its name means everywhere."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

_MEANINGS = {
    # Whose work, and where
    "session_id": "A session's id: 1 to 80 letters, digits, dots, colons, dashes and underscores.",
    "session_ids": "The ids of the sessions.",
    "parent_session_id": "The session that started this one.",
    "source_type": "The kind of program that started the session, such as `scheduler`.",
    "source_id": "Which one of that kind started it.",
    "title": "The session's title.",
    "agent": "The agent's name, such as `claude` or `codex`, or one of your own.",
    "machine": "The name of the machine that the work was done on.",
    "person": "Whose time it is. Someone who works alone is `me`.",
    "project": "What time is reported under: a repository's name, such as `acme/api`, or else a folder.",
    "root": "The project's top folder on its machine.",
    "branch": "The git branch.",
    "branches": "The git branches that were worked on.",
    "ticket": "A key such as `ACME-12`, or else the branch's name. Null for work that has neither.",
    "cwd": "The folder that the session started in.",
    "workspace_cwd": "The workspace's folder. A session's workspace is the folder that it started in.",
    "workspace": "A workspace's id or its percent-encoded folder. To read all workspaces, give `-`.",
    # When
    "created_at": "When it was created, in ISO 8601.",
    "start": "When it begins, in ISO 8601.",
    "end": "When it ends, in ISO 8601. That instant is no longer part of it.",
    "first": "The first day.",
    "last": "The last day, which is included.",
    "date": "The day, in the report's time zone.",
    "work_date": "The day, in the report's time zone.",
    "tz": "The IANA time zone that days follow. By default, the server's.",
    "timezone": "The IANA time zone that days follow.",
    # Time
    "focus_minutes": "The person's own time, which reports call You. Each minute goes to one project.",
    "agent_minutes": "Each agent's worked minutes added up, which reports call Agents.",
    "active_minutes": "The minutes that have a record of work. Parallel agents count once.",
    "block_minutes": "The length of the blocks: the work, with the short pauses inside it.",
    "running_minutes": "The minutes without a record, in which a tool or the model was running.",
    "attended_minutes": "The minutes of blocks, and running ones, that lie near something the person did.",
    "estimated_minutes": "The part of the blocks that is only a guess, from sessions that have no minutes.",
    "added_minutes": "The time that was added by hand or imported.",
    "ignored_minutes": "The worked minutes that a correction ignores.",
    "peak_concurrency": "The most agents that worked in one minute.",
    "blocks": "Stretches of work with only short pauses in them, oldest first.",
    "swept": "True if the day is past retention, so that it has totals and no blocks.",
    "totals": "The sums over all that the answer covers.",
    # Money
    "client": "The client's name.",
    "basis": "Which measure of time is billed. `focus` is the person's own time.",
    "round_to": "Each day's time is rounded up to this many minutes.",
    "billed_minutes": "The time that is billed, after rounding.",
    "rate": "The price of an hour, as a decimal string.",
    "amount": "The money, as a decimal string. It needs a rate.",
    "currency": "The currency, such as `EUR`.",
    "rows": "One row for each client, person and day.",
    "checks": "The reasons why the bill may be wrong.",
    "people": "Each person's part.",
    "tickets": "Each ticket's part.",
    "note": "The text that was given with it.",
    "effects": "Each client's totals before and after the change.",
    "supplements": "The same as `effects`, for what supplements to closed statements would bill.",
    "correction_id": "A correction's `id`.",
    "import_id": "The `id` of an import.",
    "statement_id": "A statement's number.",
    "sender": "Who the statement is from.",
    "sender_address": "The sender's address.",
    # Tokens
    "model": "The model's name, such as `gpt-5`.",
    "input_tokens": "The input's tokens, without the cached ones.",
    "cache_read_tokens": "The input's tokens that were read from the cache.",
    "cache_write_tokens": "The input's tokens that were written to the cache.",
    "output_tokens": "The output's tokens, with the reasoning.",
    "cost_usd": "What the agents' priced requests cost at list prices, as a decimal string.",
    "unpriced_requests": "The requests that have no price, which the cost leaves out.",
    "underpriced_requests": "The requests whose cost is only a lower bound.",
    "window_minutes": "The length of the limit's window, such as 300 for five hours.",
    "used_percent": "How much of the limit is used.",
    "resets_at": "When the window begins afresh, in ISO 8601.",
    # Live state and the catalog
    "prompt_id": "The id of a turn, which its host chooses.",
    "client_id": "The id that `POST /session` gave to an attached client.",
    "client_count": "How many clients are attached to the live session.",
    "has_active_prompt": "Whether a turn is running.",
    "is_waiting_for_permission": "Whether it waits for the user's permission.",
    "is_waiting_for_user_question": "Whether it waits for the user's answer.",
    "pending_interaction_count": "How many waits hold: for permission, and for an answer.",
    "has_turn_error": "Whether its last turn failed.",
    "turn_error": "Why its last turn failed.",
    "is_pinned": "Whether the session is pinned.",
    "pinned_at": "When it was pinned.",
    "group_id": "The id of a group of sessions.",
    "color": "One of the `colorOptions` that the list of groups gives.",
    "v": "The protocol's version, which is 1.",
    # Any answer
    "cursor": "Where to go on, as the last page gave it. Give the same filters with it.",
    "next_cursor": "Pass this as `cursor` to get the next page. The last page has none.",
    "notice": "Why the answer may show less than there was.",
    "notices": "What else the reader should know, each as a sentence.",
    "last_sync_at": "When a sync last finished.",
    "role": "What the token may do.",
    "token_id": "A token's `id`.",
}


def meaning_of(name: str, owner: type) -> str:
    return _docstrings_of(owner.__module__, owner.__name__).get(name) or _MEANINGS.get(name, "")


@cache
def _docstrings_of(module: str, name: str) -> dict[str, str]:
    """By field, the docstrings of a class and of its bases. Python keeps them only in the source."""
    found: dict[str, str] = {}
    if node := _classes_in(module).get(name):
        for base in node.bases:
            inherited = getattr(sys.modules[module], ast.unparse(base), object)
            found |= _docstrings_of(inherited.__module__, inherited.__name__)
        for pair in pairwise(node.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                    found[field] = text
    return found


@cache
def _classes_in(module: str) -> dict[str, ast.ClassDef]:
    nodes = ast.parse(inspect.getsource(sys.modules[module])).body if module.startswith("minutebook.") else []
    return {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
