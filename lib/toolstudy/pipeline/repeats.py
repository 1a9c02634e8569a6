"""What this machine has computed itself, and so need not compute again.

The notes lie in the cache folder and name the manifest's time, so a fresh clone inherits none.
"""

import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import toolstudy
from toolstudy.pipeline import manifest
from toolstudy.storage import bundled, cache, files

_PACKAGES = [
    "beautifulsoup4", "matplotlib", "msgspec", "nbconvert", "nh3", "numpy", "pandas",
    "papermill", "pillow", "rapidfuzz", "scipy", "seaborn", "selectolax", "statsmodels",
]  # fmt: skip


def versions() -> dict[str, str]:
    ours = {"toolstudy": toolstudy.__version__, "python": platform.python_version()}
    return ours | {package: metadata.version(package) for package in _PACKAGES}


def recall(out: Path, code: str) -> set[str]:
    """The chapters in `out` that were computed here, with this `code`."""
    with suppress(OSError, ValueError):
        stamp, *folders = _notes(out).read_text(encoding="utf-8").split()
        if stamp == _stamp(out, code):
            return set(folders)
    return set()


def remember(out: Path, code: str, folders: set[str]) -> None:
    with suppress(OSError):  # then the next run only takes longer
        cache.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _notes(out).parent.mkdir(exist_ok=True)
        files.write_whole(_notes(out), " ".join([_stamp(out, code), *folders]).encode())


def _notes(out: Path) -> Path:
    return cache.folder() / "runs" / manifest.checksum(str(out.resolve()))


def _stamp(out: Path, code: str) -> str:
    path = out / manifest.NAME
    return manifest.checksum([platform.node(), path.stat().st_ctime_ns, files.sha256(path), code])


def code() -> str:
    """The library, the packages that it stands on, and the bundled data, which chapters quote."""
    folders = [Path(toolstudy.__file__).parent, bundled.ROOT / "data"]
    paths = sorted(path for folder in folders for path in folder.rglob("[!.]*") if path.is_file())
    ours = [path for path in paths if path.suffix not in (".pyc", ".ipynb")]
    return manifest.checksum([list(map(files.sha256, ours)), versions()])
