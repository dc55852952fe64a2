import numba

from facefit.compiling import compiled


def double(number):
    return 2 * number


def test_a_loop_is_kept_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert compiled()(double)(2) == 4
    assert list(tmp_path.rglob("*.nbc"))


def test_a_loop_runs_where_nothing_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # This is how numba tries each folder.
    loop = compiled()(double)
    assert (loop(2), loop.stats.cache_path) == (4, None)
