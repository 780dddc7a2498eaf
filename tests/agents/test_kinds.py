"""Acts, running minutes and unattended work, in each agent's records."""

import random

import pytest

from minutebook.agents.claude.transcript import ClaudeReader
from minutebook.client import Client
from minutebook.common.clock import format_instant, format_minute
from minutebook.sync.reading import Job, read
from tests.support import effort
from tests.support.clock import minute, stamp
from tests.support.postgresql import on_both_databases
from tests.support.transcripts import (
    append,
    assistant,
    claude_file,
    codex,
    codex_event,
    codex_file,
    codex_meta,
    fire,
    found_transcripts,
    gemini,
    gemini_file,
    last_answer,
    qwen,
    qwen_file,
    tool_call,
    tool_result,
    user,
)

pytestmark = pytest.mark.anyio


def every_minute(first, last):
    return [assistant(format_minute(each)) for each in range(minute(first), minute(last) + 1)]


def started(time, call="call-1"):
    return {"type": "call-started", "timestamp": stamp(time), "toolUseId": call}


def queued(time, content="also this"):
    return {"type": "queue-operation", "operation": "enqueue", "timestamp": stamp(time), "content": content}


ASKED = [user("10:00"), tool_call("10:00")]


@pytest.mark.parametrize(
    ("records", "figures"),
    [
        ([user("12:00"), *every_minute("12:00", "19:59")], (480, 0, 16)),
        (
            [user("10:00"), *every_minute("10:00", "10:05"), user("10:20"), *every_minute("10:20", "10:50")],
            (37, 0, 36),
        ),
        ([*ASKED, tool_result("10:08")], (2, 7, 9)),
        ([*ASKED, started("10:30"), tool_result("10:50")], (2, 20, 1)),
        (
            [
                user("10:00"),
                *every_minute("10:01", "10:04"),
                tool_result("10:12"),
                assistant("10:13"),
                last_answer("10:14"),
                user("10:25"),
                *every_minute("10:26", "10:59"),
            ],
            (43, 7, 41),
        ),
    ],
    ids=["all night on one prompt", "two prompts", "a silent tool", "a tool whose start is known", "drawn"],
)
async def test_the_examples_in_the_manual(ledger, records, figures):
    append(claude_file(), *records)
    await ledger.sync()
    [entry] = await ledger.entries()
    for found in (entry, await ledger.totals()):
        assert (found.active_minutes, found.running_minutes, found.attended_minutes) == figures


NOTIFICATION = "<task-notification>done</task-notification>"
OLD_REFUSAL = [{"type": "tool_result", "is_error": True, "content": "The user doesn't want to proceed"}]

CLAUDE = {
    "ten silent minutes run": (
        [*ASKED, tool_result("10:11:59")],
        {"acts": "10:00", "running": "10:01-10:10"},
    ),
    "eleven don't": ([*ASKED, tool_result("10:12")], {"acts": "10:00"}),
    "the model thinks": ([user("10:00"), assistant("10:03")], {"acts": "10:00", "running": "10:01-10:02"}),
    "nothing runs between turns": (
        [user("10:00"), last_answer("10:00"), user("10:05")],
        {"acts": "10:00 10:05"},
    ),
    "nor after the last answer": (
        [user("10:00"), last_answer("10:00", id="a"), last_answer("10:05", id="b")],
        {"acts": "10:00"},
    ),
    "but between its blocks": (
        [user("10:00"), last_answer("10:00", id="a"), last_answer("10:03", id="a")],
        {"acts": "10:00", "running": "10:01-10:02"},
    ),
    "a known start counts for three hours": (
        [*ASKED, started("10:02"), tool_result("17:00")],
        {"acts": "10:00", "running": "10:02-13:01"},
    ),
    "the wait for approval doesn't run": (
        [*ASKED, started("10:06"), tool_result("10:08")],
        {"acts": "10:00", "running": "10:06-10:07"},
    ),
    "a start belongs to its own call": (
        [
            *ASKED,
            tool_call("10:00", call="b"),
            started("10:01", "b"),
            tool_result("10:30"),
            tool_result("10:32", "b"),
        ],
        {"acts": "10:00", "running": "10:01-10:29 10:31"},
    ),
    **{
        f"{tool} waits, and its result is an act": (
            [user("10:00"), tool_call("10:00", tool), tool_result("10:05")],
            {"acts": "10:00 10:05"},
        )
        for tool in ("AskUserQuestion", "ExitPlanMode")
    },
    "a refusal": ([*ASKED, tool_result("10:05", toolDenialKind="user-rejected")], {"acts": "10:00 10:05"}),
    "a refusal in an older release": ([*ASKED, user("10:05", OLD_REFUSAL)], {"acts": "10:00 10:05"}),
    "a rule's refusal": ([*ASKED, tool_result("10:05", toolDenialKind="permission-rule")], {"acts": "10:00"}),
    "an interrupt": ([*ASKED, user("10:05", "[Request interrupted by user]")], {"acts": "10:00 10:05"}),
    "a queued prompt": (
        [*ASKED, queued("10:04"), tool_result("10:08")],
        {"acts": "10:00 10:04", "running": "10:01-10:03 10:05-10:07"},
    ),
    "a queued notification": ([*ASKED, queued("10:20", NOTIFICATION)], {"acts": "10:00"}),
    "notifications, old and new": (
        [user("10:00"), user("10:20", NOTIFICATION), user("10:40", origin={"kind": "task-notification"})],
        {"acts": "10:00"},
    ),
    "a shell command": (
        [user("10:00", "<bash-input>make</bash-input>"), user("10:03", "<bash-stdout>ok</bash-stdout>")],
        {"acts": "10:00", "running": "10:01-10:02"},
    ),
    "a slash command that starts a turn": (
        [user("10:00", "<command-name>/review"), user("10:00", isMeta=True), assistant("10:02")],
        {"acts": "10:00", "running": "10:01"},
    ),
    "one that doesn't": (
        [
            user("10:00", "<command-name>/model"),
            user("10:00", "<local-command-stdout>"),
            user("10:30", NOTIFICATION),
            assistant("10:30"),
        ],
        {},
    ),
    "a subagent's prompt in an older main file": (
        [user("10:00"), user("10:30", isSidechain=True)],
        {"acts": "10:00"},
    ),
    "a notification doesn't end unattended work": (
        [fire("10:00"), assistant("10:00"), user("10:20", NOTIFICATION), user("10:40"), assistant("10:41")],
        {"acts": "10:40", "unattended": "10:00 10:20"},
    ),
    "the schedule's own prompt doesn't either": (
        [fire("10:00"), user("10:00:01"), assistant("10:01")],
        {"unattended": "10:00-10:01"},
    ),
    "an answer does": (
        [fire("10:00"), tool_call("10:00", "AskUserQuestion"), tool_result("10:30"), assistant("10:31")],
        {"acts": "10:30", "unattended": "10:00"},
    ),
    "a minute with an act in it is attended": (
        [fire("10:00"), assistant("10:00:05"), user("10:00:30")],
        {"acts": "10:00"},
    ),
}


def item(time, kind, **fields):
    return codex_event(
        time,
        "item_completed",
        turn_id="t",
        item={"type": kind, **fields},
        completed_at_ms=minute(time) * 60_000,
    )


def call(time, name="exec_command"):
    return codex("response_item", time, type="function_call", name=name, call_id="call-1")


def output(time, text="ok"):
    return codex("response_item", time, type="function_call_output", call_id="call-1", output=text)


def prompted(time="10:00", text="text"):
    return [
        codex_event(time, "task_started", turn_id="t"),
        item(time, "UserMessage", content=[{"text": text}]),
    ]


CODEX = {
    "a silent tool": (
        [*prompted(), call("10:00"), output("10:08")],
        {"acts": "10:00", "running": "10:01-10:07"},
    ),
    "a command runs for its duration": (
        [
            *prompted(),
            call("10:00"),
            item("10:50", "CommandExecution", duration={"secs": 1200}),
            output("10:50"),
        ],
        {"acts": "10:00", "running": "10:30-10:49"},
    ),
    "the wait for approval doesn't run": (
        [
            *prompted(),
            call("10:00"),
            item("10:08", "CommandExecution", duration={"nanos": 9}),
            output("10:08"),
        ],
        {"acts": "10:00"},
    ),
    "a command that outlives its turn": (
        [
            *prompted(),
            codex_event("10:00", "task_complete", turn_id="t"),
            item("12:00", "CommandExecution", duration={"secs": 7200}),
        ],
        {"acts": "10:00"},
    ),
    "a refusal": (
        [*prompted(), call("10:00"), item("10:05", "CommandExecution", status="declined")],
        {"acts": "10:00 10:05"},
    ),
    "an older refusal": (
        [*prompted(), call("10:00"), output("10:05", "exec command rejected by user")],
        {"acts": "10:00 10:05"},
    ),
    "an interrupt": (
        [*prompted(), codex_event("10:05", "turn_aborted", reason="interrupted")],
        {"acts": "10:00 10:05"},
    ),
    "a question": (
        [*prompted(), call("10:00", "request_user_input"), output("10:05")],
        {"acts": "10:00 10:05"},
    ),
    "a shell command": (
        [
            codex_event("10:00", "task_started", turn_id="t"),
            item("10:02", "CommandExecution", source="user_shell", duration={"secs": 120}),
        ],
        {"acts": "10:00", "running": "10:00-10:01"},
    ),
    "a heartbeat": (
        [
            *prompted(text="<heartbeat>"),
            codex_event("10:01"),
            codex_event("10:30", "user_message", message="text"),
        ],
        {"acts": "10:30", "unattended": "10:00-10:01"},
    ),
}


def gemini_call(time, status, name="run_shell_command"):
    return gemini(
        "gemini",
        "10:00",
        tokens={"total": 1},
        toolCalls=[{"name": name, "status": status, "timestamp": stamp(time)}],
    )


def response(time, **fields):
    return gemini("user", time, content=[{"functionResponse": {"response": fields}}])


GEMINI_ASKED = [gemini("user", "10:00"), gemini_call("10:00", "scheduled")]
GEMINI = {
    "a silent tool": (
        [*GEMINI_ASKED, gemini_call("10:08", "success"), response("10:08")],
        {"acts": "10:00", "running": "10:01-10:07"},
    ),
    "a refusal": ([*GEMINI_ASKED, gemini_call("10:05", "cancelled")], {"acts": "10:00 10:05"}),
    "a question": ([*GEMINI_ASKED, gemini_call("10:05", "success", "ask_user")], {"acts": "10:00 10:05"}),
    "an interrupt": (
        [*GEMINI_ASKED, gemini("info", "10:05", content="Request cancelled.")],
        {"acts": "10:00 10:05"},
    ),
    "its own summary": (
        [gemini("user", "10:00"), gemini("user", "10:30", content="<state_snapshot>")],
        {"acts": "10:00"},
    ),
    "history that is written again": (
        [
            *GEMINI_ASKED,
            gemini("user", "10:05"),
            {"$set": {"messages": [*GEMINI_ASKED, gemini("user", "10:05")]}},
        ],
        {"acts": "10:00 10:05"},
    ),
}


def qwen_result(time, name="read_file", status="success"):
    parts = [{"functionResponse": {"name": name}}]
    return qwen("tool_result", time, message={"parts": parts}, toolCallResult={"status": status})


def qwen_system(time, subtype, **payload):
    return qwen("system", time, subtype=subtype, systemPayload=payload)


QWEN_ASKED = [qwen("user", "10:00", provenance="real_user"), qwen("assistant", "10:00")]
QWEN = {
    "a silent tool": ([*QWEN_ASKED, qwen_result("10:08")], {"acts": "10:00", "running": "10:01-10:07"}),
    "a refusal": ([*QWEN_ASKED, qwen_result("10:05", status="cancelled")], {"acts": "10:00 10:05"}),
    "a question": ([*QWEN_ASKED, qwen_result("10:05", "ask_user_question")], {"acts": "10:00 10:05"}),
    "an interrupt": (
        [*QWEN_ASKED, qwen_system("10:05", "turn_result", state="cancelled")],
        {"acts": "10:00 10:05"},
    ),
    "a slash command that starts a turn": (
        [qwen_system("10:00", "slash_command", phase="invocation"), qwen("assistant", "10:01")],
        {"acts": "10:00"},
    ),
    "a schedule, a notification and the person": (
        [
            qwen("user", "10:00", subtype="cron", provenance="system"),
            qwen("user", "10:20", subtype="notification", provenance="system"),
            qwen("user", "10:40", subtype="mid_turn_user_message", provenance="real_user"),
        ],
        {"acts": "10:40", "unattended": "10:00 10:20"},
    ),
    "a session that another one made": (
        [qwen_system("10:00", "parent_session", parentSessionId="p"), *QWEN_ASKED, qwen("user", "10:30")],
        {"acts": "10:30"},
    ),
}

STORIES = [
    pytest.param(file, [*header, *records], kinds, id=f"{file.__name__.removesuffix('_file')}: {name}")
    for file, header, table in [
        (claude_file, [], CLAUDE),
        (codex_file, [codex_meta()], CODEX),
        (gemini_file, [], GEMINI),
        (qwen_file, [], QWEN),
    ]
    for name, (records, kinds) in table.items()
]


@pytest.mark.parametrize(("file", "records", "kinds"), STORIES)
async def test_the_kind_of_each_minute_with_a_sync_after_every_record_and_when_read_whole(
    ledger, file, records, kinds
):
    for record in records:
        append(file(), record)
        assert (await ledger.sync()).bad_lines == 0
    assert await ledger.kinds() == kinds
    await ledger.sync(full=True)
    assert await ledger.kinds() == kinds


async def test_a_subagents_prompts_are_no_acts_and_its_tools_run(ledger):
    append(claude_file("s1/subagents/agent-1"), user("10:00"), tool_call("10:00"), tool_result("10:03"))
    append(codex_file(), codex_meta(parent_thread_id="p"), *prompted("11:00"))
    append(gemini_file("parent/child.jsonl"), gemini("user", "12:00"))
    append(qwen_file("subagents/q1/agent-1"), qwen("user", "13:00"))
    await ledger.sync()
    assert await ledger.kinds() == {"running": "10:01-10:02"}


async def test_the_setting_judges_headless_runs_on_reading(ledger):
    append(claude_file(), queued("09:59:59"), user("10:00", entrypoint="sdk-cli"), last_answer("10:01"))
    append(
        claude_file(),
        user("10:30", entrypoint="cli"),
        last_answer("10:30"),
        queued("10:39:59"),
        user("10:40", entrypoint="sdk-cli"),
    )
    append(codex_file(), codex_meta(source="exec"), *prompted("11:00"))
    append(codex_file("child"), codex_meta("child", parent_thread_id="c1"), codex_event("11:01"))
    resumed = codex_event("11:30", "task_started", turn_id="t", turn_attribution={"turn_trigger": "user"})
    append(codex_file(), resumed, prompted("11:30")[1])
    await ledger.sync()
    assert await ledger.kinds(scripted_runs="attended") == {"acts": "10:00 10:30 10:40 11:00 11:30"}
    assert await ledger.kinds() == {
        "acts": "10:30 11:30",
        "unattended": "10:00-10:01 10:40 11:00-11:01",
    }


@pytest.mark.parametrize(
    "records",
    [
        [*GEMINI_ASKED, response("15:00")],
        [gemini("user", "10:00"), response("15:00", error="The tool execution result was lost.")],
    ],
)
async def test_the_response_that_gemini_makes_up_on_resume_is_no_work(ledger, records):
    append(gemini_file(), *records)
    await ledger.sync()
    assert await ledger.minutes() == {"abcd1234": "10:00"}


async def test_a_tool_that_runs_into_a_day_without_work_gives_that_day_an_entry(ledger):
    append(claude_file(), user("2026-12-23T23:58Z"), started("2026-12-23T23:59Z"), tool_result("10:00"))
    await ledger.sync()
    _, without_work, _ = await ledger.entries()
    assert (without_work.running_minutes, without_work.blocks, without_work.total_sessions) == (179, [], 1)


@on_both_databases
def test_a_posted_event_may_say_who_caused_it(api):
    with Client(api.url) as client:
        client.start_session("/work/api", id="s", created_at=stamp("08:00"))
        client.post_activity("s", [stamp("10:00")], by="person")
        client.post_activity("s", [stamp(f"10:{each:02}") for each in range(1, 60)], by="machine")
        assert (client.totals().active_minutes, client.totals().attended_minutes) == (60, 16)
        assert client.timesheet(basis="attended").notices == [
            "Left out 44m of agents' work, since nobody was there."
        ]
        client.post_activity("s", [stamp("10:30"), stamp("11:00")])
        assert (client.totals().active_minutes, client.totals().attended_minutes) == (61, 16)


@pytest.mark.parametrize("seed", range(effort.cases(30)))
def test_tallying_steps_in_runs_finds_the_same_as_taking_each_record_alone(seed, monkeypatch):
    dice, at = random.Random(seed), minute("10:00") * 60_000
    others = [record for records, _ in CLAUDE.values() for record in records]
    steps = [tool_call("10:00"), tool_result("10:00"), tool_result("10:00", promptId="p"), assistant("10:00")]
    for _ in range(300):
        at += dice.choice([-70_000, -900, 0, 900, 900, 9_000, 9_000, 70_000, 400_000, 900_000])
        changes = [{}] * 40 + [{"cwd": "/work/web"}, {"entrypoint": "sdk-cli"}, {"isMeta": True}]
        changes += [{"timestamp": "10:00"}, {"timestamp": "2026-12-25T10:00"}, {"type": "attachment"}]
        record = dice.choice(steps if dice.random() < 0.8 else others)
        append(claude_file(), record | {"timestamp": format_instant(at)} | dice.choice(changes))
    job = Job(found_transcripts()[0], None)

    def found():
        reading = read(job)
        tallies = [(tally.marks, tally.turn_ends, tally.dismissed, tally.usage) for tally in reading.tallies]
        return reading.checkpoint(), reading.skipped, tallies

    in_runs = found()
    monkeypatch.setattr(ClaudeReader, "_awaits_something", lambda _: True)
    assert in_runs == found()
