"""Agents that need an SDK. Each SDK is imported only when its agent is asked for."""

import os

from toolrig.agents.base import Agent, Settings
from toolrig.world import RigError

KEY_VARIABLES = {"gemini": "GEMINI_API_KEY", "openai": "OPENAI_API_KEY"}


def connect(name: str, settings: Settings) -> Agent:
    """The agent called `name`, with its key from the environment. Sends no request."""
    variable = KEY_VARIABLES[name]
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise RigError(f"{variable} holds characters that no key has; set it again")
    if name == "gemini" and not key:
        raise RigError(f"--agent gemini needs a key; set {variable}")
    if name == "openai" and not settings.base_url:
        raise RigError("--agent openai needs --base-url, such as http://127.0.0.1:8000/v1")
    if settings.base_url and not settings.base_url.startswith(("http://", "https://")):
        raise RigError("--base-url must start with http:// or https://")
    try:
        if name == "gemini":
            from toolrig.agents.gemini import Gemini

            return Gemini(settings, key)
        from toolrig.agents.openai import OpenAICompatible

        return OpenAICompatible(settings, key)
    except ImportError as error:
        raise RigError(
            f"--agent {name} needs its SDK ({error}); "
            "run pip install '.[models]' in the project's folder"
        ) from error
