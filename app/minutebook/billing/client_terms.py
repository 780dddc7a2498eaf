"""A client's terms as the user gives them, in the store or in the settings. All are cleaned alike."""

import re
from collections.abc import Mapping
from functools import lru_cache

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from minutebook.billing import money
from minutebook.billing.statements import wording
from minutebook.billing.terms import in_order
from minutebook.common.values import is_rate
from minutebook.config.settings import ClientSettings, Settings
from minutebook.errors import InvalidInput
from minutebook.models import ClientTerms, Rate
from minutebook.timeline.tickets import KEY_PREFIX

# The terms that a client keeps unless they are given. An empty one is stored as unset.
DETAILS = ("ticket_keys", "budget_hours", "locale", "address", "reference")


def client_terms(settings: Settings, stored: Mapping[str, str]) -> dict[str, ClientTerms]:
    """Every client's terms. A stored client takes over from one of its name in the settings."""
    configured = {
        name: _from_settings(name, client) for name, client in settings.clients.items() if name not in stored
    }
    return configured | {name: msgspec.json.decode(terms, type=ClientTerms) for name, terms in stored.items()}


@lru_cache(maxsize=1024)
def _from_settings(name: str, client: ClientSettings) -> ClientTerms:
    given = ClientTerms(
        projects=list(client.projects),
        basis=client.basis,
        round_to=client.round_to,
        currency=client.currency,
        rates=[] if client.rate is None else [Rate(client.rate)],
        **{detail: getattr(client, detail) for detail in DETAILS},
    )
    try:
        return cleaned(given)
    except InvalidInput as error:
        raise InvalidInput(f"The client {name!r} in `config.toml`: {error}", error.code) from None


def cleaned(given: ClientTerms, known: ClientTerms | None = None) -> ClientTerms:
    """The terms as they are kept. A detail that they leave unset is the `known` client's."""
    known = known or ClientTerms()
    currency = money.tidy_currency(given.currency)
    _check_rates(given.rates, known.rates, currency)
    return replace(
        given,
        projects=list(dict.fromkeys(filter(None, map(str.strip, given.projects)))),
        rates=in_order(given.rates),
        currency=currency,
        **_details(given, known),
    )


def _check_rates(rates: list[Rate], known: list[Rate], currency: str | None) -> None:
    for rate in rates:
        if not is_rate(rate.rate):
            raise InvalidInput("A rate is a number from 0 up to a trillion, such as 95.50.", "invalid_client")
        if rate not in known:
            money.refuse_if_ambiguous(rate.rate, currency, "invalid_client")
    if len({(rate.person, rate.since) for rate in rates}) < len(rates):
        raise InvalidInput("Two rates begin on the same day. Give each its own `from`.", "invalid_client")


def _details(given: ClientTerms, known: ClientTerms) -> dict[str, object]:
    details = {name: getattr(known if getattr(given, name) is UNSET else given, name) for name in DETAILS}
    details = {name: value.strip() if isinstance(value, str) else value for name, value in details.items()}
    details["ticket_keys"] = sorted({key.strip().rstrip("-").upper() for key in details["ticket_keys"] or ()})
    if bad := [key for key in details["ticket_keys"] if not re.fullmatch(KEY_PREFIX, key)]:
        raise InvalidInput(f"{bad[0]!r} is no ticket key. For ACME-123, that is ACME.", "invalid_client")
    details["locale"] = details["locale"] and str(wording.find_locale(details["locale"]))
    return {name: value or UNSET for name, value in details.items()}
