"""`scripts/check-agents` runs these tests, in a namespace that has only loopback."""

import os
import socket
import tempfile
from pathlib import Path

import pytest

from tests.real_agents.desk import Desk
from tests.real_agents.drivers import DRIVERS
from tests.real_agents.mock_model import mock_model


@pytest.fixture(params=DRIVERS)
def agent(request):
    return request.param


@pytest.fixture
def bare_desk(agent):
    """The agent is set up, but nothing is installed or running."""
    if "REAL_AGENTS" not in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("Run the real agents through scripts/check-agents.")
    driver = DRIVERS[agent]
    # pytest's own folders are too deep for a socket's path.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        mock_model(driver.choose_call) as url,
    ):
        desk = Desk(driver, Path(folder, "home"), url)
        try:
            yield desk
        finally:
            desk.close()


@pytest.fixture
def desk(bare_desk):
    """The hooks are installed, the server runs, and the agent is at its prompt."""
    bare_desk.install_hooks()
    bare_desk.start_server()
    bare_desk.open()
    return bare_desk
