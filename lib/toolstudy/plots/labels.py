"""Names beside points. Libraries that push labels apart leave them piled up in a crowded corner."""

from collections.abc import Iterable
from itertools import product
from math import dist
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D, Bbox

from toolstudy.plots.style import GREY

# Where a name may stand, best first: how many points away, and on which side.
_GAPS = (4, 13, 22, 31, 40, 55, 70)
_SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_TEXT: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center", "size": 7}
_LEADER = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "patchA": None}


def label_points(ax: Axes, frame: pd.DataFrame, x: str, y: str, labels: Iterable[Any]) -> None:
    """Name each point at the nearest free place. Call it last, once the axes are final."""
    ax.autoscale_view()
    unit = Affine2D().scale(72 / ax.figure.dpi)
    at = (ax.transData + unit).transform
    # Points that cover each other share one label.
    names: dict[tuple[float, float], list[str]] = {}
    for a, b, name in zip(frame[x].astype(float), frame[y].astype(float), labels, strict=True):
        if np.isfinite(a + b):
            covered = (point for point in names if dist(at(point), at((a, b))) < 3)
            names.setdefault(next(covered, (a, b)), []).append(fill(str(name), 28))
    room = ax.bbox.transformed(unit)
    taken = [Bbox([centre, centre]).padded(2) for centre in map(at, names)]
    drawn = [line for line in ax.lines if line.get_linestyle() != "None"]
    paths = [line.get_path().transformed(line.get_transform() + unit) for line in drawn]

    def clashes(box: Bbox) -> int:
        crossed = sum(path.intersects_bbox(box, filled=False) for path in paths)
        outside = 4 - room.count_contains(box.corners())
        return box.padded(1.5).count_overlaps(taken) + crossed + outside

    for point, own in names.items():
        text = ax.annotate("\n".join(own), point, (0, 0), in_layout=False, **_TEXT)
        half = np.divide(text.get_window_extent().transformed(unit).size, 2)
        box = Bbox([at(point) - half, at(point) + half])
        places = {(g, s): box.translated(*(half + g) * s) for g, s in product(_GAPS, _SIDES)}
        gap, side = min(places, key=lambda place: clashes(places[place]))
        text.set_position((half + gap) * side)
        taken.append(places[gap, side])
        if gap > _GAPS[0] or all(side):
            start = gap * side[0], gap * side[1]
            ax.annotate("", point, start, arrowprops=_LEADER, in_layout=False, **_TEXT)
