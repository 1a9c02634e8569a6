"""From flattened records to the steps, calls and turns tables.

Values are summed by step in numpy, where an unknown value is NaN and makes its sum unknown too.
docs/tables.md defines every column.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolstudy.columns import Columns, Groups, Numbers, counts, first_known, numbers, reals, texts
from toolstudy.flatten import Flat

TABLES = ("steps", "calls", "turns")


def tabulate(flats: Sequence[Flat], first_row: int) -> dict[str, pa.Table]:
    """The three tables for the steps of `flats`, whose rows are numbered from `first_row`."""
    steps, calls, turns = (pa.Table.from_batches([flat[name] for flat in flats]) for name in TABLES)
    turns_of = Groups(np.nan_to_num(numbers(steps["listed_turns"])))
    calls_of_turn = Groups(numbers(turns["calls"]))
    calls_of = Groups(turns_of.sum(calls_of_turn.sizes))
    offered = _tools_offered(numbers(turns["tools_offered"]), turns_of)

    step_rows = {
        **_span(steps, "model", "relative_success"),
        **_tokens(steps, turns, turns_of),
        **_call_counts(steps, calls, calls_of),
        **_span(steps, "response_errors", "evidence_call"),
        **_times(steps, turns, calls, turns_of, calls_of),
        **_tool_counts(offered, turns_of),
        **_span(steps, "prompt", "others"),
    }
    call_rows = {
        "row": calls_of.owner + first_row,
        "turn": turns_of.number[calls_of_turn.owner],
        "call": calls_of.number,
        **_span(calls, "tool", "seconds"),
    }
    turn_rows = {
        "row": turns_of.owner + first_row,
        "turn": turns_of.number,
        **_span(turns, "prompt_tokens", "seconds"),
        "tools_offered": counts(offered),
        "calls": calls_of_turn.sizes,
    }
    return dict(zip(TABLES, map(pa.table, (step_rows, call_rows, turn_rows)), strict=True))


def _span(table: pa.Table, first: str, last: str) -> Columns:
    """The columns from `first` to `last`, as they are."""
    names = table.column_names
    return {name: table[name] for name in names[names.index(first) : names.index(last) + 1]}


def _tokens(steps: pa.Table, turns: pa.Table, turns_of: Groups) -> Columns:
    """Sums over the turns where every turn has a count, else the step's own totals."""
    totals = {}
    for name in ("prompt_tokens", "output_tokens", "thinking_tokens", "cached_tokens"):
        by_turn = numbers(turns[name])
        totals[name] = first_known(turns_of.reduce(np.add, by_turn), numbers(steps[name]))
        if name in ("thinking_tokens", "cached_tokens"):
            # Providers leave these two out of the turns that have none.
            some = turns_of.sum(~np.isnan(by_turn)) > 0
            partial = np.where(some, turns_of.sum(np.nan_to_num(by_turn)), np.nan)
            totals[name] = first_known(totals[name], partial)
    context = numbers(turns["prompt_tokens"])
    return {
        **{name: counts(total) for name, total in totals.items()},
        "tokens": counts(totals["prompt_tokens"] + totals["output_tokens"]),
        "token_source": steps["token_source"],
        "peak_context": counts(turns_of.reduce(np.maximum, context)),
        "mean_context": reals(turns_of.reduce(np.add, context) / turns_of.sizes),
    }


def _call_counts(steps: pa.Table, calls: pa.Table, calls_of: Groups) -> Columns:
    turns = numbers(steps["listed_turns"])
    # 1 where the calls are listed, and NaN where a count of them would be a guess.
    listed: Numbers = np.where(np.isnan(turns), np.nan, 1.0)

    def count(column: str, *values: str) -> pa.Array:
        matches = pc.is_in(calls[column], texts(values))
        return counts(calls_of.sum(numbers(matches)) * listed)

    return {
        "turns": counts(first_known(turns, numbers(steps["turn_count"]))),
        "calls": counts(first_known(listed * calls_of.sizes, numbers(steps["call_count"]))),
        "failed_calls": count("status", "blocked", "rejected", "unknown"),
        "blocked_calls": count("status", "blocked"),
        "rejected_calls": count("status", "rejected"),
        "unknown_calls": count("status", "unknown"),
        "inner_calls": counts(calls_of.sum(numbers(calls["inner"])) * listed),
        "planning_errors": count("error_class", "planning"),
        "execution_errors": count("error_class", "execution"),
    }


def _times(
    steps: pa.Table, turns: pa.Table, calls: pa.Table, turns_of: Groups, calls_of: Groups
) -> Columns:
    total = numbers(steps["seconds"])
    inference = turns_of.reduce(np.add, numbers(turns["seconds"]))
    tools = calls_of.reduce(np.add, numbers(calls["seconds"]))
    # No calls take no time, but only a source that times its turns can be said to know that.
    tools[(calls_of.sizes == 0) & ~np.isnan(inference)] = 0
    return {
        "seconds": reals(total),
        "inference_seconds": reals(inference),
        "tool_seconds": reals(tools),
        "overhead_seconds": reals(total - inference - tools),
    }


def _tools_offered(stated: Numbers, turns_of: Groups) -> Numbers:
    """A list of tools holds until the next one, within its step."""
    sets_list = ~np.isnan(stated) | (turns_of.number == 1)
    return stated[np.maximum.accumulate(np.arange(len(stated)) * sets_list)]


def _tool_counts(offered: Numbers, turns_of: Groups) -> Columns:
    return {
        "tools_initial": counts(turns_of.reduce(np.add, np.where(turns_of.number > 1, 0, offered))),
        "tools_mean": reals(turns_of.reduce(np.add, offered) / turns_of.sizes),
        "tools_peak": counts(turns_of.reduce(np.maximum, offered)),
    }
