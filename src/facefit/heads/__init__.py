"""Heads measure a fitted face: its maps and points go in, and arrays come out, named as in `Faces`."""
