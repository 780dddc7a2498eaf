"""Spread reading over the cores when there is enough of it to pay for starting them."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import BrokenExecutor

from minutebook.errors import MinutebookError
from minutebook.sync.reading import Job, Reading, read_batch, start_worker

PARALLEL_FROM = 48 * 2**20
_BATCH_BYTES = 16 * 2**20
_BATCH_FILES = 200


async def readings(jobs: list[Job]) -> AsyncGenerator[tuple[list[Reading], int], None]:
    """Yield batches of readings in the order of the jobs, each with the bytes that it covers."""
    batches = list(_batches(jobs))
    if sum(size for _, size in batches) < PARALLEL_FROM:
        for batch, size in batches:
            yield await asyncio.to_thread(read_batch, batch), size
        return
    import multiprocessing  # both are slow to import
    from concurrent.futures import ProcessPoolExecutor

    # Forking is unsafe beside the store's threads.
    spawning = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(cores(), len(batches)), spawning, start_worker)
    try:
        running = deque((pool.submit(read_batch, batch), size) for batch, size in batches)
        while running:
            future, size = running.popleft()
            yield await asyncio.wrap_future(future), size
    except BrokenExecutor:
        raise MinutebookError("A process that was reading transcripts was killed.", "sync_failed") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _batches(jobs: list[Job]) -> Iterator[tuple[list[Job], int]]:
    batch = []
    size = 0
    for job in jobs:
        batch.append(job)
        size += job.unread_bytes
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_FILES:
            yield batch, size
            batch = []
            size = 0
    if batch:
        yield batch, size


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
