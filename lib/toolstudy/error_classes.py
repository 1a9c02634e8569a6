"""A call's status, its error class, and the one class that explains a failed step."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from toolstudy.trace import Call, Status, Step

Patterns = Sequence[tuple[Status, re.Pattern[str]]]
ABORT_TOOL = "abort_task"


class Error(NamedTuple):
    """A class and subtype. For a step, `call` is the 1-based number of the call that shows it."""

    kind: str | None = None
    subtype: str | None = None
    call: int | None = None


NO_ERROR = Error()
_BY_STOP = {
    "aborted": Error("planning", "abort"),
    "budget": Error("planning", "budget"),
    "overflow": Error("planning", "overflow"),
    "malformed": Error("execution", "malformed"),
}
# The first match wins. The rig's openings come first, since the rest may quote the document.
_REJECTIONS = [
    (Error("execution", subtype), re.compile(pattern))
    for subtype, pattern in (
        ("invalid_enum", r"^error: invalid value:"),
        ("bad_index", r"^error: bad index:"),
        ("bad_schema", r"^error: bad arguments:"),
        ("invalid_enum", r"enum\b|(?:be|not) one of|invalid (?:value|option|choice)"),
        ("bad_index", r"out of (?:range|bounds)|(?:bad|invalid) (?:\w+[ _])?(?:index|range)"),
        (
            "bad_schema",
            r"schema|validation|invalid (?:json|type)|not of type|required (?:prop|field|arg|param)"
            r"|(?:missing|unexpected|unknown|invalid) (?:\w+ )?(?:argument|parameter|field|prop)",
        ),
    )
]


def complete_calls(calls: Iterable[Call], patterns: Patterns) -> None:
    """Parse arguments that came as JSON text, and read each missing status from the result."""
    for call in calls:
        if isinstance(call.arguments, str):
            call.arguments = _parsed(call.arguments) if call.arguments.strip() else None
        if call.status is None:
            call.status = read_status(call.result, patterns)
            if call.status == "ok" and isinstance(call.arguments, str):
                call.status = "rejected"
        if call.children:
            complete_calls(call.children, patterns)


def read_status(result: Any, patterns: Patterns) -> Status:
    """Only the start of a result and its error flags count, never words inside a document."""
    flagged, message = _outcome(result)
    message = message.lstrip()
    for status, pattern in patterns:
        if pattern.match(message) or pattern.match(message.removeprefix("Error: ")):
            return status
    return "rejected" if flagged else "ok"


def call_error(call: Call) -> Error:
    """The error of a completed call, if any. Giving up is one, though the call succeeds."""
    if call.status == "blocked":
        return Error("planning", "context_hallucination")
    if call.status == "unknown":
        return Error("planning", "selection_hallucination")
    if call.status != "rejected":
        return Error("planning", "abort") if call.tool == ABORT_TOOL else NO_ERROR
    if isinstance(call.arguments, str):
        return Error("execution", "bad_schema")
    message = _outcome(call.result)[1][:500].lower()
    for error, pattern in _REJECTIONS:
        if pattern.search(message):
            return error
    return Error("execution", "other")


def failure(step: Step, errors: Sequence[Error]) -> Error:
    """Why a failed step failed, given the errors of its calls in order.

    The first planning error, else the first execution error, else the stop reason. Only when the
    calls are known and all succeeded is it a response error.
    """
    for kind in ("planning", "execution"):
        for error in errors:
            if error.kind == kind:
                return error
    return _BY_STOP.get(step.stop) or Error("unknown" if step.turns is None else "response")


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text


def _outcome(result: Any) -> tuple[bool, str]:
    """Whether a result is flagged as an error, and its message."""
    if isinstance(result, str):
        if "rror" not in result or not result.lstrip().startswith("{"):
            return False, result
        result = _parsed(result)
    if not isinstance(result, dict):
        return False, _message(result)
    if result.get("error") or result.get("isError") is True or result.get("status") == "error":
        return True, _message(result)
    # Gemini wraps a plain result in one key, and MCP in a list of content blocks.
    wrapped = result.keys() in ({"result"}, {"output"}) or isinstance(result.get("content"), list)
    message = _message(result) if wrapped else ""
    denied = result.get("isError") is False and message.startswith("Error:")
    return False, "" if denied else message


def _message(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = value[0] if value[0].get("type") == "text" else None
    if isinstance(value, dict):
        keys = ("error", "message", "error_message", "content", "text", "result", "output")
        return next(filter(None, (_message(value[key]) for key in keys if key in value)), "")
    return value if isinstance(value, str) else ""
