"""A scatter plot whose labels never overlap, with an optional Pareto frontier."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D

from toolstudy.plots.style import GREY, INK, MARKERS, Scale, colours, label_axis, legend

# Candidate places around a point, nearest first: distance in points, then direction in degrees.
_DISTANCES = np.arange(6, 130, 4)
_ANGLES = np.radians([90, 270, 0, 180, 60, 120, 240, 300, 30, 150, 210, 330, 75, 105, 255, 285])


def scatter(
    ax: Axes,
    frame: pd.DataFrame,
    x: str,
    y: str,
    label: str,
    *,
    colour: str | None = None,
    frontier: str | None = None,
    xlabel: str = "",
    ylabel: str = "",
    xscale: Scale = "log",
    yscale: Scale = "percent",
) -> Axes:
    """Labelled points. Rows where the column `frontier` is true are ringed and joined by steps."""
    frame = frame.astype({x: float, y: float}).dropna(subset=[x, y])
    label_axis(ax.xaxis, xlabel, xscale)
    label_axis(ax.yaxis, ylabel, yscale)
    levels = frame[colour].astype(str) if colour else pd.Series("", frame.index)
    for (level, shade), marker in zip(colours(levels).items(), cycle(MARKERS)):
        part = frame[levels == level]
        ax.scatter(
            part[x],
            part[y],
            28,
            shade,
            marker=marker,
            label=level,
            zorder=3,
            linewidth=0.4,
            edgecolor="white",
        )
    corners = np.empty((0, 2))
    if frontier:
        best = frame[frame[frontier].astype(bool)].sort_values(x)
        ax.step(
            best[x], best[y], "o--", where="post", color=INK, linewidth=0.7, markersize=8.5,
            markerfacecolor="none", markeredgewidth=0.7, label="Pareto frontier",
        )  # fmt: skip
        corners = np.c_[best[x].repeat(2)[1:], best[y].repeat(2)[:-1]]
    ax.margins(x=0.1, y=0.2)
    if yscale == "percent":
        # The room above 100% is for labels, and gets no ticks.
        low, high = frame[y].min(), frame[y].max()
        span = max(high - low, 0.1)
        ax.set_ylim(high - 1.15 * span, high + 0.25 * span)
        ticks = [tick for tick in ax.get_yticks() if max(0, high - 1.15 * span) <= tick <= 1.001]
        ax.set_yticks([tick for tick in ticks if tick <= ax.get_ylim()[1]])
    names = frame[label].astype(str).tolist()
    ax.add_artist(_Labels(ax, frame[[x, y]].to_numpy(), names, corners))
    legend(ax)
    return ax


class _Labels(Artist):
    """Gives each label the nearest free place, anew at every drawing, when the layout is final."""

    def __init__(self, ax: Axes, points: np.ndarray, names: list[str], line: np.ndarray) -> None:
        super().__init__()
        self.ax, self.points, self.line = ax, points, line
        self.texts = [
            ax.text(x, y, name, ha="center", va="center", in_layout=False)
            for (x, y), name in zip(points, names, strict=True)
        ]
        self.leaders = [Line2D([], [], color=GREY, linewidth=0.4) for _ in names]
        for leader in self.leaders:
            ax.add_artist(leader).set_in_layout(False)
        self.set(zorder=-1, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        unit: Any = renderer.points_to_pixels(1.0)
        points = self.ax.transData.transform(self.points)
        to_data = self.ax.transData.inverted().transform
        frame = self.ax.bbox.get_points()
        directions = np.tile(np.c_[np.cos(_ANGLES), np.sin(_ANGLES)], (len(_DISTANCES), 1))
        distances = np.repeat(_DISTANCES, len(_ANGLES))[:, None] * unit
        # Obstacles are boxes, as centres and half sizes. The markers are the first of them.
        centres, halves = points, np.full(points.shape, 4.0 * unit)
        corners = self.ax.transData.transform(self.line)
        lines = np.linspace(corners[:-1], corners[1:], 30).reshape(-1, 2)
        crowds = (np.abs(points[:, None] - points) < 10 * unit).all(axis=2).sum(axis=1)
        for index in np.argsort(-crowds, kind="stable"):
            text, point = self.texts[index], points[index]
            half = text.get_window_extent(renderer).size / 2 + np.array([2, 0.5]) * unit
            ends = point + directions * distances
            places = ends + directions * half / np.abs(directions).max(axis=1, keepdims=True)
            covers = (np.abs(places[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
            outside = ((places - half < frame[0]) | (places + half > frame[1])).any(axis=1)
            # A leader that runs through another label would seem to belong to it.
            path = point + (ends - point)[:, None] * np.linspace(0.2, 1, 7)[:, None]
            others = slice(len(points), None)
            crosses = (np.abs(path[:, :, None] - centres[others]) < halves[others]).all(axis=3)
            struck = (np.abs(places[:, None] - lines) < half).all(axis=2).any(axis=1)
            flaws = 8 * covers + 4 * outside + crosses.any(axis=(1, 2)) + struck
            best = np.argmin(flaws + distances[:, 0] / (40 * unit))
            lines = np.vstack([lines, path[best]])
            text.set_position(tuple(to_data(places[best])))
            self.leaders[index].set_data(*to_data([point, ends[best]]).T)
            centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
