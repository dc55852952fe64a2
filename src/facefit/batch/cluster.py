"""Workers on a Dask cluster. They must see the inputs, the model and the output folder at the same paths."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future

from facefit.batch.stopping import Stopped
from facefit.batch.tasks import Context, Outcome, Task, run_task
from facefit.batch.workers import WorkerDied
from facefit.errors import FacefitError
from facefit.version import __version__

try:
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError
except ImportError as error:
    raise FacefitError('--cluster needs facefit\'s cluster extra: pip install "dask[distributed]"') from error

_CONNECT_SECONDS = 10


class Cluster:
    """Dask itself hands a lost worker's batches to another, and gives up on one that kills several."""

    def __init__(self, address: str) -> None:
        # The client logs a traceback for each failure that it then raises, or that a retry gets over.
        for name in ("distributed", "distributed.client", "tornado.application"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FacefitError(f"{address}: no Dask scheduler answers at this address") from error
        self._address, self._executor = address, self._client.get_executor(pure=False)
        self.n_threads = sum(self._client.nthreads().values())
        self.capacity = max(4 * self.n_threads, 64)  # More workers may join.

    def submit(self, context: Context, batch: Sequence[Task]) -> Future[list[Outcome]]:
        # Workers have a working directory of their own.
        batch = [task._replace(input=task.input._replace(place=task.input.path.absolute())) for task in batch]
        try:
            return self._executor.submit(_run_batch, __version__, context, batch)
        except Exception as error:
            raise self._failure(error) from error

    def outcomes(self, future: Future[list[Outcome]]) -> list[Outcome]:
        try:
            return future.result()
        except KilledWorker as error:
            raise WorkerDied from error
        except CommClosedError as error:
            raise self._failure(error) from error
        except FacefitError, OSError, Stopped:
            raise
        except Exception as error:  # Dask has many errors for a lost scheduler or an unfit worker.
            raise self._failure(error) from error

    def progress(self) -> float:
        return 0

    def close(self) -> None:
        self._client.close()

    def _failure(self, error: Exception) -> FacefitError:
        return FacefitError(
            f"{self._address}: the cluster failed ({type(error).__name__}); "
            f"check that it is up, and that its scheduler and workers have facefit {__version__}"
        )


def _run_batch(version: str, context: Context, batch: Sequence[Task]) -> list[Outcome]:
    if version != __version__:
        raise FacefitError(f"a worker has facefit {__version__}, but this command is from {version}")
    return [run_task(context, task, lambda share: None) for task in batch]
