"""The release number, which also goes into every file that has room for it."""

__version__ = "0.3.0"
