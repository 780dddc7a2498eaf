"""The fields of Claude Code's records that matter, and their tokens. Text is left raw, and dropped."""

from functools import lru_cache

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base.lines import text_of
from minutebook.agents.base.tally import Count, Meter, conditions_of

ASKING_TOOLS = frozenset({"AskUserQuestion", "ExitPlanMode"})
# The model of a message that Claude Code made up itself.
SYNTHETIC = "<synthetic>"


class ContentBlock(Struct, gc=False):
    type: str | None = None
    text: Raw = Raw()
    # Of a tool call.
    id: Raw = Raw()
    name: str | None = None
    # Of a tool's result.
    tool_use_id: Raw = Raw()
    is_error: bool | None = None
    content: Raw = Raw()


class Message(Struct, gc=False):
    id: str | int | None = None
    model: str | None = None
    usage: Raw = Raw()
    stop_reason: str | None = None
    content: str | list[ContentBlock | str] | None = None


class Record(Struct, rename="camel", gc=False):
    """What is needed of every line. Each field here costs time on all of them."""

    is_sidechain: bool | None = None
    prompt_id: str | None = None
    type: str | None = None
    message: Message | None = None
    request_id: str | int | None = None
    timestamp: str | None = None
    entrypoint: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_api_error_message: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    tool_denial_kind: Raw = Raw()


class _Origin(Struct):
    kind: str | None = None


class Details(Struct, rename="camel", gc=False):
    """What is needed of a file's first lines, of prompts, and of a few other types."""

    subtype: str | None = None
    uuid: str | None = None
    session_id: str | None = None
    origin: _Origin | str | None = None
    prompt_source: str | None = None
    tool_denial_by_person: bool | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None
    leaf_uuid: str | None = None
    operation: str | None = None
    tool_use_id: Raw = Raw()

    def is_from_person(self) -> bool:
        """Whether a person wrote it. Older records don't say, and count as a person's."""
        kind = self.origin.kind if isinstance(self.origin, _Origin) else self.origin
        return kind in (None, "human") and self.prompt_source != "system"


class _Queued(Struct):
    content: str | list[ContentBlock | str] | None = None


decode_record = msgspec.json.Decoder(Record).decode
decode_details = msgspec.json.Decoder(Details).decode


def is_step(record: Record, turn_id: str | None) -> bool:
    """Whether it is one block of an answer that goes on, or a plain result of a tool, in this turn."""
    message = record.message
    if message is None or type(message.content) is not list or len(message.content) != 1:
        return False
    block = message.content[0]
    if type(block) is not ContentBlock:
        return False
    if record.type == "assistant":
        ends_turn = message.stop_reason == "end_turn" or record.is_api_error_message
        return not (ends_turn or message.model == SYNTHETIC or block.name in ASKING_TOOLS)
    if record.type != "user" or block.type != "tool_result" or record.prompt_id not in (None, turn_id):
        return False
    return not (block.is_error or record.tool_denial_kind or record.is_meta or record.is_compact_summary)


def first_text(content: str | list[ContentBlock | str] | None) -> str:
    if isinstance(content, str):
        return content
    for block in content or ():
        if isinstance(block, ContentBlock) and block.type == "text":
            return text_of(block.text)
    return ""


def queued_text(line: bytes) -> str:
    return first_text(msgspec.json.decode(line, type=_Queued).content)


class _CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = 0


class Usage(Struct, gc=False):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0
    service_tier: str | None = None
    cache_creation: _CacheWrites | None = None
    inference_geo: str | None = None
    iterations: "list[Usage] | None" = None
    speed: str | None = None
    # Of an iteration.
    type: str | None = None
    model: str | None = None

    def prompt_size(self) -> int:
        return sum(
            filter(None, (self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens))
        )


USAGE = msgspec.json.Decoder[Usage | None](Usage | None)


@lru_cache(maxsize=256)
def _conditions(inference_geo: str | None, service_tier: str | None, speed: str | None) -> str:
    """A cache finds arguments by their position in a third of the time."""
    return conditions_of(inference_geo=inference_geo, service_tier=service_tier, speed=speed)


def count_tokens(meter: Meter, request_id: str, instant: int, model: str | None, usage: Usage) -> None:
    written = usage.cache_creation_input_tokens or 0
    for_an_hour = (usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens) or 0
    tokens = (
        usage.input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        written - for_an_hour if written > for_an_hour else 0,
        for_an_hour,
        usage.output_tokens or 0,
    )
    conditions = _conditions(usage.inference_geo, usage.service_tier, usage.speed)
    meter.count(request_id, instant, model, tokens, conditions)
    if usage.iterations:
        # An advisor's tokens are not in the outer figures.
        for index, iteration in enumerate(usage.iterations):
            if iteration.type == "advisor_message":
                count_tokens(meter, f"{request_id} {index}", instant, iteration.model, iteration)
