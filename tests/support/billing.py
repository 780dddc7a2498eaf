"""Billing through the routes, in few words."""

from minutebook.common.clock import format_minute
from tests.support.clock import minute, stamp
from tests.support.posting import worked

DAY = "2026-12-25"


def work(api, session_id, project, start, end, **fields):
    """Every minute from `start` until just before `end`."""
    times = [format_minute(each) for each in range(minute(start), minute(end))]
    worked(api, session_id, *times, cwd=f"/work/{project}", project=project, **fields)


def set_client(api, name, rate="120", **terms):
    body = {
        "projects": [f"{name.lower()}/*"],
        "basis": "active",
        "currency": "EUR",
        "rates": [{"rate": rate}] if rate else [],
        **terms,
    }
    return api.put(f"/clients/{name}", json=body).raise_for_status().json()


def correct(api, kind, **fields):
    times = {name: stamp(fields[name]) for name in ("start", "end") if name in fields and "tz" not in fields}
    return api.post("/corrections", json={"kind": kind, **fields, **times}).raise_for_status().json()


def close(api, client, first=DAY, last=DAY, **more):
    body = {"client": client, "from": first, "to": last, "strict": False, **more}
    return api.post("/statements", json=body).raise_for_status().json()


def sheet(api, **query):
    return (
        api.get("/reports/timesheet", params={"from": "2026-12-01", "to": DAY, **query})
        .raise_for_status()
        .json()
    )


def billed(api, **query):
    return {each["client"]: each["totals"]["billed_minutes"] for each in sheet(api, **query)["clients"]}


def refusal(answer):
    return answer.status_code, answer.json()["code"]
