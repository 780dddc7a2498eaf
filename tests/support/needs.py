import os
import sys

import pytest


def need(available, what):
    """Skip a test whose outside program is missing. `.ci/run` installs them all, and allows no such skip."""
    if not available:
        (pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip)(f"This needs {what}.")


only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="This needs Linux.")
not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="This needs a POSIX system.")
