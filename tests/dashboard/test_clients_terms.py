"""Tickets, budgets, extra lines, the client's copy and the summary."""

from playwright.sync_api import expect

from tests.support.billing import close, set_client, work
from tests.support.browser import forgive
from tests.support.clock import stamp


def test_from_a_budget_through_its_write_down_to_the_clients_copy(api, page):
    set_client(api, "Acme", budget_hours=1, locale="de_DE")
    work(api, "a", "acme/api", "10:00", "11:00", branch="ACME-1")
    work(api, "b", "acme/api", "2026-12-22T10:00Z", "2026-12-22T10:30Z", branch="ACME-2")
    usage = {"id": "r", "model": "claude-sonnet-4-5", "input_tokens": 100_000}
    api.post("/sessions/a/activity", json={"events": [{"ts": stamp("10:01"), "usage": usage}]})
    page.goto(f"{api.url}/?view=timesheet")
    expect(page.locator(".budget")).to_have_text("1h 30m of 1 hours in 2026-12: 150%")
    page.get_by_text("By ticket").click()
    page.get_by_role("link", name="ACME-2", exact=True).click()
    expect(page.locator(".usage tbody th")).to_contain_text(["22 Dec"])
    page.go_back()

    page.get_by_role("button", name="Close a statement for Acme").click()
    page.get_by_text("Extra lines").click()
    page.get_by_role("button", name="Write down 30m over the budget").click()
    page.get_by_label("Markup in percent").fill("100")
    page.get_by_label("EUR for one USD").fill("0,5")
    page.get_by_role("button", name="Pass the tokens on").click()
    expect(page.locator("dialog tfoot").last).to_have_text("Amount due120.30 EUR")
    page.get_by_role("button", name="Close the statement").click()

    with page.expect_popup() as opening:
        page.get_by_role("button", name="View").click()
    copy = opening.value
    expect(copy.locator("h1")).to_have_text("Stundennachweis")
    expect(copy.locator("h1")).to_have_css("font-size", "24px")
    expect(copy.locator(".total").last).to_contain_text("120,30 EUR")
    expect(copy.get_by_role("button")).to_have_count(0)

    page.evaluate("() => { window.open = () => null }")
    page.get_by_role("button", name="View").click()
    expect(page.get_by_text("The browser opened no window")).to_be_visible()


def test_the_timeline_copies_a_summary(api, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    work(api, "a", "acme/api", "10:00", "10:20", branch="ACME-1", title="Fix it")
    page.goto(f"{api.url}/?view=timeline")
    page.get_by_role("button", name="Copy summary").click()
    expect(page.locator(".toast")).to_contain_text("Copied")
    assert "  - ACME-1: Fix it (20m)" in page.evaluate("navigator.clipboard.readText()")


def test_a_month_that_is_closed_in_two_parts_has_each_hour_written_down_once(api, page):
    set_client(api, "Acme", budget_hours=1, rates=[{"rate": "60"}, {"rate": "120", "from": "2026-12-22"}])
    for day in ("02", "10", "21", "22"):
        work(api, day, "acme/api", f"2026-12-{day}T10:00Z", f"2026-12-{day}T10:40Z")
    for last, over, due in (("2026-12-15", "20m", "60.00"), ("2026-12-25", "1h 20m", "0.00")):
        page.goto(f"{api.url}/?view=timesheet")
        page.get_by_role("button", name="Close a statement for Acme").click()
        page.get_by_label("Last day").fill(last)
        expect(page.locator("dialog .doubts")).to_contain_text("1h 40m over its budget")
        page.get_by_text("Extra lines").click()
        page.get_by_role("button", name=f"Write down {over} over the budget").click()
        expect(page.locator("dialog tfoot").last).to_have_text(f"Amount due{due} EUR")
        page.get_by_role("button", name="Close the statement", exact=True).click()
        expect(page.get_by_role("button", name="View")).to_be_visible()


def test_a_fee_alone_is_closed_from_the_clients_list_and_listed_with_its_amount(api, page):
    set_client(api, "Acme")
    page.goto(f"{api.url}/?view=clients")
    page.get_by_role("button", name="Close a statement for Acme").click()
    page.get_by_text("Extra lines").click()
    page.get_by_role("button", name="Add a line").click()
    page.get_by_label("Text").fill("Retainer")
    page.get_by_label("Amount").fill("1500")
    expect(page.locator("dialog tfoot").last).to_have_text("Amount due1,500.00 EUR")
    page.get_by_role("button", name="Close the statement").click()
    page.get_by_role("link", name="Statements").click()
    expect(page.locator(".item .when")).to_have_text("0m, 1,500.00 EUR")
    forgive(page, "400")


def test_a_new_currency_relabels_the_rates_only_after_a_warning(api, page):
    set_client(api, "Acme")
    page.goto(f"{api.url}/?view=clients")
    page.get_by_label("Edit Acme").click()
    page.get_by_label("Currency").fill("JPY")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("its earlier rates would be in JPY too")
    assert api.get("/clients").json()["clients"][0]["currency"] == "EUR"
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".item").first).to_contain_text("120 JPY an hour")
    forgive(page, "409")


def test_a_ticket_in_usage_leads_to_its_days_and_they_download_by_ticket(api, page):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00", branch="ACME-1")
    work(api, "b", "acme/api", "2026-12-22T10:00Z", "2026-12-22T10:30Z", branch="ACME-2")
    usage = {"id": "r", "model": "claude-sonnet-4-5", "input_tokens": 100_000}
    api.post("/sessions/a/activity", json={"events": [{"ts": stamp("10:01"), "usage": usage}]})
    page.goto(f"{api.url}/?view=usage&by=ticket")
    page.get_by_role("link", name="ACME-1").click()
    expect(page.locator(".usage tbody th")).to_contain_text(["25 Dec"])
    page.goto(f"{api.url}/?view=timesheet")
    with page.expect_download() as download:
        page.get_by_role("button", name="Tickets CSV").click()
    assert "Acme,ACME-2,30,30,60.00,EUR" in download.value.path().read_text()


def test_a_sync_behind_the_closing_form_closes_nothing_unseen(api, page):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    page.goto(f"{api.url}/?view=timesheet")
    page.get_by_role("button", name="Close a statement for Acme").click()
    expect(page.locator("dialog tfoot")).to_contain_text("120.00")
    work(api, "b", "acme/api", "12:00", "13:00")
    page.get_by_role("button", name="Close the statement").click()
    expect(page.locator("dialog .problem")).to_contain_text("Nothing was closed")
    expect(page.locator("dialog tfoot")).to_contain_text("240.00")
    expect(page.locator("dialog .problem")).to_be_in_viewport()
    page.get_by_role("button", name="Close the statement").click()
    expect(page.get_by_role("button", name="View")).to_be_visible()
    forgive(page, "409")


def test_the_browsers_print_has_only_the_clients_copy(api, page):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    close(api, "Acme")
    page.goto(f"{api.url}/?view=statement&id=1")
    expect(page.get_by_role("button", name="Void")).to_be_visible()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.emulate_media(media="print")
    expect(page.locator("html")).to_have_css("color-scheme", "light")
    expect(page.get_by_text("Statement of hours", exact=True)).to_be_visible()
    assert page.evaluate("document.body.innerText").strip() == ""


def test_a_copy_can_be_read_on_a_phone(api, page):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00", title="Migrate the orders to the new schema")
    close(api, "Acme")
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(api.get("/statements/1?format=html").text)
    assert page.locator("td.description").bounding_box()["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_timesheet_follows_its_clients_new_name(api, page):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    page.goto(f"{api.url}/?view=timesheet&client=Acme")
    page.get_by_label("Edit Acme").click()
    page.get_by_label("Name").fill("Acme GmbH")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Close a statement for Acme GmbH")).to_be_visible()
