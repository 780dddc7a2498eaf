"""The docs' links lead somewhere, and the reference has what the code has."""

import re
from pathlib import Path

from minutebook.config.settings import Settings
from scripts import reference

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_has_one():
    pages = [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]
    broken, reached = [], {ROOT / "README.md"}
    for page in pages:
        for file, anchor in re.findall(r"\]\((?!https?:)([^#)]*)#?([^)]*)\)", prose_of(page)):
            target = (page.parent / file).resolve() if file else page
            reached.add(target)
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert (broken, set(pages) - reached) == ([], set())


def test_every_page_that_the_code_names_exists():
    files = [*ROOT.glob("app/**/*.py"), *ROOT.glob("app/**/*.js"), *ROOT.glob("scripts/**/*.py")]
    named = {
        name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))
    }
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_generated_reference_is_current():
    stale = [
        page.name for page, text in reference.pages().items() if page.read_text(encoding="utf-8") != text
    ]
    assert stale == [], "Run `uv run python -m scripts.reference`"


def test_every_setting_has_a_meaning():
    text = prose_of(DOCS / "reference/settings.md")
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in text] == ["set_by_hand"]


def test_the_checks_are_those_of_the_code():
    code = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("app/minutebook/b*/**/*.py"))
    raised = set(re.findall(r'(?:Check|check_of)\(\s*"(\w+)"', code))
    assert set(re.findall(r"^\| `(\w+)`", prose_of(DOCS / "reference/checks.md"), re.MULTILINE)) == raised


def test_every_file_that_the_architecture_names_exists():
    files = [path.as_posix() for folder in ("app", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", prose_of(DOCS / "architecture.md"))
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
