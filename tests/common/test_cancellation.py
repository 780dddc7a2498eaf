import asyncio
from contextlib import suppress

from minutebook.common.cancellation import every


def test_a_repeating_job_ends_though_a_library_swallows_its_cancellation():
    runs = []

    async def job():
        runs.append(len(runs))
        if len(runs) == 1:
            asyncio.current_task().cancel()
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(0)

    async def main():
        repeating = asyncio.create_task(every(0, "The job", job))
        await asyncio.wait([repeating], timeout=5)
        return repeating.cancelled()

    assert asyncio.run(main())
    assert runs == [0]
