import json
import tracemalloc

import pytest
import zstandard
from hypothesis import given, strategies as st

from minutebook.agents.base.lines import MAX_LINE
from minutebook.sync import reading
from tests.support.transcripts import (
    append,
    assistant,
    claude_file,
    codex_event,
    codex_file,
    codex_meta,
    encode,
    expected_minutes,
    found_transcripts,
    user,
)

pytestmark = pytest.mark.anyio


def reshaped(line):
    return json.dumps(json.loads(line), sort_keys=True, separators=(" , ", " :\t")).encode()


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda data: data, id="as recorded"),
        pytest.param(lambda data: data.replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(lambda data: b"\xef\xbb\xbf" + data, id="byte-order mark"),
        pytest.param(lambda data: b"\n" + data.replace(b"\n", b"\n \r\n\n"), id="blank lines"),
        pytest.param(lambda data: data.rstrip(), id="no final newline"),
        pytest.param(lambda data: b"\n".join(map(reshaped, data.splitlines())), id="key order and spacing"),
    ],
)
async def test_the_recordings_sync_to_the_expected_minutes(ledger, recorded_home, save):
    for path in recorded_home.rglob("*.jsonl"):
        path.write_bytes(save(path.read_bytes()))
    result = await ledger.sync()
    assert await ledger.minutes() == expected_minutes()
    assert (result.files, result.sessions, result.bad_lines, result.errors) == (33, 28, 0, [])


async def test_records_may_repeat_and_come_in_any_order(ledger):
    append(claude_file(), user("10:02:30"), user("10:00:10"), user("10:02:30"), user("10:00:05"))
    await ledger.sync()
    session = await ledger.session("s1")
    assert (session.created_at[11:19], session.updated_at[11:19]) == ("10:00:05", "10:02:30")
    assert await ledger.minutes() == {"s1": "10:00 10:02"}


async def test_a_file_with_cr_line_ends_is_reported(ledger):
    append(claude_file(), encode(user("10:00"), user("10:01")).replace(b"\n", b"\r"))
    (warning,) = (await ledger.sync()).warnings
    assert warning.error == "Skipped 2 lines: lines end in CR alone, not in LF"


async def test_a_half_written_line_is_read_once_it_is_finished(ledger):
    line = encode(user("10:05"))
    append(claude_file(), user("10:00"), line[:60])
    assert (await ledger.sync()).bad_lines == 0
    assert await ledger.minutes() == {"s1": "10:00"}
    append(claude_file(), line[60:])
    assert (await ledger.sync()).recorded == 1


@pytest.mark.parametrize(
    "bad",
    [
        b'{"type": "user", "timest\n',
        b"[1, 2]\n",
        b"\x00\x00\xff\n",
        b'{"a":' * 5000 + b"\n",
        {"type": "user", "timestamp": 12},
        {"type": "user"},
        {"type": "user", "timestamp": "2026-12-25T10:01:00"},
    ],
    ids=["torn", "no object", "binary", "deep", "number for a time", "no time", "no offset"],
)
async def test_a_bad_line_is_counted_once_and_the_rest_is_kept(ledger, bad):
    path = append(claude_file(), user("10:00"), bad, user("10:02"))
    result = await ledger.sync()
    assert (result.bad_lines, [each.path for each in result.warnings], result.errors) == (1, [str(path)], [])
    assert await ledger.minutes() == {"s1": "10:00 10:02"}
    assert (await ledger.sync()).bad_lines == 0


async def test_odd_text_inside_a_record_costs_no_minute(ledger):
    separator = json.dumps(user("10:00", "one\u2028two"), ensure_ascii=False).encode() + b"\n"
    half_an_emoji = user("10:01", "cut \ud83d")
    latin_1 = encode(user("10:02", "cafe")).replace(b"cafe", b"caf\xe9")
    nested_time = user("10:03", toolUseResult={"timestamp": "2026-12-25T03:00:00Z"})
    append(claude_file(), separator, half_an_emoji, latin_1, nested_time, user("10:04", cwd="/a\x00b"))
    assert (await ledger.sync()).bad_lines == 0
    assert await ledger.minutes() == {"s1": "10:00 10:01 10:02 10:03 10:04"}


async def test_the_silence_of_a_long_tool_call_is_not_filled(ledger):
    append(claude_file(), assistant("10:00"), user("15:00", [{"type": "tool_result"}]))
    await ledger.sync()
    assert (await ledger.totals()).block_minutes == 2


async def test_a_15_mb_line_is_read_plain_or_compressed(ledger):
    big = "x" * 15_000_000
    append(claude_file(), user("10:00"), user("10:01", big), user("10:02"))
    rollout = encode(codex_meta(), codex_event("10:01", message=big), codex_event("10:02"))
    append(codex_file().with_suffix(".jsonl.zst"), zstandard.compress(rollout))
    await ledger.sync()
    assert await ledger.minutes() == {"s1": "10:00 10:01 10:02", "c1": "10:01 10:02"}


def test_a_line_over_256_mb_is_skipped_in_bounded_memory():
    with append(claude_file(), user("10:00")).open("r+b") as file:
        file.seek(MAX_LINE + 1000)  # a hole, which takes no disk
        file.write(b"\n" + encode(user("10:02")))
    [transcript] = found_transcripts()
    tracemalloc.start()
    found = reading.read(reading.Job(transcript, None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.skipped == {"over 256 MB": 1}
    assert [len(marks.ticks) for marks in found.tallies[0].marks.values()] == [2]
    assert peak < 32 * 2**20


def test_a_grown_file_is_read_only_from_its_checkpoint():
    append(claude_file(), user("10:00"))
    [transcript] = found_transcripts()
    first = reading.read(reading.Job(transcript, None))
    append(claude_file(), user("10:01"), user("10:02"))
    [tally] = reading.read(reading.Job(transcript, first.checkpoint())).tallies
    assert [len(marks.ticks) for marks in tally.marks.values()] == [2]


@pytest.mark.slow
@given(st.data())
def test_damaged_transcripts_are_read_without_an_exception(recorded_home, data):
    transcript = data.draw(st.sampled_from(found_transcripts()))
    with open(transcript.path, "r+b") as file:
        for _ in range(data.draw(st.integers(1, 6))):
            file.seek(data.draw(st.integers(0, transcript.size - 9)))
            file.write(
                data.draw(st.binary(max_size=8) | st.sampled_from([b'"', b"\n", b"null", b"\\ud800", b"{"]))
            )
    assert reading.read(reading.Job(transcript, None)).error is None
