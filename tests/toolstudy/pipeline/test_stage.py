import errno
import os
import subprocess
import threading

import pytest

from toolstudy.pipeline import stage


@pytest.fixture
def folders(tmp_path):
    for name in ("built/a/one", "built/two", "out/two", "out/b/stale"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name.split("/")[0])
    return tmp_path / "built", tmp_path / "out"


def contents(out):
    return {p.relative_to(out).as_posix(): p.is_dir() or p.read_text() for p in out.rglob("*")}


def publish(folders):
    stage.publish(*folders, write=["a/one", "two"], remove=["b/stale"])


def test_files_are_moved_in_and_stale_ones_out(folders):
    publish(folders)
    assert contents(folders[1]) == {"a": True, "a/one": "built", "two": "built"}


def test_a_full_disk_changes_nothing(folders, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folders[1])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        publish(folders)
    assert contents(folders[1]) == before


def test_the_next_run_finishes_a_move_that_was_cut_short(folders, monkeypatch):
    def power_cut(*_, **__):
        raise SystemExit

    out = folders[1]
    monkeypatch.setattr(subprocess, "Popen", power_cut)
    with pytest.raises(SystemExit):
        publish(folders)
    next(out.glob(".toolstudy-ready-*/1")).replace(out / "two")
    with stage.locked(out):
        assert contents(out) == {"a": True, "a/one": "built", "two": "built"}


def test_a_run_waits_for_another_even_if_that_one_removes_the_folder(tmp_path):
    out, entered = tmp_path / "out", threading.Event()

    def second():
        with stage.locked(out):
            (out / "file").touch()
            entered.set()

    with stage.locked(out):
        thread = threading.Thread(target=second)
        thread.start()
        assert not entered.wait(0.2)
    thread.join()
    assert (out / "file").exists()
