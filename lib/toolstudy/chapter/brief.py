"""A question's answer in three plain sentences: on passing, on the price, and on the rest."""

from collections.abc import Sequence

import pandas as pd

from toolstudy.chapter import sentences, wording
from toolstudy.language import count
from toolstudy.language import translate as _
from toolstudy.stats import FINDINGS

_MOST_EXPLORED = 3  # Of more, none is named here: a choice would favour the findings.


def answer(tests: pd.DataFrame, prices: Sequence[str]) -> str:
    rows = sentences.leading(tests)
    clauses = [
        _passing(rows[rows["metric"] == "passed"]),
        _prices(sentences.priced(rows, prices)),
        _explored(sentences.explored(tests)),
    ]
    joined = ["; ".join(parts) for parts in clauses if parts]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in joined)


def _quoted(row: pd.Series) -> str:
    return _("“{name}”", name=wording.text(_(row["contrast"])))


def _name(row: pd.Series) -> str:
    name = _quoted(row)
    return name if row["status"] in sentences.PLANNED else f"{name} ({_(row['status'])})"


def _passing(rows: pd.DataFrame) -> list[str]:
    extreme = rows["verdict"].isin(["ceiling", "floor"])
    clauses = [_passing_of(row) for __, row in rows[~extreme].iterrows()]
    for word, own in rows[extreme].groupby("verdict"):
        names = wording.listed(f"{_name(row)} ({_tasks(row)})" for __, row in own.iterrows())
        said = (
            "every step of {names} passed, a ceiling that can hide up to {points:.0f} points"
            if word == "ceiling"
            else "no step of {names} passed, a floor that can hide up to {points:.0f} points"
        )
        clauses.append(_(said, names=names, points=100 * own["high"].max()))
    return clauses


def _tasks(row: pd.Series) -> str:
    left_out = _(", with {number} more left out", number=row["dropped_tasks"])
    return count(row["tasks"], "task") + left_out * bool(row["dropped_tasks"])


def _passing_of(row: pd.Series) -> str:
    new, old = map(wording.percent, row[["treatment_mean", "control_mean"]])
    tasks = _tasks(row)
    said = {
        "rose": "{name} **raises** the pass rate from {old} to {new} ({tasks})",
        "fell": "{name} **lowers** the pass rate from {old} to {new} ({tasks})",
    }.get(sentences.movement(row), "{name} passes {new} against {old} ({tasks}): **{verdict}**")
    said = _(said, name=_name(row), new=new, old=old, tasks=tasks, verdict=sentences.verdict(row))
    doubt = sentences.movement(row) and sentences.weak(row)
    return said + _(", but that is not firm") * bool(doubt) + _uneven(row)


def _prices(rows: pd.DataFrame) -> list[str]:
    firm = rows["verdict"].isin(FINDINGS) & rows["firm"].fillna(False)
    found = rows[firm | rows["built_in"]]
    if found.empty and len(rows):
        names = wording.listed(map(wording.price, rows["metric"].unique()))
        return [_("no firm difference is shown in {names}", names=names)]
    clauses = []
    for __, own in found.groupby("contrast", sort=False):
        changes = wording.listed(_change(row) for __, row in own.iterrows())
        clauses.append(_("{name} changes {changes}", name=_name(own.iloc[0]), changes=changes))
    return [_("per step, {changes}", changes="; ".join(clauses))] if clauses else []


def _explored(rows: pd.DataFrame) -> list[str]:
    if not 0 < len(rows) <= _MOST_EXPLORED:
        return []
    changes: dict[str, list[str]] = {}
    for __, row in rows.iterrows():
        new, old = map(wording.percent, row[["treatment_mean", "control_mean"]])
        change = _("{name} {new} against {old}", name=_quoted(row), new=new, old=old)
        change += f" ({_tasks(row)})" * bool(row["dropped_tasks"])
        changes.setdefault(sentences.verdict(row), []).append(change)
    found = "; ".join(f"{wording.listed(own)} ({word})" for word, own in changes.items())
    return [_("exploratory pass rates: {found}", found=found)]


def _change(row: pd.Series) -> str:
    size = sentences.effect_format(row)(row["estimate"])
    said = _("{what} by {size}", what=wording.price(row["metric"]), size=size)
    return said + (_(" (just the size of each prompt)") if row["built_in"] else _uneven(row))


def _uneven(row: pd.Series) -> str:
    return _(" (its pairs disagree)") * (row["verdict"] in FINDINGS and sentences.disagree(row))
