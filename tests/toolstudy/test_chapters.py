"""The overview, FF3, FF4 and synthesis notebooks, run in this process on data of every shape."""

import re

import nbformat
import pandas as pd
import pytest
from support import scripted

from toolstudy import bundled, chapter

NOTEBOOKS = {"overview": "00", "ff3": "03", "ff4": "04", "synthesis": "05"}


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Run a notebook and return its sentences. Its files are in `tmp_path / "out"`."""

    def execute(name, data, **parameters):
        said = []
        monkeypatch.setattr(
            chapter, "display", lambda content, **_: said.append(content.get("text/markdown", ""))
        )
        (path,) = bundled.notebooks().glob(f"{NOTEBOOKS[name]}_*.ipynb")
        namespace = {}
        for cell in nbformat.read(path, 4).cells:
            if cell.cell_type == "code":
                exec(cell.source, namespace)
            if "parameters" in cell.metadata.get("tags", []):
                namespace.update(data=data, out=tmp_path / "out", **parameters)
        text = "\n".join(said)
        assert not re.search(r"\bnan\b|<NA>|\binf\b", text)
        return text

    return execute


def test_planted_effects_reach_the_sentence_the_table_and_the_figure(run, tmp_path):
    data = scripted.write(tmp_path / "data", failure={"L": 0.9, "Q": 0.9}, outages=0, blocks=6)
    text = run("ff4", data, workflows="L,N,P,Q")
    assert re.search(r"Pass rate: 100% against .*\*\*higher on average\*\*\. It is firm", text)
    assert re.search(r"Calls per step: .*\*\*lower on average\*\*", text)
    assert "Tokens are estimated" in text
    assert "no steps for E, A" in text
    table, drawn = (
        pd.read_csv(tmp_path / "out/ff4" / f"contrasts_pass{end}.csv") for end in ("", "_forest")
    )
    assert table["pair"].tolist() == ["pooled", "N − L", "P − Q"]
    assert table["difference"].equals(drawn["difference"])
    assert f"+{100 * table['difference'][0]:.1f} pp" in text
    assert (tmp_path / "out/ff4/matrix_1.pdf").exists()


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("overview", ["100% passed", "disagree on 0 of", "are absent"]),
        ("ff3", ["**ceiling**", "±39.3 pp", "do not rank the workflows by accuracy"]),
        ("synthesis", ["as low as 54.1%", "10 pp is not ruled out", "None of these choices"]),
    ],
)
def test_a_partial_recording_at_the_ceiling_says_so(run, tmp_path, name, phrases):
    data = scripted.write(tmp_path / "data", failure={}, outages=0, blocks=2)
    text = run(name, data, workflows="I,P,S,T")
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert "Pass rate: 100% against 100%, +" not in text


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("overview", "No step has a verdict"),
        ("ff3", "leaves the question open"),
        ("ff4", "record no times"),
        ("synthesis", "A frontier needs two workflows"),
    ],
)
def test_a_bare_trace_gets_told_what_is_missing(run, tmp_path, name, phrase):
    assert phrase in run(name, scripted.write(tmp_path / "data", steps=[{"task": "x"}]))


def test_declared_departures_are_listed(run, tmp_path):
    config = {"departures": ["Scenario 13 was cut short."]}
    text = run("overview", scripted.write(tmp_path / "data", steps=[{"task": "x"}], config=config))
    assert "no departures" not in text
    assert "Scenario 13 was cut short." in (tmp_path / "out/overview/departures.tex").read_text()


def test_tau_bench_gives_its_published_reliability(run, public_data):
    text = run("ff3", public_data / "tau-bench")
    assert "one trial with probability 42% and all of 4 with 20%" in text
