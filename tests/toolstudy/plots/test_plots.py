import io
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from support import verdicts

from toolstudy import plots, stats

EFFECTS = pd.DataFrame(
    {
        "name": ["B − A", "D − C", "pooled"],
        "value": [0.5, np.nan, -0.1],
        "low": [0.25, np.nan, -0.3],
        "high": [0.75, np.nan, 0.1],
        "verdict": ["higher on average", "no data", "inconclusive"],
        "level": ["macros", "macros", "primitives"],
    }
)


def labels(texts):
    return [text.get_text() for text in texts]


def markers(ax):
    return [line for line in ax.lines if line.get_marker() == "o" and len(line.get_xdata())]


def test_a_forest_draws_and_prints_each_estimate_in_its_own_row():
    _, ax = plots.figure(rows=3)
    plots.forest(ax, EFFECTS, "name", "value")
    assert [line.get_xydata().tolist() for line in markers(ax)] == [[[50, 0]], [[-10, 2]]]
    assert [line.get_mfc() == "white" for line in markers(ax)] == [False, True]
    intervals = [collection.get_segments()[0].tolist() for collection in ax.collections]
    assert intervals == [[[25, 0], [75, 0]], [[-30, 2], [10, 2]]]
    assert labels(ax.get_yticklabels()) == EFFECTS["name"].tolist()
    assert labels(ax.texts) == ["+50", "−10"]
    assert ax.yaxis_inverted()


def test_effects_draw_rates_in_points_and_costs_as_ratios():
    steps = verdicts.steps(
        verdicts.arm("A", "1 1 1 1", call_count=[2, 4, 8, 2]),
        verdicts.arm("B", "1 0 1 1", call_count=[4, 8, 8, 8]),
    )
    passed, calls = plots.effects(stats.compare(steps, [("B", "A")]), ["passed", "calls"]).axes
    assert markers(passed)[0].get_xdata() == pytest.approx([-25])
    assert markers(calls)[0].get_xdata() == pytest.approx([2])
    assert (passed.get_xscale(), calls.get_xscale()) == ("linear", "log")


@pytest.mark.parametrize("span", [1.02, 1.5, 3, 39, 1e4, 1e12])
def test_a_log_axis_has_plain_ticks_that_fit_whatever_its_span(span):
    fig, (ax, _) = plots.figure(rows=1, panels=2)
    frame = pd.DataFrame({"name": ["x"], "value": 1.0, "low": 0.99, "high": span})
    plots.forest(ax, frame, "name", "value", scale="log")
    fig.draw_without_rendering()
    low, high = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticklabels() if low <= tick.get_position()[0] <= high]
    assert ax.get_xscale() == "log"
    assert ax.lines[-1].get_xdata()[0] == 1
    assert len(ticks) >= 2
    assert not any("$" in label for label in labels(ticks))
    boxes = [tick.get_window_extent() for tick in ticks]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_log_axis_never_hides_a_zero():
    _, ax = plots.figure()
    ax.plot([0, 10, 1000], [0, 0, 0], "o")
    plots.log_axis(ax.xaxis)
    assert ax.get_xscale() == "linear"


def test_a_level_keeps_its_colour_and_a_new_one_takes_a_free_one():
    palette = plots.colours(["mine", "primitives", "yours", "macros"])
    assert len(set(palette.values())) == 4
    _, ax = plots.figure(rows=3)
    plots.dots(ax, EFFECTS, "value", "name", hue="level")
    assert [line.get_color() for line in ax.lines] == [palette["macros"], palette["primitives"]]


def test_the_parts_of_a_bar_follow_each_other():
    _, ax = plots.figure()
    plots.stack(ax, pd.DataFrame({"planning": [1, 0], "execution": [2, 0]}, list("AB")), "steps")
    assert [(bar[0].get_x(), bar[0].get_width()) for bar in ax.containers] == [(0, 1), (1, 2)]


def test_names_of_points_do_not_overlap_and_land_on_the_same_spot_twice():
    frame = pd.DataFrame({"x": np.arange(12) / 40, "y": [0.5] * 8 + [0.52] * 4})

    def boxes():
        fig, ax = plots.figure(9)
        ax.set(xlim=(-0.5, 1), ylim=(0, 1))
        plots.label_points(ax, frame, "x", "y", [f"Arm {n}" for n in range(12)])
        fig.draw_without_rendering()
        return [text.get_window_extent() for text in ax.texts if text.get_text()]

    first = boxes()
    assert len(first) == 12
    assert not any(a.overlaps(b) for a, b in combinations(first, 2))
    assert [box.bounds for box in first] == [box.bounds for box in boxes()]


def test_points_that_cover_each_other_share_a_label():
    frame = pd.DataFrame({"x": [1, 100, 100.1], "y": [0, 1, 1]})
    _, ax = plots.figure(9)
    ax.plot(frame["x"], frame["y"], "o")
    plots.label_points(ax, frame, "x", "y", ["lone", "one", "twin"])
    assert [text.get_text() for text in ax.texts] == ["lone", "one\ntwin"]


def test_a_saved_figure_is_text_wide_in_truetype_whatever_the_users_settings():
    def saved():
        fig, ax = plots.figure(rows=3)
        plots.dots(ax, EFFECTS.assign(name=r"$\nonsense$"), "value", "name")
        pdf = io.BytesIO()
        fig.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        assert fig.get_figwidth() * 2.54 == pytest.approx(15)
        return pdf.getvalue()

    pdf = saved()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    with matplotlib.rc_context({"axes.facecolor": "pink", "font.size": 20}):
        assert saved() == pdf
