"""Workers on a Dask cluster. They must see the inputs, the model and the output folder at the same paths."""

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from facefit.batch.work import Bench, Outcome, Task
from facefit.batch.workers import work_through
from facefit.errors import FacefitError

try:
    from distributed import Client, KilledWorker
except ImportError as error:
    raise FacefitError('--cluster needs facefit\'s cluster extra: pip install "dask[distributed]"') from error

_CONNECT_SECONDS = 10


class Cluster:
    """Dask itself hands a lost worker's batches to another, and gives up on one that kills several."""

    died: type[BaseException] = KilledWorker

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FacefitError(f"{address}: no Dask scheduler answers at this address") from error
        self._executor = self._client.get_executor(pure=False)
        self.n_threads = sum(self._client.nthreads().values())
        self.capacity = max(4 * self.n_threads, 64)  # More workers may join.

    def submit(self, bench: Bench, batch: Sequence[Task]) -> "Future[list[Outcome]]":
        return self._executor.submit(work_through, bench, [_absolute(task) for task in batch])

    def under_way(self) -> float:
        return 0

    def close(self) -> None:
        self._client.close()


def _absolute(task: Task) -> Task:
    """Workers have a working directory of their own."""
    return task._replace(input=task.input._replace(place=Path(str(task.input.place)).absolute()))
