import asyncio
import gc

import pytest

from minutebook.errors import SessionNotFound, Unavailable
from minutebook.store.db import writer
from minutebook.store.ledger import jobs
from tests.support.postgresql import on_both_databases

pytestmark = [pytest.mark.anyio, on_both_databases]


async def test_queued_writes_share_one_commit_and_each_gets_its_own_count(ledger, on_engines):
    await ledger.start("a")
    commits = []
    on_engines("commit", commits.append)
    results = await asyncio.gather(*(ledger.post("a", "10:00", f"11:{each:02}") for each in range(16)))
    assert [(each.recorded, each.skipped) for each in results] == [(2, 0)] + [(1, 1)] * 15
    assert len(commits) == 1


async def test_a_failing_write_is_undone_and_fails_no_other(ledger):
    def write_then_fail(connection):
        jobs.finished(connection, "sync", 1)
        raise ZeroDivisionError

    await ledger.start("a")
    writes = ledger.post("a", "10:00"), ledger.store.write(write_then_fail), ledger.post("nobody", "10:00")
    first, failed, unknown, last = await asyncio.gather(
        *writes, ledger.post("a", "10:01"), return_exceptions=True
    )
    assert (first.recorded, type(failed), type(unknown), last.recorded) == (
        1,
        ZeroDivisionError,
        SessionNotFound,
        1,
    )
    assert await ledger.store.read(jobs.last_runs) == {}
    assert await ledger.minutes() == {"a": "10:00 10:01"}


async def test_writes_past_the_queues_limit_are_refused(ledger):
    await ledger.start("a")
    posts = (ledger.post("a", "10:00") for _ in range(writer.MAX_QUEUED + 10))
    refused = [
        each for each in await asyncio.gather(*posts, return_exceptions=True) if isinstance(each, Unavailable)
    ]
    assert [each.code for each in refused] == ["overloaded"] * 10


async def test_a_caller_that_gives_up_does_not_disturb_the_others(ledger):
    await ledger.start("a")
    gone, patient = (asyncio.create_task(ledger.post("a", time)) for time in ("10:00", "10:01"))
    await asyncio.sleep(0)
    gone.cancel()
    assert (await patient).recorded == 1


# An event loop that couldn't be made complains when it is freed.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
async def test_a_write_that_finds_no_file_descriptor_does_not_stop_the_later_ones(store):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        with pytest.raises(Unavailable, match=r"Too many open files|ulimit"):
            await store.write(lambda _: "first")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert await store.write(lambda _: "second") == "second"
    gc.collect()
