"""Filter the steps of a dataset, and plot what is left."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd

from toolstudy import tables
from toolstudy.dataset import Dataset, Labels
from toolstudy.problems import InputError
from toolstudy.storage.masking import mask
from toolstudy.trace import Step

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILTERS = ["model", "workflow", "scenario", "outcome", "error_class", "tool"]
OUTCOMES = ["passed", "failed", "outage", "unknown"]
ERROR_CLASSES = ["planning", "execution", "response", "unknown"]


def select(
    data: Dataset,
    *,
    model: Labels = None,
    workflow: Labels = None,
    scenario: Labels = None,
    outcome: Labels = None,
    error_class: Labels = None,
    tool: Labels = None,
    text: str | None = None,
) -> pd.DataFrame:
    """The rows of `data.steps` that meet every filter, with an `outcome` column.

    A filter other than `text` takes one value, or a list of which any may hold.
    `error_class` matches a step's failure or any of its calls, so it finds recovered errors too.
    `text` is sought in the task's name, the messages and the calls. Case does not count, nor a
    space after a colon or comma, so JSON is found in either spelling.
    """
    steps = data.steps
    verdict = steps["passed"].astype(object).map({True: "passed", False: "failed"})
    steps = steps.assign(outcome=verdict.fillna("unknown").mask(steps["outage"], "outage"))
    wanted = {"model": model, "workflow": workflow, "scenario": scenario, "outcome": outcome}
    for name, value in (wanted | {"error_class": error_class, "tool": tool}).items():
        if value is None:
            continue
        given = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        values, allowed = [str(one) for one in given], choices(data, name)
        if absent := [one for one in values if one not in allowed]:
            raise InputError(f"There is no {name} {absent[0]!r}. Choose from {', '.join(allowed)}.")
        if name in wanted:
            steps = steps[steps[name].isin(values)]
        else:
            found = steps.index.isin(data.calls.loc[data.calls[name].isin(values), "row"])
            steps = steps[found | (steps["failure_class"].isin(values) & (name == "error_class"))]
    if text := _folded((text or "").strip()):
        records = data.records(steps.index)
        rows = [row for row, step in records if any(text in _folded(t) for t in _texts(step))]
        steps = steps.loc[sorted(rows)]
    return steps


def choices(data: Dataset, name: str) -> list[str]:
    """The values that a filter can take. Scenario 2 comes before scenario 10."""
    if name in ("outcome", "error_class"):
        return OUTCOMES if name == "outcome" else ERROR_CLASSES
    return tables.in_order((data.calls if name == "tool" else data.steps)[name].unique())


def workflow_name(data: Dataset, workflow: str) -> str:
    """A workflow's label, with its key where that is a letter, as in the figures."""
    label = data.design.label(workflow)
    return mask(f"{label} ({workflow})" if label != workflow and len(workflow) <= 2 else label)


def options(data: Dataset, name: str) -> list[tuple[str, str]]:
    """The text and the value of each entry in a filter's menu."""
    values = choices(data, name)
    if name == "workflow":
        return [(workflow_name(data, x), x) for x in values]
    return [(mask(data.design.scenario_label(x) if name == "scenario" else x), x) for x in values]


def plot(data: Dataset, steps: pd.DataFrame) -> "Figure":
    """For any rows of `data.steps`: how each workflow's ended, and the tools that erred most."""
    from toolstudy import plots

    steps = select(data).loc[steps.index]
    models = steps["model"].unique()
    groups = (
        steps["workflow"].map({key: name for name, key in options(data, "workflow")}).astype(str)
    )
    groups = steps["model"] + " " + groups if len(models) > 1 else groups
    endings = steps["failure_class"].fillna(steps["outcome"].replace("unknown", "no verdict"))
    errors = data.calls[data.calls["row"].isin(steps.index)].dropna(subset="error_class")
    worst = errors["tool"].value_counts().index[:12]
    fig, (left, right) = plots.figure(rows=max(groups.nunique(), len(worst)) + 2, panels=2)
    fig.set_figwidth(10)
    for ax, wide, label in (
        (left, pd.crosstab(groups, endings), "Steps, failed ones by class"),
        (right, pd.crosstab(errors["tool"], errors["error_class"]).loc[worst], "Calls in error"),
    ):
        plots.stack(ax, wide.rename(index=mask).rename_axis(None), label)
        ax.locator_params(axis="x", integer=True)
        if not wide.empty:
            ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(wide.columns))
    about = f"{data.name} · origin {data.origin} · {', '.join(models)} · n = {len(steps):,} steps"
    fig.supxlabel(mask(about), fontsize=7)
    return fig


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _folded(text: str) -> str:
    return re.sub(r"(?<=[:,]) ", "", text.lower())


def _texts(step: Step) -> Iterator[str]:
    yield from map(as_text, (step.task, step.prompt, step.answer))
    for turn in step.turns or ():
        yield from map(as_text, (turn.user, turn.text))
        calls = list(turn.calls)
        for call in calls:
            yield from map(as_text, (call.tool, call.arguments, call.result))
            if isinstance(call.arguments, dict):  # once more, as the calls table spells them
                yield tables.as_text(call.arguments, sort=True) or ""
            calls += call.children or ()
