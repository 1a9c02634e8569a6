"""Bars, lines, distributions and grids."""

import textwrap
from collections.abc import Sequence
from itertools import cycle, groupby
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from toolstudy.plots import style
from toolstudy.plots.style import GREY, INK, MARKERS, Scale, colours, label_axis, label_rows, legend


def bars(
    ax: Axes, wide: pd.DataFrame, *, stacked: bool = True, xlabel: str = "", scale: Scale = "linear"
) -> Axes:
    """A horizontal bar for each row, with a segment, or a bar of its own, for each column."""
    wide = wide.astype(float)
    rows, left = np.arange(len(wide)), np.zeros(len(wide))
    height = 0.72 if stacked else 0.8 / wide.shape[1]
    for position, (column, shade) in enumerate(colours(wide.columns).items()):
        shift = 0 if stacked else (position + 0.5) * height - 0.4
        name = str(column) if wide.shape[1] > 1 else None
        for bar in ax.barh(rows + shift, wide[column], height, left=left, color=shade, label=name):
            # An empty last segment would otherwise pin the axis to the end of the longest bar.
            bar.sticky_edges.x[:] = [0, 1] if scale == "percent" else [0]
        if stacked:
            left = left + wide[column].fillna(0).to_numpy()
    # Without a word, "not known" and "none" would both be an empty row.
    for row in rows[~(wide.fillna(0) != 0).any(axis="columns")]:
        word = "not known" if wide.iloc[row].isna().all() else "none"
        ax.text(0.01, row, word, transform=ax.get_yaxis_transform(), va="center", color=GREY)
    if not (wide.fillna(0) != 0).any(axis=None):
        ax.set_xlim(0, 1)
    label_rows(ax, wide.index)
    label_axis(ax.xaxis, xlabel, scale)
    legend(ax)
    return ax


def lines(
    ax: Axes,
    frame: pd.DataFrame,
    x: str,
    y: str,
    *,
    colour: str | None = None,
    low: str | None = None,
    high: str | None = None,
    xlabel: str = "",
    ylabel: str = "",
    scale: Scale = "percent",
) -> Axes:
    """A line for each level of `colour`, over whole numbers or categories.

    The lines are set slightly apart sideways, so that equal values and their intervals all show.
    """
    numeric = pd.api.types.is_numeric_dtype(frame[x])
    places, categories = (frame[x], None) if numeric else pd.factorize(frame[x])
    frame = frame.assign(_place=places, _level=frame[colour].astype(str) if colour else "")
    palette = colours(frame["_level"])
    gap = min(0.3 / max(len(palette), 1), 0.015 * max(frame["_place"].nunique(), 2))
    for position, ((level, shade), marker) in enumerate(zip(palette.items(), cycle(MARKERS))):
        part = frame[frame["_level"] == level].sort_values("_place")
        at = part["_place"].astype(float) + gap * (position - (len(palette) - 1) / 2)
        ax.plot(at, part[y].astype(float), marker=marker, color=shade, label=level)
        if low and high:
            ax.vlines(at, part[low].astype(float), part[high].astype(float), shade, linewidth=0.5)
    if categories is None:
        label_axis(ax.xaxis, xlabel, "count")
        if frame[x].nunique() <= 12:
            ax.set_xticks(frame[x].unique().tolist())
    else:
        _label_columns(ax, categories, xlabel)
    ax.xaxis.grid(False)
    _label_values(ax, ylabel, scale, frame[y])
    legend(ax)
    return ax


def interaction(
    ax: Axes,
    cells: pd.DataFrame,
    x: str,
    y: str,
    colour: str,
    label: str,
    *,
    ylabel: str = "",
    scale: Scale = "percent",
) -> Axes:
    """A 2×2 design: parallel lines mean no interaction. Each cell carries its `label`."""
    ax.margins(y=0.15)
    lines(ax, cells, x, y, colour=colour, ylabel=ylabel, scale=scale)
    for side, (_, column) in enumerate(cells.dropna(subset=y).groupby(x, sort=False)):
        # The higher cell is named above its point and the lower one below, so ties stay legible.
        for rank, (_, cell) in enumerate(column.sort_values(y, kind="stable").iterrows()):
            ax.annotate(
                str(cell[label]),
                (side, cell[y]),
                (7 if side else -7, 0),
                textcoords="offset points",
                ha="left" if side else "right",
                va="bottom" if rank else "top",
                color=colours(cells[colour].astype(str))[str(cell[colour])],
            )
    return ax


def paired(ax: Axes, wide: pd.DataFrame, *, ylabel: str = "", scale: Scale = "percent") -> Axes:
    """A thin line for each task (row) across the workflows (columns), and the mean of the tasks.

    Tasks are fanned out sideways, never in value, so that tied tasks can be counted.
    """
    wide = wide.astype(float)
    columns = np.arange(wide.shape[1])
    shifts = np.linspace(-0.22, 0.22, len(wide) + 2)[1:-1]
    for shift, values in zip(shifts, wide.to_numpy(), strict=True):
        ax.plot(columns + shift, values, "o-", color=GREY, alpha=0.5, linewidth=0.5, markersize=2)
    ax.plot([], [], "o-", color=GREY, linewidth=0.5, markersize=2, label="one task")
    ax.plot(columns, wide.mean(), "D-", color=INK, linewidth=1.5, label="mean of tasks")
    _label_columns(ax, wide.columns, "")
    _label_values(ax, ylabel, scale, wide.stack())
    legend(ax)
    return ax


def distributions(
    ax: Axes,
    frame: pd.DataFrame,
    label: str,
    value: str,
    *,
    colour: str | None = None,
    xlabel: str = "",
) -> Axes:
    """A box (quartiles, whiskers to the extremes) over the values, on a log axis where possible."""
    frame = frame.assign(**{label: frame[label].astype(str), value: frame[value].astype(float)})
    order = list(dict.fromkeys(frame[label]))
    palette = colours(frame[colour]) if colour else {}
    label_axis(ax.xaxis, xlabel, "log" if (frame[value].dropna() > 0).all() else "linear")
    for row, name in enumerate(order):
        part = frame[frame[label] == name].dropna(subset=value)
        if part.empty:
            continue
        shade = palette[part[colour].iloc[0]] if colour else style.BLUE
        rows = row + np.linspace(-0.2, 0.2, len(part) + 2)[1:-1]
        ax.scatter(part[value], rows, 5, shade, alpha=0.6, lw=0, rasterized=len(part) > 500)
        pen = {"color": INK, "linewidth": 0.6}
        ax.boxplot(
            part[value], positions=[row], widths=0.62, whis=(0, 100), orientation="horizontal",
            showcaps=False, manage_ticks=False, whiskerprops=pen, patch_artist=True,
            boxprops={"facecolor": (shade, 0.2), "edgecolor": INK, "linewidth": 0.6},
            medianprops=pen | {"linewidth": 1.4},
        )  # fmt: skip
    for level, shade in palette.items():
        ax.plot([], [], "o", color=shade, label=str(level))
    label_rows(ax, order)
    legend(ax)
    return ax


def heatmap(
    ax: Axes, wide: pd.DataFrame, *, label: str = "", xlabel: str = "", groups: Sequence[str] = ()
) -> Axes:
    """Rates from 0% (dark) to 100% (light), so that failures stand out. Empty cells are hatched.

    `groups` gives each column a group; runs of one group are then named instead of the columns.
    """
    wide = wide.astype(float)
    sns.heatmap(
        wide,
        ax=ax,
        vmin=0,
        vmax=1,
        cmap=sns.blend_palette(["#08306B", style.SKY, "#CFE3F5"], as_cmap=True),
        linewidths=0.4 if max(wide.shape) <= 100 else 0,
        xticklabels=False,
        yticklabels=False,
        cbar_kws={"label": label, "format": PercentFormatter(1), "fraction": 0.03, "pad": 0.02},
    )
    if wide.isna().any(axis=None):
        hatch: dict[str, Any] = {"facecolor": "white", "edgecolor": "#D0D0D0", "hatch": "/////"}
        ax.axvspan(0, wide.shape[1], zorder=0, linewidth=0, label="no data", **hatch)
    label_rows(ax, wide.index, offset=0.5)
    runs = [(str(name), len(list(run))) for name, run in groupby(groups or wide.columns)]
    ends = np.cumsum([size for _, size in runs])
    if groups:
        ax.vlines(ends[:-1], 0, len(wide), INK, linewidth=0.6)
    # About 60 characters fit across the page, or 30 names set upright. More would overlap.
    room = [60 * size / wide.shape[1] for _, size in runs]
    if min(room) >= 2 or groups:
        fits = all(len(name) < space for (name, _), space in zip(runs, room, strict=True))
        centres = ends - np.array([size for _, size in runs]) / 2
        ax.set_xticks(centres, [name for name, _ in runs], rotation=0 if fits else 90)
    ax.set(xlabel=xlabel, ylabel="")
    ax.tick_params(length=0)
    legend(ax)
    return ax


def _label_columns(ax: Axes, names: Any, xlabel: str) -> None:
    width = max(4, int(70 * ax.get_position().width / 0.78) // max(len(names), 1) - 1)
    ax.set_xticks(
        range(len(names)),
        [textwrap.fill(str(name), width, break_long_words=False) for name in names],
    )
    ax.set(xlim=(-0.5, len(names) - 0.5), xlabel=xlabel)


def _label_values(ax: Axes, ylabel: str, scale: Scale, values: pd.Series) -> None:
    label_axis(ax.yaxis, ylabel, scale)
    if scale == "percent":
        ax.set_ylim(-0.04, 1.06)
    elif scale != "log" and values.min() >= 0:
        ax.set_ylim(0, max(ax.get_ylim()[1], 1.1 * values.max()))
