"""Measurements of which faces the tracker follows, and of who it takes them for."""
