"""The error that facefit raises for bad input."""


class FacefitError(ValueError):
    """Input that facefit cannot use. The message names the input and the cause, and is fit to show a user."""


def explain(error: FacefitError | OSError) -> str:
    """The file and the cause, without Python's error number."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
