"""The edits that a task intends: checked, located in the starting document, and applied to it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from toolrig.editor import formats
from toolrig.editor.dispatch import check_text
from toolrig.editor.document import PAGE_BREAK, Area, Document
from toolrig.editor.macros import locate
from toolrig.editor.writes import row_text, table_text
from toolrig.world import Rejected, RigError

_Text = Annotated[str, msgspec.Meta(min_length=1)]
_Cells = Annotated[list[str], msgspec.Meta(min_length=1)]
# Each op's keys besides op, area, target and occurrence, and the type of its value.
_OPS: dict[str, tuple[str, Any]] = {
    "replace": ("value", str),
    "delete": ("", None),
    "insert": ("value side", _Text),
    "format": ("value type", str),
    "emphasis": ("value", Literal["bold", "italic", "bold_italic", "none"]),
    "clear": ("", None),
    "heading": ("value", Literal[0, 1, 2, 3]),
    "list": ("value", Literal["bullet", "numbered", "none"]),
    "paragraph": ("value side style", _Text),
    "delete_paragraph": ("", None),
    "move_paragraph": ("to side", None),
    "page_break": ("side", None),
    "remove_page_break": ("side", None),
    "table": ("value side", Annotated[list[_Cells], msgspec.Meta(min_length=1)]),
    "row": ("value side", _Cells),
    "delete_row": ("", None),
    "set_area": ("value", str),
}
_ADDING = ("paragraph", "page_break", "table", "row")
_REMOVING = ("delete_paragraph", "delete_row", "remove_page_break")
_REWRITING = ("replace", "delete", "set_area")


class Edit(msgspec.Struct, frozen=True):
    op: str
    target: str = ""
    occurrence: int | Literal["all"] | None = None
    area: Literal["body", "header", "footer"] = "body"
    value: Any = None
    type: str = ""
    side: Literal["before", "after"] = "after"
    style: str = "normal"
    to: str = ""


class Change(NamedTuple):
    """Edit `number` at one match of its target. `to` is where a move's anchor text starts."""

    number: int
    edit: Edit
    start: int
    end: int
    to: int = 0

    def within(self, area: Area) -> "Change":
        """The same change, at the indices its characters have after other changes."""
        if self.edit.op == "set_area":
            return self._replace(end=len(area.text))
        to = area.current(self.to) if self.edit.to else 0
        start, last = area.current(self.start), area.current(self.end - 1)
        return self._replace(start=start, end=last + 1, to=to)


@contextmanager
def place(where: str) -> Iterator[None]:
    """Report a fault in a scenario file with the place where it is."""
    try:
        yield
    except (RigError, Rejected, msgspec.ValidationError) as error:
        raise RigError(f"{where}: {error}") from error


def read_edit(table: dict[str, Any]) -> Edit:
    edit = msgspec.convert(table, Edit)
    if edit.op not in _OPS:
        raise RigError(f"unknown op {edit.op!r}; choose from {', '.join(_OPS)}")
    own, value_type = _OPS[edit.op]
    keys = [
        "op",
        "area",
        *([] if edit.op == "set_area" else ["target", "occurrence"]),
        *own.split(),
    ]
    if unknown := [key for key in table if key not in keys]:
        raise RigError(f"unknown key {unknown[0]!r}; {edit.op} takes {', '.join(keys)}")
    for key in ("target", "type", "to", "value"):
        if key in keys and (key not in table or (key != "value" and not table[key])):
            raise RigError(f"{edit.op} needs {key!r}; add it")
    with place("value"):
        msgspec.convert(edit.value, value_type)
    check_text("value", edit.value)
    if edit.style not in formats.STYLES:
        raise RigError(f"unknown style {edit.style!r}; choose from {', '.join(formats.STYLES)}")
    if edit.op == "set_area" and edit.area == "body":
        raise RigError('set_area needs area = "header" or "footer"')
    if edit.op == "format":
        if edit.type not in formats.TYPES:
            raise RigError(f"unknown type {edit.type!r}; choose from {', '.join(formats.TYPES)}")
        formats.check(edit.type, edit.value, large=False)
    return edit


def plan(document: Document, edits: Sequence[Edit]) -> list[Change]:
    """Locate the edits, and order them so that none destroys the target of a later one."""
    changes: list[Change] = []
    for number, edit in enumerate(edits, 1):
        with place(f"edit {number}"):
            changes += _locate(document[edit.area], number, edit)
    for one, other in combinations(changes, 2):
        if one.edit.area == other.edit.area and _clash(document[one.edit.area], one, other):
            raise RigError(
                f"edits {one.number} and {other.number} overlap; merge them or change a target"
            )
    return sorted(changes, key=_order)


def _locate(area: Area, number: int, edit: Edit) -> list[Change]:
    if edit.op == "set_area":
        return [Change(number, edit, 0, len(area.text))]
    if edit.occurrence == "all":
        starts = area.find(edit.target) or [locate(area, edit.target, None)]
    else:
        starts = [locate(area, edit.target, edit.occurrence)]
    if edit.op in (*_ADDING, *_REMOVING):  # Once a paragraph, however many matches it has.
        starts = list({area.paragraph(start).start: start for start in starts}.values())
    if edit.op == "remove_page_break":
        breaks = [_page_break(area, start, edit.side) for start in starts]
        return [Change(number, edit, at, at + 1) for at in breaks]
    if edit.op in ("row", "delete_row") and any(area.paragraph(s).style != "row" for s in starts):
        raise RigError(f"{edit.target!r} is not in a table; choose a text in the row")
    if edit.to and len(area.find(edit.to)) != 1:
        raise RigError(f"to = {edit.to!r} must occur exactly once; choose another text")
    to = area.text.find(edit.to)
    return [Change(number, edit, start, start + len(edit.target), to) for start in starts]


def _page_break(area: Area, index: int, side: str) -> int:
    boundary = area.boundary(index, side, "page_break")
    at = boundary if side == "after" else boundary - 2
    if not 0 <= at < len(area.text) or area.paragraph(at).style != "page_break":
        raise RigError(f"there is no page break {side} the target; check side and target")
    return at


def _clash(area: Area, one: Change, other: Change) -> bool:
    """Whether the result of two changes would depend on their order."""
    ops = {one.edit.op, other.edit.op}
    if ops == {"insert"}:
        return insertion_point(one) == insertion_point(other)
    if "move_paragraph" in ops and ops <= {"move_paragraph", *_ADDING}:
        anchors = {area.paragraph(c.to if c.edit.to else c.start) for c in (one, other)}
        return len(anchors) == 1 and one.edit.side == other.edit.side
    if not ops <= {"insert", *_REWRITING, *_REMOVING}:
        return False
    (a, b), (c, d) = (
        area.paragraph(change.start)[:2] if change.edit.op in _REMOVING else change[2:4]
        for change in (one, other)
    )
    return "set_area" in ops or (a < d and c < b)


def insertion_point(change: Change) -> int:
    return change.end if change.edit.side == "after" else change.start


def _order(change: Change) -> tuple[int, int]:
    op = change.edit.op
    phases = (("move_paragraph",), _ADDING, _REMOVING, ("insert",), _REWRITING)
    phase = next((number for number, ops in enumerate(phases, 1) if op in ops), 0)
    # What is added after one anchor ends up in the order given if the last is added first.
    backwards = op in _ADDING and change.edit.side == "after"
    return phase, -change.number if backwards else change.number


def apply(document: Document, changes: Sequence[Change]) -> Document:
    """The document after the changes, ready to start another step. No tool is involved."""
    result = {name: Area(area.chars) for name, area in document.items()}
    for change in changes:
        area = result[change.edit.area]
        with place(f"edit {change.number}"):
            _apply(area, change.within(area))
    return {name: area.restarted() for name, area in result.items()}


def _apply(area: Area, change: Change) -> None:
    _, edit, start, end, to = change
    match edit.op:
        case "replace" | "set_area":
            area.replace(start, end, edit.value)
        case "delete":
            area.delete(start, end)
        case "insert":
            area.insert(insertion_point(change), edit.value)
        case "format" | "emphasis":
            area.format(start, end, edit.type or "emphasis", edit.value)
        case "clear":
            area.clear(start, end)
        case "heading":
            area.format(start, start, "style", formats.STYLES[edit.value])
        case "list":
            area.format(start, end, "style", edit.value)
        case "paragraph" | "page_break":
            area.add_paragraphs(start, edit.side, edit.value or PAGE_BREAK, edit.style)
        case "table":
            area.add_paragraphs(start, edit.side, table_text(edit.value, len(edit.value[0])), "row")
        case "row":
            area.add_paragraphs(start, edit.side, row_text(area, start, edit.value), "row")
        case "move_paragraph":
            area.move_paragraphs(*area.paragraph(start)[:2], to, edit.side)
        case _:
            area.remove_paragraph(start)
