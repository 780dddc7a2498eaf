from datetime import date
from zoneinfo import ZoneInfo

from minutebook.billing.clients import Clients
from minutebook.billing.descriptions import Descriptions
from minutebook.billing.inputs import Inputs
from minutebook.billing.terms import client_terms
from minutebook.config.settings import Settings
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.period import Period
from minutebook.timeline.projects import Folder, ProjectMap, login_of
from minutebook.timeline.work import Filter, Query, Work
from tests.support.clock import minute


def work(*spans, session="a", project="api", **fields):
    """Spans are `10:00` for one minute, `10:00..11:00`, or a pair of epoch minutes."""

    def parse(span):
        if isinstance(span, tuple):
            return span
        start, _, end = span.partition("..")
        return minute(start), minute(end) if end else minute(start) + 1

    for kind in fields.keys() & {"acts", "unknown", "running", "saves"}:
        fields[kind] = MinuteSet.of(map(parse, fields[kind]))
    defaults = {"lineage": session, "agent": "claude", "machine": "laptop", "person": "me", "branch": "main"}
    labels = {"root": f"/work/{project}", **defaults, **fields}
    return Work(session_id=session, project=project, minutes=MinuteSet.of(map(parse, spans)), **labels)


def saved(*times, project="api", **fields):
    """Editor time."""
    return work(session="", project=project, agent="", saves=times, **fields)


def query(first="2026-12-25", last=None, zone="UTC", gap=30, **filters):
    period = Period(date.fromisoformat(first), date.fromisoformat(last or first), ZoneInfo(zone))
    return Query(period, gap, Filter(**filters))


def inputs_of(done, settings):
    folders = {Folder(login_of(each.person, each.machine), each.root, each.project) for each in done}
    terms = client_terms(Settings(clients=settings), {})
    clients = Clients(terms, ProjectMap(dict(enumerate(folders))))
    return Inputs(done, clients, Descriptions(clients, {}, []))
