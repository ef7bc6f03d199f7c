import os
import stat

import pytest

from lpedge import disk


def test_a_file_is_replaced_whole_and_kept_from_other_users(tmp_path):
    path = tmp_path / "clock.json"
    path.with_name("clock.json.new").write_bytes(b"left by a power cut")
    disk.write_whole(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == ([path], b"new", 0o640)


def test_a_failed_write_leaves_the_old_content_and_no_draft(tmp_path, monkeypatch):
    disk.write_whole(path := tmp_path / "clock.json", b"old")
    monkeypatch.setattr(os, "fsync", lambda _: os.stat("/nonexistent"))
    with pytest.raises(FileNotFoundError):
        disk.write_whole(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_root_writes_belongs_to_the_folder_s_owner(tmp_path):
    os.chown(tmp_path, 1234, 5678)
    disk.write_whole(path := tmp_path / "clock.json", b"{}")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
