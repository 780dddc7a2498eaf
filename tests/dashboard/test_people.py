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
    # The first token changes whom the page calls you. It must stay in sight through that.
    with page.expect_response(lambda answer: "/setup" in answer.url and "Ana" in answer.text()):
        page.get_by_role("button", name="Create").click()
    wait_until_loaded(page)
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


def test_the_first_token_takes_the_time_so_far_and_a_person_gets_a_rate_and_a_new_name(serve, page):
    api = serve(token="admin")
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    page.add_init_script("localStorage.setItem('token', 'admin')")
    page.goto(f"{api.url}/?view=people")
    expect(page.get_by_label("Rename me")).to_be_visible()
    page.get_by_role("button", name="New token").click()
    page.get_by_label("Person", exact=True).fill("dana")
    page.get_by_label("The time that is stored as").check()
    page.get_by_role("button", name="Create").click()
    page.get_by_label("Rename dana").click()
    page.get_by_label("New name").fill("Dana K")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.get_by_label("Rename Dana K")).to_be_visible()

    work(api, "b", "acme/api", "10:00", "11:00", person="bob")
    page.goto(f"{api.url}/?view=timesheet")
    page.get_by_label("Edit Acme").click()
    page.get_by_label("New rate for an hour").fill("60")
    page.locator("select[name='person 1']").select_option("bob")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("By person").click()
    expect(page.locator("details.tickets tbody tr")).to_have_text(
        ["Dana K1h 00m120.00 EUR", "bob1h 00m60.00 EUR"]
    )


def test_a_revoked_token_is_told_why(serve, page):
    api = serve(token="admin")
    token = api.post("/tokens", json={"person": "ana"}).json()["token"]
    api.delete("/tokens/1")
    page.add_init_script(f"localStorage.setItem('token', '{token}')")
    page.goto(api.url)
    expect(page.locator("form .problem")).to_contain_text("The token was revoked. Ask an admin")
    forgive(page, "401")


def test_the_calendars_address_is_the_chosen_persons(serve, page):
    api = serve()
    for person in ("ana", "bob"):
        work(api, person, "acme/api", "10:00", "11:00", person=person)
    page.goto(f"{api.url}/?view=timesheet&person=bob")
    expect(page.get_by_label("The calendar's address")).to_have_value(f"{api.url}/calendar.ics?person=bob")


def test_an_admins_group_for_a_session_is_one_that_its_person_finds(serve, page):
    api = serve(token="admin")
    ana, bob, dana = (
        api.post("/tokens", json={"person": person, "role": role}).json()["token"]
        for person, role in (("ana", "member"), ("bob", "member"), ("dana", "admin"))
    )
    work(api, "a", "acme/api", "10:00", "11:00", person="ana", title="Hers")
    work(api, "b", "acme/api", "10:00", "11:00", person="bob", title="His")
    groups = "/workspaces/%2Fwork%2Facme%2Fapi/session-groups"
    api.as_holder_of(ana).post(groups, json={"name": "Review", "color": "red"})
    page.add_init_script(f"localStorage.setItem('token', '{dana}')")
    page.goto(f"{api.url}/?view=session&id=b")
    page.get_by_label("Edit His").click()
    page.get_by_label("Group, new or existing").fill("Review")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".tag.group")).to_have_text("Review")
    assert [group["name"] for group in api.as_holder_of(bob).get(groups).json()["groups"]] == ["Review"]
    page.goto(f"{api.url}/?view=sessions")
    expect(page.locator("select[data-key=group] option").filter(has_text="Review")).to_have_text(
        ["Review (ana)", "Review (everyone)"]
    )


def test_a_form_closes_when_another_tab_changes_the_token(serve, page):
    api = serve(token="write")
    set_client(api, "Acme", "987")
    member = api.post("/tokens", json={"person": "ana"}).json()["token"]
    page.goto(f"{api.url}/?view=clients")
    page.get_by_label("Token", exact=True).fill("write")
    page.keyboard.press("Enter")
    page.get_by_label("Edit Acme").click()
    expect(page.locator("dialog")).to_be_visible()

    # This is what a tab hears of another one's change.
    page.evaluate("token => localStorage.setItem('token', token)", member)
    page.evaluate("dispatchEvent(new StorageEvent('storage', { key: 'token' }))")
    expect(page.get_by_role("heading", name="Now", exact=True)).to_be_visible()
    expect(page.locator("dialog")).to_have_count(0)
