"""What a request costs at list prices. genai-prices has them, and takes half a second to import.

Its own calculation takes 0.3 ms, which is too slow for each request. But requests that fall under the same
rates can be added up first, so all that is asked of it is those rates. They are kept in the cache folder, so
most commands needn't import it.
"""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from minutebook.common.clock import MINUTE, MINUTES_A_DAY, to_datetime
from minutebook.common.text import closest
from minutebook.config import paths
from minutebook.config.settings import PriceSettings
from minutebook.store.ledger.requests import Model
from minutebook.timeline.period import midnight

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_MILLION = 10**6
_FREE_NAME = re.compile(r".*[:-]free")
# Servers that run a model on the user's own machine. Ollama can also pass a request on to its cloud.
_LOCAL_PROVIDER = re.compile(
    r"(ollama|lm[_ -]?studio|llama[._-]?(cpp|server|file)|vllm|o?mlx|local)([_ -](?!cloud).*|chat)?|oss"
)
# A tag of Ollama's, or a file of weights. Its price would be that of the hosted model of a like name.
_SELF_HOSTED_NAME = re.compile(r".*(:(latest|cloud|e?[\d.x]+[bm]\b.*)|\.gguf)")
_NEVER_DEARER = {"service_tier=flex", "service_tier=batch"}


class Rates(NamedTuple):
    """Prices in USD, for one request and for one token of each kind."""

    request: Decimal
    input: Decimal
    cache_read: Decimal
    cache_write: Decimal
    cache_write_1h: Decimal
    output: Decimal


class Tariff(Struct, eq=False):
    """A model's rates at one time. Some are higher for a whole request whose prompt is above a size."""

    sizes: list[int]
    rates: list[Rates]
    # With any of these, the cost is a lower bound.
    unpriced_conditions: tuple[str, ...] = ()

    def bracket(self, prompt_size: int) -> int:
        """The index into `rates` for a prompt of this size."""
        return bisect_left(self.sizes, prompt_size)


_FREE = Tariff([], [Rates(*[Decimal(0)] * len(Rates._fields))])


class PriceList:
    def __init__(self, own: Mapping[str, PriceSettings]) -> None:
        self._own = {name.lower(): _own_rates(price) for name, price in own.items()}
        self._tariffs_of = cache(self._look_up)

    def tariff(self, model: Model, minute: int) -> Tariff | None:
        return self._tariffs_of(model)(minute)

    def _look_up(self, model: Model) -> Callable[[int], Tariff | None]:
        """A model's tariff at each minute."""
        name, bare_name = _spellings(model.name)
        conditions = dict(condition.partition("=")[::2] for condition in model.conditions.split())
        provider = conditions.pop("provider", "").lower()
        if own := self._own.get(name) or self._own.get(bare_name):
            tariff = Tariff([], [own], tuple(_without_a_price(conditions, [])))
            return lambda _: tariff
        is_local = _LOCAL_PROVIDER.fullmatch(provider or name.rpartition("/")[0])
        if _FREE_NAME.fullmatch(name) or (is_local and not name.endswith("cloud")):
            return lambda _: _FREE

        listings, key = _listings(), f"{name} {provider} {sorted(conditions.items())}"
        listing = listings.get(key) or listings.setdefault(key, _new_listing(_find(name, provider)))
        return partial(_listed, listing, name, provider, conditions)


class _Listing(Struct):
    """The tariffs that have been looked up for one model, under one set of conditions."""

    # The minutes at which its prices change for good, and whether they also do so each day.
    changes: list[int]
    is_by_time_of_day: bool
    tariffs: dict[str, Tariff | None] = {}

    def key_at(self, minute: int) -> str:
        return (
            f"{bisect_right(self.changes, minute)} {minute % MINUTES_A_DAY if self.is_by_time_of_day else 0}"
        )


def _listed(
    listing: _Listing, name: str, provider: str, conditions: dict[str, str], minute: int
) -> Tariff | None:
    key = listing.key_at(minute)
    if key not in listing.tariffs:
        tariff = None
        if info := _find(name, provider):
            variants = [variant.when for variant in info.price_variants or ()]
            price = info.get_prices(to_datetime(minute * MINUTE), conditions)
            tariff = _listed_tariff(price, tuple(_without_a_price(conditions, variants)))
        listing.tariffs[key] = tariff
        _save_listings()
    return listing.tariffs[key]


def _new_listing(info: "ModelInfo | None") -> _Listing:
    from genai_prices.types import StartDateConstraint

    dated = info.prices if info and isinstance(info.prices, list) else []
    variants = (info.price_variants if info else None) or []
    constraints = [*(each.constraint for each in dated), *(each.constraint for each in variants)]
    days = {each.start_date for each in constraints if isinstance(each, StartDateConstraint)}
    is_by_time_of_day = not all(isinstance(each, StartDateConstraint | None) for each in constraints)
    return _Listing(sorted(midnight(day, ZoneInfo("UTC")) for day in days), is_by_time_of_day)


@cache
def _listings() -> dict[str, _Listing]:
    with suppress(OSError, msgspec.DecodeError):
        edition, listings = msgspec.json.decode(
            paths.prices_file().read_bytes(), type=tuple[str, msgspec.Raw]
        )
        if edition == _edition():
            return msgspec.json.decode(listings, type=dict[str, _Listing])
    return {}


def _save_listings() -> None:
    """A reader that finds the file half written only looks its prices up again."""
    with suppress(OSError):
        paths.prices_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        paths.prices_file().write_bytes(msgspec.json.encode((_edition(), _listings())))


@cache
def _edition() -> str:
    """Stands for the installed list of prices, and for the code here that reads it."""
    package = find_spec("genai_prices")
    files = [__file__, *([package.origin] if package and package.origin else [])]
    return ascii([(file, os.stat(file).st_mtime_ns, os.stat(file).st_ctime_ns) for file in files])


def _without_a_price(
    conditions: Mapping[str, str], variants: Sequence[Mapping[str, object]]
) -> Iterator[str]:
    for name, value in conditions.items():
        if all(variant.get(name) != value for variant in variants) and f"{name}={value}" not in _NEVER_DEARER:
            yield f"{name}={value}"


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


def _own_rates(price: PriceSettings) -> Rates:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    per_million = price.input, read, write, write, price.output
    return Rates(Decimal(0), *(figure / _MILLION for figure in per_million))


@lru_cache(maxsize=1024)
def _find(model: str, provider: str) -> "ModelInfo | None":
    """Find a model at its provider, or else at its maker, or else at whoever spells its name so.

    These are the package's own prices. Nothing here starts its updater, which uses the network.
    """
    from genai_prices import Usage, calc_price

    name, bare_name = _spellings(model)
    places: list[tuple[str, str | None]] = [(name, provider), (bare_name, provider)] if provider else []
    if not _SELF_HOSTED_NAME.fullmatch(name):
        places += [(name, None), (bare_name, None), (bare_name, "aws")]
        places += [(name, "openrouter")] if "/" in name else []
    for spelling, seller in places:
        with suppress(LookupError):
            return calc_price(Usage(), spelling, provider_id=seller).model
    return None


def _listed_tariff(price: "ModelPrice", unpriced_conditions: tuple[str, ...]) -> Tariff | None:
    from genai_prices.types import TieredPrices

    if price.input_mtok is None and price.output_mtok is None:
        return None
    tiered = [tiers for tiers in vars(price).values() if isinstance(tiers, TieredPrices)]
    sizes = sorted({tier.start for tiers in tiered for tier in tiers.tiers})
    return Tariff(sizes, [_rates(price, size + 1) for size in (-1, *sizes)], unpriced_conditions)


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
