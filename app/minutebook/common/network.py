"""Addresses."""

import ipaddress
import re
from urllib.parse import urlsplit

_URL = re.compile(r"https?://[^\s/?#]+(/[^\s?#]*)?")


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


def as_origin(text: str) -> str | None:
    """An origin as a browser spells it, or None if the text is more or less than one."""
    found = re.fullmatch(
        r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?/?", text.strip().lower()
    )
    if found is None:
        return None
    scheme, host, port = found.groups("")
    return f"{scheme}://{host}{'' if (scheme, port) in (('http', ':80'), ('https', ':443')) else port}"
