"""Small inputs in other people's formats, and a short way to load them."""

import json
import warnings

import toolstudy
from toolstudy.problems import DataWarning


def load(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return toolstudy.load(path, cache=False, **options)


def load_json(folder, document, **options):
    path = folder / "trace.json"
    path.write_text(json.dumps(document, indent=1))
    return load(path, **options)


def asks(*calls):
    """An OpenAI assistant message with one call for each (id, tool)."""
    made = [{"id": id_, "function": {"name": tool, "arguments": '{"a": 1}'}} for id_, tool in calls]
    return {"role": "assistant", "content": None, "tool_calls": made}


def answers(id_, content):
    return {"role": "tool", "tool_call_id": id_, "content": content}


def inspect_sample(number=1, usage=None, score="C", **fields):
    call = {"id": "c", "function": "find", "arguments": {"text": "attachment://ab12"}}
    output = {"choices": [{"message": {"id": "m", "tool_calls": [call]}}], "usage": usage}
    return {
        "id": number,
        "epoch": 1,
        "messages": [{"role": "user", "content": "Find it."}],
        "events": [
            {"event": "model", "output": output, "tools": [{"name": "find"}], "working_time": 2},
            {"event": "tool", "id": "c", "function": "find", "result": "attachment://cd34"},
        ],
        "attachments": {"ab12": "needle", "cd34": "found at 7"},
        "scores": {"match": {"value": score}},
    } | fields


def inspect_log(*samples):
    return {"version": 2, "eval": {"task": "search", "model": "m"}, "samples": list(samples)}
