"""The contrast section that every chapter shares: forest plot, table, sentences and evidence.

contrasts = Contrasts.planned(chapter, "ff3")
contrasts.passes()
contrasts.errors()
contrasts.costs()
contrasts.conclude()
"""

from collections.abc import Sequence
from typing import Self

import pandas as pd

from toolstudy import plots, sentences, stats
from toolstudy.chapter import Chapter
from toolstudy.sentences import METRICS, names

PASS_METHOD = (
    "Treatment minus control, paired by task; sign-flip test; 95% t interval, widened to the "
    "share of tasks that so few could miss"
)
ERROR_METHOD = "Treatment minus control, paired by task; sign-flip test; 95% t interval"
COST_METHOD = (
    "Treatment over control: geometric mean of the task ratios with its 95% t interval, failed "
    "steps included; a difference where a task's mean is zero"
)
_MEANS = {"treatment_mean": "Treated", "control_mean": "Control"}
_P = {"p": "p", "p_holm": "Holm p"}
_TEST = {"tally": "W/T/L", **_P, "min_p": "Min. p", "wording": "Verdict"}
_IN_FULL = 3


class Contrasts:
    """The results of some contrasts, ready to be shown in a chapter.

    `table` is from `stats.contrast_table`, `stats.interaction_table` or `stats.compare`, and
    `name` starts the names of the files. `steps` and `workflows` are narrowed to the contrasts
    that have data, if any has, for the descriptive figures around them.
    """

    def __init__(self, chapter: Chapter, name: str, table: pd.DataFrame, steps: pd.DataFrame):
        self.chapter, self.name, self.table = chapter, name, table
        self.known = table[table["tasks"] > 0]
        arms = ", ".join([*self.known["treatment"], *self.known["control"]])
        present = sorted(steps["workflow"].unique())
        self.workflows = [arm for arm in present if f", {arm}, " in f", {arms}, "] or present
        self.steps = steps[steps["workflow"].isin(self.workflows)]

    @classmethod
    def planned(cls, chapter: Chapter, question: str, name: str = "contrasts") -> Self:
        """The contrasts that the dataset's design plans for a question. Says what they lack."""
        steps, design = chapter.data.steps, chapter.data.design
        table = stats.contrast_table(steps, design, question, chapter.seed)
        section = cls(chapter, name, table, stats.question_steps(steps, design, question))
        section._introduce(question)
        return section

    def only(self, name: str, contrasts: Sequence[str]) -> Self:
        """Some of the contrasts as a section of their own. Their Holm adjustment is kept."""
        rows = self.table[self.table["contrast"].isin(contrasts)]
        return type(self)(self.chapter, name, rows, self.steps)

    def rows(self, *metrics: str, kind: str = "contrast") -> pd.DataFrame:
        """The rows that have data: of the contrasts, or with `kind="pair"` of their pairs."""
        return self.known[self.known["metric"].isin(metrics) & (self.known["kind"] == kind)]

    def passes(self, margin: float | None = None) -> None:
        """Differences in pass rate, pair by pair. `margin` is a tolerated loss, such as 0.1."""
        if not self._measured(["passed"]):
            return
        caption = "Difference in pass rate"
        self._forest("pass", ["passed"], caption, PASS_METHOD, margin and -margin)
        rows = self.known[self.known["metric"] == "passed"]
        columns = {**_MEANS, "estimate": "Difference (pp)", **_TEST}
        self._table("pass", rows, f"{caption}, with tasks won, tied and lost", PASS_METHOD, columns)
        self._say(["passed"], margin)

    def errors(self) -> None:
        """Differences in errors (rejected calls and unknown tools), and in blocked calls."""
        if not (metrics := self._measured(["errors", "blocked"])):
            return
        occurred = [m for m in metrics if (self.rows(m)["verdict"] != "no events").any()]
        if occurred:
            self._forest("errors", occurred, "Difference in failed calls per step", ERROR_METHOD)
        for metric in occurred:
            caption = (
                f"Difference in {METRICS[metric]}. W/T/L counts the tasks on which the treatment "
                "has more, as many and fewer"
            )
            columns = {**_MEANS, "estimate": "Difference", **_TEST}
            self._table(metric, self.rows(metric), caption, ERROR_METHOD, columns)
        self._say(occurred or metrics[:1])

    def costs(self) -> None:
        """Ratios of tokens, calls and time, with the difference in pass rate beside them."""
        if not (metrics := self._measured(["tokens", "calls", "seconds"])):
            return
        method = f"{COST_METHOD}. {sentences.cost_limits(self.steps)}"
        self._forest("cost", metrics, "Cost per step, treatment over control", method)
        passing = self.rows("passed").set_index("contrast")["difference"]
        rows = self.rows(*metrics, "turns")
        rows = rows.assign(pass_difference=rows["contrast"].map(passing).astype(float))
        columns = {"metric": "Cost", "estimate": "Ratio", "total_ratio": "Of totals", **_P}
        caption = "Cost ratios. Giving up is cheap, so the pass difference stands beside them"
        columns |= {"wording": "Verdict", "pass_difference": "Pass (pp)"}
        self._table("cost", rows, caption, method, columns)
        self._say(metrics)
        if limits := sentences.cost_limits(self.steps):
            self.chapter.say(limits)

    def overview(self, caption: str) -> None:
        """Every outcome in one table, for contrasts that do not merit a figure each."""
        rows = self.rows("passed", "errors", "tokens", "calls", "seconds")
        columns = {"metric": "Outcome", "estimate": "Estimate", "p": "p", "wording": "Verdict"}
        self._table("all", rows, caption, f"Pass rates in pp. {COST_METHOD}", columns)
        self.conclude()

    def conclude(self) -> None:
        """The answer in brief: every outcome of the leading contrasts, by verdict."""
        rows = self.rows("passed", "errors", "tokens", "calls", "seconds")
        if rows.empty:
            self.chapter.missing("No contrast has data, so this dataset leaves the question open.")
            return
        parts = [
            f"{self._title(own.iloc[0])}\n\n"
            + sentences.by_verdict(own, own["metric"].map(METRICS), all_sizes=True)
            for _, own in rows[self._leading(rows)].groupby("contrast", sort=False)
        ]
        passing = self.rows("passed").query("pair != 'interaction'")
        lowest = passing[["treatment_mean", "control_mean"]].min(axis=None)
        if lowest >= sentences.NEAR_CEILING and not passing["verdict"].isin(stats.FINDINGS).any():
            share = sentences.percent(lowest) + " or more" * bool(lowest < 1)
            parts.append(
                f"Both sides of every contrast pass {share}. At this ceiling the tasks do not rank "
                "the workflows by accuracy, which leaves errors and costs to tell them apart."
            )
        self.chapter.say("\n\n".join(parts))

    def _introduce(self, question: str) -> None:
        """The planned contrasts, and which of them the data cannot, or can only partly, test."""
        chapter, design = self.chapter, self.chapter.data.design
        planned = design.contrasts_for(question)
        if self.known.empty:
            wanted = sorted(
                {arm for contrast in planned for pair in contrast.pairs for arm in pair}
            )
            need = f"Its contrasts pair the workflows {names(wanted)} on shared tasks"
            chapter.missing(
                "These data hold no planned comparison for this question. "
                f"{need if planned else 'The design names none'}. Workflows in the question's "
                f"scenarios: {names(self.workflows)}. Contrasts are declared under `[design]` in "
                "dataset.toml."
            )
            return
        tasks = self.table.groupby("contrast")["tasks"].max()
        rows = [
            (c.name, [f"{a} − {b}" for a, b in c.pairs], c.differs, c.status, tasks[c.name])
            for c in planned
        ]
        frame = pd.DataFrame(rows, columns=["Contrast", "Pairs", "Differs in", "Status", "Tasks"])
        caption = "The planned contrasts. Several pairs are averaged within each task"
        chapter.table(f"{self.name}_plan", frame, caption, steps=self.steps)
        heads = self.table[self.table["kind"] == "contrast"]
        best = heads.loc[heads.groupby("contrast", sort=False)["tasks"].idxmax()]
        gaps = [
            f"- {chapter.text(row['contrast'])}: {chapter.text('; '.join(filter(None, lacks)))}."
            for _, row in best.iterrows()
            if any(lacks := [row["note"], row["dropped"] and f"leaves out {row['dropped']}"])
        ]
        if gaps:
            chapter.missing(
                "\n".join(["A contrast uses only what all its workflows ran.\n", *gaps])
            )

    def _measured(self, metrics: list[str]) -> list[str]:
        """Those of the metrics that some contrast has. Says which are lacking."""
        found = [metric for metric in metrics if len(self.rows(metric))]
        if lacking := [METRICS[metric] for metric in metrics if metric not in found]:
            notes = self.table.loc[self.table["metric"].isin(metrics), "note"]
            mixed = notes[notes.str.startswith("token counts")].unique()
            why = f": {mixed[0]}" if len(mixed) else ""
            self.chapter.missing(f"No contrast has paired values of {', '.join(lacking)}{why}.")
        return found

    def _forest(
        self, stem: str, metrics: list[str], caption: str, method: str, margin: float | None = None
    ) -> None:
        rows = self.known[self.known["metric"].isin(metrics)]
        rows = rows.assign(label=_labels(rows), pooled=rows["kind"] == "contrast")
        # Panels share their rows, also where one metric lacks a contrast.
        layout = rows[["contrast", "pair", "label", "pooled", "status"]].drop_duplicates()
        fig, _ = plots.figure(rows=len(layout), panels=len(metrics), sharey=True)
        for ax, metric in zip(fig.axes, metrics, strict=True):
            own = rows[rows["metric"] == metric]
            panel, title = layout.merge(own, how="left"), METRICS[metric].capitalize()
            if own["ratio"].notna().all():
                value, limit, scale, xlabel = "ratio", "ratio", "log", f"{metric.title()} (ratio)"
            elif metric == "passed":
                value, limit, scale, xlabel = "difference", "ci", "points", "Difference (pp)"
            else:
                value, limit, scale, xlabel = "difference", "ci", "linear", f"{title}\n(difference)"
            plots.forest(
                ax, panel, "label", value, low=f"{limit}_low", high=f"{limit}_high", xlabel=xlabel,
                scale=scale, pooled="pooled", margin=margin,  # type: ignore[arg-type]
                colour="status" if layout["status"].nunique() > 1 else None,
            )  # fmt: skip
        if not layout["pooled"].all():
            caption += ". A diamond is a contrast, and the dots below it are its pairs"
        name = f"{self.name}_{stem}_forest"
        self.chapter.figure(name, fig, rows, caption, steps=self.steps, method=method)

    def _table(
        self, stem: str, rows: pd.DataFrame, caption: str, method: str, columns: dict[str, str]
    ) -> None:
        first = rows["contrast"].mask(rows["contrast"].duplicated(), "")
        shown = rows.assign(
            label=first.where(rows["kind"] == "contrast", rows["pair"]),
            estimate=rows.apply(sentences.estimate, axis="columns", unit=False),
            tally=[f"{w}/{t}/{n}" for w, t, n in rows[["wins", "ties", "losses"]].to_numpy()],
            wording=rows.apply(sentences.verdict, axis="columns").str.replace(" on average", ""),
        )
        mean = sentences.percent if stem == "pass" else sentences.amount
        formats = {
            **dict.fromkeys(["treatment_mean", "control_mean"], mean),
            **dict.fromkeys(["p", "p_holm", "min_p"], sentences.p_value),
            **{"total_ratio": "×{:.2f}".format, "pass_difference": sentences.points},
        }
        columns = {"label": "Contrast", **columns}
        self.chapter.table(
            f"{self.name}_{stem}", shown, caption,
            steps=self.steps, method=method, formats=formats, columns=columns,
        )  # fmt: skip

    def _say(self, metrics: list[str], margin: float | None = None) -> None:
        """The leading contrasts in full, each with its tasks as evidence, and the rest in brief."""
        chapter, rows = self.chapter, self.rows(*metrics)
        for _, row in rows.iterrows():
            *values, fmt = sentences.effect(row)
            for part, value in zip(("", " low", " high"), values, strict=True):
                chapter.number(f"{row['contrast']} {row['metric']}{part}", value, fmt)
            chapter.number(f"{row['contrast']} {row['metric']} p", row["p"], sentences.p_value)
            if pd.notna(holm := row["p_holm"]):
                chapter.number(f"{row['contrast']} {row['metric']} holm", holm, sentences.p_value)
        leading = self._leading(rows)
        for contrast, own in rows[leading].groupby("contrast", sort=False):
            first = own.iloc[0]
            results = [f"- {sentences.result(row)}" for _, row in own.iterrows()]
            if margin:
                results.append(f"- {sentences.against_margin(first, margin)}")
            chapter.say("\n".join([self._title(first), "", *results]))
            if pairs := self._pairs(first):
                tasks = stats.task_differences(self.steps, pairs, first["metric"])
                arms = [arm for pair in pairs for arm in pair]
                chapter.evidence(f"{contrast}, {METRICS[first['metric']]}", tasks, arms)
        for metric, own in rows[~leading].groupby("metric", sort=False):
            brief = sentences.by_verdict(own, map(chapter.text, own["contrast"]))
            title = f"**The other contrasts** ({METRICS[metric]}; not adjusted for multiplicity)."
            chapter.say(f"{title}\n\n{brief}")

    def _pairs(self, row: pd.Series) -> list[tuple[str, str]]:
        """The pairs that a contrast averages. An interaction has none: it subtracts them."""
        if row["pair"] == "interaction":
            return []
        pairs = self.rows(row["metric"], kind="pair")
        pairs = pairs[pairs["contrast"] == row["contrast"]]
        own = list(zip(pairs["treatment"], pairs["control"], strict=True))
        return own or [(row["treatment"], row["control"])]

    def _leading(self, rows: pd.DataFrame) -> pd.Series:
        """Which rows are stated in full: all of a few, else those fixed beforehand as tests."""
        tested = rows["status"].isin(["confirmatory", "non-inferiority"])
        return tested | (rows["contrast"].nunique() <= _IN_FULL or not tested.any())

    def _title(self, row: pd.Series) -> str:
        name, treatment, control = map(Chapter.text, row[["contrast", "treatment", "control"]])
        sides = f"{treatment} against {control}"
        if row["pair"] == "interaction":
            pairs = self.rows(row["metric"], kind="pair")
            own = pairs.loc[pairs["contrast"] == row["contrast"], "pair"]
            sides = " against ".join(map(Chapter.text, own))
        return f"**{name}** ({sides}; {row['status']})."


def _labels(rows: pd.DataFrame) -> pd.Series:
    """A contrast's name, followed by its pair if it has just one and there is room."""
    both = rows["contrast"] + " (" + rows["pair"] + ")"
    single = ~rows["pair"].isin(["pooled", "interaction"]) & (rows["contrast"] != rows["pair"])
    names = both.where(single & (both.str.len() <= 40), rows["contrast"])
    return names.where(rows["kind"] == "contrast", rows["pair"])
