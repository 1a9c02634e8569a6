"""ATIF, Harbor's trajectory format: one trajectory is one step, each agent step a turn."""

from typing import Any, Literal

import msgspec

from toolstudy.readers import chat
from toolstudy.readers.conversation import Conversation, Record, text_of, token_fields


class Call(msgspec.Struct):
    function_name: str
    tool_call_id: Any = None
    arguments: Any = None


class Result(msgspec.Struct):
    source_call_id: Any = None
    content: str | list[Any] | None = None


class Observation(msgspec.Struct):
    results: list[Result] = []


class Extra(msgspec.Struct):
    reasoning_tokens: int | None = None
    continuation_index: int = 0


class Metrics(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    extra: Extra | None = None


class Entry(msgspec.Struct):
    source: Literal["system", "user", "agent"]
    message: str | list[Any] | None = None
    tool_calls: list[Call] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    is_copied_context: bool | None = None


class Agent(msgspec.Struct):
    name: str | None = None
    model_name: str | None = None
    tool_definitions: list[chat.Tool] | None = None
    extra: Extra | None = None


class Trajectory(msgspec.Struct):
    agent: Agent
    steps: list[Entry]
    session_id: str | None = None


def matches(record: Record) -> bool:
    return str(record.get("schema_version")).startswith("ATIF")


def convert(record: Record) -> Record:
    """Tokens are summed over the steps: `final_metrics` also counts other files of the run."""
    trajectory = msgspec.convert(record, Trajectory, strict=False)
    agent = trajectory.agent
    tools = [tool.function.name for tool in agent.tool_definitions or [] if tool.function]
    conversation = Conversation()
    for entry in trajectory.steps:
        text = text_of(entry.message)
        if entry.source == "system":
            conversation.system.append(text or "")
        elif entry.source == "user":
            conversation.user(text)
        elif not entry.is_copied_context:
            _add_turn(conversation, entry, tools or None)
    return conversation.fields() | {
        "task": trajectory.session_id,
        "step": (agent.extra or Extra()).continuation_index + 1,
        "model": agent.model_name,
        "agent": agent.name,
    }


def _add_turn(conversation: Conversation, entry: Entry, tools: list[str] | None) -> None:
    used = entry.metrics or Metrics()
    thinking = (used.extra or Extra()).reasoning_tokens
    tokens = token_fields(used.prompt_tokens, used.completion_tokens, thinking, used.cached_tokens)
    conversation.turn(text_of(entry.message), tools, **tokens)
    for call in entry.tool_calls or []:
        conversation.call(call.tool_call_id, call.function_name, call.arguments)
    for result in entry.observation.results if entry.observation else []:
        if entry.tool_calls and conversation.waiting(result.source_call_id) is not None:
            conversation.result(result.source_call_id, None, text_of(result.content))
        else:
            conversation.user(text_of(result.content))
