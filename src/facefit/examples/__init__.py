"""A photo to try facefit on.

`astronaut.jpg` shows Eileen Collins. It is NASA's, in the public domain, and is scikit-image's copy.
"""

from pathlib import Path


def example_photo() -> Path:
    """The path of the bundled photo: 512 x 512, with one face."""
    return Path(__file__).with_name("astronaut.jpg")
