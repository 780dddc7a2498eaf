"""Older releases of Copilot CLI record only a run's totals."""

import shutil

import pytest

from tests.support.clock import stamp
from tests.support.transcripts import RECORDINGS, append
from tests.support.usage import report, used

pytestmark = pytest.mark.anyio


def event(kind, at, **data):
    return {"type": kind, "id": f"{kind} {at}", "timestamp": stamp(at), "data": data}


def run(hour, answers):
    yield event("session.resume", f"{hour}:00")
    for minute in range(answers):
        yield event("assistant.message", f"{hour}:0{minute}", outputTokens=10, model="gpt-5")


def shutdown(at, requests):
    usage = {
        "inputTokens": 150_001 * requests,
        "cacheReadTokens": 50_000 * requests,
        "outputTokens": 10 * requests,
    }
    return event(
        "session.shutdown", at, modelMetrics={"gpt-5.4": {"requests": {"count": requests}, "usage": usage}}
    )


@pytest.mark.parametrize("second_total", [3, 5], ids=["each run by itself", "going on"])
@pytest.mark.parametrize("syncs_between", [False, True])
async def test_totals_count_once_as_that_many_requests(ledger, home, second_total, syncs_between):
    for line in (*run(10, 2), shutdown("10:30", 2), *run(11, 3), shutdown("11:30", second_total)):
        append(home / ".copilot/session-state/s1/events.jsonl", line)
        if syncs_between:
            await ledger.sync()
    assert await used(ledger, "model") == {"gpt-5.4": (5, 500_005, 250_000, 0, 50)}
    # As one request, they would have the price of a long prompt.
    assert (await report(ledger)).totals.cost_usd == "1.3132625"


async def test_a_killed_run_has_its_output_and_says_that_the_rest_is_missing(ledger, home):
    append(home / ".copilot/session-state/s1/events.jsonl", *run(10, 2))
    assert await used(ledger) == {"copilot": (2, 0, 0, 0, 20)}
    assert (await report(ledger)).totals.underpriced_requests == 2


async def test_a_deeply_nested_name_file_never_reaches_the_parser(ledger, home, monkeypatch):
    monkeypatch.delattr("yaml.load")
    append(home / ".copilot/session-state/s1/events.jsonl", *run(10, 1))
    append(home / ".copilot/session-state/s1/workspace.yaml", b"user_named: true\nname: " + b"[" * 2000)
    assert (await ledger.sync()).recorded == 1


async def test_the_recorded_totals_agree_with_its_requests_and_a_forks_are_not_taken(ledger, home, clock):
    clock.advance(days=2)
    shutil.copytree(RECORDINGS / "copilot/home", home, dirs_exist_ok=True)
    itemized = await used(ledger, "session")
    for file in home.rglob("events.jsonl"):
        lines = [line for line in file.read_text().splitlines(True) if "session.usage_record" not in line]
        file.write_text("".join(lines).replace(file.parent.name, f"old-{file.parent.name}"))
    from_totals = {key: row for key, row in (await used(ledger, "session")).items() if key not in itemized}
    assert sorted(from_totals.values()) == sorted(itemized.values())[1:]
