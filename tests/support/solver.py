"""A scripted solver for editor tasks. It makes the expected calls, to show that they suffice."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from toolrig.editor.document import Area
from toolrig.editor.edits import Change
from toolrig.editor.expected import routes
from toolrig.editor.tasks import EditorTask
from toolstudy.trace import ExpectedCall

PREFERENCE = {"primitive": ("split", "primitive"), "macro": ("bulk", "macro", "split", "primitive")}


def solve(
    task: EditorTask, step: int, toolsets: Sequence[str], route: str = "primitive"
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The write calls that pass a step, in order. "macro" uses primitives where it has to."""
    state = task.start(step, toolsets)
    for _, group in groupby(state.goal.changes, lambda change: change.number):
        changes = list(group)
        for planned in changes:
            area = state.document[planned.edit.area]
            change = planned.within(area)
            offered = {call.route: call for call in routes(area, change, toolsets)}
            # A bulk call would also hit the matches that other edits have added.
            if planned is not changes[0] or len(area.find(change.edit.target)) != len(changes):
                offered.pop("bulk", None)
            call = next(offered[name] for name in PREFERENCE[route] if name in offered)
            arguments = _arguments(call, area, change)
            state.execute(call.tool, arguments)
            yield call.tool, arguments
            if call.route == "bulk":
                break


def _arguments(call: ExpectedCall, area: Area, change: Change) -> dict[str, Any]:
    edit = change.edit
    own = {"index": change.start, "start_index": change.start, "end_index": change.end}
    arguments = {}
    for name, allowed in call.arguments.items():
        if allowed:
            arguments[name] = own[name] if isinstance(allowed[0], dict) else allowed[0]
        elif name in ("find", "to"):
            text, start = (edit.target, change.start) if name == "find" else (edit.to, change.to)
            arguments[name] = text
            counter = "occurrence" if name == "find" else "to_occurrence"
            arguments[counter] = area.find(text).index(start) + 1
    return arguments
