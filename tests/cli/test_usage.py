import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "", "-o", "a.facefit"],
        ["train", "a", "-o", "a.facefit", "--backgrounds", ""],
        ["evaluate", ""],
    ],
)
def test_an_unset_shell_variable_does_not_mean_the_working_directory(tmp_path, arguments):
    ran = subprocess.run([sys.executable, "-m", "facefit", *arguments], cwd=tmp_path, capture_output=True)
    assert ran.returncode == 2 and b"the name is empty" in ran.stderr
