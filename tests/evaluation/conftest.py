import numpy as np
import pytest

import facefit
from facefit.io.images.files import write_photo


@pytest.fixture(scope="session")
def face(astronaut):
    """The astronaut's 68 points, model-labelled."""
    return facefit.align(astronaut).points[0].astype(float)


@pytest.fixture
def labelled(tmp_path, astronaut, face):
    """A folder with the astronaut as one/a.png and two/b.png, and a labelled blank, two/c.png."""
    folder = tmp_path / "labelled"
    for name, pixels in {"one/a": astronaut, "two/b": astronaut, "two/c": astronaut * 0}.items():
        write_photo(folder / f"{name}.png", pixels[:256, :384])
        np.savetxt(folder / f"{name}.pts", face + 1)
    return folder


@pytest.fixture
def table():
    """`table(path, rows)` writes (source, frame, points) rows as CSV."""

    def table(path, rows):
        names = ",".join(f"x_{i},y_{i}" for i in range(len(rows[0][2])))
        lines = [f"{source},{frame},{','.join(map(str, np.ravel(points)))}" for source, frame, points in rows]
        path.write_text("\n".join([f"source,frame,{names}", *lines]), encoding="utf-8")
        return path

    return table
