import pytest
import zstandard

from tests.support.transcripts import append, codex, codex_event, codex_file, codex_meta, encode

pytestmark = pytest.mark.anyio

EVENTS = [
    "user_message",
    "agent_message",
    "agent_reasoning",
    "item_completed",
    "task_complete",
    "turn_aborted",
]
ITEMS = ["reasoning", "function_call", "custom_tool_call_output", "web_search_call"]


@pytest.mark.parametrize(
    ("record", "is_work"),
    [
        *((codex_event("10:05", kind), True) for kind in EVENTS),
        *((codex("response_item", "10:05", type=kind), True) for kind in ITEMS),
        (codex("response_item", "10:05", type="message", role="assistant"), True),
        (codex("response_item", "10:05", type="message", role="user"), False),
        (codex("response_item", "10:05", type="agent_message"), False),
        *(
            (codex_event("10:05", kind), False)
            for kind in ("thread_settings_applied", "token_count", "task_started")
        ),
        (codex("compacted", "10:05"), False),
        (codex_event("09:59"), False),  # replayed: it is older than the session
    ],
)
async def test_only_listed_records_are_work(ledger, record, is_work):
    append(codex_file(), codex_meta(), codex_event("10:00"), record)
    await ledger.sync()
    assert await ledger.minutes() == {"c1": "10:00 10:05" if is_work else "10:00"}


async def test_the_first_session_meta_gives_the_identity_and_a_turn_can_change_the_folder(ledger):
    git = {"branch": "fix", "repository_url": "https://user:secret@example.com/acme/api.git"}
    append(codex_file(), codex_meta(git=git), codex_meta("other", cwd="/other"), codex_event("10:00"))
    append(codex_file(), codex("turn_context", "10:01", cwd="/work/web"), codex_event("10:01"))
    await ledger.sync()
    assert [row[:4] for row in await ledger.rows()] == [
        ("c1", "10:00", "acme/api", "fix"),
        ("c1", "10:01", "/work/web", "fix"),
    ]


@pytest.mark.parametrize(
    ("meta", "owner"),
    [
        ({"session_id": "parent", "parent_thread_id": "other"}, "parent"),
        ({"parent_thread_id": "parent", "source": "cli"}, "parent"),
        ({"source": {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}}, "parent"),
        ({"session_id": "c1", "source": {"subagent": "review"}}, "c1"),
    ],
)
async def test_a_subagents_minutes_belong_to_its_parent(ledger, meta, owner):
    append(codex_file(), codex_meta(**meta), codex_event("10:00"))
    await ledger.sync()
    assert await ledger.minutes() == {owner: "10:00"}


async def test_a_subagents_own_subagent_belongs_to_the_main_session(ledger):
    append(codex_file("1"), codex_meta("main"), codex_event("10:00"))
    append(codex_file("2"), codex_meta("child", parent_thread_id="main"), codex_event("10:01"))
    append(codex_file("3"), codex_meta("grandchild", parent_thread_id="child"), codex_event("10:02"))
    await ledger.sync()
    assert await ledger.minutes() == {"main": "10:00 10:01 10:02"}


async def test_history_below_the_subagents_start_ordinal_is_no_work(ledger):
    meta = codex_meta(subagent_history_start_ordinal=5)
    append(codex_file(), meta, codex_event("10:01", ordinal=4), codex_event("10:02", ordinal=5))
    await ledger.sync()
    assert await ledger.minutes() == {"c1": "10:02"}


async def test_an_imported_turn_is_no_work(ledger):
    append(codex_file(), codex_meta(), codex_event("10:00", "task_started", turn_id="external-import-1"))
    await ledger.sync()
    append(codex_file(), codex_event("10:01"), codex_event("10:02", "task_complete"))
    append(codex_file(), codex_event("10:03", "task_started", turn_id="t2"), codex_event("10:04"))
    await ledger.sync()
    assert await ledger.minutes() == {"c1": "10:04"}


async def test_the_title_is_the_last_name_in_the_index_even_if_that_came_before_any_work(ledger, home):
    index = home / ".codex/session_index.jsonl"
    append(index, {"id": "c1", "thread_name": "first"}, {"id": "c1", "thread_name": "second"})
    await ledger.sync()
    append(codex_file(), codex_meta(), codex_event("10:00"))
    await ledger.sync()
    assert (await ledger.session("c1")).title == "second"
    append(index, {"id": "c1", "thread_name": "third"})
    await ledger.sync()
    assert (await ledger.session("c1")).title == "third"


async def test_archived_and_compressed_files_are_read_under_codex_home(ledger, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    frames = (zstandard.compress(encode(each)) for each in (codex_meta(), codex_event("10:00")))
    append(home / "elsewhere/archived_sessions/rollout-1.jsonl.zst", *frames)
    await ledger.sync()
    assert await ledger.minutes() == {"c1": "10:00"}


async def test_a_file_whose_header_is_torn_goes_by_the_id_in_its_name(ledger):
    thread = "01a2adf9-351f-78d3-b1f5-d0aeb6edc8d0"
    append(codex_file(thread), b'{"type": "session_me\n', codex_event("10:00"))
    await ledger.sync()
    assert await ledger.minutes() == {thread: "10:00"}
