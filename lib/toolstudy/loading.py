"""`load`: from a path to a `Dataset`."""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import msgspec
import pandas as pd
from msgspec.structs import replace

from toolstudy import exclusions, public, tables
from toolstudy.dataset import KEY, Dataset, read_records
from toolstudy.normalising import check_normalizer
from toolstudy.problems import DataWarning, InputError
from toolstudy.readers import duplicates, reconciling
from toolstudy.settings.config import Config, read_config
from toolstudy.settings.inheritance import design_for, rules_for, unmatched
from toolstudy.storage import files, pool
from toolstudy.storage.batches import Batch, unpack

_WARNINGS_SHOWN, _STRAYS_NAMED = 50, 5
_JUDGED = [
    *["passed", "distance", "start_distance", "relative_success"],
    *["response_errors", "failure_class", "failure_subtype", "evidence_call"],
]


def load(
    path: str | Path,
    *,
    mapping: dict[str, str] | None = None,
    skip_bad: bool = False,
    normalizer: str = "lexbor",
    text: bool = True,
    cache: bool = True,
    executor: Executor | None = None,
    progress: bool = False,
) -> Dataset:
    """Read, score and tabulate a trace file, a folder of them, or a dataset folder.

    Args:
        path: The data, in any supported format, or its `dataset.toml`.
        mapping: For each field, the column or JSON path that holds it; adds to `[map]`.
        skip_bad: Skip unreadable records and list them in `notes`, instead of stopping.
        normalizer: The HTML parser, "lexbor" or "bs4".
        text: False leaves prompts, answers, arguments and results out of the tables.
        cache: False neither reads nor writes the cache.
        executor: Runs the work on each file, or piece of one. By default, if large, on every core.
        progress: Show a bar on standard error when the work takes over two seconds.

    Raises:
        InputError: Naming the file, the place in it and the remedy.
    """
    check_normalizer(normalizer)
    path = Path(path).expanduser()
    folder, hashes, config, notes = _locate(path)
    config = replace(config, map=config.map | (mapping or {}))

    options = tables.Options(config.for_reading(), skip_bad, normalizer, text)
    work = partial(tables.build, folder, options)
    batches, warned = pool.run(work, folder, hashes, options if cache else None, executor, progress)
    notes += warned
    if not any(batch.steps for batch in batches):
        reason = (warned or notes or ["Give a file with at least one record."])[0]
        raise InputError(f"{path} holds no readable steps. {reason}")

    steps = _with_other_fields(unpack(batches, "steps").rename_axis("row"))
    steps, reconciled = reconciling.reconcile(steps, KEY)
    records = partial(read_records, folder, hashes, config)
    steps, repeats = duplicates.resolve(steps, KEY, records, path)
    steps.insert(6, "unit", _units(steps, config.unit, path))
    del steps["task_checksum"]
    notes += [*reconciled, *_settle_verdicts(steps), *repeats]
    settings = files.settings_of(path)[1]
    whole = bool(config.exclude or config.design) and _is_whole(path, config)
    reasons, excluded = exclusions.match(steps, config.exclude, settings, whole)
    # Read at most once: to recognise the editor without a design, or to check the one given.
    tools = _successful_tools(batches)
    design = design_for(config, steps, tools)
    notes += excluded
    if config.design and whole:
        notes += unmatched(config.design, steps, tools)
    _warn(notes)
    steps.attrs["loaded"] = sizes = _sizes(steps)

    return Dataset(
        name=config.name or (folder.resolve().name if path.is_dir() else path.name),
        path=path,
        folder=folder,
        config=replace(config, rules=rules_for(config, design)),
        design=design,
        normalizer=normalizer,
        files=hashes,
        notes=notes,
        selected=steps,
        reasons=reasons,
        sizes=sizes if reasons.empty else _sizes(steps.drop(index=reasons.index)),
        batches=batches,
    )


def _locate(path: Path) -> tuple[Path, dict[str, str], Config, list[str]]:
    """The folder, the hash of each file to read, their settings, and notes on files left out."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a trace file or a folder of them.")
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the traces to a file first.")
    folder, settings = files.settings_of(path)
    config = read_config(settings) if settings.is_file() else None
    if config and config.origin == "published":
        raise InputError(
            f"{path} is a published summary table, not traces. Read it with "
            "toolstudy.evidence.published or notebooks/06_published_claims.ipynb."
        )
    patterns = config.files if config else []
    paths, strays = files.survey(folder, patterns) if path in (folder, settings) else ([path], [])
    # One file of a dataset keeps its settings, but a stranger in its folder does not get them.
    if paths == [path] and patterns and path not in files.find(folder, patterns):
        config = None
    hashes = {file.relative_to(folder).as_posix(): files.sha256(file) for file in paths}
    if config is None:
        shipped = public.recognise(list(hashes.values()))
        config = read_config(shipped) if shipped else Config()
    if len(strays) > _STRAYS_NAMED:
        strays = [f"{len(strays):,} files, such as {', '.join(strays[:_STRAYS_NAMED])}"]
    notes = [
        f"Passed over {name}, as a backup, a log or notes. To read one, name it under `files`."
        for name in strays
    ]
    return folder.absolute(), hashes, config, notes


def _is_whole(path: Path, config: Config) -> bool:
    """Whether the path stands for all the files of its dataset."""
    folder, settings = files.settings_of(path)
    return path in (folder, settings) or files.find(folder, config.files) == [path]


def _sizes(steps: pd.DataFrame) -> str:
    """So that a test can tell a filtered frame. As text, since pandas copies `attrs` deeply."""
    sizes = steps.loc[~steps["outage"], ["model", "workflow", "scenario"]].value_counts()
    return sizes.reset_index().to_json(orient="values")


def _with_other_fields(steps: pd.DataFrame) -> pd.DataFrame:
    """A column for each field that the format does not know."""
    others = steps.pop("others").dropna()
    fields = pd.DataFrame(list(map(msgspec.json.decode, others)), others.index, dtype=object)
    taken = {*steps.columns, "row", "unit", "retries"}
    columns = {}
    for name, values in fields.items():
        while name in taken:
            name = f"extra_{name}"
        taken.add(name)
        columns[name] = values.convert_dtypes().reindex(steps.index)
    return pd.concat([steps, pd.DataFrame(columns, steps.index)], axis=1)


def _units(steps: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """The independent unit of each step.

    A name that two scenarios use is two units, unless its prompt and reference are the same.
    """
    if column not in steps or steps[column].isna().any():
        raise InputError(
            f"{path}: `unit` is {column!r} in {files.CONFIG_NAME}, but not every step has that "
            "field. Use task, step, or a field that all steps have."
        )
    units = steps[column].map(str) if steps[column].dtype != "str" else steps[column]
    if column == "step":
        units = steps["task"] + "/" + units
    if column not in ("task", "step", "block") or steps["scenario"].nunique() == 1:
        return units
    # A unit's home is the first scenario that has it. Numbers are quicker to group than names.
    home, scenarios = pd.factorize(steps["scenario"], sort=True)
    home = own = pd.Series(home, steps.index)
    if column != "block":
        home = own.groupby([units, steps["task_checksum"]]).transform("min").fillna(own)
        home = home.groupby([units, own]).transform("min").astype(int)
    shared = home.groupby(units).transform("nunique") > 1
    return units.mask(shared, scenarios[home] + "/" + units) if shared.any() else units


def _settle_verdicts(steps: pd.DataFrame) -> list[str]:
    """Take back the verdicts of workflows that record no results, and note what is doubtful."""
    resultless = steps.pop("resultless").astype(bool)
    if resultless.any():
        arms, measured = [steps["model"], steps["workflow"]], steps["distance"].notna()
        recorded = (measured & ~resultless).groupby(arms).transform("any")
        # In data that are graded in part, failing all that were cut off would bias the rate.
        graded = steps["passed"].notna() & ~resultless
        whole = (graded | (steps["stop"] != "done")).groupby(arms).transform("all")
        recorded = recorded.where(measured, whole & graded.any())
        steps.loc[resultless & ~recorded, _JUDGED] = None
        resultless &= recorded
    doubts = {
        "whose `passed` disagrees with the distance, which decides": (
            steps["stated_passed"] != steps["passed"]
        ).fillna(False),
        "whose documents are so large and unlike that the distance is a lower bound": (
            steps["distance_capped"]
        ),
        'failed for lack of a result (give `stop` "outage" if it was lost)': resultless,
        "with no verdict (give `passed`, or `final_html` and `reference_html`)": (
            steps["passed"].isna() & ~steps["outage"]
        ),
    }
    return [
        f"Steps {doubt}: {affected.sum():,} of {len(steps):,}, first at "
        f"{', '.join(steps.loc[affected.idxmax(), ['file', 'place']])}."
        for doubt, affected in doubts.items()
        if affected.any()
    ]


def _successful_tools(batches: list[Batch]) -> Iterator[str]:
    for batch in batches:
        calls = unpack([batch], "calls", ["tool", "status"])
        yield from calls["tool"][calls["status"].fillna("ok") == "ok"].unique()


def _warn(notes: list[str]) -> None:
    for note in notes[:_WARNINGS_SHOWN]:
        warnings.warn(note, DataWarning, stacklevel=3)
    if len(notes) > _WARNINGS_SHOWN:
        more = f"{len(notes) - _WARNINGS_SHOWN:,} more notes are in `toolstudy.load(...).notes`."
        warnings.warn(more, DataWarning, stacklevel=3)
