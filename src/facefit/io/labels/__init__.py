"""Labelled landmarks as people have them. Each format has a module, and pixel origins are converted there."""

from facefit.io.labels.label import Label
from facefit.io.labels.pictures import with_pictures
from facefit.io.labels.reading import Paths, read_labels

__all__ = ["Label", "Paths", "read_labels", "with_pictures"]
