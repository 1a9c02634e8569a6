"""report.html: the answers, then the main text and the appendix, on one offline page."""

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from toolstudy.pipeline import conversion
from toolstudy.pipeline.models import Model
from toolstudy.pipeline.notebooks import QUESTIONS, SHIPPED
from toolstudy.pipeline.plan import Job
from toolstudy.storage.masking import mask

_HERE = Path(__file__).parent
# The chapters of the first screen, and of the main text. The user's own join both.
_ANSWERS = [*QUESTIONS, "synthesis", "models"]
_MAIN = ["overview", *_ANSWERS, "related_work"]
# A ticked box enlarges the picture, so the page needs no script.
_ZOOM = '<label class="zoom"><input type="checkbox" aria-label="Enlarge"><span>{}</span></label>'


def pages(out: Path, jobs: list[Job]) -> dict[str, str]:
    """Each report by its name: one at the top, and one for each of several models."""
    by_home = {"": list[Job]()}
    for job in jobs:
        by_home.setdefault(job.home, []).append(job)
    models = list(dict.fromkeys(job.model for job in jobs if job.model))
    return {
        f"{home}report.html": _render(out, home, own, models, _dataset(jobs[0]))
        for home, own in by_home.items()
    }


def _render(out: Path, home: str, jobs: list[Job], models: list[Model], dataset: str) -> str:
    chapters = [_chapter(out, job) for job in jobs]
    # A chapter runs once for each dataset, and that of the first leads.
    versions: dict[str, list[dict[str, Any]]] = {}
    for chapter in chapters:
        versions.setdefault(chapter["job"].chapter, []).append(chapter)
    main = [first for first, *_ in versions.values() if _among(_MAIN, first["job"])] or chapters
    style = (_HERE / "report.css").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string((_HERE / "report.html").read_text(encoding="utf-8")).render(
        chapters=chapters,
        versions=versions,
        main=main,
        answers=[c for c in main if c["answer"] and _among(_ANSWERS, c["job"])],
        dataset=dataset,
        models=models,
        home=home,
        top="../" if home else "",
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )

    def embedded(image: re.Match[str]) -> str:
        png = base64.b64encode((out / home / image[1]).read_bytes()).decode()
        return _ZOOM.format(f'<img src="data:image/png;base64,{png}"{image[2]}')

    return re.sub(r'<img src="([\w/-]+\.png)"([^>]*>)', embedded, page)


def _among(chapters: list[str], job: Job) -> bool:
    return job.chapter in chapters or job.run not in SHIPPED


def _chapter(out: Path, job: Job) -> dict[str, Any]:
    chapter = json.loads((out / job.folder / conversion.NAME).read_bytes())
    viewer = job.viewer and (out / job.viewer).exists() and Path(job.viewer).name
    for part in ("answer", "body", "appendix"):
        text = re.sub(
            r'<a href="traces\.html(#[^"]*)">(.*?)</a>',
            rf'<a href="{viewer}\1">\2</a>' if viewer else r"\2",
            chapter[part],
        )
        # A heading goes if all that stood beneath it has moved elsewhere.
        text = re.sub(r"<h(\d)>.*</h\1>\s*(?=<h\1>|<h[12]>|\Z)", "", text)
        text = re.sub(r"(</?h)([1-5])>", lambda tag: f"{tag[1]}{int(tag[2]) + 1}>", text)
        text = text.replace("<table>", '<div class="scroll" tabindex="0"><table>')
        chapter[part] = text.replace("</table>", "</table></div>")
    return chapter | {"job": job, "id": job.run.folder, "dataset": _dataset(job)}


def _dataset(job: Job) -> str:
    return mask(job.data.name if job.traces else job.data.name.replace("-", " ").capitalize())
