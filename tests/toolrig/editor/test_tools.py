import json

import fastjsonschema
import pytest
from support.editing import MACROS, SPLIT, after, call, editor

from toolrig.editor import formats, split, tools
from toolrig.editor.render import html
from toolrig.world import Rejected, RigError

# Paragraphs start at 0, 3, 9, 13 and 17.
BODY = "# Hi\nab **ab**\n| k | v |\n| x | y |\n---"
HEAD, TEXT = "<h1>Hi</h1>", "<p>ab <strong>ab</strong></p>"
ROW, BREAK = "<tr><td>x</td><td>y</td></tr>", '<hr class="page-break">'
NEW_ROW = "<tr><td>1</td><td>2</td></tr>"
RED = {"format_type": "color", "format_value": "red"}
RED_AB = '<span class="color-red">ab</span>'

# A call, a piece of the HTML before it, and what that piece becomes.
WRITES = [
    (call("insert_text", 1, new_text="😀"), "Hi", "H😀i"),
    (call("delete_text", 3, 6), "<p>ab ", "<p>"),
    (call("replace_text", 6, 8, new_text="c"), "<strong>ab", "<strong>c"),
    (
        call("move_text", 6, 8, to_index=1),
        HEAD + TEXT,
        "<h1>H<strong>ab</strong>i</h1><p>ab&nbsp;</p>",
    ),
    (call("insert_paragraph", 9, side="after", new_text="N"), BREAK, "<p>N</p>" + BREAK),
    (
        call("insert_table", 0, side="after", rows=[["q"]]),
        HEAD,
        HEAD + "<table><tr><th>q</th></tr></table>",
    ),
    (call("insert_table_row", 14, side="before", cells=["1", "2"]), ROW, NEW_ROW + ROW),
    (call("delete_table_row", 16), ROW, ""),
    (call("set_table_cell", 13, column=2, new_text="z"), ">y<", ">z<"),
    (call("insert_page_break", 4, side="before"), TEXT, BREAK + TEXT),
    (call("remove_page_break", 17), BREAK, ""),
    (call("format_text", 3, 5, **RED), "<p>ab", "<p>" + RED_AB),
    (call("set_emphasis", 6, 8, emphasis="italic"), "strong", "em"),
    (call("clear_formatting", 0, 9), TEXT, "<p>ab ab</p>"),
    (call("set_heading", 2, level=3), "h1", "h3"),
    (call("set_list", 0, 3, list_type="numbered"), HEAD, "<ol><li>Hi</li></ol>"),
    (call("find_and_replace", find="ab", occurrence=2, new_text="c"), "<strong>ab", "<strong>c"),
    (call("find_and_delete", find="ab "), "<p>ab ", "<p>"),
    (call("find_and_insert", find="Hi", side="after", new_text="!"), "Hi", "Hi!"),
    (call("add_paragraph", find="x", side="before", new_text="N"), TEXT, TEXT + "<p>N</p>"),
    (
        call("add_section", find="k", side="after", heading="S", level=2, paragraphs=["A", "B"]),
        BREAK,
        "<h2>S</h2><p>A</p><p>B</p>" + BREAK,
    ),
    (call("delete_paragraph", find="Hi"), HEAD, ""),
    (call("move_paragraph", find="Hi", to="b a", side="after"), HEAD + TEXT, TEXT + HEAD),
    (call("add_table_row", find="y", side="after", cells=["1", "2"]), ROW, ROW + NEW_ROW),
    (
        call("set_header_footer", target_area="footer", new_text="F"),
        BREAK,
        BREAK + "<footer><p>F</p></footer>",
    ),
    (call("find_and_format", find="ab", occurrence=1, **RED), "<p>ab", "<p>" + RED_AB),
    (
        call("find_and_emphasize", find="Hi", emphasis="bold_italic"),
        "Hi",
        "<strong><em>Hi</em></strong>",
    ),
    (call("restyle_paragraph", find="i", style="bullet"), HEAD, "<ul><li>Hi</li></ul>"),
    (call("replace_all", find="ab", new_text="abab"), TEXT, "<p>abab <strong>abab</strong></p>"),
    (call("format_all", find="ab", **RED), TEXT, f"<p>{RED_AB} <strong>{RED_AB}</strong></p>"),
]
READS = [
    (
        call("get_document_context"),
        'body: 18 characters\n0 heading1 "Hi"\n3 normal "ab ab"\n9 row "k\\tv"\n13 row "x\\ty"\n'
        '17 page_break "\\f"\nbody formatting:\n6-8 emphasis=bold "ab"\n'
        'header: 1 characters\n0 normal "Ü"\nfooter: 0 characters',
    ),
    (call("read_range", 1, 5), '{"range": [1, 5], "text": "i\\nab"}'),
    (
        call("find_text", find="Ü", target_area="header"),
        'matches: 1\noccurrence 1: start_index 0, end_index 1, in "Ü"',
    ),
    (
        call("get_outline"),
        'entries: 3\n0-2 heading1 "Hi"\n9-16 table "k\\tv"\n17-18 page_break "\\f"',
    ),
    (call("get_formatting", 7, 9), 'formatted ranges: 1\n6-8 emphasis=bold "ab"'),
    (call("get_formatting", 0, 6), "formatted ranges: 0"),
]


def validator(tool):
    draft = {"$schema": "http://json-schema.org/draft-04/schema#"}
    return fastjsonschema.compile(tool.parameters | draft)


def test_tool_counts():
    sets = ["primitives", "composite", "bulk", "split", "irrelevant"]
    assert [len(tools([name])) for name in sets] == [21, 12, 2, 46, 45]
    assert len(tools(SPLIT)) == len(tools([*MACROS, "irrelevant"])) == 80
    with pytest.raises(RigError, match="choose from primitives"):
        tools(["primitive"])


def test_the_examples_cover_every_tool_and_fit_its_schema():
    validators = {tool.name: validator(tool) for tool in tools(MACROS)}
    examples = [example[0] for example in WRITES + READS]
    assert {name for name, _ in examples} == set(validators)
    for name, arguments in examples:
        validators[name](arguments)


@pytest.mark.parametrize(("made", "old", "new"), WRITES, ids=[row[0][0] for row in WRITES])
def test_write(made, old, new):
    assert after(BODY, made) == after(BODY).replace(old, new) != after(BODY)
    state = editor(BODY)
    assert json.loads(state.execute(*made).result)["status"] == "ok"
    moved = any(state.document[name].text != area.text for name, area in state.initial.items())
    assert moved == next("shifts" in tool.roles for tool in state.tools if tool.name == made[0])


@pytest.mark.parametrize(("made", "result"), READS)
def test_read(made, result):
    assert editor(BODY, header="Ü").execute(*made).result == result


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (call("insert_text", 19, new_text="x"), "bad index: index 19 .* allowed: 0 to 18"),
        (call("read_range", -1, 2), "bad index: start_index -1"),
        (call("delete_text", 2, 1), "bad index: start_index is greater"),
        (call("format_text", 2, 2, **RED), "bad index: the range 2-2 is empty"),
        (call("format_text", 0, 2, **RED | {"format_value": "gold"}), "invalid value: .*yellow"),
        (call("format_all", find="a", format_type="emphasis", format_value="red"), "invalid value"),
        (
            call("format_text", 0, 2, format_type="link", format_value="javascript:x"),
            "invalid value",
        ),
        (call("move_text", 0, 4, to_index=2), "bad index: to_index 2"),
        (call("insert_text", 0, new_text="a\r\n"), r"bad arguments: new_text holds U\+000D"),
        (
            call("insert_table", 0, side="after", rows=[["\ud800"]]),
            r"bad arguments: rows holds U\+D800",
        ),
        (call("insert_table_row", 9, side="after", cells=["1"]), "bad arguments: .* 2 columns"),
        (call("set_table_cell", 9, column=3, new_text=""), "bad index: .* 1 to 2"),
        (call("set_table_cell", 9, column=1, new_text="a\tb"), "bad arguments: a cell"),
        (call("delete_table_row", 0), "bad index: 0 is not in a table row"),
        (call("remove_page_break", 16), "bad index: 16 is not at a page break"),
        (call("set_list", 0, 12, list_type="bullet"), "a table row cannot"),
        (
            call("find_and_delete", find="ab"),
            "the text 'ab' occurs 2 times; give occurrence 1 to 2",
        ),
        (call("find_and_delete", find="ab", occurrence=3), "bad index: .* 1 to 2"),
        (call("replace_all", find="AB", new_text=""), "the text 'AB' does not occur"),
    ],
)
def test_rejection(made, message):
    state = editor(BODY)
    with pytest.raises(Rejected, match=f"^{message}"):
        state.execute(*made)
    assert html(state.document) == html(state.initial)


def test_each_split_endpoint_does_what_format_text_does():
    validators = {tool.name: validator(tool) for tool in tools(["split"])}
    choices = [(kind, value) for kind in formats.VALUES for value in formats.VALUES[kind]]
    used = {split.REMOVAL}
    for area in ("body", "header", "footer"):
        for kind, value in [*choices, ("link", "https://example.org")]:
            one, other = (editor("ab", sets, header="cd", footer="ef") for sets in (SPLIT, MACROS))
            name, arguments = call(split.endpoint(area, kind, value), 0, 1, format_value=value)
            one.execute(name, validators[name](arguments))
            where = {"format_type": kind, "target_area": area}
            other.execute("format_text", arguments | where)
            assert html(one.document) == html(other.document)
            one.execute(*call(split.REMOVAL, 0, 1, **where))
            assert html(one.document) == html(one.initial)
            used.add(name)
    assert used == set(validators)


def test_large_enums_show_and_accept_near_synonyms():
    for sets in (MACROS, ["split"]):
        for toolsets, shown in ((sets, False), ([*sets, "large_enums"], True)):
            schemas = [json.dumps(tool.parameters) for tool in tools(toolsets)]
            assert {"gold" in schema for schema in schemas if "yellow" in schema} == {shown}
    for kind in formats.VALUES:
        assert 3 <= len(set(formats.values(kind, True))) / len(formats.values(kind, False)) <= 4
    gold = call("apply_body_highlight", 0, 1, format_value="gold")
    assert after("a", gold, toolsets=SPLIT) == '<p><span class="highlight-gold">a</span></p>'


def test_irrelevant_tools_work_and_leave_the_document_alone():
    state = editor(BODY, ["irrelevant"])
    for tool in state.tools:
        names = tool.parameters["required"]
        arguments = {name: "2024-02-29" if name.endswith("date") else 2 for name in names}
        assert "result" in json.loads(state.execute(tool.name, validator(tool)(arguments)).result)
        assert not tool.roles
    assert state.document == state.initial
    assert state.execute("metres_to_feet", {"metres": 3.048}).result == '{"result": 10.0}'
    assert state.execute("percent_change", {"new": 3, "old": 2}).result == '{"result": 50.0}'
    for bad in (call("square_root", value=-1), call("calendar_week", date="May")):
        with pytest.raises(Rejected, match="bad arguments"):
            state.execute(*bad)


def test_indices_are_restated_in_the_starting_document():
    state = editor("one two one")
    assert state.execute(*call("insert_text", 0, new_text="one ")).resolved == {"index": 0}
    outcome = state.execute(*call("delete_text", 8, 12))
    assert outcome.resolved == {"start_index": 4, "end_index": 8, "text": "two "}
    outcome = state.execute(*call("set_emphasis", 1, 8, emphasis="bold"))
    assert outcome.resolved == {"start_index": None, "end_index": 4, "text": "ne one "}
    outcome = state.execute(*call("find_and_delete", find="one", occurrence=3))
    assert outcome.resolved == {"occurrence": 2}
    [inner] = outcome.children
    assert (inner.tool, inner.resolved["start_index"]) == ("delete_text", 8)
