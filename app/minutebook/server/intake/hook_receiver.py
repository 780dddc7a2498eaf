"""Take in one hook event, and decide who must read the transcripts behind it."""

from dataclasses import dataclass

from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base.hooks import HookEvent
from minutebook.common.ids import check_session_id
from minutebook.config.settings import Settings
from minutebook.errors import NotFound
from minutebook.live.bridge import Bridge
from minutebook.server.intake.intake import Intake
from minutebook.sync.syncer import Syncer


class HookAnswer(Struct):
    """The answer to a hook. `sync` asks for its transcripts, because this server doesn't read them."""

    sync: bool


@dataclass(frozen=True)
class HookReceiver:
    intake: Intake
    bridge: Bridge
    settings: Settings
    # The server's own, if it reads this machine's transcripts.
    syncer: Syncer | None

    async def receive(self, agent: str, event: HookEvent, member: str | None = None) -> HookAnswer:
        hooks = AGENTS[agent].hooks if agent in AGENTS else None
        if hooks is None:
            known = ", ".join(name for name, candidate in AGENTS.items() if candidate.hooks)
            raise NotFound(f"Hooks are for {known}, not for {agent[:100]!r}.", "unknown_agent")
        check_session_id(event.session_id)
        signal = hooks.signal(agent, event, self.bridge.clock())
        if signal is None:
            self.bridge.keep_alive(event.session_id)
            return HookAnswer(sync=False)
        machine = event.machine or self.settings.machine
        await self.intake.signal(signal, machine, event.person or self.settings.person, member)
        if (
            self.syncer
            and machine == self.settings.machine
            and self.syncer.covers(agent, event.transcript_path)
        ):
            if signal.kind == "open":
                self.syncer.rescan()
            return HookAnswer(sync=False)
        return HookAnswer(sync=signal.kind in ("open", "end", "idle", "close"))
