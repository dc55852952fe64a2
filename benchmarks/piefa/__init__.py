"""The tracker's benchmarks. See `__main__`."""
