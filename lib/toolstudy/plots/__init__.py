"""A figure of thesis width, and the few plots that seaborn lacks.

Each plot draws finished numbers, in the frame's order, and takes an empty frame. Like seaborn's,
they label an axis with its column's name, which `Chapter.figure` turns into a heading.
"""

from toolstudy.plots.forest import effects, forest
from toolstudy.plots.labels import label_points
from toolstudy.plots.marks import dots, log_axis, stack
from toolstudy.plots.style import colours, figure

__all__ = ["colours", "dots", "effects", "figure", "forest", "label_points", "log_axis", "stack"]
