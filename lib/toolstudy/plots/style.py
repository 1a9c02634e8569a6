"""Page size, type, colours and axis scales that every figure shares."""

import textwrap
from collections.abc import Iterable
from itertools import cycle
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

TEXT_WIDTH = 15.0  # centimetres
# "percent" and "points" show a fraction as per cent and as signed percentage points.
Scale = Literal["linear", "count", "percent", "points", "log"]

# Okabe and Ito's palette, which stays distinct under the common colour-vision deficiencies.
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
)  # fmt: skip
INK, GREY, PALE = "#222222", "#808080", "#D9D9D9"
MARKERS = "osD^vPX<>h"

# Levels of one factor never share a colour.
COLOURS = {
    **{"primitives": BLUE, "composite": GREEN, "macros": ORANGE, "bulk": PINK, "split": RED},
    **{"none": GREY, "instructed": GREEN, "few-shot": INK, "feedback": SKY, "enforced": RED},
    **{"planning": PINK, "execution": RED, "response": SKY, "unknown": GREY},
    **{"blocked": PINK, "rejected": RED, "ok": PALE},
    **{"passed": GREEN, "outage": ORANGE, "no verdict": PALE},
    **{"confirmatory": INK, "exploratory": GREY, "descriptive": SKY},
    **{"matched": BLUE, "other route": SKY, "repair": GREEN, "wrong": RED, "undetermined": GREY},
    **{"inference": BLUE, "tools": ORANGE, "overhead": GREY},
}

STYLE: dict[Any, Any] = {
    # DejaVu ships with matplotlib, so every machine draws the same glyphs. Type 42 is TrueType.
    "font.family": "DejaVu Sans",
    "pdf.fonttype": 42,
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    # A workflow may be called "$5 plan".
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#EBEBEB",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "figure.constrained_layout.wspace": 0.05,
    "savefig.dpi": 200,
}


def figure(
    height: float = 7.0,
    *,
    rows: int | None = None,
    panels: int = 1,
    sharex: bool = False,
    sharey: bool = False,
) -> tuple[Figure, Any]:
    """A text-width figure with its axes, or with an array of `panels` axes side by side.

    The height is in centimetres, or follows from the number of labelled `rows`. Include the figure
    unscaled and its type is 8 pt. The style is set globally, because saving reads it too.
    """
    mpl.rcParams.update(STYLE)
    if rows is not None:
        height = 2.4 + 0.45 * max(rows, 2)
    fig = Figure(figsize=(TEXT_WIDTH / 2.54, height / 2.54), layout="constrained")
    FigureCanvasAgg(fig)
    return fig, fig.subplots(1, panels, sharex=sharex, sharey=sharey)


def colours(levels: Iterable[Any]) -> dict[Any, str]:
    """A colour for each level: its own if it has one in `COLOURS`, else one that is still free."""
    distinct = list(dict.fromkeys(levels))
    taken = {COLOURS.get(level) for level in distinct}
    palette = [BLUE, ORANGE, GREEN, RED, PINK, SKY, INK, GREY]
    spare = cycle([colour for colour in palette if colour not in taken] or palette)
    return {level: COLOURS.get(level) or next(spare) for level in distinct}


def label_axis(axis: Axis, label: str, scale: Scale = "linear") -> None:
    """Name an axis and give it a grid and ticks in plain numbers."""
    axes: Any = axis.axes
    axis.set_label_text(label)
    if scale == "log":
        axes.set(**{"xscale" if axis is axes.xaxis else "yscale": "log"})
        axis.set_major_locator(_RoundLogLocator())
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(
            ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=scale == "count", min_n_ticks=1)
        )
    axis.set_major_formatter(lambda value, _: _tick(value, scale, max(axis.get_view_interval())))
    axis.grid(True)


def label_rows(ax: Axes, labels: Iterable[Any], offset: float = 0) -> None:
    """Name the rows at 0, 1, 2... from the top. Long names lose their middle, not their end."""
    names = [str(label) for label in labels]
    names = [name if len(name) <= 44 else f"{name[:23]}…{name[-20:]}" for name in names]
    ax.set_yticks(np.arange(len(names)) + offset, names, rotation=0)
    ax.set_ylim(max(len(names), 1) - 0.5 + offset, offset - 0.5)
    ax.tick_params(axis="y", length=0)


def legend(ax: Axes) -> None:
    """Put one legend for the whole figure above it, where it cannot cover data."""
    fig: Any = ax.figure
    entries = {
        textwrap.fill(name, 40): handle
        for axes in fig.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    fig.legends.clear()
    if entries:
        # About 90 characters fit on a line, and a handle is as wide as eight.
        fits = sum(len(name) + 8 for name in entries) <= 90
        columns = len(entries) if fits else max(1, 90 // (max(map(len, entries)) + 8))
        fig.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)


def _tick(value: float, scale: Scale, top: float) -> str:
    """An axis that reaches 10,000 writes all its thousands with a k."""
    if scale == "percent":
        text = f"{round(100 * value, 6) + 0:g}%"
    elif scale == "points":
        text = f"{100 * value:+g}" if round(value, 9) else "0"
    elif abs(value) >= 1e9:
        text = f"{value:g}"
    elif abs(value) >= 1e6:
        text = f"{value / 1e6:g}M"
    else:
        short = abs(value) >= (1e3 if top >= 1e4 else 1e4)
        text = f"{value / 1e3:g}k" if short else f"{round(value, 9) + 0:,g}"
    return text.replace("-", "−")


class _RoundLogLocator(ticker.Locator):
    """The densest round ticks that fit. Ratios often span too little for whole decades."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        room = min(9, max(4, axis.get_tick_space() * 3 // 4))
        if high / low > 4:
            decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
            for steps in ([1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]):
                ticks = np.outer(decades, steps).ravel()
                ticks = ticks[(ticks >= low) & (ticks <= high)]
                if len(ticks) <= room:
                    return ticks
            return ticks[:: -(-len(ticks) // room)]
        ticks = np.asarray(ticker.MaxNLocator(room, steps=[1, 2, 5, 10]).tick_values(low, high))
        return ticks[ticks > 0]
