"""The ledger's own tests, once more under plain uvicorn and within a host."""

import inspect

import pytest

from tests.server.routes import test_posts, test_sessions

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("hosted", ["alone", "host"], indirect=True)]


@pytest.fixture
def api(hosted):
    return hosted


def _goes_over_http(name, test):
    return name.startswith("test_") and "api" in inspect.signature(test).parameters


for module in (test_posts, test_sessions):
    globals().update({name: test for name, test in vars(module).items() if _goes_over_http(name, test)})
