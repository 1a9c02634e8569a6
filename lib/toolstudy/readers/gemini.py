"""Gemini `contents`, in camelCase or snake_case: a list of them, or a record with `contents`."""

import re
from functools import lru_cache
from typing import Any, Literal

import msgspec

from toolstudy.readers.conversation import Conversation, Record

# What lies under these keys is the user's own, so its spelling is kept.
_OWN = ("args", "response")


class Function(msgspec.Struct):
    name: str
    id: Any = None
    args: Any = None
    response: Any = None


class Part(msgspec.Struct):
    text: str | None = None
    thought: bool | None = None
    function_call: Function | None = None
    function_response: Function | None = None


class Content(msgspec.Struct):
    role: Literal["user", "model", "function", "tool", "system", ""] | None = None
    parts: list[Part] | None = None

    def text(self) -> str:
        return "".join(part.text or "" for part in self.parts or [] if not part.thought)


class Usage(msgspec.Struct):
    prompt_token_count: int | None = None
    candidates_token_count: int | None = None
    thoughts_token_count: int | None = None
    cached_content_token_count: int | None = None

    def fields(self) -> Record:
        """Thoughts lie outside the candidates. The API omits the counts that are zero."""
        if self.prompt_token_count is None:
            return {}
        return {
            "prompt_tokens": self.prompt_token_count,
            "output_tokens": self.candidates_token_count or 0,
            "thinking_tokens": self.thoughts_token_count or 0,
            "cached_tokens": self.cached_content_token_count or 0,
        }


class Entry(Content):
    usage_metadata: Usage | None = None


class Candidate(msgspec.Struct):
    content: Content | None = None
    finish_reason: str | None = None


class Tool(msgspec.Struct):
    function_declarations: list[Function] | None = None


class Request(msgspec.Struct):
    contents: list[Entry]
    system_instruction: Content | str | None = None
    tools: list[Tool] | None = None
    # The response, where it was saved with its request.
    candidates: list[Candidate] = []
    usage_metadata: Usage | None = None

    def tool_names(self) -> list[str]:
        return [each.name for tool in self.tools or [] for each in tool.function_declarations or []]

    def system(self) -> list[str]:
        given = self.system_instruction
        return [given if isinstance(given, str) else given.text()] if given else []


@lru_cache(maxsize=512)
def _snake(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()


def snake_case(value: Any) -> Any:
    """The API's keys in one spelling: responses use camelCase, SDK dumps snake_case."""
    if isinstance(value, list):
        return [snake_case(item) for item in value]
    if isinstance(value, dict):
        return {_snake(k): v if k in _OWN else snake_case(v) for k, v in value.items()}
    return value


def matches(record: Record) -> bool:
    return isinstance(record.get("contents"), list) and "turns" not in record


def convert(record: Record) -> Record:
    """One conversation. Its other keys, such as `task` and `passed`, are read as a step's."""
    request = msgspec.convert(snake_case(record), Request, strict=False)
    conversation = Conversation()
    conversation.system = request.system()
    tools = request.tool_names() or None
    for entry in request.contents:
        usage = entry.usage_metadata.fields() if entry.usage_metadata else {}
        add_content(conversation, entry, tools=tools, **usage)
    totals = request.usage_metadata.fields() if request.usage_metadata else {}
    if request.candidates:
        parts = (request.candidates[0].content or Content()).parts
        add_content(conversation, Content("model", parts), tools=tools, **totals)
        totals = {}
    rest = {k: v for k, v in record.items() if _snake(k) not in Request.__struct_fields__}
    return conversation.fields() | totals | rest


def add_content(conversation: Conversation, content: Content, **turn: Any) -> None:
    """Add one content. If it is the model's, it starts a turn with the fields in `turn`."""
    if content.role == "model":
        conversation.turn(content.text(), **turn)
    else:
        conversation.user(content.text())
    for part in content.parts or []:
        if call := part.function_call:
            conversation.call(call.id, call.name, call.args or {})
        if reply := part.function_response:
            conversation.result(reply.id, reply.name, reply.response)
