"""The design of an experiment: its workflows' factors, its planned contrasts, its tools' roles.

A dataset gives its design under `[design]` in dataset.toml, in the form of study.toml.
"""

import re
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec.structs import force_setattr

if TYPE_CHECKING:  # an idle `reproduce` reads the settings, and needs no pandas
    import pandas as pd

QUESTIONS = ("ff1", "ff2", "ff3", "ff4", "supplement", "endurance")
Question = str
Status = Literal["confirmatory", "exploratory", "descriptive", "non-inferiority"]
Role = Literal["read", "view", "write", "shifts", "split", "macro", "bulk", "scratchpad", "control"]
Pair = tuple[str, str]
Level = str | bool | int
Share = Annotated[float, msgspec.Meta(gt=0, lt=1)]
# What a workflow's table holds besides its factors.
NO_FACTORS = ("label", "like", "added", "published_exposed", "published_initial")


def _question(name: str) -> Question:
    """One of the study's questions in any case, or one's own. A near miss is a typing error."""
    folded = name.strip().casefold()
    if folded in QUESTIONS:
        return folded
    if re.fullmatch(r"f+[\W_0]*[1-4]?|", folded) or get_close_matches(
        folded, QUESTIONS[4:], 1, 0.8
    ):
        raise ValueError(
            f"the question {name!r} looks mistyped; use one of {', '.join(QUESTIONS)}, or a name "
            "of your own that is unlike these"
        )
    return name


def _check_pairs(name: str, pairs: list[Pair]) -> None:
    arms = [workflow for pair in pairs for workflow in pair]
    if not arms:
        raise ValueError(f'{name!r} has no pairs; give pairs = [["treatment", "control"]]')
    if twice := sorted({workflow for workflow in arms if arms.count(workflow) > 1}):
        raise ValueError(f"{name!r} uses {', '.join(twice)} twice; make a contrast for each pair")


class Contrast(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Treatment minus control. Several pairs are averaged within each task.

    `differs` names the factors in which the two sides of a pair differ.
    """

    name: str
    question: Question
    pairs: list[Pair]
    status: Status = "confirmatory"
    differs: list[str] = []

    def __post_init__(self) -> None:
        _check_pairs(self.name, self.pairs)
        force_setattr(self, "question", _question(self.question))


class Interaction(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A 2×2: the difference within the first pair minus the difference within the second.

    `factors` names the factor that changes within each pair, then the one between the pairs.
    """

    name: str
    question: Question
    pairs: tuple[Pair, Pair]
    factors: list[str] = []

    def __post_init__(self) -> None:
        _check_pairs(self.name, list(self.pairs))
        force_setattr(self, "question", _question(self.question))


class Design(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What was varied and what is compared.

    `margin` is the loss in pass rate still called free, and `alpha` the level of the tests.
    """

    extends: Literal["study"] | None = None
    workflows: dict[str, dict[str, Level]] = {}
    contrasts: list[Contrast] = []
    interactions: list[Interaction] = []
    scenarios: dict[Question, list[str | int]] = {}
    tools: dict[Role, list[str]] = {}
    scenario_labels: dict[str, str] = {}
    margin: Share = 0.1
    alpha: Share = 0.05

    def __post_init__(self) -> None:
        names = [contrast.name for contrast in self.contrasts]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"two contrasts are named {twice[0]!r}; give each its own name")
        scenarios = {_question(q): list(map(str, labels)) for q, labels in self.scenarios.items()}
        force_setattr(self, "scenarios", scenarios)
        like = self.like()
        for letter in like.values():
            if letter not in STUDY.workflows:
                choices = ", ".join(f"{key} ({STUDY.label(key)})" for key in STUDY.workflows)
                raise ValueError(f"`like` is {letter!r}; use one of the study's {choices}")
            if len(both := [key for key in like if like[key] == letter]) > 1:
                raise ValueError(
                    f"{' and '.join(both)} are both `like` {letter}; keep that for one"
                )

    def label(self, workflow: str) -> str:
        """The workflow's descriptive name, or the workflow itself if it has none."""
        return str(self.workflows.get(workflow, {}).get("label", workflow))

    def scenario_label(self, scenario: str) -> str:
        return self.scenario_labels.get(scenario, scenario)

    def like(self) -> dict[str, str]:
        """The study's letter for each workflow that is declared `like` one."""
        return {k: str(own["like"]).upper() for k, own in self.workflows.items() if "like" in own}

    def counterparts(self) -> dict[str, str]:
        """For each of the study's letters, the workflow that is that one, or is `like` it."""
        same = {key: key for key in STUDY.workflows if self.label(key) == STUDY.label(key)}
        like = {letter: key for key, letter in self.like().items()}
        return {key: own for key, own in same.items() if own not in like.values()} | like

    def factor(self, workflow: str, name: str) -> Level | None:
        """The workflow's level of one factor; None if the design does not give it."""
        return self.workflows.get(workflow, {}).get(name)

    def differences(self, first: str, second: str) -> list[str]:
        """The factors in which two workflows differ. Labels and published counts are no factors."""
        names = self.workflows.get(first, {}) | self.workflows.get(second, {})
        return [
            name
            for name in names
            if name not in NO_FACTORS and self.factor(first, name) != self.factor(second, name)
        ]

    def contrasts_for(self, question: str) -> list[Contrast]:
        return [contrast for contrast in self.contrasts if contrast.question == question]

    def has_role(self, tool: str, role: Role) -> bool:
        """Whether one of the role's names or glob patterns matches the tool."""
        return _matches(tool, tuple(self.tools.get(role, [])))

    def mask(self, calls: "pd.DataFrame", role: Role) -> "pd.Series":
        """For each row of a calls table, whether its tool has the role."""
        return calls["tool"].isin([t for t in calls["tool"].unique() if self.has_role(t, role)])


@lru_cache(maxsize=4096)
def _matches(tool: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)


# The document-editing study's design. inheritance.py says which datasets it applies to.
STUDY = msgspec.toml.decode(
    files("toolstudy.settings").joinpath("study.toml").read_bytes(), type=Design
)
