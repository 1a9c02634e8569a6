"""Inspect logs, as .json or as an .eval archive: each sample and epoch is one step."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from toolstudy.readers.conversation import Conversation, Record, text_of, token_fields

_ATTACHMENT = "attachment://"
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


class Error(msgspec.Struct):
    message: str = ""


class Call(msgspec.Struct):
    function: str
    id: Any = None
    arguments: Any = None


class Message(msgspec.Struct):
    role: str = "assistant"
    id: Any = None
    content: str | list[Any] | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: Any = None
    function: str | None = None
    error: Error | None = None


class Usage(msgspec.Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    reasoning_tokens: int | None = None

    def fields(self) -> Record:
        """Whether cache and reasoning lie inside the two counts varies; the total tells."""
        cache = (self.input_tokens_cache_read or 0) + (self.input_tokens_cache_write or 0)
        thinking = self.reasoning_tokens or 0
        beside = self.total_tokens - self.input_tokens - self.output_tokens
        cache_beside = cache if beside in (cache, cache + thinking) else 0
        return token_fields(
            self.input_tokens + cache_beside,
            self.output_tokens + (thinking if beside - cache_beside == thinking else 0),
            self.reasoning_tokens,
            self.input_tokens_cache_read,
        )


class Choice(msgspec.Struct):
    message: Message
    stop_reason: str | None = None


class Output(msgspec.Struct):
    choices: list[Choice] = []
    usage: Usage | None = None
    time: float | None = None


class Tool(msgspec.Struct):
    name: str


class Event(msgspec.Struct):
    """Only what is needed: a model event's `input`, the whole history again, is never built."""

    event: str
    type: Any = None
    id: Any = None
    function: Any = None
    result: Any = None
    error: Error | str | None = None
    output: Output | str | None = None
    tools: list[Tool] | None = None
    working_time: float | None = None


class Score(msgspec.Struct):
    value: Any = None


class Limit(msgspec.Struct):
    type: str


class Sample(msgspec.Struct):
    id: int | str
    epoch: int = 1
    messages: list[Message] = []
    events: list[Event] = []
    attachments: dict[str, str] = {}
    scores: dict[str, Score] | None = None
    total_time: float | None = None
    error: Error | None = None
    limit: Limit | None = None


class Eval(msgspec.Struct):
    task: str
    model: str


class Header(msgspec.Struct):
    eval: Eval


def matches(record: Record) -> bool:
    return isinstance(record.get("eval"), dict) and "version" in record and "task" not in record


def convert(sample: Sample, header: Header) -> Record:
    """One sample. The verdict is left to `add_verdicts`, which needs the whole log."""
    conversation = Conversation()
    if any(event.event == "model" for event in sample.events):
        _read_events(conversation, sample)
    else:
        _read_messages(conversation, sample)
    step = conversation.fields() | {
        "model": header.eval.model,
        "scenario": header.eval.task,
        "task": sample.id,
        "trial": sample.epoch,
        "seconds": sample.total_time,
        "scores": _scores(sample.scores or {}) or None,
    }
    if sample.error:
        step |= {"stop": "outage", "stop_detail": sample.error.message}
    elif sample.limit:
        stop = "overflow" if sample.limit.type == "context" else "budget"
        step |= {"stop": stop, "stop_detail": f"{sample.limit.type} limit"}
    return _resolve(step, sample.attachments) if sample.attachments else step


def add_verdicts(steps: list[Record]) -> None:
    """Take `passed` from the first scorer, unless it grades on a scale and so gives no verdict.

    Partial credit is not a pass.
    """
    name = next((name for step in steps for name in step["scores"] or {}), None)
    values = [(step["scores"] or {}).get(name) for step in steps]
    if all(value in (None, 0, 0.5, 1) for value in values):
        for step, value in zip(steps, values, strict=True):
            step["passed"] = None if value is None else value == 1


def _scores(scores: dict[str, Score]) -> Record:
    named: Record = {}
    for name, score in scores.items():
        if isinstance(score.value, dict):
            named |= {f"{name}_{key}": value for key, value in score.value.items()}
        else:
            named[name] = score.value
    return {
        name: _GRADES.get(str(value), str(value) if isinstance(value, list | dict) else value)
        for name, value in named.items()
    }


def _read_messages(conversation: Conversation, sample: Sample) -> None:
    for message in sample.messages:
        if message.role == "system":
            conversation.system.append(text_of(message.content) or "")
        elif message.role == "user":
            conversation.user(text_of(message.content))
        elif message.role == "assistant":
            _add_turn(conversation, message)
        else:
            _add_result(conversation, message)


def _read_events(conversation: Conversation, sample: Sample) -> None:
    """Events hold every round trip with its cost. Messages add what the user said."""
    said: dict[Any, list[Message]] = {}
    replies: dict[str, Message] = {}
    before = said[None] = []
    for message in sample.messages:
        if message.role == "system":
            conversation.system.append(text_of(message.content) or "")
        elif message.role == "user":
            before.append(message)
        elif message.role == "tool":
            replies[str(message.tool_call_id)] = message
        else:
            if before is not said[None]:
                said[str(message.id)] = before
            before = []
    retries: list[str] = []
    for event in _agent_events(sample.events):
        if event.event == "model" and event.error:
            retries.append(str(event.error))
        elif event.event == "model" and isinstance(output := event.output, Output):
            choice = output.choices[0] if output.choices else Choice(Message())
            for message in said.pop(None, []) + said.pop(str(choice.message.id), []):
                conversation.user(text_of(message.content))
            _add_turn(
                conversation,
                choice.message,
                tools=[tool.name for tool in event.tools or []],
                seconds=output.time if event.working_time is None else event.working_time,
                finish_reason=choice.stop_reason,
                retries=retries or None,
                **(output.usage.fields() if output.usage else {}),
            )
            retries = []
        elif event.event == "tool":
            error = Error(event.error) if isinstance(event.error, str) else event.error
            reply = Message("tool", None, event.result, None, event.id, event.function, error)
            _add_result(conversation, reply, seconds=event.working_time)
    # A bridged agent runs its own tools, so their results are in the messages only.
    for reply in replies.values():
        if conversation.waiting(reply.tool_call_id) is not None:
            _add_result(conversation, reply)


def _agent_events(events: list[Event]) -> Iterator[Event]:
    """All but the events of scorers: what a grading model uses is not the agent's cost."""
    scorer = None
    for event in events:
        if scorer is None and event.type in ("scorer", "scorers"):
            scorer = event
        elif scorer is None:
            yield event
        elif event.event == "span_end" and event.id == scorer.id:
            scorer = None


def _add_turn(conversation: Conversation, message: Message, **fields: Any) -> None:
    conversation.turn(text_of(message.content), **fields)
    for call in message.tool_calls or []:
        conversation.call(call.id, call.function, call.arguments)


def _add_result(conversation: Conversation, reply: Message, **fields: Any) -> None:
    result: Any = text_of(reply.content)
    if reply.error:
        result = {"error": reply.error.message or "no message"}
        if re.fullmatch(r"Tool \S+ not found", reply.error.message):
            fields["status"] = "unknown"
    conversation.result(reply.tool_call_id, reply.function, result, **fields)


def _resolve(value: Any, attachments: dict[str, str]) -> Any:
    """Put back the long texts that Inspect stores once and refers to by hash."""
    if isinstance(value, str):
        if _ATTACHMENT not in value:
            return value
        return re.sub(rf"{_ATTACHMENT}(\w+)", lambda m: attachments.get(m[1], m[0]), value)
    if isinstance(value, dict):
        return {key: _resolve(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolve(item, attachments) for item in value]
    return value
