"""Records in the trace format, which every other reader gives too, become typed steps here."""

import math
import re
from collections.abc import Callable
from typing import Any

import msgspec

from toolstudy.error_classes import FAILED, FLAGS
from toolstudy.problems import InputError
from toolstudy.readers import cells, chat, usage
from toolstudy.readers.completing import Note, Record, outcome, stop_of
from toolstudy.trace import FORMAT, Call, Step, Turn

_FIELDS = frozenset(Step.__struct_fields__)
_LABELS = ("model", "workflow", "scenario", "task", "block", "player")
_TEXTS = ("system", "prompt", "answer", "initial_html", "final_html", "reference_html")
COUNTS = {"turns": "turn_count", "calls": "call_count"}
_CALL_FIELDS = {*Call.__struct_fields__, *FLAGS}


class _Call(Call, forbid_unknown_fields=True):
    children: list["_Call"] | None = None  # type: ignore[assignment]


class _Turn(Turn, forbid_unknown_fields=True):
    calls: list[_Call] = []  # type: ignore[assignment]  # noqa: RUF012


class _Step(Step):
    """A step whose turns and calls keep to the format."""

    turns: list[_Turn] | None = None  # type: ignore[assignment]


class _Closed(_Step, forbid_unknown_fields=True):
    """Tells in one pass that a line has no unknown fields, which would need a second."""


_decode_closed = msgspec.json.Decoder(_Closed).decode
_decode_step = msgspec.json.Decoder(_Step).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def exact(line: str) -> Step | None:
    """The fast path: a line that keeps to the format is decoded straight into typed records."""
    try:
        try:
            step: Step = _decode_closed(line)
        except msgspec.ValidationError:
            step, fields = _decode_step(line), _decode_fields(line)
            unknown = {k: msgspec.json.decode(v) for k, v in fields.items() if k not in _FIELDS}
            if "calls" in unknown:
                return None
            step.extra = (step.extra or {}) | unknown
    except (msgspec.DecodeError, RecursionError):
        return None
    step.__class__ = Step
    return step if step.format in (None, FORMAT) and step.task != "" else None


def to_step(record: Record, note: Note) -> Step:
    """Convert one record, taking values as people write them.

    Numbers may be text and verdicts words; null, NaN and empty values are unknown. The
    `InputError` names the field, and the caller adds the place.
    """
    record = {name: value for name, value in record.items() if not _absent(value)}
    if "task" in record:
        record.pop("_guessed_task", None)
    for text in record.pop("_notes", ()):
        note(str(text))
    for name, count in COUNTS.items():
        if isinstance(record.get(name), int | float):
            record.setdefault(count, record.pop(name))
    known = {k: v for k, v in record.items() if k in _FIELDS and (v != "" or k in _TEXTS)}
    if known.setdefault("task", record.get("_guessed_task")) is None:
        chat.refuse_foreign(record)
        keyed = len(record) > 1 and all(isinstance(value, dict) for value in record.values())
        remedy = "--map 'steps=*' if each key holds a run" if keyed else "--map task=PATH"
        raise InputError(
            f"no `task` among the keys {', '.join(record):.300}; "
            f"name it with {remedy}, or let `toolstudy init` guess a mapping"
        )
    for name in _LABELS:
        if isinstance(known.get(name), float):
            known[name] = cells.label(known[name])
    if "passed" in known and (word := cells.word(known["passed"])) in cells.TRUE | cells.FALSE:
        known["passed"] = word in cells.TRUE
    if "stop" in known:
        known["stop"] = stop_of(known["stop"]) or known["stop"]
    known |= _each(known, "turns", _turn, note)
    unknown = {name: value for name, value in record.items() if name not in _FIELDS}
    if not isinstance(known.get("extra", {}), dict):
        unknown["extra"] = known.pop("extra")
    # A record's own `format`, such as "docx", is no version.
    if not re.fullmatch(r"[\d.]*", str(known.get("format", ""))):
        unknown["format"] = known.pop("format")
    try:
        step = msgspec.convert(known, Step, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(_explain(str(error), known)) from None
    if unknown:
        step.extra = (step.extra or {}) | unknown
    return step


def _each(holder: Record, field: str, read: Callable[[Record, Note], Record], note: Note) -> Record:
    """A list of turns or calls, read. What is neither is left for the conversion to refuse."""
    if not isinstance(items := holder.get(field), list):
        return {}
    return {field: [read(item, note) if isinstance(item, dict) else item for item in items]}


def _turn(turn: Record, note: Note) -> Record:
    others = {name: value for name, value in turn.items() if name not in Turn.__struct_fields__}
    if others:
        stated = {f: turn[f] for f in usage.FIELDS if type(turn.get(f)) is int}
        # A count in another form is left for the conversion to read or to refuse.
        given = {f: turn[f] for f in usage.FIELDS if f not in stated and turn.get(f) is not None}
        turn = turn | usage.tokens(others, stated, note) | given
        turn["finish_reason"] = others.pop("stop_reason", None) or turn.get("finish_reason")
        _unread("turns", [name for name in others if not usage.is_usage(name)], note)
    return turn | _each(turn, "calls", _call, note)


def _call(call: Record, note: Note) -> Record:
    _unread("calls", [name for name in call if name not in _CALL_FIELDS], note)
    call = call | _each(call, "children", _call, note)
    status = cells.word(call.get("status"))
    if status in FAILED:
        return call | {"status": status}
    read = outcome(call.get("result"), call)
    if read["result"] is call.get("result"):  # No failure is reported.
        cleared = read["result"] is None and not call.keys().isdisjoint(FLAGS)
        if cleared or re.fullmatch(r"ok|success(ful)?|succeeded|true|2\d\d", status):
            read["status"] = "ok"
        elif status not in ("none", "", "completed", "done"):  # These say nothing of success.
            read["status"] = status
    return call | read


def _unread(group: str, names: list[str], note: Note) -> None:
    for name in names:
        note(
            f"`{group}.{name}` is not read, since the format has no such field. If it stands for "
            "one that it has, name it with --map, as in --map calls.result=output"
        )


def _absent(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _explain(message: str, record: Record) -> str:
    """Reword a validation error with the field, its value and the values allowed."""
    problem, _, place = message.partition(" - at `$.")
    field = place.rstrip("`")
    value: Any = record
    for name, index in re.findall(r"(\w+)|\[(\d+)\]", field):
        value = value[name or int(index)]
    allowed = {
        "passed": "true or false",
        "stop": "done, aborted, budget, malformed, overflow or outage",
        "status": "ok, rejected, blocked or unknown",
        "token_source": "provider or estimated",
    }.get(field.rpartition(".")[2])
    remedy = f"Use {allowed}." if allowed else "Correct it; docs/trace-format.md lists the fields."
    return f"field `{field}` is {value!r:.60}: {problem[:1].lower()}{problem[1:200]}. {remedy}"
