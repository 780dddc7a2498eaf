"""Put the collection of garbage off while reports run.

A long report holds a million objects and makes no cycles. Looking through them stops every thread, for up to
a third of a second. Once the answer is sent they are gone, and there is nothing to look through.
"""

import asyncio
import gc
from itertools import count

from minutebook.backend.local import Limiter

_LOOK_SECONDS = 0.25
# Where reports follow each other without a break, the other routes' garbage must still go: once a minute.
_LOOKS_A_COLLECTION = 240


async def put_off_during_reports(limiter: Limiter) -> None:
    try:
        while True:
            await limiter.has_changed.wait()
            for looks in count(1):
                gc.disable()
                limiter.has_changed.clear()
                await asyncio.sleep(_LOOK_SECONDS)
                if not (limiter.is_busy or limiter.has_changed.is_set()):
                    break
                if looks % _LOOKS_A_COLLECTION == 0:
                    gc.collect()
            gc.enable()
    finally:
        gc.enable()
