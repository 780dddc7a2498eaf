"""Each agent's recorded hooks and transcripts give the story that happened at the terminal."""

import shutil
from itertools import pairwise

import msgspec
import psutil
import pytest

from minutebook.agents.base.hooks import HookEvent
from minutebook.agents.claude import status as claude_status
from minutebook.common import processes
from minutebook.server.service import Service
from tests.support import replay
from tests.support.transcripts import RECORDINGS, expected_minutes

pytestmark = pytest.mark.anyio

STORIES = {
    "claude": {
        "1a0276de": "run done closed run done closed run done closed",
        "111cfa0e": "run done closed",
        # Plain; approved; denied; Esc on the prompt, in a tool and in a stream; API error; a question;
        # a background subagent and its notice; cd; a failing tool; a queued prompt; !echo; reopened.
        "4abf3ee5": "run done run permission run done run permission cancelled run permission cancelled "
        "run cancelled run cancelled run error run question run done run done run done run done run done "
        "run done done closed closed",
        "848563cd": "run done closed",
        "b32990b8": "run permission run done run cancelled closed",
        "fd562c1c": "closed",
    },
    "codex": {
        # Plain; approved; denied; Esc twice; API error; MCP; /compact; a steered prompt; !echo.
        "b6edc8d0": "run done run permission run done run permission cancelled run cancelled run cancelled "
        "run error run done run done run done run done closed",
        "c5bd7300": "run done closed",
        "c11c3ec6": "run cancelled run done closed",
        "f50ec5f2": "run done closed",
        "e82759e2": "run done closed",
    },
    "gemini": {
        "d7214c42": "run done closed run done closed",
        "32da86be": "run done closed",
        "8a8c7d6b": "run done closed",
        # Approved; denied; Esc in a tool and in a stream; API error; plain; reopened.
        "4d120858": "run permission run done run permission cancelled run cancelled run cancelled run error "
        "run done closed closed",
        "70c1e778": "run done closed",
        "194bdc70": "run",  # killed
        "2c258fe0": "run done closed",
        "42dfed8a": "closed",
    },
    "qwen": {
        "a1488152": "run done",
        "7701c617": "run done run done",
        "3c34422a": "run done",
        "24c54d34": "run done",
        "a5f332a4": "run done run permission run done",
        "3ccfb770": "",
        "31bda66f": "run done run error run question cancelled",
        "999d6b62": "run done",
        "8faa051a": "run done",
        "59f0c998": "run done run done",
        "4879cb7c": "run done run permission run done closed",
        "f713e640": "closed",
    },
}


@pytest.fixture
def service(settings, store, clock, home):
    no_transcripts = shutil.ignore_patterns("*.jsonl")
    shutil.copytree(RECORDINGS / "home", home, dirs_exist_ok=True, ignore=no_transcripts)
    return Service(settings, store, clock, syncs=True)


async def play(service, clock, agent, steps):
    story, written = replay.Story(service.bridge), set()
    steps = sorted(steps, key=lambda step: step[0])
    for (at, step), (next_at, next_step) in zip(steps, [*steps[1:], (0, {})], strict=True):
        clock.now = at
        if isinstance(step, dict):
            await service.hooks.receive(agent, msgspec.convert(step, HookEvent))
            continue
        replay.write(step, at)
        written.add(str(step[0]))
        # As the watcher does, take lines that come close together in one go.
        if isinstance(next_step, dict) or next_at > at + 100:
            await service.syncer.run(written)
            written.clear()
    return story


@pytest.mark.slow
@pytest.mark.parametrize(
    "echoes", [(), pytest.param((0, 3000, 40_000), marks=pytest.mark.slow)], ids=["once", "again, and late"]
)
@pytest.mark.parametrize("agent", STORIES)
async def test_hooks_and_transcripts_tell_what_happened(service, clock, ledger, agent, echoes):
    hooks = [(at + delay, event) for at, event in replay.hook_steps(agent) for delay in (0, *echoes)]
    story = await play(service, clock, agent, [*hooks, *replay.file_steps(agent)])
    assert {name: story[name] for name in STORIES[agent]} == STORIES[agent]
    assert len(story.words) == len(STORIES[agent])
    for session_id, words in story.words.items():
        # Each turn that ran raised the watermark once, however many sources reported it.
        ran = sum(
            a in ("run", "permission", "question") and b in ("done", "error", "cancelled")
            for a, b in pairwise(words)
        )
        assert len(story.watermarks.get(session_id, ())) == ran
    for session_id, minutes in (await ledger.minutes()).items():
        stored = await ledger.session(session_id)
        assert minutes == (expected_minutes().get(session_id) or expected_minutes()[session_id[:8]])
        assert (stored.status == "ended") == story[session_id].endswith("closed")
    clock.advance(minutes=45)
    service.bridge.tick()
    assert service.bridge.sessions == {}


@pytest.mark.slow
@pytest.mark.parametrize("agent", STORIES)
async def test_hooks_that_come_after_the_transcript_leave_only_killed_sessions_running(service, clock, agent):
    hooks = [(at + 2500, event) for at, event in replay.hook_steps(agent)]
    await play(service, clock, agent, [*hooks, *replay.file_steps(agent)])
    busy = [
        each.id[:8]
        for each in service.bridge.sessions.values()
        if each.running or each.permission or each.question
    ]
    assert busy == (["194bdc70"] if agent == "gemini" else [])


async def test_codex_needs_no_hook(service, clock):
    story = await play(service, clock, "codex", replay.file_steps("codex"))
    assert story["b6edc8d0"] == "run done " * 2 + "run cancelled " * 3 + "run error" + " run done" * 4
    assert story["c11c3ec6"] == "run cancelled run done"
    assert story["e82759e2"] == "run done"


@pytest.mark.slow
@pytest.mark.parametrize("with_hooks", [False, True])
async def test_claude_status_files_show_the_approval_itself(service, clock, monkeypatch, with_hooks):
    monkeypatch.setattr(processes, "find_own", lambda pid, _: psutil.Process() if pid == 24705 else None)
    monkeypatch.setattr(processes, "namespace", lambda: "pid:[1]")
    steps = [
        *replay.status_steps(),
        *replay.file_steps("claude"),
        *(replay.hook_steps("claude") if with_hooks else ()),
    ]
    approved_at = 1798215596170
    before = await play(service, clock, "claude", [step for step in steps if step[0] <= approved_at])
    assert before["b32990b8"] == "run permission run"
    await play(service, clock, "claude", [step for step in steps if step[0] > approved_at])
    (claude_status.folder() / "24705.json").unlink()
    await service.syncer.run()
    assert before["b32990b8"] == "run permission run done run cancelled closed"
    assert len(before.watermarks["b32990b8-bcb7-49c5-bd96-e416d3f335f8"]) == 2


async def test_the_history_that_a_fork_copies_does_not_end_its_first_turn(service, clock):
    name = ".claude/projects/-home-dev-work-my-app-v2/111cfa0e-d98c-42ff-ba83-dbe09770bd72.jsonl"
    hooks = [step for step in replay.hook_steps("claude") if step[1]["session_id"] in name]
    prompted_at = hooks[1][0]
    lines = [(max(at, prompted_at), step) for at, step in replay.file_steps("claude") if step[0].match(name)]
    story = await play(
        service, clock, "claude", [*hooks[:2], *(each for each in lines if each[0] == prompted_at)]
    )
    assert story["111cfa0e"] == "run"


async def test_old_transcripts_make_no_session_live(service, recorded_home):
    assert (await service.syncer.run()).sessions == 28
    assert service.bridge.sessions == {}
