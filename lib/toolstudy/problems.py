"""What the user is told when an input is wrong or doubtful."""

from pathlib import Path

# Where a record is in its file: a line number, or words such as "sample 3".
Place = str | int


class InputError(ValueError):
    """Bad input. The message names the file, the place in it, and the remedy."""


class DataWarning(UserWarning):
    """The input was read, but something about it changes how to read the result."""


def place_name(place: Place) -> str:
    return f"line {place}" if isinstance(place, int) else place


def locate(path: Path, place: Place) -> str:
    return f"{path}, {place_name(place)}"
