"""From steps to tasks: the averaging that comes before every test."""

from collections.abc import Sequence

import pandas as pd

from toolstudy.problems import InputError
from toolstudy.stats.inference import rate_intervals

# The metrics of a contrast table, and the Holm family of each. `errors` counts rejected calls and
# calls to unknown tools. `blocked` is kept apart, since only a gated workflow can block.
FAMILIES = {
    "passed": "pass",
    "errors": "errors",
    "blocked": "errors",
    "tokens": "cost",
    "calls": "cost",
    "turns": "cost",
    "seconds": "cost",
}
RUN = ["unit", "scenario", "task", "trial"]


def values(steps: pd.DataFrame, metric: str) -> pd.Series:
    """One float per step: a metric of `FAMILIES` or any numeric column. An outage has none."""
    if metric == "errors":
        return values(steps, "rejected_calls") + values(steps, "unknown_calls")
    column = "blocked_calls" if metric == "blocked" else metric
    if column not in steps:
        raise InputError(f"no metric {metric!r}; choose a column or one of {', '.join(FAMILIES)}")
    return steps[column].astype(float).mask(steps["outage"])


def require_one_model(table: pd.DataFrame) -> None:
    if len(models := table["model"].unique()) > 1:
        names = ", ".join(sorted(map(str, models)))
        raise InputError(f"models are never pooled; choose one with --model: {names}")


def token_sources(steps: pd.DataFrame) -> list[str]:
    """Where the token counts of these steps come from. More than one source cannot be compared."""
    counted = values(steps, "tokens").notna()
    return sorted(steps.loc[counted, "token_source"].dropna().unique())


def task_means(
    steps: pd.DataFrame, metrics: Sequence[str] = ("passed",), by: Sequence[str] = ("workflow",)
) -> pd.DataFrame:
    """A row per `by` group and task (`unit`), a column per metric.

    Steps are averaged within a run and runs within a task, so that neither long tasks nor
    often-repeated ones weigh more. Outages and unknown values are left out.
    """
    if "model" not in by:
        require_one_model(steps)
    keys = list(dict.fromkeys([*by, *RUN]))
    table = steps[keys].assign(**{metric: values(steps, metric) for metric in metrics})
    for inner in ([], ["trial"], ["scenario", "task", "trial"]):
        level = [key for key in keys if key in by or key not in inner]
        table = table.groupby(level, observed=True, as_index=False)[list(metrics)].mean()
    return table


def task_rates(
    steps: pd.DataFrame, metric: str = "passed", by: Sequence[str] = ("workflow",)
) -> pd.DataFrame:
    """The mean over tasks of a 0/1 metric. Columns: `by`, tasks, rate, ci_low, ci_high."""
    means = task_means(steps, [metric], by)
    rates = means.groupby(list(by), observed=True)[metric].agg(tasks="count", rate="mean")
    return with_rate_interval(rates, "rate").reset_index()


def with_rate_interval(table: pd.DataFrame, rate: str, prefix: str = "ci") -> pd.DataFrame:
    """Add the limits of the column `rate`, which is a mean over `tasks`."""
    low, high = rate_intervals(table[rate] * table["tasks"], table["tasks"])
    return table.assign(**{f"{prefix}_low": low, f"{prefix}_high": high})
