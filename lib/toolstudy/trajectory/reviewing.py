"""The process of every step, as three tables."""

from typing import Any, NamedTuple

import pandas as pd

from toolstudy.dataset import KEY, Dataset
from toolstudy.error_classes import FAILED
from toolstudy.settings.design import Design
from toolstudy.trace import Step
from toolstudy.trajectory import editor, matching
from toolstudy.trajectory.rules import Moment, Rules, check, read_rules

_WORDS = ["verdict", "finding", "evidence", "given", "wanted", "needed"]
_CALLS = dict.fromkeys(_WORDS, "str") | {"position": "float", "moved": "boolean"}
_CHECKS = {"rule": "str", "aspect": "str", "binding": "bool", "broken": "bool"}


class Review(NamedTuple):
    """The process of each step that is no outage. docs/scoring.md defines the columns."""

    steps: pd.DataFrame
    calls: pd.DataFrame
    checks: pd.DataFrame
    rules: Rules


def review(data: Dataset) -> Review:
    """Match the calls of every step, and check its trajectory."""
    rules, design, steps = read_rules(data), data.design, data.steps[~data.steps["outage"]]
    listed = steps.index[steps["failed_calls"].notna() | steps.index.isin(data.calls["row"])]
    edits, judged, checked = {}, [], []
    for row, step in data.records(listed):
        step.passed = None if pd.isna(passed := steps.at[row, "passed"]) else bool(passed)
        moments, found = _moments(step), matching.match(step, design)
        edits[row], workflow = found[1:], steps.at[row, "workflow"]
        judged += [
            (row, number, *_call_row(moment, judgement, step, design))
            for number, (moment, judgement) in enumerate(zip(moments, found.calls, strict=True), 1)
        ]
        checked += [
            (row, call, rule.name, rule.aspect, rule.binds(workflow, design), broken)
            for rule, call, broken in check(rules, moments, found, design)
        ]

    checks = _frame(checked, _CHECKS).join(steps[[*KEY, "unit"]], on="row")
    calls = data.calls.merge(_frame(judged, _CALLS), on=["row", "call"])
    calls = _labelled(calls, checks, rules).assign(after_read=_after_read(calls, design))
    counts = pd.DataFrame.from_dict(edits, "index", columns=list(matching.Match._fields[1:]))
    steps = steps.drop(columns=counts.columns, errors="ignore").join(counts.astype("Int64"))
    wrong = (calls["verdict"] == "wrong").groupby(calls["row"]).sum().reindex(listed, fill_value=0)
    wrong = wrong.where(steps["failed_calls"].notna() | steps["edits"].notna())
    kept = ~checks[checks["binding"]].groupby("row")["broken"].any()
    steps = steps.assign(wrong_calls=wrong.astype("Int64"), kept_rules=kept.astype("boolean"))
    return Review(steps, calls, checks, rules)


def _frame(rows: list[Any], types: dict[str, str]) -> pd.DataFrame:
    types = {"row": "int", "call": "Int64"} | types
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _moments(step: Step) -> list[Moment]:
    tools: list[str] = []
    moments, user = [], step.prompt
    for number, turn in enumerate(step.turns or ()):
        user = user if turn.user is None else turn.user
        tools = tools if turn.tools is None else turn.tools
        moments += [Moment(call, number, user, tools) for call in turn.calls]
    return moments


def _call_row(
    moment: Moment, judged: matching.Judgement, step: Step, design: Design
) -> tuple[Any, ...]:
    call, aim, needed, position = moment.call, judged.aim, None, None
    if aim:
        # Of the routes to the edit, the one taken: a macro for a macro, else a primitive.
        routes = [e.tool for e in step.expected_calls or () if aim.edit and e.edit == aim.edit]
        macro = design.has_role(call.tool, "macro")
        alike = [tool for tool in routes if design.has_role(tool, "macro") == macro]
        needed = call.tool if judged.finding != "wrong tool" else [*alike, aim.tool][0]
    if needed in moment.tools:
        position = (moment.tools.index(needed) + 0.5) / len(moment.tools)
    indexed = editor.INDICES & (call.resolved or {}).keys()
    moved = editor.restated(call) != call.arguments if indexed else None
    words = judged.verdict, judged.finding, judged.evidence, judged.given, judged.wanted
    return *words, needed, position, moved


def _after_read(calls: pd.DataFrame, design: Design) -> pd.Series:
    """Whether the result of a read had been seen; unknown if no tool is declared a read."""
    turns = calls["turn"].where(design.mask(calls, "read") & ~calls["status"].isin(FAILED))
    seen = calls["turn"] > turns.groupby(calls["row"]).transform("min")
    return pd.Series(seen if design.tools.get("read") else None, calls.index, "boolean")


def _labelled(calls: pd.DataFrame, checks: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """A wrong call that skipped a prerequisite is premature, unless its target does not exist."""
    needs = [rule.name for rule in rules.minefields if rule.unless or rule.unless_user]
    skipped = checks[checks["broken"] & checks["binding"] & checks["rule"].isin(needs)]
    rule = calls.join(skipped.groupby(["row", "call"])["rule"].first(), ["row", "call"])["rule"]
    label = calls["finding"].map(matching.LABELS).astype("str")
    label[(calls["finding"] == "stale index") & calls["status"].isin(FAILED)] = "invalid identifier"
    early = rule.notna() & label.notna() & (label != "invalid identifier")
    evidence = calls["evidence"].mask(early, rule + "; " + calls["evidence"])
    return calls.assign(label=label.mask(early, "premature execution"), evidence=evidence)
