"""What a request costs at list prices. genai-prices has them, and takes half a second to import.

Its own calculation takes 0.3 ms, which is too slow for each request. But requests that fall under the same
rates can be added up first, so all that is asked of it is those rates.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from minutebook.common.clock import MINUTE, to_datetime
from minutebook.common.text import closest
from minutebook.config.settings import PriceSettings
from minutebook.store.ledger.requests import Model

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_MILLION = 10**6


class Rates(NamedTuple):
    """Prices in USD, for one request and for one token of each kind."""

    request: Decimal
    input: Decimal
    cache_read: Decimal
    cache_write: Decimal
    cache_write_1h: Decimal
    output: Decimal


class Tariff:
    """A model's rates at one time. Some are higher for a whole request whose prompt is above a size."""

    def __init__(self, sizes: list[int], rates: list[Rates]) -> None:
        self._sizes = sizes
        self.rates = rates

    def bracket(self, prompt_size: int) -> int:
        """The index into `rates` for a prompt of this size."""
        return bisect_left(self._sizes, prompt_size)


class PriceList:
    def __init__(self, own: Mapping[str, PriceSettings]) -> None:
        self._own = {name.lower(): _own_tariff(price) for name, price in own.items()}
        self._listed: dict[tuple[tuple[str, object], ...], Tariff | None] = {}

    def tariff(self, model: Model, minute: int) -> Tariff | None:
        name, bare_name = _spellings(model.name)
        if own := self._own.get(name) or self._own.get(bare_name):
            return own
        info = _find(name) or _find(bare_name)
        if info is None:
            return None
        conditions = dict(condition.partition("=")[::2] for condition in model.conditions.split())
        price = info.get_prices(to_datetime(minute * MINUTE), conditions)
        # The package keeps its figures for good, so the same figure is the same object.
        key = tuple((name, id(figure)) for name, figure in vars(price).items())
        if key not in self._listed:
            self._listed[key] = _listed_tariff(price)
        return self._listed[key]


def unused_prices(own: Iterable[str], models: Collection[str]) -> Iterator[str]:
    """A warning for each of the user's prices that none of these models gets."""
    known = {spelling for model in models for spelling in _spellings(model)}
    for name in own:
        if known and name.lower() not in known:
            meant = closest(name, known)
            hint = f" Did you mean {meant!r}?" if meant else ""
            yield f"No stored request is to {name!r}, so its price in the settings is unused.{hint}"


def _spellings(model: str) -> tuple[str, str]:
    """A model's name with and without the maker, as in `anthropic/claude-sonnet-4-5`."""
    name = model.lower()
    return name, name.rpartition("/")[2]


def _own_tariff(price: PriceSettings) -> Tariff:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    per_million = price.input, read, write, write, price.output
    return Tariff([], [Rates(Decimal(0), *(figure / _MILLION for figure in per_million))])


@lru_cache(maxsize=1024)
def _find(name: str) -> "ModelInfo | None":
    """Find a model in the package's own prices. Nothing here starts its updater, which uses the network."""
    from genai_prices import Usage, calc_price

    with suppress(LookupError):
        return calc_price(Usage(), name).model
    return None


def _listed_tariff(price: "ModelPrice") -> Tariff | None:
    from genai_prices.types import TieredPrices

    if price.input_mtok is None and price.output_mtok is None:
        return None
    tiered = [tiers for tiers in vars(price).values() if isinstance(tiers, TieredPrices)]
    sizes = sorted({tier.start for tiers in tiered for tier in tiers.tiers})
    return Tariff(sizes, [_rates(price, size + 1) for size in (-1, *sizes)])


def _rates(price: "ModelPrice", prompt_size: int) -> Rates:
    """The rates for a prompt's size.

    Only the package knows what stands in for a missing one, so it is asked.
    """
    from genai_prices import Usage
    from genai_prices.types import ModelPrice, TieredPrices

    def untiered(figure: Decimal | TieredPrices | None) -> Decimal | None:
        if not isinstance(figure, TieredPrices):
            return figure
        return next((tier.price for tier in reversed(figure.tiers) if prompt_size > tier.start), figure.base)

    flat = ModelPrice(**{name: untiered(figure) for name, figure in vars(price).items()})
    fee = flat.calc_price(Usage())["total_price"]

    def one_token(*kinds: str) -> Decimal:
        return flat.calc_price(Usage(**{f"{kind}_tokens": 1 for kind in kinds}))["total_price"] - fee

    return Rates(
        request=fee,
        input=one_token("input"),
        cache_read=one_token("input", "cache_read"),
        cache_write=one_token("input", "cache_write", "cache_write_5m"),
        cache_write_1h=one_token("input", "cache_write", "cache_write_1h"),
        output=one_token("output"),
    )
