import pandas as pd
import pytest
from support import scripted

import toolstudy
from toolstudy import sentences, stats

pytestmark = pytest.mark.filterwarnings("ignore:Steps with no verdict")


@pytest.fixture
def contrast(tmp_path):
    """The rows of B against A, by metric, from lists of each task's fields."""

    def build(treated, control, block=1):
        steps = [
            {"workflow": workflow, "task": task, "block": task // block} | fields
            for workflow, side in (("B", treated), ("A", control))
            for task, fields in enumerate(side)
        ]
        data = toolstudy.load(scripted.write(tmp_path, steps=steps))
        return stats.compare(data.steps, [("B", "A")]).set_index("metric", drop=False)

    return build


def passing(passed, failed=0):
    return [{"passed": True}] * passed + [{"passed": False}] * failed


@pytest.mark.parametrize(
    ("treated", "control", "block", "phrases"),
    [
        (passing(13), passing(13), 1, ["Every step passed", "**ceiling**", "±20.6 pp"]),
        (passing(0, 5), passing(0, 5), 1, ["No step passed", "**floor**", "±45.1 pp"]),
        (passing(9), passing(6, 3), 1, ["100% against 66.7%", "**inconclusive**", "below 0.25"]),
        (passing(2, 2), passing(2, 2), 1, ["**inconclusive**", "Every task is tied"]),
        (passing(30), passing(29, 1), 1, ["+3.3 pp", "1 task,", "near the ceiling"]),
        (passing(0, 12), passing(12), 2, ["−100.0 pp", "**lower on average**", "It is firm"]),
        (passing(12), passing(0, 12), 4, ["**higher on average**", "not firm", "n = 3"]),
    ],
)
def test_a_result_is_worded_by_its_values(contrast, treated, control, block, phrases):
    text = sentences.result(contrast(treated, control, block).loc["passed"])
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_a_cost_is_a_ratio_unless_a_task_cost_nothing(contrast):
    def calls(*counts):
        return [{"call_count": count} for count in counts]

    ratio = contrast(calls(50, 50, 400), calls(100, 200, 400)).loc["calls"]
    assert sentences.estimate(ratio) == "×0.50 [0.09, 2.80]"
    assert sentences.estimate(contrast(calls(0, 2), calls(2, 4)).loc["calls"]) == "−2.00"


@pytest.mark.parametrize(
    ("treated", "control", "phrase"),
    [
        (passing(29), passing(29), "10 pp is ruled out"),
        (passing(28), passing(28), "10 pp is not ruled out"),
        (passing(0, 29), passing(29), "is not free"),
        (passing(0, 29), passing(0, 29), "nothing can be called free"),
    ],
)
def test_free_is_said_only_when_the_interval_shows_it(contrast, treated, control, phrase):
    assert phrase in sentences.against_margin(contrast(treated, control).loc["passed"], 0.1)


def test_rounding_never_crosses_a_line_that_matters():
    rates = [0, 0.0001, 0.42, 0.9999, 1]
    assert list(map(sentences.percent, rates)) == ["0%", "< 0.1%", "42%", "> 99.9%", "100%"]
    assert list(map(sentences.p_value, [0.0002, 0.0499, 0.05])) == ["< 0.001", "0.049", "0.050"]
    assert list(map(sentences.points, [-0.00001, 0.1, -0.1])) == ["0.0", "+10.0", "−10.0"]


def test_extremes_name_every_tied_workflow_as_plain_text():
    values = pd.Series({"a*b": 1.0, "B": 1.0, "C": 3.0, "D": None})
    assert sentences.extremes(values) == r"between 1.0 (a\*b and B) and 3.0 (C)"
    assert sentences.extremes(values[["C", "D"]]) == "3.0 in C"
