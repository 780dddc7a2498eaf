"""The tokens in Claude Code's answers."""

from functools import lru_cache

import msgspec
from msgspec import Struct

from minutebook.agents.base.tokens import Count, Meter, conditions_of


class _CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = 0


class Usage(Struct, gc=False):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0
    service_tier: str | None = None
    cache_creation: _CacheWrites | None = None
    inference_geo: str | None = None
    iterations: "list[Usage] | None" = None
    speed: str | None = None
    # Of an iteration.
    type: str | None = None
    model: str | None = None

    def prompt_size(self) -> int:
        return sum(
            filter(None, (self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens))
        )


USAGE = msgspec.json.Decoder[Usage | None](Usage | None)


@lru_cache(maxsize=256)
def _conditions(inference_geo: str | None, service_tier: str | None, speed: str | None) -> str:
    """A cache finds arguments by their position in a third of the time."""
    return conditions_of(inference_geo=inference_geo, service_tier=service_tier, speed=speed)


def count(meter: Meter, request_id: str, instant: int, model: str | None, usage: Usage) -> None:
    written = usage.cache_creation_input_tokens or 0
    for_an_hour = (usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens) or 0
    tokens = (
        usage.input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        written - for_an_hour if written > for_an_hour else 0,
        for_an_hour,
        usage.output_tokens or 0,
    )
    conditions = _conditions(usage.inference_geo, usage.service_tier, usage.speed)
    meter.count(request_id, instant, model, tokens, conditions)
    if usage.iterations:
        # An advisor's tokens are not in the outer figures.
        for index, iteration in enumerate(usage.iterations):
            if iteration.type == "advisor_message":
                count(meter, f"{request_id} {index}", instant, iteration.model, iteration)
