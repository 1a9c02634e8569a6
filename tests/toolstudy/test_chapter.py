import json

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

from toolstudy import InputError
from toolstudy.chapter import Chapter

NUMBERS = pd.DataFrame({"workflow": ["A", "B"], "calls": [9, 12]})


def bars():
    figure = Figure(figsize=(5, 2), layout="constrained")
    figure.subplots().bar(NUMBERS["workflow"], NUMBERS["calls"])
    return figure


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "dataset.toml").write_text('name = "toy"\norigin = "scripted"\n')
    steps = [{"task": task, "model": "m", "passed": True} for task in "abc"]
    steps.append({"task": "d", "model": "m", "stop": "outage"})
    (folder / "t.jsonl").write_text("\n".join(map(json.dumps, steps)) + "\n")
    return folder


def test_a_figure_states_its_evidence_and_scripted_data_are_marked(data, tmp_path):
    figure = bars()
    Chapter.open("ff1", {"data": data, "out": tmp_path}).figure("f", figure, NUMBERS, "Calls")
    origin = "Dataset: toy; origin: scripted; model: m; n = 3 tasks, 3 steps (1 outage left out)."
    assert [" ".join(text.get_text().split()) for text in figure.texts] == [origin, "SCRIPTED DATA"]
    assert origin in (tmp_path / "ff1/f.caption.tex").read_text()
    assert (tmp_path / "ff1/f.csv").read_text() == "workflow,calls\nA,9\nB,12\n"


def test_the_same_figure_gives_the_same_bytes(tmp_path):
    for run in "ab":
        Chapter("c", out=tmp_path / run).figure("f", bars(), NUMBERS, "Calls", source="s")
    for name in ("f.pdf", "f.png"):
        assert (tmp_path / "a/c" / name).read_bytes() == (tmp_path / "b/c" / name).read_bytes()
    assert b"CreationDate" not in (tmp_path / "a/c/f.pdf").read_bytes()


def test_names_choose_no_path_and_never_share_a_file(tmp_path):
    names = [
        "../../up",
        str(tmp_path / "root"),
        "a b",
        "a/b",
        "a_b",
        "A_b",
        "",
        "x" * 999,
        "numbers",
    ]
    chapter = Chapter("c", out=tmp_path / "out")
    for name in names:
        chapter.table(name, NUMBERS, "Calls", source="s")
    files = list(tmp_path.rglob("*.csv"))
    assert {file.parent for file in files} == {tmp_path / "out/c"}
    assert len({file.name.lower() for file in files} - {"numbers.csv"}) == len(names)


def test_numbers_with_like_names_get_macros_of_their_own(tmp_path):
    chapter = Chapter("c", out=tmp_path)
    texts = [chapter.number(name, 0.75, ".0%") for name in ("rate a", "rate_A", "rate a")]
    assert texts == ["75%"] * 3
    assert pd.read_csv(tmp_path / "c/numbers.csv")["macro"].nunique() == 2


@pytest.mark.parametrize("label", ["![x](y)", "<b>x</b>", "*a*_b_", "a\\", "&amp;", "# h", "- x"])
def test_text_stays_text_in_markdown(label):
    _, inline, _ = MarkdownIt().parse(Chapter.text(label))
    assert [(token.type, token.content) for token in inline.children] == [("text", label)]


def test_output_among_the_raw_data_is_refused(data):
    with pytest.raises(InputError, match="raw data"):
        Chapter.open("ff1", {"data": data, "out": data})
