"""Builds the turns of one step from messages, matching each result to its call."""

from typing import Any

from toolstudy.problems import InputError

# A step, turn or call with the trace format's field names, not yet validated.
Record = dict[str, Any]


class Conversation:
    """Takes messages in the order they were sent. `fields()` gives the step's share of them."""

    def __init__(self) -> None:
        self.system: list[str] = []
        self.turns: list[Record] = []
        self._said: list[str] = []
        self._tools: list[str] | None = None
        self._open: list[tuple[Any, int, Record]] = []
        self._orphans = 0

    def user(self, text: str | None) -> None:
        if text:
            self._said.append(text)

    def turn(self, text: str | None = None, tools: list[str] | None = None, **fields: Any) -> None:
        """Start a model round trip. `fields` are further fields of `trace.Turn`."""
        turn: Record = {"calls": [], "text": text or None, "user": "\n\n".join(self._said) or None}
        if tools is not None and tools != self._tools:
            turn["tools"] = self._tools = tools
        self.turns.append(turn | fields)
        self._said = []

    def call(self, call_id: Any, tool: str, arguments: Any) -> None:
        if not self.turns:
            self.turn()
        call = {"tool": tool, "arguments": arguments}
        self.turns[-1]["calls"].append(call)
        self._open.append((call_id, len(self.turns), call))

    def waiting(self, call_id: Any, tool: str | None = None) -> int | None:
        """The position of the open call that a result answers.

        Ids decide. Some logs reuse them and some have none, so of the calls that fit, those of
        the latest turn are taken, in the order they were made.
        """
        fits = [
            (-turn, position)
            for position, (open_id, turn, call) in enumerate(self._open)
            if (open_id == call_id if open_id and call_id else tool in (None, call["tool"]))
        ]
        return min(fits)[1] if fits else None

    def result(self, call_id: Any, tool: str | None, result: Any, **fields: Any) -> None:
        """Answer a call. A result whose call is not in the log still proves that it was made."""
        position = self.waiting(call_id, tool)
        if position is None:
            if not tool:
                raise InputError(
                    f"the tool result with id {call_id!r} answers no call and names no tool; "
                    "export the whole conversation"
                )
            self.call(call_id, tool, None)
            self._orphans += 1
            position = -1
        self._open.pop(position)[2].update(fields, result=result)

    def fields(self) -> Record:
        step: Record = {"turns": self.turns, "system": "\n\n".join(self.system) or None}
        if self.turns:
            last = self.turns[-1]
            step["prompt"] = self.turns[0]["user"]
            step["answer"] = None if last["calls"] else last["text"]
        else:
            step["prompt"] = "\n\n".join(self._said) or None
        if self._orphans:
            step["results_without_call"] = self._orphans
        return {name: value for name, value in step.items() if value is not None}


def text_of(content: str | list[Any] | None) -> str | None:
    """The text of a message whose content is a string or a list of blocks."""
    if not isinstance(content, list):
        return content
    texts = (block.get("text") if isinstance(block, dict) else block for block in content)
    return "\n".join(text for text in texts if isinstance(text, str))


def token_fields(
    prompt: int | None, completion: int | None, thinking: int | None, cached: int | None
) -> Record:
    """Token fields from a completion count that includes the thinking, as OpenAI's does."""
    # Gemini's OpenAI endpoint leaves the thinking out, which shows when it is the larger count.
    if completion is not None and thinking is not None and thinking <= completion:
        completion -= thinking
    return {
        "prompt_tokens": prompt,
        "output_tokens": completion,
        "thinking_tokens": thinking,
        "cached_tokens": cached,
    }
