"""Where the notebooks and datasets that come with the project are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout has them beside lib/.
ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parents[1]


def data(name: str) -> Path:
    """The folder of a bundled dataset, such as "published" or "replication"."""
    return ROOT / "data" / name


def is_open_model(path: Path) -> bool:
    return path.resolve() == data("open-model").resolve()


def notebooks() -> Path:
    """The folder of the notebooks."""
    return ROOT / "notebooks"


def finished(name: str) -> bool:
    """Whether a bundled dataset is there, and no longer being recorded."""
    found = [*data(name).rglob("[!.]*.jsonl*"), *data(name).glob("*.csv")]
    return any(path.stat().st_size for path in found) and not (data(name) / "UNFINISHED").exists()
