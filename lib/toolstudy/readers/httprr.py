"""Recorded Gemini traffic in Go's httprr format: one file is one step, one exchange one turn."""

import re
from collections.abc import Iterator

import msgspec

from toolstudy.problems import InputError
from toolstudy.readers import gemini
from toolstudy.readers.conversation import Conversation, Record
from toolstudy.readers.documents import parse

MAGIC = b"httprr trace v1"
_SIZES = re.compile(rb"(\d{1,12}) (\d{1,12})\n")


class Chunk(msgspec.Struct):
    candidates: list[gemini.Candidate] = []
    usage_metadata: gemini.Usage | None = None
    model_version: str | None = None


def convert(data: bytes) -> Record:
    """Calls are counted in the responses, because every request sends the history again."""
    conversation = Conversation()
    model = None
    failures: list[str] = []
    for request_body, status, response_body in _exchanges(data):
        if status.split()[1:2] != ["200"]:
            failures.append(status)
            continue
        request = msgspec.convert(
            gemini.snake_case(parse(request_body)), gemini.Request, strict=False
        )
        conversation.system = conversation.system or request.system()
        _add_news(conversation, request.contents)
        chunks = _chunks(response_body)
        candidates = [candidate for chunk in chunks for candidate in chunk.candidates[:1]]
        parts = [part for each in candidates if each.content for part in each.content.parts or []]
        # Each streamed chunk repeats a running count, so only the last one is read.
        usages = [chunk.usage_metadata.fields() for chunk in chunks if chunk.usage_metadata]
        gemini.add_content(
            conversation,
            gemini.Content("model", parts),
            tools=request.tool_names(),
            finish_reason=candidates[-1].finish_reason if candidates else None,
            retries=failures or None,
            **(usages[-1] if usages else {}),
        )
        model = model or next((chunk.model_version for chunk in chunks), None)
        failures = []
    outage = {"stop": "outage", "stop_detail": failures[-1]} if failures else {}
    return conversation.fields() | {"model": model} | outage


def _add_news(conversation: Conversation, history: list[gemini.Entry]) -> None:
    """Add what follows the model's last content in a request."""
    start = max((i + 1 for i, each in enumerate(history) if each.role == "model"), default=0)
    for content in history[start:]:
        gemini.add_content(conversation, content)


def _chunks(body: str) -> list[Chunk]:
    if body.startswith("data:"):
        found = [parse(line[5:]) for line in body.split("\n") if line.startswith("data:")]
    else:
        found = whole if isinstance(whole := parse(body), list) else [whole]
    return msgspec.convert(gemini.snake_case(found), list[Chunk], strict=False)


def _exchanges(data: bytes) -> Iterator[tuple[str, str, str]]:
    """The request body, status line and response body of each exchange."""
    position = len(MAGIC) + 1
    while position < len(data):
        sizes = _SIZES.match(data, position)
        middle = sizes.end() + int(sizes[1]) if sizes else 0
        if not sizes or middle + int(sizes[2]) > len(data):
            raise InputError(
                f"the exchange at byte {position} does not have its stated size; "
                "use the recording as it was written, with its line ends unchanged"
            )
        position = middle + int(sizes[2])
        request = data[sizes.end() : middle].decode(errors="replace")
        head, _, body = data[middle:position].decode(errors="replace").partition("\r\n\r\n")
        yield request.partition("\r\n\r\n")[2], head.partition("\r\n")[0], body
