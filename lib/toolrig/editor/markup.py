"""The markup in which scenario files give their documents: one line a paragraph."""

import re

from toolrig.editor.document import PAGE_BREAK, Area, Char, paragraph_mark
from toolrig.editor.formats import STYLES

_PREFIX = re.compile(r"(#{1,3}|-|\d+\.) ")
_EMPHASIS = re.compile(r"(\*{1,3})([^*\s](?:[^*\t]*[^*\s])?)\1")
_BY_STARS = {"*": "italic", "**": "bold", "***": "bold_italic"}


def parse(markup: str) -> Area:
    chars: list[Char] = []
    for line in filter(None, map(str.strip, markup.split("\n"))):
        style, text = _paragraph(line)
        chars += [*_inline(text), paragraph_mark(style)]
    return Area(chars).restarted()


def _paragraph(line: str) -> tuple[str, str]:
    if line == "---":
        return "normal", PAGE_BREAK
    if line.startswith("|") and line.endswith("|"):
        return "row", "\t".join(cell.strip() for cell in line[1:-1].split("|"))
    if not (prefix := _PREFIX.match(line)):
        return "normal", line
    sign, text = prefix[1], line[prefix.end() :]
    if sign.startswith("#"):
        return STYLES[len(sign)], text
    return "bullet" if sign == "-" else "numbered", text


def _inline(text: str) -> list[Char]:
    chars: list[Char] = []
    done = 0
    for match in _EMPHASIS.finditer(text):
        chars += [Char(letter, {}) for letter in text[done : match.start()]]
        chars += [Char(letter, {"emphasis": _BY_STARS[match[1]]}) for letter in match[2]]
        done = match.end()
    return chars + [Char(letter, {}) for letter in text[done:]]
