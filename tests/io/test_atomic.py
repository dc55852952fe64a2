import errno
import os
import stat
from pathlib import Path

import pytest

from facefit.io.atomic import put, replacing


def write(path, text):
    with replacing(path) as draft:
        draft.write_text(text)


def test_a_failure_leaves_the_old_file_and_names_it(tmp_path):
    write(tmp_path / "a.txt", "old")
    with pytest.raises(OSError, match=r"a\.txt"), replacing(tmp_path / "a.txt") as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}


def test_a_failed_copy_names_its_place_even_on_a_read_only_disk(tmp_path, monkeypatch):
    def refuse(path):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(Path, "unlink", refuse)
    with pytest.raises(OSError) as raised, replacing(tmp_path / "a.txt") as draft:
        raise OSError(errno.ENOSPC, "No space left on device", "source", None, str(draft))
    assert raised.value.filename == str(tmp_path / "a.txt")


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write(link, "new")
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe, "through")
        assert (reader.read(), pipe.is_fifo()) == ("through", True)


def test_a_file_moves_to_another_disk(tmp_path, monkeypatch):
    def within_a_folder(self, target):
        if self.parent != target.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        self.rename(target)

    monkeypatch.setattr(Path, "replace", within_a_folder)
    (tmp_path / "draft").write_text("new")
    put(tmp_path / "draft", tmp_path / "disk" / "a.txt")
    assert {p.name: p.read_text() for p in tmp_path.rglob("*") if p.is_file()} == {"a.txt": "new"}
