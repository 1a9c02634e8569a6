"""Numbers and labels in print: one heading and one format for each column name."""

import re
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

import pandas as pd

from toolstudy.dataset import TASKS_NAMED, Dataset
from toolstudy.evidence.coverage import span
from toolstudy.language import count, digits
from toolstudy.language import translate as _
from toolstudy.settings.config import NOT_STATED
from toolstudy.settings.design import Design
from toolstudy.storage.masking import mask
from toolstudy.tables import in_order


def text(label: object) -> str:
    """A label as Markdown that shows just that label: no markup, link or formula."""
    marks = r"[\\`*_\[\]<>&|~$#@]|:(?=//)|(?<=www)\.|^[-+=]"
    return re.sub(marks, r"\\\g<0>", " ".join(mask(str(label)).split()))


def workflow(key: str, design: Design) -> str:
    """A workflow's name. A letter says nothing by itself, but the study refers to it."""
    if design.factor(key, "label") is None:
        return key
    label = _(design.label(key))
    return f"{label} ({key})" if label != key and len(key) <= 2 else label


def provenance(data: Dataset, steps: pd.DataFrame) -> str:
    """Dataset, origin, model, scenarios and n of some of a dataset's steps."""
    kept = steps[~steps["outage"]]
    models = ", ".join(data.steps["model"].unique())
    parts = [_("Dataset: {name}", name=data.name), _("origin: {origin}", origin=_(data.origin))]
    parts += [_("model: {name}", name=_(models) if models == NOT_STATED else models)]
    if data.slice:
        which = "; ".join(_narrowed(data, column) for column in data.narrowed)
        parts += [_("a slice: {which}", which=which or data.slice)]
    elif (data.steps["scenario"].nunique() > 1 or data.design.scenario_labels) and len(kept):
        shown = kept["scenario"].unique()
        every = data.design.scenario_labels and 3 < len(shown) == data.steps["scenario"].nunique()
        which = _("all {number}", number=len(shown)) if every else span(shown, data.design)
        parts += [_("scenarios: {which}", which=which)]
    parts += [f"n = {count(kept['unit'].nunique(), 'task')}, {count(len(kept), 'step')}"]
    gaps = []
    if outages := len(steps) - len(kept):
        gaps += [_("{outages} left out", outages=count(outages, "outage"))]
    if excluded := _excluded(data, steps):
        gaps += [_("{steps} excluded", steps=count(excluded, "step"))]
    return "; ".join(parts) + (f" ({', '.join(gaps)})." if gaps else ".")


def _narrowed(data: Dataset, column: str) -> str:
    if column == "row":
        return _("{steps}, chosen", steps=count(len(data.steps), "step"))
    keys = in_order(map(str, data.steps[column].unique()))
    if column == "task" and len(keys) > TASKS_NAMED:
        return count(len(keys), "task")
    name = {"workflow": lambda key: workflow(key, data.design)}.get(column, str)
    names = map(data.design.scenario_label if column == "scenario" else name, keys)
    return f"{_(column + 's')} {', '.join(names)}"


def _excluded(data: Dataset, steps: pd.DataFrame) -> int:
    """The excluded steps, but for those of workflows and scenarios that are shown elsewhere."""
    own = data.excluded
    for column in ("workflow", "scenario") if len(own) else ():
        own = own[own[column].isin(steps[column]) | ~own[column].isin(data.steps[column])]
    return len(own)


def listed(items: Iterable[Any]) -> str:
    """As in "A, B and C"."""
    *others, last = [str(item) for item in items] or [_("none")]
    return _("{others} and {last}", others=", ".join(others), last=last) if others else last


def percent(rate: float) -> str:
    """A rate that is not quite 0% or 100% is never printed as such."""
    shown = f"{rate:.1%}".replace(".0%", "%").replace("-", "−")
    if 1e-9 < rate < 1 - 1e-9:
        shown = {"0%": "< 0.1%", "100%": "> 99.9%"}.get(shown, shown)
    return digits(shown)


def signed(value: float, places: int = 2) -> str:
    shown = f"{value:+,.{places}f}" if round(value, places) else f"{0:.{places}f}"
    return digits(shown.replace("-", "−"))


def points(difference: float) -> str:
    """A difference of rates in percentage points, without the unit."""
    return signed(100 * difference, 1)


def ratio(value: float) -> str:
    return digits(f"×{value:.2f}")


def amount(value: float) -> str:
    """A count, or a mean count, time or number of tokens."""
    places = 0 if isinstance(value, Integral) or abs(value) >= 100 else 1 if abs(value) >= 1 else 2
    return digits(f"{value:,.{places}f}".replace("-", "−"))


def p_value(p: float) -> str:
    """Rounding never carries a p across 0.05."""
    return digits("< 0.001" if p < 0.001 else "0.049" if 0.049 < p < 0.05 else f"{p:.3f}")


def term(value: object) -> str:
    """One of the library's own words, such as a verdict or a metric."""
    return _(str(value).replace("_", " "))


def price(metric: str) -> str:
    """A metric as a noun in a sentence."""
    return term("blocked calls" if metric == "blocked" else metric)


# Any other column is headed by its own name.
HEADINGS = {
    "passed": "Pass rate",
    "errors": "Errors per step",
    "blocked": "Blocked calls per step",
    "tokens": "Tokens per step",
    "total_tokens": "Tokens with thinking",
    "calls": "Calls per step",
    "turns": "Turns per step",
    "seconds": "Seconds per step",
    "mean_context": "Prompt tokens per turn",
    "tools_mean": "Tools on offer",
    "verified": "Writes followed by a read",
    "checked": "Steps that end with a read",
    "macro_write_share": "Writes made with a macro",
    "scratchpad_step_share": "Steps that call the scratchpad",
    "share_of_steps": "Share of steps",
    "unit": "Task",
    "pooled": "Mean over pairs",
    "tested": "Value tested (a cost as log ratio)",
    **dict.fromkeys(["ci_low", "low", "gain_low", "ratio_low"], "95% from"),
    **dict.fromkeys(["ci_high", "high", "gain_high", "ratio_high"], "to"),
    "gain": "Gain (points)",
    "p": "p",
    "p_holm": "Adjusted p",
    "min_p": "Smallest p",
    "block_p": "p by block",
    "k": "k",
    "pass_hat_k": "pass^k",
    "pass_at_k": "pass@k",
    "context_hallucination_rate": "Locked tool",
    "selection_hallucination_rate": "Unknown tool",
}
# Columns of the library's own words, which are translated. Other text in a table is the data's.
TERMS = {
    *["verdict", "metric", "outcome", "status", "contrast", "test", "agreement", "variant"],
    *["need", "measure", "rule", "label", "finding", "judged", "error_subtype"],
    *["factor", "level", "granularity", "verification", "catalogue", "enums", "editor"],
    *["work", "scorer", "assumption", "source"],
}
_FORMATS: dict[str, Callable[[float], str]] = {
    r"(.*_)?(rate|share)|share_.*|passed|verified|checked|power": percent,
    r"pass_(hat|at)_k|(ci_)?(low|high)": percent,
    r"(.*_)?gain(_low|_high)?": points,
    r"p|.*_p|p_holm": p_value,
    r"(.*_)?ratio(_low|_high)?": ratio,
    r"(.*_)?(tokens|calls|turns|seconds|context|distance)": amount,
    r".*_per_(pass|run)|.*_to_success|.*tools_mean": amount,
}


def heading(name: object) -> str:
    words = str(name).replace("_", " ")
    return _(HEADINGS.get(str(name), words[:1].upper() + words[1:]))


def format_of(name: object, values: Any) -> Callable[[float], str] | None:
    """The format that goes with a column's name, if its values are of that kind."""
    values = pd.Series(values).dropna().infer_objects()
    found = next((fmt for names, fmt in _FORMATS.items() if re.fullmatch(names, str(name))), None)
    if values.dtype.kind not in "iuf":
        return None
    return None if found in (percent, p_value) and not values.between(0, 1).all() else found
