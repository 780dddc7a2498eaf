"""Addresses."""

import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

_URL = re.compile(r"https?://[^\s/?#]+(/[^\s?#]*)?")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_url(text: str) -> bool:
    try:
        return bool(_URL.fullmatch(text)) and urlsplit(text).port != 0
    except ValueError:  # a resolver would wrap a port past 65535 round to another
        return False


def loopback_address(url: str) -> tuple[str, int] | None:
    """The host and the port that a server must listen on to be at this URL, if that is on this machine."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    # Minutebook speaks plain HTTP at the root, so any other URL is a proxy's.
    if parts.scheme != "http" or parts.path.strip("/") or not is_loopback(host):
        return None
    return host, parts.port or 80


def as_origin(text: str) -> str | None:
    """An origin as a browser spells it, or None if the text is more or less than one."""
    found = re.fullmatch(
        r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?/?", text.strip().lower()
    )
    if found is None:
        return None
    scheme, host, port = found.groups("")
    return f"{scheme}://{host}{'' if (scheme, port) in (('http', ':80'), ('https', ':443')) else port}"
