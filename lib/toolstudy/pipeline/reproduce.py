"""Bring an output folder up to date, running only the notebooks whose result could differ."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolstudy.pipeline import manifest, plan, stage
from toolstudy.pipeline.manifest import Manifest
from toolstudy.pipeline.plan import Job
from toolstudy.problems import InputError


def reproduce(
    jobs: list[Job], out: Path, *, others: list[Job], force: bool = False
) -> tuple[list[str], list[str]]:
    """Return the chapters that were run, and those that were removed.

    A chapter that `out` already holds is reused if its recipe, its inputs and its files are as
    the manifest says. The chapters of `others` are not asked for, but stay if they were made
    from the same inputs and parameters as their job names.
    """
    plan.check_apart(out, jobs)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give --out a folder")
    with stage.locked(out):
        old = manifest.read(out) or Manifest({}, {}, {}, {})
        others = [job for job in others if job.chapter in old.chapters]
        inputs = plan.input_digests([*jobs, *others])
        versions = manifest.versions()
        code = manifest.code_digest(versions)
        intact = {name for name in old.files if manifest.digest(out / name) == old.files[name]}

        recipes, todo = {}, []
        for job in sorted([*jobs, *others], key=lambda job: list(plan.CHAPTERS).index(job.chapter)):
            before, recipe = old.chapters.get(job.chapter), job.recipe(code)
            same_data = old.inputs.get(recipe.dataset) == inputs[recipe.dataset]
            whole = intact.issuperset(old.files_of(job.chapter))
            if before and job in others:
                if not same_data or before.parameters != job.parameters:
                    continue
                recipe = before if whole else recipe
            if recipe != before or not same_data or not whole or (force and job in jobs):
                todo.append(job)
            recipes[job.chapter] = recipe

        used = {recipe.dataset for recipe in recipes.values()}
        new = Manifest(versions, {name: inputs[name] for name in sorted(used)}, recipes, {})
        dropped = [chapter for chapter in old.chapters if chapter not in recipes]
        if todo or dropped or intact != set(old.files):
            kept = [job for job in [*jobs, *others] if job.chapter in recipes]
            with tempfile.TemporaryDirectory(prefix="toolstudy-") as scratch:
                _build(kept, todo, Path(scratch), out, old, new)
                _replace(Path(scratch), out, old, new)
    return [job.chapter for job in todo], dropped


def _build(
    jobs: list[Job], todo: list[Job], folder: Path, out: Path, old: Manifest, new: Manifest
) -> None:
    """Fill `folder` with the whole of the new output, and complete the manifest `new`."""
    # Imported late: these take far longer to load than an idle run takes in all.
    from toolstudy.explore import write_page
    from toolstudy.pipeline import build, report

    pages = {report.viewer_page(new.chapters[j.chapter]): j for j in jobs if j.reads_traces}
    for page in [page for page, job in pages.items() if _page_holds(page, job, out, old, new)]:
        shutil.copyfile(out / page, folder / page)
        del pages[page]
    loaded = build.check_inputs([*todo, *pages.values()])
    # This process only waits for the kernels, so it can draw the viewer meanwhile.
    with ThreadPoolExecutor(1) as pool:
        viewers = [pool.submit(write_page, loaded[j.data], folder / p) for p, j in pages.items()]
        build.run_chapters(todo, folder)
        for viewer in viewers:
            viewer.result()
    if plan.input_digests(jobs) != new.inputs:
        raise InputError("the data changed while the notebooks ran; run again once they are still")
    for job in jobs:
        if job not in todo:
            for name in old.files_of(job.chapter):
                (folder / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(out / name, folder / name)
    (folder / "numbers.tex").write_bytes(build.numbers_tex(folder, list(new.chapters)))
    (folder / "report.html").write_bytes(report.render(folder, new).encode(errors="replace"))
    new.files = manifest.digests(folder)
    (folder / manifest.NAME).write_bytes(new.encode())


def _page_holds(page: str, job: Job, out: Path, old: Manifest, new: Manifest) -> bool:
    """Whether the trace viewer in `out` is intact, and its data, filters and code unchanged."""
    name = job.data.name
    before, after = (
        [(r.parameters, r.code) for r in each.chapters.values() if r.dataset == name]
        for each in (old, new)
    )
    same = old.inputs.get(name) == new.inputs[name] and all(x == after[0] for x in before + after)
    return same and page in old.files and manifest.digest(out / page) == old.files[page]


def _replace(folder: Path, out: Path, old: Manifest, new: Manifest) -> None:
    changed = [name for name, value in new.files.items() if manifest.digest(out / name) != value]
    write = [*changed, manifest.NAME]
    for name in write:
        path = out / name
        if path.parent.is_dir() and not os.access(path.parent, os.W_OK):
            raise InputError(f"{path.parent} is read-only; make it writable, or set --out")
        blocked = path.is_dir() or path.parent.is_file()
        if blocked or (path.exists() and name not in old.files and not _looks_ours(path, out)):
            raise InputError(
                f"{path.parent if path.parent.is_file() else path} is in the way, and toolstudy "
                "did not write it; move it, or set --out"
            )
    stage.publish(folder, out, write, remove=sorted(old.files.keys() - new.files.keys()))


def _looks_ours(path: Path, out: Path) -> bool:
    """For a file that no manifest lists: it may be ours, and the manifest lost or damaged."""
    if path.parent != out:
        return manifest.read(out) is None and (path.parent / "chapter.json").exists()
    signed = [path, out / "numbers.tex"] if path.name == manifest.NAME else [path]
    return any(file.is_file() and b"toolstudy" in file.read_bytes()[:300] for file in signed)
