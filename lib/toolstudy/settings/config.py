"""`dataset.toml`: what a dataset is, where it comes from and how to read it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec

from toolstudy.problems import InputError
from toolstudy.settings.checking import convert, read_toml
from toolstudy.settings.design import Design
from toolstudy.settings.status import StatusPatterns
from toolstudy.settings.style import Style
from toolstudy.trace import FORMAT, Label

NOT_STATED = "not stated"


class Defaults(msgspec.Struct, forbid_unknown_fields=True):
    """Labels for records that have none."""

    model: Label | None = None
    workflow: Label | None = None
    scenario: Label | None = None
    token_source: Literal["provider", "estimated"] | None = None


class TableOptions(msgspec.Struct, forbid_unknown_fields=True):
    """`[table]`: how to read CSV files and workbooks."""

    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    ignore: list[str] = []
    true: list[str] = []
    false: list[str] = []

    def __post_init__(self) -> None:
        if self.delimiter is not None and not re.fullmatch(r'[^\r\n" ]', self.delimiter):
            raise ValueError(f'`delimiter` is {self.delimiter!r}; give one mark, as ";" or "\\t"')


class Planned(msgspec.Struct, forbid_unknown_fields=True):
    """Runs that were planned: `tasks` and `steps` count one trial of one workflow."""

    scenarios: list[Label] = []
    workflows: list[Label] = []
    trials: int = 1
    tasks: int | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        self.scenarios = [str(label) for label in self.scenarios]
        self.workflows = [str(label) for label in self.workflows]


class Exclusion(msgspec.Struct, forbid_unknown_fields=True):
    """Leaves out the steps that have every label given here."""

    reason: str
    task: Label | None = None
    scenario: Label | None = None
    workflow: Label | None = None

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise ValueError("`reason` is empty; say why these steps are left out")
        if self.task is None and self.scenario is None and self.workflow is None:
            raise ValueError("an exclusion needs a `task`, a `scenario` or a `workflow`")


class Config(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The content of `dataset.toml`. `Config()` is what a bare file gets."""

    format: int = FORMAT
    name: str | None = None
    origin: Literal["published", "recorded", "scripted", "not stated"] = "not stated"
    source: str | None = None
    licence: str | None = None
    files: list[str] = []
    format_name: str | None = None
    unit: str = "task"
    # False where the recorded times cannot compare workflows, as on a machine under changing load.
    timed: bool = True
    defaults: Defaults = msgspec.field(default_factory=Defaults)
    map: dict[str, str] = {}
    status: StatusPatterns = msgspec.field(default_factory=StatusPatterns)
    table: TableOptions = msgspec.field(default_factory=TableOptions)
    design: Design | None = None
    rules: dict[str, Any] = {}
    plan: list[Planned] = []
    exclude: list[Exclusion] = []
    style: Style = Style()
    # Departures from the analysis plan, which the overview prints.
    departures: list[str] = []
    # What a reader must know about how the data were made; the overview prints these too.
    limits: list[str] = []

    def __post_init__(self) -> None:
        if self.rules.get("extends", "study") != "study":
            raise ValueError('`extends` under [rules] can only be "study"')
        for kind in ("milestones", "minefields"):
            listed = self.rules.get(kind, [])
            if not isinstance(listed, list) or not all(isinstance(r, dict) for r in listed):
                raise ValueError(f"give each of the {kind} as a table [[rules.{kind}]]")

    def for_reading(self) -> "Config":
        """Without what only the analysis uses, so that editing that leaves the cache in use."""
        return msgspec.structs.replace(
            self,
            design=None,
            rules={},
            plan=[],
            departures=[],
            limits=[],
            exclude=[],
            style=Style(),
        )


def read_config(path: Path) -> Config:
    raw = read_toml(path)
    refuse_newer(raw.get("format"), str(path))
    if "license" in raw:
        raw.setdefault("licence", raw.pop("license"))
    if isinstance(raw.get("map"), dict):
        raw["map"] = dict(_dotted(raw["map"]))
    return convert(raw, Config, str(path))


def _dotted(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Without quotes, TOML takes `calls.tool` for a key in a table `calls`."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", item) for inner, item in value.items())
        else:
            yield name, value


def refuse_newer(version: object, where: str) -> None:
    """A later format may mean something else by the same fields, so it is never guessed at."""
    if re.fullmatch(r"\d+(\.\d+)?", str(version)) and float(str(version)) > FORMAT:
        raise InputError(
            f"{where}: `format` is {version}, newer than format {FORMAT}, which this version "
            "reads. Upgrade toolstudy."
        )
