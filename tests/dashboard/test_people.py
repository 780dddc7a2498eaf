from playwright.sync_api import expect

from tests.support.billing import set_client, work
from tests.support.browser import forgive, wait_until_loaded
from tests.support.server import connect


def test_an_admin_makes_a_token_sees_it_once_and_revokes_it(serve, page):
    api = serve(token="write")
    page.add_init_script("localStorage.token = 'write'")
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"{api.url}/?view=people")
    page.get_by_role("button", name="New token").click()
    page.get_by_label("Person", exact=True).fill("<b>Ana")
    page.get_by_role("radio", name="Admin").check()
    page.get_by_role("button", name="Create").click()
    token = page.get_by_label("The new token").input_value()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    with connect(api.url, token) as ana:
        setup = ana.get("/dashboard/setup").json()
        assert (setup["person"], setup["role"]) == ("<b>Ana", "admin")
        page.reload()
        page.get_by_label("Revoke token 1 of <b>Ana").click()
        assert token not in page.content()
        page.locator("dialog").get_by_role("button", name="Revoke").click()
        expect(page.get_by_role("heading", name="Revoked")).to_be_visible()
        assert ana.get("/dashboard/setup").status_code == 401


def test_a_members_views_ask_for_nothing_refused_and_show_no_money(serve, page):
    api = serve(token="write")
    work(api, "a", "acme/api", "10:00", "11:00", person="ana")
    work(api, "b", "acme/bobs", "10:00", "12:00", person="bob")
    set_client(api, "Acme", "987")
    made = api.post("/tokens", json={"person": "ana"}).json()
    page.add_init_script(f"localStorage.token = '{made['token']}'")
    for view in ("now", "timeline", "sessions", "usage", "corrections", "clients", "people", "timesheet"):
        page.goto(f"{api.url}/?view={view}")
        wait_until_loaded(page)
        text = page.locator("body").inner_text()
        assert not any(secret in text for secret in ("bob", "987", "Statements", "People")), (view, text)
    expect(page.locator(".account")).to_contain_text("1h 00m")

    api.delete(f"/tokens/{made['id']}")
    expect(page.get_by_text("This server needs a token")).to_be_visible()
    forgive(page, "401")
