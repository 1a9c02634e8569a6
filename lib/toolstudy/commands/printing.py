"""Tables for a terminal, and strict JSON."""

import json
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from toolstudy.dataset import Dataset


def heading(data: Dataset, model: str) -> str:
    return f"{data.name} (origin: {data.origin}; model: {model})"


def shown(value: Any, spec: str = "") -> str:
    """A formatted value, or a dash where it is unknown."""
    return "-" if pd.isna(value) else format(value, spec)


def aligned(rows: list[list[str]]) -> str:
    """Rows under a full-length first one: the first column flush left, the others flush right."""
    widths = [max(len(row[i]) for row in rows if i < len(row)) for i in range(len(rows[0]))]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )


def print_json(value: Any) -> None:
    """Print JSON in which every unknown number is null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if pd.isna(value) or (isinstance(value, float) and not isfinite(value)) else value
