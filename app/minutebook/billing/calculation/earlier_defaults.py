"""A statement from before format 0007 is reviewed under the defaults with which it was closed.

Those were the basis `active`, headless runs as attended, and no saves from an editor's history. Under
today's, it would have changes and late time that no work of anybody's has caused.
"""

import copy
import dataclasses

import msgspec
from msgspec.structs import replace

from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.terms import Options
from minutebook.timeline.work import Work


def as_when_closed(statement: Closed, inputs: Inputs, options: Options) -> tuple[Inputs, Options]:
    if statement.row.earlier_editors is None:
        return inputs, options
    editors = msgspec.json.decode(statement.row.earlier_editors, type=set[tuple[str, str]])

    def was_read(part: Work) -> bool:
        return not part.saves or part.by_heartbeats or (part.person, part.machine) in editors

    def as_judged(part: Work) -> Work:
        if part.script_prompts is None or not inputs.has_default_scripts:
            return part
        return replace(part, unattended=False, acts=part.script_prompts, script_prompts=None)

    clients = copy.copy(inputs.clients)
    clients.terms = {
        name: replace(terms, basis="active") if name in inputs.with_default_basis else terms
        for name, terms in clients.terms.items()
    }
    evidence = [as_judged(part) for part in inputs.evidence if was_read(part)]
    earlier = dataclasses.replace(inputs, clients=clients, evidence=evidence)
    return earlier.with_corrections(inputs.corrections), replace(options, unassigned_basis="active")
