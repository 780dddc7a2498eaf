"""The fields of Claude Code's records that matter. Text is left raw, and decoded only where it must be."""

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base.lines import text_of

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
