"""What the service runs."""

import os
from typing import NamedTuple

from minutebook.agents import AGENTS
from minutebook.common.launching import full_command
from minutebook.common.network import loopback_address
from minutebook.config.settings import Settings

_PATH_VARIABLES = (
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
)
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


class LoginJob(NamedTuple):
    role: str
    command: list[str]
    environment: dict[str, str]


def login_job(settings: Settings, is_collector: bool) -> LoginJob:
    """What to run at login: the server if `url` is this machine's, and the collector otherwise."""
    address = loopback_address(settings.url)
    if is_collector or address is None:
        return LoginJob("collector", [*full_command(), "sync", "--watch", "--server"], _environment())
    host, port = address
    return LoginJob("server", [*full_command(), "serve", "--host", host, "--port", str(port)], _environment())


def _environment() -> dict[str, str]:
    """The variables that choose the service's folders, zone, proxy and whom it trusts. It gets no others."""
    paths = {*_PATH_VARIABLES, *(name for agent in AGENTS.values() for name in agent.folder_variables)}
    found = {
        name: value
        for name, value in os.environ.items()
        if value
        and (name in paths or name == "TZ" or name.lower() in _PROXIES or name.startswith("MINUTEBOOK_"))
    }
    # It starts in another folder than this shell is in.
    for name in (*paths, "MINUTEBOOK_CONFIG", "MINUTEBOOK_DATABASE"):
        if name in found and "://" not in found[name]:
            found[name] = os.path.abspath(os.path.expanduser(found[name]))
    return dict(sorted(found.items()))
