"""Estimates with intervals, stacked bars, and their axes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from toolstudy.plots.style import colours, ink


def dots(
    ax: Axes,
    frame: pd.DataFrame,
    x: str,
    y: str = "workflow",
    *,
    low: str = "low",
    high: str = "high",
    hue: str | None = None,
) -> None:
    """A row for each row of `frame`, named by `y`: the estimate `x` and its interval."""
    name_rows(ax, frame[y])
    frame = frame.reset_index(drop=True).astype(dict.fromkeys([x, low, high], float))
    levels = frame[hue].astype("string").fillna("not stated") if hue else pd.Series("", frame.index)
    for level, colour in (colours(levels) if hue else {"": ink()}).items():
        own = frame[levels == level]
        ax.hlines(own.index, own[low], own[high], colour, linewidth=1)
        ax.plot(own[x], own.index, "o", color=colour, markersize=4, label=level, clip_on=False)
    ax.set(xlabel=x, ylabel=y)


def stack(ax: Axes, wide: pd.DataFrame, xlabel: str) -> None:
    """A bar for each row of `wide`, made of its columns."""
    name_rows(ax, wide.index)
    left = np.zeros(len(wide))
    for part, colour in colours(wide.columns).items():
        widths = wide[part].astype(float).fillna(0).to_numpy()
        ax.barh(range(len(wide)), widths, 0.7, left, color=colour, label=str(part))
        left = left + widths
    ax.set(xlabel=xlabel, ylabel=wide.index.name or "", xlim=(0, 1.03 * left.max(initial=0) or 1))


def log_axis(axis: Axis) -> None:
    """Make an axis logarithmic, unless that would hide a zero. Call it after drawing."""
    axes: Any = axis.axes
    low, high = sorted(axis.get_data_interval())
    if not 0 < low <= high < np.inf:
        return
    axes.set(**{"xscale" if axis is axes.xaxis else "yscale": "log"})
    # Ratios often span too little for whole decades.
    steps = (1, 2, 5) if high / low < 40 else (1,)
    narrow = ticker.MaxNLocator(4, steps=[1, 2, 5, 10])
    wide = ticker.LogLocator(subs=steps, numticks=3 if high / low > 1e6 else None)
    axis.set_major_locator(narrow if high / low < 5 else wide)
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter("{x:,.10g}")


def name_rows(ax: Axes, labels: Iterable[Any]) -> None:
    """Name the rows at 0, 1, 2... from the top."""
    names = [str(label) for label in labels]
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.yaxis.grid(False)
