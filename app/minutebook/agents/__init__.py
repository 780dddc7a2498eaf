"""One module for each agent: where its files are, which records are work, and what its hooks mean.

Each module or package here, other than `base`, has an `AGENT`. Nothing else lists them.
"""

import pkgutil
from importlib import import_module

from minutebook.agents.base.agent import Agent
from minutebook.common.ids import ShortIds


def _find_agents() -> dict[str, Agent]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "base"]
    agents = [import_module(f"{__name__}.{name}").AGENT for name in names]
    return {agent.name: agent for agent in agents}


AGENTS = _find_agents()
SHORT_IDS = ShortIds({name: agent.short_id_length for name, agent in AGENTS.items() if agent.short_id_length})


def label_of(agent: str) -> str:
    """An agent's name for people to read. One that only posts has no other."""
    return AGENTS[agent].label if agent in AGENTS else agent
