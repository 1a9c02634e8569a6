"""Loading 20,000 steps with 200,000 calls, against json and pandas.json_normalize.

CPU time and peak growth of memory after the imports, best of three fresh processes. Linux only.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.bulk import measured, write_traces

USUAL = """
records = [json.loads(line) for line in open(sys.argv[1], encoding="utf-8")]
steps = pandas.json_normalize(records).drop(columns="turns")
calls = pandas.json_normalize(records, ["turns", "calls"], ["model", "workflow", "task", "trial"])
"""


def main():
    steps, repeats = (10_000, 1) if "--small" in sys.argv else (20_000, 3)

    def best(setup, work):
        runs = [measured(setup, work, path) for _ in range(repeats)]
        return map(min, zip(*runs, strict=True))

    with TemporaryDirectory() as folder:
        cache = os.environ["TOOLSTUDY_CACHE"] = str(Path(folder, "cache"))
        write_traces(Path(folder), steps)
        path = Path(folder, "w00.jsonl")
        ours = "from toolstudy import load"
        usual_time, usual_memory = best("import json, pandas", USUAL)
        cold_time, cold_memory = best(ours, "load(sys.argv[1], cache=False).calls")
        first_time, _ = best(
            f"{ours}; import shutil; shutil.rmtree({cache!r}, ignore_errors=True)",
            "load(sys.argv[1]).calls",
        )
        warm_time, _ = best(ours, "load(sys.argv[1]).calls")
    for name, usual, value, unit, target in [
        ("time", usual_time, cold_time, "{:.2f} s", "5×"),
        ("memory", usual_memory, cold_memory, "{:.0f} MB", "2×"),
        ("time with writing the cache", usual_time, first_time, "{:.2f} s", "none"),
        ("time from the cache", usual_time, warm_time, "{:.2f} s", "none"),
    ]:
        print(
            f"| Loading {steps:,} steps, {name} | {unit.format(usual)} | {unit.format(value)} "
            f"| {usual / value:.1f}× | {target} |"
        )


if __name__ == "__main__":
    main()
