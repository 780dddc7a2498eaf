from playwright.sync_api import expect

from tests.support.billing import set_client
from tests.support.browser import wait_until_loaded
from tests.support.transcripts import append, claude_file, user
from tests.support.usage import answer


def test_a_cost_leads_from_the_timesheet_to_its_days_its_models_and_its_session(api, cli, page):
    append(claude_file(), user("10:00"), answer("10:00", output_tokens=100_000, input_tokens=0))
    append(claude_file(), answer("10:01", "m2", model="<b>local"))
    cli("sync")
    set_client(api, "Acme", projects=["/work/*"])
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"{api.url}/?view=timesheet")
    page.get_by_role("link", name="$1.50+").click()
    expect(page.locator(".usage tbody th")).to_have_text(["No ticketAcme"])
    expect(page.locator(".notice")).to_contain_text("<b>local")
    wait_until_loaded(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_label("Fri 25 Dec: $1.50+, 2 requests").click()
    page.get_by_role("link", name="Model").click()
    expect(page.locator(".usage tbody td:last-child")).to_have_text(["$1.50", "Unpriced"])
    page.get_by_role("link", name="Session", exact=True).click()
    page.locator(".usage tbody a").click()
    expect(page.locator(".usage tbody th")).to_have_text(["claude-sonnet-4-5", "<b>local"])
    expect(page.get_by_role("heading", name="Resume")).to_be_visible()
