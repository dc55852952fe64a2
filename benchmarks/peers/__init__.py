"""facefit beside MediaPipe and dlib. See `python -m benchmarks.peers --help`."""
