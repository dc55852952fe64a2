"""Every figure in the manual. See `python -m benchmarks --help`."""
