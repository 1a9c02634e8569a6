import pytest
import tomli_w
from support.editing import MACROS, SPLIT, flat
from support.solver import solve

from toolrig.editor import SCENARIOS, read_scenario
from toolrig.world import RigError
from toolstudy.trace import ExpectedCall

BODY = "# Title\none two one **three**\n---\n| k | v |\n| x | y |\n- last"
TITLE, TEXT = "<h1>Title</h1>", "<p>one two one <strong>three</strong></p>"
BREAK, ROW = '<hr class="page-break">', "<tr><td>x</td><td>y</td></tr>"
LIST = "<ul><li>last</li></ul>"
START = f"{TITLE}{TEXT}{BREAK}<table><tr><th>k</th><th>v</th></tr>{ROW}</table>{LIST}"
PLAYS = [(["primitives"], "primitive"), (SPLIT, "primitive"), (MACROS, "macro")]


def edit(op, target=None, **keys):
    return {"op": op, **({} if target is None else {"target": target}), **keys}


@pytest.fixture
def write(tmp_path):
    def task(*edits, **keys):
        table = {"name": "t", "body": BODY, "prompt": "Do it.", "edits": list(edits), **keys}
        path = tmp_path / "mine.toml"
        path.write_text(tomli_w.dumps({"scenario": "1", "tasks": [table]}), encoding="utf-8")
        return read_scenario(path)[0]

    return task


def assert_solved(task, step=1):
    for toolsets, route in PLAYS:
        state = task.start(step, toolsets)
        verdict = state.judge("", [])
        assert verdict["final_html"] == verdict["initial_html"] != verdict["reference_html"]
        for tool, arguments in solve(task, step, toolsets, route):
            state.execute(tool, arguments)
        assert state.judge("", [])["final_html"] == verdict["reference_html"], route


# Edits, a piece of the starting HTML, and what that piece becomes.
REFERENCES = [
    ([edit("replace", "one", occurrence="all", value="1")], "one two one", "1 two 1"),
    ([edit("delete", "one ", occurrence=2)], "two one ", "two "),
    (
        [edit("insert", "two", value=")"), edit("insert", "two", value="(", side="before")],
        "two",
        "(two)",
    ),
    (
        [edit("format", "two", type="link", value="mailto:a@b")],
        "two",
        '<a href="mailto:a@b">two</a>',
    ),
    ([edit("format", "two", type="indent", value="2")], "<p>", '<p class="indent-2">'),
    ([edit("emphasis", "three", value="italic")], "strong", "em"),
    ([edit("clear", "three")], "<strong>three</strong>", "three"),
    ([edit("heading", "Title", value=0)], "h1", "p"),
    ([edit("list", "last", value="numbered")], "ul", "ol"),
    (
        [
            edit("paragraph", "Title", value="A", style="heading2"),
            edit("paragraph", "Title", value="B"),
        ],
        TITLE,
        TITLE + "<h2>A</h2><p>B</p>",
    ),
    ([edit("delete_paragraph", "last")], LIST, ""),
    ([edit("delete_paragraph", "two"), edit("paragraph", "two", value="N")], TEXT, "<p>N</p>"),
    ([edit("move_paragraph", "two", to="Title", side="before")], TITLE + TEXT, TEXT + TITLE),
    ([edit("page_break", "k")], LIST, BREAK + LIST),
    ([edit("remove_page_break", "x", side="before")], BREAK, ""),
    ([edit("table", "Title", value=[["q"]])], TITLE, TITLE + "<table><tr><th>q</th></tr></table>"),
    ([edit("row", "x", value=["1", ""])], ROW, ROW + "<tr><td>1</td><td></td></tr>"),
    ([edit("delete_row", "y")], ROW, ""),
    ([edit("set_area", area="header", value="H")], TITLE, "<header><p>H</p></header>" + TITLE),
]


@pytest.mark.parametrize(
    ("edits", "old", "new"), REFERENCES, ids=[r[0][0]["op"] for r in REFERENCES]
)
def test_reference(write, edits, old, new):
    task = write(*edits)
    verdict = task.start(1, MACROS).judge("", [])
    assert flat(verdict["initial_html"]) == START
    assert flat(verdict["reference_html"]) == START.replace(old, new)
    assert_solved(task)


def test_a_step_starts_from_the_setup_or_the_last_reference(write):
    steps = [
        {"prompt": "First.", "edits": [edit("replace", "a", value="b")]},
        {"prompt": "Second.", "edits": [edit("replace", "b", value="c")]},
    ]
    task = write(body="a", prompt="", steps=steps, setup=[edit("heading", "a", value=2)])
    task.start(1, MACROS).execute("delete_text", {"start_index": 0, "end_index": 1})
    state = task.start(2, MACROS)
    assert (task.step_count, state.prompt) == (2, "Second.")
    assert flat(state.judge("", [])["initial_html"]) == "<h2>b</h2>"
    assert task.start(1, MACROS).document["body"].text == "a"


def test_expected_calls_follow_the_tool_sets(write):
    def expected(toolsets):
        return task.start(1, toolsets).judge("", [])["expected_calls"]

    task = write(
        edit("heading", "two", value=2),
        edit("format", "one", occurrence="all", type="color", value="red"),
    )
    body = {"target_area": ["body"]}
    red = {"format_type": ["color"], "format_value": ["red"]} | body
    assert expected(["primitives"]) == [
        ExpectedCall(tool, arguments, ["target_area"], number, "primitive")
        for tool, arguments, number in [
            ("set_heading", {"index": [{"min": 6, "max": 23}], "level": [2]} | body, 1),
            ("format_text", {"start_index": [6], "end_index": [9]} | red, 2),
            ("format_text", {"start_index": [14], "end_index": [17]} | red, 2),
        ]
    ]
    assert sorted((call.route, call.tool) for call in expected(SPLIT) if call.edit == 2) == [
        ("bulk", "format_all"),
        *[("macro", "find_and_format")] * 2,
        *[("split", "apply_body_warm_color")] * 2,
    ]


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([edit("erase", "two")], "edit 1: unknown op 'erase'; choose from replace"),
        ([edit("delete", "two", value="x")], "edit 1: unknown key 'value'; delete takes op"),
        ([edit("replace", "two")], "edit 1: replace needs 'value'"),
        ([edit("heading", "two", value=4)], "edit 1: value: .*4"),
        ([edit("format", "two", type="color", value="gold")], "edit 1: invalid value: .*yellow"),
        ([edit("delete", "two"), edit("delete", "four")], "edit 2: the text 'four' does not occur"),
        ([edit("delete", "one")], "edit 1: .* 2 times; give occurrence 1 to 2"),
        ([edit("delete", "one", occurrence=0)], "edit 1: .* no match 0"),
        ([edit("delete", "two"), edit("delete_paragraph", "three")], "edits 1 and 2 overlap"),
        ([edit("move_paragraph", "last", to="one")], "edit 1: to = 'one' must occur exactly once"),
        ([edit("remove_page_break", "Title")], "edit 1: there is no page break after"),
        ([edit("row", "x", value=["1"])], "edit 1: .* 2 columns"),
        ([edit("delete_row", "two")], "edit 1: 'two' is not in a table"),
        ([edit("insert", "two", value="\r")], r"edit 1: .*U\+000D"),
        ([edit("emphasis", "three", value="bold")], "the edits change nothing"),
    ],
)
def test_a_faulty_edit_is_reported_with_its_place(write, edits, message):
    with pytest.raises(RigError, match=f"mine.toml, task 't', step 1: {message}"):
        write(*edits).start(1, MACROS)


def test_a_faulty_file_is_reported(write, tmp_path):
    with pytest.raises(RigError, match=r"task 't': .*unknown field `heder`"):
        write(edit("delete", "two"), heder="x")
    with pytest.raises(RigError, match="task 't': every step needs a prompt and edits"):
        write()
    (tmp_path / "broken.toml").write_text("scenario =")
    with pytest.raises(RigError, match=r"broken.toml: cannot be read"):
        read_scenario(tmp_path / "broken.toml")


@pytest.mark.parametrize(
    "task",
    [task for path in sorted(SCENARIOS.glob("*.toml")) for task in read_scenario(path)],
    ids=lambda task: f"{task.scenario}-{task.name}",
)
def test_every_task_passes_by_each_route_and_fails_untouched(task):
    for step in range(1, task.step_count + 1):
        assert_solved(task, step)


def fits(expected, tool, arguments):
    def allows(allowed, value):
        if allowed and isinstance(allowed[0], dict):
            return allowed[0]["min"] <= value <= allowed[0]["max"]
        return not allowed or value in allowed

    return tool == expected.tool and all(
        allows(allowed, arguments[name]) for name, allowed in expected.arguments.items()
    )


@pytest.mark.parametrize("path", sorted(SCENARIOS.glob("*.toml")), ids=lambda path: path.stem)
@pytest.mark.parametrize(("toolsets", "route"), PLAYS)
def test_right_calls_match_the_expected_calls_once_resolved(path, toolsets, route):
    for task in read_scenario(path):
        for step in range(1, task.step_count + 1):
            state = task.start(step, toolsets)
            expected = state.judge("", [])["expected_calls"]
            for tool, arguments in solve(task, step, toolsets, route):
                restated = arguments | (state.execute(tool, arguments).resolved or {})
                assert any(fits(call, tool, restated) for call in expected), (task.name, restated)
