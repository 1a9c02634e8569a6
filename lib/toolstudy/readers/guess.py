"""Guesses a mapping from the names that exports commonly use. Only `init` acts on a guess."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import jmespath


def _names(**fields: str) -> dict[str, list[str]]:
    """For each field its own name, then the others, likeliest first."""
    return {field: [field, *others.split()] for field, others in fields.items()}


_COST = _names(
    prompt_tokens="input_tokens prompt_token_count tokens_in",
    output_tokens="completion_tokens candidates_token_count tokens_out",
    thinking_tokens="reasoning_tokens thoughts_token_count",
    cached_tokens="input_tokens_cached cached_content_token_count",
    seconds="wall_clock_seconds duration_seconds duration_s latency_s elapsed_s",
)
STEP_NAMES = _COST | _names(
    task="task_id task_name test_id test_case case case_id sample_id item aufgabe id",
    workflow="workflow_id workflow_name condition variant arm config configuration setup",
    scenario="scenario_id bench benchmark suite szenario",
    model="model_name model_id llm modell",
    step="step_index step_number",
    trial="run repeat repetition attempt epoch",
    passed="success succeeded pass correct is_correct solved ok bestanden erfolg",
    prompt="instruction question",
    initial_html="start_html input_html",
    final_html="output_html result_html actual_html",
    reference_html="expected_html target_html golden_html",
    turn_count="num_turns n_turns",
    call_count="num_tool_calls tool_call_count n_calls",
)
_LISTS = _names(
    messages="conversation history contents transcript",
    turns="rounds iterations llm_calls",
    calls="tool_calls function_calls actions invocations",
)
_TURN_NAMES = _COST | _names(text="content")
_CALL_NAMES = _names(
    tool="tool_name name function_name function",
    arguments="args parameters params input kwargs",
    result="output response observation",
    error="is_error error_message",
) | {"seconds": _COST["seconds"]}


def plain(name: str) -> str:
    """`Prompt Tokens`, `promptTokens` and `prompt-tokens` are all `prompt_tokens`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def guess_fields(columns: Iterable[str], names: dict[str, list[str]]) -> dict[str, str]:
    """The likeliest column for each field."""
    found = {plain(column): column for column in columns}
    guesses = {field: [found[n] for n in known if n in found] for field, known in names.items()}
    return {field: columns[0] for field, columns in guesses.items() if columns}


def guess_json(values: list[Any]) -> dict[str, str]:
    """A mapping for a JSON file's top-level values; empty if nothing in them looks like a run."""
    document = values[0]
    scored = [(_guess_step(_inside(values, path)), path) for path in _collections(document)]
    mapping, path = max(
        scored, key=lambda pair: ("task" in pair[0], len(pair[0])), default=({}, "")
    )
    if not mapping or path in ("@", "[]"):
        return mapping
    # Labels that the runs lack may be stated once, in an object around them.
    outer, up = path, "_parent"
    while outer != "@":
        outer = outer.rpartition(".")[0] or "@"
        around = _objects(jmespath.search(outer, document))
        found = _match(around, {f: STEP_NAMES[f] for f in ("workflow", "scenario", "model")})
        # In `workflows[].runs[]`, each workflow's `name` is the label.
        kind = plain(outer.rpartition(".")[2]).removesuffix("s")
        for field in ("workflow", "scenario", "model"):
            if kind in STEP_NAMES[field]:
                found = _match(around, {field: ["name", "id", "label"]}) | found
        mapping = {field: f"{up}.{source}" for field, source in found.items()} | mapping
        up += "._parent"
    return {"steps": path} | mapping


def _collections(value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
    """Paths to the document and to each list of objects in it, outermost first."""
    if isinstance(value, list) and _objects(value):
        path += "[]"
        yield path
    elif not path:
        yield "@"
    merged = {key: item for each in _objects(value)[:20] for key, item in each.items() if item}
    for key, item in merged.items() if depth < 5 else ():
        yield from _collections(item, f"{path}.{_quoted(key)}".lstrip("."), depth + 1)


def _guess_step(records: list[dict[str, Any]]) -> dict[str, str]:
    mapping = _match(records, STEP_NAMES)
    lists = _match(records, _LISTS, list)
    if "messages" in lists:
        return mapping | {"messages": lists["messages"]}
    if "turns" in lists:
        records = _inside(records, lists["turns"])
        mapping["turns"] = lists["turns"]
        mapping |= {f"turns.{f}": path for f, path in _match(records, _TURN_NAMES).items()}
        lists = _match(records, _LISTS, list)
    if "calls" in lists:
        found = _match(_inside(records, lists["calls"]), _CALL_NAMES, object)
        found |= _match(_inside(records, lists["calls"]), {"tool": _CALL_NAMES["tool"]})
        mapping |= {"calls": lists["calls"]} | {f"calls.{f}": path for f, path in found.items()}
    return mapping


def _match(
    records: list[dict[str, Any]], names: dict[str, list[str]], kind: Any = str | int | float
) -> dict[str, str]:
    """Match keys of the records, and of the objects directly in them, whose values are `kind`."""
    paths: dict[str, str] = {}
    for record in records[:200]:
        for key, value in record.items():
            if isinstance(value, kind):
                paths[key] = _quoted(key)
            for inner, item in value.items() if isinstance(value, dict) else ():
                if isinstance(item, kind):
                    # `task: {id: 3}` is found as `task_id`, `usage: {input_tokens: 9}` by its end.
                    for name in (f"{key}_{inner}", inner) if inner != "id" else (f"{key}_id",):
                        paths.setdefault(name, f"{_quoted(key)}.{_quoted(inner)}")
    return {field: paths[key] for field, key in guess_fields(paths, names).items()}


def _inside(records: list[Any], path: str) -> list[dict[str, Any]]:
    return [each for record in records[:200] for each in _objects(jmespath.search(path, record))]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)
    ]


def _quoted(key: str) -> str:
    """Dots are escaped, so that a path can be split at them."""
    return (
        key
        if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII)
        else json.dumps(key).replace(".", r"\u002e")
    )
