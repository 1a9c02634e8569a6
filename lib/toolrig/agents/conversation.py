"""Plays one step with an SDK agent: round trips, retries and budgets."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from toolrig.agents.base import Agent, Failure, Message, Reply
from toolrig.loop import Episode, Job
from toolrig.world import RigError
from toolstudy.trace import Step, Stop, Turn

LONGEST_WAIT = 120


class Halted(Exception):
    """The run is ending. The step in progress is dropped, and played afresh on resume."""


@dataclass(frozen=True)
class Limits:
    """`turns` and `tokens` apply to a step; `retries` to a request, after `wait` seconds."""

    turns: int = 60
    tokens: int = 2_000_000
    retries: int = 5
    wait: float = 2


@dataclass
class Conversation:
    """One task's messages, which carry over from step to step."""

    agent: Agent
    limits: Limits
    log: Callable[[str], None]
    halt: threading.Event
    messages: list[Message] = field(default_factory=list)
    # Seconds of the current step that went on failed attempts and on waiting.
    lost: float = 0

    def play(self, job: Job) -> Step:
        """Play a step to its end. Its time leaves out retries, which the model did not cause."""
        episode = Episode(job)
        self.lost = 0
        self.messages.append(self.agent.user(episode.prompt))
        stop, detail, answer = self._converse(episode)
        step = episode.finish(stop, answer, stop_detail=detail)
        step.seconds = round(max((step.seconds or 0) - self.lost, 0), 6)
        return step

    def _converse(self, episode: Episode) -> tuple[Stop, str | None, str | None]:
        while len(episode.turns) < self.limits.turns:
            if tokens_spent(episode.turns) >= self.limits.tokens:
                return "budget", f"reached {self.limits.tokens} tokens", None
            retries: list[str] = []
            try:
                reply = self._ask(episode, retries)
            except Failure as failure:
                if failure.kind == "setup":
                    remedy = "Check the key, --model and --base-url."
                    raise RigError(f"the server refused the request: {failure}. {remedy}") from None
                if retries:
                    episode.turn([], Turn(retries=retries))
                return "outage" if failure.kind == "transient" else failure.kind, str(failure), None
            calls = episode.turn(reply.requests, reply.turn)
            if reply.message:
                self.messages.append(reply.message)
            if not (reply.message and calls):
                return reply.stop, reply.detail, reply.turn.text
            self.messages += self.agent.results(reply.message, calls)
            if episode.aborted:
                return "aborted", None, reply.turn.text
        return "budget", f"reached {self.limits.turns} turns", None

    def _ask(self, episode: Episode, retries: list[str]) -> Reply:
        """One round trip, with jittered exponential backoff. Each retry is added to `retries`."""
        while not self.halt.is_set():
            began = time.perf_counter()
            try:
                reply = self.agent.ask(episode.system, self.messages, episode.offer())
            except Failure as failure:
                if failure.kind != "transient" or len(retries) == self.limits.retries:
                    raise
                backoff = self.limits.wait * 2 ** len(retries) * random.uniform(1, 1.5)
                wait = min(max(backoff, failure.wait), LONGEST_WAIT)
                retries.append(str(failure))
                self.log(f"{label(episode.job)}: retry {len(retries)} in {wait:.0f} s: {failure}")
                self.halt.wait(wait)
                self.lost += time.perf_counter() - began
            else:
                reply.turn.seconds = round(time.perf_counter() - began, 6)
                reply.turn.retries = retries or None
                return reply
        raise Halted


def tokens_spent(turns: Sequence[Turn]) -> int:
    """What counts toward a budget: every token that the provider reported, thinking too."""
    return sum(
        (turn.prompt_tokens or 0) + (turn.output_tokens or 0) + (turn.thinking_tokens or 0)
        for turn in turns
    )


def label(job: Job) -> str:
    return "{1} {2}/{3} step {4} trial {5}".format(*job.key)
