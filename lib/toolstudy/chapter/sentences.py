"""Results as Markdown. Every phrase is chosen by the values, so that it stays true on any data."""

from collections.abc import Callable, Sequence

import pandas as pd

from toolstudy.chapter import wording
from toolstudy.chapter.frames import formatted
from toolstudy.chapter.wording import count, listed, text
from toolstudy.dataset import Dataset
from toolstudy.evidence import coverage
from toolstudy.language import translate as _
from toolstudy.stats import FINDINGS

Namer = Callable[[str], str]
PLANNED = ("confirmatory", "non-inferiority")
PRICES = ("errors", "calls", "tokens", "total_tokens")
_VERBS = {"higher on average": "rose", "lower on average": "fell"}
_MOVED = {
    "rose": "{what} **rose** from {old} to {new} ({details})",
    "fell": "{what} **fell** from {old} to {new} ({details})",
}
_TYPICAL = (
    "{what} came to {new} against {old}, which is **{verdict}** in the typical task ({details})."
)
_BUILT_IN = (
    "{what} came to {new} against {old} ({details}), which only repeats the size of each prompt."
)
_IN_FULL = 3


def effect_format(row: pd.Series) -> Callable[[float], str]:
    """How the estimate of a contrast's row, and its limits, are printed."""
    if row["scale"] == "ratio":
        return wording.ratio
    return wording.points if row["rate"] else wording.signed


def estimate(row: pd.Series, unit: bool = True) -> str:
    """Such as "+8.0 points [−1.5, +17.5]" or "×0.70 [0.57, 0.85]"."""
    fmt = effect_format(row)
    shown = formatted(row["estimate"], fmt) + f" {_('points')}" * (unit and row["rate"])
    if pd.isna(row["low"]):
        return shown
    limits = _("[{low}, {high}]", low=fmt(row["low"]), high=fmt(row["high"]))
    return f"{shown} {limits.replace('×', '')}"


def verdict(row: pd.Series) -> str:
    word = _(row["verdict"].removesuffix(" on average"))
    return _("{verdict}, not firm", verdict=word) if weak(row) else word


def movement(row: pd.Series) -> str:
    """Whether the means "rose" or "fell" as the verdict says.

    A few costly tasks can move the means one way while the typical task goes the other.
    """
    moved = "rose" if row["treatment_mean"] > row["control_mean"] else "fell"
    return moved if _VERBS.get(row["verdict"]) == moved else ""


def weak(row: pd.Series) -> bool:
    return row["verdict"] in FINDINGS and pd.notna(row["firm"]) and not row["firm"]


def result(row: pd.Series) -> str:
    """One outcome of a contrast, as a sentence."""
    what, word = wording.heading(row["metric"]), row["verdict"]
    if word == "no events":
        return _("{what}: none on either side.", what=what)
    if word in ("ceiling", "floor") and row["metric"] == "passed":
        said = (
            "Every step passed: a ceiling, which can hide up to {points:.0f} points."
            if word == "ceiling"
            else "No step passed: a floor, which can hide up to {points:.0f} points."
        )
        return _(said, points=100 * row["high"])
    fmt = wording.percent if row["rate"] else wording.amount
    new, old = fmt(row["treatment_mean"]), fmt(row["control_mean"])
    details = estimate(row)
    if row["built_in"]:
        return _(_BUILT_IN, what=what, new=new, old=old, details=details)
    if word != "non-inferior":
        details += f", {_p(row)}"
    if word in FINDINGS and disagree(row):
        low, high = map(effect_format(row), row[["pair_low", "pair_high"]])
        details += _("; its pairs disagree, from {low} to {high}", low=low, high=high)
    doubt = ", but that is not firm." if weak(row) else "."
    if row["pair"] == "interaction":
        said = "{what}: the first pair's effect is **{verdict}** ({details})."
    elif moved := movement(row):
        said = _(_MOVED[moved]) + _(doubt)
    elif word in _VERBS:
        said = _TYPICAL
    else:
        said = "{what} came to {new} against {old}, which is **{verdict}** ({details})."
    return _(said, what=what, new=new, old=old, verdict=verdict(row), details=details)


def _p(row: pd.Series) -> str:
    p = wording.p_value(row["verdict_p"])
    kind = _("adjusted p") if row["verdict_p"] > row["p"] else "p"
    said = f"{kind} {p}" if "<" in p else f"{kind} = {p}"
    return said + _(" on equally many trials") * bool(row["evened"])


def disagree(row: pd.Series) -> bool:
    """In direction, or as ratios by half. A pool's narrow interval would conceal that."""
    low, high, ratios = row["pair_low"], row["pair_high"], row["scale"] == "ratio"
    return bool(low < ratios < high or (ratios and high > 1.5 * low))


def leading(tests: pd.DataFrame) -> pd.DataFrame:
    """The rows of the contrasts that were planned as tests; without any, of the first few."""
    rows = tests[(tests["kind"] == "contrast") & (tests["tasks"] > 0)]
    planned = rows.loc[rows["status"].isin(PLANNED), "contrast"]
    chosen = planned if len(planned) else rows["contrast"].unique()[:_IN_FULL]
    return rows[rows["contrast"].isin(chosen)]


def explored(tests: pd.DataFrame) -> pd.DataFrame:
    """The pass rates of the contrasts that do not lead, unless they are at the ceiling."""
    rest = tests.query("kind == 'contrast' and metric == 'passed' and tasks > 0")
    return rest[~rest["contrast"].isin(leading(tests)["contrast"]) & (rest["verdict"] != "ceiling")]


def answer(tests: pd.DataFrame, name: Namer, prices: Sequence[str]) -> str:
    """A paragraph for each leading contrast, then what the others found; empty without data."""
    rows = leading(tests)
    parts = [_paragraph(own, name, prices) for __, own in rows.groupby("contrast", sort=False)]
    if len(rest := explored(tests)):
        found = [
            f"{text(_(row['contrast']))} ({text(_sides(row, name))}), "
            f"{estimate(row)} ({verdict(row)}, {_p(row)})"
            for __, row in rest.iterrows()
        ]
        parts.append(_("Exploratory differences in pass rate: {found}.", found="; ".join(found)))
    return "\n\n".join(parts)


def priced(rows: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """The rows of `metrics`. Thinking is worth a mention only where it changes the picture."""
    prices = rows[rows["metric"].isin(metrics)]
    tokens = prices["estimate"].where(prices["metric"] == "tokens")
    tokens = tokens.groupby(prices["contrast"]).transform("mean")
    same = (prices["metric"] == "total_tokens") & ((prices["estimate"] / tokens - 1).abs() < 0.05)
    return prices[~same]


def _sides(row: pd.Series, name: Namer) -> str:
    if row["pair"] in ("pooled", "interaction"):
        return _("{pairs} of workflows", pairs=count(row["treatment"].count(", ") + 1, "pair"))
    return f"{name(row['treatment'])} {_('against')} {name(row['control'])}"


def _paragraph(rows: pd.DataFrame, name: Namer, metrics: Sequence[str]) -> str:
    """Passing is always stated; of the prices, those with a finding."""
    first = rows.iloc[0]
    prices = priced(rows, metrics)
    found = prices[prices["verdict"].isin(FINDINGS) | prices["built_in"]]
    stated = pd.concat([rows[rows["metric"] == "passed"], found])
    scope = [_sides(first, name), count(first["tasks"], "task")]
    if first["status"] not in PLANNED:
        scope.append(_(first["status"]))
    parts = [f"**{text(_(first['contrast']))}** ({text('; '.join(scope))})."]
    for __, row in stated.iterrows():
        parts.append(result(row))
        if row["tasks"] != first["tasks"]:
            parts.append(_("That is on {tasks}.", tasks=count(row["tasks"], "task")))
    if len(prices) and found.empty:
        names = listed(map(wording.price, prices["metric"]))
        parts.append(_("No difference is shown in {names}.", names=names))
    dropped = first["dropped_tasks"]
    dropped = dropped and _("{tasks} not run by all", tasks=count(dropped, "task"))
    if gaps := [gap for gap in (dropped, first["note"]) if gap]:
        parts.append(_("Left out: {gaps}.", gaps=text("; ".join(gaps))))
    return " ".join(parts)


def unfinished(data: Dataset) -> str:
    """A warning that the dataset's plan is not yet carried out, or nothing."""
    planned, absent = coverage(data)[["planned", "absent"]].sum()
    if data.slice or not absent:
        return ""
    said = "This is provisional: {absent:,} of the {planned:,} planned steps are not recorded."
    return f"*{_(said, absent=absent, planned=planned)}*"


def methods(tests: pd.DataFrame) -> str:
    """Plain text that names the tests which were run, and the correction."""
    rows = tests[(tests["tasks"] > 0) & tests["p"].notna()]
    if rows.empty:
        return ""
    names = [
        _(
            "{test} for ratios" if scale == "ratio" else "{test} for differences",
            test=f" {_('or')} ".join(map(_, own["test"].unique())),
        )
        for scale, own in rows.groupby(rows["scale"].where(rows["scale"] == "ratio", ""))
    ]
    tested = _("Test: {names}", names=listed(names))
    if rows["p_holm"].notna().any():
        tested += _("; confirmatory p adjusted by {name}", name=_(rows["adjustment"].iloc[0]))
    if rows["evened"].any():
        tested += ". " + _("With unequal trials, p is that of equally many if it is the larger")
    if (rows["scale"] == "ratio").any():
        tested += ". " + _("Ratios are geometric means over tasks")
    if tests["built_in"].any():
        tested += ". " + _("A ratio that the prompts fixed before any run is not tested")
    limits = _("{level} intervals", level=wording.percent(1 - rows["alpha"].iloc[0]))
    limits += _(", by task or by block, whichever is wider") * bool(rows["blocks"].notna().any())
    return f"{_('Treatment against control, paired by task')}. {tested}. {limits}."


def extremes(values: pd.Series, name: Namer) -> str:
    """Plain text on the range of a named series, whose index says whose each value is."""
    values, what = values.dropna(), wording.heading(values.name)
    if values.empty:
        return ""
    shown = values.apply(formatted, fmt=wording.format_of(values.name, values))
    low, high = shown.iloc[values.argmin()], shown.iloc[values.argmax()]
    if low == high:
        return _(
            "{what}: {value} throughout." if len(values) > 1 else "{what}: {value}.",
            what=what,
            value=low,
        )

    def holders(value: str) -> str:
        tied = values.index[shown == value].unique()
        return (
            listed(name(str(key)) for key in tied)
            if len(tied) <= 2
            else count(len(tied), "workflow")
        )

    said = "{what}: from {low} for {least} to {high} for {most}."
    return _(said, what=what, low=low, high=high, least=holders(low), most=holders(high))


def cost_limits(steps: pd.DataFrame, columns: str) -> str:
    """What a reader must know before comparing those costs which `columns` names."""
    tokens = "tokens" in columns or "context" in columns
    limits = []
    if tokens and (steps.loc[steps["tokens"].notna(), "token_source"] == "estimated").any():
        limits.append(_("Tokens are estimated, not counted by a provider."))
    capped = steps["stop"].isin(["budget", "overflow"]).sum()
    if capped and (tokens or "seconds" in columns):
        limits.append(
            _("Costs are lower bounds in {steps} cut off by a limit.", steps=count(capped, "step"))
        )
    if "seconds" in columns and steps["seconds"].notna().any():
        limits.append(_("Times depend on the load during recording."))
    return " ".join(limits)
