"""The error that facefit raises for bad input."""


class FacefitError(ValueError):
    """Input that facefit cannot use. The message names the input and the cause, and is fit to show a user."""
