import threading
from types import SimpleNamespace

import numpy as np
import pytest

from facefit.batch.threads import read_ahead, write_behind

FRAME = SimpleNamespace(picture=SimpleNamespace(pixels=np.zeros((2, 2))))


def test_a_stop_gets_through_while_a_source_stalls():
    released = threading.Event()

    def frames():
        yield FRAME
        released.wait(60)
        yield FRAME

    ahead, is_stopped = read_ahead(frames(), lambda: is_stopped, may_stall=True), False
    assert next(ahead) is FRAME
    is_stopped = True
    assert list(ahead) == []
    released.set()


def test_reading_stays_only_a_little_ahead():
    frames = iter([FRAME] * 1000)
    ahead = read_ahead(frames, lambda: False, may_stall=False)
    next(ahead)
    ahead.close()
    assert len(list(frames)) > 980


def test_the_last_writes_error_is_not_lost():
    with pytest.raises(ZeroDivisionError), write_behind(lambda number: 1 / number) as write:
        write(1), write(0)
