"""Recompute an output folder from the raw data, and list what differs."""

import csv
import math
import re
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from toolstudy.pipeline import build, manifest, plan, stage
from toolstudy.pipeline.manifest import Manifest
from toolstudy.pipeline.plan import Job
from toolstudy.problems import InputError

# Wide enough for another processor's rounding, far below any digit that is printed.
RELATIVE_TOLERANCE = 1e-9
ABSOLUTE_TOLERANCE = 1e-12


def verify(out: Path, data: Path | None, notebooks: Path | None = None) -> tuple[list[str], int]:
    """The differences, changed inputs first, and the count of numbers compared."""
    if not (out / manifest.NAME).is_file():
        raise InputError(f"{out} has no manifest.json; set --out, or run `toolstudy reproduce`")
    with stage.locked(out), tempfile.TemporaryDirectory(prefix="toolstudy-") as scratch:
        stored = manifest.read(out)
        if stored is None:
            raise InputError(f"{out / manifest.NAME} is damaged; run `toolstudy reproduce` again")
        jobs = list(_jobs(stored, data, notebooks))
        fresh = Path(scratch) / "out"
        fresh.mkdir()
        build.check_inputs(jobs, cache=False)
        build.run_chapters(jobs, fresh, cache=Path(scratch) / "cache")
        (fresh / "numbers.tex").write_bytes(build.numbers_tex(fresh, list(stored.chapters)))

        differences, count = list(_changed_inputs(stored, jobs)), 0
        recomputed = manifest.digests(fresh)
        for name in recomputed:
            if name not in stored.files:
                differences.append(f"{name}: the notebooks write it, but the manifest lacks it")
            elif name.endswith((".csv", "numbers.tex")) and (out / name).is_file():
                ours, theirs = _rows(fresh / name), _rows(out / name)
                differences += (f"{name}, {found}" for found in _compare(theirs, ours))
                count += sum(_number(cell) is not None for row in ours for cell in row)
        for name, expected in stored.files.items():
            actual = manifest.digest(out / name)
            if actual != expected:
                differences.append(f"{name}: {'edited after the run' if actual else 'missing'}")
            elif "/" in name and name not in recomputed:
                differences.append(f"{name}: the notebooks no longer write it")
    return differences, count


def _jobs(stored: Manifest, data: Path | None, notebooks: Path | None) -> Iterator[Job]:
    for chapter, recipe in stored.chapters.items():
        if not recipe.bundled and data is None:
            raise InputError(f"these results come from {recipe.dataset!r}; give --data its path")
        general = chapter in plan.GENERAL or not recipe.bundled
        job = plan.job(chapter, data if general else None, recipe.parameters, notebooks)
        if reason := job.absent():
            raise InputError(f"cannot recompute {chapter}: {reason}")
        yield job


def _changed_inputs(stored: Manifest, jobs: list[Job]) -> Iterator[str]:
    inputs = plan.input_digests(jobs)
    for then, now in sorted({(stored.chapters[j.chapter].dataset, j.data.name) for j in jobs}):
        before, after = stored.inputs.get(then, {}), inputs[now]
        for name in sorted(before.keys() | after.keys()):
            if before.get(name) != after.get(name):
                what = "new" if name not in before else "changed" if name in after else "missing"
                yield f"input {name} of {now}: {what} since the run"


def _rows(path: Path) -> list[list[str]]:
    """A CSV file, or numbers.tex as a table of macros and their text."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        if path.suffix == ".csv":
            csv.field_size_limit(2**30)
            return list(csv.reader(file))
        macros = re.findall(r"\\newcommand\{(.*?)\}\{(.*)\}", file.read())
    return [["macro", "text"], *map(list, macros)]


def _compare(stored: list[list[str]], fresh: list[list[str]]) -> Iterator[str]:
    """Name each differing cell by its row, the row's first labels, and its column."""
    if len(stored) != len(fresh):
        yield f"rows: stored {len(stored) - 1}, recomputed {len(fresh) - 1}"
    for number, (old, new) in enumerate(zip(stored, fresh, strict=False)):
        labels = [cell for cell in new if cell and _number(cell) is None][:2] or new[:1]
        row = f"row {number} ({', '.join(labels)})" if number else "header"
        for column, was, now in zip_longest(fresh[0], old, new, fillvalue=""):
            if not _same(was, now):
                yield f"{row}, {column}: stored {was or 'nothing'}, recomputed {now or 'nothing'}"


def _same(a: str, b: str) -> bool:
    x, y = _number(a), _number(b)
    if a == b or x is None or y is None:
        return a == b
    if a.isdigit() and b.isdigit():
        return False
    return math.isclose(x, y, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None
