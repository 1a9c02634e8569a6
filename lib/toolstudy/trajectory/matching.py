"""Calls against expected calls, by structure as in BFCL, and a label for each wrong call.

Calls are assigned to expected calls in any order. One that is left over is not thereby wrong,
since expected calls name only the direct routes: it is wrong where the trace shows it to be.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from toolstudy.error_classes import FAILED, call_error
from toolstudy.settings.design import Design, Role
from toolstudy.trace import Call, ExpectedCall, Step
from toolstudy.trajectory import editor

LABELS = {
    "no such tool": "invalid identifier",
    "no such target": "invalid identifier",
    "invalid value": "invalid identifier",
    "wrong value": "incorrect selection",
    "stale index": "incorrect selection",
    "wrong place": "incorrect selection",
    "wrong tool": "incorrect operation",
    "not expected": "incorrect operation",
    "locked tool": "premature execution",
    "missing argument": "undetermined",
    "extra argument": "undetermined",
    "wrong type": "undetermined",
    "rejected": "undetermined",
}
_BY_SUBTYPE = {
    "context_hallucination": "locked tool",
    "selection_hallucination": "no such tool",
    "invalid_enum": "invalid value",
    "bad_index": "no such target",
}
_ABSENT = re.compile(r"not found|does not (?:occur|exist)|no such", re.IGNORECASE)


@dataclass
class Judgement:
    """`verdict` is matched, other route, repair, wrong, undetermined or not compared.

    A wrong call has a `finding` (a key of `LABELS`), and `given` and `wanted` if one tool or value
    stood for another. `aim` is the expected call that the call made or came nearest to.
    """

    verdict: str
    finding: str | None = None
    evidence: str | None = None
    aim: ExpectedCall | None = None
    given: str | None = None
    wanted: str | None = None


class Match(NamedTuple):
    """A judgement for each call, and how many edits were expected, matched and never attempted."""

    calls: list[Judgement]
    edits: int | None = None
    matched: int | None = None
    untouched: int | None = None


def allows(allowed: list[Any], value: Any) -> bool:
    """Whether a value is among those allowed. `[]` allows any, `{"min", "max"}` a closed range."""
    return not allowed or any(
        _kind(value) == "number" and option["min"] <= value <= option["max"]
        if _is_range(option)
        else _equal(option, value)
        for option in allowed
    )


def differences(arguments: Any, expected: ExpectedCall) -> dict[str, str]:
    """The finding for each argument that does not fit; empty if all do."""
    given = arguments if isinstance(arguments, dict) else {}
    found = {}
    for name, allowed in expected.arguments.items():
        if name not in given:
            if name not in expected.optional:
                found[name] = "missing argument"
        elif not allows(allowed, value := given[name]):
            kinds = {"number" if _is_range(option) else _kind(option) for option in allowed}
            found[name] = "wrong value" if _kind(value) in kinds else "wrong type"
            if any(_equal(option, value, more_keys=True) for option in allowed):
                found[name] = "extra argument"
    known = [*expected.arguments, *expected.optional]
    return found | {name: "extra argument" for name in given if name not in known}


def compared(tool: str, design: Design) -> bool:
    """Whether calls of this tool are held against the expected ones. Reads never are."""
    free: tuple[Role, ...] = ("read", "scratchpad", "control")
    return design.has_role(tool, "write") or not any(design.has_role(tool, r) for r in free)


def match(step: Step, design: Design) -> Match:
    """Judge the calls of a step, whose `passed` holds its verdict."""
    calls = [call for turn in step.turns or () for call in turn.calls]
    judged = [_failure(c) if c.status in FAILED else Judgement("not compared") for c in calls]
    if step.expected_calls is None or step.turns is None:
        return Match(judged)
    expected = [call for call in step.expected_calls if compared(call.tool, design)]
    made = {
        n: c for n, c in enumerate(calls) if c.status not in FAILED and compared(c.tool, design)
    }
    parts_of = {number: _writes(number, call, design) for number, call in made.items()}
    writes = [write for own in parts_of.values() for write in own]
    scene = editor.Scene(step, design, expected, writes)
    met = _assign(made, parts_of, scene)
    for number, call in made.items():
        own = parts_of[number]
        if not (left := [write for write in own if write.aim is None]):
            judged[number] = Judgement("matched", aim=own[0].aim)
        elif left[0].call.resolved is None:
            judged[number] = _by_arguments(number, call, scene, met)
        else:
            parts = [_by_place(write, scene) for write in left]
            for write, part in zip(left, parts, strict=True):
                write.wrong = part.verdict == "wrong"
            judged[number] = min(parts, key=lambda p: (not p.finding, p.verdict != "undetermined"))
    for number, call in enumerate(calls):
        if judged[number].finding == "no such target":
            write = editor.Write.of(number, call, design, inner=False)
            if aim := _stale(write, scene):
                judged[number] = _wrong("stale index", str(judged[number].evidence), aim)
        elif judged[number].finding == "rejected" and not scene.targets:
            near = _by_arguments(number, call, scene, met)
            if near.finding == "wrong value":
                evidence = f"{judged[number].evidence}; {near.evidence}"
                judged[number] = replace(near, evidence=evidence)

    edits = {_edit(call) for call in expected}
    attempted = {_edit(judgement.aim) for judgement in judged if judgement.aim}
    attempted |= {_edit(aim) for aim, _ in scene.hits([w for w in writes if w.aim is None])}
    return Match(judged, len(edits), len(met), len(edits - attempted - met.keys()))


def _writes(number: int, call: Call, design: Design) -> list[editor.Write]:
    parts = call.children if call.children and call.children[0].resolved else [call]
    return [editor.Write.of(number, part, design, inner=part is not call) for part in parts]


def _assign(
    made: dict[int, Call], parts_of: dict[int, list[editor.Write]], scene: editor.Scene
) -> dict[Any, int]:
    """Set the `aim` of each write that matches. Returns the call that completed each edit.

    A maximum assignment, since taking the first fit can use up the only fit of a later call. A
    macro stands or falls with its primitives if they fit anything, and else is compared itself.
    """
    from scipy.optimize import linear_sum_assignment

    expected = scene.expected
    groups, fits = [], []
    for number, call in made.items():
        own = parts_of[number]
        rows = [[_fits(write.call, aim) for aim in expected] for write in own]
        if own[0].inner and not any(map(any, rows)):
            groups.append(own)
            fits.append([_fits(call, aim) and scene.within(own, aim) for aim in expected])
        else:
            groups += [[write] for write in own]
            fits += rows
    # Of two calls that fit equally, the earlier is the match and the later the repeat.
    weights = np.reshape(fits, (len(fits), len(expected)))
    weights = weights * (2 - np.arange(len(fits)) / (len(fits) + 1) ** 2)[:, None]
    for row, column in zip(*linear_sum_assignment(weights, maximize=True), strict=True):
        if weights[row, column]:
            for write in groups[row]:
                write.aim = expected[column]
    by = {id(write.aim): write.number for write in scene.matched}
    routes = defaultdict(list)
    for aim in expected:
        routes[_edit(aim), aim.route].append(by.get(id(aim), -1))
    return {edit: max(numbers) for (edit, _), numbers in routes.items() if min(numbers) >= 0}


def _failure(call: Call) -> Judgement:
    message = f"{call.status}, with no message" if call.result is None else str(call.result)
    other = "no such target" if _ABSENT.search(message) else "rejected"
    return _wrong(_BY_SUBTYPE.get(call_error(call).subtype or "", other), message)


def _by_arguments(number: int, call: Call, scene: editor.Scene, met: dict[Any, int]) -> Judgement:
    """A call without positions, against the expected calls that were still open when it came."""
    if not scene.expected:
        return _wrong("not expected", "no such call is expected in this step")
    taken = {id(write.aim) for write in scene.matched if write.number < number}
    waiting = [e for e in scene.expected if met.get(_edit(e), number) >= number]
    waiting = [e for e in waiting if id(e) not in taken]
    aim = min(
        waiting,
        key=lambda e: (e.tool != call.tool, _edit(e) in met, len(differences(call.arguments, e))),
        default=None,
    )
    writing = [scene.design.has_role(c.tool, "write") for c in (call, scene.expected[0])]
    redone = aim and aim.tool == call.tool and _edit(aim) in met
    if aim and aim.tool == call.tool and call.arguments is None:
        return Judgement("undetermined", aim=aim)
    if scene.passed and not redone and writing != [False, True]:
        return Judgement("other route", aim=aim)
    if aim is None:
        return _wrong("not expected", "every expected call had been made")
    if aim.tool != call.tool:
        return _confusion("wrong tool", "tool", call.tool, [aim.tool], aim)
    found = differences(call.arguments, aim)
    if not found:
        return _wrong("not expected", "another call does the same", aim)
    name = min(found, key=lambda name: found[name] != "wrong value")
    if found[name] in ("wrong value", "wrong type"):
        return _confusion(found[name], name, call.arguments[name], aim.arguments[name], aim)
    return _wrong(found[name], f"{found[name]}: {name}", aim)


def _by_place(write: editor.Write, scene: editor.Scene) -> Judgement:
    """A write whose positions are known. The first of these that holds decides.

    A stale index; another route, which alone or with its neighbours gives the expected text; a
    wrong value in the right place; a wrong tool in the right place; a wrong place.
    """
    if stale := _stale(write, scene):
        return _wrong("stale index", f"its indices now cover {write.shown}", stale)
    aim = scene.nearest(write)
    if aim is None or scene.same_text(write):
        return Judgement("other route" if aim or scene.passed else "undetermined", aim=aim)
    around = scene.around(write, aim)
    found = differences(write.arguments, aim)
    there = write.span is not None and not found.keys() & editor.INDICES
    values = [n for n in found if found[n] == "wrong value" and n not in editor.PLACE]
    same = scene.same_kind(write, aim)
    # What shows a call to be wrong is an undoing, or a failure that no other call can answer for.
    blamed = around.alone and not scene.passed and not (write.shifts and scene.text_is_right)
    # A format that nothing undid is still in the document, whereas text may have been completed.
    stands = not (write.shifts or scene.passed)
    if there and same and values and around.hit and not write.clears:
        name, value = values[0], write.arguments[values[0]]
        typo = name == "new_text" and around.undone and value not in str(aim.arguments[name][0])
        if around.redone or blamed or typo or not write.shifts:
            return _confusion("wrong value", name, value, aim.arguments[name], aim)
    if not around.follows and not write.clears:
        miscut = around.splices and blamed
        if not same and (miscut or (there and not write.shifts and (around.undone or stands))):
            given, wanted = editor.operation(write.call), editor.operation(aim)
            return _confusion("wrong tool", "operation", given, [wanted], aim)
        stray = not around.near and write.changes and (around.undone or not scene.passed)
        shown = around.undone or blamed or (stands and around.redone)
        astray = same and not values and shown and scene.misses(write, aim, blamed=blamed)
        if stray or astray or miscut:
            return _wrong("wrong place", f"it acts on {write.shown}", aim)
    if not scene.passed:
        return Judgement("undetermined", aim=aim if around.near else None)
    return Judgement("repair" if around.repairs else "other route", aim=aim)


def _stale(write: editor.Write, scene: editor.Scene) -> ExpectedCall | None:
    """The expected call that the write would have made, had it come before some earlier shift."""
    for aim in scene.expected:
        if write.inner or aim.tool != write.call.tool or not isinstance(write.call.arguments, dict):
            continue
        for arguments in scene.before_shifts(write, aim):
            missed = write.call.status in FAILED or differences(write.arguments, aim)
            if missed and not differences(arguments, aim) and not scene.same_text(write):
                return aim
    return None


def _fits(call: Call, aim: ExpectedCall) -> bool:
    return call.tool == aim.tool and not differences(editor.restated(call), aim)


def _edit(call: ExpectedCall) -> Any:
    return id(call) if call.edit is None else str(call.edit)


def _wrong(finding: str, evidence: str, aim: ExpectedCall | None = None) -> Judgement:
    return Judgement("wrong", finding, evidence, aim)


def _confusion(
    finding: str, name: str, value: Any, allowed: list[Any], aim: ExpectedCall
) -> Judgement:
    given, wanted = (
        v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in (value, allowed[0])
    )
    evidence = f"{name}: expected {wanted}, got {given}"
    return Judgement("wrong", finding, evidence, aim, given, wanted)


def _kind(value: Any) -> str:
    return "number" if type(value) in (int, float) else type(value).__name__


def _is_range(option: Any) -> bool:
    limits = isinstance(option, dict) and option.keys() == {"min", "max"}
    return limits and all(_kind(limit) == "number" for limit in option.values())


def _equal(wanted: Any, value: Any, *, more_keys: bool = False) -> bool:
    """Equality of JSON values: 1 is 1.0, but neither "1" nor true."""
    if _kind(wanted) != _kind(value):
        return False
    if isinstance(wanted, dict):
        keys = wanted.keys() <= value.keys() if more_keys else wanted.keys() == value.keys()
        return keys and all(_equal(wanted[k], value[k], more_keys=more_keys) for k in wanted)
    if isinstance(wanted, list):
        pairs = zip(wanted, value, strict=False)
        return len(wanted) == len(value) and all(_equal(*p, more_keys=more_keys) for p in pairs)
    return wanted == value
