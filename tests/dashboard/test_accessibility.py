from pathlib import Path

import pytest

from tests.support.browser import wait_until_loaded
from tests.support.needs import need

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"


def serious_findings(page):
    wait_until_loaded(page)
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text() + "; null")
    violations = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")["violations"]
    return [
        (page.url, each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"])
        for each in violations
        if each["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_nothing_serious_in_any_view(serve, page, theme, width):
    need(AXE.exists(), "`npm ci`")
    api = serve(demo=True, token="secret")
    api.post("/tokens", json={"person": "ana"})
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(api.url)
    found = serious_findings(page)
    page.get_by_label("Token").fill("secret")
    page.keyboard.press("Enter")
    page.wait_for_selector(".session")
    found += serious_findings(page)
    for control in [
        page.get_by_role("link", name="Timesheet"),
        page.locator(".day-toggle").first,
        page.get_by_label("Edit Acme"),
        page.get_by_role("button", name="Cancel"),
        page.get_by_role("link", name="Clients"),
        page.get_by_role("link", name="Corrections"),
        page.get_by_role("link", name="Statements"),
        page.get_by_role("link", name="Statement 1"),
        page.get_by_role("link", name="Sessions"),
        page.locator("[data-action=edit]").first,
        page.get_by_role("button", name="Cancel"),
        page.locator("[data-action=pin]").first,
        page.locator(".session a").first,
        page.get_by_role("link", name="Usage", exact=True),
        page.get_by_role("link", name="People"),
        page.get_by_role("link", name="Timeline"),
        page.get_by_role("link", name="Week", exact=True),
        page.locator(".block").first,
    ]:
        control.press("Enter")
        found += serious_findings(page)
    page.goto(serve(syncs=True, database=api.service.settings.database + ".empty").url)
    page.wait_for_selector(".first-run")
    assert found + serious_findings(page) == []
