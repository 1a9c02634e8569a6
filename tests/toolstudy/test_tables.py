import pandas as pd
import pytest
from support.jsonl import write

from toolstudy import load
from toolstudy.tables import in_order


def values(row, names):
    return [None if pd.isna(row[name]) else row[name] for name in names.split()]


def turns(*statuses):
    return [{"calls": [{"tool": "edit", "status": status}]} for status in statuses]


@pytest.fixture
def row(tmp_path):
    def loaded(**fields):
        record = {"task": "t", "passed": False} | fields
        return load(write(tmp_path / "a.jsonl", record)).steps.iloc[0]

    return loaded


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"turns": turns("rejected", "ok", "blocked")}, ["planning", "context_hallucination", 3]),
        ({"turns": turns("ok", "rejected"), "stop": "budget"}, ["execution", "other", 2]),
        ({"turns": turns("ok"), "stop": "budget"}, ["planning", "budget", None]),
        ({"turns": turns("ok"), "stop": "overflow"}, ["planning", "overflow", None]),
        ({"turns": turns("ok"), "stop": "malformed"}, ["execution", "malformed", None]),
        ({"turns": [{"calls": [{"tool": "abort_task"}]}]}, ["planning", "abort", 1]),
        ({"turns": turns("ok")}, ["response", None, None]),
        ({"turns": []}, ["response", None, None]),
        ({"call_count": 3}, ["unknown", None, None]),
        ({"turns": turns("rejected"), "passed": True}, [None, None, None]),
        ({"turns": turns("rejected"), "stop": "outage"}, [None, None, None]),
    ],
)
def test_failure_class_and_evidence(row, fields, expected):
    assert values(row(**fields), "failure_class failure_subtype evidence_call") == expected


def test_recovered_errors_are_counted(row):
    step = row(passed=True, turns=turns("blocked", "unknown", "rejected", "ok"))
    names = "calls failed_calls blocked_calls unknown_calls rejected_calls"
    assert values(step, names) == [4, 3, 1, 1, 1]
    assert values(step, "planning_errors execution_errors response_errors") == [2, 1, 0]


def test_cached_and_thinking_tokens_are_not_added(row):
    turn = {"prompt_tokens": 100, "cached_tokens": 80, "output_tokens": 10, "thinking_tokens": 40}
    assert values(row(turns=[turn]), "tokens cached_tokens thinking_tokens") == [110, 80, 40]


def test_total_tokens_include_thinking_where_it_is_known(row):
    turn = {"prompt_tokens": 100, "output_tokens": 10}
    assert row(turns=[turn, turn | {"thinking_tokens": 40}])["total_tokens"] == 260
    assert values(row(turns=[turn]), "tokens total_tokens") == [110, None]


def test_missing_is_never_zero(row):
    names = "tokens thinking_tokens peak_context tools_peak inference_seconds tool_seconds"
    assert values(row(), f"{names} turns calls failed_calls response_errors") == [None] * 10
    partly = [{"prompt_tokens": 9, "output_tokens": 1, "seconds": 1}, {}]
    assert values(row(turns=partly), names) == [None] * 6
    assert values(row(turns=partly), "first_context") == [9]
    assert values(row(turns=partly[::-1]), "first_context") == [None]
    assert row(turns=partly, prompt_tokens=20, output_tokens=2)["tokens"] == 22


def test_tools_hold_until_they_change_and_never_pass_to_the_next_step(tmp_path):
    offers = [{"tools": ["a"]}, {}, {"tools": ["a", "b", "c", "d"]}]
    records = [{"task": "t", "turns": offers}, {"task": "u", "turns": [{}]}]
    data = load(write(tmp_path / "a.jsonl", *(record | {"passed": True} for record in records)))
    assert data.turns["tools_offered"].tolist() == [1, 1, 4, pd.NA]
    assert values(data.steps.iloc[0], "tools_initial tools_mean tools_peak") == [1, 2, 4]


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (None, [6, 6, 6]),
        ([{}, {}], [6, 6, 6]),
        ([{}, {"tools_offered": 9}, {}], [6, 8, 9]),
        ([{"tools": ["a"], "tools_offered": 9}, {}], [1, 1, 1]),
    ],
)
def test_a_number_of_tools_stands_in_for_their_list(row, listed, expected):
    step = row(tools_offered=6, turns=listed)
    assert values(step, "tools_initial tools_mean tools_peak") == expected


def test_calls_carry_their_verdict_and_context_and_join_by_row(tmp_path):
    calls = [
        {"tool": "f", "arguments": a, "result": "ok"} for a in ({"b": 1, "a": 2}, '{"a":2, "b":1}')
    ]
    first = {"prompt_tokens": 7, "prompt_seconds": 0.5, "output_seconds": 2, "calls": calls}
    step = {
        "task": "t",
        "passed": False,
        "rig_version": "1",
        "turns": [first, {"calls": calls[:1]}],
    }
    data = load(write(tmp_path / "a.jsonl", step, step | {"task": "u", "passed": True}))
    assert data.calls["passed"].tolist() == [False] * 3 + [True] * 3
    assert data.calls["prompt_tokens"].tolist() == [7, 7, pd.NA] * 2
    assert set(data.calls["arguments"]) == {'{"a":2,"b":1}'}
    assert len(data.calls.merge(data.turns, on=["row", "turn"])) == 6
    assert data.calls.join(data.steps["rig_version"], on="row")["rig_version"].tolist() == ["1"] * 6
    assert values(data.turns.iloc[0], "prompt_seconds output_seconds") == [0.5, 2]


def test_an_untimed_dataset_has_no_seconds_and_all_else(tmp_path):
    turn = {"seconds": 2, "prompt_seconds": 1, "output_seconds": 1, "prompt_tokens": 5}
    turn |= {"calls": [{"tool": "edit", "seconds": 0.5}]}
    write(tmp_path / "a.jsonl", {"task": "t", "passed": True, "seconds": 3, "turns": [turn]})
    timed = load(tmp_path)
    (tmp_path / "dataset.toml").write_text("timed = false")
    untimed = load(tmp_path)
    for name in ("steps", "calls", "turns"):
        before, after = getattr(timed, name), getattr(untimed, name)
        times = list(before.filter(like="seconds"))
        assert before[times].notna().all(axis=None) and after[times].isna().all(axis=None)
        pd.testing.assert_frame_equal(before.drop(columns=times), after.drop(columns=times))


def test_every_step_of_a_long_file_keeps_its_own_calls(tmp_path):
    statuses = ["ok", "rejected"]
    records = [
        {"task": n, "passed": False, "turns": turns(*statuses[: n % 3]) or None}
        for n in range(5400)
    ]
    data = load(write(tmp_path / "a.jsonl", *records), cache=False)
    assert data.steps["calls"].tolist() == [pd.NA, 1, 2] * 1800
    assert data.steps["evidence_call"].tolist() == [pd.NA, pd.NA, 2] * 1800
    assert data.calls["call"].tolist() == data.turns["turn"].tolist() == [1, 1, 2] * 1800
    assert data.calls["task"].tolist() == [str(n) for n in range(5400) for _ in range(n % 3)]


def test_turns_hold_the_conversation_and_its_length_so_far(tmp_path):
    call = {"tool": "f", "arguments": {"a": 1}, "result": "größe"}
    said = [{"text": "hm", "calls": [call, call]}, {"text": "which?"}, {"user": "that"}]
    step = {"task": "t", "passed": False, "prompt": "fix", "answer": "done", "turns": said}
    path = write(tmp_path / "a.jsonl", step, {"task": "u", "passed": True, "turns": [{}]})
    data, bare = load(path), load(path, text=False)
    path.unlink()
    assert [
        values(turn, "task passed user text characters") for _, turn in data.turns.iterrows()
    ] == [
        ["t", False, "fix", "hm", 3],
        ["t", False, None, "which?", 3 + 2 + 2 * (7 + 5)],
        ["t", False, "that", "done", 29 + 6 + 4],
        ["u", True, None, None, None],
    ]
    assert bare.turns[["user", "text", "characters"]].isna().all(axis=None)


def test_the_inner_calls_of_composites_have_a_table(tmp_path):
    inner = [
        {"tool": "find", "arguments": {"b": 1, "a": 2}, "result": [4]},
        {"tool": "cut", "result": "Error: bad index: 4"},
    ]
    step = {"task": "t", "passed": False, "turns": turns("ok")}
    step["turns"] += [{"calls": [{"tool": "remove", "status": "rejected", "children": inner}]}]
    data = load(write(tmp_path / "a.jsonl", {"task": "u", "passed": True}, step))
    names = "row task turn call inner_call composite tool arguments result error_subtype"
    assert [values(call, names) for _, call in data.inner_calls.iterrows()] == [
        [1, "t", 2, 2, 1, "remove", "find", '{"a":2,"b":1}', "[4]", None],
        [1, "t", 2, 2, 2, "remove", "cut", None, "Error: bad index: 4", "bad_index"],
    ]
    none = data.select(tasks="u")
    assert none.turns.empty and none.inner_calls.dtypes.equals(data.inner_calls.dtypes)


def test_a_format_that_is_no_version_is_a_field_of_the_users(row):
    assert row(format="docx")["format"] == "docx"
    assert "format" not in row(format="1")


def test_numbers_within_labels_are_sorted_by_their_value():
    labels = ["2", "10", "s01", "s1", "s2", "s2b", "s10", "t1"]
    assert in_order(reversed(labels)) == labels
