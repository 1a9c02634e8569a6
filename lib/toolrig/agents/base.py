"""What the SDK agents share: their interface, and what a failed request means."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from toolrig.world import Tool
from toolstudy.trace import Call, Stop, Turn

# One entry of a conversation, as plain JSON in the provider's own form.
Message = dict[str, Any]

# Providers have no common code for these faults, so they are told apart by their words.
OVERFLOW = re.compile(
    r"context[ _](length|size|window)|input token count.*exceeds|prompt is too long", re.I
)
BAD_SETUP = re.compile(
    r"api[ _]key|pinned to|(unknown|invalid) model|model.{0,80}(not[ _]found|not exist)", re.I
)
RETRY_DELAY = re.compile(r"retryDelay\W+(\d+)")
# What reading a body raises when it is not JSON, or JSON of another shape.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Settings:
    """What every request carries. `None` leaves the choice to the provider."""

    model: str
    base_url: str | None = None
    temperature: float | None = None
    max_output_tokens: int | None = None
    thinking: str | None = None
    timeout: float = 120


@dataclass(frozen=True)
class Reply:
    """One answer of the model."""

    # Text, token counts and finish reason. The calls are added when they are carried out.
    turn: Turn
    # What to send back as history; None if the model said nothing.
    message: Message | None = None
    requests: list[tuple[str, Any]] = field(default_factory=list)
    # How the step ends if there are no requests.
    stop: Stop = "done"
    detail: str | None = None


class Failure(Exception):
    """A request brought no answer.

    `transient` is worth another attempt, `setup` ends the run, and the rest end the step.
    """

    def __init__(
        self,
        kind: Literal["transient", "setup", "outage", "overflow", "malformed"],
        reason: str,
        wait: float = 0,
    ) -> None:
        super().__init__(reason)
        self.kind, self.wait = kind, wait


class Agent(Protocol):
    """Translates between the loop and one provider. It keeps no conversation of its own."""

    def user(self, text: str) -> Message: ...

    def ask(self, system: str, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Send exactly one request, or raise `Failure`."""

    def results(self, message: Message, calls: Sequence[Call]) -> list[Message]:
        """The answers to every call in the model's `message`, refused ones too."""


def scrub(text: str, key: str) -> str:
    """A server's or an SDK's words on one short line, without the key."""
    # A placeholder such as "x" is no secret, and replacing it would garble the text.
    if len(key) >= 6:
        text = text.replace(key, "[key]")
    return " ".join(text.split())[:500]


def http_failure(status: int, body: str, headers: Mapping[str, str], key: str) -> Failure:
    """Decide what an HTTP error means for the step and for the run."""
    reason = scrub(f"HTTP {status}: {body}", key)
    if status in (401, 402, 403, 404):
        return Failure("setup", reason)
    if status != 429 and OVERFLOW.search(body):
        return Failure("overflow", reason)
    if status in (408, 409, 429) or status >= 500:
        delay = RETRY_DELAY.search(body)
        wait = delay[1] if delay else headers.get("retry-after", "")
        return Failure("transient", reason, int(wait) if wait.isdecimal() else 0)
    if "tool_use_failed" in body:
        return Failure("malformed", reason)
    return Failure("setup" if BAD_SETUP.search(body) else "outage", reason)
