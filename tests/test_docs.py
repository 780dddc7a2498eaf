"""The manual names every command, setting and route."""

import re
from pathlib import Path

from minutebook.cli.main import COMMANDS
from minutebook.config.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"


def test_every_command_is_documented():
    text = (DOCS / "commands.md").read_text()
    assert [name for name in COMMANDS if not re.search(f"`{name}[ `]", text)] == []


def test_every_setting_is_documented():
    text = (DOCS / "settings.md").read_text()
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in text] == ["set_by_hand"]


def test_every_route_is_documented(api):
    def shape(text):
        return re.sub(r"\{\w+\}", "{}", text)

    manual = shape("".join(page.read_text() for page in DOCS.glob("*.md")))
    paths = api.get("/schema/openapi.json").json()["paths"]
    routes = [shape(f"`{method.upper()} {path}`") for path, methods in paths.items() for method in methods]
    assert [route for route in routes if route not in manual] == []


def test_every_file_that_the_architecture_names_exists():
    root = Path(__file__).parents[1]
    text = (root / "docs/architecture.md").read_text(encoding="utf-8")
    files = [path.as_posix() for folder in ("app", "tests") for path in (root / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", text)
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
