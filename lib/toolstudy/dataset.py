"""A loaded dataset: its labels, its tables, and the way back to the raw records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from toolstudy import details
from toolstudy.exclusions import listing
from toolstudy.problems import InputError
from toolstudy.settings.config import Config
from toolstudy.settings.design import Design
from toolstudy.storage.batches import Batch, unpack
from toolstudy.storage.files import sha256
from toolstudy.tables import label, read_steps
from toolstudy.trace import Label, Step

KEY = ["model", "workflow", "scenario", "task", "step", "trial"]
Labels = Label | Iterable[Label] | None
# A slice is named in every caption, which a longer list would swamp.
TASKS_NAMED = 6


@dataclass(frozen=True, eq=False)
class Dataset:
    """Made by `toolstudy.load`. docs/explore.md defines the columns of its tables.

    `files` gives the SHA-256 of each input by its name within `folder`, and `notes` what the
    reader should know, such as skipped records.
    """

    name: str
    path: Path
    folder: Path = field(repr=False)
    config: Config = field(repr=False)
    design: Design = field(repr=False)
    normalizer: str = field(repr=False)
    files: dict[str, str] = field(repr=False)
    notes: list[str] = field(repr=False)
    # The steps with the excluded ones, and by row the exclusion and reason of those.
    selected: pd.DataFrame = field(repr=False)
    reasons: pd.DataFrame = field(repr=False)
    # `attrs["loaded"]` of the steps that are not excluded.
    sizes: str = field(repr=False)
    # Calls and turns stay packed until asked for.
    batches: list[Batch] = field(repr=False)
    narrowed: dict[str, str] = field(repr=False, default_factory=dict)

    @property
    def origin(self) -> str:
        return self.config.origin

    @property
    def source(self) -> str | None:
        return self.config.source

    @property
    def licence(self) -> str | None:
        return self.config.licence

    @property
    def slice(self) -> str | None:
        """What `select` narrowed, such as "scenarios 11". None for all the steps of a model."""
        return self.steps.attrs.get("slice")

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row per step, without those that `[[exclude]]` leaves out."""
        if self.reasons.empty:
            return self.selected
        steps = self.selected.drop(index=self.reasons.index, errors="ignore")
        # Exclusions belong to the plan, so unlike a filter they make no slice.
        steps.attrs["loaded"] = self.sizes
        return steps

    @cached_property
    def excluded(self) -> pd.DataFrame:
        """The steps that `[[exclude]]` leaves out, each with its `exclusion` and `reason`."""
        steps = self.selected[self.selected.index.isin(self.reasons.index)]
        return steps.rename(columns={n: f"extra_{n}" for n in self.reasons}).join(self.reasons)

    @cached_property
    def calls(self) -> pd.DataFrame:
        """A row per tool call, with the labels and the verdict of its step."""
        return self._labelled(self._unpack("calls"))

    @cached_property
    def turns(self) -> pd.DataFrame:
        """A row per model round trip, with the labels and the verdict of its step."""
        calls = self._unpack("calls", ["row", "turn", "arguments", "result"])
        turns = details.with_conversation(self._unpack("turns"), calls, self.steps)
        return self._labelled(turns)

    @cached_property
    def inner_calls(self) -> pd.DataFrame:
        """A row per call that a composite made, read again from the raw files."""
        records = self.records(self.steps.index[self.steps["inner_calls"].fillna(0) > 0])
        return self._labelled(details.inner_calls(records, self.config.timed))

    def select(
        self,
        model: Label | None = None,
        workflows: Labels = None,
        scenarios: Labels = None,
        *,
        tasks: Labels = None,
        trials: Labels = None,
        rows: Iterable[int] | None = None,
    ) -> "Dataset":
        """The steps that meet every filter. None keeps all.

        `rows` are values of the index of `steps`, as in `rows=steps.query("calls > 9").index`.
        """
        filters = {"model": model, "workflow": workflows, "scenario": scenarios}
        data = self
        for column, chosen in (filters | {"task": tasks, "trial": trials}).items():
            if chosen is not None:
                data = data._with_labels(column, chosen, narrowed=data is not self)
        return data if rows is None else data._with_rows(pd.Index(list(rows)), self.selected.index)

    def with_excluded(self) -> "Dataset":
        """This selection with its excluded steps put back."""
        return self if self.reasons.empty else replace(self, reasons=self.reasons[:0])

    def one_model(self) -> "Dataset":
        """This dataset, provided that it has one model: models are never pooled."""
        models = sorted(self.steps["model"].unique())
        if len(models) > 1:
            raise InputError(
                f"{self.path} holds {len(models)} models, which are never pooled. "
                f"Choose one with --model: {', '.join(models)}."
            )
        return self

    def records(self, rows: Iterable[int] | None = None) -> Iterator[tuple[int, Step]]:
        """The full records of `rows` (default all), read again from the raw files in order."""
        steps = self.steps if rows is None else self.steps.loc[sorted(set(rows))]
        return read_records(self.folder, self.files, self.config, steps)

    def _with_labels(
        self, column: str, chosen: Label | Iterable[Label], narrowed: bool
    ) -> "Dataset":
        given = chosen if isinstance(chosen, Iterable) and not isinstance(chosen, str) else [chosen]
        labels = list(dict.fromkeys(map(label, given)))
        values = self.selected[column].astype(str)
        choices = set(values.unique())
        unknown = [repr(name) for name in labels if name not in choices]
        if unknown or not labels:
            scope = " in this selection" if narrowed else ""
            problem = f"there is no {column} {', '.join(unknown)}{scope}"
            raise InputError(
                f"{self.path}: {problem if unknown else f'no {column} is selected'}. "
                f"Choose from {listing(choices)}."
            )
        words = f"{column}s {', '.join(labels)}"
        if column == "task" and len(labels) > TASKS_NAMED:
            words = f"{len(labels):,} tasks"
        return self._keeping(values.isin(labels), {} if column == "model" else {column: words})

    def _with_rows(self, rows: pd.Index, known: pd.Index) -> "Dataset":
        if rows.empty:
            raise InputError(f"{self.path}: the selection is empty, since `rows` is. Widen it.")
        # A mask would pass for the rows 0 and 1.
        if rows.inferred_type != "integer" or not rows.isin(known).all():
            raise InputError(
                f"{self.path}: `rows` must be values of the index of `steps`. "
                'Give `steps[mask].index`, or the column "row" of calls or turns.'
            )
        words = f"{self.steps.index.isin(rows).sum():,} chosen steps"
        return self._keeping(self.selected.index.to_series().isin(rows), {"row": words})

    def _keeping(self, kept: pd.Series, words: dict[str, str]) -> "Dataset":
        """These rows of `selected`. If any step that counts goes, `words` describe the slice."""
        if kept.all():
            return self
        counted = kept[self.steps.index]
        if not counted.any():
            why = "every step in it is excluded" if kept.any() else "no step meets every filter"
            raise InputError(f"{self.path}: the selection is empty, since {why}. Widen it.")
        selected = self.selected[kept]
        narrowed = self.narrowed if counted.all() else self.narrowed | words
        if narrowed:
            selected.attrs["slice"] = "; ".join(narrowed.values())
        return replace(self, selected=selected, narrowed=narrowed)

    def _unpack(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        frame = unpack(self.batches, name, columns)
        kept = frame["row"].isin(self.steps.index)
        return frame if kept.all() else frame[kept].reset_index(drop=True)

    def _labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        labels = self.steps[[*KEY, "unit", "outage", "passed"]].loc[frame["row"]].reset_index()
        return pd.concat([labels, frame.drop(columns="row")], axis=1)


def read_records(
    folder: Path, hashes: dict[str, str], config: Config, steps: pd.DataFrame
) -> Iterator[tuple[int, Step]]:
    """Each step's row and its full record, labelled as in the table."""
    for name, rows in steps[["file", "record", *KEY]].groupby("file", sort=False):
        if sha256(folder / name) != hashes[name]:
            raise InputError(f"{folder / name} has changed. Load the data again.")
        wanted = {row.record: row for row in rows.itertuples()}
        for record, (_, step) in enumerate(read_steps(folder, name, config)):
            if record in wanted and isinstance(step, Step):
                row = wanted.pop(record)
                step.model, step.workflow = row.model, row.workflow
                step.scenario, step.task, step.trial = row.scenario, row.task, row.trial
                yield row.Index, step
            if not wanted:
                break
