"""Estimates with their intervals, one a row."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from toolstudy.plots.style import GREY, INK, RED, Scale, colours, label_axis, label_rows, legend


def forest(
    ax: Axes,
    frame: pd.DataFrame,
    label: str,
    value: str,
    *,
    low: str = "ci_low",
    high: str = "ci_high",
    xlabel: str = "",
    scale: Scale = "points",
    pooled: str | None = None,
    colour: str | None = None,
    margin: float | None = None,
) -> Axes:
    """Effects against the line of no effect: 0, or 1 on a log scale.

    Rows where the column `pooled` is true get a diamond and a bold label. `margin` is the value at
    which to draw a non-inferiority margin, such as -0.1.
    """
    label_axis(ax.xaxis, xlabel, scale)
    _intervals(ax, frame, label, value, low, high, colour, pooled)
    ax.axvline(1 if scale == "log" else 0, color=INK, linewidth=0.7, zorder=1)
    if margin is not None:
        ax.axvline(margin, color=RED, linestyle="--", linewidth=0.9, label="margin", zorder=1)
    legend(ax)
    return ax


def rates(
    ax: Axes,
    frame: pd.DataFrame,
    label: str,
    value: str,
    *,
    low: str | None = "ci_low",
    high: str | None = "ci_high",
    xlabel: str = "",
    colour: str | None = None,
) -> Axes:
    """Rates on the whole range from 0% to 100%. `low=None, high=None` draws no intervals."""
    label_axis(ax.xaxis, xlabel, "percent")
    _intervals(ax, frame, label, value, low or value, high or value, colour, None)
    ax.set_xlim(-0.02, 1.02)
    legend(ax)
    return ax


def _intervals(
    ax: Axes,
    frame: pd.DataFrame,
    label: str,
    value: str,
    low: str,
    high: str,
    colour: str | None,
    pooled: str | None,
) -> None:
    values, lows, highs = (frame[name].astype(float).to_numpy() for name in (value, low, high))
    levels = frame[colour].astype(str).tolist() if colour else [""] * len(frame)
    palette = colours(levels) if colour else {"": INK}
    strong = frame[pooled].tolist() if pooled else [False] * len(frame)
    label_rows(ax, frame[label])
    # A spine beside the line of no effect would look like a second one.
    ax.spines["left"].set_visible(False)
    ax.yaxis.grid(True, linestyle=":")
    for row, level in enumerate(levels):
        if np.isnan(values[row]):
            place = ax.get_yaxis_transform()
            ax.text(0.01, row, "no estimate", transform=place, va="center", color=GREY)
            continue
        ax.hlines(row, lows[row], highs[row], palette[level], linewidth=1.8 if strong[row] else 1)
        marker, size = ("D", 5.5) if strong[row] else ("o", 4)
        ax.plot(values[row], row, marker, markersize=size, color=palette[level])
    if colour:
        for level, shade in palette.items():
            ax.plot([], [], "o", color=shade, label=level)
    for tick, bold in zip(ax.get_yticklabels(), strong, strict=False):
        tick.set_fontweight("bold" if bold else "normal")
