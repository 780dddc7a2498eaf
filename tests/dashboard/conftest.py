from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, chromium
from tests.support.needs import need

expect.set_options(timeout=20_000)


@pytest.fixture
def cli(cli):
    """In a thread, since Playwright has this one's event loop."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda *arguments, **options: pool.submit(cli, *arguments, **options).result()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Not for the whole run, since it keeps the thread's event loop from the async tests."""
    need(CHROMIUM, "Chromium on the PATH")
    with chromium(tmp_path_factory.mktemp("browser-home")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that lists its `requests` and `errors`. A test fails if it leaves an error there."""
    with browser.new_context() as context:
        page = context.new_page()
        page.requests, page.errors = [], []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on(
            "console", lambda message: page.errors.append(message.text) if message.type == "error" else None
        )
        yield page
        assert page.errors == []
