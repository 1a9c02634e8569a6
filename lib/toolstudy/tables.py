"""From trace files to the steps, calls and turns tables. docs/explore.md defines each column.

`build` reads and scores records, `_flatten` copies their values into columns, and `_tabulate` sums
calls and turns by step. An unknown value is NaN there, and makes its sum unknown too.
"""

import re
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import lru_cache
from itertools import accumulate, islice, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from toolstudy import readers
from toolstudy.error_classes import FAILED, NO_ERROR, Error, call_error, failure
from toolstudy.problems import DataWarning, InputError, Place, locate, place_name
from toolstudy.scoring import Score, score
from toolstudy.settings.config import NOT_STATED, Config
from toolstudy.storage.batches import COUNT, FLAG, REAL, TEXT, Batch, Columns, join, pack, schema
from toolstudy.storage.pieces import Piece
from toolstudy.trace import Step

TOKENS = ["prompt_tokens", "output_tokens", "thinking_tokens", "cached_tokens"]

STEPS = schema(
    (TEXT, "model", "workflow", "scenario", "task"),
    (COUNT, "step", "trial"),
    (TEXT, "block", "player", "rig_version", "stop"),
    (FLAG, "outage", "stated_passed", "passed", "distance_capped"),
    (COUNT, "distance", "start_distance"),
    (REAL, "relative_success"),
    (COUNT, *TOKENS, "tokens", "total_tokens"),
    (TEXT, "token_source"),
    (COUNT, "first_context", "peak_context"),
    (REAL, "mean_context"),
    (COUNT, "turns", "calls", "failed_calls", "blocked_calls", "rejected_calls", "unknown_calls"),
    (COUNT, "inner_calls", "planning_errors", "execution_errors", "response_errors"),
    (TEXT, "failure_class", "failure_subtype"),
    (COUNT, "evidence_call"),
    (REAL, "seconds", "inference_seconds", "tool_seconds", "overhead_seconds", "tools_mean"),
    (COUNT, "tools_initial", "tools_peak"),
    (TEXT, "prompt", "answer", "file", "place"),
    (COUNT, "line", "record"),
    # For `load`, which settles verdicts, finds units, and gives each unknown field a column.
    (FLAG, "resultless"),
    (COUNT, "task_checksum"),
    (TEXT, "others"),
)
CALLS = schema(
    (COUNT, "row", "turn", "call"),
    (TEXT, "tool", "arguments", "result", "status", "error_class", "error_subtype"),
    (REAL, "seconds"),
    (COUNT, "prompt_tokens"),
)
TURNS = schema(
    (COUNT, "row", "turn", *TOKENS),
    (REAL, "seconds", "prompt_seconds", "output_seconds"),
    (COUNT, "tools_offered", "calls"),
    (TEXT, "user", "text"),
)
_TYPES = {column.name: column.type for table in (STEPS, CALLS, TURNS) for column in table}

# Records are flattened while they are still in the processor's cache. Summing has a fixed cost,
# so it waits for a batch of many such chunks.
_CHUNK_STEPS, _BATCH_CHUNKS = 200, 25
_JSON, _SORTED_JSON = msgspec.json.Encoder(), msgspec.json.Encoder(order="sorted")
Numbers = NDArray[Any]
# The steps, calls and turns of a chunk, before any sum.
_Flat = list[pa.RecordBatch]


class Options(NamedTuple):
    """How to read a dataset's files. `load` describes each."""

    config: Config
    skip_bad: bool
    normalizer: str
    text: bool


class _Entry(NamedTuple):
    """A step with its score, a checksum of what it asks, and its source."""

    step: Step
    score: Score
    task_checksum: int | None
    file: str
    place: Place
    record: int


def build(
    folder: Path, options: Options, names: Sequence[str], piece: Piece | None
) -> Iterator[Batch]:
    """The tables of some files, or of a piece of one. A batch at a time keeps memory small."""
    entries = (entry for name in names for entry in _entries(folder, name, options, piece))
    chunks = iter(lambda: list(islice(entries, _CHUNK_STEPS)), [])
    flats = (flat for chunk in chunks for flat in _flatten_storable(folder, options, chunk))
    batches = iter(lambda: list(islice(flats, _BATCH_CHUNKS)), [])
    return (_tabulate(batch, options.config.timed) for batch in batches)


def read_steps(
    folder: Path, name: str, config: Config, piece: Piece | None = None
) -> Iterator[tuple[Place, Step | InputError]]:
    """A file's records, with the labels that they lack filled in and all labels as text."""
    defaults = config.defaults
    model = label(defaults.model, NOT_STATED)
    workflow = label(defaults.workflow, re.sub(r"(?<=[^/])\.\w+(\.gz)?$", "", name, flags=re.I))
    scenario = label(defaults.scenario, "all")
    for place, step in readers.read(folder / name, config, piece):
        if isinstance(step, Step):
            step.model = label(step.model, model)
            step.workflow = label(step.workflow, workflow)
            step.scenario = label(step.scenario, scenario)
            step.task = label(step.task)
            step.block, step.player = label(step.block) or None, label(step.player) or None
            if defaults.token_source == "estimated":
                step.token_source = "estimated"
        yield place, step


@lru_cache(maxsize=4096, typed=True)
def label(value: str | int | None, default: str = "") -> str:
    """A label as text. Outer spaces and Unicode composition are invisible, so they never count."""
    return normalize("NFC", ("" if value is None else str(value)).strip() or default)


def in_order(labels: Iterable[str]) -> list[str]:
    """Sorted so that 2 comes before 10, and s2 before s10."""
    return sorted(labels, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def as_text(value: Any, sort: bool = False) -> str | None:
    """A value as the tables spell it. They `sort` the keys of arguments, but not of results."""
    if value is None or isinstance(value, str):
        return value
    return (_SORTED_JSON if sort else _JSON).encode(value).decode()


def _entries(folder: Path, name: str, options: Options, piece: Piece | None) -> Iterator[_Entry]:
    found, record = read_steps(folder, name, options.config, piece), -1
    for record, (place, step) in enumerate(found, piece.lines_before if piece else 0):
        if isinstance(step, InputError):
            _refuse(str(step), options)
            continue
        try:
            scored = score(step, options.normalizer)
        except InputError as error:
            _refuse(f"{locate(folder / name, place)}: {error}", options)
            continue
        asked = f"{step.prompt or ''}{step.reference_html or ''}".encode(errors="replace")
        step.initial_html = step.final_html = step.reference_html = None
        yield _Entry(step, scored, zlib.crc32(asked) if asked else None, name, place, record)
    if record < 0:
        warnings.warn(f"{name} holds no records.", DataWarning, stacklevel=1)


def _refuse(problem: str, options: Options) -> None:
    if not options.skip_bad:
        hint = "" if "--skip-bad" in problem else " --skip-bad skips such records."
        raise InputError(f"{problem.removesuffix('.')}.{hint}")
    warnings.warn(f"Skipped {problem}", DataWarning, stacklevel=1)


def _flatten_storable(folder: Path, options: Options, chunk: list[_Entry]) -> list[_Flat]:
    """Flatten a chunk. If no table can hold it, go through its records to find which to refuse."""
    try:
        return [_flatten(chunk, options.text)]
    except (OverflowError, RecursionError, UnicodeError, pa.ArrowInvalid):
        if len(chunk) > 1:
            return [flat for entry in chunk for flat in _flatten_storable(folder, options, [entry])]
    place = locate(folder / chunk[0].file, chunk[0].place)
    problem = "a number is too large, a value is nested too deeply or a text is not Unicode"
    _refuse(f"{place}: {problem}. Correct or remove the record.", options)
    return []


def _flatten(entries: list[_Entry], text: bool) -> _Flat:
    """The steps, calls and turns as they are recorded, with their scores and errors."""
    steps, scores = [entry.step for entry in entries], [entry.score for entry in entries]
    turns = [turn for step in steps for turn in step.turns or ()]
    calls = [call for turn in turns for call in turn.calls]
    errors = list(map(call_error, calls))
    ends = accumulate(sum(len(turn.calls) for turn in step.turns or ()) for step in steps)
    failures = [
        _failure(entry.step, errors[start:end]) if entry.score.passed is False else NO_ERROR
        for entry, (start, end) in zip(entries, pairwise([0, *ends]), strict=True)
    ]
    step_columns = {
        **_fields(steps, "model", "workflow", "scenario", "task", "step", "trial"),
        **_fields(steps, "block", "player", "rig_version", "stop", "seconds", "token_source"),
        **_fields(steps, *TOKENS, turns="turn_count", calls="call_count", stated_passed="passed"),
        **_fields(steps, "tools_offered"),
        **_fields(scores, *Score._fields),
        **_fields(failures, failure_class="kind", failure_subtype="subtype", evidence_call="call"),
        **_fields(entries, "file", "record", "task_checksum"),
        "outage": pa.array([step.stop == "outage" for step in steps], FLAG),
        "place": pa.array([place_name(entry.place) for entry in entries], TEXT),
        "line": pa.array([e.place if isinstance(e.place, int) else None for e in entries], COUNT),
        "listed": _lengths(step.turns for step in steps),
        "prompt": _texts([step.prompt if text else None for step in steps]),
        "answer": _texts([step.answer if text else None for step in steps]),
        "others": _texts([_others(step) for step in steps]),
    }
    call_columns = {
        **_fields(calls, "tool", "status", "seconds"),
        **_fields(errors, error_class="kind", error_subtype="subtype"),
        "arguments": _texts([call.arguments if text else None for call in calls], _SORTED_JSON),
        "result": _texts([call.result if text else None for call in calls]),
        "inner": _lengths([call.children or () for call in calls]),
    }
    turn_columns = {
        **_fields(turns, *TOKENS, "seconds", "prompt_seconds", "output_seconds"),
        "user": _texts([turn.user if text else None for turn in turns]),
        "text": _texts([turn.text if text else None for turn in turns]),
        "tools_offered": pa.array(
            [turn.tools_offered if turn.tools is None else len(turn.tools) for turn in turns], COUNT
        ),
        "calls": _lengths([turn.calls for turn in turns]),
    }
    return [pa.record_batch(columns) for columns in (step_columns, call_columns, turn_columns)]


def _failure(step: Step, errors: list[Error]) -> Error:
    return failure(step, [e._replace(call=n) for n, e in enumerate(errors, 1) if e.kind])


def _others(step: Step) -> dict[str, Any] | None:
    scores = {f"score_{name}": value for name, value in (step.scores or {}).items()}
    return scores | (step.extra or {}) or None


def _fields(items: list[Any], *names: str, **renamed: str) -> Columns:
    """A column for each of these attributes."""
    sources = {name: name for name in names} | renamed
    return {n: pa.array(list(map(attrgetter(sources[n]), items)), _TYPES[n]) for n in sources}


def _lengths(lists: Iterable[Sized | None]) -> pa.Array:
    return pa.array([None if items is None else len(items) for items in lists], COUNT)


def _texts(values: list[Any], encoder: msgspec.json.Encoder = _JSON) -> pa.Array:
    """`as_text` for a column. Encoding all values in one call is several times quicker."""
    others = [v for v in values if v is not None and not isinstance(v, str)]
    if others:
        lines = iter(encoder.encode_lines(others).split(b"\n"))
        values = [v if v is None or isinstance(v, str) else next(lines) for v in values]
    return pa.array(values, TEXT)


def _tabulate(flats: list[_Flat], timed: bool) -> Batch:
    """Number the turns and calls within their steps, and give each step their sums."""
    steps, calls, turns = (join(table) for table in zip(*flats, strict=True))
    rows = np.arange(len(steps["listed"]))
    turns["row"] = rows.repeat(np.nan_to_num(steps["listed"]).astype(int))
    turns["turn"] = _count_within(turns["row"])
    # A number of tools holds until the next one, within its step. The step's own comes first.
    stated = ~np.isnan(turns["tools_offered"]) | (turns["turn"] == 1)
    tools = _first_known(turns["tools_offered"], steps["tools_offered"][turns["row"]])
    turns["tools_offered"] = tools[stated][stated.cumsum() - 1]
    for name in ("row", "turn", "prompt_tokens"):
        calls[name] = turns[name].repeat(turns["calls"])
    calls["call"] = _count_within(calls["row"])

    _add_turns(steps, turns)
    _add_calls(steps, calls)
    steps["overhead_seconds"] = (
        steps["seconds"] - steps["inference_seconds"] - steps["tool_seconds"]
    )
    if not timed:
        for table in (steps, calls, turns):
            table |= {n: np.full_like(table[n], np.nan) for n in table if n.endswith("seconds")}
    batch = pack(steps=(steps, STEPS), calls=(calls, CALLS), turns=(turns, TURNS))
    # Such a step was read from further files, whose changes the cache would miss.
    includes = pc.any(pc.match_substring(steps["others"], '"_includes":')).as_py()
    return batch._replace(cacheable=not includes)


def _add_turns(steps: Columns, turns: Columns) -> None:
    def total(values: Numbers) -> Numbers:
        sums = np.bincount(turns["row"], values, len(steps["listed"]))
        return np.where(steps["listed"] > 0, sums, np.nan)

    def peak(values: Numbers) -> Numbers:
        peaks = np.zeros(len(steps["listed"]))
        np.fmax.at(peaks, turns["row"], values)
        return _where(total(values) >= 0, peaks)

    prompts, tools = turns["prompt_tokens"], turns["tools_offered"]
    for name in ("prompt_tokens", "output_tokens"):
        steps[name] = _first_known(steps[name], total(turns[name]))
    # Providers leave these two out of the turns that have none.
    for name in ("thinking_tokens", "cached_tokens"):
        given = total(~np.isnan(turns[name])) > 0
        steps[name] = _first_known(steps[name], _where(given, total(np.nan_to_num(turns[name]))))
    steps["tokens"] = steps["prompt_tokens"] + steps["output_tokens"]
    steps["total_tokens"] = steps["tokens"] + steps["thinking_tokens"]
    steps["turns"] = _first_known(steps["turns"], steps["listed"])
    steps["inference_seconds"] = total(turns["seconds"])
    steps["peak_context"], steps["mean_context"] = peak(prompts), total(prompts) / steps["listed"]
    steps["first_context"] = total(np.where(turns["turn"] == 1, prompts, 0))
    steps["tools_peak"], steps["tools_mean"] = peak(tools), total(tools) / steps["listed"]
    steps["tools_initial"] = total(np.where(turns["turn"] == 1, tools, 0))
    for name in ("tools_initial", "tools_mean", "tools_peak"):
        steps[name] = _first_known(steps[name], steps["tools_offered"])


def _add_calls(steps: Columns, calls: Columns) -> None:
    def total(values: Numbers | None = None) -> Numbers:
        sums = np.bincount(calls["row"], values, len(steps["listed"]))
        return _where(~np.isnan(steps["listed"]), sums)

    def count(column: str, *values: str) -> Numbers:
        return _where(judged, total(_is_in(calls[column], *values)))

    judged = total(_is_in(calls["status"], None)) == 0
    steps["calls"] = _first_known(steps["calls"], total())
    steps["inner_calls"] = total(calls["inner"])
    steps["failed_calls"] = count("status", *FAILED)
    for status in FAILED:
        steps[f"{status}_calls"] = count("status", status)
    for kind in ("planning", "execution"):
        steps[f"{kind}_errors"] = count("error_class", kind)
    responses = _is_in(steps["failure_class"], "response")
    steps["response_errors"] = _where(judged & ~_is_in(steps["passed"], None), responses)
    # No calls take no time, but only a source that times its turns can be said to know that.
    timed = (total() > 0) | ~np.isnan(steps["inference_seconds"])
    steps["tool_seconds"] = _where(timed, total(calls["seconds"]))


def _count_within(rows: Numbers) -> Numbers:
    """1, 2, 3 and so on within each run of equal, ascending rows."""
    return np.arange(len(rows)) - np.searchsorted(rows, rows) + 1


def _is_in(column: pa.Array, *values: str | None) -> Numbers:
    return np.asarray(pc.is_in(column, pa.array(values, column.type)))


def _where(known: Numbers, values: Numbers) -> Numbers:
    return np.where(known, values, np.nan)


def _first_known(preferred: Numbers, fallback: Numbers) -> Numbers:
    return np.where(np.isnan(preferred), fallback, preferred)
