"""Google ADK session exports: one session is one step, and its events hold Gemini contents."""

import msgspec

from toolstudy.readers import gemini
from toolstudy.readers.conversation import Conversation, Record


class Event(msgspec.Struct):
    content: gemini.Content | None = None
    usage_metadata: gemini.Usage | None = None
    model_version: str | None = None
    partial: bool | None = None


class Session(msgspec.Struct):
    id: str
    app_name: str
    events: list[Event]


def matches(record: Record) -> bool:
    return "events" in record and ("app_name" in record or "appName" in record)


def convert(record: Record) -> Record:
    """One session. Its time stays unknown: the gaps between events include the user's pauses."""
    session = msgspec.convert(gemini.snake_case(record), Session, strict=False)
    conversation = Conversation()
    for event in session.events:
        # A partial event is a streamed fragment that a later event repeats in full.
        if event.content and not event.partial:
            usage = event.usage_metadata.fields() if event.usage_metadata else {}
            gemini.add_content(conversation, event.content, **usage)
    model = next((event.model_version for event in session.events if event.model_version), None)
    return conversation.fields() | {
        "task": session.id,
        "scenario": session.app_name,
        "model": model,
    }
