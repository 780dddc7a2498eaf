"""Calendars, and importing through the route."""

DECEMBER = {"from": "2026-12-01", "to": "2026-12-31"}


def event(uid, title, start, end, *more, day="20261221"):
    times = [f"DTSTART:{day}T{start}00Z", f"DTEND:{day}T{end}00Z"] if start else []
    return "\r\n".join(["BEGIN:VEVENT", f"UID:{uid}", f"SUMMARY:{title}", *times, *more, "END:VEVENT"])


def calendar(*events):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *events, "END:VCALENDAR", ""])


def send(client, text, **fields):
    return client.post("/corrections/import", json={"text": text, **DECEMBER, **fields})


def imported(client, text, **fields):
    answer = send(client, text, **fields)
    assert answer.status_code == 200, answer.text
    return answer.json()
