"""A notebook's chapter: the data that its parameters select, and its answer."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from toolstudy import plots, stats
from toolstudy.chapter import brief, frames, parameters, sentences, wording
from toolstudy.chapter.folder import read_ledger, selection
from toolstudy.chapter.results import Results
from toolstudy.dataset import Dataset
from toolstudy.language import translate as _
from toolstudy.problems import InputError
from toolstudy.settings.style import read_style
from toolstudy.storage import bundled as bundle

_NOTES_ON_SCREEN = 5
# The tables of a question's contrasts: the outcomes in each, and its caption.
_TABLES = {
    "pass": (["passed"], "Pass rates, and their difference in points"),
    "errors": (["errors", "blocked"], "Rejected calls and unknown tools; blocked calls apart"),
    "cost": (
        ["tokens", "total_tokens", "calls", "turns", "seconds"],
        "Costs, failed steps included",
    ),
}


class Chapter(Results):
    """`Results` for one notebook. docs/chapters.md shows each method."""

    def __init__(
        self,
        name: str,
        data: Dataset | None = None,
        out: Path | str | None = None,
        seed: int = 0,
        **look: Any,
    ) -> None:
        super().__init__(name, data, out, **look)
        self.seed, self._out = seed, Path(out) if out else None

    @classmethod
    def open(
        cls,
        name: str,
        namespace: Mapping[str, Any],
        bundled: str | None = "replication",
        *,
        models: Literal["one", "all"] = "one",
    ) -> Self:
        """Start from a notebook's `globals()`; without `data` there, on the `bundled` dataset.

        As in `toolstudy reproduce`, the replication stands in for an unfinished recording, and a
        filter without `data` applies to it.
        """
        parameters.check_names(namespace)
        out = parameters.path("out", namespace.get("out"))
        seed = parameters.seed(namespace.get("seed", 0))
        sheet = parameters.path("style", namespace.get("style"))
        prefix = str(namespace.get("prefix") or "")
        if bundled is None:
            return cls(name, None, out, seed, style=sheet and read_style(sheet), prefix=prefix)
        filtered = any(namespace.get(key) is not None for key in parameters.FILTERS)
        if bundled == "open-model" and (filtered or not bundle.finished(bundled)):
            bundled = "replication"
        path = (parameters.path("data", namespace.get("data")) or bundle.data(bundled)).absolute()
        if out and (out / name).resolve().is_relative_to(path.resolve()):
            raise InputError(f"parameter 'out': {out} lies in the raw data; choose another folder")
        data = parameters.load(path, namespace)
        style = sheet and read_style(sheet, data.config.style)
        data = data.one_model() if models == "one" else data
        chapter = cls(name, data, out, seed, style=style, prefix=prefix)
        notes = [note.replace(f"{path.parent}{os.sep}", "") for note in chapter.data.notes]
        if len(notes) > _NOTES_ON_SCREEN:
            notes[_NOTES_ON_SCREEN:] = [f"And {len(notes) - _NOTES_ON_SCREEN} more."]
        chapter.note("\n\n".join(map(cls.text, [chapter.provenance(), *notes])))
        return chapter

    def answer(
        self, tests: pd.DataFrame, name: str = "contrasts", prices: Sequence[str] = sentences.PRICES
    ) -> None:
        """State a contrast table, briefly and in full: passing, and findings among the `prices`.

        Saves the table whole, and its estimates as macros.
        """
        if self._folder:
            self._folder.write(
                f"{self._stem('table', name)}.csv", frames.to_csv(frames.plain(tests))
            )
        for __, row in tests.query("kind == 'contrast' and tasks > 0").iterrows():
            stem, fmt = f"{row['contrast']} {row['metric']}", sentences.effect_format(row)
            quoted = {"": "estimate", " low": "low", " high": "high", " p": "p", " holm": "p_holm"}
            for ending, column in quoted.items():
                if pd.notna(row[column]):
                    self.number(
                        stem + ending, row[column], wording.p_value if "p" in column else fmt
                    )
        if said := sentences.answer(tests, self.label, prices):
            self.say(f"{brief.answer(tests, prices)} {sentences.unfinished(self.data)}".strip())
            self.note(said, "detail")
            self.note(self.text(sentences.methods(tests)))
        elif len(tests):
            lacks = "; ".join(tests.query("metric == 'passed'")["note"].unique())
            question = tests["question"].iloc[0] if "question" in tests else ""
            if used := self.data.design.scenarios.get(question):
                lacks += f" (it uses the scenarios {', '.join(map(str, used))})"
            self.missing(_("No contrast of this question has data: {why}.", why=self.text(lacks)))
        else:
            self.missing("These data cannot answer this: their design has no contrast for it.")

    def finding(self, tests: pd.DataFrame, metric: str) -> str:
        """A plain sentence on the first leading contrast, to open a caption."""
        rows = sentences.leading(tests)
        for __, row in rows[rows["metric"] == metric].iterrows():
            said = sentences.result(row).replace("**", "")
            return f"{_(row['contrast'])}: {said}"
        return ""

    def effects(
        self,
        name: str,
        tests: pd.DataFrame,
        metrics: list[str],
        caption: str,
        beside: Sequence[tuple[Dataset, pd.DataFrame]] = (),
        **options: Any,
    ) -> None:
        """Forest plots of a contrast table, with a caption that opens with the finding.

        `beside` holds other agents' data and tables. Their leading rows are added, never pooled.
        """
        rows = tests[tests["metric"].isin(metrics) & (tests["tasks"] > 0)]
        if "steps" in options:
            options["steps"] = _of_arms(options["steps"], rows)
        finding, limits = self.finding(tests, metrics[0]), ""
        if beside and len(rows):
            others = [(data, sentences.leading(table)) for data, table in beside]
            rows, options["source"], limits = _side_by_side([(self.data, rows), *others], metrics)
            finding = finding and f"{rows['agent'].iloc[0]}, {finding}"
        self.figure(
            name,
            plots.effects(rows, metrics, "agent" if "agent" in rows else None),
            rows,
            f"{finding} {_(caption)}",
            outcome=["treatment_mean", "control_mean"],
            method=f"{sentences.methods(rows)} {limits}A filled marker is a finding",
            **{"needs": None} | options,
        )

    def contrasts(self, tests: pd.DataFrame, steps: pd.DataFrame, name: str = "contrasts") -> None:
        """A contrast table for print, by family, and the tasks behind its leading rows."""
        known = tests[tests["tasks"] > 0]
        for family, (metrics, caption) in _TABLES.items():
            rows = known[known["metric"].isin(metrics)]
            if len(rows):
                self._contrast_table(f"{name}_{family}", rows, steps, caption)
        for __, row in sentences.leading(tests).iterrows():
            own = known[(known["contrast"] == row["contrast"]) & (known["metric"] == row["metric"])]
            own = own[own["pair"] != "pooled"]
            stated = row["metric"] == "passed" or row["verdict"] in (*stats.FINDINGS, "built in")
            if stated and row["pair"] != "interaction":
                pairs = list(zip(own["treatment"], own["control"], strict=True))
                tasks = stats.task_differences(steps, pairs, row["metric"])
                outcome = wording.HEADINGS.get(row["metric"], row["metric"]).lower()
                title = f"{_(row['contrast'])}, {wording.heading(row['metric'])}"
                self.evidence(f"{row['contrast']}, {outcome}", tasks, title=title)

    def exclusions(self, test: Callable[[Dataset], pd.DataFrame]) -> None:
        """Each confirmatory result of `test` beside what it would be if nothing were excluded."""
        if self.data.excluded.empty:
            return
        whole = self.data.with_excluded()
        variants = {"with exclusions": test(self.data), "without exclusions": test(whole)}
        rows = pd.concat(variants, names=["variant"]).reset_index("variant")
        rows = rows.query("kind == 'contrast' and status == 'confirmatory' and tasks > 0")
        rows = rows[rows["metric"].isin([m for metrics, __ in _TABLES.values() for m in metrics])]
        if rows.empty:
            return
        left_out = stats.question_steps(self.data.excluded, whole.design, rows["question"].iloc[0])
        if _of_arms(left_out, rows).empty:
            self.note(_("No exclusion touches the confirmatory contrasts of this question."))
            return
        rows = rows.sort_index(kind="stable").reset_index(drop=True)
        verdicts = rows.groupby(["contrast", "metric"])["verdict"]
        changed = (verdicts.nunique() > 1) | (verdicts.size() == 1)
        caption = _(
            "Without the exclusions, {changed} of {total} confirmatory verdicts change",
            changed=self.number("verdicts changed by exclusions", changed.sum()),
            total=len(changed),
        )
        steps = stats.question_steps(self.data.steps, self.data.design, rows["question"].iloc[0])
        rows["applied"] = rows["variant"] == "with exclusions"
        self._contrast_table("exclusions", rows, steps, caption)

    def companions(self, name: str) -> list[Dataset]:
        """A finished bundled dataset to set beside the whole open model. Other data get none."""
        wanted = bundle.is_open_model(self.data.path) and not self.data.slice
        return [parameters.load(bundle.data(name), {})] if wanted and bundle.finished(name) else []

    def tests_of(self, question: str) -> pd.DataFrame:
        """The contrast table that a question's chapter saved in `out`, so that edits carry over.

        If it has saved none from these steps, the planned tests are run, and a note says so.
        """
        data, folder = self.data, (self._out or Path()) / question
        ours = selection(data)
        saved = self._out and (folder / "contrasts.csv").exists()
        if saved and read_ledger(folder).get("selection", ours) == ours:
            empty = stats.contrast_table(data.steps[:0], data.design, "")
            return frames.read_csv(folder / "contrasts.csv", empty.dtypes)
        self.note(
            f"{self.text(question.upper())} has saved no results here: its planned tests apply."
        )
        return stats.contrast_table(data.steps, data.design, question, self.seed)

    def _contrast_table(
        self, name: str, rows: pd.DataFrame, steps: pd.DataFrame, caption: str
    ) -> None:
        def mean(row: pd.Series, side: str) -> str:
            fmt = wording.percent if row["rate"] else wording.amount
            return fmt(row[f"{side}_mean"])

        shown = rows.assign(
            label=rows["contrast"].where(rows["kind"] == "contrast", rows["pair"].map(self.label)),
            outcome=rows["metric"].str.replace("_", " "),
            treated=rows.apply(mean, axis="columns", side="treatment"),
            untreated=rows.apply(mean, axis="columns", side="control"),
            effect=rows.apply(sentences.estimate, axis="columns", unit=False),
            wording=rows.apply(sentences.verdict, axis="columns"),
        )
        columns = {"label": "Contrast", "outcome": "Outcome", "tasks": "Tasks"}
        columns |= {"treated": "Treated", "untreated": "Control", "effect": "Effect"}
        columns |= {"verdict_p": "p", "firm_p": "p to be firm", "wording": "Verdict"}
        if "variant" in rows:
            columns = {"label": "Contrast", "outcome": "Outcome", "applied": "Exclusions"} | columns
            del columns["treated"], columns["untreated"], columns["firm_p"]
        if rows["metric"].nunique() == 1:
            del columns["outcome"]
        steps = _of_arms(steps, rows)
        limits = sentences.cost_limits(steps, str(rows["metric"].unique()))
        method = f"{sentences.methods(rows)} {limits}"
        self.table(name, shown, caption, columns=columns, steps=steps, method=method)


def _of_arms(steps: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    arms = ", ".join([*rows["treatment"], *rows["control"]]).split(", ")
    return steps[steps["workflow"].isin(arms)]


def _side_by_side(
    tables: list[tuple[Dataset, pd.DataFrame]], metrics: list[str]
) -> tuple[pd.DataFrame, str, str]:
    """The rows of all with their `agent`, where each comes from, and the limits of its costs."""
    shown, sources, limits = [], [], ""
    question = tables[0][1]["question"].iloc[0]
    for data, rows in tables:
        steps = _of_arms(stats.question_steps(data.steps, data.design, question), rows)
        shown.append(rows[rows["metric"].isin(metrics)].assign(agent=steps["model"].iloc[0]))
        sources.append(wording.provenance(data, steps))
        if said := sentences.cost_limits(steps, str(metrics)):
            limits += f"{data.name}: {said} "
    return pd.concat(shown, ignore_index=True), " ".join(sources), limits
