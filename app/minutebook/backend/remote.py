"""The backend through a server: the typed client, with the calls that only our own commands make."""

from typing import Unpack
from zoneinfo import ZoneInfo

import msgspec

from minutebook.client import Client
from minutebook.client.connection import range_parameters
from minutebook.config.settings import Settings, find_zone
from minutebook.models.queries import Range
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.work import RawWork


class RemoteBackend(Client):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.url, settings.token or settings.read_token, timeout=120)
        # This machine's.
        self.settings = settings

    def zone(self, tz: str | None = None) -> ZoneInfo:
        """The zone that times are typed and shown in: the server's, as in its reports."""
        return find_zone(tz or self.call(dict, "GET", "/dashboard/setup")["timezone"])

    def own_person(self) -> str:
        """Whose time this machine's is."""
        return self.settings.named_person or str(self.call(dict, "GET", "/dashboard/setup")["person"])

    def work(self, **asked: Unpack[Range]) -> RawWork:
        answer = self.call(object, "GET", "/reports/work", query=range_parameters(asked))
        return msgspec.convert(answer, RawWork, dec_hook=lambda _, spans: MinuteSet.of(spans))
