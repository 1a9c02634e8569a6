"""Put a finished run in place: all of it, or none of it.

New files are first copied to a hidden folder inside the target, where a full disk shows before
anything has changed. Renaming that folder commits the run. What remains is renames and removals,
done by a process of its own, which Ctrl-C or a kill of the command does not reach. Should that
process die too, the next run finishes its work.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

_PARTIAL = ".toolstudy-partial-"
_READY = ".toolstudy-ready-"
_JOURNAL = "journal"


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Have `out` to oneself, with whatever a killed run left there finished or cleared."""
    created = not out.exists()
    with _lock(out):
        try:
            for ready in out.glob(f"{_READY}*"):
                finish(ready)
            for partial in out.glob(f"{_PARTIAL}*"):
                shutil.rmtree(partial)
            yield
        finally:
            if created:
                with suppress(OSError):  # only an empty folder goes
                    out.rmdir()


@contextmanager
def _lock(out: Path) -> Iterator[None]:
    """Lock the folder itself, so that no lock file lies among the results. Windows needs one."""
    out.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(out / ".toolstudy.lock"):
            yield
        return
    import fcntl

    handle = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"waiting for another run that uses {out}", file=sys.stderr)
            fcntl.flock(handle, fcntl.LOCK_EX)
        # The other run may have failed, and removed the empty folder that it had made.
        same = out.exists() and os.path.samestat(os.fstat(handle), out.stat())
        with nullcontext() if same else _lock(out):
            yield
    finally:
        os.close(handle)


def publish(built: Path, out: Path, write: list[str], remove: Iterable[str]) -> None:
    """Move the files `write` from `built` to `out`, in that order, and delete `remove` there."""
    partial = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=out))
    ready = out / partial.name.replace(_PARTIAL, _READY)
    try:
        for number, name in enumerate(write):
            _write_through(partial / str(number), (built / name).read_bytes())
        _write_through(partial / _JOURNAL, json.dumps([write, list(remove)]).encode())
        partial.rename(ready)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    command = [sys.executable, "-I", "-S", __file__, str(ready.resolve())]
    mover = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
    try:
        mover.wait()
    finally:
        mover.wait()
        finish(ready)  # nothing is left, unless the mover failed: then this raises its error


def finish(ready: Path) -> None:
    """Carry out a committed run's journal. Doing so twice, or after a part of it, is safe."""
    out = ready.parent
    with suppress(FileNotFoundError):
        write, remove = json.loads((ready / _JOURNAL).read_bytes())
        for name in remove:
            if (out / name).resolve().is_relative_to(out.resolve()):
                (out / name).unlink(missing_ok=True)
                with suppress(OSError):  # only an empty folder goes
                    (out / name).parent.rmdir()
        for number, name in enumerate(write):
            (out / name).parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                (ready / str(number)).replace(out / name)
    shutil.rmtree(ready, ignore_errors=True)


def _write_through(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


if __name__ == "__main__":
    finish(Path(sys.argv[1]))
