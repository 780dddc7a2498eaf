"""How a call is described, and how the description becomes a method of each kind of caller.

    statement = Call("GET /statements/{statement_id}", StatementId, Statement, "What it is for.")

The second argument has the parameters, and gives the method its signature. It is a struct, a typed dict, or
a function that builds one. A field that the path names goes there. In a POST, a PUT or a PATCH, the other
fields are the body, unless one of them is a struct and so the whole body. The rest is the query.

Nothing here sends anything. A method yields each `Request`, and its caller hands the answer in.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property
from typing import Any, ClassVar, Generic, ParamSpec, Self, TypeVar, cast, get_type_hints, overload
from urllib.parse import quote

from msgspec import Struct, structs

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")

# What a request calls these keys of a typed dict. `from` is a keyword in Python, and the rest is Qwen Code's.
QUERY_NAMES = {
    "first": "from",
    "last": "to",
    "archive_state": "archiveState",
    "source_type": "sourceType",
    "source_id": "sourceId",
    "parent_session_id": "parentSessionId",
}


class Access(Enum):
    """Whom a route is open to, besides admins."""

    ADMINS_ALONE = auto()
    # Also the read token, if the route only reads.
    ADMINS = auto()
    MEMBERS = auto()
    # Also calendar tokens. Calendars can't send a header, so the token may be in the address.
    CALENDARS = auto()
    # Members, and editors' keys.
    EDITORS = auto()
    # It needs no token.
    PUBLIC = auto()


MEMBERS = Access.MEMBERS


class Nothing(Struct):
    """The parameters of a call that has none."""


@dataclass
class Request(Generic[T]):
    """One HTTP request, and the type of its answer. In a method, `yield from` it to get that answer."""

    answer: type[T]
    method: str
    path: str
    body: object = None
    query: Mapping[str, object] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    # How long the server may hold it on purpose, as a long poll.
    wait_seconds: float = 0
    # All that the local backend needs: its function, as a module and a name, and that function's argument.
    answered_by: tuple[str, str] = ("", "")
    asked: object = None

    def __iter__(self) -> "Steps[T]":
        answer: T = yield self
        return answer


Steps = Generator[Request[Any], Any, T]


class SyncCaller(ABC):
    """A caller whose methods return their answers."""

    @abstractmethod
    def send(self, request: Request[T]) -> T:
        """Send one request, and give its answer."""

    def run(self, steps: Steps[T]) -> T:
        """Send each request that the steps yield, and give their result."""
        answer = None
        while True:
            try:
                request = steps.send(answer)
            except StopIteration as done:
                return cast(T, done.value)
            answer = self.send(request)


class AsyncCaller(ABC):
    """A caller whose methods are coroutines."""

    @abstractmethod
    async def send(self, request: Request[T]) -> T:
        """Send one request, and give its answer."""

    async def run(self, steps: Steps[T]) -> T:
        """Send each request that the steps yield, and give their result."""
        answer = None
        while True:
            try:
                request = steps.send(answer)
            except StopIteration as done:
                return cast(T, done.value)
            answer = await self.send(request)


class Method(Generic[P, T]):
    """A method of every caller, from a function that gives one request or yields several."""

    def __init__(self, steps: Callable[P, Request[T] | Steps[T]]) -> None:
        self._steps = steps
        self.__doc__ = steps.__doc__

    def steps(self, *args: P.args, **kwargs: P.kwargs) -> Steps[T]:
        """The method's requests, for another method to `yield from`."""
        return iter(self._steps(*args, **kwargs))

    @overload
    def __get__(self, caller: None, owner: type) -> Self: ...
    @overload
    def __get__(self, caller: SyncCaller, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, caller: AsyncCaller, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, caller: Any, owner: type) -> Any:
        def run(*args: Any, **kwargs: Any) -> Any:
            return caller.run(self.steps(*args, **kwargs))

        run.__doc__ = self.__doc__
        return run if caller else self


class Call(Method[P, T]):
    """One route. The server answers it with the backend's function of the same name."""

    def __init__(
        self,
        route: str,
        takes: Callable[P, object],
        gives: type[T],
        description: str,
        access: Access = Access.ADMINS,
        status: int = 200,
        conflicts: str = "",
        media_types: tuple[str, ...] = (),
    ) -> None:
        """`conflicts` has the codes that it may refuse with as 409, and `media_types` those of its file."""
        super().__init__(self._one_request)
        self.method, self.path = route.split()
        self.takes = takes
        self.gives: type[Any] = gives
        self.description = self.__doc__ = description
        self.access = access
        self.status = status
        self.conflicts = conflicts
        self.media_types = media_types
        self.path_names = re.findall(r"{(\w+)}", self.path)
        self.has_body = self.method in ("POST", "PUT", "PATCH")
        self._pick: Callable[[Any], T] = lambda answer: answer

    def __set_name__(self, group: type["CallGroup"], name: str) -> None:
        self.name = name
        self.tag = group._tag
        self.answered_by = group._module, name

    def then(self, pick: Callable[[T], U]) -> "Call[P, U]":
        """Change this call, so that its method returns only this part of the route's answer."""
        picking = cast(Call[P, U], self)
        picking._pick = pick
        return picking

    def paged(self, items: Callable[[T], list[U]]) -> "Listing[P, U]":
        """A method that follows the cursor, and yields these items of each page.

        The call's parameters must be a typed dict that has `cursor`.
        """
        return Listing(self, items)

    def _one_request(self, *args: P.args, **kwargs: P.kwargs) -> Steps[T]:
        answer = yield from self.request(self.takes(*args, **kwargs))
        return self._pick(answer)

    def request(self, asked: Any) -> Request[Any]:
        """The request for these parameters. Those that are None or the default are left out."""
        values = structs.asdict(asked) if isinstance(asked, Struct) else asked
        path = self.path.format_map({name: quote(str(values[name]), safe=":") for name in self.path_names})
        rest = {
            name: values[key]
            for key, (name, default) in _names_and_defaults(asked).items()
            if key not in self.path_names and values[key] not in (None, default)
        }
        request = Request(self.gives, self.method, path, answered_by=self.answered_by, asked=asked)
        if self.body_field:
            request.body = rest.pop(self.body_field)
            request.query = rest
        elif self.has_body:
            request.body = rest
        else:
            request.query = rest
        return request

    @cached_property
    def parameters(self) -> type:
        """The struct or typed dict that the backend's function gets."""
        kind: type = self.takes if isinstance(self.takes, type) else get_type_hints(self.takes)["return"]
        return kind

    @cached_property
    def body_field(self) -> str | None:
        """The field that is the whole body, if there is one."""
        fields = structs.fields(self.parameters) if self.has_body else ()
        whole = [each.name for each in fields if isinstance(each.type, type(Struct))]
        return whole[0] if whole else None


class Listing(Generic[P, T]):
    """A method of every caller that yields the items of a call's pages."""

    def __init__(self, call: Call[P, Any], items: Callable[[Any], list[T]]) -> None:
        self._call = call
        self._items = items

    @overload
    def __get__(self, caller: None, owner: type) -> Self: ...
    @overload
    def __get__(self, caller: SyncCaller, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, caller: AsyncCaller, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, caller: Any, owner: type) -> Any:
        def walk(*args: Any, **kwargs: Any) -> Any:
            asked = self._call.takes(*args, **kwargs)
            if isinstance(caller, AsyncCaller):
                return self._walk_async(caller, asked)
            return self._walk(caller, asked)

        walk.__doc__ = self._call.description
        return walk if caller else self

    def _walk(self, caller: SyncCaller, asked: object) -> Iterator[T]:
        while asked is not None:
            page = caller.send(self._call.request(asked))
            yield from self._items(page)
            asked = _for_next_page(asked, page.next_cursor)

    async def _walk_async(self, caller: AsyncCaller, asked: object) -> AsyncIterator[T]:
        while asked is not None:
            page = await caller.send(self._call.request(asked))
            for item in self._items(page):
                yield item
            asked = _for_next_page(asked, page.next_cursor)


class CallGroup:
    """The calls that one module of `backend/` answers, and their heading in the OpenAPI document."""

    _module: ClassVar[str]
    _tag: ClassVar[str]


def _for_next_page(asked: Any, cursor: str | None) -> object:
    """A listing's parameters with this cursor, or None after the last page."""
    return {**asked, "cursor": cursor} if cursor else None


def _names_and_defaults(asked: Any) -> dict[str, tuple[str, object]]:
    """By field, its name in a request, and the value that it has if it is left out."""
    if isinstance(asked, Struct):
        return {each.name: (each.encode_name, each.default) for each in _fields(type(asked))}
    return {key: (QUERY_NAMES.get(key, key), None) for key in asked}


_fields = cache(structs.fields)


def route_path(*segments: str) -> str:
    return "".join("/" + quote(segment, safe=":") for segment in segments)


def given(**values: object) -> dict[str, Any]:
    """These values, without those that are None."""
    return {name: value for name, value in values.items() if value is not None}
