"""What a dataset inherits from the study: all that it declares, or what evidently is the study's.

"A" and "B" are the commonest names for two arms, and `insert_text` for a tool, so neither alone
says that data come from the study. docs/statistics.md gives the rule in words.
"""

import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.resources import files
from typing import Any

import pandas as pd
from msgspec.structs import replace

from toolstudy.problems import InputError
from toolstudy.settings.config import Config
from toolstudy.settings.design import STUDY, Design, Pair

_BENCHES = {scenario for scenarios in STUDY.scenarios.values() for scenario in scenarios}


def design_for(config: Config, steps: pd.DataFrame, tools: Iterable[str]) -> Design:
    """The design in force. `tools` are those that were called with success."""
    if config.design is not None:
        return (_extended if config.design.extends else _inheriting)(config.design, steps)
    lettered = steps[["workflow", "scenario"]][steps["workflow"].isin(STUDY.workflows)]
    # The rig's other world has no documents.
    by_rig = steps["rig_version"].notna() & (
        steps["distance"].notna() | steps["workflow"].isin(STUDY.workflows)
    )
    editor = by_rig.any() or _editor_tools(set(tools))
    on_benches = lettered["scenario"].isin(_BENCHES).groupby(lettered["workflow"]).all().any()
    study = _extended(Design(), steps) if on_benches or (editor and len(lettered)) else Design()
    return replace(study, tools=STUDY.tools if editor or "extends" in config.rules else {})


def unmatched(own: Design, steps: pd.DataFrame, tools: Iterable[str]) -> list[str]:
    """Notes on what a design names in vain, given the whole dataset. It may yet be recorded."""
    _refuse_typing_errors(own, steps)
    ran, notes = sorted(steps["scenario"].unique()), []
    named = {f"scenarios.{question}": labels for question, labels in own.scenarios.items()}
    for key, labels in (named | {"scenario_labels": list(own.scenario_labels)}).items():
        if absent := ", ".join(repr(label) for label in labels if label not in ran):
            notes.append(f"`design.{key}` names {absent}, but the scenarios are {', '.join(ran)}.")
    called = set(tools) if own.tools else set()
    for role, names in own.tools.items():
        free = [tool for tool in called if not any(own.has_role(tool, r) for r in own.tools)]
        for name in names:
            if name not in called and (near := get_close_matches(name, free, 1, 0.85)):
                notes.append(f"`design.tools.{role}` names {name!r}. Did you mean {near[0]!r}?")
    return notes


def rules_for(config: Config, design: Design) -> dict[str, Any]:
    """The process rules in force: the study's if it is extended, or if its tools have no others."""
    own = dict(config.rules)
    extends = own.pop("extends", None) or design.extends
    editor = all(
        set(STUDY.tools[role]) <= set(design.tools.get(role, []))
        for role in ("read", "write", "shifts")
    )
    if not extends and (own or not editor):
        return own
    study = tomllib.loads(files("toolstudy.settings").joinpath("rules.toml").read_text("utf-8"))
    replaced = [rule.get("name") for kind in study for rule in own.get(kind, [])]
    return own | {
        kind: [rule for rule in rules if rule["name"] not in replaced] + own.get(kind, [])
        for kind, rules in study.items()
    }


def _editor_tools(tools: set[str]) -> bool:
    """One tool without a role might be a read, and then no count of reads would be right."""
    known = all(any(STUDY.has_role(tool, role) for role in STUDY.tools) for tool in tools)
    return known and any(STUDY.has_role(tool, "read") for tool in tools)


def _extended(own: Design, steps: pd.DataFrame) -> Design:
    """The study's design, less the comparisons that these data cannot make, and then `own`."""
    return replace(
        _inheriting(own, steps, STUDY.workflows),
        scenarios=(STUDY.scenarios if steps["scenario"].isin(_BENCHES).any() else {})
        | own.scenarios,
        tools={
            role: list(dict.fromkeys(tools + own.tools.get(role, [])))
            for role, tools in STUDY.tools.items()
        },
    )


def _inheriting(own: Design, steps: pd.DataFrame, letters: Iterable[str] = ()) -> Design:
    """`own`, with the factors and contrasts of `letters` and of what its workflows are `like`."""
    like = own.like()
    names = {key: key for key in letters if key not in like} | {v: k for k, v in like.items()}
    workflows = {key: STUDY.workflows[key] for key in letters} | own.workflows
    for key, letter in like.items():
        # The study's counts of tools are no facts about another editor.
        factors = {k: v for k, v in STUDY.workflows[letter].items() if "published" not in k}
        workflows[key] = factors | own.workflows[key]
    ran = set(steps["workflow"].unique())

    def renamed(pairs: Iterable[Pair]) -> list[Pair]:
        return [(names[a], names[b]) for a, b in pairs if a in names and b in names]

    # A comparison that the dataset declares itself is not tested twice.
    declared = [(c.question, set(c.pairs)) for c in own.contrasts if like]
    contrasts = [
        replace(c, pairs=pairs)
        for c in STUDY.contrasts
        if any(map(ran.issuperset, pairs := renamed(c.pairs)))
        and (c.question, set(pairs)) not in declared
    ]
    interactions = [
        replace(i, pairs=tuple(pairs))
        for i in STUDY.interactions
        if sum(map(ran.issuperset, pairs := renamed(i.pairs))) == 2
    ]
    return replace(
        own,
        workflows=workflows,
        contrasts=list({c.name: c for c in contrasts + own.contrasts}.values()),
        interactions=list({i.name: i for i in interactions + own.interactions}.values()),
    )


def _refuse_typing_errors(own: Design, steps: pd.DataFrame) -> None:
    """A key may name what these data lack, but not nearly name what they have and it lacks."""
    for table, keys, declared, column in (
        ("workflows", list(own.like()), own.workflows, "workflow"),
        ("scenario_labels", list(own.scenario_labels), own.scenario_labels, "scenario"),
    ):
        ran = sorted(steps[column].unique()) if keys else []
        unnamed = [key.casefold() for key in ran if key not in declared]
        for key in keys:
            near = get_close_matches(key.casefold(), unnamed, 1, 0.8)
            if key not in ran and (near or not set(keys) & set(ran)):
                raise InputError(
                    f"dataset.toml: [design.{table}] names {key!r}, which is no {column} of these "
                    f"data. Use one of {', '.join(ran)}."
                )
