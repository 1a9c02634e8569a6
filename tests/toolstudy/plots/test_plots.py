import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text

from toolstudy import plots

EFFECTS = pd.DataFrame(
    {
        "name": ["B − A", "D − C", "pooled"],
        "value": [0.5, np.nan, 0.8],
        "ci_low": [0.25, np.nan, 0.7],
        "ci_high": [0.9, np.nan, 1.0],
        "pooled": [False, False, True],
        "level": ["macros", "macros", "primitives"],
    }
)


def labels(texts):
    return [text.get_text() for text in texts]


def drawn_points(ax, marker):
    return [
        tuple(point)
        for line in ax.lines
        if line.get_marker() == marker
        for point in line.get_xydata()
    ]


def test_forest_draws_each_estimate_in_its_own_row():
    _, ax = plots.figure(rows=3)
    plots.forest(ax, EFFECTS, "name", "value", pooled="pooled", margin=-0.1)
    assert drawn_points(ax, "o") == [(0.5, 0)]
    assert drawn_points(ax, "D") == [(0.8, 2)]
    intervals = [collection.get_segments()[0].tolist() for collection in ax.collections]
    assert intervals == [[[0.25, 0], [0.9, 0]], [[0.7, 2], [1.0, 2]]]
    assert labels(ax.get_yticklabels()) == EFFECTS["name"].tolist()
    assert labels(ax.texts) == ["no estimate"]
    assert [line.get_xdata()[0] for line in ax.lines[-2:]] == [0, -0.1]
    assert ax.yaxis_inverted()


@pytest.mark.parametrize("span", [1.02, 1.5, 3, 40, 1e4, 1e12])
def test_a_log_axis_has_plain_ticks_that_fit_whatever_its_span(span):
    fig, (ax, _) = plots.figure(rows=1, panels=2)
    frame = pd.DataFrame({"name": ["x"], "value": 1.0, "ci_low": 0.99, "ci_high": span})
    plots.forest(ax, frame, "name", "value", scale="log")
    fig.draw_without_rendering()
    low, high = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticklabels() if low <= tick.get_position()[0] <= high]
    assert ax.get_xscale() == "log"
    assert ax.lines[-1].get_xdata()[0] == 1
    assert len(ticks) >= 2
    assert not any("$" in label for label in labels(ticks))
    assert not any(
        a.get_window_extent().overlaps(b.get_window_extent()) for a, b in combinations(ticks, 2)
    )


def test_rates_span_the_whole_range_and_levels_keep_their_colours():
    _, ax = plots.figure(rows=3)
    plots.rates(ax, EFFECTS, "name", "value", colour="level")
    assert ax.get_xlim() == (-0.02, 1.02)
    assert [line.get_color() for line in ax.lines[:2]] == [
        plots.COLOURS["macros"],
        plots.COLOURS["primitives"],
    ]


def test_an_unknown_level_takes_no_colour_that_is_in_use():
    assert len(set(plots.colours(["mine", "primitives", "yours", "macros"]).values())) == 4


def test_bars_stack_or_group_and_tell_unknown_from_none():
    wide = pd.DataFrame({"planning": [1, 0, None], "execution": [2, 0, None]}, list("ABC"))
    _, (stacked, grouped) = plots.figure(panels=2)
    plots.bars(stacked, wide)
    plots.bars(grouped, wide, stacked=False)
    assert [(bar[0].get_x(), bar[0].get_width()) for bar in stacked.containers] == [(0, 1), (1, 2)]
    assert [(bar[0].get_x(), bar[0].get_width()) for bar in grouped.containers] == [(0, 1), (0, 2)]
    assert to_hex(stacked.containers[1][0].get_facecolor()) == plots.COLOURS["execution"].lower()
    assert labels(stacked.texts) == ["none", "not known"]


def test_paired_tasks_keep_their_values_and_do_not_hide_each_other():
    _, ax = plots.figure()
    plots.paired(ax, pd.DataFrame({"A": [1, 1, 0.25], "B": [0, 0, 0.75]}))
    tasks = ax.lines[:3]
    assert [line.get_ydata().tolist() for line in tasks] == [[1, 0], [1, 0], [0.25, 0.75]]
    assert len({line.get_xdata()[0] for line in tasks}) == 3
    assert drawn_points(ax, "D") == [(0, 0.75), (1, 0.25)]


def test_heatmap_leaves_an_empty_cell_unpainted_and_says_so():
    fig, ax = plots.figure()
    plots.heatmap(ax, pd.DataFrame([[1, None], [0, 0.5]], ["A", "B"], ["x", "y"]))
    assert ax.collections[0].get_array().tolist() == [[1, None], [0, 0.5]]
    assert ax.collections[0].get_clim() == (0, 1)
    assert labels(fig.legends[0].texts) == ["no data"]


def test_lines_are_sorted_along_x_and_carry_their_intervals():
    frame = pd.DataFrame({"k": [2, 1], "rate": [0.2, 0.6], "low": [0.1, 0.5], "high": [0.3, 0.9]})
    _, ax = plots.figure()
    plots.lines(ax, frame, "k", "rate", low="low", high="high")
    assert drawn_points(ax, "o") == [(1, 0.6), (2, 0.2)]
    assert ax.collections[0].get_segments()[0].tolist() == [[1, 0.5], [1, 0.9]]


def test_tied_cells_of_an_interaction_stay_legible():
    cells = pd.DataFrame(
        {"x": list("aabb"), "by": list("uvuv"), "y": [1, 1, 0.5, 1], "name": list("LQNP")}
    )
    fig, ax = plots.figure()
    plots.interaction(ax, cells, "x", "y", "by", "name")
    fig.draw_without_rendering()
    assert [line.get_ydata().tolist() for line in ax.lines] == [[1, 0.5], [1, 1]]
    boxes = [text.get_window_extent().padded(-0.01) for text in ax.texts]
    assert sorted(labels(ax.texts)) == list("LNPQ")
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(("least", "scale"), [(1, "log"), (0, "linear")])
def test_distributions_drop_no_value_for_the_sake_of_a_log_axis(least, scale):
    _, ax = plots.figure()
    plots.distributions(ax, pd.DataFrame({"w": "A", "s": [least, 10, 1000]}), "w", "s")
    assert ax.get_xscale() == scale
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [least, 10, 1000]
    assert [10, 10] in [list(line.get_xdata()) for line in ax.lines]


@pytest.mark.parametrize("suffix", ["", " (100%)"])
@pytest.mark.parametrize("spread", [0, 0.015, 0.12])
def test_scatter_labels_cover_neither_each_other_nor_a_point(spread, suffix):
    frame = pd.DataFrame(
        {
            "name": [letter + suffix for letter in "ABCDEFGHIJKLMNOPQRST"],
            "tokens": [*(60_000 * (1 + spread) ** np.arange(19)), 600_000],
            "rate": [1.0] * 17 + [0.97, 0.97, 0.6],
        }
    )
    fig, ax = plots.figure(9)
    plots.scatter(
        ax, frame.assign(best=frame.index == 0), "tokens", "rate", "name", frontier="best"
    )
    fig.draw_without_rendering()
    points = frame[["tokens", "rate"]].to_numpy()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert ax.collections[0].get_offsets().tolist() == points.tolist()
    assert ax.lines[0].get_xydata().tolist() == [[60_000, 1]]
    assert labels(ax.texts) == frame["name"].tolist()
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert not any(box.count_contains(ax.transData.transform(points)) for box in boxes)
    assert all(ax.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert max(ax.get_yticks()) <= 1 + 1e-9


def test_a_saved_figure_is_text_wide_in_truetype_and_takes_labels_literally():
    fig, ax = plots.figure(rows=3)
    plots.rates(ax, EFFECTS.assign(name=r"$\nonsense$"), "name", "value")
    pdf = io.BytesIO()
    fig.savefig(pdf, format="pdf")
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()
    assert fig.get_figwidth() * 2.54 == pytest.approx(15)
    assert min(text.get_fontsize() for text in fig.findobj(Text)) >= 8
