"""Which workflows does no other beat on passing and on cost at once?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from toolstudy.stats.inference import TIE
from toolstudy.stats.tasks import task_means, token_sources


def _beats(gains: np.ndarray) -> np.ndarray:
    """For rows of gains (more is better): is row i nowhere worse than row j, and once better?"""
    lead = gains[:, None, :] - gains[None, :, :]
    return (lead >= -TIE).all(axis=2) & (lead > TIE).any(axis=2)


def dominance(points: pd.DataFrame, gain: str, costs: Sequence[str]) -> pd.DataFrame:
    """A square frame over the index of `points`: does the row dominate the column?"""
    gains = points[[gain, *costs]].to_numpy(dtype=float) * [1, *[-1] * len(costs)]
    return pd.DataFrame(_beats(gains), index=points.index, columns=points.index)


def frontier(points: pd.DataFrame, gain: str, costs: Sequence[str]) -> pd.Series:
    """Whether each point is known in full and dominated by none. Equal points both stay."""
    return ~dominance(points, gain, costs).any() & points[[gain, *costs]].notna().all(axis=1)


def pareto(
    steps: pd.DataFrame, costs: Sequence[str] = ("tokens",), seed: int = 0, resamples: int = 2000
) -> pd.DataFrame:
    """The frontier of pass rate against `costs`, on the tasks that every workflow ran.

    Columns: workflow, tasks, pass_rate and each cost (means over tasks), on_frontier, share,
    no_passes. `share` is how often the workflow is on the frontier when the tasks are resampled,
    jointly for all workflows; it describes stability and is no probability of being best.
    Workflows without the costs are left out. The frame is empty if no task is shared, or if
    tokens come from different sources.
    """
    metrics = ["passed", *costs]
    columns = ["workflow", "tasks", "pass_rate", *costs, "on_frontier", "share", "no_passes"]
    means = task_means(steps, metrics).dropna().astype({"workflow": str})
    shared = means.groupby("unit")["workflow"].transform("size") == means["workflow"].nunique()
    means = means[shared].sort_values(["workflow", "unit"])
    if means.empty or ("tokens" in costs and len(token_sources(steps)) > 1):
        return pd.DataFrame(columns=columns)

    points = means.groupby("workflow")[metrics].mean().rename(columns={"passed": "pass_rate"})
    tasks = len(means) // len(points)
    gains = means[metrics].to_numpy().reshape(len(points), tasks, -1) * [1, *[-1] * len(costs)]
    rng = np.random.default_rng(seed)
    draws = (rng.integers(tasks, size=tasks) for _ in range(resamples))
    kept = sum(~_beats(gains[:, draw].mean(axis=1)).any(axis=0) for draw in draws)
    return points.assign(
        tasks=tasks,
        on_frontier=frontier(points, "pass_rate", costs),
        share=kept / resamples,
        no_passes=points["pass_rate"] == 0,
    ).reset_index()[columns]
