"""A command can't tell its two backends apart."""

import inspect
import re
import typing
from pathlib import Path

import pytest

from minutebook.backend.blocking import Blocking
from minutebook.backend.local import LocalBackend
from minutebook.backend.remote import RemoteBackend
from minutebook.cli import commands

SHARED = [
    name
    for name, _ in inspect.getmembers(LocalBackend, inspect.iscoroutinefunction)
    if hasattr(RemoteBackend, name) and not name.startswith("_")
]


def interface(method):
    """Its answer's type, its positional parameters in order, and each parameter's name, also within `**`."""
    hints = typing.get_type_hints(method)
    positional, names = [], set()
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            names.update(typing.get_args(hints[name])[0].__annotations__)
        else:
            names.add(name)
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            positional.append((name, parameter.default))
    return hints["return"], positional, names


@pytest.mark.parametrize("name", SHARED)
def test_a_method_takes_and_gives_the_same_on_both_sides(name):
    assert interface(getattr(LocalBackend, name)) == interface(getattr(RemoteBackend, name))


def test_both_sides_have_all_that_the_commands_ask_for():
    source = "".join(path.read_text() for path in Path(commands.__file__).parent.glob("*.py"))
    asked_for = set(re.findall(r"(?<![.\w])backend\.(\w+)", source))
    assert len(asked_for) > 25
    assert asked_for - {*SHARED, *vars(Blocking), "settings"} == set()
