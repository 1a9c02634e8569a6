"""Any server that speaks OpenAI's chat completions, with the SDK's own retries switched off."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
import openai

from toolrig.agents.base import UNREADABLE, Failure, Message, Reply, Settings, http_failure, scrub
from toolrig.world import Tool
from toolstudy.trace import Call, Stop, Turn

# Servers have many words for a natural end, so only the other endings are listed.
STOPS: dict[str | None, Stop] = {
    "length": "budget",
    "content_filter": "malformed",
    "tool_calls": "malformed",
    "malformed_function_call": "malformed",
}


class OpenAICompatible:
    def __init__(self, settings: Settings, key: str) -> None:
        self.settings, self.key = settings, key
        # The SDK insists on a key; local servers ignore it.
        self.client = openai.OpenAI(
            api_key=key or "none",
            base_url=settings.base_url,
            timeout=settings.timeout,
            max_retries=0,
        )

    def user(self, text: str) -> Message:
        return {"role": "user", "content": text}

    def ask(self, system: str, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in tools
        ]
        request: dict[str, Any] = {
            "model": self.settings.model,
            "messages": [{"role": "system", "content": system}, *messages],
            "tools": [{"type": "function", "function": function} for function in functions],
            "temperature": self.settings.temperature,
            "max_tokens": self.settings.max_output_tokens,
            "reasoning_effort": self.settings.thinking,
        }
        try:
            response = self.client.chat.completions.with_raw_response.create(
                **{name: value for name, value in request.items() if value is not None}
            )
            body = json.loads(response.http_response.text)
            if body.get("error"):  # Some gateways report a failure under status 200.
                raise Failure("transient", scrub(json.dumps(body["error"]), self.key))
            return read_reply(body)
        except openai.APIStatusError as error:
            text, headers = error.response.text, error.response.headers
            raise http_failure(error.status_code, text, headers, self.key) from None
        except (openai.APIError, *UNREADABLE) as error:
            reason = scrub(f"{type(error).__name__}: {error.__cause__ or error}", self.key)
            raise Failure("transient", reason) from None

    def results(self, message: Message, calls: Sequence[Call]) -> list[Message]:
        return [
            {"role": "tool", "tool_call_id": request["id"], "content": call.result}
            for request, call in zip(message["tool_calls"], calls, strict=True)
        ]


def read_usage(usage: dict[str, Any]) -> Turn:
    """Reasoning lies inside the completion count here, and outside the trace's output count."""
    output = usage.get("completion_tokens")
    thinking = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    # Some servers count reasoning apart; then it may exceed the completion, or adds to the total.
    if output is not None and thinking and thinking <= output:
        apart = usage.get("total_tokens") == (usage.get("prompt_tokens") or 0) + output + thinking
        output -= 0 if apart else thinking
    return Turn(
        prompt_tokens=usage.get("prompt_tokens"),
        output_tokens=output,
        thinking_tokens=thinking,
        cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
    )


def read_reply(body: dict[str, Any]) -> Reply:
    """Read a completion. Fields of the server's own, such as signatures, stay in the message."""
    if not body.get("choices"):
        raise Failure("transient", "the reply holds no choices")
    choice = body["choices"][0]
    message = {name: value for name, value in choice["message"].items() if value not in (None, [])}
    message["role"] = "assistant"
    turn = read_usage(body.get("usage") or {})
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    turn.text, turn.finish_reason = content or None, choice.get("finish_reason")
    requests = []
    for number, call in enumerate(message.get("tool_calls", []), 1):
        call["id"] = call.get("id") or f"call_{number}"
        function = call["function"]
        arguments = function.get("arguments") or {}
        if isinstance(arguments, str):
            try:
                arguments = msgspec.json.decode(arguments)
            except msgspec.DecodeError:
                # The trace keeps the broken text. The history cannot: servers that parse it to
                # fill their chat template would fail on every later request.
                function["arguments"] = "{}"
        requests.append((function["name"], arguments))
    stop = STOPS.get((turn.finish_reason or "").lower(), "done")
    detail = None if stop == "done" else f"finish reason {turn.finish_reason}"
    return Reply(turn, message if requests or turn.text else None, requests, stop, detail)
