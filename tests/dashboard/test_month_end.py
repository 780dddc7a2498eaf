"""Billing on the page."""

import re

from playwright.sync_api import expect

from tests.support.billing import billed, close, correct, set_client, sheet, work
from tests.support.browser import forgive, wait_until_loaded


def test_from_an_empty_configuration_to_a_downloaded_statement(api, page):
    work(api, "a", "acme/api", "2026-11-10T10:00Z", "2026-11-10T12:00Z", title="Fix the login")
    work(api, "h", "hobby", "2026-11-10T10:00Z", "2026-11-10T12:00Z")
    dialog = page.get_by_role("dialog")
    headline = page.locator(".stats dd:not(.hint)")
    page.goto(api.url)
    page.get_by_role("link", name="Timesheet").click()
    page.get_by_label("Previous month").click()

    page.get_by_label("Set up a client for acme/api").click()
    expect(dialog.get_by_label("Your own time")).to_be_checked()
    dialog.get_by_label("Name").fill("Acme")
    dialog.get_by_label("Currency").fill("eur")
    dialog.get_by_label("Rate for an hour").fill("95,5")
    page.keyboard.press("Enter")
    expect(headline).to_have_text(["1h 00m", "95.50 EUR"])
    expect(page.locator(".account").first).to_contain_text("95.50 EUR an hour")

    page.locator(".day-toggle").first.click()
    expect(page.locator(".steps dd")).to_have_text(["2h 00m", "\N{MINUS SIGN} 1h 00m", "= 1h 00m"])
    expect(page.locator(".steps")).to_contain_text("2h 00m with hobby")
    page.get_by_label("Ignore or move hobby").click()
    expect(dialog.locator("tbody tr").first).to_have_text("Acme1h 00m, 95.50 EUR2h 00m, 191.00 EUR")
    dialog.get_by_role("button", name="Correct").click()
    expect(headline).to_have_text(["2h 00m", "191.00 EUR"])

    page.locator(".why").get_by_role("button", name="Add time").click()
    dialog.get_by_label("From").fill("2pm")
    dialog.get_by_label("Until").fill("14.30")
    dialog.get_by_label("What it was").fill("Call")
    expect(dialog.locator(".preview")).to_contain_text("2h 30m, 238.75 EUR")
    page.keyboard.press("Enter")
    expect(page.locator("tbody .description")).to_have_text("Fix the login; Call")
    page.get_by_role("button", name="Describe").click()
    dialog.get_by_label("Description").fill("Login and a call")
    page.keyboard.press("Enter")

    page.get_by_label("Close a statement for Acme").click()
    expect(dialog.locator("tfoot")).to_contain_text("238.75 EUR")
    dialog.get_by_label("Your name or firm").fill("Example Studio")
    dialog.get_by_role("button", name="Close the statement").click()
    expect(page.locator("h1")).to_have_text("Statement 1: Acme")
    expect(page.locator(".about")).to_contain_text("From Example Studio")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download to send").dblclick()
    assert download.value.suggested_filename == "statement-1-Acme-2026-11-01-2026-11-30.html"
    assert "Login and a call" in download.value.path().read_text()
    assert sum("format=html" in url for url in page.requests) == 1


def test_a_block_is_corrected_where_it_is_seen_and_that_is_undone_from_the_list(api, page):
    set_client(api, "Acme")
    set_client(api, "Bolt", "9000", currency="JPY")
    work(api, "a", "acme/api", "10:00", "12:00")
    correct(api, "add", project="acme/api", start="15:00", end="16:00", note="Call")
    page.goto(f"{api.url}/?view=timeline")
    expect(page.get_by_label("Added by hand, 15:00–16:00: Call")).to_be_visible()
    page.locator(".block").click()
    page.get_by_role("button", name="Correct this block").click()
    form = page.get_by_role("dialog", name="Correct acme/api")
    form.get_by_label("Move to").fill("Bolt")
    form.get_by_label("Until").fill("noon")
    expect(form.locator(".preview")).to_contain_text("is not a time such as 14:30")
    form.get_by_label("Until").fill("10:20")
    expect(form.locator(".preview")).to_contain_text("20m, 3,000 JPY")
    expect(form.locator(".preview")).to_contain_text(re.compile(r"Totals for Fri\D+25\D+2026\.$"))
    page.keyboard.press("Enter")
    expect(page.locator(".lane .label a")).to_have_text(["acme/api", "Bolt"])
    page.goto(f"{api.url}/?view=corrections")
    page.get_by_label("Undo correction 2").click()
    expect(page.get_by_role("alert")).to_contain_text("Bolt: 20m, 3,000 JPY → 0m")
    expect(page.locator(".item").first).to_contain_text("Undone")
    forgive(page, "400")


def test_late_time_is_supplemented_and_a_statement_is_voided_after_asking(api, page):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    close(api, "Acme")
    work(api, "late", "acme/api", "14:00", "14:30")
    page.goto(f"{api.url}/?view=timesheet")
    page.get_by_role("link", name="Statement 1", exact=True).click()
    page.get_by_role("button", name="Bill 30m of late time").click()
    expect(page.locator("dialog tfoot")).to_contain_text("60.00")
    page.get_by_role("button", name="Close the supplement").click()
    expect(page.locator("h1")).to_have_text("Statement 2: Acme")
    page.get_by_role("link", name="statement 1").click()
    page.get_by_role("button", name="Void").click()
    page.get_by_role("button", name="Void it").click()
    page.get_by_role("link", name="Statements").click()
    expect(page.locator(".item .tag")).to_have_text(["Void", "Void"])


def test_thirds_are_short_and_amounts_stay_in_view(api, page):
    person = "someone.with.a.very.long.address.indeed@a-long-domain.example.com"
    for name in ("Acme", "Bolt", "Cog"):
        set_client(api, name)
        work(api, name, f"{name.lower()}/x", "10:00", "10:10", person=person)
    work(api, "other", "acme/x", "10:00", "10:10", person="bob@example.com")
    page.goto(f"{api.url}/?view=timesheet&client=Acme")
    page.locator(".day-toggle").last.click()
    for width in (1280, 320):
        page.set_viewport_size({"width": width, "height": 800})
        wait_until_loaded(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator(".steps dd")).to_have_text(["10m", "\N{MINUS SIGN} 6.7m", "+ 0.7m", "= 4m"])
    assert not re.search(r"\d\.\d{3}", page.locator("main").inner_text())


def test_a_statement_of_31_days_fits_one_page_of_either_size(api, page):
    set_client(api, "Acme")
    for day in range(1, 32):
        correct(
            api,
            "add",
            project="Acme",
            start=f"2026-10-{day:02}T10:00Z",
            end=f"2026-10-{day:02}T17:45Z",
            note="Work",
        )
    close(api, "Acme", "2026-10-01", "2026-10-31")
    page.set_content(api.get("/statements/1?format=html").text)
    for size in ("A4", "Letter"):
        assert page.pdf(format=size).count(b"/Type /Page\n") == 1, size


def test_checks_are_shown_before_a_closing_and_a_new_rate_counts_from_today(api, page):
    set_client(api, "Acme", rates=[{"rate": "100", "from": "2026-12-10"}])
    for day in ("05", "12", "25"):
        work(api, day, "acme/api", f"2026-12-{day}T10:00Z", f"2026-12-{day}T11:00Z")
    dialog = page.get_by_role("dialog")
    page.goto(f"{api.url}/?view=timesheet")
    expect(page.locator(".doubts")).to_contain_text("the total leaves out 1h 00m")
    page.get_by_label("Close a statement for Acme").click()
    expect(dialog.locator(".doubts")).to_contain_text("has no rate before 2026-12-10")
    expect(dialog.get_by_role("button", name="Close the statement anyway")).to_be_visible()
    page.keyboard.press("Escape")

    page.get_by_label("Edit Acme").click()
    dialog.get_by_label("New rate").fill("120")
    dialog.get_by_label("Name").fill("Acme GmbH")
    page.keyboard.press("Enter")
    expect(page.locator(".account")).to_contain_text("Acme GmbH")
    expect(page.locator(".account")).to_contain_text(
        re.compile("100.00 EUR an hour.*120.00 EUR an hour from")
    )
    assert [row.get("amount") for row in sheet(api)["rows"]] == [None, "100.00", "120.00"]


def test_a_second_closing_begins_after_the_first_and_says_when_other_terms_are_shown(api, page):
    set_client(api, "Acme")
    for day in ("10", "20"):
        work(api, day, "acme/api", f"2026-12-{day}T10:00Z", f"2026-12-{day}T11:00Z")
    close(api, "Acme", "2026-12-01", "2026-12-15")
    page.goto(f"{api.url}/?view=timesheet")
    page.get_by_label("Close a statement for Acme").click()
    expect(page.get_by_role("dialog").get_by_label("First day")).to_have_value("2026-12-16")
    page.goto(f"{api.url}/?view=timesheet&person=me")
    page.get_by_label("Close a statement for Acme").click()
    expect(page.get_by_role("dialog")).to_contain_text("don't apply, so its amount may differ")


def test_ignoring_from_one_persons_month_spares_others_and_other_months(api, page):
    work(api, "ann", "hobby", "10:00", "11:00", person="ann")
    work(api, "earlier", "hobby", "2026-11-05T10:00Z", "2026-11-05T10:10Z", person="ann")
    work(api, "bob", "hobby", "10:00", "10:30", person="bob")
    page.goto(f"{api.url}/?view=timesheet&person=ann")
    page.get_by_label("Ignore or move hobby").click()
    page.get_by_role("dialog").get_by_role("button", name="Correct").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert billed(api, **{"from": "2026-11-01"}) == {"hobby": 40}


def test_late_time_links_to_its_statement_which_the_list_marks(api, page):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    close(api, "Acme")
    work(api, "late", "acme/api", "14:00", "14:30")
    page.goto(f"{api.url}/?view=timesheet")
    page.get_by_role("link", name="Open statement 1").click()
    expect(page.locator("main")).to_contain_text("Because work came late.")
    page.get_by_role("link", name="Statements").click()
    expect(page.locator(".item .tag")).to_have_text(["1 day changed", "30m late"])
