"""Reads table cells as people type them: yes or ja, decimal commas, thousands separators."""

import math
import re
from collections.abc import Iterable
from typing import Any

from toolstudy.problems import InputError

TRUE = {"true", "t", "yes", "y", "ja", "j", "wahr", "1", "pass", "passed", "success"}
FALSE = {"false", "f", "no", "n", "nein", "falsch", "0", "fail", "failed", "failure"}
_MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "#nv", "nan", "null", "none", "<na>"}

# A mark that parts one to three digits from exactly three can mean thousands or decimals.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:\d+|[1-9]\d{{0,2}}(?:[{group}\s'’]\d{{3}})+|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d{{1,3}})?"
    )
    for mark, group in (".,", ",.")
}


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.lower() in _MISSING)


def decimal_marks(cells: Iterable[Any], whole: bool = False) -> set[str]:
    """The decimal marks that the cells prove: 8,42 proves a comma and 1,234 nothing.

    In a column of whole numbers, 1,234 proves a point.
    """
    proven = set()
    for cell in {cell for cell in cells if isinstance(cell, str) and not cell.isdigit()}:
        fits = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if whole and (found := _AMBIGUOUS.fullmatch(cell)) and not cell.endswith("000"):
            fits.remove(found[1])
        if len(fits) == 1:
            proven.add(fits[0])
    return proven


def number(cell: Any, mark: str | None = None) -> int | float:
    """The cell's number. `mark`, the decimal mark, is used only where the cell is ambiguous."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        value = cell
    else:
        text = str(cell)
        fits = [each for each, pattern in _NUMBER.items() if pattern.fullmatch(text)]
        if not fits:
            raise InputError(f"{text!r:.60} is not a number; correct or empty the cell")
        if not _AMBIGUOUS.fullmatch(text):
            mark = fits[0]
        elif mark is None:
            raise InputError(
                f"{text!r} can be read with a decimal mark or a thousands separator; "
                'set decimal = "," or "." under [table] in dataset.toml'
            )
        value = float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
    if not math.isfinite(value) or abs(value) >= 2**53:
        raise InputError(f"{cell!r:.60} is too large a number; correct or empty the cell")
    return int(value) if value == int(value) else value


def flag(cell: Any, true: set[str] = TRUE, false: set[str] = FALSE) -> bool:
    word = re.sub(r"^([01])[.,]0+$", r"\1", label(cell).lower())
    if word in true or word in false:
        return word in true
    raise InputError(
        f"{cell!r:.60} is neither a pass nor a fail; use true and false, "
        "or list the words as `true` and `false` under [table] in dataset.toml"
    )


def label(cell: Any) -> str:
    """A spreadsheet stores the label 12 as the number 12.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
