"""Which steps the `[[exclude]]` entries of `dataset.toml` leave out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from toolstudy.problems import InputError
from toolstudy.settings.config import Exclusion
from toolstudy.tables import in_order, label

_CHOICES_SHOWN = 40


def match(
    steps: pd.DataFrame, entries: Sequence[Exclusion], settings: Path, whole: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The `exclusion` and `reason` of each excluded row, and a note on each entry.

    Unless the steps are the `whole` dataset, an entry may concern the files that were not read.
    """
    reasons = pd.DataFrame(index=steps.index[:0], columns=["exclusion", "reason"], dtype="str")
    notes = []
    for number, entry in enumerate(entries, 1):
        given = {"task": entry.task, "scenario": entry.scenario, "workflow": entry.workflow}
        labels = {column: label(value) for column, value in given.items() if value is not None}
        words = ", ".join(f"{column} {value}" for column, value in labels.items())
        rows = _matching(steps, labels, f"{settings}, [[exclude]] {number} ({words})", whole)
        # A step counts under the first entry that matches it, so that the counts add up.
        rows, reason = rows.difference(reasons.index), " ".join(entry.reason.split())
        reasons = pd.concat([reasons, pd.DataFrame({"exclusion": words, "reason": reason}, rows)])
        share, reason = f"{len(rows):,} of {len(steps):,}", reason.removesuffix(".")
        notes.append(f"Steps excluded as {words}: {share} ({reason}).")
    if len(reasons) == len(steps):
        raise InputError(f"{settings}: [[exclude]] leaves out every step. Remove an entry.")
    return reasons.sort_index(), notes


def listing(choices: Iterable[str]) -> str:
    """Labels for a message."""
    names = in_order(choices)
    more = len(names) - _CHOICES_SHOWN
    return ", ".join(names[:_CHOICES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _matching(steps: pd.DataFrame, labels: dict[str, str], where: str, whole: bool) -> pd.Index:
    steps, scope = steps[["task", "scenario", "workflow"]], ""
    for column, value in reversed(labels.items()):
        found = steps[column] == value
        if whole and not found.any():
            raise InputError(
                f"{where} matches no step: there is no {column} {value!r}{scope}. "
                f"Choose from {listing(steps[column].unique())}."
            )
        steps, scope = steps[found], f"{scope} in {column} {value}"
    if "task" in labels and steps["scenario"].nunique() > 1:
        raise InputError(
            f"{where} is ambiguous: the scenarios {listing(steps['scenario'].unique())} each have "
            "such a task. Add `scenario`, with an entry for each scenario that you mean."
        )
    return steps.index
