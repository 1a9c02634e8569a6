"""What a dataset holds, beside what its design and its plan say."""

from collections.abc import Iterable

import pandas as pd

from toolstudy import scoring
from toolstudy.dataset import Dataset
from toolstudy.language import translate
from toolstudy.settings.design import Design
from toolstudy.tables import in_order


def factors(data: Dataset, *names: str) -> pd.DataFrame:
    """A row per workflow in the data, with all the design's factors, or with just `names`."""
    workflows = pd.Index(sorted(data.steps["workflow"].unique()), name="workflow")
    stated = pd.DataFrame([data.design.workflows.get(key, {}) for key in workflows], workflows)
    return stated.reindex(columns=names or stated.columns.drop("like", errors="ignore"))


def coverage(data: Dataset) -> pd.DataFrame:
    """Steps planned, completed, lost to outages, excluded and absent, for each group of runs.

    The groups are the entries of `plan` in dataset.toml, and each scenario that none of them
    covers. An entry that repeats a scenario and workflow continues with the next trials.
    """
    steps, rows = data.with_excluded().steps, []
    kept = steps.index.isin(data.steps.index)
    free = pd.Series(True, steps.index)
    trial = steps.groupby(["scenario", "workflow"])["trial"].rank(method="dense")
    for entry in data.config.plan:
        scenarios = list(map(str, entry.scenarios)) or steps["scenario"].unique().tolist()
        workflows = entry.workflows or steps["workflow"].unique().tolist()
        cell = steps["scenario"].isin(scenarios) & steps["workflow"].isin(workflows)
        own = free & cell & (trial <= entry.trials)
        trial, free = trial - entry.trials * cell, free & ~own
        size = entry.steps or entry.tasks
        rows.append((scenarios, workflows, size and size * len(workflows) * entry.trials, own))
    for scenario, rest in steps[free].groupby("scenario"):
        own = free & (steps["scenario"] == scenario)
        rows.append(([str(scenario)], sorted(rest["workflow"].unique()), None, own))
    table = pd.DataFrame(
        {
            "scenarios": span(scenarios, data.design),
            "workflows": workflows,
            "tasks": steps.loc[own, "unit"].nunique(),
            "planned": planned,
            "completed": (own & kept & ~steps["outage"]).sum(),
            "outages": (own & kept & steps["outage"]).sum(),
            "excluded": (own & ~kept).sum(),
            "retries": steps.loc[own, "retries"].sum(),
        }
        for scenarios, workflows, planned, own in rows
    ).astype({"planned": "Int64"})
    recorded = table[["completed", "outages", "excluded"]].sum(axis="columns")
    return table.assign(absent=(table["planned"] - recorded).clip(0))


def task_sets(steps: pd.DataFrame, design: Design | None = None) -> pd.Series:
    """For each step, a label that its scenario shares with those that the same workflows ran."""
    ran = steps.groupby("scenario")["workflow"].agg(lambda own: str(sorted(set(own))))
    labels = {
        key: span(group.index, design) for _, group in ran.groupby(ran) for key in group.index
    }
    return steps["scenario"].map(labels)


def span(scenarios: Iterable[str], design: Design | None = None) -> str:
    """Scenarios as a short label: "1–9" for a run of numbers, else a list, cut if long."""
    labels = in_order(scenarios)
    labels = list(map(design.scenario_label, labels)) if design else labels
    first, size = labels[0], len(labels)
    if size > 2 and first.isdecimal() and labels == [str(int(first) + n) for n in range(size)]:
        return f"{first}–{labels[-1]}"
    more = translate("{first} and {number} more", first=first, number=size - 1)
    return ", ".join(labels) if size <= (6 if design and design.scenario_labels else 3) else more


def rescored(data: Dataset) -> pd.Series:
    """The verdicts under the study's normaliser, BeautifulSoup, of the steps with documents."""
    rows = data.steps.index[data.steps["distance"].notna()]
    verdicts = {
        row: scoring.measure(step.final_html or "", step.reference_html or "", "bs4").value == 0
        for row, step in data.records(rows)
    }
    return pd.Series(verdicts, dtype="boolean").reindex(rows)
