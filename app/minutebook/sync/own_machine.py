"""Settle this machine's name before anything is stored under it."""

from minutebook.config import machine
from minutebook.config.loading import load_settings
from minutebook.config.settings import Settings


def settings_with_a_kept_name(**flags: object) -> Settings:
    """The settings. The first time, a name is kept: the one that the store has for it, or else the host's."""
    settings = load_settings(**flags)
    if machine.kept_name():
        return settings
    from minutebook.store.own_machine import name_in

    host_name = machine.name()
    machine.keep(name_in(settings.database, host_name))
    return settings if machine.name() == host_name else load_settings(**flags)
