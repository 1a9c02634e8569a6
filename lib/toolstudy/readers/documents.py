"""Splits a JSON or JSON Lines file into its top-level values."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from toolstudy import files, limits
from toolstudy.problems import InputError

Place = str | int
# A document is held in memory whole, so it may be only this many times the longest record.
_RECORDS_A_DOCUMENT = 16


def parse(text: str) -> Any:
    """Decode JSON. The NaN and Infinity that Python writes become null."""
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            value = json.loads(text, parse_constant=lambda _: None)
            # Half a surrogate pair, left where a logger cut a text short, is not valid text.
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        raise InputError(
            f"not valid JSON at {line}column {error.colno} ({error.msg}); "
            "repair it or export it again"
        ) from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply or holds too long a number") from None


def values(path: Path) -> Iterator[tuple[int | None, Any]]:
    """Each line's number and value, or an InputError in its place; (None, value) for a document."""
    limit = limits.RECORD_CHARACTERS
    with files.open_text(path) as stream:
        numbered = enumerate(iter(lambda: stream.readline(limit + 1), ""), 1)
        lines = ((number, line) for number, line in numbered if line.strip())
        head = list(islice(lines, 2))
        # The second line speaks for a file whose first is broken, unless that opens an array.
        if len(head) == 2 and head[0][1].strip() != "[" and any(_is_whole(x) for _, x in head):
            for number, line in chain(head, lines):
                _check_length(line, limit, locate(path, number))
                try:
                    yield number, parse(line.strip("\ufeff\r\n"))
                except InputError as error:
                    yield number, error
            return
    with files.open_text(path) as stream:
        text = "".join(islice(iter(lambda: stream.read(limit), ""), _RECORDS_A_DOCUMENT + 1))
    _check_length(text, _RECORDS_A_DOCUMENT * limit, str(path))
    try:
        yield None, parse(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _check_length(text: str, limit: int, where: str) -> None:
    if len(text) > limit:
        raise InputError(
            f"{where}: longer than the limit of {limit // limits.MB:,} MB; write one step a line"
        )


def _is_whole(line: str) -> bool:
    try:
        return isinstance(parse(line), dict | list)
    except InputError:
        return False


def locate(path: Path, place: Place) -> str:
    return f"{path}, line {place}" if isinstance(place, int) else f"{path}, {place}"
