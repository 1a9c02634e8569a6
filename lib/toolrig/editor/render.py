"""HTML for a document. Equal documents give equal HTML, whatever edits led to them."""

from collections.abc import Sequence
from html import escape
from itertools import groupby

from toolrig.editor.document import Area, Char, Document, Formats, Paragraph

_CONTAINERS = {"bullet": "ul", "numbered": "ol", "row": "table"}
_TAGS = {"normal": "p", "heading1": "h1", "heading2": "h2", "heading3": "h3"}
# HTML collapses white space, and so does the scorer. These stand-ins keep it a difference.
_STAND_INS = {"\t": "\N{EM SPACE}", "\f": "\N{SYMBOL FOR FORM FEED}"}


def html(document: Document) -> str:
    """The header, the body and the footer, one block a line. An empty area is left out."""
    return "\n".join(
        f"<{tag}>\n{_blocks(document[name])}\n</{tag}>"
        for name, tag in (("header", "header"), ("body", "main"), ("footer", "footer"))
        if document[name].text
    )


def _blocks(area: Area) -> str:
    lines = []
    for style, group in groupby(area.paragraphs(), lambda paragraph: paragraph.style):
        blocks = [_block(area, paragraph, number == 0) for number, paragraph in enumerate(group)]
        tag = _CONTAINERS.get(style)
        lines += [f"<{tag}>", *blocks, f"</{tag}>"] if tag else blocks
    return "\n".join(lines)


def _block(area: Area, paragraph: Paragraph, first: bool) -> str:
    start, end, style = paragraph
    if style == "page_break":
        return '<hr class="page-break">'
    classes = _classes(area.chars[end].formats)
    if style != "row":
        tag = _TAGS.get(style, "li")
        return f"<{tag}{classes}>{_inline(area.chars[start:end]) or '<br>'}</{tag}>"
    tag, cells = "th" if first else "td", []
    for cell in area.text[start:end].split("\t"):
        cells.append(f"<{tag}>{_inline(area.chars[start : start + len(cell)])}</{tag}>")
        start += len(cell) + 1
    return f"<tr{classes}>{''.join(cells)}</tr>"


def _inline(chars: Sequence[Char]) -> str:
    def shown(i: int) -> str:
        letter = chars[i].text
        if letter == " " and (i in (0, len(chars) - 1) or chars[i - 1].text == " "):
            return "&nbsp;"
        return _STAND_INS.get(letter) or escape(letter, quote=False)

    runs = groupby(range(len(chars)), lambda i: chars[i].formats)
    return "".join(_run("".join(map(shown, indices)), formats) for formats, indices in runs)


def _run(content: str, formats: Formats) -> str:
    if classes := _classes(formats):
        content = f"<span{classes}>{content}</span>"
    for emphasis, tag in (("italic", "em"), ("bold", "strong")):
        if emphasis in formats.get("emphasis", ""):
            content = f"<{tag}>{content}</{tag}>"
    if "link" in formats:
        content = f'<a href="{escape(formats["link"])}">{content}</a>'
    return content


def _classes(formats: Formats) -> str:
    names = sorted(f"{k}-{v}" for k, v in formats.items() if k not in ("style", "emphasis", "link"))
    return f' class="{" ".join(names)}"' if names else ""
