"""Small traces written by their verdicts, for the tests of the statistics."""

import json
import tempfile
import warnings
from pathlib import Path

import toolstudy
from toolstudy.problems import DataWarning

_MARKS = {"1": {"passed": True}, "0": {"passed": False}, "x": {"stop": "outage"}, "?": {}}


def arm(workflow, tasks, along="trial", **fields):
    """Records from marks: "11 0x" is two tasks of two trials, or of two steps if `along="step"`.

    1 passes, 0 fails, x is an outage, ? has no verdict. A list gives a field task by task.
    """
    return [
        {"model": "m", "workflow": workflow, "scenario": "s", "task": f"t{task:02}", along: index}
        | _MARKS[mark]
        | {key: value[task] if isinstance(value, list) else value for key, value in fields.items()}
        for task, marks in enumerate(tasks.split())
        for index, mark in enumerate(marks, 1)
    ]


def turns(statuses):
    """One turn whose calls are ok (.), rejected (r), blocked (b) or unknown (u), all different."""
    names = {".": "ok", "r": "rejected", "b": "blocked", "u": "unknown"}
    calls = [
        {"tool": "edit", "arguments": {"n": n}, "status": names[mark]}
        for n, mark in enumerate(statuses)
    ]
    return [{"calls": calls}]


def write(folder, *arms):
    path = Path(folder) / "traces.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for records in arms for record in records))
    return path


def load(*arms):
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=DataWarning),
    ):
        return toolstudy.load(write(folder, *arms), cache=False)


def steps(*arms):
    return load(*arms).steps
