"""When the cascade may rest, and what its next fit then counts for."""

from facefit.tracking.settings import Settings


class Rest:
    """Since the cascade's last fit. Points drift as far as their patches are hidden or unexplained."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._n_frames, self._seconds, self._unexplained = settings, 0, 0.0, 0.0

    def add(self, explained: float, elapsed: float) -> None:
        self._n_frames += 1
        self._seconds += elapsed
        self._unexplained += (1 - explained) * elapsed

    @property
    def over(self) -> bool:
        return self._unexplained > self._settings.rest or self._seconds > self._settings.longest_wait / 2

    @property
    def weight(self) -> float:
        """A fit stands for all the frames that it ends, as far as they may have drifted."""
        return max(self._n_frames * min(self._unexplained / self._settings.rest, 1), 1)
