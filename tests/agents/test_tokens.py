"""Each request counts once, with its final figures, however its agent writes it."""

import json
import random
import shutil

import pytest

from tests.support import effort
from tests.support.postgresql import on_both_databases
from tests.support.transcripts import (
    RECORDINGS,
    append,
    claude_file,
    codex,
    codex_event,
    codex_file,
    codex_meta,
    gemini,
    gemini_file,
    qwen,
    qwen_file,
    user,
)
from tests.support.usage import answer, report, token_count, usage_record, used

pytestmark = pytest.mark.anyio

ONE = (1, 100, 0, 0, 10)


def in_codex(requests):
    return {"codex": (requests, 80 * requests, 20 * requests, 0, 10 * requests)}


async def test_claudes_lines_repeat_a_request_with_or_without_a_request_id(ledger):
    append(claude_file(), user("10:00"), answer("10:00"), answer("10:01", fields={"requestId": "r"}))
    assert await used(ledger) == {"claude": ONE}


@on_both_databases
@pytest.mark.parametrize("syncs_between", [False, True])
async def test_the_whole_line_with_the_most_output_is_kept(ledger, syncs_between):
    lines = [
        answer("10:00", model="first", input_tokens=900, output_tokens=1),
        answer("10:01", model="second", output_tokens=50),
        answer("10:02", model="third", output_tokens=2),
    ]
    for line in (user("10:00"), *lines):
        append(claude_file(), line)
        if syncs_between:
            await ledger.sync()
    assert await used(ledger, "model") == {"second": (1, 100, 0, 0, 50)}


@on_both_databases
async def test_forks_earlier_transcripts_side_questions_and_other_machines_add_nothing(ledger):
    replay = answer("11:00", cache_read_input_tokens=5000, fields={"requestId": "other"})
    append(claude_file("s1/subagents/agent-aside"), user("11:00"), replay, answer("11:01", "own"))
    await ledger.sync()
    append(claude_file("a-fork"), user("12:00"), answer("12:00"), answer("12:01", "forked"))
    append(claude_file("s1.orphaned-1"), user("10:00"), answer("10:00"))
    append(claude_file(), user("10:00"), answer("10:00"))
    await ledger.sync(machine="desktop")
    await ledger.sync(full=True)
    assert await used(ledger, "session") == {"s1": (2, 200, 0, 0, 20), "a-fork": ONE}


async def test_a_synthetic_answer_is_no_request_and_a_warm_up_is_one(ledger):
    append(claude_file(), user("10:00"), answer("10:00", model="<synthetic>"))
    assert await used(ledger) == {}
    append(claude_file("agent-1"), user("10:00", "Warmup"), answer("10:05", "warm"))
    assert await used(ledger) == {"claude": ONE}
    assert await ledger.minutes() == {"s1": "10:00"}


async def test_an_advisor_has_its_own_model_and_tokens(ledger):
    iterations = [
        {"type": "message", "input_tokens": 100, "output_tokens": 10},
        {"type": "advisor_message", "model": "advisor", "input_tokens": 7, "output_tokens": 3},
    ]
    append(claude_file(), user("10:00"), *[answer("10:00", iterations=iterations)] * 2)
    assert await used(ledger, "model") == {"claude-sonnet-4-5": ONE, "advisor": (1, 7, 0, 0, 3)}


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cache_creation_input_tokens": 100_000}, "0.375"),
        (
            {
                "cache_creation_input_tokens": 100_000,
                "cache_creation": {"ephemeral_1h_input_tokens": 100_000},
            },
            "0.60",
        ),
        ({"model": "claude-opus-5-5", "output_tokens": 100_000}, "2.00"),
        ({"model": "claude-opus-5-5", "output_tokens": 100_000, "speed": "fast"}, "4.00"),
    ],
)
async def test_the_caches_lifetime_and_the_speed_set_the_price(ledger, usage, cost):
    append(claude_file(), user("10:00"), answer("10:00", **{"input_tokens": 0, "output_tokens": 0, **usage}))
    await ledger.sync()
    assert (await report(ledger)).totals.cost_usd == cost


@pytest.mark.parametrize("count", [-1, 1.5, "many", 10**30])
async def test_a_damaged_count_is_reported_and_costs_no_minute(ledger, count):
    append(claude_file(), user("10:00"), answer("10:01", output_tokens=count), answer("10:02", "m2"))
    [warning] = (await ledger.sync()).warnings
    assert "token counts" in warning.error
    assert await ledger.minutes() == {"s1": "10:00 10:01 10:02"}
    assert await used(ledger) == {"claude": ONE}


async def test_codexs_count_is_one_request_for_each_move_of_its_total(ledger):
    append(codex_file(), codex_meta(), codex("turn_context", "10:00", model="gpt-5"), codex_event("10:00"))
    append(codex_file(), codex_event("10:00", "token_count", info=None), token_count("10:01", 100))
    await ledger.sync()
    append(codex_file(), token_count("10:02", 100), codex("turn_context", "10:03", model="codex-auto-review"))
    append(codex_file(), token_count("10:03", 200, last=None))
    assert await used(ledger, "model") == dict.fromkeys(["gpt-5", "codex-auto-review"], in_codex(1)["codex"])
    assert (await report(ledger)).totals.unpriced_requests == 1


async def test_a_file_that_was_resumed_after_an_upgrade_has_both_kinds_and_counts_each_request_once(ledger):
    append(
        codex_file(),
        codex_meta(),
        codex_event("10:00"),
        token_count("10:00", 100),
        usage_record("10:05", "r1"),
    )
    await ledger.sync()
    append(codex_file(), token_count("10:05", 200), usage_record("10:06", "r2"))
    assert await used(ledger) == in_codex(3)


@pytest.mark.parametrize("times", [("10:01", "10:02"), ("11:00:01", "11:00:07")])
async def test_an_older_forks_copied_counts_are_its_parents_whatever_their_times(ledger, times):
    append(
        codex_file(), codex_meta(), codex_event("10:00"), token_count("10:01", 100), token_count("10:02", 200)
    )
    copies = [token_count(time, total) for time, total in zip(times, (100, 200), strict=True)]
    fork = codex_meta("a2", "11:00", forked_from_id="c1")
    append(codex_file("a2"), fork, *copies, codex_event("11:05"), token_count("11:05", 300))
    assert await used(ledger, "session") == {"c1": in_codex(2)["codex"], "a2": in_codex(1)["codex"]}


async def test_a_migrated_subagent_keeps_its_own_tokens(ledger):
    meta = codex_meta("c2", parent_thread_id="c1", subagent_history_start_ordinal=9)
    start = codex_event("10:01", "task_started", ordinal=1)
    append(
        codex_file("c2"), meta, start, codex_event("10:01", ordinal=2), token_count("10:01", 100, ordinal=3)
    )
    assert await used(ledger) == in_codex(1)


async def test_geminis_thoughts_and_tool_prompts_are_added_and_a_rewind_gives_nothing_back(ledger):
    def message(output):
        tokens = {"input": 1000, "cached": 600, "tool": 5, "output": output, "thoughts": 20}
        return gemini("gemini", "10:00", id="g1", model="gemini-2.5-pro", tokens=tokens)

    empty = gemini("gemini", "10:01", id="g2", tokens=None)
    append(
        gemini_file(),
        message(1),
        message(30),
        empty,
        {"$set": {"messages": [message(30)]}},
        {"$rewindTo": "g1"},
    )
    assert await used(ledger) == {"gemini": (1, 405, 600, 0, 50)}


@pytest.mark.parametrize("output", [50, 30])
async def test_qwens_telemetry_alone_counts_whether_or_not_its_output_has_the_reasoning(ledger, output):
    def telemetry(time):
        event = {"event.name": "qwen-code.api_response", "event.timestamp": time, "response_id": "chatcmpl-1"}
        event |= {"input_token_count": 1000, "cached_content_token_count": 600}
        event |= {"output_token_count": output, "thoughts_token_count": 20, "total_token_count": 1050}
        return qwen("system", time, subtype="ui_telemetry", systemPayload={"uiEvent": event})

    reply = qwen("assistant", "10:00", usageMetadata={"promptTokenCount": 1000})
    append(qwen_file(), qwen("user", "10:00"), telemetry("10:00"), reply, telemetry("10:01"))
    append(qwen_file("subagents/q1/agent-1"), reply)
    append(qwen_file("chats/q2"), qwen("user", "10:00", sessionId="q2"), telemetry("10:00"))
    assert await used(ledger) == {"qwen": (2, 800, 1200, 0, 100)}


RECORDED = {
    "claude": (30, 3000, 0, 0, 291),
    "codex": (21, 2100, 0, 0, 210),
    "gemini": (18, 90_000, 0, 0, 180),
    "qwen": (25, 2000, 500, 0, 250),
}


@pytest.mark.parametrize("seed", range(effort.cases(3)))
async def test_the_recordings_give_the_same_totals_wherever_they_are_cut(ledger, recorded_home, seed):
    dice = random.Random(seed)
    whole = {path: path.read_bytes() for path in sorted(recorded_home.rglob("*.jsonl"))}
    cuts = {
        path: [*sorted(dice.randrange(len(text)) for _ in range(2)), None] for path, text in whole.items()
    }
    for step in range(3):
        for path, text in whole.items():
            path.write_bytes(text[: cuts[path][step]])
        await ledger.sync()
    assert await used(ledger) == RECORDED


@pytest.mark.parametrize(
    ("session", "unrecorded"),
    [("111cfa0e", 0), ("1a0276de", 0), ("848563cd", 0), ("b32990b8", 1), ("4abf3ee5", 3)],
)
async def test_claudes_own_sums_differ_only_by_calls_that_no_transcript_has(ledger, session, unrecorded):
    folder = claude_file().parent
    for path in (RECORDINGS / "home/.claude/projects").glob(f"*/{session}*"):
        folder.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
    [main] = folder.glob("*.jsonl")
    states = [json.loads(line) for line in main.read_text().splitlines() if '"cost-state"' in line]
    [own] = states[-1]["modelUsage"].values()
    assert (await used(ledger))["claude"][1] == own["inputTokens"] - 100 * unrecorded


@on_both_databases
async def test_hundreds_of_requests_in_one_delivery_count_once_with_their_largest_figures(ledger):
    append(claude_file(), user("10:00"), *(answer("10:00", f"m{number}") for number in range(150)))
    copies = [answer("10:00", f"m{number}", output_tokens=20) for number in range(300)]
    append(claude_file("s2"), user("10:00"), *copies)
    assert await used(ledger) == {"claude": (300, 30_000, 0, 0, 6000)}


@on_both_databases
@pytest.mark.parametrize("has_request_ids", [True, False])
@pytest.mark.parametrize("syncs_between", [False, True])
async def test_a_proxys_one_id_for_all_answers_counts_each_and_a_fork_adds_nothing(
    ledger, has_request_ids, syncs_between
):
    lines = [user("10:00")]
    for number in (1, 2, 3):
        fields = {"requestId": f"r{number}"} if has_request_ids else {}
        blocks = [answer(f"10:0{number}:{second}", fields=fields, input_tokens=number) for second in (10, 20)]
        lines += [block | {"message": block["message"] | {"stop_reason": "tool_use"}} for block in blocks]
    for line in lines:
        append(claude_file(), line)
        if syncs_between:
            await ledger.sync()
    append(claude_file("the-fork"), *lines)
    assert await used(ledger) == {"claude": (3, 6, 0, 0, 30)}


@on_both_databases
@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
async def test_who_has_a_copied_request_does_not_depend_on_the_order_of_reading(ledger, order):
    for name in order:
        append(claude_file(name), user("10:00"), answer("10:00"), answer("10:05", f"own {name}"))
        await ledger.sync()
    assert await used(ledger, "session") == {"a": (2, 200, 0, 0, 20), "b": ONE}
    assert (await ledger.backend.usage("model", session_id="b")).totals.requests == 1


async def test_a_replay_on_a_later_day_is_not_that_days(ledger):
    append(claude_file(), user("2026-12-22T10:00Z"), answer("2026-12-22T10:00Z"))
    append(claude_file("s1/subagents/agent-aside"), user("11:00"), answer("11:00"))
    assert await used(ledger, days=1) == {}
    assert await used(ledger) == {"claude": ONE}


async def test_a_forks_copy_with_a_later_day_is_not_that_days(ledger):
    then = "2026-12-22T10:00Z"
    append(codex_file(), codex_meta(time=then), codex_event(then), token_count(then, 100))
    fork = codex_meta("a2", "11:00", forked_from_id="c1")
    append(
        codex_file("a2"), fork, token_count("11:00:07", 100), codex_event("11:05"), token_count("11:05", 200)
    )
    assert await used(ledger, days=1) == in_codex(1)


@on_both_databases
async def test_a_fork_of_a_fork_counts_the_first_forks_requests_on_no_later_day(ledger):
    then = "2026-12-22T10:00Z"
    append(
        codex_file("a"),
        codex_meta("a", then, forked_from_id="gone"),
        codex_event(then),
        token_count(then, 100),
    )
    metas = codex_meta("b", "11:00", forked_from_id="a"), codex_meta("a", "11:00", forked_from_id="gone")
    append(
        codex_file("b"), *metas, token_count("11:00:07", 100), codex_event("11:05"), token_count("11:05", 200)
    )
    assert await used(ledger, days=1) == in_codex(1)
