"""An agent interface's own page calls the API."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.posting import worked

CALLS = """async ([url, token]) => {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  try {
    const { sessions } = await (await fetch(`${url}/workspaces/-/sessions`, { headers })).json();
    const stream = (await fetch(`${url}/session/s/events`, { headers })).body.getReader();
    for (const body of ['{"state": "running"}', '{"state": "completed"}'])
      await fetch(`${url}/session/s/prompts/p1`, { method: "PUT", headers, body });
    let heard = "";
    while (!heard.includes("turn_complete")) heard += new TextDecoder().decode((await stream.read()).value);
    await stream.cancel();
    return sessions.map((row) => row.sessionId);
  } catch (error) {
    return error.message;
  }
}"""


@contextmanager
def site(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("token", [None, "the-admin-token-0123456789"])
def test_an_allowed_page_reads_the_catalog_and_a_stream_and_another_is_refused(serve, browser, home, token):
    with site(home) as allowed, site(home) as other, browser.new_context() as context:
        api = serve(allowed_origins=(allowed,), token=token)
        worked(api, "s", "10:00")
        api.post("/session", json={"cwd": "/work/api", "sessionId": "s"}).raise_for_status()
        page = context.new_page()
        page.goto(other)
        assert page.evaluate(CALLS, [api.url, token]) == "Failed to fetch"
        page.goto(allowed)
        assert page.evaluate(CALLS, [api.url, token]) == ["s"]
