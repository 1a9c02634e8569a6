"""A sentence never says more than its row of the table."""

import random
import re
from unittest import mock

import pandas as pd
import pytest
from support import verdicts

import toolstudy
from toolstudy import stats
from toolstudy.chapter import Chapter, results, wording
from toolstudy.chapter.brief import answer as answer_in_brief

pytestmark = pytest.mark.filterwarnings("ignore::toolstudy.problems.DataWarning")


@pytest.fixture
def answer(tmp_path):
    """The answer on B against A, in brief and in full, and its rows by metric."""

    def said(*arms):
        data = toolstudy.load(verdicts.write(tmp_path, *arms), cache=False)
        tests = stats.compare(data.steps, [("B", "A")])
        with mock.patch.object(results, "display") as display:
            Chapter("c", data).answer(tests)
        brief, full = (call.args[0]["text/markdown"] for call in display.call_args_list[:2])
        return brief, full, tests.set_index("metric")

    return said


def numbers(text):
    return [float(n.replace("−", "-")) for n in re.findall(r"[−+]?\d+\.?\d*", text)]


@pytest.mark.parametrize("seed", range(16))
def test_the_sentence_agrees_with_its_table_on_random_data(answer, seed):
    rng = random.Random(seed)
    tasks, size = rng.choice([3, 12, 30]), rng.choice([1, 3])

    def arm(name):
        rate, cost = rng.choice([0, 0.1, 0.5, 0.9, 1]), rng.choice([5, 20])
        marks = [rng.choices("x10", [0.05 * n / tasks, rate, 1 - rate])[0] for n in range(tasks)]
        calls = [rng.randint(cost, 2 * cost) for _ in marks]
        blocks = [str(n // size) for n in range(tasks)]
        return verdicts.arm(name, " ".join(marks), call_count=calls, block=blocks)

    brief, text, rows = answer(arm("A"), arm("B"))
    passed, calls = rows.loc["passed"], rows.loc["calls"]
    assert len(re.findall(r"\.(?: |$)", brief)) == 2
    assert f"({passed['tasks']} tasks" in brief
    assert ("left out" in brief) == (passed["tasks"] < tasks)
    assert (f"calls by ×{calls['estimate']:.2f}" in brief) == calls["firm"]
    for verb, verdict in {"raises": "higher on average", "lowers": "lower on average"}.items():
        assert (verb in brief) == (passed["verdict"] == verdict)
        assert verb not in brief or ("not firm" in brief) != passed["firm"]
    assert f"{passed['tasks']} tasks" in text
    assert ("Left out" in text) == (passed["tasks"] < tasks)
    assert ("Calls per step" in text) == (calls["p"] < 0.05)
    if passed["verdict"] in ("ceiling", "floor"):
        assert (
            passed["treatment_mean"] == passed["control_mean"] == (passed["verdict"] == "ceiling")
        )
        assert f"a {passed['verdict']}" in text
        return
    said = re.search(r"Pass rate(.*?\])(.*?\)[^.]*)", text)
    moved = {"rose": 1, "fell": -1}.get(re.search(r"\*\*(\w+)", said[1])[1], 0)
    means = ["control_mean", "treatment_mean"][:: 1 if moved else -1]
    table = passed[[*means, "estimate", "low", "high"]]
    assert numbers(said[1]) == pytest.approx(list(100 * table), abs=0.051)
    assert ("inconclusive" in said[0]) == (passed["p"] >= 0.05)
    assert moved * passed["estimate"] >= 0
    assert not moved or "not firm" in said[0] or passed["block_p"] < 0.05


def test_a_finding_that_rests_on_three_agents_is_not_firm(answer):
    blocks = [str(n // 4) for n in range(12)]
    brief, text, rows = answer(
        verdicts.arm("A", "0 " * 12, block=blocks), verdicts.arm("B", "1 " * 12, block=blocks)
    )
    assert rows.loc["passed", ["p", "block_p"]].tolist() == pytest.approx([2 / 2**12, 2 / 2**3])
    assert "not firm" in text
    assert "not firm" in brief


def test_rounding_never_crosses_a_line_that_matters():
    rates = [0, 0.0001, 0.42, 0.9999, 1]
    assert list(map(wording.percent, rates)) == ["0%", "< 0.1%", "42%", "> 99.9%", "100%"]
    assert list(map(wording.p_value, [0.0002, 0.0499, 0.05])) == ["< 0.001", "0.049", "0.050"]
    assert list(map(wording.points, [-0.00001, 0.1, -0.1])) == ["0.0", "+10.0", "−10.0"]


def test_extremes_name_every_tied_workflow():
    calls = pd.Series({"A": 1.0, "B": 1.0, "C": 3.0, "D": None}, name="calls")
    assert Chapter("c").extremes(calls) == "Calls per step: from 1.0 for A and B to 3.0 for C."


def test_a_p_that_comes_from_equally_many_trials_says_so(answer):
    arms = verdicts.arm("A", "10 10 10 00 00 00 00 00"), verdicts.arm("B", "1 " * 8)
    _, text, rows = answer(*arms)
    # On first trials three tasks tie, so five wins remain of eight.
    assert rows.loc["passed", ["p", "evened"]].tolist() == [pytest.approx(2 / 2**5), True]
    assert "p = 0.062 on equally many trials" in text


def test_the_brief_names_every_exploratory_contrast_or_none():
    marks = {"A": "1 " * 7 + "0", "B": "1 " * 8, "C": "0 " * 8, "D": "1 " * 6 + "0 x"}
    marks |= dict.fromkeys("EF", marks["A"])
    steps = verdicts.steps(*(verdicts.arm(name, marks[name]) for name in marks))

    def said(arms):
        tests = pd.concat([stats.compare(steps, [(arm, "A")]) for arm in arms], ignore_index=True)
        tests.loc[tests["treatment"] == "B", "status"] = "confirmatory"
        return answer_in_brief(tests, ())

    assert said("BCDE").endswith(
        "Exploratory pass rates: “C − A” 0% against 87.5% (lower); "
        "“D − A” 85.7% against 100% (7 tasks, with 1 more left out) and "
        "“E − A” 87.5% against 87.5% (inconclusive)."
    )
    assert "Exploratory" not in said("BCDEF")
