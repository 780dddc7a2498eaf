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
