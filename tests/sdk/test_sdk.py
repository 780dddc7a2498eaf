import shutil
import subprocess
from pathlib import Path

from tests.support.needs import need
from tests.support.posting import worked

HERE = Path(__file__).parent


def test_the_qwen_code_sdk_works_unchanged(serve):
    need(shutil.which("node") and (HERE / "node_modules").is_dir(), "Node.js, and `npm ci` in tests/sdk")
    api = serve(token="secret")
    for session_id, time in (("a", "10:00"), ("b", "11:00"), ("c", "12:00")):
        worked(api, session_id, time)
    result = subprocess.run(
        ["node", HERE / "sidebar.mjs", api.url, "secret"], capture_output=True, text=True, timeout=60
    )
    assert result.stdout == "done\n", result.stderr
