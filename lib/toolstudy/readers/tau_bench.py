"""tau-bench results: an array of episodes, each with its reward and its chat messages."""

import math
from typing import Any

import msgspec

from toolstudy.readers import chat
from toolstudy.readers.conversation import Record


class Action(msgspec.Struct):
    name: str
    kwargs: dict[str, Any] = {}


class Task(msgspec.Struct):
    actions: list[Action] | None = None


class Info(msgspec.Struct):
    task: Task | None = None
    error: str | None = None


class Episode(msgspec.Struct):
    task_id: int | str
    reward: float
    traj: list[chat.Message]
    trial: int = 0
    info: Info = msgspec.field(default_factory=Info)


def matches(record: Record) -> bool:
    return "traj" in record and "task" not in record


def convert(record: Record) -> Record:
    """One episode. tau-bench counts trials from 0 and the trace format from 1."""
    episode = msgspec.convert(record, Episode, strict=False)
    step = chat.read_messages(episode.traj) | {"task": episode.task_id, "trial": episode.trial + 1}
    if episode.info.error is not None:
        # The runner writes a reward of 0 when it catches an exception, which is not a verdict.
        return step | {"stop": "outage", "stop_detail": episode.info.error}
    if episode.info.task and episode.info.task.actions is not None:
        step["expected_calls"] = [
            {"tool": action.name, "arguments": {k: [v] for k, v in action.kwargs.items()}}
            for action in episode.info.task.actions
        ]
    return step | {"passed": math.isclose(episode.reward, 1, abs_tol=1e-6)}
