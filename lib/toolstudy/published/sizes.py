"""What sample sizes fit the printed figures, and what sizes would settle a question.

The study prints no n. Assume that a rate is passes over steps, that calls are whole numbers over
the same steps, and that halves round up: then only some n fit. They are lower bounds, not
estimates, and the tests on them treat steps as independent, which flatters them.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from toolstudy.stats import ALPHA, holm, mcnemar_power, rate_interval, tasks_needed

_MOST_STEPS = 1_000


def _count(printed: int, scale: int, n: int) -> int | None:
    """The whole count c for which scale × c / n rounds to `printed`, if there is one."""
    count = (2 * printed * n + scale) // (2 * scale)
    near = (count, count - 1)
    return next((c for c in near if (2 * scale * c + n) // (2 * n) == printed), None)


def fitting(percent: int, calls: float | None = None) -> Iterator[tuple[int, int]]:
    """Each (passes, steps) that gives the printed rate and mean calls, smallest first."""
    for n in range(1, _MOST_STEPS + 1):
        passes = _count(percent, 100, n)
        if passes is not None and (calls is None or _count(round(calls * 10), 10, n) is not None):
            yield passes, n


def _fisher(*arms: tuple[int, int]) -> float:
    """Two-sided p of Fisher's exact test on two (passes, steps) counts."""
    from scipy.stats import fisher_exact

    return float(fisher_exact([[passes, n - passes] for passes, n in arms]).pvalue)


def smallest_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """For each row of the study's table, the smallest sample that fits it.

    Columns: bench, pass_percent, calls, n_from_rate, passes and n (from rate and calls), ci_low,
    ci_high (exact). For imperfect rows whose bench has a perfect one, also p (Fisher, against a
    perfect arm of equal n) and n_significant (the first fitting n with p < 0.05).
    """
    perfect = set(table.loc[table["pass_percent"] == 100, "bench"])
    rows = []
    for row in table.itertuples():
        passes, n = next(fitting(row.pass_percent, row.calls))
        low, high = rate_interval(passes, n)
        found = {"passes": passes, "n": n, "ci_low": low, "ci_high": high}
        found["n_from_rate"] = next(fitting(row.pass_percent))[1]
        if passes < n and row.bench in perfect:
            fits = fitting(row.pass_percent, row.calls)
            enough = (m for count, m in fits if _fisher((count, m), (m, m)) < ALPHA)
            found |= {"p": _fisher((passes, n), (n, n)), "n_significant": next(enough, np.nan)}
        rows.append(found)
    columns = ["n_from_rate", "passes", "n", "ci_low", "ci_high", "p", "n_significant"]
    return table[["bench", "pass_percent", "calls"]].join(pd.DataFrame(rows, table.index, columns))


def common_size(rows: pd.DataFrame) -> int:
    """The smallest number of steps that fits all these rows at once."""
    sizes = [{n for _, n in fitting(row.pass_percent, row.calls)} for row in rows.itertuples()]
    return min(set.intersection(*sizes))


def pairwise_tests(rows: pd.DataFrame) -> pd.DataFrame:
    """Fisher's test on every pair of rows, at their smallest sizes and at their common size.

    Columns: sizes, pairs, smallest_p, significant, significant_after_holm.
    """
    n = common_size(rows)
    cases = {
        "each row's smallest": smallest_sizes(rows)[["passes", "n"]].to_numpy().tolist(),
        f"{n} steps in every row": [(_count(rate, 100, n), n) for rate in rows["pass_percent"]],
    }
    results = []
    for name, counts in cases.items():
        p = np.array([_fisher(*pair) for pair in combinations(counts, 2)])
        results.append((name, len(p), p.min(), (p < ALPHA).sum(), (holm(p) < ALPHA).sum()))
    columns = ["sizes", "pairs", "smallest_p", "significant", "significant_after_holm"]
    return pd.DataFrame(results, columns=columns)


def fixed_workflow_power(table: pd.DataFrame) -> pd.DataFrame:
    """What the fixed-workflow experiment needs for 80% power, if its observed gain is the true one.

    Columns: assumption, unit, units (in the experiment), power (with them), units_needed,
    runs_needed (per arm).
    """
    arm = table["fixed_workflow"]
    runs, fixtures, repeats = arm["runs"], arm["fixtures"], arm["repeats"]
    gain = (arm["accomplished"] - table.loc["accomplished", "model_directed"]) / runs
    cases = [
        ("Independent runs, no losses", "run", gain, 0.0),
        ("Independent runs, 5% losses", "run", gain + 0.05, 0.05),
        ("Wins scattered over the fixtures", "fixture", 1 - (1 - gain) ** repeats, 0.0),
        ("Some fixtures always win, the rest tie", "fixture", gain, 0.0),
        ("Independent runs, a gain of only 10 points", "run", 0.1, 0.0),
    ]
    rows = []
    for assumption, unit, wins, losses in cases:
        units, needed = (runs if unit == "run" else fixtures), tasks_needed(wins, losses)
        power = mcnemar_power(units, wins, losses)
        rows.append((assumption, unit, units, power, needed, needed and needed * runs // units))
    columns = ["assumption", "unit", "units", "power", "units_needed", "runs_needed"]
    return pd.DataFrame(rows, columns=columns)
