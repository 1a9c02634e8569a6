"""OpenAI chat messages: a list of them, or a record with `messages`."""

from typing import Any, Literal

import msgspec

from toolstudy.readers.conversation import Conversation, Record, text_of, token_fields


class Function(msgspec.Struct):
    name: str
    arguments: Any = None


class ToolCall(msgspec.Struct):
    function: Function
    id: Any = None


class Details(msgspec.Struct):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None

    def fields(self) -> Record:
        prompt, completion = self.prompt_tokens, self.completion_tokens
        thinking = (self.completion_tokens_details or Details()).reasoning_tokens
        cached = (self.prompt_tokens_details or Details()).cached_tokens
        # Some compatible servers count the thinking beside the completion; their total shows it.
        if (
            prompt
            and completion
            and thinking
            and self.total_tokens == prompt + completion + thinking
        ):
            completion += thinking
        return token_fields(prompt, completion, thinking, cached)


class Message(msgspec.Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Any = None
    tool_calls: list[ToolCall] | None = None
    function_call: Function | None = None
    tool_call_id: Any = None
    name: str | None = None
    usage: Usage | None = None


class Choice(msgspec.Struct):
    message: Message


class Tool(msgspec.Struct):
    name: str | None = None
    function: Function | None = None


class Chat(msgspec.Struct):
    messages: list[Message]
    tools: list[Tool | str] | None = None
    choices: list[Choice] = []
    usage: Usage | None = None


def matches(record: Record) -> bool:
    return "messages" in record and "turns" not in record


def convert(record: Record) -> Record:
    """One conversation. Its other keys, such as `task` and `passed`, are read as a step's."""
    chat = msgspec.convert(record, Chat, strict=False)
    names = [
        tool if isinstance(tool, str) else tool.function.name if tool.function else tool.name
        for tool in chat.tools or []
    ]
    messages = chat.messages + [choice.message for choice in chat.choices[:1]]
    step = read_messages(messages, [name for name in names if name] or None)
    if chat.usage and chat.choices:
        # A response's usage is that of its own round trip, not of the history sent with it.
        for turn in step["turns"][-1:]:
            turn.update(chat.usage.fields())
    elif chat.usage:
        step |= chat.usage.fields()
    return step | {key: value for key, value in record.items() if key not in Chat.__struct_fields__}


def read_messages(messages: list[Message], tools: list[str] | None = None) -> Record:
    conversation = Conversation()
    for message in messages:
        content = message.content
        text = text_of(content) if isinstance(content, str | list) else None
        if message.role in ("system", "developer"):
            conversation.system.append(text or "")
        elif message.role == "user":
            conversation.user(text)
        elif message.role == "assistant":
            conversation.turn(text, tools, **(message.usage.fields() if message.usage else {}))
            for call in message.tool_calls or []:
                conversation.call(call.id, call.function.name, call.function.arguments)
            if function := message.function_call:
                conversation.call(None, function.name, function.arguments)
        else:
            conversation.result(
                message.tool_call_id, message.name, content if text is None else text
            )
        if isinstance(content, list):
            _read_blocks(conversation, content)
    return conversation.fields()


class Block(msgspec.Struct):
    id: Any = None
    name: str = ""
    input: Any = None
    tool_use_id: Any = None
    content: str | list[Any] | None = None
    is_error: bool | None = None


def _read_blocks(conversation: Conversation, blocks: list[Any]) -> None:
    """Anthropic's messages look the same but hold their calls in content blocks."""
    for raw in blocks:
        kind = raw.get("type") if isinstance(raw, dict) else None
        if kind == "tool_use":
            block = msgspec.convert(raw, Block, strict=False)
            conversation.call(block.id, block.name, block.input)
        elif kind == "tool_result":
            block = msgspec.convert(raw, Block, strict=False)
            text = text_of(block.content)
            result = {"error": text or "no message"} if block.is_error else text
            conversation.result(block.tool_use_id, None, result)
