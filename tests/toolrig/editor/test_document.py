"""The document model: fair routes agree, spans survive, and the HTML shows every difference."""

import html5lib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.editing import after, call, editor

from toolrig.editor.render import html
from toolrig.world import Rejected
from toolstudy.scoring import html_distance

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
# Paragraphs start at 0, 3, 6 and 9; the text ends at 11.
BODY = "# Aa\nBb\n- Cc\n## Dd"
A, B, C, D = "<h1>Aa</h1>", "<p>Bb</p>", "<ul><li>Cc</li></ul>", "<h2>Dd</h2>"
RICH = "# One **two**\nthree *four five* six\n- seven\n- eight\n| a | b |\n| c | d |\n---\nnine"


def insert(index, text):
    return call("insert_text", index, new_text=text)


def replace(start, end, text):
    return call("replace_text", start, end, new_text=text)


def delete(start, end):
    return call("delete_text", start, end)


def move(start, end, to):
    return call("move_text", start, end, to_index=to)


ROUTES = {
    A + "<p>N</p>" + B + C + D: [
        [insert(2, "\nN")],
        [insert(3, "N\n")],
        [insert(2, "\n"), insert(3, "N")],
        [replace(0, 2, "Aa\nN")],
        [replace(0, 3, "Aa\nN\n")],
        [call("insert_paragraph", 4, side="before", new_text="N")],
    ],
    "<p>N</p>" + A + B + C + D: [
        [insert(0, "N\n")],
        [replace(0, 2, "N\nAa")],
        [call("add_paragraph", find="Aa", side="before", new_text="N")],
    ],
    A + B + "<ul><li>Cc</li><li>N</li></ul>" + D: [
        [insert(8, "\nN")],
        [insert(9, "N\n"), call("set_list", 9, 11, list_type="bullet")],
        [call("insert_paragraph", 6, side="after", new_text="N", style="bullet")],
    ],
    A + B + D: [[delete(6, 9)], [delete(5, 8)], [delete(6, 8), delete(6, 7)], [replace(6, 9, "")]],
    A + B + C: [
        [delete(8, 11)],
        [delete(9, 11), delete(8, 9)],
        [call("delete_paragraph", find="D")],
    ],
    "<h1>N</h1>" + B + C + D: [
        [replace(0, 2, "N")],
        [replace(0, 3, "N\n")],
        [replace(0, 11, "N\nBb\nCc\nDd")],
        [delete(0, 2), insert(0, "N")],
    ],
    A + D + B + C: [
        [move(9, 11, 3)],
        [move(8, 11, 2)],
        [move(3, 9, 11)],
        [call("move_paragraph", find="Dd", to="Bb", side="before")],
    ],
    "<h1>AaBb</h1>" + C + D: [[delete(2, 3)], [replace(2, 3, "")]],
    "<h1>A</h1><h1>a</h1>" + B + C + D: [[insert(1, "\n")]],
    "<p>b</p>" + C + D: [[delete(0, 4)], [delete(3, 4), delete(0, 3)]],
}


@pytest.mark.parametrize("expected", ROUTES)
def test_fair_routes_agree(expected):
    assert [after(BODY, *route) for route in ROUTES[expected]] == [expected] * len(ROUTES[expected])


def test_only_a_line_with_cells_continues_a_table():
    expected = "<table><tr><th>a</th><th>b</th></tr><tr><td>c</td><td>d</td></tr></table><p>e</p>"
    assert after("| a | b |", insert(3, "\nc\td\ne")) == expected


def test_new_text_takes_only_the_formats_it_is_surrounded_by():
    assert after("**ab**", insert(2, "y"), insert(1, "x")) == "<p><strong>axb</strong>y</p>"
    assert after("**ab**c", replace(1, 3, "x")) == "<p><strong>a</strong>x</p>"


def test_a_paragraph_format_takes_whole_paragraphs_and_no_neighbour():
    centre = {"format_type": "align", "format_value": "center"}
    expected = A + '<p class="align-center">Bb</p>' + C + D
    for start, end in ((3, 5), (2, 6), (4, 4), (5, 5)):
        assert after(BODY, call("format_text", start, end, **centre)) == expected
    left = call("format_text", 3, 4, format_type="align", format_value="left")
    assert after(BODY, call("format_text", 3, 5, **centre), left) == after(BODY)


@pytest.mark.parametrize("stray", [" ", "\n", "\t", "\f"])
@pytest.mark.parametrize("index", [0, 1, 2, 3, 4, 5, 6, 7])
def test_stray_white_space_is_a_difference_to_the_scorer(stray, index):
    body = "a **b**\n| c | d |"
    assert html_distance(after(body), after(body, insert(index, stray))) > 0


@seeded
@given(st.text("<>&\"'=/;#abp", min_size=1))
def test_text_stays_text(text):
    link = call("format_text", 0, len(text), format_type="link", format_value=f"https://{text}")
    page = after("x", replace(0, 1, text), link)
    [paragraph] = html5lib.parseFragment(page, namespaceHTMLElements=False)
    [anchor] = paragraph
    assert (anchor.attrib, anchor.text, len(anchor)) == ({"href": f"https://{text}"}, text, 0)


@seeded
@given(st.data())
def test_spans_survive_any_edits_and_rejected_calls_change_nothing(data):
    state = editor(RICH)
    first = state.initial["body"].chars
    for _ in range(8):
        before = state.document["body"]
        snapshot, text = list(before.chars), before.text
        a, b, c = (data.draw(st.integers(0, len(text) + 1)) for _ in range(3))
        new = data.draw(st.text("x😀 \n\t\f", max_size=4))
        options = [
            (insert(a, new), text[:a] + new + text[a:]),
            (delete(a, b), text[:a] + text[b:]),
            (replace(a, b, new), text[:a] + new + text[b:]),
            (call("replace_all", find="e", new_text=new), text.replace("e", new)),
            (move(a, b, c), None),
            (call("insert_paragraph", a, side="after", new_text=new), None),
            (call("insert_table_row", a, side="before", cells=[new, "y"]), None),
            (
                call("add_section", find="s", side="after", heading=new, level=1, paragraphs=[new]),
                None,
            ),
            (call("delete_table_row", a), None),
        ]
        made, expected = data.draw(st.sampled_from(options))
        try:
            state.execute(*made)
        except Rejected:
            assert state.document["body"].chars == snapshot
            continue
        area = state.document["body"]
        assert expected in (None, area.text)
        assert made[0] != "move_text" or sorted(area.text) == sorted(text)
        bold = {i for s in area.spans() if s.value == "bold" for i in range(s.start, s.end)}
        for index, char in enumerate(area.chars):
            if char.origin is not None and char.text != "\n":
                assert char[:2] == first[char.origin][:2]
                assert (index in bold) == (4 <= char.origin < 7)
        html(state.document)


@seeded
@given(st.lists(st.integers(0, 50), min_size=3, max_size=3, unique=True).map(sorted))
def test_order_and_splitting_of_formats_leave_no_trace(points):
    def red(start, end):
        return call("format_text", start, end, format_type="color", format_value="red")

    a, b, c = points
    large = call("format_text", a, b, format_type="size", format_value="large")
    assert after(RICH, red(a, c), large) == after(RICH, large, red(b, c), red(a, b))


@seeded
@given(
    st.lists(st.integers(0, 11), min_size=2, max_size=2, unique=True).map(sorted),
    st.text("xy ", min_size=1),
)
def test_replacing_equals_deleting_and_inserting(points, text):
    start, end = points
    stepwise = after(BODY, delete(start, end), insert(start, text))
    assert after(BODY, replace(start, end, text)) == stepwise
