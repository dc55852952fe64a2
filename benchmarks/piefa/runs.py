"""Labelled clips, and a tracker's scored run through one."""

import time
from typing import NamedTuple

import numpy as np

import facefit
from facefit.evaluation import measures
from facefit.evaluation.matching import assign
from facefit.io.labels import read_labels, with_pictures
from facefit.tracking.following.personal import PersonalFollower

ALONE = {"particles": 1, "smooth": False}
PAPER = {"particles": 30, "smooth": False}


class Clip(NamedTuple):
    """truth: (n_frames, n_points, 2). hidden: (n_frames, n_points), if anything is."""

    kind: str
    pictures: list
    truth: np.ndarray
    hidden: np.ndarray | None

    def at(self, indices):
        hidden = None if self.hidden is None else self.hidden[indices]
        return Clip(self.kind, [self.pictures[index] for index in indices], self.truth[indices], hidden)

    def back_and_forth(self, n_frames):
        last = len(self.pictures) - 1
        return self.at(last - np.abs(np.arange(n_frames) % (2 * last) - last))


def record_fits():
    """A list that gains, for each face that this process follows into a frame, whether the cascade ran."""
    advance, fitted = PersonalFollower.advance, []

    def recorded(follower, *frame):
        followed = advance(follower, *frame)
        fitted.extend(followed.fitted.tolist())
        return followed

    PersonalFollower.advance = recorded
    return fitted


def labelled_clips(root, pattern="*"):
    for folder in sorted(root.glob(pattern)):
        frames = list(with_pictures(read_labels([folder])))
        marks = folder / "hidden.csv"
        hidden = np.loadtxt(marks, delimiter=",") > 0 if marks.exists() else None
        truth = np.array([label.points for _, (label,) in frames])
        yield Clip(folder.name.split("_")[0], [picture for picture, _ in frames], truth, hidden)


class Run(NamedTuple):
    """One tracker through one clip. Frames in which it missed the face hold NaN."""

    kind: str
    offsets: np.ndarray
    visibility: np.ndarray
    milliseconds: np.ndarray

    @classmethod
    def of(cls, clip, model, **options):
        tracker, n_frames = facefit.Tracker(model, **options), len(clip.pictures)
        points, visibility = np.full_like(clip.truth, np.nan), np.full(clip.truth.shape[:2], np.nan)
        seconds = np.zeros(n_frames)
        for n, picture in enumerate(clip.pictures):
            start = time.process_time()
            faces = tracker.update(picture)
            seconds[n] = time.process_time() - start
            if (index := assign(faces.points, clip.truth[n : n + 1])[0]) >= 0:
                points[n], visibility[n] = faces.points[index], faces.visibility[index]
        offsets = measures.offsets(points, clip.truth, measures.outer_eye_distance(clip.truth))
        return cls(clip.kind, offsets, visibility, 1000 * seconds)

    @property
    def errors(self):
        return measures.capped(np.linalg.norm(self.offsets, axis=2).mean(axis=1))


def error(runs):
    return np.concatenate([run.errors for run in runs]).mean()


def jitter(runs):
    return measures.jitter(
        *(np.concatenate([run.offsets[part] for run in runs]) for part in (np.s_[:-1], np.s_[1:]))
    )


def lost(runs):
    """The share of frames with no points on the face."""
    return np.concatenate([np.isnan(run.offsets[:, 0, 0]) for run in runs]).mean()


def failed(runs):
    """The share of frames that are lost, or have an error of 20 or more."""
    return np.concatenate([run.errors >= measures.WORST for run in runs]).mean()
