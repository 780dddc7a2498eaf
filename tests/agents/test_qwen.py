import pytest

from minutebook.config.settings import Settings
from minutebook.sync import discovery
from tests.support.transcripts import append, qwen, qwen_file

pytestmark = pytest.mark.anyio


def system(subtype, **payload):
    return qwen("system", "11:00", subtype=subtype, systemPayload=payload)


async def test_only_listed_records_are_work(ledger):
    kinds = ["user", "assistant", "tool_result", "system", "next_release"]
    append(qwen_file(), *(qwen(kind, f"10:0{number}") for number, kind in enumerate(kinds)))
    await ledger.sync()
    assert await ledger.minutes() == {"q1": "10:00 10:01 10:02"}


async def test_archived_files_and_subagents_are_read_and_ledgers_are_not(ledger):
    append(qwen_file("chats/archive/q1"), qwen("user", "10:00"))
    append(qwen_file("subagents/q1/agent-1"), qwen("user", "10:01"))
    append(qwen_file("chats/q1.ledger"), qwen("user", "10:02"))
    await ledger.sync()
    assert await ledger.minutes() == {"q1": "10:00 10:01"}


async def test_system_records_give_the_title_source_and_parent(ledger):
    append(
        qwen_file(), system("session_source", sourceType="my_app", sourceId="job-1"), qwen("user", "10:00")
    )
    append(
        qwen_file(),
        system("custom_title", customTitle="Named"),
        system("parent_session", parentSessionId="p"),
    )
    await ledger.sync()
    found = await ledger.session("q1")
    assert (found.title, found.source_type, found.source_id) == ("Named", "my_app", "job-1")
    assert (found.parent_session_id, found.cwd, found.branch) == ("p", "/work/api", "main")


async def test_a_fork_adds_no_time(ledger):
    for name in ("q1", "q2"):
        append(qwen_file(f"chats/{name}"), qwen("user", "10:00", sessionId=name))
    await ledger.sync()
    assert (len(await ledger.minutes()), (await ledger.totals()).agent_minutes) == (2, 1)


def test_the_folder_of_secrets_is_outside_every_place_that_is_read(home):
    secrets = home / ".qwen/sessions"
    assert not any(secrets.is_relative_to(each.path) for each in discovery.search_paths(Settings()))
