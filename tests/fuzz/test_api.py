"""Schemathesis on the server's own OpenAPI document."""

import pytest
import schemathesis
from hypothesis import given, strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from minutebook.common import cursors
from tests.support.fuzzing import JSON, examples
from tests.support.postgresql import on_both_databases
from tests.support.posting import API, worked

pytestmark = on_both_databases

CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def known_ids(api):
    """Random ids would never get past a 404."""
    worked(api, "s1", "10:00")
    api.post("/sessions/unarchive", json={"sessionIds": ["s1"]})
    api.post("/session", json={"cwd": "/work/api", "sessionId": "s1"}).raise_for_status()
    api.post(f"{API}/session-groups", json={"name": "Group", "color": "red"})
    group = api.get(f"{API}/session-groups").json()["groups"][0]["id"]
    return {"session_id": "s1", "workspace": "%2Fwork%2Fapi", "group_id": group, "agent": "claude"}


def fuzz(api, operation, mode):
    known = known_ids(api)

    @examples(4)
    @given(operation.as_strategy(generation_mode=mode), st.booleans())
    def check(case, strange):
        # These two wait by design when their session is live.
        if not (strange or operation.path.endswith(("/events", "/wait"))):
            given_ids = case.path_parameters or {}
            case.path_parameters = {name: known.get(name, value) for name, value in given_ids.items()}
        case.call_and_validate(checks=CHECKS, timeout=30)

    check()


@pytest.mark.parametrize("mode", GenerationMode, ids=lambda mode: mode.value)
def test_every_answer_is_a_documented_one_and_none_is_a_500(api, mode, caplog):
    schema = schemathesis.openapi.from_url(f"{api.url}/schema/openapi.json")
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) > 40
    for operation in operations:
        if mode.is_positive or operation.body or operation.query:
            fuzz(api, operation, mode)
    assert [each for each in caplog.records if each.exc_info] == []


@pytest.mark.parametrize(
    "route",
    [
        "/sessions/history?",
        f"{API}/sessions?",
        f"{API}/sessions?view=organized&",
        f"{API}/sessions?order=created&",
    ],
)
def test_a_mangled_cursor_gives_a_page_or_invalid_cursor(api, route):
    for day in (23, 24):
        worked(api, f"s{day}", f"2026-12-{day}T10:00Z")
    page = api.get(f"{route}size=1").json()
    real = page.get("nextCursor") or page["next_cursor"]
    fields = cursors.decode(real, object)

    def changed(key, value):
        copy = fields.copy()
        copy[key] = value
        return cursors.encode(copy)

    def spliced(at, text):
        return real[:at] + text + real[at + 1 :]

    keys = st.sampled_from([*fields, "emitted"] if isinstance(fields, dict) else range(len(fields)))

    @examples(120)
    @given(
        st.builds(changed, keys, JSON) | st.builds(spliced, st.integers(0, len(real)), st.text(max_size=2))
    )
    def check(cursor):
        answer = api.get(api.base_url.join(route).copy_add_param("cursor", cursor))
        assert (answer.status_code, answer.json().get("code")) in {(200, None), (400, "invalid_cursor")}

    check()
