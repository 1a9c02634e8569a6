"""From a batch of scored steps to rows of the steps, calls and turns tables.

Each field is taken out for the whole batch at once and summed by step in numpy, where an unknown
value is NaN and makes its sum unknown too. docs/tables.md defines every column.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolstudy.columns import (
    Groups,
    Numbers,
    counts,
    first_known,
    json_texts,
    labels,
    numbers,
    reals,
    texts,
)
from toolstudy.error_classes import (
    ABORT_TOOL,
    NO_ERROR,
    Error,
    Patterns,
    call_error,
    complete_calls,
    failure,
)
from toolstudy.scoring import Score
from toolstudy.trace import Call, Step, Turn

Columns = dict[str, Any]


class Entry(NamedTuple):
    """A step with its score and its source: `record` counts a file's records from 0."""

    step: Step
    score: Score
    file: str
    place: str | int
    record: int


def tabulate(
    entries: Sequence[Entry], first_row: int, patterns: Patterns, text: bool
) -> dict[str, pa.Table]:
    """The three tables for `entries`, whose rows are numbered from `first_row`."""
    steps = [entry.step for entry in entries]
    turns = [turn for step in steps for turn in step.turns or ()]
    calls = [call for turn in turns for call in turn.calls]
    # Most calls are plainly fine, and one look at each sets them aside.
    doubtful = {
        index: call
        for index, call in enumerate(calls)
        if call.status != "ok" or call.tool == ABORT_TOOL or type(call.arguments) is str
    }
    complete_calls(doubtful.values(), patterns)
    turns_of = Groups([len(step.turns or ()) for step in steps])
    calls_of_turn = Groups([len(turn.calls) for turn in turns])
    calls_of = Groups(turns_of.sum(calls_of_turn.sizes))

    turn_rows = {
        "row": turns_of.owner + first_row,
        "turn": turns_of.number,
        "prompt_tokens": counts([turn.prompt_tokens for turn in turns]),
        "output_tokens": counts([turn.output_tokens for turn in turns]),
        "thinking_tokens": counts([turn.thinking_tokens for turn in turns]),
        "cached_tokens": counts([turn.cached_tokens for turn in turns]),
        "seconds": reals([turn.seconds for turn in turns]),
        "tools_offered": _tools_offered(turns, turns_of),
        "calls": calls_of_turn.sizes,
    }
    errors = {i: error for i, call in doubtful.items() if (error := call_error(call)).kind}
    call_rows = {
        "row": calls_of.owner + first_row,
        "turn": turns_of.number[calls_of_turn.owner],
        "call": calls_of.number,
        **_call_columns(calls, errors, text),
    }
    step_rows = {
        **_stated(steps),
        **_scores([entry.score for entry in entries]),
        **_tokens(steps, turn_rows, turns_of),
        **_call_counts(steps, calls, call_rows, turns_of, calls_of),
        **_failures(entries, errors, calls_of),
        **_times(steps, turn_rows, call_rows, turns_of, calls_of),
        **_tool_counts(numbers(turn_rows["tools_offered"]), turns_of),
        "prompt": texts([step.prompt if text else None for step in steps]),
        "answer": texts([step.answer if text else None for step in steps]),
        **_sources(entries),
    }
    return {
        "steps": pa.table(step_rows),
        "calls": pa.table(call_rows),
        "turns": pa.table(turn_rows),
    }


def _stated(steps: list[Step]) -> Columns:
    return {
        "model": labels([step.model for step in steps]),
        "workflow": labels([step.workflow for step in steps]),
        "scenario": labels([step.scenario for step in steps]),
        "task": labels([step.task for step in steps]),
        "step": counts([step.step for step in steps]),
        "trial": counts([step.trial for step in steps]),
        "block": labels([step.block for step in steps]),
        "player": labels([step.player for step in steps]),
        "stop": texts([step.stop for step in steps]),
        "outage": pa.array([step.stop == "outage" for step in steps], pa.bool_()),
        "stated_passed": pa.array([step.passed for step in steps], pa.bool_()),
    }


def _scores(scores: list[Score]) -> Columns:
    types = (pa.bool_(), pa.int64(), pa.bool_(), pa.int64(), pa.float64())
    return {
        name: pa.array([score[index] for score in scores], types[index])
        for index, name in enumerate(Score._fields)
    }


def _tokens(steps: list[Step], turn_rows: Columns, turns_of: Groups) -> Columns:
    """Sums over the turns where every turn has a count, else the step's own totals."""
    totals = {}
    for name in ("prompt_tokens", "output_tokens", "thinking_tokens", "cached_tokens"):
        by_turn = numbers(turn_rows[name])
        stated = numbers(counts([getattr(step, name) for step in steps]))
        totals[name] = first_known(turns_of.reduce(np.add, by_turn), stated)
        if name in ("thinking_tokens", "cached_tokens"):
            # Providers leave these two out of the turns that have none.
            some = turns_of.sum(~np.isnan(by_turn)) > 0
            partial = np.where(some, turns_of.sum(np.nan_to_num(by_turn)), np.nan)
            totals[name] = first_known(totals[name], partial)
    context = numbers(turn_rows["prompt_tokens"])
    return {
        **{name: counts(total) for name, total in totals.items()},
        "tokens": counts(totals["prompt_tokens"] + totals["output_tokens"]),
        "token_source": texts([step.token_source for step in steps]),
        "peak_context": counts(turns_of.reduce(np.maximum, context)),
        "mean_context": reals(turns_of.reduce(np.add, context) / turns_of.sizes),
    }


def _call_columns(calls: list[Call], errors: dict[int, Error], text: bool) -> Columns:
    # An index into the list of errors for each call, and null for the many that have none.
    which = np.full(len(calls), np.nan)
    which[list(errors)] = range(len(errors))
    arguments = results = pa.nulls(len(calls), pa.large_string())
    if text:
        arguments = json_texts([call.arguments for call in calls])
        results = json_texts([call.result for call in calls])
    return {
        "tool": texts([call.tool for call in calls]),
        "arguments": arguments,
        "result": results,
        "status": texts([call.status for call in calls]),
        "error_class": texts([error.kind for error in errors.values()]).take(counts(which)),
        "error_subtype": texts([error.subtype for error in errors.values()]).take(counts(which)),
        "seconds": reals([call.seconds for call in calls]),
    }


def _call_counts(
    steps: list[Step], calls: list[Call], call_rows: Columns, turns_of: Groups, calls_of: Groups
) -> Columns:
    # 1 where the calls are listed, and NaN where a count of them would be a guess.
    listed = np.array([np.nan if step.turns is None else 1.0 for step in steps])

    def count(column: str, *values: str) -> pa.Array:
        matches = pc.is_in(call_rows[column], texts(values))
        return counts(calls_of.sum(numbers(matches)) * listed)

    stated_turns = numbers(counts([step.turn_count for step in steps]))
    stated_calls = numbers(counts([step.call_count for step in steps]))
    inner = np.array([len(call.children) if call.children else 0 for call in calls])
    return {
        "turns": counts(first_known(turns_of.sizes * listed, stated_turns)),
        "calls": counts(first_known(calls_of.sizes * listed, stated_calls)),
        "failed_calls": count("status", "blocked", "rejected", "unknown"),
        "blocked_calls": count("status", "blocked"),
        "rejected_calls": count("status", "rejected"),
        "unknown_calls": count("status", "unknown"),
        "inner_calls": counts(calls_of.sum(inner) * listed),
        "planning_errors": count("error_class", "planning"),
        "execution_errors": count("error_class", "execution"),
    }


def _failures(entries: Sequence[Entry], errors: dict[int, Error], calls_of: Groups) -> Columns:
    by_step = defaultdict(list)
    owners, positions = (part[list(errors)].tolist() for part in (calls_of.owner, calls_of.number))
    for owner, number, error in zip(owners, positions, errors.values(), strict=True):
        if entries[owner].score.passed is False:
            by_step[owner].append(Error(error.kind, error.subtype, number))
    failures = [
        failure(entry.step, by_step[index]) if entry.score.passed is False else NO_ERROR
        for index, entry in enumerate(entries)
    ]
    responses = [
        None if entry.step.turns is None or entry.score.passed is None else int(kind == "response")
        for entry, (kind, _, _) in zip(entries, failures, strict=True)
    ]
    return {
        "response_errors": counts(responses),
        "failure_class": texts([error.kind for error in failures]),
        "failure_subtype": texts([error.subtype for error in failures]),
        "evidence_call": counts([error.call for error in failures]),
    }


def _times(
    steps: list[Step], turn_rows: Columns, call_rows: Columns, turns_of: Groups, calls_of: Groups
) -> Columns:
    total = numbers(reals([step.seconds for step in steps]))
    inference = turns_of.reduce(np.add, numbers(turn_rows["seconds"]))
    tools = calls_of.reduce(np.add, numbers(call_rows["seconds"]))
    # No calls take no time, but only a source that times its turns can be said to know that.
    tools[(calls_of.sizes == 0) & ~np.isnan(inference)] = 0
    return {
        "seconds": reals(total),
        "inference_seconds": reals(inference),
        "tool_seconds": reals(tools),
        "overhead_seconds": reals(total - inference - tools),
    }


def _tools_offered(turns: list[Turn], turns_of: Groups) -> pa.Array:
    """A list of tools holds until the next one, within its step."""
    stated = numbers(counts([None if turn.tools is None else len(turn.tools) for turn in turns]))
    sets_list = ~np.isnan(stated) | (turns_of.number == 1)
    return counts(stated[np.maximum.accumulate(np.arange(len(turns)) * sets_list)])


def _tool_counts(offered: Numbers, turns_of: Groups) -> Columns:
    return {
        "tools_initial": counts(turns_of.reduce(np.add, np.where(turns_of.number > 1, 0, offered))),
        "tools_mean": reals(turns_of.reduce(np.add, offered) / turns_of.sizes),
        "tools_peak": counts(turns_of.reduce(np.maximum, offered)),
    }


def _sources(entries: Sequence[Entry]) -> Columns:
    """Where each step came from, and its other fields as JSON, since their types are open."""
    others = [
        {f"score_{name}": value for name, value in (step.scores or {}).items()} | (step.extra or {})
        if step.scores or step.extra
        else None
        for step, *_ in entries
    ]
    places = [entry.place for entry in entries]
    return {
        "file": texts([entry.file for entry in entries]),
        "line": counts([place if isinstance(place, int) else None for place in places]),
        "place": texts([f"line {p}" if isinstance(p, int) else p for p in places]),
        "record": counts([entry.record for entry in entries]),
        "others": json_texts(others),
    }
