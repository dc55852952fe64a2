import os
import subprocess
import sys

from facefit.io.folders import walk


def test_pipes_are_passed_over_but_broken_links_are_left_to_be_reported(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "b.jpg").symlink_to("gone.jpg")
    os.mkfifo(tmp_path / "c.jpg")
    assert list(walk(tmp_path)) == [(tmp_path, [tmp_path / "a.jpg", tmp_path / "b.jpg"])]


def test_a_name_leads_to_its_file_in_an_ascii_locale(tmp_path):
    (tmp_path / "Jos\xe9.jpg").touch()
    script = (
        "import pathlib, facefit.io.folders as f; assert f.file_in(pathlib.Path(), 'Jos\\xe9.jpg').exists()"
    )
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | locale).returncode == 0
    )
