import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium(home):
    with sync_playwright() as playwright:
        # No name but loopback's resolves, so nothing can leave this machine.
        offline = [
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
            "--disable-quic",
        ]
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        with playwright.chromium.launch(executable_path=CHROMIUM, args=offline, env=environment) as browser:
            yield browser


def forgive(page, *causes):
    """The browser logs each failed request as an error, and this test has caused these."""
    page.errors[:] = [error for error in page.errors if not any(cause in error for cause in causes)]


def wait_until_loaded(page):
    page.wait_for_selector("h1")
    page.wait_for_selector("[aria-busy]", state="detached", strict=False)
