"""A call's status, its error class, and the one class that explains a failed step."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import msgspec

from toolstudy.trace import Call, Status, Step

Patterns = Sequence[tuple[Status, re.Pattern[str]]]
ABORT_TOOL = "abort_task"
FAILED = ("rejected", "blocked", "unknown")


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
# The fields by which a source reports on a call: an error, a flag, a success, an exit code.
_ERRORS = ("error", "error_message", "error_type", "exception")
_IS_ERROR = ("is_error", "isError", "tool_result_is_error")
_EXITS = ("exit_code", "exitCode", "returncode")
FLAGS = (*_ERRORS, *_IS_ERROR, *_EXITS, "success", "ok")
_NOTHING = {"", "-", "0", "false", "n/a", "nan", "none", "null", "ok"}
# A terminal's colours, and Markdown's bold.
_DECORATION = re.compile(r"\x1b\[[\d;]*m|\*\*")
# What frameworks put before the cause of an error.
_WRAPPERS = re.compile(
    r"\A(?:<tool_use_error>|\w*Error: |Error executing tool \S+: |MCP error \S+: )+"
)
# The first match wins. The rig's openings come first, since the rest may quote the document.
_REJECTIONS = [
    (Error("execution", subtype), re.compile(pattern))
    for subtype, pattern in (
        ("invalid_enum", r"^error: invalid value:"),
        ("bad_index", r"^error: bad index:"),
        ("bad_schema", r"^error: bad arguments:"),
        (
            "invalid_enum",
            r"enum\b|(?:be|not|expected) one of|invalid[ _](?:value|option|choice|enum|literal)"
            r"|literal_error|input should be '",
        ),
        ("bad_index", r"out of (?:range|bounds)|(?:bad|invalid) (?:\w+[ _])?(?:index|range)"),
        (
            "bad_schema",
            r"schema|validation|invalid (?:json|type)|not of type|required (?:prop|field|arg|param)"
            r"|mandatory input"
            r"|(?:missing|unexpected|unknown|invalid) (?:\w+ )?(?:argument|parameter|field|prop)",
        ),
    )
]


def complete_calls(
    calls: Iterable[Call], patterns: Patterns, silence: Status | None = "ok"
) -> None:
    """Parse arguments that came as JSON text, and read each missing status from the result.

    `silence` is the status of a call without a result: None for a source that records no results.
    """
    for call in calls:
        if isinstance(call.arguments, str):
            call.arguments = _parsed(call.arguments.strip() or "{}", call.arguments)
        if call.status is None:
            result = call.result
            call.status = silence if result is None else read_status(result, patterns, call.tool)
            if call.status in ("ok", None) and _unparsable(call):
                call.status = "rejected"
        if call.children:
            complete_calls(call.children, patterns, silence)


def read_status(result: Any, patterns: Patterns, tool: str = "") -> Status:
    """Only the start of a result and its error flags count, never words inside a document."""
    flagged, message = _outcome(result)
    if flagged and _error_type(result) == "approval":
        return "blocked"
    plain = _DECORATION.sub("", message[:2000]).lstrip()
    readings = dict.fromkeys([message.lstrip(), plain, _WRAPPERS.sub("", plain, count=1)])
    for (status, pattern), reading in product(patterns, readings):
        if found := pattern.match(reading):
            # An SQL function or an `action` argument can be unknown to a tool that exists.
            other = status == "unknown" and re.search("(?i)action|function", found[0])
            return "rejected" if other and tool not in message else status
    return "rejected" if flagged else "ok"


def reported_error(fields: dict[str, Any]) -> Any:
    """The error that an object's fields report: its description, True for a bare flag, or False."""
    return next(filter(is_set, map(fields.get, _ERRORS)), None) or (
        any(fields.get(flag) in (True, "true", "True") for flag in _IS_ERROR)
        or any(map(is_set, map(fields.get, _EXITS)))
        or fields.get("success", fields.get("ok")) in (False, "false", "False")
        or fields.get("status") in ("error", "Error", "ERROR")
    )


def is_set(value: Any) -> bool:
    """Whether an error or an exit code says anything. "None" does not, nor a measured 0.02."""
    if isinstance(value, dict):
        return any(map(is_set, value.values()))
    if isinstance(value, str):
        return value.strip().lower() not in _NOTHING
    return bool(value) and not (isinstance(value, float) and value % 1)


def call_error(call: Call) -> Error:
    """The error of a completed call, if any. Giving up is one, though the call succeeds."""
    if call.status == "blocked":
        return Error("planning", "context_hallucination")
    if call.status == "unknown":
        return Error("planning", "selection_hallucination")
    if call.status != "rejected":
        return Error("planning", "abort") if call.tool == ABORT_TOOL else NO_ERROR
    if _unparsable(call):
        return Error("execution", "bad_schema")
    message = _outcome(call.result)[1][:2000].lower()
    for error, pattern in _REJECTIONS:
        if pattern.search(message):
            return error
    return Error("execution", "bad_schema" if _error_type(call.result) == "parsing" else "other")


def failure(step: Step, errors: Sequence[Error]) -> Error:
    """Why a failed step failed, given the errors of its calls in order.

    The first planning error, else the first execution error, else the stop reason. Only when the
    calls are known to have succeeded is it a response error.
    """
    for kind in ("planning", "execution"):
        for error in errors:
            if error.kind == kind:
                return error
    known = step.turns is not None and all(c.status for turn in step.turns for c in turn.calls)
    return _BY_STOP.get(step.stop) or Error("response" if known else "unknown")


def _unparsable(call: Call) -> bool:
    """Text that starts like JSON is broken JSON. Other text is input, as for a shell."""
    text = call.arguments
    return isinstance(text, str) and bool(re.match(r"""\s*(\{(?!')|\[\s*["{])""", text))


def _parsed(text: str, otherwise: Any) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return otherwise


def _outcome(result: Any) -> tuple[bool, str]:
    """Whether a result is flagged as an error, and its message."""
    if isinstance(result, str) and result.lstrip().startswith(("{", '[{"type"')):
        result = _parsed(result, result)
    if not isinstance(result, dict):
        return False, _message(result)
    if reported_error(result):
        return True, _message(result)
    # Gemini wraps a plain result in one key, and MCP in a list of content blocks.
    wrapped = result.keys() in ({"result"}, {"output"}) or isinstance(result.get("content"), list)
    if len(result) == 1 and wrapped:
        return _outcome(*result.values())
    message = _message(result) if wrapped else ""
    return False, "" if is_quoted_error(message, result) else message


def is_quoted_error(text: Any, fields: dict[str, Any]) -> bool:
    """Beside a flag that denies a failure, "Error:" opens a document, such as a log."""
    opens = isinstance(text, str) and text[:6].lower() == "error:"
    return opens and 0 in map(fields.get, _IS_ERROR + _EXITS)


def _error_type(result: Any) -> Any:
    error = result.get("error") if isinstance(result, dict) else None
    return error.get("type") if isinstance(error, dict) else None


def _message(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = value[0] if value[0].get("type") == "text" else None
    if isinstance(value, dict):
        keys = ("error", "message", "error_message", "content", "text", "result", "output")
        return next(filter(None, (_message(value[key]) for key in keys if key in value)), "")
    return value if isinstance(value, str) else ""
