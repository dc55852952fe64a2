"""MediaPipe, dlib and YuNet, which run in an environment of their own."""
