"""Settings become typed records here. A bad one gets a message with its key and its choices."""

import difflib
import operator
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from toolstudy.problems import InputError
from toolstudy.storage.files import read_text

T = TypeVar("T")
_KINDS: dict[type, str] = {
    inspect.StrType: "text in quotes",
    inspect.BoolType: "true or false, without quotes",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.DictType: "a table",
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_CORRECT = "Correct that line"
# The usual slips, by the words of the TOML parser.
_SLIPS = {
    "Cannot overwrite": 'Give each key once, and quote a key that has a dot, as in "calls.tool"',
    "twice": "Give each [heading] once, with all its keys below it",
    "Invalid value": "Put text in straight quotes, and write numbers and flags as 0.5 and true",
    "Unescaped": "Write a backslash between single quotes, and paths with /",
}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        remedy = next((text for cause, text in _SLIPS.items() if cause in str(error)), _CORRECT)
        raise InputError(f"{path} is not valid TOML: {error}. {remedy}.") from None


def convert(raw: Any, kind: type[T], where: str, key: str = "") -> T:
    """`raw` as `kind`. `where` names the file, and `key` the table that `raw` is."""
    try:
        return msgspec.convert(raw, kind)
    except msgspec.ValidationError as error:
        # msgspec leaves out the keys of free tables and the choices, so the value is sought again.
        fault = next(_faults(raw, inspect.type_info(kind), key), str(error))
        raise InputError(f"{where}: {fault.removesuffix('.')}.") from None


def unknown(name: str, place: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = difflib.get_close_matches(name, choices, 1)
    guess = f" (did you mean {close[0]!r}?)" if close else ""
    return f"unknown key {name!r} {place}{guess}; the keys are {', '.join(choices)}"


def _faults(value: Any, kind: inspect.Type, key: str) -> Iterator[str]:
    """What is wrong with a value, innermost first."""
    place = f"in `{key}`" if key else "at the top"
    match kind, value:
        case inspect.AnyType(), _:
            pass
        case inspect.UnionType(types=options), _:
            found = [next(_faults(value, option, key), None) for option in _given(options)]
            if None not in found:
                yield str(found[0]) if len(found) == 1 else _wrong(value, kind, key)
        case inspect.StructType(fields=fields), dict():
            kinds = {field.encode_name: field.type for field in fields}
            yield from (unknown(name, place, kinds) for name in value if name not in kinds)
            for field in fields:
                if (name := field.encode_name) in value:
                    yield from _faults(value[name], field.type, f"{key}.{name}".lstrip("."))
                elif field.required:
                    yield f"`{name}` is missing {place}; give {_wanted(field.type)}"
            try:
                msgspec.convert(value, kind.cls)
            except msgspec.ValidationError as error:
                yield f"{place}, {error}" if key else str(error)
        case inspect.DictType(), dict():
            for name, item in value.items():
                keys = kind.key_type
                if isinstance(keys, inspect.LiteralType) and name not in keys.values:
                    yield unknown(name, place, map(str, keys.values))
                yield from _faults(item, kind.value_type, f"{key}.{name}")
        case inspect.ListType(), list():
            for number, item in enumerate(value, 1):
                yield from _faults(item, kind.item_type, f"{key}[{number}]")
        case inspect.TupleType(), list() if len(value) == len(kind.item_types):
            for item, each in zip(value, kind.item_types, strict=True):
                yield from _faults(item, each, key)
        case _ if not _fits(value, kind):
            yield _wrong(value, kind, key)


def _fits(value: Any, kind: inspect.Type) -> bool:
    match kind:
        case inspect.LiteralType():
            return value in kind.values
        case inspect.IntType() | inspect.FloatType():
            numbers = (int,) if isinstance(kind, inspect.IntType) else (int, float)
            limits = _limits(kind).items()
            return type(value) in numbers and all(getattr(operator, b)(value, n) for b, n in limits)
    return (type(value), type(kind)) in ((str, inspect.StrType), (bool, inspect.BoolType))


def _wrong(value: Any, kind: inspect.Type, key: str) -> str:
    shown = "a table" if isinstance(value, dict) else msgspec.json.encode(value).decode()
    return f"`{key}` is {shown:.80}; give {_wanted(kind, key)}"


def _wanted(kind: inspect.Type, key: str = "") -> str:
    match kind:
        case inspect.UnionType():
            return " or ".join(_wanted(option, key) for option in _given(kind.types))
        case inspect.LiteralType():
            return "one of " + ", ".join(f'"{value}"' for value in kind.values)
        case inspect.StructType():
            return f"a table with the keys {', '.join(f.encode_name for f in kind.fields)}"
        case inspect.ListType(item_type=inspect.StructType()) if key:
            return f"each entry under a heading [[{key}]], with double brackets"
        case inspect.ListType():
            return f"a list in brackets, each entry {_wanted(kind.item_type)}"
        case inspect.TupleType():
            return f"a list of {len(kind.item_types)}, each {_wanted(kind.item_types[0])}"
    limits = " and ".join(f"{_BOUNDS[bound]} {n:g}" for bound, n in _limits(kind).items())
    return f"{_KINDS.get(type(kind), 'a value')} {limits}".strip()


def _limits(kind: inspect.Type) -> dict[str, float]:
    return {b: n for b in _BOUNDS if (n := getattr(kind, b, None)) is not None}


def _given(options: Iterable[inspect.Type]) -> list[inspect.Type]:
    """TOML has no null."""
    return [option for option in options if not isinstance(option, inspect.NoneType)]
