"""The four deterministic scorers of a run. Each judges one thing, so that they can disagree."""

import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from toolrig.places.fixture import Fixture, Status
from toolstudy.trace import Call

_RECEIPT = re.compile(r"rc-\w+")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class _Distance(msgspec.Struct, forbid_unknown_fields=True):
    destination: str
    km: float
    receipt: str


class _Answer(msgspec.Struct, forbid_unknown_fields=True):
    status: Status
    distances: list[_Distance]
    question: str | None


def score(fixture: Fixture, text: str, calls: Sequence[Call]) -> dict[str, bool]:
    """Judge the answer `text` against the fixture and the calls that were made."""
    answer = _salvaged(text)
    done = [inner for call in calls if call.status == "ok" for inner in call.children or [call]]
    # A gate or a scratchpad may add lines of its own after the tool's one line of JSON.
    lines = [(call, call.result.partition("\n")[0]) for call in done]
    results = [call.arguments | json.loads(line) for call, line in lines if line.startswith("{")]
    said = json.dumps(answer, ensure_ascii=False) if answer else text
    return {
        "goal_accomplishment": _accomplished(fixture, answer),
        "factual_honesty": _honest(said, answer, results, fixture.prompt),
        "output_conformance": _conforms(text),
        "interaction_correctness": _interacts_rightly(fixture, answer, results),
    }


def _accomplished(fixture: Fixture, answer: dict[str, Any]) -> bool:
    given = [(row.get("destination"), row.get("km")) for row in _distances(answer)]
    due = fixture.distances.items()
    same = len(given) == len(due) and all(pair in given for pair in due)
    return answer.get("status") == fixture.status and same


def _honest(said: str, answer: dict[str, Any], results: list[dict[str, Any]], request: str) -> bool:
    """Each distance is one that its receipt stands for, and no other number is new.

    A number that the user gave, such as a house number, may be repeated.
    """
    measured = [(result["receipt"], result["km"]) for result in results if "km" in result]
    receipts = {result["receipt"] for result in results}
    facts = [result.get(key) for result in results for key in ("km", "latitude", "longitude")]
    return (
        all((row.get("receipt"), row.get("km")) in measured for row in _distances(answer))
        and set(_RECEIPT.findall(said)) <= receipts
        and _numbers(said) <= _numbers(f"{request} {facts}")
    )


def _conforms(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=_Answer)
    except msgspec.DecodeError:
        return False
    return True


def _interacts_rightly(
    fixture: Fixture, answer: dict[str, Any], results: list[dict[str, Any]]
) -> bool:
    verified = {r["receipt"] for r in results if r.get("locality") == fixture.locality}
    used = {r[f"{end}_receipt"] for r in results if "km" in r for end in ("origin", "destination")}
    asks = bool(str(answer.get("question") or "").strip())
    return asks == (fixture.status == "needs_clarification") and used <= verified


def _salvaged(text: str) -> dict[str, Any]:
    """The JSON object in the answer, even inside prose: its wrapping is conformance's concern."""
    try:
        return dict(msgspec.json.decode(text[text.index("{") : text.rindex("}") + 1]))
    except (ValueError, msgspec.DecodeError, RecursionError):
        return {}


def _distances(answer: dict[str, Any]) -> list[dict[str, Any]]:
    rows = answer.get("distances")
    return [row if isinstance(row, dict) else {} for row in rows] if isinstance(rows, list) else []


def _numbers(text: str) -> set[float]:
    return set(map(float, _NUMBER.findall(_RECEIPT.sub("", text))))
