"""A file is replaced whole, or left alone."""

import os
import stat

import pytest

from fastsgd.io._atomic import atomic_write, require_writable


def test_interruption_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_link_and_permissions_survive(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    path.write_bytes(b"old")
    path.chmod(0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)


def test_named_pipe_is_written_into(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_write(tmp_path / "pipe") as file:
            file.write(b"new")
        assert reader.read() == b"new"


def test_error_names_the_path_given(tmp_path):
    path = tmp_path / "missing" / "model"
    with pytest.raises(FileNotFoundError, match=r"missing/model'"), atomic_write(path):
        pass


def test_a_read_only_file_is_refused(tmp_path):
    (path := tmp_path / "a").write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="/a'"):
        require_writable(path)
    with pytest.raises(PermissionError, match="/a'"), atomic_write(path):
        pass
    assert path.read_bytes() == b"old"


@pytest.mark.skipif(os.geteuid(), reason="only root can give a file away")
def test_owner_and_group_survive(tmp_path):
    (path := tmp_path / "a").touch(0o640)
    os.chown(path, 1234, 5678)
    with atomic_write(path) as file:
        file.write(b"new")
    status = path.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 5678, 0o640)
