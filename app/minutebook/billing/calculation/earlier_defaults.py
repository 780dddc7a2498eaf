"""A statement from before format 0007 is reviewed under the defaults with which it was closed.

Those were the basis `active`, headless runs as attended, and no saves from an editor's history. Under
today's, it would have changes and late time that no work of anybody's has caused.
"""

import copy
import dataclasses

from msgspec.structs import replace

from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.terms import Options
from minutebook.models import Basis
from minutebook.timeline.work import Work


def under_earlier_defaults(inputs: Inputs, options: Options) -> tuple[Inputs, Options]:
    on_focus_then = {
        each.row.client
        for each in inputs.closed
        if each.row.has_earlier_defaults and each.frozen.terms.basis == "focus"
    }

    def basis_then(client: str, basis: Basis) -> Basis:
        was_chosen = (
            client in {*inputs.unaffected.clients, *on_focus_then}
            or f"clients.{client}.basis" in inputs.set_by_hand
        )
        return "active" if basis == "focus" and not was_chosen else basis

    def with_basis_then(statement: Closed) -> Closed:
        terms = statement.frozen.terms
        terms = replace(terms, basis=basis_then(terms.client, terms.basis))
        return statement._replace(frozen=replace(statement.frozen, terms=terms))

    def was_read(part: Work) -> bool:
        return (
            not part.saves or part.by_heartbeats or (part.person, part.machine) in inputs.unaffected.machines
        )

    def as_judged(part: Work) -> Work:
        if not part.by_script or "scripted_runs" in inputs.set_by_hand:
            return part
        return replace(part, unattended=False, acts=part.script_prompts, by_script=False)

    clients = copy.copy(inputs.clients)
    clients.terms = {
        name: replace(terms, basis=basis_then(name, terms.basis)) for name, terms in clients.terms.items()
    }
    earlier = dataclasses.replace(
        inputs,
        clients=clients,
        closed=[*map(with_basis_then, inputs.closed)],
        evidence=[as_judged(part) for part in inputs.evidence if was_read(part)],
    )
    return earlier.with_corrections(inputs.corrections), replace(options, unassigned_basis="active")
