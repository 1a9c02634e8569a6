"""The calls that make a task's edits, for each route that the tool sets offer.

An argument lists its allowed values, the most natural first. `{"min": a, "max": b}` allows every
index from a to b, and an empty list allows anything.
"""

from collections.abc import Collection, Sequence
from typing import Any

from toolrig.editor import split
from toolrig.editor.document import Area, Document
from toolrig.editor.edits import Change, insertion_point
from toolrig.editor.formats import DEFAULTS, PARAGRAPH_TYPES, STYLES
from toolstudy.trace import ExpectedCall

Arguments = dict[str, list[Any]]
Shape = tuple[str, Arguments]


def expected_calls(
    document: Document, changes: Sequence[Change], toolsets: Collection[str]
) -> list[ExpectedCall]:
    calls: list[ExpectedCall] = []
    for change in sorted(changes, key=lambda change: change.number):
        found = routes(document[change.edit.area], change, toolsets)
        # One bulk call covers all the matches of its edit.
        calls += [call for call in found if call.route != "bulk" or call not in calls]
    return calls


def routes(area: Area, change: Change, toolsets: Collection[str]) -> list[ExpectedCall]:
    """One call for each way to make a change, in the indices of `area`."""
    edit = change.edit
    shapes: dict[str, Shape | None] = {}
    if "split" in toolsets and edit.op == "format":
        shapes["split"] = _split(area, change)
    elif "primitives" in toolsets:
        shapes["primitive"] = _primitive(area, change)
    if "composite" in toolsets:
        shapes["macro"] = _macro(area, change)
    if "bulk" in toolsets and edit.occurrence == "all":
        shapes["bulk"] = _bulk(change)
    calls = []
    for route, shape in shapes.items():
        if shape is None:
            continue
        tool, arguments = shape
        if route != "split" or tool == split.REMOVAL:
            arguments["target_area"] = [edit.area]
        optional = {
            "target_area": edit.area == "body",
            "style": edit.op == "paragraph" and edit.style == "normal",
            # A longer text that is unique needs no occurrence either.
            "occurrence": not arguments.get("find") or len(area.find(edit.target)) == 1,
            "to_occurrence": True,
        }
        names = [name for name in arguments if optional.get(name)]
        calls.append(ExpectedCall(tool, arguments, names, change.number, route))
    return calls


def _between(start: int, end: int) -> list[Any]:
    return [{"min": start, "max": end}]


def _range(area: Area, change: Change) -> Arguments:
    """The target's range, or any range that reaches into the same paragraphs if that is enough."""
    if change.edit.op != "list" and change.edit.type not in PARAGRAPH_TYPES:
        return {"start_index": [change.start], "end_index": [change.end]}
    touched = area.touched(change.start, change.end)
    first, last = touched[0], touched[-1]
    return {
        "start_index": _between(first.start, first.end),
        "end_index": _between(last.start, min(last.end + 1, len(area.text))),
    }


def _format(change: Change) -> Arguments:
    kind, value = change.edit.type or "emphasis", change.edit.value
    same = ["none", DEFAULTS[kind]] if kind in DEFAULTS else []
    return {"format_type": [kind], "format_value": same if value in same else [value]}


def _split(area: Area, change: Change) -> Shape:
    edit, span = change.edit, _range(area, change)
    if edit.value == "none":
        return split.REMOVAL, span | {"format_type": [edit.type]}
    return split.endpoint(edit.area, edit.type, edit.value), span | {"format_value": [edit.value]}


def _primitive(area: Area, change: Change) -> Shape:
    edit, span = change.edit, _range(area, change)
    start, end, style = area.paragraph(change.start)
    value, side = [edit.value], {"side": [edit.side]}
    inside, beside = _between(start, end), {"index": _between(*area.block(start))} | side
    # A paragraph goes with the line break after it or with the one before it.
    starts, ends = [start, start - 1][: 1 + (start > 0)], [end + 1, end]
    if end == len(area.text):
        starts, ends = starts[::-1], [end]
    whole = {"start_index": starts, "end_index": ends}
    if edit.op == "move_paragraph":
        boundary = area.boundary(change.to, edit.side, style)
        points = [boundary, boundary - 1] if edit.side == "before" else [boundary - 1, boundary]
        return "move_text", whole | {"to_index": [p for p in points if 0 <= p <= len(area.text)]}
    shapes: dict[str, Shape] = {
        "replace": ("replace_text", span | {"new_text": value}),
        "set_area": ("replace_text", span | {"new_text": value}),
        "delete": ("delete_text", span),
        "insert": ("insert_text", {"index": [insertion_point(change)], "new_text": value}),
        "format": ("format_text", span | _format(change)),
        "emphasis": ("set_emphasis", span | {"emphasis": value}),
        "clear": ("clear_formatting", span),
        "heading": ("set_heading", {"index": inside, "level": value}),
        "list": ("set_list", span | {"list_type": value}),
        "paragraph": ("insert_paragraph", beside | {"new_text": value, "style": [edit.style]}),
        "delete_paragraph": ("delete_text", whole),
        "page_break": ("insert_page_break", beside),
        "remove_page_break": ("remove_page_break", {"index": inside}),
        "table": ("insert_table", beside | {"rows": value}),
        "row": ("insert_table_row", {"index": inside, "cells": value} | side),
        "delete_row": ("delete_table_row", {"index": inside}),
    }
    if edit.op == "set_area" and not area.text:
        return "insert_text", {"index": [0], "new_text": value}
    return shapes[edit.op]


def _macro(area: Area, change: Change) -> Shape | None:
    edit = change.edit
    value, side = [edit.value], {"side": [edit.side]}
    if edit.op == "set_area":
        return "set_header_footer", {"new_text": value}
    earlier = sum(start < change.start for start in area.find(edit.target))
    exact: Arguments = {"find": [edit.target], "occurrence": [earlier + 1]}
    # Any text in the paragraph finds it.
    loose: Arguments = {"find": [], "occurrence": []}
    if edit.op == "heading":
        return "restyle_paragraph", loose | {"style": [STYLES[edit.value]]}
    if edit.op == "list" and len(area.touched(change.start, change.end)) == 1:
        return "restyle_paragraph", loose | {"style": [edit.value.replace("none", "normal")]}
    found = loose if edit.type in PARAGRAPH_TYPES else exact
    shapes: dict[str, Shape] = {
        "replace": ("find_and_replace", exact | {"new_text": value}),
        "delete": ("find_and_delete", exact),
        "insert": ("find_and_insert", exact | side | {"new_text": value}),
        "format": ("find_and_format", found | _format(change)),
        "emphasis": ("find_and_emphasize", exact | {"emphasis": value}),
        "paragraph": ("add_paragraph", loose | side | {"new_text": value, "style": [edit.style]}),
        "delete_paragraph": ("delete_paragraph", loose),
        "delete_row": ("delete_paragraph", loose),
        "move_paragraph": ("move_paragraph", loose | side | {"to": [], "to_occurrence": []}),
        "row": ("add_table_row", loose | side | {"cells": value}),
    }
    return shapes.get(edit.op)


def _bulk(change: Change) -> Shape | None:
    edit = change.edit
    if edit.op in ("replace", "delete"):
        return "replace_all", {"find": [edit.target], "new_text": [edit.value or ""]}
    if edit.op in ("format", "emphasis"):
        return "format_all", {"find": [edit.target]} | _format(change)
    return None
