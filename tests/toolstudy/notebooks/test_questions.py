"""The overview, the four questions and the synthesis, on data of every shape."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from support import faulty, scripted, verdicts
from support.notebook import run
from support.solver import solve

import toolstudy
from toolstudy import stats
from toolstudy.storage import bundled

OVERVIEW, FF1, FF2, FF3, FF4, SYNTHESIS = GENERAL = range(6)
STUDY = {"design": {"extends": "study"}}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def script(tmp_path):
    def write(workflows, **options):
        steps = [s for s in scripted.records(outages=0, **options) if s["workflow"] in workflows]
        return scripted.write(tmp_path / "data", steps=steps, config=STUDY)

    return write


def row(table, contrast, metric):
    rows = table[(table["contrast"] == contrast) & (table["metric"] == metric)]
    return rows[rows["kind"] == "contrast"].squeeze() if "kind" in rows else rows.squeeze()


def test_one_edited_line_swaps_the_test_everywhere(script, out):
    data = script("AE", blocks=3)
    edit = ('"cost_test": paired_t', '"cost_test": scipy.stats.wilcoxon')
    before, after = run(FF4, out / "t", data=data), run(FF4, out, edit, data=data)

    steps = toolstudy.load(data).steps.query("scenario == '12'")
    calls = steps.pivot(index="unit", columns="workflow", values="calls").astype(float)
    logs = np.log(calls["E"] / calls["A"])
    t, wilcoxon = scipy.stats.ttest_1samp(logs, 0).pvalue, scipy.stats.wilcoxon(logs).pvalue
    assert t < 0.001 < wilcoxon
    name = "Macros"
    for ran, p in ((before, t), (after, wilcoxon)):
        for table in ("contrasts", "contrasts_cost", "contrasts_cost_forest"):
            assert row(ran.table(table), name, "calls")["p"] == pytest.approx(p)
        assert float(ran.numbers()[f"{name} calls p"]) == pytest.approx(p)

    planned = row(after.table("contrasts"), "Macros", "calls")["verdict_p"]
    assert [f"p = {planned:.3f}" in ran.text("detail") for ran in (before, after)] == [False, True]
    assert f"{planned:.3f}" in (after.folder / "contrasts_cost.tex").read_text()
    assert "wilcoxon" in (after.folder / "contrasts_cost_forest.caption.tex").read_text()
    followed = row(run(SYNTHESIS, out, data=data).table("answers"), "Macros", "calls")
    assert followed[["test", "verdict_p"]].tolist() == ["wilcoxon", pytest.approx(planned)]


def test_planted_effects_reach_the_table_the_figure_and_the_macros(script, out):
    data = script("LNPQ", failure={"L": 0.9, "Q": 0.9}, blocks=6)
    ran = run(FF4, out, data=data)
    rates = (
        toolstudy.load(data).steps.query("scenario == '12'").groupby("workflow")["passed"].mean()
    )
    gains = [rates["N"] - rates["L"], rates["P"] - rates["Q"]]
    for name in ("contrasts_pass", "contrasts_pass_forest"):
        macros = ran.table(name).query("contrast == 'Macros'")
        assert macros["estimate"].tolist() == pytest.approx([np.mean(gains), *gains])
    assert float(ran.numbers()["Macros passed"]) == pytest.approx(np.mean(gains))
    assert row(ran.table("contrasts"), "Macros", "calls")["high"] < 1


def test_a_slice_says_so_and_confirms_nothing(script, out):
    data = script("BE", blocks=2)
    ran = run(FF2, out, data=data, scenarios=11)
    assert "confirmatory" not in set(ran.table("contrasts")["status"])
    assert "a slice: scenarios 11" in (ran.folder / "contrasts_cost.tex").read_text()

    loaded = toolstudy.load(data)
    whole, part = loaded.steps, loaded.steps.query("task != 'task-10-1'")
    tests = [stats.contrast_table(steps, loaded.design, "ff2") for steps in (whole, part)]
    assert [table["status"][0] for table in tests] == ["confirmatory", "exploratory"]


def test_a_ceiling_keeps_its_files_and_gets_no_figure(script, out):
    ran = run(FF3, out, data=script("NPST", failure={}, blocks=2))
    passed = ran.table("contrasts_pass_forest")
    assert set(passed["verdict"]) == {"ceiling"}
    assert passed["high"].min() > 0.3
    assert "contrasts_pass_forest" not in ran.names("figure")
    assert "contrasts_cost_forest" in ran.names("figure")


@pytest.mark.parametrize("number", GENERAL)
def test_one_step_with_only_a_task_gives_no_figure_and_no_error(tmp_path, out, number):
    ran = run(number, out, data=verdicts.write(tmp_path, [{"task": "x"}]))
    assert ran.names("figure") == []
    assert ran.names("missing")


@pytest.mark.parametrize("number", GENERAL)
def test_a_strangers_arms_are_not_taken_for_the_studys(tmp_path, out, number):
    arms = [verdicts.arm(name, "1 0 1 x", prompt_tokens=[9, 8, 7, 6]) for name in "AB"]
    ran = run(number, out, data=verdicts.write(tmp_path, *arms))
    assert "baseline" not in ran.text().lower()
    assert [name for name in ran.names("table") if "contrasts" in name or "publ" in name] == []


@pytest.mark.parametrize("number", [FF2, FF4, SYNTHESIS])
def test_a_question_whose_scenarios_are_absent_tests_nothing(tmp_path, out, number):
    steps = [step for name in "ABE" for step in verdicts.arm(name, "1 0 1", scenario="13")]
    ran = run(number, out, data=scripted.write(tmp_path / "data", steps=steps, config=STUDY))
    assert ran.names("figure") == []
    assert ran.names("missing")


def test_the_frontier_names_the_arm_that_it_leaves_out(tmp_path, out):
    arms = [
        verdicts.arm("old", "1 0 1 0 1 1", prompt_tokens=100, output_tokens=0),
        verdicts.arm("new", "1 1 1 0 1 1", prompt_tokens=200, output_tokens=0),
        verdicts.arm("pilot", "1 1", prompt_tokens=50, output_tokens=0, scenario="other"),
    ]
    ran = run(SYNTHESIS, out, data=verdicts.write(tmp_path, *arms))
    front = ran.table("frontier").set_index("workflow")
    assert front["pass_rate"].to_dict() == pytest.approx({"new": 5 / 6, "old": 4 / 6})
    assert "pilot" in ran.text("result")


def test_where_nothing_passes_no_workflow_is_recommended(tmp_path, out):
    arms = [verdicts.arm(name, "0 0 0", prompt_tokens=9, output_tokens=0) for name in ("x", "y")]
    ran = run(SYNTHESIS, out, data=verdicts.write(tmp_path, *arms))
    assert set(ran.table("frontier")["extreme"]) == {"floor"}
    assert "best tokens" not in ran.numbers()


def test_a_published_finding_agrees_only_where_a_direction_is_shown(tmp_path, out):
    steps = [
        {"workflow": workflow, "scenario": "12", "task": task, "passed": task >= failures}
        for workflow, failures in {"S": 0, "T": 0, "N": 10, "M": 9, "F": 0, "A": 10}.items()
        for task in range(12)
    ]
    ran = run(SYNTHESIS, out, data=scripted.write(tmp_path / "data", steps=steps, config=STUDY))
    assert ran.table("published").set_index("pair")["agreement"].to_dict() == {
        "S − N": "same direction",
        "F − A": "opposite",
        "M − N": "inconclusive",
        "S − T": "ceiling",
    }


def test_a_finished_open_model_leads_and_stands_beside_the_replication(tmp_path, out, monkeypatch):
    marks = {"text": "1 1 1 0 1 1 1 1", "index": "0 0 0 0 0 0 0 0"}
    arms = [verdicts.arm(name, marks[name], scenario="short-edits", calls=2) for name in marks]
    (recording := tmp_path / "open-model").mkdir()
    verdicts.write(recording, *arms)
    shutil.copy(bundled.data("open-model") / "dataset.toml", recording)
    (recording / "sample").mkdir()
    verdicts.write(
        recording / "sample",
        verdicts.arm("text", "1 1 0", scenario="short-edits", seconds=[10, 20, 30]),
        verdicts.arm("index", "0 0 0", scenario="short-edits", seconds=[20, 40, 120]),
    )
    real = bundled.data
    monkeypatch.setattr(bundled, "data", lambda n: tmp_path / n if "open-model" in n else real(n))
    ran = run(FF4, out)
    # The cube root of 1/2 × 1/2 × 1/4.
    assert "macros change the time of a typical step by ×0.40" in ran.text("result")
    repeats = ran.table("repeats").set_index("workflow")
    assert repeats["same_verdict"].to_dict() == {"index": 3, "text": 2}
    passed = ran.table("contrasts_pass_forest").query(
        "metric == 'passed' and status == 'confirmatory'"
    )
    assert passed.set_index("agent")["estimate"].to_dict() == {
        "m": 7 / 8,
        "general-purpose-llm-agent": 0,
    }
    caption = (out / "ff4/contrasts_cost_forest.caption.tex").read_text()
    assert "replication: Tokens are estimated" in caption
    assert ran.table("numbers")["macro"].str.startswith("OpenModelFfFour").all()
    assert "374 of the 390" in ran.text("result")


def test_the_synthesis_says_over_how_many_others_the_best_clearly_leads(tmp_path, out):
    marks = {"best": "1 " * 7 + "0", "close": "1 " * 6 + "0 0", "weak": "0 " * 8}
    cost = {"prompt_tokens": 9, "output_tokens": 1}
    data = verdicts.write(tmp_path, *(verdicts.arm(name, marks[name], **cost) for name in marks))
    said = run(SYNTHESIS, out, data=data).text("result")
    assert "more often in 1 of 2 paired comparisons" in said
    assert "next comes close, at 75%" in said


def test_the_overview_counts_steps_and_lists_departures(tmp_path, out):
    steps = verdicts.arm("old", "1 0 1 1 x")
    config = {"departures": ["Cut short."], "plan": [{"tasks": 6, "trials": 1}]}
    ran = run(OVERVIEW, out, data=scripted.write(tmp_path / "data", steps=steps, config=config))
    assert ran.table("rates")[["tasks", "rate"]].to_numpy().tolist() == [[4, 0.75]]
    assert ran.table("runs").loc[0, ["completed", "outages", "absent"]].tolist() == [4, 1, 1]
    assert ran.table("departures")["departure"].tolist() == config["departures"]


def test_a_repaired_slip_is_a_confusion_in_ff2_and_a_case_in_ff1(tmp_path, out):
    task = faulty.tasks("11")[0]
    calls = list(solve(task, 1, ["primitives", "split"]))
    slip = [(tool, given | {"format_value": "gold"}) for tool, given in calls if "highl" in tool]
    step = faulty.play(task, "B", [faulty.READ, *slip, *calls])
    data = faulty.write(tmp_path / "data", [step], '[design]\nextends = "study"')
    confusion = run(FF2, out, data=data).table("confusions").squeeze()
    assert confusion[["finding", "count"]].tolist() == ["wrong value", 1]
    assert "gold" in confusion["given"]
    cases = run(FF1, out, data=data).table("requirements").set_index("measure")
    assert cases.loc["Valid writes with a wrong value", ["count", "total"]].tolist() == [1, 5]


def test_a_rejected_value_is_never_called_valid_and_a_loop_is_one_confusion(tmp_path, out):
    call = {"tool": "paint", "arguments": {"colour": "gold"}, "status": "rejected", "result": "No."}
    good = {"tool": "paint", "arguments": {"colour": "yellow"}, "status": "ok"}
    turns = [{"calls": [made]} for made in [call] * 5 + [good]]
    expected = [{"tool": "paint", "arguments": {"colour": ["yellow"]}}]
    steps = verdicts.arm("A", "0", turns=[turns], expected_calls=[expected])
    config = {"design": {"tools": {"write": ["paint"]}}}
    data = scripted.write(tmp_path / "data", steps=steps, config=config)
    cases = run(FF1, out, data=data).table("requirements").set_index("measure")
    assert cases.loc["Valid writes with a wrong value", ["count", "total"]].tolist() == [0, 1]
    ran = run(FF2, out, data=data)
    kinds = ran.table("mistakes").loc[0, ["invalid value", "valid but wrong value"]]
    assert kinds.tolist() == [1, 0]
    assert ran.table("confusions")["count"].tolist() == [1]


def test_a_gate_that_stops_all_work_is_not_credited_with_fewer_errors(tmp_path, out):
    calls = [verdicts.turns(marks) for marks in ("b", "bb", "b.", ".")]
    data = verdicts.write(tmp_path, verdicts.arm("lock", "0 0 1 1", turns=calls))
    assert "2 of 3 steps never got one through" in run(FF3, out, data=data).text("result")


def test_the_open_models_synthesis_credits_the_study_comparison_to_the_replication():
    ours, twin = (
        pd.read_csv(bundled.ROOT / "figures" / folder / "published_ratios.csv")
        for folder in ("open-model/synthesis", "synthesis")
    )
    pd.testing.assert_frame_equal(ours, twin)
    assert set(ours["dataset"]) == {"replication"}
    caption = bundled.ROOT / "figures/open-model/synthesis/published_ratios.caption.tex"
    assert re.findall(r"Dataset: ([\w-]+)", caption.read_text("utf-8")) == ["replication"]


@pytest.mark.parametrize(
    "path", sorted(bundled.notebooks().glob("[0-9]*.ipynb")), ids=lambda p: p.stem
)
def test_no_cell_leaves_a_python_value_in_the_report(path):
    cells = json.loads(path.read_text("utf-8"))["cells"]
    kinds = {output["output_type"] for cell in cells for output in cell.get("outputs", [])}
    assert "execute_result" not in kinds


def test_tau_bench_gives_its_published_reliability(out, public_data):
    repeats = run(FF3, out, data=public_data / "tau-bench").table("pass_k")
    assert repeats["pass_hat_k"].round(3).tolist() == [0.42, 0.273, 0.22, 0.2]


def test_tau_benchs_errors_are_told_apart_by_their_messages(out, public_data):
    ran = run(FF1, out, data=public_data / "tau-bench")
    assert ran.table("recovery")["failed_calls"].sum() == 73
    assert ran.table("recovery")["recovery_rate"].item() == pytest.approx(49 / 73)
    assert ran.table("failures")["failures"][:5].sum() >= 60


def test_workbench_gives_its_known_effect(out, public_data):
    tests = run(FF2, out, data=public_data / "workbench").table("contrasts")
    effect = tests.query("metric == 'passed'").iloc[0][["estimate", "low", "high"]]
    assert effect.tolist() == pytest.approx([0.067, 0.016, 0.117], abs=0.0005)


def test_a_ratio_over_five_trials_is_that_of_the_geometric_means(out, public_data):
    ran = run(FF2, out, data=public_data / "axi-github")
    first = ran.table("contrasts").query("metric == 'tokens'").iloc[0]
    steps = toolstudy.load(public_data / "axi-github").steps
    logs = np.log(steps["tokens"].astype(float)).groupby(steps["workflow"]).mean()
    assert first["ratio"] == pytest.approx(
        np.exp(logs[first["treatment"]] - logs[first["control"]])
    )
