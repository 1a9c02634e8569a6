"""Shows each result in the notebook, and saves it for the thesis."""

import base64
import html
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from toolstudy import language
from toolstudy.chapter import frames, images, latex, sentences, wording
from toolstudy.chapter.dressing import dress, printable
from toolstudy.chapter.folder import Folder
from toolstudy.chapter.naming import Names
from toolstudy.dataset import Dataset
from toolstudy.language import translate
from toolstudy.plots import style as look
from toolstudy.settings.style import Style
from toolstudy.storage import bundled
from toolstudy.storage.masking import mask
from toolstudy.storage.names import safe, tag

Columns = str | Sequence[str]
_ROWS_ON_SCREEN = 60
_TASKS_ON_SCREEN = 1000


class Results:
    """Each result is displayed, and written to `out/<name>/` if `out` is set.

    Captions and `source` are plain text. `say` and `missing` take Markdown, so labels from the
    data go through `text` first. Credentials and home folders are masked in all of them.
    `style` stands in for the dataset's, and `prefix` goes before every macro and LaTeX label.
    """

    def __init__(
        self,
        name: str,
        data: Dataset | None = None,
        out: Path | str | None = None,
        *,
        style: Style | None = None,
        prefix: str = "",
    ) -> None:
        self.name, self._data = safe(name), data
        self.style = style or (data.config.style if data else Style())
        look.use(self.style)
        language.use(self.style.language)
        self._folder = None if out is None else Folder(Path(out, self.name), data)
        # A thesis may quote both bundled kinds of agent, so their macros and labels must differ.
        second = data is not None and bundled.is_open_model(data.path)
        self._prefix = (f"{safe(prefix)}-" if prefix else "open-model-" * second) + self.name
        self._names = Names(data)
        self.label, self.scenario = self._names.workflow, self._names.scenario
        self._stems = {"numbers": ("reserved", "")}
        self._numbers: dict[str, tuple[str, str]] = {}
        self._glyphs: set[str] = set()
        self._macros: dict[str, str] = {}

    @property
    def data(self) -> Dataset:
        """The selected steps of one model."""
        if self._data is None:
            raise ValueError(f"chapter {self.name!r} has no traces; give each result a `source`")
        return self._data

    text = staticmethod(wording.text)

    def provenance(self, steps: pd.DataFrame | None = None) -> str:
        """Dataset, origin, model and n of `steps`, by default of all steps."""
        return wording.provenance(self.data, self.data.steps if steps is None else steps)

    def figure(
        self,
        name: str,
        fig: Figure,
        numbers: pd.DataFrame,
        caption: str,
        *,
        outcome: Columns = (),
        needs: str | None = "",
        steps: pd.DataFrame | None = None,
        method: str = "",
        source: str | None = None,
    ) -> None:
        """Show and close `fig`; save it as PDF and PNG, with its caption and the `numbers` drawn.

        `outcome` names the columns that the figure is about. If they are empty, a sentence says
        what the figure `needs`, unless that is None. If they are constant, a sentence is shown in
        its place, and the files are still written. `steps` are those behind the figure, for its n.
        Where it does not rest on the chapter's traces, `source` states where it comes from.
        """
        plt.close(fig)
        numbers, outcome = frames.plain(numbers), _listed(outcome)
        if self._lacks(name, numbers, outcome, needs):
            return
        stem = self._stem("figure", name)
        origin, caption, detail = self._captions(caption, numbers, steps, method, source)
        values = pd.Series(numbers[outcome].to_numpy().ravel()).dropna()
        constant = values.nunique() == 1
        if self._folder or not constant:
            lacking = dress(fig, numbers, self._names.in_figure)
            stamp = printable(origin, lacking) if self.style.stamp else ""
            self._report("The figures' font", lacking)
            scripted = self._data is not None and self._data.origin == "scripted"
            area = images.stamp(fig, stamp, scripted=scripted)
            png = images.to_png(fig, area)
        if self._folder:
            title = latex.caption(caption, detail, f"fig:{self._prefix}-{stem}")
            self._folder.write(f"{stem}.png", png)
            self._folder.write(f"{stem}.pdf", images.to_pdf(fig, area))
            self._folder.write(f"{stem}.csv", frames.to_csv(numbers))
            self._write_latex(f"{stem}.caption.tex", title + "\n")
        if constant:
            finding = caption.partition(". ")[0].removesuffix(".")
            self.note(f"{self.text(finding)}. {translate('A constant gets no figure')}.")
            return
        shown = {"image/png": base64.b64encode(png).decode(), "text/plain": f"Figure {stem}"}
        _show(shown, "figure", stem, {"image/png": {"width": round(area.width * 115)}})
        _show({"text/html": _caption_html(caption, detail)}, "caption", stem)

    def table(
        self,
        name: str,
        frame: pd.DataFrame,
        caption: str,
        *,
        columns: Mapping[str, str] | Sequence[str] | None = None,
        formats: Mapping[str, frames.Format] | None = None,
        outcome: Columns = (),
        needs: str | None = "",
        steps: pd.DataFrame | None = None,
        method: str = "",
        source: str | None = None,
    ) -> None:
        """Show `frame`; save all of it as CSV, and its `columns` as LaTeX.

        `columns` maps names to headings, or lists names, of which the empty ones are left out.
        `formats` gives a column a spec (".1%"), a template ("{:.1f} s") or a function. The other
        arguments are those of `figure`.
        """
        frame = frames.plain(frame)
        if self._lacks(name, frame, _listed(outcome), needs):
            return
        stem = self._stem("table", name)
        if columns is None or not isinstance(columns, Mapping):
            known = frame if columns is None else frame[list(columns)].dropna(axis=1, how="all")
            columns = {column: wording.heading(column) for column in known}
        _, caption, detail = self._captions(caption, frame[list(columns)], steps, method, source)
        cells = frames.grid(frame, columns, self._names.in_table() | dict(formats or {}))
        if self._folder:
            title = latex.caption(caption, detail, f"tab:{self._prefix}-{stem}")
            self._folder.write(f"{stem}.csv", frames.to_csv(frame))
            width = self.style.text_width
            self._write_latex(f"{stem}.tex", latex.table(**cells, title=title, text_width=width))
        cut = f" First {_ROWS_ON_SCREEN} of {len(frame):,} rows." * (len(frame) > _ROWS_ON_SCREEN)
        shown = frames.to_html(cells, _ROWS_ON_SCREEN) + _caption_html(caption, detail + cut)
        _show({"text/html": shown}, "table", stem)

    def evidence(
        self, name: str, per_task: pd.DataFrame, workflows: Sequence[str] = (), *, title: str = ""
    ) -> None:
        """Save the tasks behind a contrast, a row for each `unit`.

        The report links each task to its traces, with the row's `treatment` and `control` side
        by side where it has such columns, and otherwise `workflows`.
        """
        stem, per_task = self._stem("evidence", name), frames.plain(per_task)
        tasks = wording.count(per_task["unit"].nunique(), "task")
        title = translate("The {tasks} behind {name}", tasks=tasks, name=title or name)
        title = html.escape(mask(title))
        if not self._folder:  # Only the report has a viewer to link to.
            return
        self._folder.write(f"{stem}.csv", frames.to_csv(per_task))
        listed = per_task.head(_TASKS_ON_SCREEN)
        others = per_task.columns.drop(["unit", "task"], errors="ignore")
        headings = {column: wording.heading(column) for column in ["unit", *others]}
        cells = frames.grid(listed, headings, self._names.in_table())
        links = [_trace_link(row, workflows) for row in listed.to_dict("records")]
        shown = frames.to_html(cells, _TASKS_ON_SCREEN, links)
        _show(
            {"text/html": f"<details><summary>{title}</summary>{shown}</details>"}, "evidence", stem
        )

    def number(self, name: str, value: Any, fmt: frames.Format | None = None) -> str:
        """Record a quoted number as a macro of numbers.tex, and return it formatted."""
        name, text = mask(name), mask(frames.formatted(value, fmt))
        macro = latex.macro_name(f"{self._prefix} {name}")
        if self._macros.setdefault(macro, name) != name:
            macro += latex.macro_name(tag(name))
        command = f"\\newcommand{{\\{macro}}}{{{latex.escape(text)}}}\n"
        self._numbers[name] = frames.csv_line([name, macro, value, text]), command
        if self._folder:
            rows, commands = zip(*self._numbers.values(), strict=True)
            self._folder.write("numbers.csv", "".join(["name,macro,value,text\n", *rows]))
            self._write_latex("numbers.tex", "".join(commands))
        return text

    def say(self, markdown: str, /, **values: Any) -> None:
        """Show a sentence that states a result.

        `values` fill its {fields}. A number is printed as a column of that name would be, and
        becomes a macro. If a value is missing, the sentence gives way to one that says so.
        """
        if absent := [name for name, value in values.items() if pd.isna(value)]:
            words = wording.listed(map(wording.term, absent))
            self.missing(translate("These data do not give: {words}.", words=words))
            return
        for name, value in values.items():
            if isinstance(value, str):
                values[name] = self.text(self.label(value))
            else:
                fmt = wording.format_of(name, [value])
                values[name] = self.number(name.replace("_", " "), value, fmt)
        if markdown:
            _show({"text/markdown": mask(translate(markdown, **values))}, "result")

    def missing(self, text: str) -> None:
        """Say what the data lack to answer a question."""
        _show({"text/markdown": "> " + mask(translate(text)).replace("\n", "\n> ")}, "missing")

    def note(self, markdown: str, kind: str = "note") -> None:
        """Show a remark on the data that is no result."""
        if markdown:
            _show({"text/markdown": mask(markdown)}, kind)

    def extremes(self, values: pd.Series) -> str:
        """A plain sentence on the lowest and highest of a named series, for a caption."""
        return sentences.extremes(values, self.label)

    def _write_latex(self, name: str, content: str) -> None:
        points = re.findall(r"\[U\+([0-9A-F]{4,5})\]", content)
        self._report("pdflatex", {chr(int(point, 16)): f"as [U+{point}]" for point in points})
        if self._folder:
            self._folder.write(name, content)

    def _report(self, printer: str, lacking: Mapping[str, str]) -> None:
        """Name each missing glyph once."""
        for char, instead in sorted(lacking.items()):
            if (said := f"{printer} has no {char!r}; it is printed {instead}.") not in self._glyphs:
                self._glyphs.add(said)
                self.note(self.text(said), "warning")

    def _lacks(self, name: str, frame: pd.DataFrame, outcome: list[str], needs: str | None) -> bool:
        if not (frame[outcome] if outcome else frame).dropna(how="all").empty:
            return False
        if needs is not None:
            needs = needs or f"values of {', '.join(map(str, outcome or frame.columns))}"
            self.note("> " + self.text(f"“{name}” is not shown. It needs {needs}."))
        return True

    def _captions(
        self,
        caption: str,
        numbers: pd.DataFrame,
        steps: pd.DataFrame | None,
        method: str,
        source: str | None,
    ) -> tuple[str, str, str]:
        """Where the numbers come from, the caption, and the small print that follows it."""
        origin, limits = _sentence(source or self.provenance(steps)), ""
        if not source:
            shown = [*numbers.columns, *numbers.get("metric", pd.Series()).unique()]
            limits = sentences.cost_limits(self.data.steps if steps is None else steps, str(shown))
        return (
            origin,
            _sentence(caption),
            " ".join(filter(None, [origin, _sentence(method), limits])),
        )

    def _stem(self, kind: str, name: str) -> str:
        """A file name of this result's own, also where the file system ignores case."""
        base = safe(mask(f"tasks_{name.lower()}" if kind == "evidence" else name))
        for stem in (base, f"{base}_{kind}", f"{base}_{kind}_{tag(name)}"):
            if self._stems.setdefault(stem.lower(), (kind, name)) == (kind, name):
                break
        return stem


def _show(content: dict[str, str], kind: str, stem: str = "", more: dict | None = None) -> None:
    """The report finds each output's kind and files in its metadata."""
    display(content, raw=True, metadata={**(more or {}), "toolstudy": {"kind": kind, "name": stem}})


def _trace_link(row: Mapping[Any, Any], workflows: Sequence[str]) -> str:
    pair = [row.get("control"), row.get("treatment")]
    shown = pair if all(isinstance(workflow, str) for workflow in pair) else workflows
    names = ",".join(quote(mask(str(workflow)), safe="") for workflow in shown)
    return f"traces.html#task={quote(str(row['unit']), safe='')}&workflows={names}"


def _listed(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def _sentence(text: str) -> str:
    text = mask(translate(text.strip()))
    return text + "." if text and text[-1] not in ".?!" else text


def _caption_html(caption: str, detail: str) -> str:
    return f"<p>{html.escape(caption)} <small>{html.escape(detail)}</small></p>"
