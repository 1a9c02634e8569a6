"""Columns for the tables: in Arrow an unknown value is null, and in numpy it is NaN."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Columns = dict[str, Any]
Numbers = NDArray[np.float64]
_encoder = msgspec.json.Encoder()
# As many of these as a record can hold still add up within 64 bits.
_LARGEST_ADDEND = 10**12


class Groups:
    """Consecutive items grouped by their owner, such as the calls of each step."""

    def __init__(self, sizes: Any) -> None:
        self.sizes = np.asarray(sizes, dtype=np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.number = np.arange(len(self.owner)) - self.starts[self.owner] + 1

    def sum(self, values: Any) -> Numbers:
        return np.bincount(self.owner, values, len(self.sizes)).astype(float)

    def reduce(self, operation: np.ufunc, values: Numbers) -> Numbers:
        """One value an owner; NaN for one with no items."""
        result, some = np.full(len(self.sizes), np.nan), self.sizes > 0
        result[some] = operation.reduceat(values, self.starts[some])
        return result


def first_known(preferred: Numbers, fallback: Numbers) -> Numbers:
    return np.where(np.isnan(preferred), fallback, preferred)


def numbers(array: pa.Array) -> Numbers:
    return np.asarray(array, dtype=float)


def column(values: Any, kind: pa.DataType) -> pa.Array:
    # Most sources leave most fields out, and converting has a fixed cost.
    if type(values) is list and values[:1] == [None] and values.count(None) == len(values):
        return pa.nulls(len(values), kind)
    return pa.array(values, kind, from_pandas=isinstance(values, np.ndarray))


def counts(values: Any) -> pa.Array:
    return column(values, pa.int64())


def addends(values: list[int | None]) -> pa.Array:
    """Counts that will be summed."""
    if max(filter(None, values), default=0) > _LARGEST_ADDEND:
        raise OverflowError
    return counts(values)


def reals(values: Any) -> pa.Array:
    return column(values, pa.float64())


def texts(values: Sequence[str | bytes | None]) -> pa.Array:
    return column(values, pa.large_string())


def labels(values: list[str | int | None]) -> pa.Array:
    return texts([None if value is None else str(value) for value in values])


def json_texts(values: list[Any]) -> pa.Array:
    """Text as it is, and anything else as JSON."""
    kinds = set(map(type, values))
    if kinds <= {str, type(None)}:
        return texts(values)
    if kinds == {dict}:
        # The usual arguments: one pass of the encoder, then a cut at each line end.
        lines = _encoder.encode_lines(values)
        ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")) - np.arange(len(values))
        buffers = np.append(0, ends).astype(np.int64), lines.replace(b"\n", b"")
        return pa.LargeStringArray.from_buffers(len(values), *map(pa.py_buffer, buffers))
    return texts([v if v is None or isinstance(v, str) else _encoder.encode(v) for v in values])
