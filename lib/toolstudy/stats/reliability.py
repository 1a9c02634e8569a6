"""Repeated trials: pass^k (Yao et al. 2024) and pass@k (Chen et al. 2021)."""

from collections.abc import Sequence

import pandas as pd

from toolstudy.stats.tasks import RUN, require_one_model, values, with_rate_interval


def task_pass_k(
    steps: pd.DataFrame, k: int | None = None, by: Sequence[str] = ("workflow",)
) -> pd.DataFrame:
    """A row per `by` group, task and k from 1 to `k` (default: the most trials in the group).

    Columns: `by`, unit, trials, passes, k, pass_hat_k = C(c,k)/C(n,k) and
    pass_at_k = 1 − C(n−c,k)/C(n,k), for c passes in n trials; both are missing where n < k.
    A trial passes when all its steps do; one with an outage or an unknown verdict is left out.
    """
    if "model" not in by:
        require_one_model(steps)
    keys = list(by)
    # An unknown verdict counts as −1, so that it is the minimum of its run.
    verdicts = steps[keys + RUN].assign(passed=values(steps, "passed").fillna(-1))
    runs = verdicts.groupby(keys + RUN, observed=True)["passed"].min()
    by_task = runs.where(runs >= 0).groupby(keys + RUN[:-1], observed=True)
    tasks = by_task.agg(trials="count", passes="sum").astype(int).reset_index()
    most = tasks.groupby(keys, observed=True)["trials"].transform("max")
    tasks = tasks.loc[tasks.index.repeat(most if k is None else k)]
    drawn = tasks.groupby(level=0).cumcount()

    def all_from(count: pd.Series) -> pd.Series:
        """C(count,k)/C(n,k), as the running product of (count − i)/(n − i)."""
        left = (tasks["trials"] - drawn).where(drawn < tasks["trials"])
        return ((count - drawn).clip(lower=0) / left).groupby(level=0).cumprod()

    by_unit = tasks.assign(
        k=drawn + 1,
        pass_hat_k=all_from(tasks["passes"]),
        pass_at_k=1 - all_from(tasks["trials"] - tasks["passes"]),
    ).groupby([*keys, "unit", "k"], observed=True)
    how = {"trials": "min", "passes": "min", "pass_hat_k": "mean", "pass_at_k": "mean"}
    return by_unit.agg(how).reset_index()


def pass_k(
    steps: pd.DataFrame,
    k: int | None = None,
    by: Sequence[str] = ("workflow",),
    *,
    same_tasks: bool = False,
) -> pd.DataFrame:
    """The chance that all, or at least one, of k trials pass, as a mean over tasks.

    Columns: `by`, k, tasks, excluded (tasks with too few trials), pass_hat_k, hat_low, hat_high,
    pass_at_k, at_low, at_high. For a curve pass `same_tasks=True`: every k then uses only the
    tasks that have enough trials for the largest.
    """
    tasks = task_pass_k(steps, k, by)
    if same_tasks:
        largest = tasks.groupby(list(by), observed=True)["k"].transform("max")
        tasks.loc[tasks["trials"] < largest, ["pass_hat_k", "pass_at_k"]] = float("nan")
    curve = tasks.groupby([*by, "k"], observed=True).agg(
        tasks=("pass_hat_k", "count"),
        excluded=("pass_hat_k", "size"),
        pass_hat_k=("pass_hat_k", "mean"),
        pass_at_k=("pass_at_k", "mean"),
    )
    curve["excluded"] -= curve["tasks"]
    curve = with_rate_interval(curve, "pass_hat_k", "hat")
    return with_rate_interval(curve, "pass_at_k", "at").reset_index()
