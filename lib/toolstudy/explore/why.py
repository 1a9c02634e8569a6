"""Why a step failed, in one plain line.

The line states only what the record shows. It starts from what decided the verdict, so an error
that the agent recovered from is not in it, though such an error sets the step's failure class.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd
from rapidfuzz.distance import Prefix

from toolstudy.dataset import Dataset
from toolstudy.error_classes import FAILED
from toolstudy.explore import documents
from toolstudy.explore.selection import as_text
from toolstudy.settings.design import Design
from toolstudy.storage.masking import mask, mask_nested
from toolstudy.trace import Call, ExpectedCall, Step
from toolstudy.trajectory.matching import allows, compared, differences, match

_STOPS = {
    "aborted": "The step was aborted",
    "budget": "The budget ran out",
    "overflow": "The context overflowed",
    "malformed": "The last reply was unusable",
}
_NAMED = 3  # Further calls or arguments are only counted.
_ABSENT = object()
Numbered = dict[int, Call]


def reasons(data: Dataset) -> pd.Series:
    """A line for each failed step, indexed like `data.steps`."""
    failed = data.steps.index[~data.steps["passed"].fillna(True)]
    lines = {row: reason(data, row, step) for row, step in data.records(failed)}
    return pd.Series(lines, failed, "str", "reason")


def reason(data: Dataset, row: int, step: Step) -> str:
    """The line for a failed step, given its row and its unmasked record."""
    calls = dict(enumerate((call for turn in step.turns or () for call in turn.calls), 1))
    lines = []
    if step.stop in _STOPS:
        detail = f": {_brief(step.stop_detail)}" if step.stop_detail else ""
        lines.append(_STOPS[step.stop] + detail)
    if pd.notna(data.steps.at[row, "distance"]):
        lines += [*_last_failed(calls), _document(step, data.normalizer)]
    else:
        known = step.expected_calls is not None and step.turns is not None
        lines += _against_expected(step, calls, data.design) if known else _last_failed(calls)
        lines += _answer(step)
    lines = lines or ["The source marks it as failed, and its record shows no reason"]
    return " ".join(line if line.endswith((".", "…")) else f"{line}." for line in lines)


def _document(step: Step, normalizer: str) -> str:
    if not step.final_html:
        return "The agent left no document"
    found = documents.compare(mask(step.final_html), mask(step.reference_html or ""), normalizer)
    if not found.excerpts:
        return "The document differs in masked text"
    # What comes before the difference can be long, as in a tag with many attributes.
    start = max(0, Prefix.similarity(*found.first) - 40)
    got, expected = (_brief(text[start:].strip()) for text in found.first)
    state = "is unchanged" if step.final_html == step.initial_html else "differs"
    places = f" (the first of {len(found.excerpts)} places)" if found.excerpts[1:] else ""
    return f"The document {state}: expected “{expected}”, got “{got}”{places}"


def _answer(step: Step) -> Iterator[str]:
    stated = step.extra or {}
    if missing := stated.get("missing_answer"):
        yield f"The answer lacks {_brief(missing)}"
    elif (expected := stated.get("expected_answer")) is not None:
        got = f"“{_brief(step.answer)}”" if step.answer else "none"
        yield f"Answer: expected “{_brief(expected)}”, got {got}"


def _last_failed(calls: Numbered) -> Iterator[str]:
    if calls and (call := calls[number := max(calls)]).status in FAILED:
        message = f": {_brief(call.result, 120)}" if call.result else ""
        yield f"{_name(number, call)} failed{message}"


def _against_expected(step: Step, calls: Numbered, design: Design) -> list[str]:
    """Calls that took effect and fit no expected call, and expected calls that nothing fits."""
    judged = dict(enumerate(match(step, design).calls, 1))
    made = {id(found.aim) for found in judged.values() if found.verdict == "matched"}
    missing = _missing([e for e in step.expected_calls or () if compared(e.tool, design)], made)
    surplus = {n: c for n, c in calls.items() if judged[n].verdict == "wrong"}
    surplus = {n: c for n, c in surplus.items() if c.status not in FAILED}
    # Where arguments are not recorded, a call of the right tool may well be the expected one.
    unread = {call.tool for n, call in calls.items() if judged[n].verdict == "undetermined"}
    missing = [aim for aim in missing if aim.tool not in unread]

    # The closest pairs first, so that a call is set against the one that it was meant to be.
    pairs = [(n, aim) for n, aim in product(surplus, missing) if calls[n].tool == aim.tool]
    unlike = {}
    for number, aim in sorted(pairs, key=lambda p: len(differences(calls[p[0]].arguments, p[1]))):
        if number in surplus and aim in missing:
            missing.remove(aim)
            unlike[number] = _arguments(surplus.pop(number), aim)

    lines = [f"{_name(n, calls[n])} differs in {text}" for n, text in sorted(unlike.items())]
    if lines[_NAMED:]:
        lines[_NAMED:] = [f"In all, {len(lines)} calls differ"]
    if surplus:
        named = [f"call {n}, {_outline(call.tool, call.arguments)}" for n, call in surplus.items()]
        lines.append(f"Not expected: {_some(named)}")
    if missing:
        tools = {aim.tool for aim in missing}
        tried = {n: call for n, call in calls.items() if call.tool in tools}
        verb = "succeeded" if any(call.status in FAILED for call in tried.values()) else "made"
        named = [_outline(aim.tool, _wanted(aim)) for aim in missing]
        lines += [f"Expected, but never {verb}: {_some(named)}", *_last_failed(tried)]
    return lines


def _missing(expected: list[ExpectedCall], made: set[int]) -> list[ExpectedCall]:
    """For each edit, what is lacking of the route that is nearest to complete."""
    edits: dict[Any, dict[Any, list[ExpectedCall]]] = defaultdict(lambda: defaultdict(list))
    for aim in expected:
        route = edits[id(aim) if aim.edit is None else str(aim.edit)][aim.route]
        route += [] if id(aim) in made else [aim]
    return [aim for routes in edits.values() for aim in min(routes.values(), key=len)]


def _arguments(call: Call, aim: ExpectedCall) -> str:
    given = mask_nested(call.arguments) if isinstance(call.arguments, dict) else {}
    wanted, found = mask_nested(_wanted(aim)), []
    for name in map(mask, differences(call.arguments, aim)):
        leaves = _leaves(name, wanted.get(name, _ABSENT), given.get(name, _ABSENT))
        found += list(leaves) or [(False, f"{name}: a masked value")]
    # A tool often ignores a further field, so such fields are named only if nothing else differs.
    texts = [text for further, text in found if not further] or [text for _, text in found]
    # A plain argument, such as a cabin, is often why the items of a list differ, so it leads.
    return _some(sorted(texts, key=lambda text: "[" in text.partition(":")[0]))


def _leaves(path: str, wanted: Any, given: Any) -> Iterator[tuple[bool, str]]:
    """The innermost differences, each with whether it is only a field that was not asked for."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        for key in wanted | given:
            yield from _leaves(f"{path}.{key}", wanted.get(key, _ABSENT), given.get(key, _ABSENT))
    elif isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        for index, pair in enumerate(zip(wanted, given, strict=True)):
            yield from _leaves(f"{path}[{index}]", *pair)
    elif not allows([wanted], given):
        yield wanted is _ABSENT, f"{path}: expected {_value(wanted)}, got {_value(given)}"


def _wanted(aim: ExpectedCall) -> dict[str, Any]:
    return {name: allowed[0] for name, allowed in aim.arguments.items() if allowed}


def _name(number: int, call: Call) -> str:
    return f"Call {number} ({_brief(call.tool)})"


def _outline(tool: str, arguments: Any) -> str:
    """A tool with its first argument, which mostly names what it acts on."""
    values = list(mask_nested(arguments).values()) if isinstance(arguments, dict) else []
    shown = [*map(_value, values[:1]), *(["…"] if values[1:] else [])]
    return f"{_brief(tool)}({', '.join(shown)})"


def _value(value: Any) -> str:
    if value is _ABSENT:
        return "nothing"
    if isinstance(value, list) and len(as_text(value)) > 40:
        return f"{len(value)} item{'s' * (len(value) != 1)}"
    return f"“{_brief(value)}”" if isinstance(value, str) else _brief(value) or "null"


def _some(texts: list[str]) -> str:
    more = [f"and {len(texts) - _NAMED} more"] if texts[_NAMED:] else []
    return "; ".join(texts[:_NAMED] + more)


def _brief(value: Any, width: int = 80) -> str:
    """On one line, and masked before it is cut."""
    text = as_text(mask_nested(value)).replace("\n", " ")
    return text if len(text) <= width else text[: width - 1] + "…"
