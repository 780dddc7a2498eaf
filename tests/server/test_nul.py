import re

import pytest

from tests.support.billing import close, set_client, work
from tests.support.postgresql import on_both_databases

_WAITING = ("/wait", "/events")


@pytest.mark.slow
@on_both_databases
def test_a_nul_in_any_parameter_is_no_fault_of_the_server(api):
    set_client(api, "Acme")
    work(api, "s1", "acme/api", "10:00", "10:30")
    close(api, "Acme")
    values = {"session_id": "s1", "workspace": "-", "statement_id": "1"}
    needed = {"client": "Acme", "from": "2026-12-24", "to": "2026-12-25", "machine": "laptop"}
    failed = []
    for path, methods in api.get("/schema/openapi.json").json()["paths"].items():
        parameters = methods.get("get", {}).get("parameters", [])
        names = [each["name"] for each in parameters if each["in"] == "query"]
        required = {each["name"]: needed.get(each["name"]) for each in parameters if each.get("required")}
        address = re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], "x"), path)
        for name in names if not path.endswith(_WAITING) else ():
            if api.get(address, params=required | {name: "a\x00"}).status_code >= 500:
                failed.append((path, name))
    assert not failed
