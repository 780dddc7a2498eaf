"""Photograph every view of the demo, in both themes and at phone width.

uv run python -m scripts.screenshots FOLDER
"""

import sys
from pathlib import Path

from scripts.harness import Sandbox
from tests.support.browser import chromium

VIEWS = ["now", "timeline", "timeline&span=week", "sessions", "timesheet"]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with Sandbox() as box, box.serve("--demo") as server, chromium() as browser:
        for width, theme in ((1200, "light"), (1200, "dark"), (390, "light"), (390, "dark")):
            page = browser.new_page(viewport={"width": width, "height": 960}, color_scheme=theme)
            page.on("console", lambda message: print(message.text))
            page.on("pageerror", lambda error: print(error))
            for view in VIEWS:
                page.goto(f"{server.url}/?view={view}", wait_until="networkidle")
                page.screenshot(path=folder / f"{view.rpartition('=')[2]}-{width}-{theme}.png")
                if view == "timeline":
                    page.locator(".block").first.click()
                    page.screenshot(path=folder / f"block-{width}-{theme}.png")
            page.close()
