"""A project of two tiny notebooks and a few steps, to test the pipeline on."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from toolstudy.pipeline.plan import CHAPTERS

PARAMETERS = """data = None
out = None
model = None
workflows = None
scenarios = None
seed = 0
mapping = None
skip_bad = False"""
LABEL = "<script>document.title='x'</script>![i](i.png)[l](l.html)"
RESULTS = """
import sys
from matplotlib.figure import Figure
assert sys.executable == {python!r}
steps = chapter.data.steps
rates = steps.groupby("workflow", observed=True)["passed"].mean()
figure = Figure(figsize=(4, 2))
figure.subplots().bar(range(len(rates)), rates)
chapter.figure("rates", figure, rates.to_frame("rate"), "Pass rates")
chapter.table("tasks", steps[["task", "passed"]], "Tasks")
chapter.evidence("B-A", steps[["unit"]].drop_duplicates(), ["A", "B"])
chapter.say(f"Passed: {{chapter.number('rate', steps['passed'].mean(), '.0%')}}.")
chapter.say("Unescaped: " + steps["task"].max())
print(steps["task"].max())
""".format(python=sys.executable)  # noqa: UP032


@dataclass
class Project:
    root: Path

    @property
    def out(self):
        return self.root / "out"

    def create(self):
        (self.root / "raw {data}").mkdir()
        (self.root / "notebooks").mkdir()
        self.traces(passed=3)
        self.notebook("overview", RESULTS)
        self.notebook("ff2", "chapter.number('seed', chapter.seed)")
        return self

    def traces(self, passed):
        keys = [(workflow, task) for workflow in "AB" for task in ("1 & 2", LABEL)]
        steps = [
            {"workflow": workflow, "task": task, "model": "m", "passed": number < passed}
            for number, (workflow, task) in enumerate(keys)
        ]
        (self.root / "raw {data}/t.jsonl").write_text("".join(json.dumps(s) + "\n" for s in steps))

    def notebook(self, chapter, code):
        opening = (
            f"from toolstudy.chapter import Chapter\nchapter = Chapter.open({chapter!r}, globals())"
        )
        cells = [
            new_markdown_cell(f"# Title of {chapter}\n\n## A question\n\nSome *prose*."),
            new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
            new_code_cell(opening),
            new_code_cell(code),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        path = self.root / "notebooks" / f"{CHAPTERS[chapter][0]}.ipynb"
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
        return path

    def start(self, command, *options, python=(), env=None):
        paths = ["--data", "raw {data}", "--out", "out", "--notebooks", "notebooks"]
        return subprocess.Popen(
            [sys.executable, *python, "-m", "toolstudy", command, *paths, *options],
            cwd=self.root,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, command, *options, expect=0, **settings):
        process = self.start(command, *options, **settings)
        said = process.communicate()[0]
        assert process.returncode == expect, said
        assert "Traceback" not in said
        return said

    def files(self):
        paths = (path for path in self.out.rglob("*") if path.is_file())
        return {path.relative_to(self.out).as_posix(): path.read_bytes() for path in paths}
