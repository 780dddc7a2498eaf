"""The four model APIs that the agents speak, as far as a mock needs them.

Each reads a request as a list of messages, and writes a reply as the events of a stream.
"""

import json
import time
import uuid
from typing import NamedTuple

INPUT_TOKENS = 100
OUTPUT_TOKENS = 10


class Message(NamedTuple):
    """`role` is "user", "model" or "tool"."""

    role: str
    text: str


class Call(NamedTuple):
    name: str
    arguments: dict
    namespace: str | None = None


def _new_id(prefix):
    return prefix + uuid.uuid4().hex[:22]


def _text(content):
    if isinstance(content, str):
        return content
    return " ".join(part.get("text", "") for part in content or ())


def _sample(schema):
    """The smallest value that fits a JSON schema."""
    kind = str(schema.get("type", "object")).lower()
    if "enum" in schema:
        return schema["enum"][0]
    if kind == "object":
        return {name: _sample(each) for name, each in schema.get("properties", {}).items()}
    return {"array": [], "boolean": False, "integer": 1, "number": 1}.get(kind, "Mock title")


def _answer(schema):
    return json.dumps(_sample(schema)) if schema else "Done."


class Anthropic:
    def __init__(self, request):
        self.request = request
        self.has_tools = bool(request.get("tools"))
        self.messages = [
            Message("model" if each["role"] == "assistant" else "user", _text(each["content"]))
            for each in request["messages"]
        ]

    def whole(self, _call):
        return self._message([{"type": "text", "text": self._text()}], "end_turn")

    def stream(self, call):
        if call:
            block = {"type": "tool_use", "id": _new_id("toolu_"), "name": call.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": self._text()}
        yield {"type": "message_start", "message": self._message([], None)}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        stop = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield {"type": "message_stop"}

    def _text(self):
        return _answer(self.request.get("output_config", {}).get("format", {}).get("schema"))

    def _message(self, content, stop_reason):
        return {
            "id": _new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self.request["model"],
            "content": content,
            "stop_reason": stop_reason,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
        }


class OpenAIResponses:
    def __init__(self, request):
        self._schema = (request.get("text") or {}).get("format", {}).get("schema")
        self.has_tools = not self._schema
        self.messages = []
        for item in request["input"]:
            kind = item.get("type", "")
            if item.get("role") == "assistant" or kind.endswith("_call"):
                self.messages.append(Message("model", ""))
            elif kind.endswith("_call_output"):
                self.messages.append(Message("tool", str(item["output"])))
            elif item.get("role") == "user" or kind == "agent_message":
                self.messages.append(Message("user", _text(item.get("content"))))

    def stream(self, call):
        if call:
            item = {"type": "function_call", "call_id": _new_id("call_"), "name": call.name}
            item["arguments"] = json.dumps(call.arguments)
            if call.namespace:
                item["namespace"] = call.namespace
        else:
            content = [{"type": "output_text", "text": _answer(self._schema)}]
            item = {"type": "message", "role": "assistant", "content": content}
        response = {"id": _new_id("resp_")}
        yield {"type": "response.created", "response": response}
        yield {"type": "response.output_item.done", "output_index": 0, "item": {"id": _new_id("it_"), **item}}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
        yield {"type": "response.completed", "response": {**response, "usage": usage}}


class OpenAIChat:
    def __init__(self, request):
        self.request = request
        self._tools = {each["function"]["name"]: each["function"] for each in request.get("tools") or ()}
        self.has_tools = len(self._tools) > 1
        self.messages = [
            Message("model" if each["role"] == "assistant" else each["role"], _text(each.get("content")))
            for each in request["messages"]
        ]
        self._head = {"id": _new_id("chatcmpl-"), "created": int(time.time()), "model": request["model"]}
        self._usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        self._usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
        self._usage["prompt_tokens_details"] = {"cached_tokens": 20}

    def whole(self, call):
        message, reason = self._reply(call)
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return {**self._head, "object": "chat.completion", "choices": [choice], "usage": self._usage}

    def stream(self, call):
        message, reason = self._reply(call)
        head = {**self._head, "object": "chat.completion.chunk"}
        yield {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]}
        yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": self._usage}
        yield "[DONE]"

    def _reply(self, call):
        if tool := self._tools.get("respond_in_schema"):
            call = Call(tool["name"], _sample(tool["parameters"]))
        if not call:
            return {"role": "assistant", "content": "Done." if self.has_tools else "Mock title"}, "stop"
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        calls = [{"index": 0, "id": _new_id("call_"), "type": "function", "function": function}]
        return {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"


class Gemini:
    def __init__(self, request):
        self.request = request
        declared = (
            each for tool in request.get("tools", ()) for each in tool.get("functionDeclarations", ())
        )
        self._tools = {each["name"]: each for each in declared}
        self.has_tools = bool(self._tools)
        self.messages = [Message(each["role"], _text(each["parts"])) for each in request["contents"]]

    def whole(self, call):
        # A subagent has to end with this tool.
        if not call and (tool := self._tools.get("complete_task")):
            call = Call(tool["name"], _sample(tool.get("parametersJsonSchema") or tool["parameters"]))
        if call:
            part = {"functionCall": {"name": call.name, "args": call.arguments}}
        else:
            part = {"text": _answer(self.request.get("generationConfig", {}).get("responseJsonSchema"))}
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        usage["totalTokenCount"] = INPUT_TOKENS + OUTPUT_TOKENS
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage}

    def stream(self, call):
        yield self.whole(call)


BY_PATH = {
    "/messages": Anthropic,
    "/responses": OpenAIResponses,
    "/chat/completions": OpenAIChat,
    "enerateContent": Gemini,
}
