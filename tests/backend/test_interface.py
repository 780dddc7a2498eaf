"""Each call is described once, and the backend's function takes and gives just what that says."""

import typing

import pytest

from minutebook.backend.local import function_for
from minutebook.calls import BackendCalls
from minutebook.calls.describing import Call

CALLS = {
    name: call
    for group in BackendCalls.__bases__
    for name, call in vars(group).items()
    if isinstance(call, Call)
}


@pytest.mark.parametrize("name", CALLS)
def test_the_backends_function_fits_its_call(name):
    call = CALLS[name]
    _, takes, gives = typing.get_type_hints(function_for(*call.answered_by)).values()
    assert (takes, gives) == (call.parameters, call.gives)
