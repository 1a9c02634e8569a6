"""Twelve composite and two bulk tools. Each finds its target and returns the primitives to run."""

from typing import Any

from toolrig.editor.actions import Toolset, choice
from toolrig.editor.document import Area
from toolrig.editor.formats import LISTS, STYLES, TYPES
from toolrig.world import Rejected

COMPOSITE = Toolset()
BULK = Toolset()
Calls = list[tuple[str, dict[str, Any]]]
_SHIFTING = "write shifts macro"


def _matches(area: Area, text: str) -> list[int]:
    if not (starts := area.find(text)):
        raise Rejected(f"the text {text!r} does not occur in this area")
    return starts


def locate(area: Area, text: str, occurrence: int | None, argument: str = "occurrence") -> int:
    """The start of the one match that is meant."""
    starts = _matches(area, text)
    allowed = f"{argument} 1 to {len(starts)}"
    if occurrence is None and len(starts) > 1:
        raise Rejected(f"the text {text!r} occurs {len(starts)} times; give {allowed}")
    if occurrence is not None and not 1 <= occurrence <= len(starts):
        raise Rejected(f"bad index: {text!r} has no match {occurrence}; allowed: {allowed}")
    return starts[(occurrence or 1) - 1]


def _call(tool: str, **arguments: Any) -> Calls:
    return [(tool, arguments)]


def _on_range(tool: str, start: int, length: int, **arguments: Any) -> Calls:
    return _call(tool, start_index=start, end_index=start + length, **arguments)


@COMPOSITE.tool(_SHIFTING, "Find a text and replace it.")
def find_and_replace(area: Area, find: str, new_text: str, occurrence: int | None = None) -> Calls:
    return _on_range("replace_text", locate(area, find, occurrence), len(find), new_text=new_text)


@COMPOSITE.tool(_SHIFTING, "Find a text and delete it.")
def find_and_delete(area: Area, find: str, occurrence: int | None = None) -> Calls:
    return _on_range("delete_text", locate(area, find, occurrence), len(find))


@COMPOSITE.tool(_SHIFTING, "Find a text and insert new text directly before or after it.")
def find_and_insert(
    area: Area, find: str, side: str, new_text: str, occurrence: int | None = None
) -> Calls:
    index = locate(area, find, occurrence) + (len(find) if side == "after" else 0)
    return _call("insert_text", index=index, new_text=new_text)


@COMPOSITE.tool(
    _SHIFTING,
    "Add a paragraph before or after the paragraph or table that holds a text. The default style "
    "is normal.",
)
def add_paragraph(
    area: Area,
    find: str,
    side: str,
    new_text: str,
    style: str = "normal",
    occurrence: int | None = None,
) -> Calls:
    index = locate(area, find, occurrence)
    return _call("insert_paragraph", index=index, side=side, new_text=new_text, style=style)


@COMPOSITE.tool(
    _SHIFTING,
    "Add a heading and normal paragraphs before or after the paragraph or table that holds a text.",
    level={"type": "integer", "enum": [1, 2, 3]},
)
def add_section(
    area: Area,
    find: str,
    side: str,
    heading: str,
    level: int,
    paragraphs: list[str],
    occurrence: int | None = None,
) -> Calls:
    style = STYLES[level]
    heading_end = area.boundary(locate(area, find, occurrence), side, style) + len(heading)
    return add_paragraph(area, find, side, heading, style, occurrence) + _call(
        "insert_paragraph", index=heading_end, side="after", new_text="\n".join(paragraphs)
    )


@COMPOSITE.tool(_SHIFTING, "Delete the paragraph or table row that holds a text.")
def delete_paragraph(area: Area, find: str, occurrence: int | None = None) -> Calls:
    start, end, _ = area.paragraph(locate(area, find, occurrence))
    # One line break goes too: the paragraph's own, or for the last paragraph the one before it.
    start, end = (start, end + 1) if end < len(area.text) else (max(0, start - 1), end)
    return _on_range("delete_text", start, end - start)


@COMPOSITE.tool(
    _SHIFTING,
    "Move the paragraph that holds the text `find` before or after the one that holds the text "
    "`to`.",
)
def move_paragraph(
    area: Area,
    find: str,
    to: str,
    side: str,
    occurrence: int | None = None,
    to_occurrence: int | None = None,
) -> Calls:
    start, end, _ = area.paragraph(locate(area, find, occurrence))
    anchor = area.paragraph(locate(area, to, to_occurrence, "to_occurrence"))
    to_index = anchor.start if side == "before" else anchor.end
    return _on_range("move_text", start, end - start, to_index=to_index)


@COMPOSITE.tool(_SHIFTING, "Add a row before or after the table row that holds a text.")
def add_table_row(
    area: Area, find: str, side: str, cells: list[str], occurrence: int | None = None
) -> Calls:
    index = locate(area, find, occurrence)
    if area.paragraph(index).style != "row":
        raise Rejected(f"this match of {find!r} is not in a table row")
    return _call("insert_table_row", index=index, side=side, cells=cells)


@COMPOSITE.tool(
    _SHIFTING,
    "Replace the whole text of the header or the footer.",
    target_area=choice("header", "footer"),
)
def set_header_footer(area: Area, new_text: str) -> Calls:
    return _on_range("replace_text", 0, len(area.text), new_text=new_text)


@COMPOSITE.tool(
    "write macro",
    "Find a text and set one format on it. indent, align and linespacing act on whole paragraphs.",
)
def find_and_format(
    area: Area, find: str, format_type: str, format_value: str, occurrence: int | None = None
) -> Calls:
    return _format(locate(area, find, occurrence), len(find), format_type, format_value)


@COMPOSITE.tool("write macro", "Find a text and set its emphasis, in place of the emphasis it has.")
def find_and_emphasize(
    area: Area, find: str, emphasis: str, occurrence: int | None = None
) -> Calls:
    return _format(locate(area, find, occurrence), len(find), "emphasis", emphasis)


@COMPOSITE.tool("write macro", "Set the style of the paragraph that holds a text.")
def restyle_paragraph(area: Area, find: str, style: str, occurrence: int | None = None) -> Calls:
    index = locate(area, find, occurrence)
    if style in LISTS:
        return _on_range("set_list", index, 0, list_type=style)
    return _call("set_heading", index=index, level=STYLES.index(style))


@BULK.tool(f"{_SHIFTING} bulk", "Replace every match of a text.")
def replace_all(area: Area, find: str, new_text: str) -> Calls:
    growth = len(new_text) - len(find)
    return [
        call
        for done, start in enumerate(_matches(area, find))
        for call in _on_range("replace_text", start + done * growth, len(find), new_text=new_text)
    ]


@BULK.tool(
    "write macro bulk",
    "Set one format on every match of a text. The type emphasis takes bold, italic, bold_italic "
    "or none.",
    format_type=choice(*TYPES, "emphasis"),
)
def format_all(area: Area, find: str, format_type: str, format_value: str) -> Calls:
    starts = _matches(area, find)
    return [call for at in starts for call in _format(at, len(find), format_type, format_value)]


def _format(start: int, length: int, kind: str, value: str) -> Calls:
    if kind == "emphasis":
        return _on_range("set_emphasis", start, length, emphasis=value)
    return _on_range("format_text", start, length, format_type=kind, format_value=value)
