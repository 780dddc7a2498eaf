"""The tokens in Codex's records. Newer releases write each request in two ways, and older ones in one."""

import msgspec
from msgspec import Struct

from minutebook.agents.base.tokens import Count, Tokens, within_input


class Figures(Struct):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0

    def tokens(self) -> Tokens:
        return within_input(
            self.input_tokens, self.cached_input_tokens, self.cache_write_input_tokens, self.output_tokens
        )


class RunningTotal(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0

    def values(self) -> tuple[int, int, int]:
        return self.input_tokens, self.cached_input_tokens, self.output_tokens


class TokenTotals(Struct):
    """The figures of a `token_count`, which has no id and no model."""

    total_token_usage: RunningTotal | None = None
    last_token_usage: Figures | None = None

    def tokens(self, total_before: tuple[int, int, int]) -> Tokens:
        if self.last_token_usage:
            return self.last_token_usage.tokens()
        total = (self.total_token_usage or RunningTotal()).values()
        given, cached, output = (min(max(a - b, 0), 10**9) for a, b in zip(total, total_before, strict=True))
        return within_input(given, cached, 0, output)


FIGURES = msgspec.json.Decoder[Figures | None](Figures | None)
TOKEN_INFO = msgspec.json.Decoder[TokenTotals | None](TokenTotals | None)
