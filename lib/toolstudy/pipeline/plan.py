"""Which notebooks run, on which data. Nothing here imports pandas, so an idle run is quick."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from toolstudy.pipeline import models, notebooks
from toolstudy.pipeline.manifest import Parameters, Recipe, checksum
from toolstudy.pipeline.models import Model
from toolstudy.pipeline.notebooks import MODELS, QUESTIONS, Run
from toolstudy.problems import InputError
from toolstudy.settings.config import read_config
from toolstudy.storage import bundled, files
from toolstudy.storage.masking import mask

ONE_MODEL = "the chapter 'models' needs --data with several models, and no --model"
_TABLES = ["published", "related-work"]


@dataclass(frozen=True)
class Job:
    """A run with its inputs found: on the user's `traces`, or else on its bundled dataset."""

    run: Run
    traces: Path | None
    parameters: Parameters
    notebooks: Path | None
    model: Model | None = None

    @property
    def home(self) -> str:
        """Where its report and viewer lie: in its model's folder, with a slash, or at the top."""
        return f"{self.model.folder}/" if self.model else ""

    @property
    def folder(self) -> str:
        return self.home + self.run.folder

    @property
    def chapter(self) -> str:
        return Path(self.folder).name

    @property
    def notebook(self) -> Path:
        shipped = bundled.notebooks() / f"{self.run.notebook}.ipynb"
        own = (self.notebooks or shipped.parent) / shipped.name
        return own if own.is_file() else shipped

    @property
    def data(self) -> Path:
        return _full(self.traces or bundled.data(self.run.dataset))

    @property
    def viewer(self) -> str | None:
        """The name that the trace viewer of its data has, if they are traces."""
        if self.traces or self.run.dataset == "replication":
            return f"{self.home}traces.html"
        return None if self.run.dataset in _TABLES else f"traces-{self.run.dataset}.html"

    def follows(self, other: "Job") -> bool:
        together = (self.run.dataset, self.model) == (other.run.dataset, other.model)
        return together and self.run.sums_up and other.chapter in QUESTIONS

    def absent(self) -> str | None:
        """What keeps the job from running, if anything."""
        if not self.traces and not bundled.finished(self.run.dataset):
            return f"the bundled dataset {self.run.dataset} is absent or unfinished"
        return None if self.notebook.is_file() else f"{self.notebook.name} is not there"

    def recipe(self, out: Path) -> Recipe:
        source, shipped = notebooks.source(self.notebook), bundled.notebooks() / self.notebook.name
        # Windows has no relative path from one drive to another.
        start = out.resolve() if out.resolve().anchor == self.data.anchor else self.data.anchor
        return Recipe(
            dataset=self.data.name,
            bundled=not self.traces,
            parameters=self.parameters.relabelled(mask),
            notebook=source,
            own_notebook=not shipped.is_file() or source != notebooks.source(shipped),
            place=checksum(Path(os.path.relpath(self.data, start)).parts) if self.traces else None,
        )


def candidates(data: Path | None, parameters: Parameters, own: Path | None) -> list[Job]:
    """A job for each shipped notebook, and for each in the folder `own`."""
    if data and not data.exists():
        raise InputError(f"{data}: no such file or folder; give --data the path of your traces")
    return [Job(run, data, parameters, own) for run in notebooks.runs(own)]


def select(
    data: Path | None, parameters: Parameters, own: Path | None, only: list[str] | None
) -> tuple[list[Job], list[Job]]:
    """Every job that these inputs allow, and those of them that are asked for."""
    jobs = candidates(data, parameters, own)
    chapters = dict.fromkeys(job.chapter for job in jobs)
    if unknown := [name for name in only or [] if name not in chapters]:
        raise InputError(f"unknown chapter {unknown[0]!r}; choose from {', '.join(chapters)}")
    jobs = asked = [job for job in jobs if job.run != MODELS or (data and not parameters.model)]
    if data or parameters != Parameters(seed=parameters.seed, style=parameters.style):
        # Other traces, or a part of ours, take the place of the replication.
        asked = [job for job in jobs if job.run.dataset == "replication"]
        jobs = [job for job in jobs if job.run.dataset in ("replication", "fixed-workflow")]
    if unfit := [name for name in only or [] if name not in {job.chapter for job in jobs}]:
        if unfit[0] == MODELS.folder:
            raise InputError(ONE_MODEL)
        raise InputError(f"the chapter {unfit[0]!r} reads fixed tables; drop --data and filters")
    if only:
        named = [job for job in jobs if job.chapter in only]
        asked = [job for job in jobs if job in named or any(n.follows(job) for n in named)]
    return jobs, asked


def per_model(jobs: list[Job], names: Sequence[str]) -> list[Job]:
    """The jobs for data with these several models; with none, those for data with one."""
    if not names:
        return [job for job in jobs if job.run != MODELS]
    once = [job for job in jobs if job.run.all_models]
    places = models.placed(names, {job.chapter for job in once} | {MODELS.folder})
    return once + [replace(job, model=model) for model in places for job in jobs if job not in once]


def default_out(data: Path | None, parameters: Parameters, style: Path | None = None) -> Path:
    """`figures` for the bundled data as they are; otherwise a name that says what differs."""
    words, parameters = [], parameters.relabelled(mask)
    if data:
        data = _full(data)
        words += [data.name if data.is_dir() else Path(data.name.removesuffix(".gz")).stem]
    words += [parameters.model or "", *(parameters.workflows or []), *(parameters.scenarios or [])]
    words += [f"seed{parameters.seed}"] if parameters.seed else []
    words += [style.stem] if style else []
    if not any(words) and parameters != Parameters():
        words = ["custom"]
    return Path(re.sub(r"[^\w.-]+", "_", "-".join(filter(None, ["figures", *words])))[:100])


def input_digests(jobs: Iterable[Job]) -> dict[str, dict[str, str]]:
    """For each dataset, the checksums of its files and of its dataset.toml."""
    return {data.name: _dataset_digests(data) for data in sorted({job.data for job in jobs})}


def _dataset_digests(data: Path) -> dict[str, str]:
    folder, settings = files.settings_of(data)
    paths = [data]
    if data in (folder, settings):
        paths = files.find(folder, read_config(settings).files if settings.is_file() else ())
    paths += [settings] if settings.is_file() else []
    if bundled.is_open_model(data) and bundled.finished("open-model/sample"):  # its times
        paths += sorted(folder.glob("sample/[!.]*"))
    return {path.relative_to(folder).as_posix(): files.sha256(path) for path in paths}


def _full(data: Path) -> Path:
    """An absolute path that ends in the dataset's name. A link to a file keeps its own."""
    data = data.parent if data.name == files.CONFIG_NAME else data
    return data.resolve() if data.is_dir() else data.parent.resolve() / data.name
