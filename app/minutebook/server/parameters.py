"""Name the query parameters that a route doesn't take, since a misspelt filter changes a bill."""

from typing import Any, TypeVar

from litestar import Request
from litestar.params import QueryParameter

from minutebook.common.text import closest, counted
from minutebook.models import Timesheet, UsageReport
from minutebook.models.reports import Download

T = TypeVar("T", Timesheet, UsageReport, Download)

_MAX_NAMED = 5


def naming_unknown_parameters(request: Request[Any, Any, Any], answer: T) -> T:
    """The answer, with a notice for each parameter that was ignored."""
    known = _query_names(request)
    unknown = sorted(request.query_params.dict().keys() - set(known))
    for name in unknown[:_MAX_NAMED]:
        meant = closest(name[:100], known)
        hint = f" Did you mean {meant!a}?" if meant else ""
        answer.notices.append(f"Ignored the unknown parameter {name[:100]!a}.{hint}")
    if len(unknown) > _MAX_NAMED:
        answer.notices.append(f"Ignored {counted(len(unknown) - _MAX_NAMED, 'more unknown parameter')}.")
    return answer


def _query_names(request: Request[Any, Any, Any]) -> list[str]:
    """The query parameters that the handler and its dependencies declare."""
    handler = request.route_handler
    signatures = [handler.parsed_fn_signature]
    signatures += [provider.parsed_fn_signature for provider in handler.resolve_dependencies().values()]
    return [
        parameter.kwarg_definition.name or name
        for signature in signatures
        for name, parameter in signature.parameters.items()
        if isinstance(parameter.kwarg_definition, QueryParameter)
    ]
