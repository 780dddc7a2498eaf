import pytest

from tests.support.transcripts import append, assistant, claude, claude_file, user

pytestmark = pytest.mark.anyio

TOOL_RESULT = [{"type": "tool_result", "content": "output"}]


@pytest.mark.parametrize(
    ("record", "is_work"),
    [
        (assistant("10:05"), True),
        (user("10:05"), True),
        (user("10:05", TOOL_RESULT), True),
        (user("10:05", "see <command-name>"), True),
        (assistant("10:05", message={"model": "<synthetic>"}), False),
        (user("10:05", isMeta=True), False),
        (user("10:05", isCompactSummary=True), False),
        (user("10:05", "<command-name>/clear"), False),
        (user("10:05", [{"type": "text", "text": "<local-command-stdout>"}]), False),
        (claude("attachment", "10:05"), False),
        (claude("system", "10:05", subtype="away_summary"), False),
        (claude("next-release", "10:05"), False),
        ({"type": "next-release", "message": 5, "timestamp": 12}, False),
    ],
)
async def test_only_listed_records_are_work(ledger, record, is_work):
    append(claude_file(), user("10:00"), record)
    assert (await ledger.sync()).bad_lines == 0
    assert await ledger.minutes() == {"s1": "10:00 10:05" if is_work else "10:00"}


async def test_the_file_name_is_the_id_and_the_folder_follows_its_variable(ledger, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    append(home / "elsewhere/projects/x/named.jsonl", user("10:00", sessionId="other"))
    append(claude_file(), user("11:00"))
    await ledger.sync()
    assert await ledger.minutes() == {"named": "10:00"}


async def test_folder_and_branch_can_change_on_any_record(ledger):
    append(claude_file(), user("10:00"), user("10:01", cwd="/work/web", gitBranch="fix"))
    await ledger.sync()
    assert [row[2:4] for row in await ledger.rows()] == [("/work/api", "main"), ("/work/web", "fix")]
    assert (await ledger.session("s1")).cwd == "/work/api"


async def test_the_title_is_the_last_custom_one_else_the_generated_one_else_the_summary(ledger):
    steps = [
        ({"type": "summary", "summary": "a summary"}, "a summary"),
        ({"type": "ai-title", "aiTitle": "generated"}, "generated"),
        ({"type": "summary", "summary": "a later summary"}, "generated"),
        ({"type": "custom-title", "customTitle": "first"}, "first"),
        ({"type": "custom-title", "customTitle": "second"}, "second"),
        ({"type": "ai-title", "aiTitle": "generated again"}, "second"),
    ]
    append(claude_file(), user("10:00"))
    for record, title in steps:
        append(claude_file(), record)
        await ledger.sync()
        assert (await ledger.session("s1")).title == title


@pytest.mark.parametrize("name", ["s1/subagents/agent-1", "s1/subagents/workflows/w/agent-1", "agent-1"])
async def test_a_subagents_minutes_belong_to_its_parent(ledger, name):
    append(claude_file(), user("10:00"))
    append(claude_file(name), user("10:00", gitBranch="other"), assistant("10:01", cwd="/work/api/src"))
    await ledger.sync()
    assert await ledger.rows() == [
        ("s1", "10:00", "/work/api", "main", "transcript", False),
        ("s1", "10:01", "/work/api/src", "main", "subagent", False),
    ]
    assert await ledger.projects() == {"/work/api": "10:00-10:01"}


async def test_a_warmup_subagent_is_no_work(ledger):
    append(claude_file("agent-1"), user("10:00", "Warmup"), assistant("10:01"))
    append(claude_file("agent-2"), user("11:00"), user("11:01", "Warmup"))
    await ledger.sync()
    assert await ledger.minutes() == {"s1": "11:00 11:01"}


async def test_work_is_unattended_from_a_scheduled_task_until_the_user_is_back(ledger):
    fire = claude("system", "10:05", subtype="scheduled_task_fire")
    append(claude_file(), user("10:00"), fire, user("10:05", isMeta=True), assistant("10:06"))
    append(claude_file(), user("10:07", TOOL_RESULT), user("10:20"), assistant("10:21"))
    await ledger.sync()
    append(claude_file("s1/subagents/agent-inside"), user("10:08"), assistant("10:30"))
    append(claude_file("s1/subagents/agent-before"), user("10:01"), assistant("10:09"))
    await ledger.sync()
    assert [row[1] for row in await ledger.rows() if row[-1]] == ["10:06", "10:07", "10:08", "10:30"]


async def test_a_fork_adds_no_time(ledger):
    history = [claude("attachment", "09:59"), user("10:00"), assistant("10:01")]
    append(claude_file("original"), *history)
    await ledger.sync()
    before = await ledger.totals()
    append(claude_file("fork"), *history[1:])
    await ledger.sync()
    assert await ledger.totals() == before
    append(claude_file("fork"), user("10:02"))
    await ledger.sync()
    assert (await ledger.totals()).agent_minutes == 3


async def test_a_title_belongs_only_to_the_session_that_it_is_about(ledger):
    def summary(text, leaf):
        return {"type": "summary", "summary": text, "leafUuid": leaf}

    steps = [
        (summary("of a later record", "user-11:00"), None),
        (summary("of another session", "elsewhere"), None),
        ({"type": "custom-title", "customTitle": "of the original", "sessionId": "other"}, None),
        (user("11:00"), "of a later record"),
        (summary("of an earlier record", "user-10:00"), "of an earlier record"),
    ]
    append(claude_file(), user("10:00"))
    for record, title in steps:
        append(claude_file(), record)
        await ledger.sync()
        assert (await ledger.session("s1")).title == title
    assert "another session" not in await ledger.everything()


async def test_clearing_your_own_title_brings_the_agents_latest_back(ledger):
    append(claude_file(), user("10:00"), {"type": "ai-title", "aiTitle": "first"})
    await ledger.sync()
    await ledger.backend.update_session("s1", title="mine")
    append(claude_file(), {"type": "ai-title", "aiTitle": "second"})
    await ledger.sync()
    assert (await ledger.session("s1")).title == "mine"
    assert (await ledger.backend.update_session("s1", title="")).title == "second"
