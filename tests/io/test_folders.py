import os

from facefit.io.folders import walk


def test_pipes_are_passed_over_but_broken_links_are_left_to_be_reported(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "b.jpg").symlink_to("gone.jpg")
    os.mkfifo(tmp_path / "c.jpg")
    assert list(walk(tmp_path)) == [(tmp_path, [tmp_path / "a.jpg", tmp_path / "b.jpg"])]
