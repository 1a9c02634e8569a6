"""Figures for a printed thesis. Each plot takes finished estimates and draws them on an axes.

Columns are passed by name, and rows are drawn in the frame's order. A `colour` column is mapped
through `colours`, so that a factor level looks the same in every chapter.
"""

from toolstudy.plots.charts import bars, distributions, heatmap, interaction, lines, paired
from toolstudy.plots.intervals import forest, rates
from toolstudy.plots.points import scatter
from toolstudy.plots.style import COLOURS, TEXT_WIDTH, colours, figure, label_axis, legend

__all__ = [
    "COLOURS",
    "TEXT_WIDTH",
    "bars",
    "colours",
    "distributions",
    "figure",
    "forest",
    "heatmap",
    "interaction",
    "label_axis",
    "legend",
    "lines",
    "paired",
    "rates",
    "scatter",
]
