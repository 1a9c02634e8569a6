"""The normaliser against an independent parser and an independent walk over its tree."""

import re

from bs4 import BeautifulSoup, Comment, Tag
from hypothesis import given, settings
from hypothesis import strategies as st

from toolstudy.normalising import normalise

BLOCKS = ["p", "div", "ul", "li", "h1", "blockquote"]
INLINE = ["b", "i", "span", "a"]
PIECES = [
    *(f"<{name}>" for name in BLOCKS + INLINE),
    *(f"</{name}>" for name in BLOCKS + INLINE),
    *("<a title='>' href=x>", "<B ID=1>", "<br>", "<!-- c -->", "<table><tr><td>x<td>y</table>"),
    *("a", "B", " ", "\n", "&amp;", "&lt;b&gt;", "&nbsp;", "&auml;"),
]
soups = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def html5lib_body(html):
    return BeautifulSoup("<!DOCTYPE html><body>" + html, "html5lib").body


def written(node):
    if not isinstance(node, Tag):
        return "" if isinstance(node, Comment) else node.replace("&", "&amp;").replace("<", "&lt;")
    attributes = "".join(f' {name}="{value}"' for name, value in sorted(node.attrs.items()))
    inside = "".join(map(written, node.children))
    return "<br>" if node.name == "br" else f"<{node.name}{attributes}>{inside}</{node.name}>"


@settings(max_examples=400)
@given(soups)
def test_agrees_with_html5lib(html):
    text = re.sub("[ \n]+", " ", "".join(map(written, html5lib_body(html).children)))
    block = "|".join([*BLOCKS, "table", "tbody", "tr", "td"])
    assert normalise(html) == re.sub(f" ?(</?(?:{block})>) ?", r"\1", text).strip(" ")


@given(soups)
def test_the_two_normalizers_agree_once_the_markup_is_repaired(html):
    assert normalise(html5lib_body(html).decode_contents(), "bs4") == normalise(html)


@given(soups, soups)
def test_a_changed_letter_is_never_hidden(before, after):
    assert normalise(f"{before}x{after}") != normalise(f"{before}y{after}")


@given(st.text("<>/=\"' !-?&;abdtp\0\n", max_size=30), st.sampled_from(["lexbor", "bs4"]))
def test_any_text_has_a_normal_form(html, normalizer):
    assert normalise("z" + html, normalizer).startswith("z")
