"""The document model: three areas of plain text, with the formatting kept beside the text.

Every character carries its formats, so they follow it through any edit, and a span is a run of
characters with one format. A paragraph's style and formats sit on the "\\n" that ends it. The last
paragraph has such a mark too, which is not part of the text.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from toolrig.editor.formats import DEFAULTS, LISTS, PARAGRAPH_TYPES
from toolrig.world import Rejected

AREAS = ("body", "header", "footer")
PAGE_BREAK = "\f"
Formats = Mapping[str, str]


class Char(NamedTuple):
    """A code point. `origin` is its index at the start of the step, or None if it is new."""

    text: str
    formats: Formats
    origin: int | None = None


class Paragraph(NamedTuple):
    """`end` is the index of the closing "\\n". Besides `STYLES` there are row and page_break."""

    start: int
    end: int
    style: str


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    value: str


def paragraph_mark(style: str) -> Char:
    return Char("\n", {} if style == "normal" else {"style": style})


def _shared(chars: Sequence[Char]) -> Formats:
    """The inline formats that all the characters have."""
    first, *others = [char.formats for char in chars if char.text != "\n"] or [{}]
    return {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}


class Area:
    """The body, the header or the footer. Callers check that indices lie within the text."""

    def __init__(self, chars: Iterable[Char] = ()) -> None:
        self.chars = list(chars)
        self._splice(0, 0, [])

    def _splice(self, start: int, end: int, chars: Sequence[Char]) -> None:
        self.chars[start:end] = chars
        self.chars = self.chars or [paragraph_mark("normal")]
        self.text = "".join([char.text for char in self.chars[:-1]])

    def _set(self, index: int, formats: Formats) -> None:
        self.chars[index] = self.chars[index]._replace(formats=formats)

    def restarted(self) -> "Area":
        """A copy for a new step, in which each character's origin is its present index."""
        return Area(Char(char.text, char.formats, i) for i, char in enumerate(self.chars))

    def find(self, text: str) -> list[int]:
        """Where each exact match starts, from the left and without overlaps."""
        return [match.start() for match in re.finditer(re.escape(text), self.text)]

    def paragraph(self, index: int) -> Paragraph:
        start = self.text.rfind("\n", 0, index) + 1
        end = self.text.find("\n", index)
        end = len(self.text) if end < 0 else end
        if self.text[start:end] == PAGE_BREAK:
            return Paragraph(start, end, "page_break")
        return Paragraph(start, end, self.chars[end].formats.get("style", "normal"))

    def paragraphs(self) -> Iterator[Paragraph]:
        yield (paragraph := self.paragraph(0))
        while paragraph.end < len(self.text):
            yield (paragraph := self.paragraph(paragraph.end + 1))

    def touched(self, start: int, end: int) -> list[Paragraph]:
        """The paragraphs that a range reaches into; a "\\n" at either end does not count."""
        inside = [p for p in self.paragraphs() if p.start < end and start < max(p.end, p.start + 1)]
        return inside or [self.paragraph(start)]

    def block(self, index: int) -> tuple[int, int]:
        """The range of the table at an index, or else of the paragraph."""
        start, end, style = self.paragraph(index)
        if style == "row":
            while start > 0 and (above := self.paragraph(start - 1)).style == "row":
                start = above.start
            while end < len(self.text) and (below := self.paragraph(end + 1)).style == "row":
                end = below.end
        return start, end

    def boundary(self, index: int, side: str, style: str) -> int:
        """Where a paragraph goes that is put beside the one at `index`. Only rows enter tables."""
        start, end = self.paragraph(index)[:2] if style == "row" else self.block(index)
        return start if side == "before" else end + 1

    def spans(self) -> list[Span]:
        """The longest runs of each format, in order. A paragraph format spans its paragraph."""
        spans = []
        for start, end, _ in self.paragraphs():
            whole = self.chars[end].formats
            spans += [Span(start, end, kind, whole[kind]) for kind in whole if kind != "style"]
            chars = self.chars[start:end]
            for kind in {kind for char in chars for kind in char.formats}:
                at = start
                for value, run in groupby([char.formats.get(kind) for char in chars]):
                    length = len(list(run))
                    if value is not None:
                        spans.append(Span(at, at + length, kind, value))
                    at += length
        return sorted(spans)

    def origin(self, index: int, *, closing: bool = False) -> int | None:
        """A position as it was at the start of the step; None inside new text.

        A position lies between two characters, which may have been apart at first. It goes with
        the one after it, or with the one before it if it is `closing` a range.
        """
        before = self.chars[index - 1].origin if index else -1
        options = [self.chars[index].origin, None if before is None else before + 1]
        known = [option for option in options if option is not None]
        return known[-1 if closing else 0] if known else None

    def current(self, origin: int) -> int:
        """The present index of a character that is still there from the start of the step."""
        return [char.origin for char in self.chars].index(origin)

    def format(self, start: int, end: int, kind: str, value: str) -> None:
        """Set one format, the emphasis or the paragraph style. "none" removes it."""
        if kind in PARAGRAPH_TYPES or kind == "style":
            touched = self.touched(start, end)
            if kind == "style" and any(p.style == "row" for p in touched):
                raise Rejected("a table row cannot be a heading, a list item or normal text")
            indices = [p.end for p in touched if p.style != "page_break"]
        else:
            indices = [i for i in range(start, end) if self.text[i] not in "\n\f"]
        added = {} if value in ("none", DEFAULTS.get(kind)) else {kind: value}
        for i in indices:
            self._set(i, {k: v for k, v in self.chars[i].formats.items() if k != kind} | added)

    def clear(self, start: int, end: int) -> None:
        """Remove the inline formats and the emphasis."""
        for i in range(start, end):
            if self.text[i] != "\n":
                self._set(i, {})

    def insert(self, index: int, text: str, formats: Formats | None = None) -> None:
        """Insert text, by default with the formats that the characters on both sides share."""
        if formats is None:
            start, end, _ = self.paragraph(index)
            formats = _shared(self.chars[index - 1 : index + 1]) if start < index < end else {}
        self.paste(index, [Char(letter, {} if letter == "\n" else formats) for letter in text])

    def paste(self, index: int, chars: Sequence[Char]) -> None:
        """Insert characters as they are. A "\\n" among them splits the paragraph.

        The parts that hold the old text keep its style and formats. The other parts are normal
        text, unless they continue a list, or continue a table and have cells.
        """
        start, end, style = self.paragraph(index)
        old = self.chars[end].formats
        self._splice(index, index, chars)
        marks = [index + i for i, char in enumerate(chars) if char.text == "\n"]
        marks.append(end + len(chars))
        heirs = {marks[0]} if start < index or index == end else set()
        if index < end:
            heirs.add(marks[-1])
        for mark in marks:
            has_cells = "\t" in self.text[self.paragraph(mark).start : mark]
            continues = style in LISTS or (style == "row" and has_cells)
            fresh = paragraph_mark(style if continues else "normal").formats
            self._set(mark, old if mark in heirs else fresh)

    def delete(self, start: int, end: int) -> None:
        """Delete a range. Joined paragraphs take the style of the first whose text survives."""
        first, last = self.paragraph(start), self.paragraph(end)
        if first.start < start or last.start < end == last.end:
            self._set(last.end, self.chars[first.end].formats)
        self._splice(start, end, [])

    def replace(self, start: int, end: int, text: str) -> None:
        """Put text in place of a range, with the formats that all of the range has.

        Line breaks that both texts have stay where they are, and with them the paragraph styles:
        all of them if the counts agree, otherwise those at the two ends.
        """
        old = self.text[start:end]
        if "\n" in old and old.count("\n") == text.count("\n"):
            for was, line in zip(old.split("\n"), text.split("\n"), strict=True):
                self.replace(start, start + len(was), line)
                start += len(line) + 1
            return
        while text[-1:] == "\n" == self.text[start:end][-1:]:
            end, text = end - 1, text[:-1]
        while text[:1] == "\n" == self.text[start:end][:1]:
            start, text = start + 1, text[1:]
        old = self.text[start:end]
        formats = _shared(self.chars[start:end]) if old else None
        if old and text.endswith("\n" + old):  # This only puts paragraphs in front.
            self.insert(start, text.removesuffix(old))
            return
        self.delete(start, end)
        self.insert(start, text, formats)

    def add_paragraphs(self, index: int, side: str, text: str, style: str) -> tuple[int, int]:
        """Add each line of `text` beside the paragraph at `index`, and return the new range."""
        mark = paragraph_mark(style)
        chars = [mark if letter == "\n" else Char(letter, {}) for letter in text + "\n"]
        if self.text:
            start = end = self.boundary(index, side, style)
        else:  # An empty area has no paragraph to stand beside.
            start, end = 0, 1
        self._splice(start, end, chars)
        return start, start + len(text)

    def remove_paragraph(self, index: int) -> None:
        start, end, _ = self.paragraph(index)
        self._splice(start, end + 1, [])

    def move_paragraphs(self, start: int, end: int, index: int, side: str) -> tuple[int, int]:
        """Move the paragraphs from `start` to the mark at `end` beside the one at `index`."""
        chars = self.chars[start : end + 1]
        to = self.boundary(index, side, self.paragraph(start).style)
        if start <= to <= end + 1:
            return start, end
        self._splice(start, end + 1, [])
        to -= len(chars) if to > start else 0
        self._splice(to, to, chars)
        return to, to + end - start


Document = dict[str, Area]
